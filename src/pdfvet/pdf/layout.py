"""Open a file: settle which objects it has, decrypt it, and unpack its object streams."""

import io
import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from pdfvet.limits import Budget
from pdfvet.pdf import packed, streams
from pdfvet.pdf.locks import find_keys
from pdfvet.pdf.marks import ACTIVE_NAMES, FILE_KEYS, Marks
from pdfvet.pdf.objects import Area, Definition, ObjectStore, Stream
from pdfvet.pdf.sniff import header_offset
from pdfvet.pdf.syntax import Ref, walk
from pdfvet.pdf.xref import Xrefs, add_xref_tables, misnumbered_members, read_xref_streams, surprising_headers
from pdfvet.report import Unread

_STARTXREF = re.compile(rb"startxref\s*+(\d{1,18})")
_NUMBER_BEFORE_OBJ = re.compile(rb"(?:[-+\d\s\0]++|%[^\r\n]*+)*+obj")
_TELLING_KEYS = frozenset((*ACTIVE_NAMES, "Base", "S", *FILE_KEYS)) - {"FontMatrix", "Colors", "F"}
_OPENING = re.compile(b"<<")
_MOST_ROUNDS, _MOST_BARE = 8, 64
_PACKING_KEYS = ("Length", "Filter", "DecodeParms", "F", "DP", "N", "First")


@dataclass(slots=True)
class Layout:
    """One way to read a file. There are several only where readers could disagree about its encryption."""

    store: ObjectStore
    buried: set[int]  # offsets of objects that stand inside another's stream data
    is_guess: bool = False  # the key may well be wrong, so noise and damage mean nothing
    candidates: list[Definition] = field(default_factory=list)  # the objects that may hold active content
    escaped_names: set[str] = field(default_factory=set)
    is_active: bool = False  # what the candidates do could depend on the objects that they refer to


def open_layouts(data: bytes, marks: Marks, passwords: Sequence[str], budget: Budget) -> list[Layout]:
    """Return the layouts, the likeliest first."""
    starts = sorted(marks.ends["obj"] + marks.ends["trailer"])
    budget.spend_objects(len(starts))
    store = ObjectStore(data, marks, starts, None, budget)
    if buried := set(_buried_starts(store)):
        live, listed = _live_starts(data, buried)
        dead = buried - live
        outer = ObjectStore(data, marks, [start for start in starts if start not in dead], None, budget)
        # Poppler searches the whole file for an object that the xref doesn't have.
        named = {starts[bisect(starts, offset) - 1] for offset in marks.names}
        telling = dead & named if marks.active or marks.ends["URI"] else set()
        numbers = {store.definition(store.file, bisect(starts, start) - 1).number for start in telling}
        store = store if numbers and numbers & (_dangling(outer) - listed) else outer
    if not marks.ends["Encrypt"] and "Encrypt" not in marks.escaped:
        return [Layout(store, buried)]
    if (holders := store.holding(store.file, marks.names)) is None:
        holders = [*store.each_in(store.file), *_bare_trailers(store)]
    keys = find_keys(store, holders, passwords)
    marks.add_encrypted_strings(data)
    keys |= {variant: True for key in keys if key for variant in key.variants() if variant not in keys}
    return [
        Layout(ObjectStore(data, marks, store.file.starts, key, budget) if key else store, buried, is_guess)
        for key, is_guess in keys.items()
    ]


def gather(layout: Layout, thorough: bool) -> None:
    """Find the candidates. With `thorough`, every object is one: the outcome is the same, but slower."""
    store = layout.store
    _add_candidates(layout, store.file, store.marks, None if thorough else store.holding(store.file, store.marks.names))
    found = _streams(layout.candidates)
    xrefs = read_xref_streams(store, found)
    # An object under a second number may be needed to read an object stream that refers to it.
    is_needed_first = thorough or any(
        type(item) is Ref for stream in found for key in _PACKING_KEYS[1:] for item in walk(stream.get(key))
    )
    if is_needed_first:
        _follow_xrefs(layout, xrefs)
    _unpack_object_streams(layout, xrefs, thorough)
    if not is_needed_first:
        _follow_xrefs(layout, xrefs)
    store.areas += list(misnumbered_members(store, xrefs)) if layout.is_active else []
    others = (other for candidate in layout.candidates for other in candidate.others)
    store.is_in_doubt |= any(not _TELLING_KEYS.isdisjoint(other) for other in others if isinstance(other, dict))


def _follow_xrefs(layout: Layout, xrefs: Xrefs) -> None:
    add_xref_tables(layout.store, xrefs)
    for header in surprising_headers(layout.store, xrefs):
        layout.store.add_alias(*header)
    layout.candidates += layout.store.aliases


def _streams(definitions: list[Definition]) -> list[Stream]:
    return [value for definition in definitions for value in definition.readings if type(value) is Stream]


def _add_candidates(layout: Layout, area: Area, marks: Marks, holding: list[Definition] | None) -> None:
    layout.escaped_names |= marks.escaped
    layout.is_active |= bool(marks.active)
    for definition in layout.store.each_in(area) if holding is None else holding:
        layout.candidates.append(definition)  # one by one, since a limit may end the reading
    if holding is None and area.starts:
        # A name in a stream's data is there by chance. One that no object accounts for may be in one that we misread.
        for offset in marks.active + marks.ends["URI"]:
            index = bisect(area.starts, offset) - 1
            holder = layout.store.definition(area, max(index, 0))
            is_explained = (offset < holder.end or type(holder.value) is Stream) and index >= 0 and not holder.others
            layout.store.is_in_doubt |= not is_explained


def _unpack_object_streams(layout: Layout, xrefs: Xrefs, thorough: bool) -> None:
    """One stream may hold what is needed to read another, so each is read again if more is learnt about it."""
    store = layout.store
    found = [stream for stream in _streams(layout.candidates) if "First" in stream or stream.get("Type") == "ObjStm"]
    named = xrefs.containers
    known: dict[int, int] = {}
    pending, seen = found, set[tuple[object, ...]]()
    for _ in range(_MOST_ROUNDS):
        # Small ones first, so that a bomb can't use up the budget before the others are read.
        for stream in sorted(pending, key=lambda stream: store.number(stream.get("Length"))):
            known[id(stream)] = _count_definitions(store, stream)
            for area in packed.areas_of(store, stream):
                if (
                    identity := (stream.owner, area.data, area.is_odd and (*area.starts, *area.numbers), area.starts[0])
                ) not in seen:
                    seen.add(identity)
                    _add_area(layout, area, thorough)
        named -= {stream.owner.number for stream in found}
        found += [stream for number in sorted(named) for stream in store.streams(Ref(number))]
        named = set()
        pending = [stream for stream in found if known.get(id(stream)) != _count_definitions(store, stream)]
        if not pending:
            return
    store.budget.record(Unread.DAMAGED, "The file's object streams depend on each other too deeply.")


def _add_area(layout: Layout, area: Area, thorough: bool) -> None:
    store, marks = layout.store, Marks.of(area.data, is_file=False)
    if (holding := None if thorough else store.holding(area, marks.names)) is None:
        area = packed.with_unlisted_members(store, area)
    store.areas.append(area)
    _add_candidates(layout, area, marks, holding)


def _count_definitions(store: ObjectStore, stream: Stream) -> int:
    """Count the objects that the way to read a stream depends on."""
    pending, seen, count = [stream[key] for key in _PACKING_KEYS if key in stream], set(), 0
    for value in pending:
        for item in walk(value) if type(value) not in (int, str) else ():
            if type(item) is Ref and item not in seen:
                seen.add(item)
                count += len(definitions := store.definitions(item))
                pending += [definition.value for definition in definitions]
    return count


def _bare_trailers(store: ObjectStore) -> list[Definition]:
    """Return the dictionaries between objects that name an encryption. MuPDF takes one for a trailer, if it repairs."""
    data, starts, found = store.data, store.file.starts, set[int]()
    for index, offset in {bisect(starts, offset): offset for offset in sorted(store.marks.names)}.items():
        end = 0
        if index:
            before = store.definition(store.file, index - 1)
            end = streams.data_end(store, before.value) if type(before.value) is Stream else before.end
        found.update(opening.start() for opening in islice(_OPENING.finditer(data, end, offset), _MOST_BARE))
    store.budget.spend_objects(len(found))
    bare = ObjectStore(data, store.marks, sorted(found), None, store.budget)
    return [item for item in bare.each() if any(isinstance(it, dict) and "Encrypt" in it for it in item.readings)]


def _dangling(store: ObjectStore) -> set[int]:
    """Return the numbers that objects refer to, but that no object has."""
    references = {item for definition in store.each() for item in walk(definition.readings) if type(item) is Ref}
    return {reference for reference in references if not store.definitions(reference)}


def _buried_starts(store: ObjectStore) -> Iterator[int]:
    """Yield the object headers that stand in a stream's data: an attached PDF, or page text about PDF."""
    starts, data_end = store.file.starts, 0
    for data_start in store.marks.streams_with_objects():
        index = bisect(starts, data_start) - 1
        if data_start > data_end and index >= 0 and type(stream := store.definition(store.file, index).value) is Stream:
            data_end = streams.declared_end(store, stream) or 0
            yield from starts[bisect(starts, stream.start) : bisect(starts, data_end)]


def _live_starts(data: bytes, buried: set[int]) -> tuple[set[int], set[int]]:
    """Return the buried objects that a reader would load: those in the xref, or all if the xref needs repair.

    The numbers that the xref has come second.
    """
    import pikepdf

    try:
        with pikepdf.open(io.BytesIO(data), attempt_recovery=False, inherit_page_attributes=False) as pdf:
            entries = pdf.get_xref_table()
            sound = not pdf.get_warnings() and not header_offset(data)
    except (pikepdf.PasswordError, pikepdf.PdfError, RuntimeError, ValueError):
        return buried, set()
    headers = [_NUMBER_BEFORE_OBJ.match(data, entry.offset or 0) for entry in entries.values() if entry.type == 1]
    last = _STARTXREF.match(data, max(data.rfind(b"startxref"), 0))
    if not sound or not all(headers) or not last:
        return buried, set()
    trailer = data.find(b"trailer", int(last[1])) + len(b"trailer")
    xref_stream = _NUMBER_BEFORE_OBJ.match(data, int(last[1]))
    live = {header.end() for header in headers if header} | {xref_stream.end() if xref_stream else trailer}
    return live, {number for number, _ in entries}


def check_whole(store: ObjectStore) -> None:
    """Record it if the file was cut off, and lost something by it."""
    starts, data = store.marks.ends["obj"], store.data
    if not starts or any(store.marks.ends[mark][-1:] > starts[-1:] for mark in ("eof", "trailer")):
        return
    if data.find(b"endobj", starts[-1]) < 0 or _dangling(store):
        store.budget.record(Unread.DAMAGED, "The file is cut short.")
