"""Tell, from a page's content alone, whether it could be drawing a QR code with shapes."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

Point = tuple[bytes, bytes]
_FEWEST_SHAPES = 60  # the smallest QR code has more runs of dark modules than this
_SMALLEST_CODE = 21
_FEWEST_LINES, _MOST_LINES = 14, 180  # the largest code has 177 modules a side
# Operators follow their operands, so the content is searched backwards, and the numbers come out reversed.
_NUMBER = rb"\s++([-+.\d]++)"
_RECTANGLE = re.compile(rb"er\s++[-+.\d]++\s++[-+.\d]++" + _NUMBER * 2)
_SQUARE = re.compile(rb"er" + _NUMBER + rb"\s++\1\s++0\s++0\s")
_MOVE = re.compile(rb"mc?+" + _NUMBER * 2)


def may_draw_code(content: bytes) -> bool:
    if len(content) < 10 * _FEWEST_SHAPES:
        return False
    codes = np.frombuffer(content, np.uint8)
    ends_word = codes[2:] <= ord(" ")
    moves = np.count_nonzero((codes[1:-1] == ord("m")) & ends_word)
    rectangles = np.count_nonzero((codes[:-2] == ord("r")) & (codes[1:-1] == ord("e")) & ends_word)
    if max(moves, rectangles) < _FEWEST_SHAPES:
        return False
    backwards = content[::-1]
    for count, pattern in ((rectangles, _RECTANGLE), (moves, _MOVE)):
        if count >= _FEWEST_SHAPES and _is_grid(set(pattern.findall(backwards)), may_be_full=pattern is _RECTANGLE):
            return True
    # A drawing that steps from each module to the next repeats one and the same square.
    square = _SQUARE.search(backwards) if rectangles >= 3 * _FEWEST_SHAPES else None
    return square is not None and 3 * _FEWEST_SHAPES <= backwards.count(square[0]) <= _MOST_LINES**2 / 2


def _is_grid(points: set[Point], *, may_be_full: bool) -> bool:
    """Tell whether shapes start on evenly spaced rows and columns, and take some of their crossings.

    Graph paper takes them all. But so does a code that is a table of dark and light cells.
    """
    if len(points) < _FEWEST_SHAPES:
        return False
    rows = _busy_lines(Counter(y for y, _ in points))
    columns = _busy_lines(Counter(x for _, x in points)) if len(rows) > _FEWEST_LINES else []
    steps = sorted(second - first for (first, _), (second, _) in pairwise(rows))
    common = [low for low, high in zip(steps, steps[_FEWEST_LINES - 1 :], strict=False) if 0 < high <= low * 1.1]
    for step in common[::_FEWEST_LINES][:20]:
        ys, xs = _spaced(rows, step), _spaced(columns, step)
        if _FEWEST_LINES <= len(xs) <= _MOST_LINES and len(ys) / 3 <= len(xs) <= len(ys) * 3:
            taken = sum(y in ys and x in xs for y, x in points)
            is_table = may_be_full and min(len(xs), len(ys)) >= _SMALLEST_CODE
            if 0.1 <= taken / (len(ys) * len(xs)) <= (1 if is_table else 0.75):
                return True
    return False


def _busy_lines(uses: Counter[bytes]) -> list[tuple[float, bytes]]:
    """Return the coordinates at which several shapes start, in order."""
    words = (word for word, times in uses.items() if times > 2)
    return sorted((float(word[::-1]), word) for word in words if re.fullmatch(rb"(?:\d+\.?\d*|\.\d+)[-+]?", word))


def _spaced(lines: list[tuple[float, bytes]], step: float) -> set[bytes]:
    pairs = ((first, second) for first, second in pairwise(lines) if abs(second[0] - first[0] - step) <= step / 8)
    return {word for pair in pairs for _, word in pair}
