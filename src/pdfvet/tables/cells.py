"""Cells to numbers, labels and text. An unreadable cell is reported, never guessed."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Column = Sequence[str] | Values  # only Parquet gives numbers
Faults = dict[int, str]  # index to cause

_UNKNOWN = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "<na>"})
_YES = frozenset({"true", "t", "yes", "y"})
_NO = frozenset({"false", "f", "no", "n"})
_LABEL_WORDS = {
    "malicious": ({"malicious", "malware", "mal"}, {"benign", "clean", "ben"}),
    "evasive": ({"evasive"}, {"non-evasive", "non_evasive", "non evasive", "nonevasive", "not evasive"}),
}
_PLAIN = re.compile(r"\+?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_DIGITS, _DIGITS_AND_POINTS = re.compile("[0-9]+"), re.compile("[0-9.]+")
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


def parse_number(text: str, decimal: str | None = ".", *, whole: bool = True, signed: bool = False) -> float:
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
    if float(text) < 0 and not signed:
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
    with suppress(ValueError):
        if (number := parse_number(text)) in (0, 1):
            return number
    raise ValueError(f"is no {kind} label: write 1 or 0")


def parse_further(text: str, decimal: str | None) -> float:
    """A cell of a user's own column: any number, or yes or no."""
    if (word := text.casefold()) in _YES | _NO:
        return float(word in _YES)
    return parse_number(text, decimal, whole=False, signed=True)


def texts(column: Column) -> list[str]:
    """The cells as trimmed text."""
    if isinstance(column, np.ndarray):
        distinct, which = np.unique(column, return_inverse=True)
        return list(np.array([_number_text(number) for number in distinct.tolist()], object)[which])
    return [cell.strip() for cell in column]


def _number_text(number: float) -> str:
    """The shortest text that reads back as this number; empty for NaN."""
    return "" if math.isnan(number) else repr(number).removesuffix(".0")


def parse_cells(column: Column, parse: Callable[[str], float]) -> tuple[Values, Faults]:
    """Apply `parse` once to each distinct cell. A cell that it refuses is NaN, and listed with the cause."""
    cells = texts(column) if isinstance(column, np.ndarray) else column
    parsed, causes = dict.fromkeys(cells, math.nan), {}
    for cell in parsed:
        try:
            parsed[cell] = parse(cell.strip())
        except ValueError as error:
            causes[cell] = f"'{cell.strip()[:40]}' {error}"
    faults = {index: causes[cell] for index, cell in enumerate(cells) if cell in causes} if causes else {}
    return np.fromiter(map(parsed.__getitem__, cells), float, len(cells)), faults


def numbers(column: Column, decimal: str | None = ".", *, whole: bool = True) -> tuple[Values, Faults]:
    """A column of sizes or counts, NaN where empty."""
    points_are_decimal = decimal == "." or (decimal is None and not whole)
    plain = _DIGITS_AND_POINTS if points_are_decimal else _DIGITS
    if isinstance(column, np.ndarray) or plain.fullmatch("".join(column)):
        with suppress(ValueError):
            values = np.asarray(column, float)
            if not ((values < 0) | np.isinf(values)).any():
                return values, {}
    return parse_cells(column, lambda text: parse_number(text, decimal, whole=whole))


def labels(column: Column, kind: str) -> tuple[Values, Faults]:
    """A column of `malicious` or `evasive` labels: 1, 0, or NaN where empty."""
    return parse_cells(column, lambda text: parse_label(text, kind))
