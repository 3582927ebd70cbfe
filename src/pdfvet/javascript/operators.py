"""JavaScript's operators, on values that may be unknown."""

import math
import operator
from collections.abc import Callable

from pdfvet.javascript.choices import MOST_OPTIONS, blur, each, either
from pdfvet.javascript.conversions import outline, to_int32, to_number, to_text, truth
from pdfvet.javascript.values import (
    GROWS,
    HOLE,
    LARGE,
    LOST,
    MAX_LENGTH,
    NULL,
    TYPED,
    UNKNOWN,
    UNREAD,
    Array,
    Bulk,
    Cells,
    Choice,
    Closure,
    Decoded,
    Unknown,
    Value,
    is_binary,
    is_decoded,
    is_primitive,
    marks_of,
    options,
    unknown_from,
)

_FEW_LETTERS = 2
_LONG_RUN = 1 << 11
_LONGEST_OUTLINE = 1 << 14
BULK_LENGTH = 2048  # from here on, doubling a string makes a block and not a text

_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": math.fmod,
    "**": lambda left, right: math.pow(left, right) if math.isfinite(right) else math.sqrt(-1),
    "&": lambda left, right: to_int32(left) & to_int32(right),
    "|": lambda left, right: to_int32(left) | to_int32(right),
    "^": lambda left, right: to_int32(left) ^ to_int32(right),
    "<<": lambda left, right: to_int32(to_int32(left) << (to_int32(right) & 31) & 0xFFFFFFFF),
    ">>": lambda left, right: to_int32(left) >> (to_int32(right) & 31),
    ">>>": lambda left, right: to_int32(left) % 2**32 >> (to_int32(right) & 31),
}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TYPE_NAMES = {str: "string", Decoded: "string", float: "number", bool: "boolean", Closure: "function"}
_TYPE_NAMES |= {Array: "object", Cells: "object", type(NULL): "object", type(None): "undefined"}


def binary(symbol: str, left: Value, right: Value) -> Value:
    """Apply an operator that takes two values."""
    if type(left) is Choice or type(right) is Choice:
        if len(options(left)) * len(options(right)) > MOST_OPTIONS:
            left, right = (_fewer(left), right) if len(options(left)) > len(options(right)) else (left, _fewer(right))
        return either(binary(symbol, first, second) for first in options(left) for second in options(right))
    if symbol == "+":
        return _add(left, right)
    if symbol[0] in "=!":
        same = _equal(left, right, strictly=len(symbol) == 3)
        return UNKNOWN if same is None else same == (symbol[0] == "=")
    if symbol in _ORDERINGS:
        return _order(symbol, left, right)
    first, second = to_number(left), to_number(right)
    if symbol not in _ARITHMETIC or first is None or second is None:
        return unknown_number(left, right)
    try:
        return float(_ARITHMETIC[symbol](first, second))
    except (ArithmeticError, ValueError):
        return Unknown(LARGE)


def _fewer(value: Value) -> Value:
    blurred = blur(options(value))
    return unknown_from(blurred) if type(blurred) is Choice else blurred


def unknown_number(*sources: Value) -> Unknown:
    """Return a number that is made of these values. It can hold none of their text."""
    marks = unknown_from(*sources).marks
    return Unknown(marks & (LARGE | UNREAD | TYPED) | (LARGE if marks & LOST else 0)) if marks else UNKNOWN


def _equal(left: Value, right: Value, *, strictly: bool) -> bool | None:
    kinds = _TYPE_NAMES.get(type(left)), _TYPE_NAMES.get(type(right))
    if None in kinds:
        return None
    if not strictly and (absent := [side is None or side is NULL for side in (left, right)]) != [False, False]:
        return all(absent)
    if kinds[0] == kinds[1] or strictly:
        return kinds[0] == kinds[1] and bool(left == right)
    return to_number(left) == to_number(right) if is_primitive(left) and is_primitive(right) else None


def _order(symbol: str, left: Value, right: Value) -> Value:
    if isinstance(left, str) and isinstance(right, str):
        return _ORDERINGS[symbol](left, right)
    first, second = to_number(left), to_number(right)
    if first is None or second is None or not (is_primitive(left) and is_primitive(right)):
        return UNKNOWN
    return _ORDERINGS[symbol](first, second)


def add(left: Value, right: Value) -> Value:
    """Add numbers, or join texts."""
    return binary("+", left, right)


def _add(left: Value, right: Value) -> Value:
    if type(left) is float and type(right) is float:
        return left + right
    if not (isinstance(left, str) or isinstance(right, str)):
        if is_primitive(left) and is_primitive(right):
            return (to_number(left) or 0.0) + (to_number(right) or 0.0)
        if (
            float in (type(left), type(right))
            and HOLE in (outline(left), outline(right))
            and Bulk
            not in (
                type(left),
                type(right),
            )
        ):
            return Unknown(_marks(left) | _marks(right))
    if Bulk in (type(left), type(right)):
        return Bulk(_length(left) + _length(right), is_binary(left) or is_binary(right))
    first, second = to_text(left), to_text(right)
    if first is None or second is None:
        text, marks = (outline(left) + outline(right)).replace(HOLE * 2, HOLE), _marks(left) | _marks(right)
        return Unknown(marks, text) if len(text) < _LONGEST_OUTLINE else Unknown(marks | LOST, text[:2000] + HOLE)
    length = len(first) + len(second)
    is_repeated = length >= _LONG_RUN and len(second) <= 64 and first.endswith(second * 64) and second != ""
    if length > MAX_LENGTH or is_repeated or (length >= BULK_LENGTH and first == second):
        return Bulk(float(length), is_binary(left))
    # A decoded letter or two in a text that is written out, such as a column's name, leaves it readable.
    decoded = len(first) * is_decoded(left) + len(second) * is_decoded(right)
    return Decoded(first + second) if decoded and (decoded > _FEW_LETTERS or 2 * decoded >= length) else first + second


def _marks(value: Value) -> int:
    """Return the marks that a value gives a longer text. What is known of it stays in sight, so it is not lost."""
    if type(value) is Decoded and len(value) <= _FEW_LETTERS:
        return 0
    return (marks_of(value) if isinstance(value, str | Unknown) else unknown_from(value).marks) & ~GROWS


def _length(value: Value) -> float:
    return value.length if type(value) is Bulk else float(len(to_text(value) or ""))


def unary(symbol: str, value: Value) -> Value:
    """Apply an operator that takes one value."""
    if symbol == "void":
        return None
    if symbol == "!":
        known = truth(value)
        return UNKNOWN if known is None else not known
    if type(value) is Choice:
        return each(lambda option: unary(symbol, option), value)
    if symbol == "typeof":
        return _TYPE_NAMES.get(type(value), UNKNOWN)
    if (number := to_number(value)) is None:
        return unknown_number(value)
    return -number if symbol == "-" else float(~to_int32(number)) if symbol == "~" else number
