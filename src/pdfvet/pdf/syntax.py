"""PDF object syntax, read as leniently as any reader does.

Names become `str`, strings `bytes`, arrays `list` and dictionaries `dict`.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

Value = Any
Dictionary = dict[str, Value]


class Ref(int):
    """A reference to the object of this number."""

    __slots__ = ()


class Choices(tuple[Value, ...]):
    """The values that different readers could take for one key."""


class Parsed(NamedTuple):
    value: Value
    end: int
    # No comment, stray token or missing bracket: the bytes mean the same from wherever a reader entered them.
    plain: bool
    too_deep: bool


SPACE = rb"[\0\t\n\f\r ]"
REGULAR = rb"[^\0\t\n\f\r ()<>\[\]{}/%]"
# Most tokens follow a key, so one match takes both.
_TOKEN = re.compile(
    SPACE + rb"*+(?:/(\w++)(?!" + REGULAR + rb")" + SPACE + rb"*+)?(?:"
    rb"/(" + REGULAR + rb"*+)"
    rb"|(\d{1,10}+) \d{1,5}+ R(?!" + REGULAR + rb")"
    rb"|\[([-+.\d\s]*+)\]"
    rb"|\[((?:\s*+\d{1,10}+ \d{1,5}+ R\b)++)\s*+\]"
    rb"|(<<|\[)"
    rb"|(>>|\])"
    rb"|\(([^()\\]*+)\)"
    rb"|([-+.\d]++)"
    rb"|(\()"
    rb"|<([^>]*+)>?"
    rb"|(%[^\r\n]*+)"
    rb"|(" + REGULAR + rb"++|.|\Z))",
    re.DOTALL,
)
_KEY, _NAME, _REF, _NUMBERS, _REFS, _OPEN, _CLOSE, _SIMPLE_STRING, _NUMBER, _STRING, _HEX, _COMMENT, _WORD = range(
    1, 14
)
_WORDS = {b"true": True, b"false": False, b"null": None}
_ONLY_NAMES = frozenset({str})
_OBJECT_ENDS = (b"endobj", b"stream", b"")
_STRING_STOP = re.compile(rb"(?:[^()\\]++|\\.)*+([()])", re.DOTALL)
_STRING_ESCAPE = re.compile(rb"\\([0-7]{1,3}|\r\n|.)", re.DOTALL)
_ESCAPED = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"b": b"\b", b"f": b"\f", b"\n": b"", b"\r": b"", b"\r\n": b""}
_NAME_ESCAPE = re.compile(rb"#([0-9A-Fa-f]{2})")
_NOT_HEX = bytes(set(range(256)) - set(b"0123456789abcdefABCDEF"))
_LONGEST_NUMBER = 40
_BYTES_PER_TICK = 1 << 16


def parse(data: bytes, start: int, max_depth: int, tick: Callable[[], None]) -> Parsed:
    """Read one value. `tick` is called now and then, so that a caller can stop a huge one."""
    items: list[Value] = []
    opened: list[tuple[bytes, list[Value]]] = []
    plain, too_deep, position, next_tick = True, False, start, start + _BYTES_PER_TICK
    next_token = _TOKEN.match
    while True:
        token: Any = next_token(data, position)
        kind = token.lastindex
        text, position = token[kind], token.end()
        if key := token[_KEY]:
            items.append(key.decode())
            if not opened:
                position = token.end(_KEY)
                break
        if kind == _NAME:
            name = text.decode("latin-1")
            if "#" in name or "\\" in name:
                name, plain = decode_name(text), plain and "\\" not in name
            items.append(name)
        elif kind == _REF:
            items.append(Ref(text))
        elif kind == _NUMBER:
            items.append(int(text) if text.isdigit() and len(text) < _LONGEST_NUMBER else _number(text))
        elif kind == _NUMBERS:
            items.append(_numbers(text))
        elif kind == _REFS:
            items.append(list(map(Ref, text.split()[::3])))
        elif kind == _SIMPLE_STRING:
            items.append(text)
        elif kind == _OPEN:
            if len(opened) >= max_depth:
                plain, too_deep = False, True
                break
            opened.append((text, items))
            items = []
        elif kind == _CLOSE:
            if opened and (opened[-1][0] == b"[") == (text == b"]"):
                items, plain = _close(opened, items, plain)
            elif opened and text == b">>":  # an array that was never closed ends with its dictionary
                (items, _), plain, position = _close(opened, items, plain), False, position - 2
            else:
                plain = False
        elif kind == _STRING:
            string, position = _literal_string(data, position)
            items.append(string)
        elif kind == _HEX:
            items.append(decode_hex(text))
            plain = plain and not text.translate(None, b"0123456789abcdefABCDEF \r\n")
        elif kind == _COMMENT:
            plain = False
        elif text in _WORDS:
            items.append(_WORDS[text])
        elif text == b"R" and len(items) > 1 and all(type(item) in (int, float) for item in items[-2:]):
            items[-2:] = [Ref(int(items[-2]))]
        elif text in _OBJECT_ENDS:
            plain, position = plain and not opened, position - len(text)
            break
        else:
            plain = False
            if opened:
                items.append(None)
        # A number could be the start of a reference, so it doesn't end the value.
        if not opened and items and (kind != _NUMBER or len(items) > 2) and kind != _COMMENT:
            break
        if position > next_tick:
            next_tick = position + _BYTES_PER_TICK
            tick()
    while opened:
        items, _ = _close(opened, items, plain)
    return Parsed(items[0] if items else None, position, plain, too_deep)


def _close(opened: list[tuple[bytes, list[Value]]], items: list[Value], plain: bool) -> tuple[list[Value], bool]:
    bracket, outer = opened.pop()
    if bracket == b"[":
        outer.append(items)
        return outer, plain
    keys = items[::2]
    pairs: Iterator[tuple[Value, Value]] = zip(keys, items[1::2], strict=False)
    if len(items) % 2 or not _ONLY_NAMES.issuperset(map(type, keys)):
        # Readers recover from a stray token in different ways, so any name may be the key of what follows it.
        pairs, plain = pairwise(items), False
    elif len(dictionary := dict(pairs)) == len(keys):
        outer.append(dictionary)
        return outer, plain
    else:
        pairs = zip(keys, items[1::2], strict=True)
    choices: dict[str, list[Value]] = {}
    for key, value in pairs:
        if type(key) is str:
            choices.setdefault(key, []).append(value)
    outer.append({key: values[0] if len(values) == 1 else Choices(values) for key, values in choices.items()})
    return outer, plain


def _number(text: bytes) -> float | None:
    try:
        return float(text.lstrip(b"0")[:_LONGEST_NUMBER] if len(text) > _LONGEST_NUMBER else text)
    except ValueError:
        return None


def _numbers(text: bytes) -> list[float | None]:
    try:
        return list(map(float, text.split()))
    except ValueError:
        return list(map(_number, text.split()))


def _literal_string(data: bytes, start: int) -> tuple[bytes, int]:
    depth, position = 1, start
    while depth and (stop := _STRING_STOP.match(data, position)):
        depth += 1 if stop[1] == b"(" else -1
        position = stop.end()
    body, end = (data[start:], len(data)) if depth else (data[start : position - 1], position)
    return unescape_string(body), end


def unescape_string(body: bytes) -> bytes:
    return _STRING_ESCAPE.sub(_unescape, body)


def _unescape(escape: re.Match[bytes]) -> bytes:
    text = escape[1]
    return bytes([int(text, 8) & 0xFF]) if text[0] in b"01234567" else _ESCAPED.get(text, text)


def decode_name(text: bytes) -> str:
    return _NAME_ESCAPE.sub(lambda escape: bytes([int(escape[1], 16)]), text).decode("latin-1")


def decode_hex(text: bytes) -> bytes:
    digits = text.translate(None, _NOT_HEX)
    return bytes.fromhex((digits + b"0" * (len(digits) % 2)).decode())


def decode_text(string: bytes) -> str:
    """Decode a text string (ISO 32000-2, 7.9.2.2). Latin-1 stands in for PDFDocEncoding."""
    if string.startswith((b"\xfe\xff", b"\xff\xfe")):
        return string.decode("utf-16", "replace")
    if string.startswith(b"\xef\xbb\xbf"):
        return string.decode("utf-8-sig", "replace")
    return string.decode("latin-1")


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


_SCALARS = frozenset({str, int, float, bytes, bool, type(None)})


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
