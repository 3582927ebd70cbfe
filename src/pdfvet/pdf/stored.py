"""Text that a document keeps where its scripts can fetch it."""

import re
from collections.abc import Iterator
from functools import cached_property

from pdfvet.pdf import streams
from pdfvet.pdf.objects import ObjectStore
from pdfvet.pdf.parts import Attachment
from pdfvet.pdf.syntax import Dictionary, Ref, Value, decode_text, walk
from pdfvet.pdf.xfa import Form

_FIELD_KEYS = frozenset({"T", "FT", "Parent"})
_CODE_OR_PACKING = re.compile(r"\w\(|\S{24}|(?:\d++\D{1,2}){12}")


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
        found = [pair for form in self._forms for pair in form.values()]
        for field in self._dictionaries():
            if not _FIELD_KEYS.isdisjoint(field):
                name = self._text(field.get("T")).rpartition(".")[2]
                found += [(name, text) for key in ("V", "DV") if (text := self._text(field.get(key)))]
        return dict(sorted(found, key=lambda pair: len(pair[1])))  # where names clash, the longest

    @cached_property
    def fields_could_be_code(self) -> bool:
        return any(map(_CODE_OR_PACKING.search, self.fields.values()))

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
