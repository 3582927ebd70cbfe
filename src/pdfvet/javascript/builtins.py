"""The pure built-in functions that packers use, folded over known values."""

import base64
import math
import re
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any
from urllib.parse import quote, unquote

from pdfvet.javascript.operators import BULK_LENGTH, add
from pdfvet.javascript.values import (
    HIDDEN,
    MAX_LENGTH,
    UNKNOWN,
    Bulk,
    Decoded,
    Pattern,
    Value,
    character_of,
    could_be_packed,
    is_binary,
    is_decoded,
    is_known,
    join,
    to_integer,
    to_number,
    to_text,
    truth,
    unknown_from,
)

Call = Callable[[Value, list[Value]], Value]  # folds a call of a script's own function
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_PERCENT = re.compile(r"%u([0-9a-fA-F]{4})|%([0-9a-fA-F]{2})")
_LONG_TEXT = 24  # editing a text this long, in place of writing it out, hides it


def _unescape(text: str) -> str:
    return _PERCENT.sub(lambda escape: chr(int(escape[1] or escape[2], 16)), text)


def _from_base64(text: str) -> str:
    return base64.b64decode(text.encode("ascii", "ignore") + b"==").decode("latin-1")


def _stream_decode(text: Value, encoding: Value = "base64", *_: Value) -> str:
    return bytes.fromhex(text).decode("latin-1") if encoding == "hex" else _from_base64(text)


def _parse_int(value: Value = None, radix: Value = None, *_: Value) -> float:
    text, base = (to_text(value) or "").strip().lower(), to_integer(radix)
    sign, text = (-1, text[1:]) if text.startswith("-") else (1, text)
    if base in (0, 16) and text.startswith("0x"):
        text, base = text[2:], 16
    digits = re.match(f"[{_DIGITS[: base or 10]}]{{1,100}}", text) if base == 0 or 2 <= base <= 36 else None
    return float(sign * int(digits[0], base or 10)) if digits else math.nan


def _characters(*codes: Value) -> str:
    return "".join(chr(to_integer(code) & 0xFFFF) for code in codes)


def _numeric(function: Callable[..., float]) -> Callable[..., float]:
    return lambda *arguments: float(function(*map(to_number, arguments)))


def _new_array(*items: Value) -> Value:
    if len(items) != 1 or type(items[0]) is not float:
        return list(items)
    return [None] * to_integer(items[0]) if items[0] < 1 << 16 else Bulk(items[0])


DECODERS: dict[str, Callable[..., str]] = {
    "unescape": lambda text, *_: _unescape(to_text(text) or ""),
    "decodeURI": lambda text, *_: unquote(text),
    "decodeURIComponent": lambda text, *_: unquote(text),
    "atob": lambda text, *_: _from_base64(text),
    "streamDecode": _stream_decode,
    "fromCharCode": _characters,
    "fromCodePoint": _characters,
    "byteToChar": _characters,
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    "parseInt": _parse_int,
    "parseFloat": to_number,
    "Number": to_number,
    "String": lambda value="", *_: to_text(value),
    "Boolean": truth,
    "escape": lambda text: quote(text, safe="@*+/", encoding="latin-1"),
    "encodeURI": lambda text: quote(text, safe=";,/?:@&=+$!*'()#"),
    "encodeURIComponent": lambda text: quote(text, safe="!*'()"),
    "streamFromString": lambda text, *_: text,
    "stringFromStream": lambda text, *_: text,
    "Object": lambda value=None: {} if value is None else value,
    "RegExp": lambda source, flags="": Pattern(source + "", flags + ""),
    "floor": _numeric(math.floor),
    "ceil": _numeric(math.ceil),
    "round": _numeric(lambda number: math.floor(number + 0.5)),
    "abs": _numeric(abs),
    "pow": _numeric(math.pow),
    "sqrt": _numeric(math.sqrt),
    "min": _numeric(min),
    "max": _numeric(max),
}
_CONVERSIONS: dict[str, Callable[[str], str]] = {
    "toLowerCase": str.lower,
    "toUpperCase": str.upper,
    "trim": str.strip,
    "toString": str,
    "valueOf": str,
}
_BUFFERS = re.compile(r"(Shared)?ArrayBuffer|(Ui|I)nt\d+(Clamped)?Array|Float\d+Array")
_FAULTS = (ArithmeticError, AttributeError, IndexError, TypeError, ValueError)  # a call that would throw, or is odd


def call_function(name: str, arguments: list[Value]) -> Value:
    """Fold a global function, or return NotImplemented if it isn't a pure one."""
    if name == "Array":
        return _new_array(*arguments)
    if arguments and type(arguments[0]) is float and _BUFFERS.fullmatch(name):
        return Bulk(arguments[0])
    if name not in DECODERS and name not in FUNCTIONS:
        return NotImplemented
    if arguments and type(arguments[0]) is Bulk:
        return Bulk(arguments[0].length, arguments[0].binary or name in DECODERS)
    try:
        if all(map(is_known, arguments)):
            if name not in DECODERS:
                return _inherit(FUNCTIONS[name](*arguments), *arguments)
            text = DECODERS[name](*arguments)
            return text if [text] == arguments and not is_decoded(arguments) else Decoded(text)
    except _FAULTS:
        pass
    return HIDDEN if name in DECODERS else unknown_from(*arguments)


def _inherit(result: Value, *sources: Value) -> Value:
    if not any(map(is_decoded, sources)):
        return result
    if type(result) is list:
        return [Decoded(item) if type(item) is str else item for item in result]
    return Decoded(result) if type(result) is str else result


def call_method(receiver: Value, name: str, arguments: list[Value], call: Call) -> Value:
    try:
        if type(receiver) is list:
            return _array_method(receiver, name, arguments, call)
        if type(receiver) is Bulk:
            return _bulk_method(receiver, name, arguments)
        if isinstance(receiver, str):
            return _inherit(_string_method(receiver, name, arguments, call), receiver)
        if type(receiver) is float and name == "toString" and is_known(base := (arguments or [10.0])[0]):
            return to_text(receiver) if base == 10 else Decoded(_in_base(to_integer(receiver), to_integer(base)))
    except _FAULTS:
        pass
    return HIDDEN if name in ("reverse", "charCodeAt") else unknown_from(receiver, *arguments)


def _in_base(number: int, base: int) -> str:
    if number < 0 or base < 2:
        raise ValueError
    return (_in_base(number // base, base) if number >= base else "") + _DIGITS[number % base]


def _bulk_method(block: Bulk, name: str, arguments: list[Value]) -> Value:
    if name == "concat":
        return reduce(add, arguments, block)
    if name in ("substring", "substr", "slice") and len(arguments) > 1 and type(arguments[1]) is float:
        start = 0 if name == "substr" else to_integer(arguments[0])
        return Bulk(max(min(arguments[1] - start, block.length), 1), block.binary)
    return Bulk(block.length, block.binary or any(map(is_binary, arguments)))


def _string_method(text: str, name: str, arguments: list[Value], call: Call) -> Value:
    first, second = [*arguments, None, None][:2]
    if name == "concat":
        return reduce(add, arguments, text)
    if name in ("replace", "replaceAll"):
        result = _replace(text, first, second, name == "replaceAll", call)
        return Decoded(result) if type(result) is str and result != text and len(text) > _LONG_TEXT else result
    if type(first) is Pattern and name in ("split", "match"):
        pattern = _compile(first)
        return pattern.split(text) if name == "split" else [found[0] for found in pattern.finditer(text)]
    if not all(map(is_known, arguments)):
        return (
            HIDDEN
            if could_be_packed(text) or (name.startswith("char") and len(text) > _LONG_TEXT)
            else unknown_from(text, *arguments)
        )
    start, end = to_integer(first), to_integer(second, len(text))
    match name:
        case "charAt":
            return character_of(text, text[start : start + 1] if start >= 0 else "")
        case "charCodeAt" | "codePointAt":
            return float(ord(text[start])) if 0 <= start < len(text) else math.nan
        case "slice":
            return text[start:end]
        case "substring":
            return text[slice(*sorted((max(start, 0), max(end, 0))))]
        case "substr":
            start = max(len(text) + start, 0) if start < 0 else start
            return text[start : start + max(end, 0)]
        case "indexOf":
            return float(text.find(to_text(first) or "", to_integer(second)))
        case "lastIndexOf":
            return float(text.rfind(to_text(first) or ""))
        case "split":
            parts = [text] if first is None else list(text) if first == "" else text.split(to_text(first))
            return list(map(Decoded, parts)) if len(parts) > _LONG_TEXT else parts
        case "repeat" | "padEnd" | "padStart":
            length = start * len(text) if name == "repeat" else start
            if length >= BULK_LENGTH:
                return Bulk(float(length), is_binary(text) or is_binary(second))
            return text * start if name == "repeat" else UNKNOWN
    return _CONVERSIONS[name](text) if name in _CONVERSIONS else unknown_from(text)


@lru_cache(maxsize=64)
def _compile(pattern: Pattern) -> Any:
    import re2  # matches in linear time, whatever the pattern

    options = re2.Options()
    options.log_errors, options.case_sensitive = False, "i" not in pattern.flags
    try:
        return re2.compile(re.sub(r"\\u([0-9a-fA-F]{4})", r"\\x{\1}", pattern.source), options)
    except re2.error as error:
        raise ValueError from error


def _replace(text: str, sought: Value, replacement: Value, everywhere: bool, call: Call) -> Value:
    if type(sought) is Pattern:
        pattern, everywhere = _compile(sought), "g" in sought.flags
    elif (literal := to_text(sought)) is not None:
        pattern = re.compile(re.escape(literal))
    else:
        return unknown_from(text, sought)
    template, pieces, position, length = to_text(replacement), [], 0, 0
    for found in pattern.finditer(text):
        groups = [found[0], *found.groups()]
        piece = to_text(call(replacement, groups)) if template is None else _expand(template, groups)
        if piece is None or (length := length + len(piece)) > MAX_LENGTH:
            return HIDDEN if len(text) > _LONG_TEXT else unknown_from(text, replacement)
        pieces += [text[position : found.start()], piece]
        position = found.end()
        if not everywhere:
            break
    return "".join(pieces) + text[position:]


def _expand(template: str, groups: list[str | None]) -> str:
    if "$" not in template:
        return template
    references = {"$$": "$", "$&": groups[0], **{f"${index}": group for index, group in enumerate(groups) if index}}
    return re.sub(r"\$[$&1-9]", lambda found: references.get(found[0], found[0]) or "", template[:1000])


def _array_method(items: list[Value], name: str, arguments: list[Value], call: Call) -> Value:
    first, second = [*arguments, None, None][:2]
    match name:
        case "join" | "toString":
            if (separator := "," if first is None else to_text(first)) is None:
                return Bulk(first.length * len(items), first.binary) if type(first) is Bulk else unknown_from(items)
            if len(items) * len(separator) >= BULK_LENGTH and not any(item is not None for item in items):
                return Bulk(float(len(items) * len(separator)), is_binary(first))
            text = join(items, separator)
            return unknown_from(items) if text is None else _inherit(text, items, first)
        case "reverse":
            items[:] = [Decoded(item) if type(item) is str else item for item in reversed(items)]
            return items
        case "push" | "unshift":
            position = len(items) if name == "push" else 0
            items[position:position] = arguments[: MAX_LENGTH - len(items)]
            return float(len(items))
        case "pop" | "shift":
            return items.pop(-1 if name == "pop" else 0) if items else None
        case "slice":
            return items[to_integer(first) : to_integer(second, len(items))]
        case "concat":
            added = [item for more in arguments[:8] for item in (more if type(more) is list else [more])]
            return (items + added + arguments[8:])[:MAX_LENGTH]
        case "fill":
            items[:] = [first] * len(items)
            return items
        case "indexOf" if is_known(first) and type(first) not in (list, dict):
            return float(items.index(first)) if first in items else -1.0
        case "map" | "forEach":
            return [call(first, [item, float(index)]) for index, item in enumerate(items[:])]
        case "reduce":
            return reduce(lambda total, item: call(first, [total, item]), items[:], *arguments[1:2])
    return unknown_from(items, *arguments)
