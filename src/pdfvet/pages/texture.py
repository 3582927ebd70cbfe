"""Cheap measures of grey pixels, which tell what is worth a closer look."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pdfvet.pages.sheet import Pixels

Bounds = tuple[int, int, int, int]  # left, top, right and bottom, in pixels
_EDGE = 20  # levels of grey over two pixels: less is hard to read, and may be noise
_STRONG_EDGE = 70
_EDGES_OF_A_LETTER = 3
_EDGES_OF_A_LINE = 22  # ten digits have about 30
_LINE_SCALE = 1.4  # pixels for each unit of the sheet, at least
_CELL, _WINDOW = 32, 4  # a line's edges are counted in a window of 4 cells of 32 pixels, or of a multiple
_REACH, _QUIET = 6, 0.3  # within so many rows above and below a line, one has at most this share of its edges
_FEWEST_EDGES = 6  # in a row of pixels that crosses a word
_STRIPS, _FEWEST_SMUDGES = 8, 16


@dataclass(frozen=True, slots=True)
class Strokes:
    """An estimate of the writing in a picture. Anything busy counts, so it errs on the high side."""

    letters: float
    longest_line: float  # in letters
    bounds: Bounds  # of all sharp edges


def strokes(pixels: Pixels) -> Strokes:
    """Count the sharp edges that each row and column crosses. Words and codes have many."""
    if min(pixels.shape) < 5:
        return Strokes(0, 0, (0, 0, 0, 0))
    step = 1 if pixels.size < 200_000 else 2
    rows = row_counts(edges(pixels[::step], _EDGE))
    columns = edges(pixels[:, ::step], _EDGE, down=True).view(np.uint8).sum(0, np.uint16)
    ys, xs = np.flatnonzero(rows), np.flatnonzero(columns)
    if not len(ys) or not len(xs):
        return Strokes(0, 0, (0, 0, 0, 0))
    # Lines run the way in which the most edges are crossed.
    crossings = rows if rows.max() >= columns.max() else columns
    starts = np.flatnonzero(np.diff(crossings >= _FEWEST_EDGES, prepend=False))
    lines = np.maximum.reduceat(crossings, starts)[::2] / _EDGES_OF_A_LETTER if len(starts) else np.zeros(1)
    bounds = (int(xs[0]) * step, int(ys[0]) * step, int(xs[-1] + 1) * step, int(ys[-1] + 1) * step)
    return Strokes(float(lines.sum()), float(lines.max()), bounds)


def clean_lines(pixels: Pixels, scale: float) -> Bounds | None:
    """Return the bounds of all level or upright lines that are as long as a telephone number, if there are any.

    A line is a band in which each row crosses many edges, between bands with few. Rules, charts and photographs
    have none. It is looked for at several sizes, and by both faint and strong edges, for words over a photograph.
    """
    step = max(int(scale / _LINE_SCALE), 1)
    small, found = np.ascontiguousarray(pixels[::step, ::step]), []
    for is_upright, view in enumerate((small, np.ascontiguousarray(small.T))):
        for least in (_EDGE, _STRONG_EDGE) if view.shape[1] >= 2 * _CELL else ():
            for left, top, right, bottom in _bands(edges(view, least)):
                found.append((top, left, bottom, right) if is_upright else (left, top, right, bottom))
    if not found:
        return None
    (left, top), (right, bottom) = np.min(found, 0)[:2] * step, np.max(found, 0)[2:] * step
    return int(left), int(top), int(right), int(bottom)


def _bands(marks: NDArray[np.bool_]) -> Iterator[Bounds]:
    """Yield the bounds of the bands of each size."""
    counts = _counted(marks).astype(np.float32)
    high, wide = 1, _CELL  # the pixels behind each count
    while len(counts) > 3 and high <= 8:
        counts, high = (counts[:-1:2] + counts[1::2]) / 2, high * 2
        sums = np.zeros((len(counts) + 2 * _REACH, counts.shape[1] + _WINDOW - 1), np.float32)
        for shift in range(_WINDOW):
            sums[_REACH:-_REACH, shift : shift + counts.shape[1]] += counts
        rows, cells = np.nonzero(np.minimum(sums[:-1], sums[1:]) >= _EDGES_OF_A_LINE)
        if len(rows):
            quiet, steps = sums[rows, cells] * _QUIET, np.arange(1, _REACH)[:, None]
            is_line = (sums[rows - steps, cells].min(0) < quiet) & (sums[rows + 1 + steps, cells].min(0) < quiet)
            if len(rows := rows[is_line] - _REACH):
                left, right = cells[is_line].min() - _WINDOW, cells[is_line].max() + 2
                yield left * wide, (rows.min() - _REACH) * high, right * wide, (rows.max() + 2 + _REACH) * high
        pairs = counts[:, ::2].copy()
        pairs[:, : counts.shape[1] // 2] += counts[:, 1::2]
        counts, wide = pairs, wide * 2


def edges(pixels: Pixels, least: int, *, down: bool = False) -> NDArray[np.bool_]:
    """Mark where an edge begins in each row, or column. One flat run of 8-bit values is several times quicker."""
    flat, step = pixels.ravel(), pixels.shape[1] if down else 1
    before, after = flat[: -2 * step], flat[2 * step :]
    is_lighter = after > before
    rises, falls = is_lighter & (after - before > least), ~is_lighter & (before - after > least)
    begins = np.empty(pixels.shape, bool)
    np.logical_or(rises[step:] > rises[:-step], falls[step:] > falls[:-step], out=begins.ravel()[: -3 * step])
    return begins[:-3] if down else begins[:, :-3]


def row_counts(marks: NDArray[np.bool_]) -> NDArray[np.uint16]:
    """Count the marks in each row."""
    return np.asarray(_counted(marks).sum(1, np.uint16))


def _counted(marks: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Count the marks in each cell of each row."""
    bits = np.zeros((len(marks), -(-marks.shape[1] // _CELL)), np.uint32)
    bits.view(np.uint8)[:, : -(-marks.shape[1] // 8)] = np.packbits(marks, axis=1)
    return np.bitwise_count(bits)


def is_blurred(pixels: Pixels, scale: float) -> bool:
    """Tell whether there are many soft, level bands on plain paper, as smudged lines of text make."""
    step = max(round(scale), 1)
    small = pixels[::step, ::step].astype(np.int16)
    if min(small.shape) < 100:
        return False
    smudges = 0
    for strip in np.array_split(small, _STRIPS, axis=1):
        is_sharp = np.abs(np.diff(strip, axis=1)).max(1)[1:-1] > _EDGE
        levels = np.convolve(strip.mean(1), np.full(3, 1 / 3), "valid")  # which evens out a scanner's noise
        paper = _quantile(levels, 0.9)
        if paper < 90 or np.mean(levels > paper - 6) < 0.15:  # a photograph has no paper
            continue
        noise = max(0.8, 5 * _quantile(np.abs(np.diff(levels, 2)), 0.5))
        # The darkest row of a band, with lighter rows on both sides, and with no sharp edge across or down.
        windows = np.lib.stride_tricks.sliding_window_view(levels, 15)
        depth = np.minimum(windows[:, :7].max(1), windows[:, 8:].max(1)) - windows[:, 7]
        is_soft = np.abs(np.diff(windows, axis=1)).max(1) < np.maximum(depth * 0.6, 1)
        is_band = (windows.argmin(1) == 7) & (depth > noise) & is_soft & (windows[:, 7] > paper * 0.55)
        smudges += int(np.sum(is_band & ~np.lib.stride_tricks.sliding_window_view(is_sharp, 15).any(1)))
    return smudges >= _FEWEST_SMUDGES


def _quantile(values: NDArray[np.floating], share: float) -> float:
    """NumPy's own takes ten times as long on so few values."""
    return float(np.interp(share * (len(values) - 1), np.arange(len(values)), np.sort(values)))
