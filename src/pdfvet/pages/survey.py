"""A cheap look at a page, without a renderer: how much text it draws, its pictures, and its links."""

import re
from dataclasses import dataclass, field
from itertools import islice

from pdfvet.matching import PatternSet
from pdfvet.pages import grids, lettering
from pdfvet.pages.pagetree import PageEntry
from pdfvet.pdf import streams
from pdfvet.pdf.objects import ObjectStore, Stream
from pdfvet.pdf.syntax import REGULAR, Dictionary, Ref, Value, decode_name
from pdfvet.pdf.triggers import action_chain

_OPERATORS = PatternSet(
    {
        "use": rb"[\s\x00](Do|scn)[\s\x00/(<\[%]",
        "address": rb"https?://",
        "inline image": rb"BI\s*/",
    }
)
_NAME = re.compile(b"/(" + REGULAR + b"{1,127}+)")
_TEXT_RUN = re.compile(rb"T[jJ]")
_TINY_INLINE_IMAGE = re.compile(rb"/W\s++1?\d\s*+/H\s++1?\d\b")
_FEW_TEXT_RUNS = 40
_LITTLE_CONTENT = 12_000
_READABLE_CONTENT = 50_000
_MOST_PARTS = 150  # pictures, forms and patterns on a page: a shaded plot has thousands
_FEW_ANNOTATIONS = 12
_LETTER = (612.0, 792.0)


@dataclass(frozen=True, slots=True)
class Hotspot:
    """A place that leads out of the document when it is clicked."""

    width: float  # these two are shares of the page
    height: float
    url: str | None  # None where a script decides


@dataclass(slots=True)
class Page:
    index: int
    text_runs: int = 0
    contents: list[bytes] = field(default_factory=list)
    images: list[Stream] = field(default_factory=list)
    writes_address: bool = False  # seen only where a font keeps letters readable in the content
    may_draw_code: bool = False  # shapes on a grid, inline images, or content that only a renderer can make out

    @property
    def has_little_text(self) -> bool:
        return self.text_runs < _FEW_TEXT_RUNS

    @property
    def may_be_sparse(self) -> bool:
        """Some producers write a run for every letter."""
        return self.has_little_text or sum(map(len, self.contents)) < _LITTLE_CONTENT

    def plain_text(self) -> str | None:
        is_short = sum(map(len, self.contents)) < _READABLE_CONTENT
        return lettering.plain_text(b"".join(self.contents)) if is_short else None


def survey_page(
    store: ObjectStore,
    entry: PageEntry,
) -> Page:
    page, entries = Page(entry.index), entry.entries
    contents = [stream for item in store.elements(entries.get("Contents")) for stream in store.streams(item)]
    pending = [(contents, entries.get("Resources"))]
    annotations = store.elements(entries.get("Annots"))
    if len(annotations) <= _FEW_ANNOTATIONS:
        for annotation in (found for item in annotations for found in store.dictionaries(item)):
            for appearance in store.dictionaries(annotation.get("AP")):
                pending += [([stream], stream.get("Resources")) for stream in store.streams(appearance.get("N"))]
    seen = set[int]()
    for parts, resources in pending:
        content = _content(store, parts, page)
        ends = _OPERATORS.ends(content)
        page.writes_address |= bool(ends["address"])
        page.contents.append(content)
        page.text_runs += _count_text_runs(content)
        page.may_draw_code |= _has_inline_picture(content, ends["inline image"]) or grids.may_draw_code(content)
        for stream in _used(store, content, ends["use"], resources, max(_MOST_PARTS - len(seen), 0)):
            if id(stream) not in seen:
                seen.add(id(stream))
                if "Image" in store.texts(stream.get("Subtype")):
                    page.images.append(stream)
                else:
                    pending.append(([stream], stream.get("Resources", resources)))
    return page


def hotspots(store: ObjectStore, entry: PageEntry, holders: set[int] | None) -> list[Hotspot]:
    """`holders` are the only objects that can be such annotations, where that is known."""
    width, height = _size(store, entry.entries.get("CropBox", entry.entries.get("MediaBox"))) or _LETTER
    found = []
    for item in store.elements(entry.entries.get("Annots")):
        for annotation in (
            store.dictionaries(item) if holders is None or type(item) is not Ref or item in holders else ()
        ):
            if (urls := _destinations(store, annotation)) and (size := _size(store, annotation.get("Rect"))):
                found += [Hotspot(min(size[0] / width, 1), min(size[1] / height, 1), url) for url in urls]
    return found


def _destinations(store: ObjectStore, annotation: Dictionary) -> list[str | None]:
    starts = [annotation.get("A")]
    starts += [events.get(event) for events in store.dictionaries(annotation.get("AA")) for event in ("D", "U")]
    urls: list[str | None] = []
    for action in action_chain(store, starts, set()):
        urls += store.texts(action.get("URI"))
        if "JS" in action or "F" in action:
            urls.append(None)
    return urls


def _size(store: ObjectStore, box: Value) -> tuple[float, float] | None:
    corners = [store.number(item) for item in store.elements(store.latest(box))]
    if len(corners) < 4 or corners[0] == corners[2] or corners[1] == corners[3]:
        return None
    return abs(corners[2] - corners[0]), abs(corners[3] - corners[1])


def _content(store: ObjectStore, parts: list[Stream], page: Page) -> bytes:
    pieces = []
    for stream in parts:
        for chain in streams.filter_chains(store, stream):
            data, rest = streams.decode(store, stream, chain, is_drawn=True)
            page.may_draw_code |= bool(rest)
            pieces.append(data)
    return b"\n".join([*pieces, b""])


def _used(store: ObjectStore, content: bytes, ends: list[int], resources: Value, room: int) -> list[Stream]:
    written = (_NAME.match(content, content.rfind(b"/", max(end - 160, 0), end - 1)) for end in ends)
    names = [decode_name(name) for name in islice(dict.fromkeys(match[1] for match in written if match), room)]
    if not names:
        return []
    tables = [
        table
        for found in store.dictionaries(resources)
        for kind in ("XObject", "Pattern")
        for table in store.dictionaries(found.get(kind))
    ]
    return [stream for table in tables for name in names for stream in store.streams(table.get(name))]


def _count_text_runs(content: bytes) -> int:
    """Count only as far as it matters."""
    return sum(1 for _ in islice(_TEXT_RUN.finditer(content), _FEW_TEXT_RUNS))


def _has_inline_picture(content: bytes, ends: list[int]) -> bool:
    """Old converters draw every rule as an inline image of one pixel."""
    return any(not _TINY_INLINE_IMAGE.search(content, end - 1, end + 48) for end in ends)
