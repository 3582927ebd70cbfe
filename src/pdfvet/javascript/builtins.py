"""The pure global functions that packers use, folded over known values."""

import base64
import math
import re
from collections.abc import Callable
from functools import partial
from urllib.parse import quote, unquote

from pdfvet.javascript.choices import each
from pdfvet.javascript.conversions import DECIMAL, SPACE, to_int32, to_integer, to_number, to_text, truth
from pdfvet.javascript.operators import unknown_number
from pdfvet.javascript.values import (
    DECODED,
    LOST,
    UNKNOWN,
    Array,
    Bulk,
    Cells,
    Choice,
    Decoded,
    Host,
    Pattern,
    Unknown,
    Value,
    is_decoded,
    is_primitive,
    marks_of,
    unknown_from,
)

DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
FAULTS = (ArithmeticError, AttributeError, IndexError, TypeError, ValueError)  # a call that would throw, or is odd
_PERCENT = re.compile(r"%u([0-9a-fA-F]{4})|%([0-9a-fA-F]{2})")
_RESERVED_ESCAPE = re.compile(r"%(?=2[346BCF]|3[ABDF]|40)", re.IGNORECASE)  # which decodeURI leaves
_BUFFERS = re.compile(r"(Shared)?ArrayBuffer|(Ui|I)nt\d+(Clamped)?Array|Float\d+Array")


def text_of_value(value: Value) -> str:
    """Return a value as text, or raise ValueError if it isn't known."""
    if (text := to_text(value)) is None:
        raise ValueError
    return text


def _unescape(text: Value, *_: Value) -> str:
    return _PERCENT.sub(lambda escape: chr(int(escape[1] or escape[2], 16)), text_of_value(text))


def _from_base64(text: str, *_: Value) -> str:
    return base64.b64decode(text.encode("ascii", "ignore") + b"==").decode("latin-1")


def _stream_decode(text: Value, encoding: Value = "base64", *_: Value) -> str:
    return bytes.fromhex(text).decode("latin-1") if encoding == "hex" else _from_base64(text)


def _parse_int(value: Value = None, radix: Value = None, *_: Value) -> float:
    text, base = text_of_value(value).strip(SPACE).lower(), to_int32(to_integer(radix))
    sign, text = (-1, text[1:]) if text.startswith("-") else (1, text.removeprefix("+"))
    if base in (0, 16) and text.startswith("0x"):
        text, base = text[2:], 16
    digits = re.match(f"[{DIGITS[: base or 10]}]{{1,1100}}", text) if base == 0 or 2 <= base <= 36 else None
    return sign * float(int(digits[0], base or 10)) if digits else math.nan


def _parse_float(value: Value = None, *_: Value) -> float:
    found = DECIMAL.match(text_of_value(value).strip(SPACE))
    return float(found[0]) if found else math.nan


def _characters(*codes: Value) -> str:
    return "".join(chr(to_int32(_number(code)) & 0xFFFF) for code in codes)


def _number(value: Value = 0.0, *_: Value) -> float:
    if (number := to_number(value)) is None:
        raise ValueError
    return number


def _numeric(function: Callable[..., float], *arguments: Value) -> float:
    numbers = list(map(_number, arguments))
    if not all(map(math.isfinite, numbers)):
        raise ValueError
    return float(function(*numbers))


def _new_array(*items: Value) -> Value:
    if len(items) != 1 or isinstance(items[0], str | Cells | Array):
        return Array(items)
    if type(items[0]) is not float:
        return Array(items, vague=True)
    return Array([None] * to_integer(items[0])) if items[0] < 1 << 16 else Bulk(items[0])


_DECODERS: dict[str, Callable[..., str]] = {
    "unescape": _unescape,
    "decodeURI": lambda text, *_: unquote(_RESERVED_ESCAPE.sub("%25", text)),
    "decodeURIComponent": lambda text, *_: unquote(text),
    "atob": _from_base64,
    "streamDecode": _stream_decode,
    "fromCharCode": _characters,
    "fromCodePoint": _characters,
    "byteToChar": _characters,
}
_TEXTS: dict[str, Callable[..., Value]] = {
    "String": lambda value="", *_: text_of_value(value),
    "escape": lambda text: quote(text, safe="@*+/", encoding="latin-1").replace("~", "%7E"),
    "encodeURI": lambda text: quote(text, safe=";,/?:@&=+$!*'()#"),
    "encodeURIComponent": lambda text: quote(text, safe="!*'()"),
    "streamFromString": lambda text, *_: text_of_value(text),
    "stringFromStream": lambda text, *_: text_of_value(text),
    "RegExp": lambda source, flags="": Pattern(source + "", flags + ""),
}
_NUMBERS: dict[str, Callable[..., Value]] = {
    "parseInt": _parse_int,
    "parseFloat": _parse_float,
    "Number": _number,
    "isNaN": lambda value=None, *_: math.isnan(_number(value)),
    "floor": partial(_numeric, math.floor),
    "ceil": partial(_numeric, math.ceil),
    "round": partial(_numeric, lambda number: math.floor(number + 0.5)),
    "abs": partial(_numeric, abs),
    "pow": partial(_numeric, math.pow),
    "sqrt": partial(_numeric, math.sqrt),
    "min": partial(_numeric, min),
    "max": partial(_numeric, max),
}
_NAMES = frozenset({*_DECODERS, *_TEXTS, *_NUMBERS, "Array", "Object", "Boolean"})


def call_function(function: Host, arguments: list[Value]) -> Value:
    """Fold a global function, or return NotImplemented if it isn't a pure one."""
    name, first = function.name, arguments[0] if arguments else None
    if name not in _NAMES:
        return Bulk(first) if type(first) is float and _BUFFERS.fullmatch(name) else NotImplemented
    if function.marks & LOST or (name == "isNaN" and function.owner):  # it may be another function of that name
        return NotImplemented
    if name == "Array":
        return _new_array(*arguments)
    if name == "Object":
        return Cells() if first is None else NotImplemented
    if name == "Boolean":
        return UNKNOWN if (known := truth(first)) is None else known
    if type(first) is Choice and len(arguments) == 1:
        return each(lambda option: call_function(function, [option]), first)
    if type(first) is Bulk and name not in _NUMBERS:
        return Bulk(first.length, first.binary or name in _DECODERS)
    try:
        if all(is_primitive(argument) or type(argument) is Array for argument in arguments):
            if name not in _DECODERS:
                return inherit((_NUMBERS.get(name) or _TEXTS[name])(*arguments), *arguments)
            text = _DECODERS[name](*arguments)
            return first if [text] == list(arguments) else Decoded(text)
    except FAULTS:
        pass
    if name in _DECODERS:
        return Unknown(unknown_from(*arguments).marks | DECODED | LOST)
    if name == "String" and type(first) is Unknown:
        return Unknown(marks_of(first), first.text)
    return unknown_number(*arguments) if name in _NUMBERS else unknown_from(*arguments)


def inherit(result: Value, *sources: Value) -> Value:
    """Return a result as decoded, if any of its sources is."""
    if not any(map(is_decoded, sources)):
        return result
    if type(result) is Array:
        return Array(Decoded(item) if type(item) is str else item for item in result)
    return Decoded(result) if type(result) is str else result
