"""What a script gets when it asks the reader for text that the document stores."""

import re
from collections.abc import Callable
from typing import Protocol

from pdfvet.javascript.values import GLOBAL, HIDDEN, Decoded, Host, Value, to_text

_GLOBAL_ALIASES = frozenset({"doc", "globalThis", "window", "self"})
_INFO_KEYS = frozenset({"title", "subject", "author", "keywords", "creator", "producer"})
_FIELD_VALUES = frozenset({"value", "valueAsString", "defaultValue", "rawValue", "formattedValue"})
_FIELD_LOOKUPS = frozenset({"getField", "resolveNode"})
_UNREAD_SOURCES = frozenset({"getPageNthWord", "getIcon", "iconStreamFromIcon", "getPageLabel"})


class StoredText(Protocol):
    @property
    def info(self) -> dict[str, str]: ...
    @property
    def fields(self) -> dict[str, str]: ...
    @property
    def fields_could_be_code(self) -> bool: ...
    @property
    def annotations(self) -> list[dict[str, str]]: ...
    def attachment(self, name: str) -> str | None: ...


def member(host: Host, name: str, stored: StoredText) -> Value:
    if name in _GLOBAL_ALIASES:
        return GLOBAL
    if host.name == "info" or (host == GLOBAL and name in _INFO_KEYS):
        return Decoded(stored.info[name.lower()]) if name.lower() in stored.info else HIDDEN
    if name == "metadata":
        return HIDDEN
    return host.child(name)


def field_value(host: Host, stored: StoredText) -> str | None:
    """Return what a field holds when the document opens, if `host` is a field's value."""
    if host.name not in _FIELD_VALUES:
        return None
    field = to_text(host.detail) if host.detail is not None else host.path.rpartition(".")[0]
    found = stored.fields.get(re.sub(r"\[\d+\]", "", field or "").rpartition(".")[2])
    # Forms eval their fields to get numbers. That hides nothing if no field at all holds what could be code.
    return "0" if found is None and not stored.fields_could_be_code else found


def result(host: Host, arguments: list[Value], stored: StoredText, notes: Callable[[], list[Value]]) -> Value:
    """Return what a call of the reader gives back."""
    if host.name in _FIELD_LOOKUPS:
        return Host(f"{host.name}()", arguments[0] if arguments and isinstance(arguments[0], str) else "")
    if host.name in ("getAnnots", "getAnnot"):
        found = notes()
        if host.name == "getAnnots":
            return found or HIDDEN
        return next((texts for texts in found if texts["name"] in arguments[1:2]), found[0] if found else HIDDEN)
    if host.name == "getDataObjectContents":
        text = stored.attachment(to_text(arguments[0]) or "" if arguments else "")
        return HIDDEN if text is None else Decoded(text)
    if host.name in _UNREAD_SOURCES:
        return HIDDEN
    return Host(f"{host.name}()")
