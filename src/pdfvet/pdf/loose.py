"""Every plausible reading of an object that is not regular.

Readers recover from bad syntax in too many ways to copy. But whatever one makes of the rest, a key begins at some
slash and its value follows it. So here *every* slash begins a key, even in what seems a string or a comment, and
each name, number and string is read as each of PDFium, qpdf, Poppler, MuPDF and pdf.js would read it.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterable

from pdfvet.limits import Budget
from pdfvet.pdf import syntax
from pdfvet.pdf.syntax import ANY_SPACE, GAP, REGULAR, Dictionary, Ref, Value, one_of

NUMBER = rb"(?:[-+]++[\r\n]*+)?[-+.\d]++"  # pdf.js allows line breaks after a sign
_GAPS = re.compile(GAP + b"*+")
# Poppler takes any byte for the second digit of an escape, even one that would end the name.
NAME = re.compile(rb"/(?=((?:#[0-9A-Fa-f].|" + REGULAR + rb"){0,300}+))", re.DOTALL)
_NAME_STOPS = (re.compile(ANY_SPACE + rb"|[()<>\[\]{}/%]|\Z"), re.compile(rb"(?!" + REGULAR + b")"))
_ANY_ESCAPE = re.compile(rb"#(.)(.)", re.DOTALL)
_NUMBER = re.compile(NUMBER)
WITH_EXPONENT = re.compile(rb"[-+]?(?:\d++\.?\d*+|\.\d++)[eE][-+]?\d++")  # as pdf.js reads numbers
_REST_OF_REFERENCE = re.compile(GAP + rb"*+(?:" + NUMBER + rb")?" + GAP + rb"*+R")
_LEADING_INTEGER = re.compile(rb"[-+]*+(\d*+)")
_JUNK = re.compile(rb"[^\0-\x20\x80\xff()<>\[\]/%\d]++|[^>\]]", re.DOTALL)
_HEX_BODY = re.compile(rb"<([^>]*+)>?")
STRAY_IN_HEX = re.compile(rb"[^0-9A-Fa-f\0\t\n\f\r ]")
STREAM_KEYWORD = re.compile(GAP + rb"*+stream")
_ANY_STREAM_KEYWORD = re.compile(rb"(?<!end)stream")
_INLINE_DATA = re.compile(rb"ID|\Z")
_MOST_JUNK = 8
_CONTAINERS = (dict, list)


def integer_readings(text: bytes) -> list[int]:
    """Return the whole numbers that readers make of a token such as `5-`, `1-5`, `5.0` or one that overflows."""
    text = text.translate(None, b"\r\n")
    leading = _LEADING_INTEGER.match(text)[1]  # type: ignore[index]
    joined = text.partition(b".")[0].translate(None, b"+-")
    sizes = [int(digits.lstrip(b"0")[:40] or b"0") for digits in (joined, leading)]
    signed = [-size for size in sizes] if text.startswith(b"-") else []
    return list(dict.fromkeys([*(size % 2**32 for size in signed + sizes), *signed, *sizes]))


def name_readings(text: bytes) -> dict[str, int]:
    """Return what readers make of a name, each with the number of bytes that it takes up."""
    if text.isalnum():
        return {text.decode(): len(text)}
    found = {}
    for length in {len(text), *(stop.search(text).start() for stop in _NAME_STOPS)}:  # type: ignore[union-attr]
        word = text[:length]
        found[syntax.decode_name(word)] = length
        if b"#" in word:
            for decode in (_escape_by_pdfium, _escape_by_poppler):
                name = _ANY_ESCAPE.sub(decode, word).decode("latin-1")
                found |= dict.fromkeys((name, name.partition("\0")[0]), length)
    return dict(sorted(found.items()))


def _escape_by_pdfium(escape: re.Match[bytes]) -> bytes:
    """PDFium doesn't check that the digits are hexadecimal."""
    high, low = (digit - 55 if 57 < digit < 128 else digit - 48 for digit in escape[0][1:].upper())
    return bytes([(high * 16 + low) & 0xFF])


def _escape_by_poppler(escape: re.Match[bytes]) -> bytes:
    """Poppler takes a bad second digit for 0."""
    return escape[0] if STRAY_IN_HEX.match(escape[1]) else syntax.decode_hex(escape[0])


class LooseReader:
    """Reads one object. `make_stream` is given a dictionary and the place where the keyword before its data ends."""

    def __init__(
        self, data: bytes, budget: Budget, spend: Callable[[int], None], make_stream: Callable[[Dictionary, int], Value]
    ) -> None:
        self._data, self._budget, self._spend, self._make_stream = data, budget, spend, make_stream
        self._scalars: list[tuple[int, str, Value]] = []  # each key's place, name and value

    def read(self, start: int, end: int) -> list[Value]:
        """Return the readings of the object that starts at `start`, and whose keys stand before `end`."""
        data = self._data
        self._spend(end - start)
        if data.find(b"<<", start, end) < 0:
            return self._values(start)[0]
        keys = [
            (name.start(), key, name.start(1) + length)
            for name in NAME.finditer(data, start, end)
            for key, length in name_readings(name[1]).items()
        ]
        self._scalars = [(at, key, value) for at, key, after in keys for value in self._values(after, 0)[0]]
        nested = [(key, value) for _, key, after in keys for value in self._values(after)[0] if _nests(value)]
        merged = _merged([*((key, value) for _, key, value in self._scalars), *nested])
        streams = [self._make_stream(merged, word.end()) for word in _ANY_STREAM_KEYWORD.finditer(data, start, end)]
        return [*(value for value in self._values(start)[0] if not isinstance(value, dict)), *(streams or [merged])]

    def _values(self, position: int, levels: int = 2) -> tuple[list[Value], int]:
        """Return the readings of the next value and its end. Only so many levels of arrays are entered."""
        data, start = self._data, position
        self._budget.check_time()
        for _ in range(_MOST_JUNK):
            position = _GAPS.match(data, position).end()  # type: ignore[union-attr]
            if data.startswith((b"<<", b"[", b"BI"), position):
                return self._container(position, levels) if levels else ([], position)
            if found := _scalar(data, position):
                self._spend(found[1] - start)
                return found
            # No reader takes an escaped bracket for the start of a value. It is a page's text that quotes PDF syntax.
            if data.startswith((b"endobj", b"\\("), position) or not (junk := _JUNK.match(data, position)):
                break
            position = junk.end()
        self._spend(position - start)
        return [], position

    def _container(self, start: int, levels: int) -> tuple[list[Value], int]:
        data = self._data
        if data.startswith(b"BI", start):  # pdf.js takes an inline image anywhere, as a stream
            keyword = _INLINE_DATA.search(data, start).end()  # type: ignore[union-attr]
            self._spend(keyword - start)
            return [self._make_stream(self._keys_between(start, keyword), keyword)], keyword
        value, end, regular, *_ = syntax.parse(data, start, self._budget.limits.depth, self._budget.check_time)
        self._spend(end - start)
        if type(value) is dict:
            # A stray keyword ends it for the parser here, but not for every reader.
            last = end if data.endswith(b">>", 0, end) else len(data)
            values = [value] if regular else [self._keys_between(start, last), value]
            word = STREAM_KEYWORD.match(data, end)  # some readers allow a stream within another object
            return [self._make_stream(item, word.end()) for item in values] if word else values, end
        items, position = [], start + 1
        while not regular and (found := self._values(position, levels - 1))[0]:
            items.append(one_of(found[0]))
            position = found[1]
        return [value] if regular else [items, value], end

    def _keys_between(self, start: int, end: int) -> Dictionary:
        first, last = (bisect(self._scalars, at, key=lambda entry: entry[0]) for at in (start, end))
        return _merged((key, value) for _, key, value in self._scalars[first:last])


def _scalar(data: bytes, position: int) -> tuple[list[Value], int] | None:
    if data.startswith(b"(", position):
        body, end = syntax.literal_string(data, position + 1)
        return [syntax.unescape_string(body)], end
    if digits := _HEX_BODY.match(data, position):
        spellings = (STRAY_IN_HEX.sub(b"0", digits[1]), STRAY_IN_HEX.split(digits[1], 1)[0], digits[1])
        return list(dict.fromkeys(map(syntax.decode_hex, spellings))), digits.end()
    if name := NAME.match(data, position):
        names = name_readings(name[1])
        return list(names), name.start(1) + min(names.values())
    if number := _NUMBER.match(data, position):
        readings: list[Value] = integer_readings(number[0])
        end = number.end()
        if (power := WITH_EXPONENT.match(data, position)) and abs(scaled := float(power[0])) < 2**32:
            readings, end = [*readings, int(scaled)], power.end()
        rest = _REST_OF_REFERENCE.match(data, end)
        return ([Ref(item) for item in readings if item >= 0], rest.end()) if rest else (readings, end)
    return None


def _nests(value: Value) -> bool:
    return isinstance(value, _CONTAINERS)


def _merged(pairs: Iterable[tuple[str, Value]]) -> Dictionary:
    found: dict[str, dict[object, Value]] = {}
    for key, value in pairs:
        found.setdefault(key, {})[id(value) if _nests(value) else (type(value), value)] = value
    return {key: one_of(list(values.values())) for key, values in found.items()}
