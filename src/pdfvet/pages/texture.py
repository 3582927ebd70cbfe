"""Cheap measures of grey pixels, which tell what is worth a closer look."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pdfvet.pages.sheet import Pixels

_EDGE = 20  # levels of grey over two pixels: less is hard to read, and may be noise
_EDGES_OF_A_LETTER = 3
_FEWEST_EDGES = 6  # in a row of pixels that crosses a word
_STRIPS, _FEWEST_SMUDGES = 8, 16


@dataclass(frozen=True, slots=True)
class Strokes:
    """An estimate of the writing in a picture. Anything busy counts, so it errs on the high side."""

    letters: float
    longest_line: float  # in letters
    bounds: tuple[int, int, int, int]  # left, top, right and bottom of all sharp edges


def strokes(pixels: Pixels) -> Strokes:
    """Count the sharp edges that each row and column crosses. Words and codes have many."""
    if min(pixels.shape) < 5:
        return Strokes(0, 0, (0, 0, 0, 0))
    step = 1 if pixels.size < 200_000 else 2
    rows, columns = _crossings(pixels[::step]), _crossings(pixels[:, ::step].T)
    ys, xs = np.flatnonzero(rows), np.flatnonzero(columns)
    if not len(ys) or not len(xs):
        return Strokes(0, 0, (0, 0, 0, 0))
    # Lines run the way in which the most edges are crossed.
    crossings = rows if rows.max() >= columns.max() else columns
    starts = np.flatnonzero(np.diff(crossings >= _FEWEST_EDGES, prepend=False))
    lines = np.maximum.reduceat(crossings, starts)[::2] / _EDGES_OF_A_LETTER if len(starts) else np.zeros(1)
    bounds = (int(xs[0]) * step, int(ys[0]) * step, int(xs[-1] + 1) * step, int(ys[-1] + 1) * step)
    return Strokes(float(lines.sum()), float(lines.max()), bounds)


def _crossings(pixels: Pixels) -> NDArray[np.int32]:
    change = np.subtract(pixels[:, 2:], pixels[:, :-2], dtype=np.int16)
    rises, falls = change > _EDGE, change < -_EDGE
    begins = (rises[:, 1:] > rises[:, :-1]) | (falls[:, 1:] > falls[:, :-1])
    counts: NDArray[np.int32] = begins.view(np.uint8).sum(1, np.int32)
    return counts


def is_blurred(pixels: Pixels, scale: float) -> bool:
    """Tell whether there are many soft, level bands on plain paper, as smudged lines of text make."""
    step = max(round(scale), 1)
    small = pixels[::step, ::step].astype(np.int16)
    if min(small.shape) < 100:
        return False
    smudges = 0
    for strip in np.array_split(small, _STRIPS, axis=1):
        is_sharp = np.abs(np.diff(strip, axis=1)).max(1) > _EDGE
        levels = strip.mean(1)
        paper = np.percentile(levels, 90)
        if paper < 90 or np.mean(levels > paper - 6) < 0.15:  # a photograph has no paper
            continue
        # The darkest row of a band, with lighter rows on both sides, and with no sharp edge across or down.
        windows = np.lib.stride_tricks.sliding_window_view(levels, 15)
        depth = np.minimum(windows[:, :7].max(1), windows[:, 8:].max(1)) - windows[:, 7]
        is_soft = np.abs(np.diff(windows, axis=1)).max(1) < np.maximum(depth * 0.6, 1)
        is_band = (windows.argmin(1) == 7) & (depth > 0.8) & is_soft & (windows[:, 7] > paper * 0.55)
        smudges += int(np.sum(is_band & ~np.lib.stride_tricks.sliding_window_view(is_sharp, 15).any(1)))
    return smudges >= _FEWEST_SMUDGES
