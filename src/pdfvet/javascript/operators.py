"""JavaScript's operators, on values that may be unknown."""

import math
import operator
from collections.abc import Callable

from pdfvet.javascript.values import (
    MAX_LENGTH,
    Bulk,
    Decoded,
    Unknown,
    Value,
    is_binary,
    is_decoded,
    is_known,
    to_integer,
    to_number,
    to_text,
    truth,
    unknown_from,
)

_FEW_LETTERS = 2
_LONG_RUN = 1 << 11
BULK_LENGTH = 2048  # from here on, doubling a string makes a block and not a text


def _int32(number: float) -> int:
    return (to_integer(number) + 2**31) % 2**32 - 2**31


_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": math.fmod,
    "**": math.pow,
    "&": lambda left, right: _int32(left) & _int32(right),
    "|": lambda left, right: _int32(left) | _int32(right),
    "^": lambda left, right: _int32(left) ^ _int32(right),
    "<<": lambda left, right: _int32(float(_int32(left) << (_int32(right) & 31) & 0xFFFFFFFF)),
    ">>": lambda left, right: _int32(left) >> (_int32(right) & 31),
    ">>>": lambda left, right: _int32(left) % 2**32 >> (_int32(right) & 31),
}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISONS |= {"==": operator.eq, "===": operator.eq, "!=": operator.ne, "!==": operator.ne}
_TYPE_NAMES = {str: "string", Decoded: "string", float: "number", bool: "boolean", list: "object", dict: "object"}


def binary(symbol: str, left: Value, right: Value) -> Value:
    if symbol == "+":
        return add(left, right)
    if not (is_known(left) and is_known(right)):
        return unknown_from(left, right)
    if symbol in _COMPARISONS:
        return _compare(symbol, left, right)
    first, second = to_number(left), to_number(right)
    if symbol not in _ARITHMETIC or first is None or second is None:
        return unknown_from(left, right)
    try:
        return float(_ARITHMETIC[symbol](first, second))
    except (ArithmeticError, ValueError):
        return math.nan


def _compare(symbol: str, left: Value, right: Value) -> Value:
    if isinstance(left, str) and isinstance(right, str):
        return _COMPARISONS[symbol](left, right)
    if symbol[0] in "=!" and (left is None or right is None or (len(symbol) == 3 and type(left) is not type(right))):
        return (left is right) == (symbol[0] == "=")
    first, second = to_number(left), to_number(right)
    return unknown_from(left, right) if first is None or second is None else _COMPARISONS[symbol](first, second)


def add(left: Value, right: Value) -> Value:
    if type(left) is float and type(right) is float:
        return left + right
    if all(side is None or type(side) in (float, bool) for side in (left, right)):
        return (to_number(left) or 0.0) + (to_number(right) or 0.0) if None not in (left, right) else math.nan
    if Bulk in (type(left), type(right)):
        return Bulk(_length(left) + _length(right), is_binary(left) or is_binary(right))
    first, second = to_text(left), to_text(right)
    if first is None or second is None:
        prefix = first if first is not None else left.prefix if type(left) is Unknown else ""
        return Unknown(is_decoded(left) or is_decoded(right), prefix[:2000])
    length = len(first) + len(second)
    is_repeated = length >= _LONG_RUN and len(second) <= 64 and first.endswith(second * 64) and second != ""
    if length > MAX_LENGTH or is_repeated or (length >= BULK_LENGTH and first == second):
        return Bulk(float(length), is_binary(left))
    # A decoded letter or two in a text that is written out, such as a column's name, leaves it readable.
    decoded = len(first) * is_decoded(left) + len(second) * is_decoded(right)
    return Decoded(first + second) if decoded and (decoded > _FEW_LETTERS or 2 * decoded >= length) else first + second


def _length(value: Value) -> float:
    return value.length if type(value) is Bulk else float(len(to_text(value) or ""))


def unary(symbol: str, value: Value) -> Value:
    if symbol == "void":
        return None
    if symbol == "!":
        known = truth(value)
        return unknown_from(value) if known is None else not known
    if symbol == "typeof":
        return "undefined" if value is None else _TYPE_NAMES.get(type(value), Unknown())
    number = to_number(value) if is_known(value) else None
    if number is None or symbol == "delete":
        return unknown_from(value)
    return -number if symbol == "-" else float(~_int32(number)) if symbol == "~" else number
