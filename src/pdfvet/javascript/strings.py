"""The methods of strings and numbers, folded over known values."""

import math
import re
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any

from pdfvet.javascript.builtins import DIGITS, FAULTS, inherit, text_of_value
from pdfvet.javascript.choices import each
from pdfvet.javascript.conversions import SPACE, to_integer, to_text
from pdfvet.javascript.operators import BULK_LENGTH, add, unknown_number
from pdfvet.javascript.values import (
    DECODED,
    LOST,
    MAX_LENGTH,
    NULL,
    PACKED_LENGTH,
    UNKNOWN,
    Array,
    Bulk,
    Choice,
    Closure,
    Decoded,
    Host,
    Pattern,
    Unknown,
    Value,
    character_of,
    is_binary,
    is_primitive,
    unknown_from,
)

CallBack = Callable[..., Value]  # folds a call of a function, given a list of arguments
WHOLE_TEXT = frozenset({"replace", "replaceAll", "match", "split"})
_ANSWERS_A_QUESTION = frozenset({"indexOf", "lastIndexOf", "search", "includes", "startsWith", "endsWith"})
_FIELD_PATH = re.compile(r"(?:[A-Za-z_$#][\w\[\]]{0,40}+\.){1,12}[\w\[\]]{1,40}+")
_PLAIN = re.compile(r"[^\r\v\x80-\U0010ffff]*+")  # text on which RE2 and JavaScript agree
_OTHER_DIALECT = re.compile(r"\\[ACEPQapz]|\[\^?\]|\[:|\(\?[^:]|\)[*+{]")
_CONVERSIONS: dict[str, Callable[[str], str]] = {
    "toLowerCase": str.lower,
    "toUpperCase": str.upper,
    "trim": lambda text: text.strip(SPACE),
    "toString": str,
    "valueOf": str,
}


def call_method(receiver: Value, name: str, arguments: list[Value], call: CallBack) -> Value:
    """Fold a method of a string, a number or a block, or return NotImplemented."""
    if arguments and type(arguments[0]) is Choice and len(arguments) == 1:
        results = [call_method(receiver, name, [option], call) for option in arguments[0].options]
        return NotImplemented if any(item is NotImplemented for item in results) else each(_same, Choice((*results,)))
    try:
        if type(receiver) is Bulk:
            return _bulk_method(receiver, name, arguments)
        if isinstance(receiver, str):
            return inherit(_string_method(receiver, name, arguments, call), receiver)
        if name == "toString" and (base := to_integer((arguments or [None])[0], 10)) and receiver.is_integer():
            return text_of_value(receiver) if base == 10 else Decoded(_in_base(int(receiver), base))
    except FAULTS:
        pass
    return Unknown(LOST) if name == "toString" and arguments else NotImplemented


def _same(value: Value) -> Value:
    return value


def _in_base(number: int, base: int) -> str:
    if not 0 <= number <= 2**53 or base < 2:
        raise ValueError
    return (_in_base(number // base, base) if number >= base else "") + DIGITS[number % base]


def _bulk_method(block: Bulk, name: str, arguments: list[Value]) -> Value:
    if name == "concat":
        return reduce(add, arguments, block)
    if not all(is_primitive(item) or type(item) in (Bulk, Unknown, Host) for item in arguments):
        return NotImplemented
    if name in ("substring", "substr", "slice") and len(arguments) > 1 and type(arguments[1]) is float:
        start = 0 if name == "substr" else to_integer(arguments[0])
        return Bulk(max(min(arguments[1] - start, block.length), 1), block.binary)
    return Bulk(block.length, block.binary or any(map(is_binary, arguments)))


def _could_be_packed(text: str) -> bool:
    """Tell whether a text is long enough to hold code, and reads as neither words, an address nor a field's name."""
    return len(text) >= PACKED_LENGTH and " " not in text and "://" not in text and not _FIELD_PATH.fullmatch(text)


def _string_method(text: str, name: str, arguments: list[Value], call: CallBack) -> Value:
    first, second = [*arguments, None, None][:2]
    if name == "concat":
        return reduce(add, arguments, text)
    if name in ("replace", "replaceAll"):
        result = _replace(text, first, second, name == "replaceAll", call)
        return Decoded(result) if type(result) is str and result != text and len(text) > PACKED_LENGTH else result
    if type(first) is Pattern and name in ("split", "match") and second is None:
        return _by_pattern(text, name, first)
    if not all(map(is_primitive, arguments)) or (not text.isascii() and max(text) > "\uffff"):
        if name in _ANSWERS_A_QUESTION:
            return UNKNOWN
        if name == "charCodeAt":
            return unknown_number(text)
        if not all(is_primitive(item) or type(item) in (Unknown, Host, Choice) for item in arguments):
            return NotImplemented
        is_packed = _could_be_packed(text) or (name == "charAt" and len(text) > PACKED_LENGTH)
        return Unknown(unknown_from(text, *arguments).marks | (DECODED | LOST if is_packed else 0))
    if name in _ANSWERS_A_QUESTION:
        return float(text.find(text_of_value(first))) if name == "indexOf" and second is None else UNKNOWN
    if name == "split":
        parts = [text] if first is None else list(text) if first == "" else text.split(text_of_value(first))
        parts = parts if second is None else parts[: to_integer(second) % 2**32]
        return Array(map(Decoded, parts) if len(parts) > PACKED_LENGTH else parts)
    return _CONVERSIONS[name](text) if name in _CONVERSIONS else _by_position(text, name, first, second)


def _by_position(text: str, name: str, first: Value, second: Value) -> Value:
    start = to_integer(first)
    match name:
        case "charAt":
            return character_of(text, text[start : start + 1] if start >= 0 else "")
        case "charCodeAt":
            return float(ord(text[start])) if 0 <= start < len(text) else math.nan
        case "slice":
            return text[start : to_integer(second, len(text))]
        case "substring":
            return text[slice(*sorted((max(start, 0), max(to_integer(second, len(text)), 0))))]
        case "substr":
            start = max(len(text) + start, 0) if start < 0 else start
            return text[start : start + max(to_integer(second, len(text)), 0)]
        case "repeat" | "padEnd" | "padStart":
            length = start * len(text) if name == "repeat" else start
            if length >= BULK_LENGTH:
                return Bulk(float(length), is_binary(text) or is_binary(second))
            return text * start if name == "repeat" else NotImplemented
    return NotImplemented


@lru_cache(maxsize=64)
def _compile(pattern: Pattern) -> Any:
    import re2  # matches in linear time, whatever the pattern

    if _OTHER_DIALECT.search(pattern.source) or not set(pattern.flags) <= set("gim"):
        raise ValueError
    options = re2.Options()
    options.log_errors, options.case_sensitive = False, "i" not in pattern.flags
    source = re.sub(r"\\u([0-9a-fA-F]{4})", r"\\x{\1}", pattern.source)
    try:
        return re2.compile(f"(?m){source}" if "m" in pattern.flags else source, options)
    except re2.error as error:
        raise ValueError from error


def _matches(text: str, pattern: Pattern) -> list[Any]:
    if not (_PLAIN.fullmatch(text) or pattern.source.isalnum()):
        raise ValueError
    found = list(_compile(pattern).finditer(text))
    if any(match.start() == match.end() for match in found):  # the two differ on where an empty match may be
        raise ValueError
    return found


def _by_pattern(text: str, name: str, pattern: Pattern) -> Value:
    found = _matches(text, pattern)
    if name == "match":
        if not found or "g" in pattern.flags:
            return Array(match[0] for match in found) if found else NULL
        groups = Array([found[0][0], *found[0].groups()])
        groups.named.update(index=float(found[0].start()), input=text)
        return groups
    parts, position = Array(), 0
    for match in found:
        parts += [text[position : match.start()], *match.groups()]
        position = match.end()
    return Array([*parts, text[position:]])


def _replace(text: str, sought: Value, replacement: Value, everywhere: bool, call: CallBack) -> Value:
    if type(sought) is Pattern:
        found, everywhere = _matches(text, sought), "g" in sought.flags
    else:
        found = list(re.finditer(re.escape(text_of_value(sought)), text))
    template = to_text(replacement)
    if template is None and type(replacement) is not Closure:
        return NotImplemented
    pieces, position, length = list[Value](), 0, 0
    for match in found if everywhere else found[:1]:
        groups = [match[0], *match.groups()]
        if template is None:
            piece = call(replacement, [*groups, float(match.start()), text])
        else:
            piece = _expand(template, groups)
        if (length := length + len(to_text(piece) or "")) > MAX_LENGTH:
            return NotImplemented
        pieces += [text[position : match.start()], piece]
        position = match.end()
    texts = [to_text(piece) for piece in (*pieces, text[position:])]
    if None in texts:
        return Unknown(unknown_from(text, *pieces).marks | (DECODED | LOST if len(text) > PACKED_LENGTH else 0))
    return "".join(filter(None, texts))


def _expand(template: str, groups: list[str | None]) -> str:
    if "$" not in template:
        return template
    if re.search(r"\$(?:[`'<0]|\d\d)", template) or len(template) > 1000:
        raise ValueError
    references = {"$$": "$", "$&": groups[0], **{f"${index}": group for index, group in enumerate(groups) if index}}
    return re.sub(r"\$[$&1-9]", lambda found: references.get(found[0], found[0]) or "", template)
