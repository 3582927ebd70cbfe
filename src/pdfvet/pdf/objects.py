"""Every object that any reader could find in a file.

The cross-reference table is not trusted. Each `obj` in the file and each entry of each object stream is a
definition, and a reference stands for all definitions of its number. So earlier revisions, unreferenced objects
and every way of repairing a damaged file are covered at once. Objects are parsed only when they are asked for.
"""

import re
from bisect import bisect, bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from pdfvet.limits import Budget
from pdfvet.pdf import quick
from pdfvet.pdf.crypto import Key
from pdfvet.pdf.loose import STREAM_KEYWORD, LooseReader
from pdfvet.pdf.marks import NO_NUMBER, Marks, may_be_in_comment, object_numbers, usual_object_numbers
from pdfvet.pdf.syntax import GAP, SPACE, Choices, Dictionary, Ref, Value, decode_text, parse
from pdfvet.report import Location

_CLOSING = re.compile(rb"endobj|stream|startxref")
_LAST_BRACKET = re.compile(rb"(?:>>|\])" + GAP + rb"*+(?:endobj|stream|startxref|xref|\d++ \d++ obj)|\Z")
_LINE_END = re.compile(rb"(?:[ \t]*+(?:\r\n|\n|\r))?")
_AFTER_STREAM = re.compile(SPACE + rb"*+(?:endobj|\d++\s++\d++\s*+obj|xref|trailer|\Z)")
_GOES_ON = re.compile(rb"\s*+\d*+\s*+R")  # a number that is the start of a reference
_KEYWORDS = (b"stream", b"endobj")
_INDIRECT = (Ref, Choices, type(None))
_SHORT_LIST = 256
_REREAD_FACTOR = 8  # objects may overlap, but not so much that reading them all takes quadratic time


@dataclass(slots=True, eq=False)
class Area:
    """Bytes that hold objects: the file itself, or a decoded object stream."""

    data: bytes
    starts: list[int]  # where each object's value begins, ascending
    container: "Definition | None" = None
    numbers: list[int] = field(default_factory=list)  # the object number for each start, where it is plain
    parsed: dict[int, "Definition"] = field(default_factory=dict)
    is_odd: bool = False  # readers may not agree on where its members start
    bytes_parsed: int = 0
    _places: dict[int, int] | None = None

    def place(self, number: int) -> int:
        """Return the index of the object with this number."""
        if len(self.numbers) < _SHORT_LIST:
            return self.numbers.index(number)
        self._places = self._places or dict(zip(self.numbers, range(len(self.numbers)), strict=True))
        return self._places[number]


@dataclass(slots=True, eq=False)
class Definition:
    """An object at one place in the file."""

    number: int | None  # None for a trailer
    generation: int
    offset: int  # in the file; a member of an object stream has the stream's offset
    value: Value
    end: int
    plain: bool
    others: Sequence[Value] = ()  # its further readings, if it is not regular

    @property
    def readings(self) -> list[Value]:
        """All its readings, the likeliest last."""
        return [*self.others, self.value]


class Stream(dict[str, Value]):
    """A stream's dictionary. Its data is in `ObjectStore.source`, from `start`, at or after the end of `keyword`."""

    __slots__ = ("holder", "keyword", "owner", "start")
    owner: Definition
    holder: bytes | None  # the object stream that it stands in, against the rules
    keyword: int
    start: int


def _stream(owner: Definition, area: Area, dictionary: Dictionary, keyword: int) -> Stream:
    stream = Stream(dictionary)
    stream.owner, stream.holder, stream.keyword = owner, area.data if area.container else None, keyword
    stream.start = _LINE_END.match(area.data, keyword).end()  # type: ignore[union-attr]
    return stream


class ObjectStore:
    """The objects of one file, under one key."""

    def __init__(self, data: bytes, marks: Marks, starts: list[int], key: Key | None, budget: Budget) -> None:
        self.data, self.marks, self.key, self.budget = data, marks, key, budget
        self.file = Area(data, starts)
        self.areas = [self.file]
        self.is_in_doubt = False  # something that could matter is not regular
        self.aliases: list[Definition] = []  # objects under a number that only some readers give them
        self._homes: dict[int, Area] = {}  # for the numbers that their area has once, and no earlier area has
        self._others: dict[int, list[tuple[Area, int]]] = {}
        self._by_alias: dict[int, list[Definition]] = {}
        self._known: dict[int, list[Definition]] = {}
        self._areas_indexed = 0

    def definition(self, area: Area, index: int) -> Definition:
        """Return the object that has this index in the area."""
        if (found := area.parsed.get(index)) is None:
            found = area.parsed[index] = self._parse(area, index)
        return found

    def add_alias(self, start: int, number: int, generation: int) -> None:
        """Define the object whose value begins at `start` under this number too."""
        index = bisect_left(self.file.starts, start)
        self._index_new_areas()
        is_known = self.file.starts[index : index + 1] == [start] and self.file.numbers[index] == number
        if not is_known and all(alias.offset != start for alias in self._by_alias.get(number, ())):
            self._add_alias(start, number, generation)

    def holding(self, area: Area, offsets: list[int]) -> list[Definition] | None:
        """Return the objects around these offsets, or None if only reading every object can tell which they are."""
        found, starts, data, end = [], area.starts, area.data, -1
        for offset in sorted(offsets):
            if offset >= end:
                if (index := bisect(starts, offset) - 1) < 0 or area.is_odd:
                    return None
                found.append(definition := self.definition(area, index))
                # A name that stands alone, or in an array, means something only to an object that refers to it.
                if not definition.plain or not isinstance(definition.value, dict) or offset >= (end := definition.end):
                    return None
                if may_be_in_comment(data, starts[index], starts[index - 1] if index else 0):
                    return None
        return found

    def each_in(self, area: Area) -> Iterator[Definition]:
        """Yield every object of an area."""
        return (self.definition(area, index) for index in range(len(area.starts)))

    def each(self) -> Iterator[Definition]:
        """Yield every object."""
        return (definition for area in self.areas for definition in self.each_in(area))

    def definitions(self, number: int) -> list[Definition]:
        """Return each definition of an object number, in file order."""
        if self._areas_indexed < len(self.areas):
            self._index_new_areas()
        if (found := self._known.get(number)) is None:
            home = self._homes.get(number)
            found = [self.definition(home, home.place(number))] if home else []
            if number in self._others or number in self._by_alias:
                found += [self.definition(*place) for place in self._others.get(number, ())]
                found += self._by_alias.get(number, ())
                found.sort(key=lambda definition: definition.offset)
            self._known[number] = found
        return found

    def values(self, value: Value) -> list[Value]:
        """Return all that a value can stand for, with references followed."""
        if type(value) is not Ref and type(value) is not Choices:
            return [] if value is None else [value]
        only = self.definitions(value) if type(value) is Ref else ()
        if len(only) == 1 and type(only[0].value) not in _INDIRECT and not only[0].others:
            return [only[0].value]
        found, pending, followed = [], [value], set()
        for item in pending:
            if type(item) is Choices:
                pending += item
            elif type(item) is not Ref:
                found.append(item)
            elif item not in followed:
                followed.add(item)
                pending += [found for definition in self.definitions(item) for found in definition.readings]
        return [item for item in found if item is not None]

    def source(self, stream: Stream) -> bytes:
        """Return the bytes in which a stream stands."""
        return stream.holder or self.data

    def is_missing(self, value: Value) -> bool:
        """Tell whether a value refers to an object that the file doesn't have."""
        refers = type(value) is Ref or (type(value) is Choices and Ref in map(type, value))
        return refers and not self.values(value)

    def latest(self, value: Value) -> Value:
        """Return the likeliest of a value's readings."""
        found = self.values(value)
        return found[-1] if found else None

    def dictionaries(self, value: Value) -> list[Dictionary]:
        """Return those of a value's readings that are dictionaries or streams."""
        return [] if value is None else [item for item in self.values(value) if isinstance(item, dict)]

    def streams(self, value: Value) -> list[Stream]:
        """Return those of a value's readings that are streams."""
        return [item for item in self.values(value) if type(item) is Stream]

    def elements(self, value: Value) -> list[Value]:
        """Return an array's unresolved items. Anything else counts as an array of one."""
        return [item for found in self.values(value) for item in (found if type(found) is list else [found])]

    def texts(self, value: Value) -> list[str]:
        """Return a value's readings as text. Readers often take a name where a string should be."""
        if type(value) is str:
            return [value]
        found = self.values(value)
        return [decode_text(item) if type(item) is bytes else item for item in found if type(item) in (bytes, str)]

    def number(self, value: Value, default: float = 0) -> float:
        """Return a value's likeliest reading, if that is a number."""
        found = value if type(value) is int else self.latest(value)
        return found if type(found) in (int, float) else default

    def locate(self, definition: Definition) -> Location:
        """Return an object's number and revision."""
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
        for area in self.areas[self._areas_indexed :]:
            self._known.clear()
            if area is self.file:
                self._number_file()
            homes = dict.fromkeys(area.numbers, area)
            unnumbered = area.numbers.count(NO_NUMBER) if homes.pop(NO_NUMBER, None) else 0
            repeated = self._homes.keys() & homes.keys()
            if len(homes) + unnumbered < len(area.numbers):
                repeated.update(number for number, count in Counter(area.numbers).items() if count > 1)
            for index, number in enumerate(area.numbers) if repeated else ():
                if number in repeated:
                    homes.pop(number, None)
                    self._others.setdefault(number, []).append((area, index))
            self._homes |= homes
        self._areas_indexed = len(self.areas)

    def _number_file(self) -> None:
        numbers = self.file.numbers = usual_object_numbers(self.data, self.file.starts)
        index = -1
        for _ in range(numbers.count(NO_NUMBER)):
            index = numbers.index(NO_NUMBER, index + 1)
            (numbers[index], _), *others = self._header(index) or [(NO_NUMBER, 0)]
            for other in others:
                self._add_alias(self.file.starts[index], *other)

    def _add_alias(self, start: int, number: int, generation: int) -> None:
        self.budget.spend_objects(1)
        self.aliases.append(
            alias := self._read(self.file, start, start, Definition(number, generation, start, None, 0, True))
        )
        self._by_alias.setdefault(number, []).append(alias)
        self._known.pop(number, None)
        self.is_in_doubt = True

    def _parse(self, area: Area, index: int) -> Definition:
        start = area.starts[index]
        following = area.starts[index + 1] if index + 1 < len(area.starts) else len(area.data)
        number: int | None
        if area.container or (not self.key and index < len(area.numbers) and area.numbers[index] != NO_NUMBER):
            number, generation = area.numbers[index], 0
        else:
            number, generation = next(iter(self._header(index)), (None, 0))
        offset = area.container.offset if area.container else start
        return self._read(area, start, following, Definition(number, generation, offset, None, 0, True))

    def _read(self, area: Area, start: int, following: int, definition: Definition) -> Definition:
        """Fill in a definition from the text at `start`. The next object's begins at `following`."""
        data, budget = area.data, self.budget
        budget.check_time()
        closing = None if area.container else _CLOSING.search(data, start, following)
        end = closing.start() if closing else following if area.container else start
        try:
            # A member that ends in the middle of a word is not plain, since some readers read on.
            if end - start > quick.LONGEST or (area.container and data[end - 1 : end] not in b" \r\n>])"):
                raise quick.NotPlainError
            value = quick.parse_plain(data[start:end], budget.limits.depth)
            if area.container and type(value) is int and _GOES_ON.match(data, end):
                raise quick.NotPlainError
        except quick.NotPlainError:
            value, end = self._read_carefully(area, start, following, definition)
        if self.key and not area.container and definition.number is not None:
            decrypt = partial(self.key.decrypt_strings, number=definition.number, generation=definition.generation)
            value, definition.others = decrypt(value), [decrypt(other) for other in definition.others]
        if type(value) is dict and (keyword := STREAM_KEYWORD.match(data, end)):
            value = _stream(definition, area, value, keyword.end())
        definition.value, definition.end = value, end
        return definition

    def _read_carefully(self, area: Area, start: int, following: int, definition: Definition) -> tuple[Value, int]:
        data, budget, spend = area.data, self.budget, partial(self._spend, area)
        value, end, regular, definition.plain, too_deep = parse(data, start, budget.limits.depth, budget.check_time)
        spend(end - start)
        if too_deep:
            budget.exceeded("depth", definition.number)
        elif not regular:
            if area.container:
                last = keyword.end() if (keyword := STREAM_KEYWORD.match(data, end)) else max(end, following)
            elif data.find(b"<<", start, end) >= 0:
                last = _LAST_BRACKET.search(data, max(data.rfind(b">>", start, end), start)).end()  # type: ignore[union-attr]
                # A stray keyword doesn't end a dictionary for every reader.
                if data.startswith(_KEYWORDS, end) and (later := _LAST_BRACKET.search(data, last, following)):
                    last = later.end() if later[0] else last
            else:
                last = end
            reader = LooseReader(data, budget, spend, partial(_stream, definition, area))
            definition.others = reader.read(start, max(last, end))
        return value, end

    def _spend(self, area: Area, size: int) -> None:
        area.bytes_parsed += size
        if area.bytes_parsed > _REREAD_FACTOR * len(area.data) + (1 << 20):
            raise self.budget.stopped("The file's objects overlap too much to be read.")
