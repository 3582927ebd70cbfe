"""A cheap look at a page, without a renderer: how much text it draws, its pictures, and its links."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from pdfvet.document import streams
from pdfvet.document.objects import ObjectStore, Stream
from pdfvet.document.pagetree import PageEntry
from pdfvet.document.syntax import REGULAR, Dictionary, Value, decode_name
from pdfvet.document.triggers import action_chain
from pdfvet.matching import PatternSet

_AFTER = rb"([\s\x00/(<\[%]|$)"
_OPERATORS = PatternSet(
    {
        "text": rb"[)>\]]\s*(Tj|TJ|')",
        "rectangle": rb"[\d.]\s+re\s",
        "point": rb"[\d.]\s+(m|cm)\s",
        "use": rb"[\s\x00](Do|scn)" + _AFTER,
        "inline image": rb"BI\s*/",
    }
)
_NAME = re.compile(b"/(" + REGULAR + b"{1,127}+)")
_CONTENT_BYTES = 4 << 20
_FEW_TEXT_RUNS = 40
_FEW_ANNOTATIONS = 12
_QR_SHAPES = 60  # the smallest QR code has more runs of dark modules than this
_GRID_LINES = 14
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
    images: list[Stream] = field(default_factory=list)
    hotspots: list[Hotspot] = field(default_factory=list)
    may_draw_code: bool = False  # shapes on a grid, inline images, or content that only a renderer can make out

    @property
    def has_little_text(self) -> bool:
        return self.text_runs < _FEW_TEXT_RUNS


def survey_page(store: ObjectStore, entry: PageEntry, *, with_links: bool) -> Page:
    page, entries = Page(entry.index), entry.entries
    contents = [stream for item in store.elements(entries.get("Contents")) for stream in store.streams(item)]
    pending = [(contents, entries.get("Resources"))]
    annotations = store.elements(entries.get("Annots"))
    if len(annotations) <= _FEW_ANNOTATIONS:
        for annotation in (found for item in annotations for found in store.dictionaries(item)):
            for appearance in store.dictionaries(annotation.get("AP")):
                pending += [([stream], stream.get("Resources")) for stream in store.streams(appearance.get("N"))]
    seen, rectangles = set[int](), 0
    for parts, resources in pending:
        content = _content(store, parts, page)
        ends = _OPERATORS.ends(content)
        page.text_runs += len(ends["text"])
        rectangles += len(ends["rectangle"])
        page.may_draw_code = page.may_draw_code or bool(ends["inline image"]) or _has_grid(content, ends)
        for stream in _used(store, content, ends["use"], resources):
            if id(stream) not in seen:
                seen.add(id(stream))
                if "Image" in store.texts(stream.get("Subtype")):
                    page.images.append(stream)
                else:
                    pending.append(([stream], stream.get("Resources", resources)))
    page.may_draw_code |= page.has_little_text and rectangles >= 2 * _QR_SHAPES
    if with_links:
        page.hotspots = hotspots(store, entry)
    return page


def hotspots(store: ObjectStore, entry: PageEntry) -> list[Hotspot]:
    width, height = _size(store, entry.entries.get("CropBox", entry.entries.get("MediaBox"))) or _LETTER
    found = []
    for item in store.elements(entry.entries.get("Annots")):
        for annotation in store.dictionaries(item):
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
            data, rest, gap = streams.decode(store, stream, chain, "decoded_bytes", _CONTENT_BYTES)
            page.may_draw_code |= bool(rest or gap)
            pieces.append(data)
    return b"\n".join(pieces)


def _used(store: ObjectStore, content: bytes, ends: list[int], resources: Value) -> list[Stream]:
    written = (_NAME.match(content, content.rfind(b"/", max(end - 160, 0), end - 1)) for end in ends)
    names = [decode_name(name) for name in dict.fromkeys(match[1] for match in written if match)]
    if not names:
        return []
    tables = [
        table
        for found in store.dictionaries(resources)
        for kind in ("XObject", "Pattern")
        for table in store.dictionaries(found.get(kind))
    ]
    return [stream for table in tables for name in names for stream in store.streams(table.get(name))]


def _has_grid(content: bytes, ends: dict[str, list[int]]) -> bool:
    """Tell whether many shapes start on evenly spaced rows and columns, as a drawn QR code's modules do."""
    for kind, operands in (("rectangle", 4), ("point", 2)):
        if len(ends[kind]) < _QR_SHAPES:
            continue
        words = (content[max(end - 24 * operands, 0) : end].rsplit(None, operands + 1) for end in ends[kind])
        points = {(word[-operands - 1], word[-operands]) for word in words if len(word) > operands}
        rows = _grid_steps(Counter(y for _, y in points))
        if rows and (columns := _grid_steps(Counter(x for x, _ in points))):
            return any(abs(row - column) <= row / 10 for row in rows for column in columns)
    return False


def _grid_steps(uses: Counter[bytes]) -> list[float]:
    """Return the distances that recur between coordinates at which several shapes start."""
    try:
        lines = sorted(float(word) for word, times in uses.items() if times > 1 and word[-1:].isdigit())
    except ValueError:
        return []
    if len(lines) <= _GRID_LINES:
        return []
    steps = sorted(second - first for first, second in pairwise(lines))
    return [low for low, high in zip(steps, steps[_GRID_LINES - 1 :], strict=False) if 0 < high <= low * 1.1]
