"""Open a file: settle which objects it has, decrypt it, and unpack its object streams."""

import io
import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from pdfvet.limits import Budget
from pdfvet.pdf import streams
from pdfvet.pdf.crypto import Key, LockedError, unlock
from pdfvet.pdf.marks import Marks
from pdfvet.pdf.objects import Area, Definition, ObjectStore, Stream
from pdfvet.pdf.sniff import header_offset
from pdfvet.pdf.syntax import SPACE, Ref, Value, parse, serialize, walk
from pdfvet.report import Unread

_MAX_KEYS = 4
_STARTXREF = re.compile(rb"startxref\s*+(\d{1,18})")
_NUMBER_BEFORE_OBJ = re.compile(rb"(?:[-+\d\s\0]++|%[^\r\n]*+)*+obj")
_COMMENT = re.compile(rb"%[^\r\n]*+")
_SPACE = re.compile(SPACE + b"*+")


@dataclass(slots=True)
class Layout:
    """One way to read a file. There are several only where its trailers disagree about encryption."""

    store: ObjectStore
    candidates: list[Definition] = field(default_factory=list)  # the objects that may hold active content
    escaped_names: set[str] = field(default_factory=set)
    buried: set[int] = field(default_factory=set)  # offsets of objects that stand inside another's stream data


def open_layouts(data: bytes, marks: Marks, passwords: Sequence[str], budget: Budget) -> list[Layout]:
    starts = sorted(marks.ends["obj"] + marks.ends["trailer"])
    budget.spend_objects(len(starts))
    store = ObjectStore(data, marks, starts, None, budget)
    if buried := set(_buried_starts(store)):
        dead = buried - _live_starts(data, buried)
        store = ObjectStore(data, marks, [start for start in starts if start not in dead], None, budget)
    encrypted = marks.ends["Encrypt"] or "Encrypt" in marks.escaped
    layouts = []
    for key in _keys(store, passwords) if encrypted else [None]:
        keyed = ObjectStore(data, marks, store.file.starts, key, budget) if key else store
        layouts.append(Layout(keyed, buried=buried))
    return layouts


def gather(layout: Layout, thorough: bool) -> None:
    """Find the candidates. With `thorough`, every object is one: the outcome is the same, but slower."""
    store = layout.store
    _add_candidates(layout, store.file, store.marks, thorough)
    containers = [item.value for item in layout.candidates if type(item.value) is Stream and "First" in item.value]
    # Small ones first, so that a bomb can't use up the budget before the others are read.
    for stream in sorted(containers, key=lambda stream: store.number(stream.get("Length"))):
        for content in streams.read(store, stream):
            for first in {int(value) for value in store.values(stream["First"]) if type(value) in (int, float)}:
                area, marks = _object_stream(store, stream, content, first), Marks.of(content, is_file=False)
                store.areas.append(area)
                if thorough or store.holding(area, marks.names) is None:
                    area = store.areas[-1] = _with_unlisted_members(store, area)
                _add_candidates(layout, area, marks, thorough)


def _add_candidates(layout: Layout, area: Area, marks: Marks, thorough: bool) -> None:
    layout.escaped_names |= marks.escaped
    holding = layout.store.holding(area, marks.names) if not thorough else None
    for definition in layout.store.each_in(area) if holding is None else holding:
        layout.candidates.append(definition)  # one by one, since a limit may end the reading


def _object_stream(store: ObjectStore, stream: Stream, content: bytes, first: int) -> Area:
    # The table is read even past /First, as far as /N asks, because readers do.
    wanted, text = 2 * max(int(min(store.number(stream.get("N")), len(content))), 0), content[: max(first, 0)]
    store.budget.spend_objects(max(wanted // 2, len(text) // 16))
    is_plain = not text.translate(None, b"0123456789 \r\n") and text.strip()
    table = np.fromstring(text, np.int64, sep=" ") if is_plain else np.empty(0, np.int64)
    if len(table) < wanted or not is_plain:
        text = _COMMENT.sub(b" ", content[: max(first, 0) + 24 * wanted])
        words = re.findall(rb"(-?\d{1,18})\d*+(?:\.\d*+)?", text)
        table = np.array(list(map(int, words[: wanted or None])), np.int64)
    numbers, starts = table[: len(table) - 1 : 2], table[1::2] + max(min(first, len(content)), -len(content))
    order = starts.argsort(kind="stable")
    order = order[slice(*starts[order].searchsorted((0, len(content) + 1)))]
    return Area(content, starts[order].tolist(), stream.owner, numbers[order].tolist())


def _with_unlisted_members(store: ObjectStore, area: Area) -> Area:
    """Add the members as a reader finds them that ignores the offsets and reads one value after another."""
    members, position = set(zip(area.starts, area.numbers, strict=True)), min(area.starts, default=0)
    listed = {_after_space(area.data, start) for start in area.starts}
    for number in area.numbers:
        store.budget.check_time()
        if (position := _after_space(area.data, position)) not in listed:
            members.add((position, number))
        value, end, *_ = parse(area.data, position, store.budget.limits.depth, store.budget.check_time)
        lone_number = type(value) in (int, float) and re.compile(rb"[-+.\d]++").match(area.data, position)
        position = lone_number.end() if lone_number else end
    ordered = sorted(members)
    return Area(area.data, [start for start, _ in ordered], area.container, [number for _, number in ordered])


def _after_space(data: bytes, position: int) -> int:
    return match.end() if (match := _SPACE.match(data, position)) else position


def _buried_starts(store: ObjectStore) -> Iterator[int]:
    """Yield the object headers that stand in a stream's data: an attached PDF, or page text about PDF."""
    starts, data_end = store.file.starts, 0
    for data_start in store.marks.streams_with_objects():
        index = bisect(starts, data_start) - 1
        if data_start > data_end and index >= 0 and type(stream := store.definition(store.file, index).value) is Stream:
            data_end = streams.declared_end(store, stream) or 0
            yield from starts[bisect(starts, stream.start) : bisect(starts, data_end)]


def _live_starts(data: bytes, buried: set[int]) -> set[int]:
    """Return the buried objects that a reader would load: those in the xref, or all if the xref needs repair."""
    import pikepdf

    try:
        with pikepdf.open(io.BytesIO(data), attempt_recovery=False, inherit_page_attributes=False) as pdf:
            entries = pdf.get_xref_table()
            sound = not pdf.get_warnings() and not header_offset(data)
    except (pikepdf.PasswordError, pikepdf.PdfError, RuntimeError, ValueError):
        return buried
    headers = [_NUMBER_BEFORE_OBJ.match(data, entry.offset or 0) for entry in entries.values() if entry.type == 1]
    last = _STARTXREF.match(data, max(data.rfind(b"startxref"), 0))
    if not sound or not all(headers) or not last:
        return buried
    trailer = data.find(b"trailer", int(last[1])) + len(b"trailer")
    xref_stream = _NUMBER_BEFORE_OBJ.match(data, int(last[1]))
    return {header.end() for header in headers if header} | {xref_stream.end() if xref_stream else trailer}


def _keys(store: ObjectStore, passwords: Sequence[str]) -> list[Key | None]:
    holding = store.holding(store.file, store.marks.names)
    values = [item.value for item in (store.each_in(store.file) if holding is None else holding)]
    trailers = [value for value in values if isinstance(value, dict) and ("Root" in value or "Encrypt" in value)]
    some_id = next((trailer["ID"] for trailer in trailers if "ID" in trailer), None)
    keys: list[Key | None] = []
    locks = {}
    for trailer in trailers:
        encryptions = store.dictionaries(trailer.get("Encrypt"))
        if not encryptions or "Root" not in trailer:
            keys.append(None)
        for encrypt in encryptions:
            lock = [_inline(store, encrypt), _inline(store, trailer.get("ID", some_id))]
            locks[serialize([lock[0], lock[1][:1] if type(lock[1]) is list else None])] = lock
    if len(locks) > _MAX_KEYS:
        store.budget.stopped(f"The file has more than {_MAX_KEYS} encryption dictionaries.")
    for encrypt, file_id in list(locks.values())[-_MAX_KEYS:]:
        try:
            keys.append(unlock(encrypt, file_id, passwords))
        except LockedError as error:
            store.budget.record(Unread.PASSWORD, str(error))
    return list(dict.fromkeys(keys)) if trailers else [None]


def _inline(store: ObjectStore, value: Value, levels: int = 4) -> Value:
    value = store.latest(value) if levels else None
    store.budget.check_time()
    if isinstance(value, dict):
        return {key: _inline(store, item, levels - 1) for key, item in value.items()}
    return [_inline(store, item, levels - 1) for item in value] if type(value) is list else value


def check_whole(store: ObjectStore) -> None:
    """Record it if the file was cut off, and lost something by it."""
    starts, data = store.marks.ends["obj"], store.data
    if not starts or any(store.marks.ends[mark][-1:] > starts[-1:] for mark in ("eof", "trailer")):
        return
    finished = data.find(b"endobj", starts[-1]) >= 0
    references = (item for definition in store.each() for item in walk(definition.value) if type(item) is Ref)
    if not finished or not all(store.definitions(reference) for reference in references):
        store.budget.record(Unread.DAMAGED, "The file is cut short.")
