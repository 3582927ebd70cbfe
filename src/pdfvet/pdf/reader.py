"""Read a document as readers do."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

from pdfvet.limits import Budget
from pdfvet.pdf.collector import Collector
from pdfvet.pdf.layout import Layout, check_whole, gather, open_layouts
from pdfvet.pdf.locks import looks_encrypted
from pdfvet.pdf.marks import Marks
from pdfvet.pdf.objects import Definition, ObjectStore, Stream
from pdfvet.pdf.opinions import rewritten_copies
from pdfvet.pdf.parts import Oddity, Parts
from pdfvet.pdf.sniff import header_offset
from pdfvet.pdf.stored import StoredText
from pdfvet.pdf.syntax import Dictionary, Ref, Value
from pdfvet.pdf.unmask import unmask
from pdfvet.report import Unread

_ACTION_KEYS = frozenset({"S", "URI", "JS", "Next"})
_STRAY_BYTES = 4  # a byte order mark, or a line break


@dataclass(slots=True)
class Document:
    """A file as readers find it under one key."""

    store: ObjectStore
    parts: Parts
    stored: StoredText
    catalogs: list[Dictionary]
    starts: list[Value]  # what the trailers refer to
    candidates: list[Definition]

    def link_holders(self) -> set[int] | None:
        """Return the objects that could be annotations with an outward action, or None if any could be."""
        pairs = ((item.number, value) for item in self.candidates for value in item.readings)
        values = [(number, value) for number, value in pairs if type(value) is not Stream]
        if any(type(value) is not dict or not _ACTION_KEYS.isdisjoint(value) for _, value in values):
            return None
        return {number for number, _ in values if number is not None}

    def unmasked(self) -> bytes:
        """Return the document rewritten plainly, for counting."""
        parts = self.parts
        places = [
            part.where for kind in (parts.scripts, parts.actions, parts.attachments, parts.risky_data) for part in kind
        ]
        return unmask(self.store, self.starts, {place.object for place in places if place.object is not None})

    def is_outside_objects(self, offset: int) -> bool:
        """Tell whether an offset in the file is in no object."""
        headers = self.store.marks.ends["obj"]
        index = bisect(headers, offset)
        return not index or self.store.data.find(b"endobj", headers[index - 1], offset) >= 0


def read_documents(
    data: bytes, passwords: Sequence[str], budget: Budget, *, marks: Marks | None = None, thorough: bool = False
) -> list[Document]:
    """Return the document: none if it is locked, and several only if its trailers disagree about encryption."""
    documents: list[Document] = []
    for layout in open_layouts(data, marks or Marks.of(data), passwords, budget):
        with budget.part():
            document = _guess(layout, thorough) if layout.is_guess else _read(layout, thorough)
            if layout.is_guess and (layout.store.key or looks_encrypted(layout.store)) and documents:
                documents[0].parts.add_new(document.parts)
            elif not layout.is_guess or document.parts.is_active or not looks_encrypted(layout.store):
                documents.append(document)
            layout.store.is_in_doubt &= not (layout.is_guess and looks_encrypted(layout.store))
    # Past a limit the file is not clean anyway, and may be a bomb that the other readers would set off.
    if not any(gap.cause is Unread.LIMIT for gap in budget.gaps):
        for document in documents:
            if document.store.is_in_doubt:
                with budget.part():
                    _add_second_opinions(document)
    return documents


def _guess(layout: Layout, thorough: bool = False) -> Document:
    """Read a layout that may be no reader's. What it shows counts, but not its noise and damage."""
    budget = layout.store.budget
    known = len(budget.gaps)
    document = _read(layout, thorough)
    budget.gaps[known:] = [gap for gap in budget.gaps[known:] if gap.cause is not Unread.DAMAGED]
    document.parts.drop_noise()
    return document


def _add_second_opinions(document: Document) -> None:
    store = document.store
    for copy in rewritten_copies(store.data, store.key.password if store.key else b""):
        marks = Marks.of(copy)
        marks.ends["Encrypt"] = []  # PDFium may leave the name in
        for layout in open_layouts(copy, marks, (), store.budget):
            document.parts.add_new(_guess(layout).parts)


def _read(layout: Layout, thorough: bool) -> Document:
    store, parts = layout.store, Parts()
    collector, catalogs = Collector(layout, parts), []
    with store.budget.part():
        gather(layout, thorough)
    _note_oddities(layout, parts)
    with store.budget.part():
        collector.collect()
        catalogs = [found for root in collector.roots for found in store.dictionaries(root) if "Pages" in found]
        if not catalogs:
            lost = [item for item in store.each() if type(item.value) is dict and "Pages" in item.value]
            catalogs = [item.value for item in lost]
            collector.roots += [Ref(item.number) for item in lost if item.number is not None]
        if not catalogs:
            store.budget.record(Unread.DAMAGED, "The file has no document catalog.")
            store.is_in_doubt = True
        check_whole(store)
    stored = StoredText(store, collector.infos, collector.forms, parts.attachments)
    unique = list({id(catalog): catalog for catalog in catalogs}.values())
    return Document(store, parts, stored, unique, collector.roots + collector.infos, layout.candidates)


def _note_oddities(layout: Layout, parts: Parts) -> None:
    offset = header_offset(layout.store.data)
    if offset is None:
        parts.oddities.append(Oddity("displaced-header", "The file has no PDF header."))
    elif offset > _STRAY_BYTES:
        parts.oddities.append(Oddity("displaced-header", f"{offset:,} bytes come before the PDF header."))
    if layout.escaped_names:
        names = ", ".join(f"/{name}" for name in sorted(layout.escaped_names))
        parts.oddities.append(Oddity("escaped-names", f"Written with #xx escapes: {names}."))
    if layout.store.key:
        needs = "a password" if layout.store.key.password else "no password"
        parts.oddities.append(Oddity("encryption", f"The file is encrypted, and needs {needs} to open."))
