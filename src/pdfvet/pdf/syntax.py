"""PDF object syntax.

Names become `str`, strings `bytes`, arrays `list` and dictionaries `dict`. Text is *regular* if all readers take it
the same way. `parse` makes the best of anything else and says so, and `loose` then adds the other readings.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

Value = Any
Dictionary = dict[str, Value]


class Ref(int):
    """A reference to the object of this number."""

    __slots__ = ()


class Choices(tuple[Value, ...]):
    """The values that different readers could take for one thing. The likeliest comes last."""


class Parsed(NamedTuple):
    """A value, and how far it can be trusted."""

    value: Value
    end: int
    regular: bool
    # Regular, and with no comment or string in which a reader that came from an earlier object could find keys.
    plain: bool
    too_deep: bool


SPACE = rb"[\0\t\n\f\r ]"
ANY_SPACE = rb"[\0\t-\r \x80\xff]"  # qpdf adds the vertical tab, and PDFium two high bytes
GAP = rb"(?:" + ANY_SPACE + rb"++|%[^\r\n]*+)"
REGULAR = rb"[^\0\t\n\f\r ()<>\[\]{}/%]"
REGULAR_NAME = re.compile(rb"(?:[^#\v\x80\xff]++|#(?!00)[0-9A-Fa-f]{2})++")
REGULAR_NUMBER = re.compile(rb"[-+]?(?:\d{1,20}+\.?\d{0,40}+|\.\d{1,40}+)")
REGULAR_HEX = re.compile(rb"[0-9A-Fa-f\t\n\r ]*+")
WORDS = {b"true": True, b"false": False, b"null": None}
_TOKEN = re.compile(
    SPACE + rb"*+(?:"
    rb"/(" + REGULAR + rb"*+)"
    rb"|(\d{1,9}+)" + SPACE + rb"++\d{1,5}+" + SPACE + rb"++R(?!" + REGULAR + rb")"
    rb"|\[([-+.\d \r\n]*+)\]"
    rb"|(<<|\[)"
    rb"|(>>|\])"
    rb"|([-+.\d]++)"
    rb"|(\()"
    rb"|<([^>]*+)>?"
    rb"|(%[^\r\n]*+)"
    rb"|(" + REGULAR + rb"++|.|\Z))",
    re.DOTALL,
)
_NAME, _REF, _NUMBERS, _OPEN, _CLOSE, _NUMBER, _STRING, _HEX, _COMMENT, _WORD = range(1, 11)
_WORD_GOES_ON = re.compile(REGULAR)
_KEY_IN_STRING = re.compile(rb"/[A-Z#]")
_ONLY_NAMES = frozenset({str})
_OBJECT_ENDS = (b"endobj", b"stream", b"")
_STRING_STOP = re.compile(rb"(?:[^()\\]++|\\.)*+([()])", re.DOTALL)
_STRING_ESCAPE = re.compile(rb"\\([0-7]{1,3}|\r\n|.)", re.DOTALL)
_ESCAPED = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"b": b"\b", b"f": b"\f", b"\n": b"", b"\r": b"", b"\r\n": b""}
_NAME_ESCAPE = re.compile(rb"#([0-9A-Fa-f]{2})")
_NOT_HEX = bytes(set(range(256)) - set(b"0123456789abcdefABCDEF"))
_MARKED_ENCODINGS = {b"\xfe\xff": "utf-16", b"\xff\xfe": "utf-16", b"\xef\xbb\xbf": "utf-8-sig"}
_UNLIKE_LATIN_1 = re.compile(rb"[\x18-\x1f\x80-\xa0]")
_LONGEST_NUMBER = 40
_BYTES_PER_TICK = 1 << 16


def parse(data: bytes, start: int, max_depth: int, tick: Callable[[], None]) -> Parsed:
    """Read one value. `tick` is called now and then, so that a caller can stop a huge one."""
    items: list[Value] = []
    opened: list[tuple[bytes, list[Value]]] = []
    regular, plain, too_deep, position, next_tick = True, True, False, start, start + _BYTES_PER_TICK
    while True:
        token: Any = _TOKEN.match(data, position)
        kind = token.lastindex
        text, position = token[kind], token.end()
        if kind == _NAME:
            items.append(decode_name(text))
            regular, plain = regular and bool(REGULAR_NAME.fullmatch(text)), plain and b"\\" not in text
        elif kind == _REF:
            items.append(Ref(text))
        elif kind == _NUMBER:
            items.append(decode_number(text))
            regular = regular and bool(REGULAR_NUMBER.fullmatch(text)) and not _WORD_GOES_ON.match(data, position)
        elif kind == _NUMBERS:
            items.append(decode_numbers(text))
        elif kind == _OPEN:
            if len(opened) >= max_depth:
                plain, too_deep = False, True
                break
            opened.append((text, items))
            items = []
        elif kind == _CLOSE:
            if opened and (opened[-1][0] == b"[") == (text == b"]"):
                items, regular = _close(opened, items, regular)
            elif opened and text == b">>":  # an array that was never closed ends with its dictionary
                (items, _), regular, position = _close(opened, items, regular), False, position - 2
            else:
                regular = False
        elif kind == _STRING:
            body, position = literal_string(data, position)
            items.append(unescape_string(body))
            plain = plain and not could_hide_keys(body)
        elif kind == _HEX:
            items.append(decode_hex(text))
            regular = regular and bool(REGULAR_HEX.fullmatch(text))
        elif kind == _COMMENT:
            plain = False
        elif text in WORDS:
            items.append(WORDS[text])
        elif text == b"R" and len(items) > 1 and all(type(item) in (int, float) for item in items[-2:]):
            items[-2:], regular = [Ref(int(items[-2]))], False
        elif text in _OBJECT_ENDS:
            regular, position = regular and not opened, position - len(text)
            break
        else:
            regular = False
            if opened:
                items.append(None)
        # A number could be the start of a reference, so it doesn't end the value.
        if not opened and items and (kind != _NUMBER or len(items) > 2) and kind != _COMMENT:
            break
        if position > next_tick:
            next_tick = position + _BYTES_PER_TICK
            tick()
    while opened:
        items, _ = _close(opened, items, regular)
    return Parsed(items[0] if items else None, position, regular, regular and plain, too_deep)


def _close(opened: list[tuple[bytes, list[Value]]], items: list[Value], regular: bool) -> tuple[list[Value], bool]:
    bracket, outer = opened.pop()
    if bracket == b"[":
        outer.append(items)
        return outer, regular
    keys = items[::2]
    pairs: Iterator[tuple[Value, Value]] = zip(keys, items[1::2], strict=False)
    if len(items) % 2 or not _ONLY_NAMES.issuperset(map(type, keys)):
        # Readers recover from a stray token in different ways, so any name may be the key of what follows it.
        pairs, regular = pairwise(items), False
    choices: dict[str, list[Value]] = {}
    for key, value in pairs:
        if type(key) is str:
            choices.setdefault(key, []).append(value)
    outer.append({key: one_of(values) for key, values in choices.items()})
    return outer, regular


def one_of(values: list[Value]) -> Value:
    """Return the only value, or the choice between several."""
    return values[0] if len(values) == 1 else Choices(values)


def could_hide_keys(string: bytes) -> bool:
    """Tell whether a reader that is within a hexadecimal string would leave it in this one, and find a key."""
    return (closing := string.find(b">")) >= 0 and bool(_KEY_IN_STRING.search(string, closing))


def decode_number(text: bytes) -> float | None:
    """Return a number, or None if it is malformed."""
    if text.isdigit() and len(text) < _LONGEST_NUMBER:
        return int(text)
    try:
        return float(text.lstrip(b"0")[:_LONGEST_NUMBER] if len(text) > _LONGEST_NUMBER else text)
    except ValueError:
        return None


def decode_numbers(text: bytes) -> list[float | None]:
    """Return the items of an array that holds only numbers."""
    try:
        return list(map(float, text.split()))
    except ValueError:
        return list(map(decode_number, text.split()))


def literal_string(data: bytes, start: int) -> tuple[bytes, int]:
    """Return the text of the string whose opening parenthesis is before `start`, as written, and its end."""
    depth, position = 1, start
    while depth and (stop := _STRING_STOP.match(data, position)):
        depth += 1 if stop[1] == b"(" else -1
        position = stop.end()
    return (data[start:], len(data)) if depth else (data[start : position - 1], position)


def unescape_string(body: bytes) -> bytes:
    """Undo the escapes of a literal string."""
    pieces = _STRING_ESCAPE.split(body)
    pieces[1::2] = map(_unescape, pieces[1::2])
    return b"".join(pieces)


@cache  # there are under 900 escapes
def _unescape(text: bytes) -> bytes:
    return bytes([int(text, 8) & 0xFF]) if text[0] in b"01234567" else _ESCAPED.get(text, text)


def decode_name(text: bytes) -> str:
    """Undo the #xx escapes of a name."""
    return _NAME_ESCAPE.sub(lambda escape: bytes([int(escape[1], 16)]), text).decode("latin-1")


def decode_hex(text: bytes) -> bytes:
    """Decode hexadecimal digits, and skip anything else."""
    digits = text.translate(None, _NOT_HEX)
    return bytes.fromhex((digits + b"0" * (len(digits) % 2)).decode())


def decode_text(string: bytes) -> str:
    """Decode a text string (ISO 32000-2, 7.9.2.2)."""
    encoding = _MARKED_ENCODINGS.get(string[:2]) or _MARKED_ENCODINGS.get(string[:3])
    if not encoding and _UNLIKE_LATIN_1.search(string):  # only then, since the import takes longer than most scans
        import pikepdf.codec  # noqa: F401

        encoding = "pdfdoc_pikepdf"
    return string.decode(encoding or "latin-1", "replace")


def walk(value: Value) -> Iterator[Value]:
    """Yield the dictionaries and references in a value, without following the references."""
    pending = [value]
    for item in pending:
        if isinstance(item, dict):
            yield item
            pending += [child for child in item.values() if type(child) not in _SCALARS]
        elif type(item) is Ref:
            yield item
        elif isinstance(item, list | Choices):
            pending += [child for child in item if type(child) not in _SCALARS]


def dictionaries_in(values: list[Value]) -> list[Dictionary]:
    """Do as `walk` for dictionaries alone. The list of values is used up."""
    found = []
    for item in values:
        if isinstance(item, dict):
            found.append(item)
            values += [child for child in item.values() if type(child) not in _LEAVES]
        elif type(item) not in _LEAVES and not _LEAVES.issuperset(map(type, item)):
            values += item
    return found


_SCALARS = frozenset({str, int, float, bytes, bool, type(None)})
_LEAVES = _SCALARS | {Ref}


def serialize(value: Value) -> bytes:
    """Write a value in its plainest form."""
    match value:
        case dict():
            return b"<< %s >>" % b" ".join(serialize(item) for pair in value.items() for item in pair)
        case Ref():
            return b"%d 0 R" % value
        case Choices():
            return serialize(value[-1] if value else None)
        case list():
            return b"[ %s ]" % b" ".join(map(serialize, value))
        case str():
            return b"/" + re.sub(rb"[^\w.+-]", lambda char: b"#%02x" % char[0][0], value.encode("latin-1"))
        case bytes():
            return b"(%s)" % re.sub(rb"[()\\]", rb"\\\g<0>", value).replace(b"\r", b"\\r").replace(b"\n", b"\\n")
        case None:
            return b"null"
        case float() if value.is_integer():
            return b"%d" % value
    return str(value).lower().encode()
