"""Every object that any reader could find in a file.

The cross-reference table is not trusted. Each `obj` in the file and each entry of each object stream is a
definition, and a reference stands for all definitions of its number. So earlier revisions, unreferenced objects
and every way of repairing a damaged file are covered at once. Objects are parsed only when they are asked for.
"""

import re
from bisect import bisect, bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from pdfvet.limits import Budget
from pdfvet.pdf.crypto import Key
from pdfvet.pdf.marks import Marks, may_be_in_comment, object_numbers, usual_object_numbers
from pdfvet.pdf.syntax import SPACE, Choices, Dictionary, Ref, Value, decode_text, parse
from pdfvet.report import Location

_STREAM_START = re.compile(b"(?:" + SPACE + rb"++|%[^\r\n]*+)*+stream(?:[ \t]*+(?:\r\n|\n|\r))?")
_AFTER_STREAM = re.compile(SPACE + rb"*+(?:endobj|\d++\s++\d++\s*+obj|xref|trailer|\Z)")
_INDIRECT = (Ref, Choices, type(None))
_NO_NUMBER = -1
_SHORT_LIST = 256
_REREAD_FACTOR = 4  # objects may overlap, but not so much that reading them all takes quadratic time


@dataclass(slots=True, eq=False)
class Area:
    """Bytes that hold objects: the file itself, or a decoded object stream."""

    data: bytes
    starts: list[int]  # where each object's value begins, ascending
    container: "Definition | None" = None
    numbers: list[int] = field(default_factory=list)  # the object number for each start, where it is plain
    parsed: dict[int, "Definition"] = field(default_factory=dict)
    bytes_parsed: int = 0
    _places: dict[int, int] | None = None

    def place(self, number: int) -> int:
        if len(self.numbers) < _SHORT_LIST:
            return self.numbers.index(number)
        self._places = self._places or dict(zip(self.numbers, range(len(self.numbers)), strict=True))
        return self._places[number]


@dataclass(slots=True, eq=False)
class Definition:
    number: int | None  # None for a trailer
    generation: int
    offset: int  # in the file; a member of an object stream has the stream's offset
    value: Value
    end: int
    plain: bool


class Stream(dict[str, Value]):
    """A stream's dictionary. Its data begins at `start` in the file."""

    __slots__ = ("owner", "start")
    owner: Definition
    start: int


class ObjectStore:
    def __init__(self, data: bytes, marks: Marks, starts: list[int], key: Key | None, budget: Budget) -> None:
        self.data, self.marks, self.key, self.budget = data, marks, key, budget
        self.file = Area(data, starts)
        self.areas = [self.file]
        self._homes: dict[int, Area] = {}  # for the numbers that their area has once, and no earlier area has
        self._others: dict[int, list[tuple[Area, int]]] = {}
        self._known: dict[int, list[Definition]] = {}
        self._areas_indexed = 0

    def definition(self, area: Area, index: int) -> Definition:
        if index not in area.parsed:
            area.parsed[index] = self._parse(area, index)
        return area.parsed[index]

    def holding(self, area: Area, offsets: list[int]) -> list[Definition] | None:
        """Return the objects around these offsets, or None if only reading every object can tell which they are."""
        found: dict[int, Definition] = {}
        for offset in sorted(offsets):
            index = bisect(area.starts, offset) - 1
            if index < 0:
                return None
            if index not in found:
                found[index] = self.definition(area, index)
                earliest = area.starts[index - 1] if index else 0
                if not found[index].plain or may_be_in_comment(area.data, area.starts[index], earliest):
                    return None
            if offset >= found[index].end:
                return None
        return list(found.values())

    def each_in(self, area: Area) -> Iterator[Definition]:
        return (self.definition(area, index) for index in range(len(area.starts)))

    def each(self) -> Iterator[Definition]:
        return (definition for area in self.areas for definition in self.each_in(area))

    def definitions(self, number: int) -> list[Definition]:
        """Return each definition of an object number, in file order."""
        if self._areas_indexed < len(self.areas):
            self._index_new_areas()
        if (found := self._known.get(number)) is None:
            home = self._homes.get(number)
            found = [self.definition(home, home.place(number))] if home else []
            if number in self._others:
                found += [self.definition(*place) for place in self._others[number]]
                found.sort(key=lambda definition: definition.offset)
            self._known[number] = found
        return found

    def values(self, value: Value) -> list[Value]:
        """Return all that a value can stand for, with references followed."""
        if type(value) is not Ref and type(value) is not Choices:
            return [] if value is None else [value]
        only = self.definitions(value) if type(value) is Ref else ()
        if len(only) == 1 and type(only[0].value) not in _INDIRECT:
            return [only[0].value]
        found, pending, followed = [], [value], set()
        for item in pending:
            if type(item) is Choices:
                pending += item
            elif type(item) is not Ref:
                found.append(item)
            elif item not in followed:
                followed.add(item)
                pending += [definition.value for definition in self.definitions(item)]
        return [item for item in found if item is not None]

    def latest(self, value: Value) -> Value:
        found = self.values(value)
        return found[-1] if found else None

    def dictionaries(self, value: Value) -> list[Dictionary]:
        return [] if value is None else [item for item in self.values(value) if isinstance(item, dict)]

    def streams(self, value: Value) -> list[Stream]:
        return [item for item in self.values(value) if type(item) is Stream]

    def elements(self, value: Value) -> list[Value]:
        """Return an array's unresolved items. Anything else counts as an array of one."""
        return [item for found in self.values(value) for item in (found if type(found) is list else [found])]

    def texts(self, value: Value) -> list[str]:
        """Return a value's readings as text. Readers often take a name where a string should be."""
        found = self.values(value)
        return [decode_text(item) if type(item) is bytes else item for item in found if type(item) in (bytes, str)]

    def number(self, value: Value, default: float = 0) -> float:
        found = self.latest(value)
        return found if type(found) in (int, float) else default

    def locate(self, definition: Definition) -> Location:
        revision = bisect_left(self._revision_ends, definition.offset) + 1
        return Location(definition.number, min(revision, len(self._revision_ends)) or 1)

    @cached_property
    def stream_ends(self) -> list[int]:
        """Where an `endstream` stands that also ends its object."""
        return [end - len("endstream") for end in self.marks.ends["endstream"] if _AFTER_STREAM.match(self.data, end)]

    @cached_property
    def _revision_ends(self) -> list[int]:
        ends = self.marks.ends["eof"]
        return ends[1:] if self.data.find(b"/Linearized", 0, 1200) >= 0 else ends  # its first %%EOF ends no revision

    def _header(self, index: int) -> list[tuple[int, int]]:
        start = self.file.starts[index]
        if not self.data.endswith(b"obj", 0, start):
            return []
        return object_numbers(self.data, start, self.file.starts[index - 1] if index else 0)

    def _index_new_areas(self) -> None:
        self._known.clear()
        for area in self.areas[self._areas_indexed :]:
            if area is self.file:
                self._number_file()
            homes = dict.fromkeys(area.numbers, area)
            homes.pop(_NO_NUMBER, None)
            if len(homes) == len(area.numbers) - area.numbers.count(_NO_NUMBER) and self._homes.keys().isdisjoint(
                homes
            ):
                self._homes |= homes
                continue
            for index, number in enumerate(area.numbers):
                self._others.setdefault(number, []).append((area, index))
        self._areas_indexed = len(self.areas)

    def _number_file(self) -> None:
        file, trailers = self.file, set(self.marks.ends["trailer"])
        headers = [start for start in file.starts if start not in trailers]
        if (numbers := usual_object_numbers(self.data, headers)) is not None and len(trailers) < _SHORT_LIST:
            file.numbers = numbers
            for start in sorted(trailers.intersection(file.starts)):
                numbers.insert(bisect_left(file.starts, start), _NO_NUMBER)
            return
        for index in range(len(file.starts)):
            first, *others = [number for number, _ in self._header(index)] or [_NO_NUMBER]
            file.numbers.append(first)
            for number in others:
                self._others.setdefault(number, []).append((file, index))

    def _parse(self, area: Area, index: int) -> Definition:
        self.budget.check_time()
        start = area.starts[index]
        value, end, plain, too_deep = parse(area.data, start, self.budget.limits.depth, self.budget.check_time)
        area.bytes_parsed += end - start
        if area.bytes_parsed > _REREAD_FACTOR * len(area.data) + (1 << 20):
            raise self.budget.stopped("The file's objects overlap too much to be read.")
        if area.container:
            definition = Definition(area.numbers[index], 0, area.container.offset, value, end, plain)
        else:
            is_numbered = not self.key and index < len(area.numbers) and area.numbers[index] != _NO_NUMBER
            headers = [(area.numbers[index], 0)] if is_numbered else self._header(index)
            number, generation = next(iter(headers), (None, 0))
            if self.key and number is not None:
                value = _decrypt_strings(value, self.key, number, generation)
            definition = Definition(number, generation, start, value, end, plain)
            if type(value) is dict and (keyword := _STREAM_START.match(self.data, end)):
                definition.value = stream = Stream(value)
                stream.owner, stream.start = definition, keyword.end()
        if too_deep:
            self.budget.exceeded("depth", definition.number)
        return definition


def _decrypt_strings(value: Value, key: Key, number: int, generation: int) -> Value:
    if type(value) is bytes:
        return key.decrypt(value, key.strings, number, generation)
    if type(value) is dict:
        return {name: _decrypt_strings(item, key, number, generation) for name, item in value.items()}
    if type(value) in (list, Choices):
        return type(value)([_decrypt_strings(item, key, number, generation) for item in value])
    return value
