"""Cells to numbers, labels and text. An unreadable cell is reported, never guessed."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Values = NDArray[np.float64]
Faults = dict[int, str]  # index to cause

_UNKNOWN = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "<na>"})
_YES = frozenset({"1", "1.0", "1,0", "true", "t", "yes", "y"})
_NO = frozenset({"0", "0.0", "0,0", "false", "f", "no", "n"})
_LABEL_WORDS = {
    "malicious": ({"malicious", "malware", "mal"}, {"benign", "clean", "ben"}),
    "evasive": ({"evasive"}, {"non-evasive", "non_evasive", "non evasive", "nonevasive", "not evasive"}),
}
_PLAIN = re.compile(r"\+?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_GROUPED = {
    ".": re.compile(r"[1-9]\d{0,2}([,' \xa0\u202f\u2019]\d{3})+(\.\d+)?"),
    ",": re.compile(r"[1-9]\d{0,2}([.' \xa0\u202f\u2019]\d{3})+(,\d+)?"),
}
_LAST_MARK = re.compile(r"\d[\d.,' \xa0\u202f\u2019]*?([.,])\d+")
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that these cells use, or None if they use both or neither. `1,234` shows nothing."""
    marks = set()
    for cell in set(cells):
        match = _LAST_MARK.fullmatch(cell[:40])
        if match and cell.count(match[1]) == 1 and not _EITHER_MARK.fullmatch(cell):
            marks.add(match[1])
    return marks.pop() if len(marks) == 1 else None


def parse_number(text: str, decimal: str | None = ".", *, whole: bool = True) -> float:
    """A size or count; NaN for an empty cell. Raises ValueError with the cause.

    Where the `decimal` mark is unknown, `1.234` is taken as it stands only in a column that is not `whole`.
    """
    if text.casefold() in _UNKNOWN:
        return math.nan
    if decimal is None and (whole or "," in text) and _EITHER_MARK.fullmatch(text):
        raise ValueError("is ambiguous: write numbers with a decimal point and no thousands separator")
    if _GROUPED[decimal or "."].fullmatch(text):
        text = re.sub(rf"[^\d{decimal or '.'}]", "", text)
    text = text.replace(",", ".")
    if not _PLAIN.fullmatch(text.removeprefix("-")) or math.isinf(float(text)):
        raise ValueError("is not a number")
    if float(text) < 0:
        raise ValueError("is negative")
    return float(text)


def parse_label(text: str, kind: str) -> float:
    """1 or 0 for a `malicious` or `evasive` label; NaN for an empty cell. Raises ValueError with the cause."""
    word = text.casefold()
    yes, no = _LABEL_WORDS[kind]
    if word in _UNKNOWN:
        return math.nan
    if word in _YES | yes | _NO | no:
        return float(word in _YES | yes)
    raise ValueError(f"is no {kind} label: write 1 or 0")


def texts(column: pa.Array) -> list[str]:
    """The cells as trimmed text."""
    return [
        (cell.decode(errors="replace") if isinstance(cell, bytes) else "" if cell is None else str(cell)).strip()
        for cell in column.to_pylist()
    ]


def parse_cells(column: pa.Array, parse: Callable[[str], float]) -> tuple[Values, Faults]:
    """Apply `parse` once to each distinct cell. A cell that it refuses is NaN, and listed with the cause."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_null(column.type) or pa.types.is_nested(column.type):
        column = pa.array(texts(column), pa.string())
    encoded = column.dictionary_encode(null_encoding="encode")
    values = np.full(len(encoded.dictionary), np.nan)
    causes = {}
    for code, text in enumerate(texts(encoded.dictionary)):
        try:
            values[code] = parse(text)
        except ValueError as error:
            causes[code] = f"'{text[:40]}' {error}"
    codes = encoded.indices.to_numpy()
    faulty = np.flatnonzero(np.isin(codes, list(causes)))
    return values[codes], {int(index): causes[codes[index]] for index in faulty}


def numbers(column: pa.Array, decimal: str | None = ".", *, whole: bool = True) -> tuple[Values, Faults]:
    """A column of sizes or counts, NaN where empty."""
    points_unclear = decimal is None and whole and pc.any(pc.match_substring(column, ".")).as_py()
    if decimal != "," and not points_unclear:
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            values: Values = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
            if not ((values < 0) | np.isinf(values)).any():
                return values, {}
    return parse_cells(column, lambda text: parse_number(text, decimal, whole=whole))


def labels(column: pa.Array, kind: str) -> tuple[Values, Faults]:
    """A column of `malicious` or `evasive` labels: 1, 0, or NaN where empty."""
    return parse_cells(column, lambda text: parse_label(text, kind))
