"""What a script gets when it asks the reader for text that the document stores."""

import re
from typing import Protocol

from pdfvet.javascript.choices import either
from pdfvet.javascript.conversions import outline
from pdfvet.javascript.known_calls import PROMPTS, READER_OBJECTS, UNREAD_TEXT
from pdfvet.javascript.values import (
    ABSENT,
    ANSWER,
    DECODED,
    GLOBAL,
    HIDDEN,
    HOLE,
    LOST,
    PACKED_LENGTH,
    TYPED,
    UNREAD,
    Array,
    Cells,
    Decoded,
    Host,
    Unknown,
    Value,
    unknown_from,
)

FIELD_VALUES = frozenset({"value", "valueAsString", "defaultValue", "rawValue", "formattedValue"})
_GLOBAL_ALIASES = frozenset({"doc", "globalThis", "window", "self"})
_INFO_KEYS = frozenset({"title", "subject", "author", "keywords", "creator", "producer"})
_FIELD_LOOKUPS = frozenset({"getField", "resolveNode"})
_UNREAD_SOURCES = frozenset({"getPageNthWord", "getIcon", "iconStreamFromIcon", "getPageLabel", "metadata"})
_INDEX = re.compile(r"\[\d+\]")


class StoredText(Protocol):
    """The text that a document keeps where its scripts can fetch it."""

    @property
    def info(self) -> dict[str, str]: ...
    @property
    def fields(self) -> dict[str, str]: ...
    @property
    def fields_could_be_code(self) -> bool: ...
    @property
    def annotations(self) -> list[dict[str, str]]: ...
    def attachment(self, name: str) -> str | None: ...


def member(host: Host, name: str, stored: StoredText, *, looks_up: bool) -> Value:
    """Return a member of something that the reader provides."""
    if name in _GLOBAL_ALIASES:
        return GLOBAL
    if name in FIELD_VALUES:
        return _field_value(host, name, stored) if looks_up else host.child(name, UNREAD)
    if (host.name == "info" and name != "toString") or (name in _INFO_KEYS and host == GLOBAL):
        return Decoded(stored.info[name.lower()]) if name.lower() in stored.info else HIDDEN
    if name == "metadata":
        return HIDDEN
    is_absent = not host.owner and host.name.isupper() and host.name not in READER_OBJECTS
    return host.child(name, LOST if name in UNREAD_TEXT or host.name == "RegExp" else ABSENT if is_absent else 0)


def field_name(host: Host) -> str:
    """Return the last part of the name of the field that `host` would be."""
    return _INDEX.sub("", host.field or host.name).rpartition(".")[2]


def _field_value(host: Host, name: str, stored: StoredText) -> Value:
    if (found := stored.fields.get(field_name(host))) is not None:
        return Decoded(found) if len(found) >= PACKED_LENGTH else found
    # Forms eval their fields to get numbers. That hides nothing if no field at all holds what could be code.
    return host.child(name, 0 if stored.fields_could_be_code else TYPED)


def result(host: Host, arguments: list[Value], stored: StoredText, *, looks_up: bool) -> Value:
    """Return what a call of the reader gives back."""
    first = arguments[0] if arguments else None
    if host.name in _FIELD_LOOKUPS:
        return Host("", f"{host.name}()", str(first) if isinstance(first, str) else HOLE)
    if host.name in ("getAnnots", "getAnnot"):
        return _notes(host.name, arguments, stored) if looks_up else Unknown(DECODED | LOST | UNREAD)
    if host.name == "getDataObjectContents":
        text = stored.attachment(outline(first))
        return HIDDEN if text is None else Decoded(text)
    if host.name in _UNREAD_SOURCES:
        return HIDDEN
    return Host("", f"{host.name}()", host.field, unknown_from(host).marks | (ANSWER if host.name in PROMPTS else 0))


def _notes(call: str, arguments: list[Value], stored: StoredText) -> Value:
    notes = Array()
    for texts in stored.annotations:
        notes.append(note := Cells())
        note.update({key: Decoded(text) for key, text in texts.items()})
    if not notes:
        return HIDDEN
    return notes if call == "getAnnots" else either([note for note in notes if note["name"] in arguments[1:2]] or notes)
