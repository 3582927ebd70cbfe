"""JavaScript's conversions between values. Each gives None where the result isn't known."""

import math
import re
from collections.abc import Iterable

from pdfvet.javascript.values import (
    HOLE,
    MAX_LENGTH,
    NULL,
    Array,
    Bulk,
    Cells,
    Choice,
    Host,
    Method,
    Pattern,
    Unknown,
    Value,
)

SPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))
DECIMAL = re.compile(r"[-+]?(?:Infinity|(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)", re.ASCII)
_PREFIXED = re.compile(r"0(?:[xX][0-9a-fA-F]++|[bB][01]++|[oO][0-7]++)")
_WORDS = {None: "undefined", NULL: "null", True: "true", False: "false"}
_CONVERTERS = ("toString", "valueOf", "join", "__proto__")


def truth(value: Value) -> bool | None:
    """Tell whether a value counts as true."""
    kind = type(value)
    if kind is bool:
        return bool(value)
    if kind is Unknown or kind is Host or kind is Bulk or kind is Method:
        return None
    if kind is Choice:
        answers = set(map(truth, value.options))
        return answers.pop() if len(answers) == 1 else None
    if kind is float:
        return value != 0 and not math.isnan(value)
    return bool(value) if isinstance(value, str) else value is not None and value is not NULL


def to_text(value: Value, depth: int = 0) -> str | None:
    """Return a value as text."""
    if isinstance(value, str):
        return value
    kind = type(value)
    if kind is float:
        return _number_text(value)
    if value is None or value is NULL or kind is bool:
        return _WORDS[value]
    if kind is Array:
        return join(value, ",", depth + 1) if depth < 3 and not value.vague and _is_plain(value.named) else None
    if kind is Cells:
        return "[object Object]" if _is_plain(value) else None
    if kind is Method:
        return f"function {value.name}() {{ [native code] }}" if HOLE not in value.name else None
    return f"/{value.source}/{value.flags}" if kind is Pattern and len(value.flags) < 2 else None


def _is_plain(cells: Cells) -> bool:
    return not (cells.escaped or cells.wild or any(name in cells for name in _CONVERTERS))


def _number_text(number: float) -> str | None:
    if number.is_integer() and abs(number) <= 2**53:
        return str(int(number))
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
    return repr(number) if 1e-4 <= abs(number) < 2**53 else None  # beyond, the languages write numbers differently


def outline(value: Value) -> str:
    """Return a value as text, with holes for what isn't known."""
    if type(value) is Unknown:
        return value.text
    text = to_text(value)
    return HOLE if text is None else text


def join(items: Iterable[Value], separator: str, depth: int = 0) -> str | None:
    """Return an array's items as one text."""
    texts, length = [], 0
    for item in items:
        text = "" if item is None or item is NULL else to_text(item, depth)
        if text is None or (length := length + len(text) + max(len(separator), 1)) > 2 * MAX_LENGTH:
            return None
        texts.append(text)
    return separator.join(texts)


def to_number(value: Value) -> float | None:
    """Return a value as a number."""
    if type(value) is float or type(value) is bool:
        return float(value)
    if value is NULL:
        return 0.0
    if (text := to_text(value)) is None:
        return None
    text = text.strip(SPACE) or "0"
    if _PREFIXED.fullmatch(text):
        return float(int(text, 0)) if len(text) < 200 else None
    return float(text) if DECIMAL.fullmatch(text) else math.nan


def to_integer(value: Value, default: int = 0) -> int:
    """Return a known value as an index."""
    number = to_number(value) if value is not None else default
    if number is None:
        raise ValueError
    return 0 if math.isnan(number) else int(max(min(number, 2.0**53), -(2.0**53)))


def to_int32(number: float) -> int:
    """Return a number as the bitwise operators take it."""
    return (int(number) + 2**31) % 2**32 - 2**31 if math.isfinite(number) else 0
