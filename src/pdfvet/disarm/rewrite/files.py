"""Keep the attached files that the scan found harmless, and remove all others."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from pikepdf import Array, Dictionary, Name, Object, Pdf, PikepdfError, Stream, String

from pdfvet.disarm.result import Copy
from pdfvet.disarm.rewrite.graph import DICTIONARIES, FILE_NAME_KEYS, delete, dictionaries, name_at

KEYS = ("/EF", "/RF", "/AF", "/FS", "/ResFork", "/AdditionalStreams")
_OPEN_DOCUMENT = "/application/vnd.oasis.opendocument."
_EXTENSIONS = {"text": "odt", "spreadsheet": "ods", "presentation": "odp", "graphics": "odg"}


class FileCleaner:
    """`allowed` has the SHA-256 of each file that may stay, with a copy if that is to take its place."""

    def __init__(self, pdf: Pdf, allowed: Mapping[str, Copy | None], removed: Counter[str]) -> None:
        self.signature_lost = False
        self._pdf, self._allowed, self._removed = pdf, allowed, removed
        self._kept: dict[tuple[int, int], bool] = {}

    def clean(self, holders: Sequence[Object]) -> None:
        """Go through the streams, and the dictionaries that have one of `KEYS`."""
        sources = list(self._office_sources())
        for holder in holders:
            self._clean_specification(holder)
            if isinstance(holder, Stream) and name_at(holder, "/Type") == "/EmbeddedFile":
                self._keeps(holder)
        if not all(self._kept.values()):
            for holder in holders:
                _unlink_emptied(holder)
        if sources or not all(self._kept.values()):
            self._rebuild_list(sources)
        portfolio = self._pdf.Root.get("/Collection")
        if isinstance(portfolio, DICTIONARIES) and any(self._kept.values()):
            delete(portfolio, ("/Navigator", "/Resources"))  # a Flash program that shows the files
        else:
            delete(self._pdf.Root, ["/Collection"])

    def _keeps(self, file: Stream) -> bool:
        if file.objgen not in self._kept:
            try:
                digest = hashlib.sha256(file.read_bytes()).hexdigest() if self._allowed else ""
            except PikepdfError:
                digest = ""
            self._kept[file.objgen] = digest in self._allowed
            if digest not in self._allowed:
                # Emptied, not only unlinked: a second, unusual reference would keep the file in the copy.
                file.write(b"")
                self._removed["attachment"] += 1
            elif copy := self._allowed[digest]:
                self._replace(file, copy)
        return self._kept[file.objgen]

    def _replace(self, file: Stream, copy: Copy) -> None:
        file.write(copy.data)
        delete(file, ["/DL"])
        if isinstance(parameters := file.get("/Params"), Dictionary):
            delete(parameters, ("/Size", "/CheckSum"))
        self._removed.update(copy.removed)
        self.signature_lost |= copy.signature_lost

    def _clean_specification(self, holder: Object) -> None:
        # A font or an image may be called /EF too.
        if isinstance(table := holder.get("/EF"), Dictionary) and not table.keys().isdisjoint(FILE_NAME_KEYS):
            verdicts = [self._keeps(file) for file in _streams(table)]
            if not all(verdicts):
                del holder["/EF"]
        # No reader of today offers these, and so they are of use to nobody.
        for key in ("/RF", "/ResFork", "/AdditionalStreams", "/FS"):
            value = holder.get(key)
            is_file = isinstance(value, Array) or (isinstance(value, Stream) and not _is_drawn(value))
            if is_file or (key == "/RF" and isinstance(value, Dictionary) and "/EF" in holder):
                for file in _streams(value):
                    self._keeps(file)
                del holder[key]

    def _office_sources(self) -> Iterator[tuple[Object, Object]]:
        """Make an attachment of a hybrid PDF's source. In the trailer it depends on a checksum of the old file."""
        listed = self._pdf.trailer.get("/AdditionalStreams")
        items = list(listed) if isinstance(listed, Array) else []
        for media_type, file in pairwise(items):
            kind = bytes(media_type).decode("latin-1") if isinstance(media_type, Name) else ""
            ending = _EXTENSIONS.get(kind.removeprefix(_OPEN_DOCUMENT))
            if ending and isinstance(file, Stream) and "/Type" not in file and self._keeps(file):
                file.Type, file.Subtype, name = Name.EmbeddedFile, media_type, String(f"Original.{ending}")
                yield name, self._pdf.make_indirect(Dictionary(Type=Name.Filespec, F=name, UF=name, EF={"/F": file}))

    def _rebuild_list(self, more: list[tuple[Object, Object]]) -> None:
        root = self._pdf.Root
        if not isinstance(root.get("/Names"), DICTIONARIES):
            root.Names = Dictionary()
        pairs = [pair for pair in _entries(root.Names.get("/EmbeddedFiles")) if _holds_file(pair[1])] + more
        delete(root.Names, ["/EmbeddedFiles"])
        if pairs:
            pairs.sort(key=lambda pair: bytes(pair[0]))
            root.Names.EmbeddedFiles = Dictionary(Names=Array(item for pair in pairs for item in pair))


def _is_drawn(stream: Stream) -> bool:
    return name_at(stream, "/Subtype") in ("/Image", "/Form")


def _streams(table: object) -> Iterator[Stream]:
    """Yield the streams in a dictionary or an array, or in the arrays that it holds."""
    items = table.values() if isinstance(table, Dictionary) else table if isinstance(table, Array) else [table]
    for item in items:
        yield from (each for each in (item if isinstance(item, Array) else [item]) if isinstance(each, Stream))


def _holds_file(specification: object) -> bool:
    return isinstance(specification, DICTIONARIES) and "/EF" in specification


def _unlink_emptied(holder: Object) -> None:
    """Drop the relations and icons' links that lead to a file that is gone."""
    if isinstance(related := holder.get("/AF"), Array):
        holder.AF = Array(filter(_holds_file, related))
        if not len(holder.AF):
            del holder["/AF"]
    if name_at(holder, "/Subtype") == "/FileAttachment" and not _holds_file(holder.get("/FS")):
        delete(holder, ["/FS"])


def _entries(tree: object) -> Iterator[tuple[Object, Object]]:
    """Yield the pairs of a name tree."""
    for node in dictionaries(tree, set()) if isinstance(tree, Dictionary) else ():
        items = list(names) if isinstance(names := node.get("/Names"), Array) else []
        yield from (pair for pair in zip(items[::2], items[1::2], strict=False) if isinstance(pair[0], String))
