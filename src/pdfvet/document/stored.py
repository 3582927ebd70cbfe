"""Text that a document keeps where its scripts can fetch it."""

from collections.abc import Iterator
from functools import cached_property

from pdfvet.document import streams
from pdfvet.document.objects import ObjectStore
from pdfvet.document.parts import Attachment
from pdfvet.document.syntax import Dictionary, Ref, Value, decode_text, walk
from pdfvet.document.xfa import Form


class StoredText:
    """Read only when a script asks."""

    def __init__(self, store: ObjectStore, infos: list[Value], forms: list[Form], files: list[Attachment]) -> None:
        self._store, self._infos, self._forms, self._files = store, infos, forms, files

    @cached_property
    def info(self) -> dict[str, str]:
        """The document information, by lower-case key."""
        entries = (pair for info in self._infos for found in self._store.dictionaries(info) for pair in found.items())
        return {key.lower(): text for key, value in entries if (text := self._text(value))}

    @cached_property
    def fields(self) -> dict[str, str]:
        """Field values, by the last part of the field's name."""
        found = {name: text for form in self._forms for name, text in form.values()}
        for field in self._dictionaries():
            if "T" in field and (text := self._text(field.get("V")) or self._text(field.get("DV"))):
                found[self._text(field["T"]).rpartition(".")[2]] = text
        return found

    @cached_property
    def annotations(self) -> list[dict[str, str]]:
        """Markup annotations, with their texts under the names that scripts use."""
        keys = {"subject": "Subj", "contents": "Contents", "author": "T", "name": "NM"}
        return [
            {name: self._text(found.get(key)) for name, key in keys.items()}
            for found in self._dictionaries()
            if ("Subj" in found or "Rect" in found) and found.get("Subtype") not in ("Widget", "Link")
        ]

    def attachment(self, name: str) -> str | None:
        found = [file for file in self._files if name in file.names] or self._files[:1]
        return decode_text(found[0].data[: self._store.budget.limits.script_bytes]) if found else None

    def _dictionaries(self) -> Iterator[Dictionary]:
        return (item for found in self._store.each() for item in walk(found.value) if type(item) is not Ref)

    def _text(self, value: Value) -> str:
        found = self._store.latest(value)
        return "".join(map(decode_text, streams.strings_or_streams(self._store, found, "script_bytes")[-1:]))
