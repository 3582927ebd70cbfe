"""What the cross-reference sections say. They are not trusted, but they can send a reader to a surprising place."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from pdfvet.pdf import streams
from pdfvet.pdf.loose import NUMBER, integer_readings
from pdfvet.pdf.marks import IS_LINE_END
from pdfvet.pdf.objects import Area, ObjectStore, Stream
from pdfvet.pdf.sniff import header_offset
from pdfvet.pdf.syntax import GAP

Numbers = NDArray[np.int64]
_TABLE = re.compile(rb"[\d \r\nnf]*+(?=trailer)")
_START_OF_XREF = re.compile(rb"\s*+\d++\s*+(?:%%EOF|\Z)")
_ODD_TABLE = re.compile(rb"(?:" + GAP + rb"|[-+.\dnf]++)*+")
_AS_DIGITS = bytes.maketrans(b"nf", b"10")
_HEADER = re.compile(GAP + rb"*+(" + NUMBER + rb")" + GAP + rb"*+(" + NUMBER + rb")?" + GAP + rb"*+obj")
_UNKNOWN = -1
_WIDEST_FIELD = 64
_BYTE_VALUES = 256 ** np.arange(4, dtype=np.int64)[::-1]


@dataclass(slots=True)
class Xrefs:
    """The entries of all sections."""

    placed: list[tuple[Numbers, Numbers]] = field(default_factory=list)  # objects' numbers, and their offsets
    packed: list[tuple[Numbers, Numbers, Numbers]] = field(default_factory=list)  # numbers, streams, places in them

    @property
    def containers(self) -> set[int]:
        """The numbers of the object streams."""
        return set().union(*(found.tolist() for _, found, _ in self.packed))


def read_xref_streams(store: ObjectStore, candidates: list[Stream]) -> Xrefs:
    """Read every stream among the candidates that could be a section."""
    xrefs = Xrefs()
    for stream in candidates:
        if "W" in stream and ("Size" in stream or "Index" in stream):
            _add_stream(xrefs, stream, store)
    return xrefs


def add_xref_tables(store: ObjectStore, xrefs: Xrefs) -> None:
    """Add every table in the file. In one that is not regular, any number could be an offset."""
    data, read_to = store.data, 0
    for start in store.marks.ends["xref"]:
        if start > read_to and not _START_OF_XREF.match(data, start):
            store.budget.check_time()
            if not ((table := _TABLE.match(data, start)) and _add_table(xrefs, table[0], store)):
                text = _ODD_TABLE.match(data, start)[0]  # type: ignore[index]
                offsets = {at for word in set(re.findall(NUMBER, text)) for at in integer_readings(word)}
                known = np.array([at for at in offsets if 0 < at < len(data)], np.int64)
                xrefs.placed.append((np.full(len(known), _UNKNOWN), known))
                read_to = start + len(text)


def _add_table(xrefs: Xrefs, text: bytes, store: ObjectStore) -> bool:
    if not text.strip():
        return True
    words, position, rows, numbers = np.fromstring(text.translate(_AS_DIGITS), np.int64, sep=" "), 0, [], []
    while position + 2 <= len(words):
        store.budget.check_time()
        first, count = words[position : position + 2].tolist()
        rows.append(words[position + 2 : (position := position + 2 + 3 * count)])
        if position > len(words) or first >> 32:
            return False
        numbers.append(np.arange(first, first + count))
    if position == len(words):
        xrefs.placed.append((np.concatenate(numbers), np.concatenate(rows)[::3]))
    return position == len(words)


def _add_stream(xrefs: Xrefs, stream: Stream, store: ObjectStore) -> None:
    widths = [int(store.number(item)) for item in store.elements(store.latest(stream["W"]))[:3]]
    if len(widths) < 3 or not sum(widths) or not all(0 <= width <= _WIDEST_FIELD for width in widths):
        store.is_in_doubt = True
        return
    data = streams.read_unencrypted(store, stream, store.budget.limits.objects * sum(widths))
    rows = np.frombuffer(data, np.uint8, len(data) - len(data) % sum(widths)).reshape(-1, sum(widths))
    kinds, places, indexes = (_field(rows, end, width) for end, width in zip(accumulate(widths), widths, strict=True))
    index = [int(min(store.number(item), 1 << 32)) for item in store.elements(store.latest(stream.get("Index")))]
    ranges, room = [np.empty(0, np.int64)], len(rows)
    for first, count in zip(index[::2], index[1::2], strict=False) if index else [(0, room)]:
        ranges.append(np.arange(max(first, 0), max(first, 0) + max(min(count, room), 0)))
        room -= len(ranges[-1])
    numbers = np.concatenate([*ranges, np.full(room, _UNKNOWN)])
    is_packed = kinds == 2
    xrefs.placed.append((numbers[~is_packed], places[~is_packed]))
    xrefs.packed.append((numbers[is_packed], places[is_packed], indexes[is_packed]))


def _field(rows: NDArray[np.uint8], end: int, width: int) -> Numbers:
    """Readers let a wide field overflow, so its last four bytes count."""
    width = min(width, len(_BYTE_VALUES))
    return rows[:, end - width : end] @ _BYTE_VALUES[len(_BYTE_VALUES) - width :]


def misnumbered_members(store: ObjectStore, xrefs: Xrefs) -> Iterator[Area]:
    """pdf.js takes the member at the place that an entry gives, even if the stream has another number for it."""
    areas = [((area.container.number or 0) % 2**32, area) for area in store.areas if area.container]
    if not areas or not xrefs.packed:
        return
    listed = np.sort(np.concatenate([np.array(area.numbers, np.int64) << 31 ^ number for number, area in areas]))
    numbers, containers, places = (np.concatenate(column) for column in zip(*xrefs.packed, strict=True))
    wanted = numbers << 31 ^ containers
    odd = listed.take(listed.searchsorted(wanted), mode="clip") != wanted
    by_container = defaultdict[int, list[tuple[int, int]]](list)
    for number, container, place in zip(
        *(column[odd].tolist() for column in (numbers, containers, places)), strict=True
    ):
        by_container[container].append((place, number))
    for number, area in areas:
        if members := sorted(member for member in by_container.get(number, ()) if member[0] < len(area.starts)):
            yield Area(area.data, [area.starts[at] for at, _ in members], area.container, [each for _, each in members])


def surprising_headers(store: ObjectStore, xrefs: Xrefs) -> Iterator[tuple[int, int, int]]:
    """Yield where the value starts, the number and the generation, for each entry that points within a line.

    There, `15 0 obj` can be read as object 5. Offsets count from the start of the file or from its header.
    """
    data = store.data
    if not xrefs.placed:
        return
    numbers, offsets = (np.concatenate(column) for column in zip(*xrefs.placed, strict=True))
    for shift in {0, header_offset(data) or 0}:
        before = np.frombuffer(data, np.uint8).take(offsets + (shift - 1), mode="clip")
        odd = np.flatnonzero(~IS_LINE_END[before] & (offsets > 0) & (offsets < len(data)))
        for number, offset in zip(numbers[odd].tolist(), offsets[odd].tolist(), strict=True):
            store.budget.check_time()
            if header := _HEADER.match(data, offset + shift):
                for found in integer_readings(header[1]):
                    if number in (found, found + 1, _UNKNOWN):  # readers mend a table that counts from 1
                        yield header.end(), found, integer_readings(header[2] or b"0")[-1]
