"""The places where a PDF can carry a file, and the names that it gives to files."""

from pdfvet.pdf import streams
from pdfvet.pdf.marks import FILE_KEYS
from pdfvet.pdf.objects import ObjectStore, Stream
from pdfvet.pdf.syntax import Dictionary, Ref, Value
from pdfvet.pdf.text import address_readings
from pdfvet.report import Unread


def specifications(store: ObjectStore, holder: Dictionary) -> list[Dictionary]:
    """Return a dictionary, and the file specifications that it holds."""
    return [holder, *(found for key in ("F", "UF") for found in store.dictionaries(holder.get(key)))]


def file_names(store: ObjectStore, holder: Dictionary, *, any_type: bool = False) -> list[str]:
    """Return the names in a file specification, or in the one that a dictionary's /F holds.

    PDFium also takes a name object for one. That counts only with `any_type`, since elsewhere /F means other things.
    """
    values = [
        value
        for found in specifications(store, holder)
        for key in FILE_KEYS
        if key in found
        for value in store.values(found[key])
    ]
    if any_type:
        values += [data for value in values if type(value) is Stream for data in streams.read(store, value)]
        values += [value.encode("latin-1") for value in values if type(value) is str]
    return list(dict.fromkeys(text for value in values if type(value) is bytes for text in address_readings(value)))


class FileFinder:
    """Gathers the streams that a reader or another program would hand to the user as files."""

    # LibreOffice keeps a hybrid PDF's source in /AdditionalStreams. /ResFork is the second half of a Mac file.
    # The last two should lead to a file specification, but may hold the stream itself.
    KEYS = ("EF", "RF", "AdditionalStreams", "ResFork", "FS", "EmbeddedFiles")

    def __init__(self, store: ObjectStore) -> None:
        self._store = store
        self._files: dict[int, tuple[Stream, dict[str, None]]] = {}

    def add(self, stream: Stream, names: list[str] | None = None) -> None:
        """Count a stream as a file."""
        self._files.setdefault(id(stream), (stream, {}))[1].update(dict.fromkeys(names or ()))

    def note(self, dictionary: Dictionary) -> bool:
        """Add the files that a dictionary leads to, and tell whether it is their file specification."""
        store = self._store
        tables = [table for key in ("EF", "RF") for table in store.dictionaries(dictionary.get(key))]
        names = file_names(store, dictionary) if tables else []
        is_specification = False
        for value in (value for table in tables for value in table.values()):
            if type(value) is Ref and not store.definitions(value):
                store.budget.record(Unread.DAMAGED, f"An attachment, object {value}, is missing.")
            is_specification |= self._add_listed(value, names)
        for key in ("AdditionalStreams", "ResFork", "FS"):
            self._add_listed(dictionary.get(key), [])
        self._add_tree(dictionary.get("EmbeddedFiles"))
        return is_specification

    def found(self) -> list[tuple[Stream, tuple[str, ...]]]:
        """Return each file with its names. Small ones come first, so that a bomb cannot starve them."""
        files = sorted(self._files.values(), key=lambda file: self._store.number(file[0].get("Length")))
        return [(stream, tuple(names)) for stream, names in files]

    def _add_listed(self, value: Value, names: list[str]) -> bool:
        """Add a stream, or those in an array. A string before one there is its name."""
        items, is_found = self._store.elements(value), False
        for before, item in zip([None, *items], items, strict=False):
            for stream in self._store.streams(item):
                self.add(stream, [*names, *(address_readings(before) if type(before) is bytes else ())])
                is_found = True
        return is_found

    def _add_tree(self, root: Value) -> None:
        pending, seen = [root], set()
        for node in (node for value in pending for node in self._store.dictionaries(value)):
            if id(node) not in seen:
                seen.add(id(node))
                pending += self._store.elements(node.get("Kids"))
                self._add_listed(node.get("Names"), [])
