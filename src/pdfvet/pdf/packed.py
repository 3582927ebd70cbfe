"""The members of an object stream (ISO 32000-2, 7.5.7), under each way of finding them."""

import re
from collections.abc import Iterator

import numpy as np

from pdfvet.pdf import streams
from pdfvet.pdf.loose import NUMBER, integer_readings
from pdfvet.pdf.objects import Area, ObjectStore, Stream
from pdfvet.pdf.syntax import GAP, parse
from pdfvet.report import Unread

Members = list[tuple[int, int]]  # where a value starts, and its object's number
_GAPS = re.compile(GAP + b"*+")
# A reader may get past a stray letter in the table, but none gets through noise.
_TABLE_WORD = re.compile(GAP + rb"*+[^-+.\d]?" + GAP + rb"*+(" + NUMBER + rb")")
_NUMBER = re.compile(NUMBER)
_SMALL_SHIFT = 2


def areas_of(store: ObjectStore, stream: Stream) -> Iterator[Area]:
    """Yield an area for each reading of the stream's data."""
    readings = streams.read(store, stream)
    for content in readings:
        if len(readings) > 1 and any(other is not content and other.startswith(content) for other in readings):
            continue  # the longer one has all its members
        firsts = sorted(_integers(store, stream, "First", len(content)))
        counts = _integers(store, stream, "N", len(content))
        store.budget.spend_objects(max(*counts, firsts[-1] // 16, 0))
        area = _plain_area(stream, content, firsts[0], max(counts)) if len(firsts) == len(counts) == 1 else None
        if area is None:
            store.is_in_doubt = True
            tables = list(
                _odd_tables(store, content, max(*counts, firsts[-1] // 4, 0), max(counts) * (content is readings[0]))
            )
            members = [
                member
                for table, end in tables
                for first in {*firsts, *[end] * (firsts[0] < end)}
                for member in _placed(table, first, max(counts))
            ]
            area = _with(Area(content, [], stream.owner), members)
            area.is_odd = True
        if area.starts:
            yield area


def with_unlisted_members(store: ObjectStore, area: Area) -> Area:
    """Add the members as a reader finds them that ignores the offsets and reads one value after another."""
    members, position = [], min(area.starts, default=0)
    listed = {(_after_gap(area.data, start), number) for start, number in zip(area.starts, area.numbers, strict=True)}
    for number in area.numbers:
        store.budget.check_time()
        if (position := _after_gap(area.data, position), number) not in listed:
            members.append((position, number))
        value, end, *_ = parse(area.data, position, store.budget.limits.depth, store.budget.check_time)
        lone_number = type(value) in (int, float) and _NUMBER.match(area.data, position)
        position = lone_number.end() if lone_number else end
    return _with(area, members) if members else area


def _integers(store: ObjectStore, stream: Stream, key: str, size: int) -> set[int]:
    """MuPDF takes anything but a number for 0."""
    if type(only := stream.get(key)) is int and only <= size:
        return {only}
    found = (int(value) if type(value) in (int, float) else 0 for value in store.values(stream.get(key)) or [0])
    return {max(min(reading, size), -size) for value in found for reading in (value, value % 2**32)[: 1 + (value > 0)]}


def _plain_area(stream: Stream, content: bytes, first: int, count: int) -> Area | None:
    text = content[: max(first, 0)]
    if not text.strip() or text.translate(None, b"0123456789 \r\n") or content[first - 1 : first + 1].isdigit():
        return Area(content, [], stream.owner) if not content.strip() else None
    table = np.fromstring(text, np.int64, sep=" ")
    numbers, starts = table[::2].tolist(), (table[1::2] + first).tolist()
    is_plain = len(table) == 2 * count and table.max() < 2**31 and starts[0] - first <= _SMALL_SHIFT
    if not is_plain or starts != sorted(starts) or starts[-1] > len(content):
        return None
    return Area(content, starts, stream.owner, numbers)


def _odd_tables(store: ObjectStore, content: bytes, count: int, least: int) -> Iterator[tuple[list[list[int]], int]]:
    """Yield the readings of each number in the table, and its end. Readers go on past /First, and not back."""
    for splits_at_signs in (False, True):
        table: list[list[int]] = []
        position = 0
        while len(table) < 2 * count and (word := _TABLE_WORD.match(content, position)):
            store.budget.check_time()
            parts = re.split(rb"(?<=\d)(?=[-+])", word[1]) if splits_at_signs else [word[1]]
            table += map(integer_readings, parts)
            position = word.end()
        if len(table) < 2 * least and not splits_at_signs:
            store.budget.record(Unread.DAMAGED, "An object stream's table cannot be read whole.")
        yield table, position


def _placed(table: list[list[int]], first: int, count: int) -> Members:
    pairs = list(zip(table[::2], table[1::2], strict=False))[: count if count > 0 else None]
    shifts = {0, pairs[0][1][-1]} if pairs else {0}  # Poppler takes the first member to stand at /First
    return [
        (first + offset - shift, number)
        for numbers, offsets in pairs
        for number in numbers
        for offset in offsets
        for shift in shifts
    ]


def _with(area: Area, members: Members) -> Area:
    every = {*zip(area.starts, area.numbers, strict=True), *members}
    ordered = sorted((start, number) for start, number in every if 0 <= start <= len(area.data) and 0 <= number < 2**32)
    starts, numbers = [start for start, _ in ordered], [number for _, number in ordered]
    return Area(area.data, starts, area.container, numbers, is_odd=area.is_odd)


def _after_gap(data: bytes, position: int) -> int:
    return _GAPS.match(data, position).end()  # type: ignore[union-attr]
