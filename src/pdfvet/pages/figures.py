"""Tell, without rendering, which parts of a page could show a code or words that are not text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pdfvet.limits import Budget
from pdfvet.pages.drawing import PICTURE, SHAPE, TEXT, Drawing, Rows
from pdfvet.pages.sheet import Rect, Rects, around

FINE = 2.8  # pixels for each unit of the sheet, or 200 dpi on A4: enough for a code of 10 mm
_GAP = 9  # things nearer than this to each other belong to one figure
_SMALLEST = (5, 14)  # a figure's short and long side
_ENOUGH_DETAIL = 120  # segments of path: four outlined letters, or a third of the smallest code
_INTRICATE = 12  # segments: more than a box has
_LARGEST_MODULE, _SMALLEST_MODULE, _MOST_STRETCH = 30, 0.3, 3.2
_CROWD, _NEIGHBOURHOOD = 8, 12  # a code has at least 8 lone modules in each 12 by 12
_COUNTLESS = 2000  # shapes: enough to build anything from slivers
_DOT = 4  # pixels: a picture of no more is a plain shape
_SMALL_FIGURE_PIXELS = 330  # a small figure is rendered with this many on a side, if it has them
_MOST_PIXELS = 12_000_000


@dataclass(frozen=True, slots=True)
class Figure:
    """Pictures and shapes that lie together."""

    rect: Rect
    scale: float  # pixels for each unit that show all its detail, within reason
    pictures: Rects  # those in it
    smooth: bool = True  # whether its pictures need smoothing, since they are much enlarged or reduced

    @property
    def area(self) -> float:
        """In square units of the sheet."""
        return (self.rect[2] - self.rect[0]) * (self.rect[3] - self.rect[1])


def whole_page(drawing: Drawing, width: float, height: float) -> Figure:
    """Return the figure that leaves nothing out."""
    scale = min(FINE, math.sqrt(_MOST_PIXELS / (width * height)))
    return Figure((0, 0, width, height), scale, drawing.rects[drawing.kinds == PICTURE])


def find_figures(drawing: Drawing, mask_pixels: float, budget: Budget) -> list[Figure]:
    """Leave out only what is too plain to be a code or words, such as rules, boxes and backgrounds."""
    rows = np.flatnonzero((drawing.kinds != TEXT) & (np.minimum(*drawing.sizes.T) > 0))
    if not len(rows):
        return []
    kinds, sizes = drawing.kinds[rows], drawing.sizes[rows]
    segments, pixels = np.zeros(len(rows)), np.zeros(len(rows))
    segments[kinds == SHAPE] = drawing.ask("FPDFPath_CountSegments", rows[kinds == SHAPE])
    if (is_picture := kinds == PICTURE).any():
        pixels[is_picture] = drawing.fetch("FPDFImageObj_GetImagePixelSize", rows[is_picture], 2).prod(1, float)
        if pixels.max() > budget.limits.image_pixels:
            raise budget.exceeded("image_pixels")
        pixels[is_picture] = np.maximum(pixels[is_picture], mask_pixels)  # PDFium does not say whose mask it is
        is_picture = pixels > _DOT
    detail = np.where(segments >= _INTRICATE, segments, 0) + np.where(is_picture, pixels, 0)
    short, long = np.minimum(*sizes.T), np.maximum(*sizes.T)
    is_piece = (short <= _LARGEST_MODULE) & (long <= 40 * short)
    detail[_modules(drawing.rects[rows], short, long) & (detail == 0)] = 6
    if len(rows) > _COUNTLESS:
        is_piece = short <= _LARGEST_MODULE
        detail += 0.2 * is_piece
    if detail.sum() < _ENOUGH_DETAIL:
        return []
    rects, figures = drawing.rects[rows], []
    for group in _groups(rects, np.flatnonzero(is_piece | (detail > 0)), detail):
        left, top, right, bottom = rect = around(rects[group])
        sides = sorted((right - left, bottom - top))
        if sides[0] >= _SMALLEST[0] and sides[1] >= _SMALLEST[1]:
            pictures = group[is_picture[group]]
            has_shapes = detail[group[~is_picture[group]]].sum() >= _ENOUGH_DETAIL
            own = math.inf if has_shapes else _own_scale(pixels[pictures], sizes[pictures])
            area = sides[0] * sides[1]
            scale = min(own, max(FINE, _SMALL_FIGURE_PIXELS / math.sqrt(area)), math.sqrt(_MOST_PIXELS / area), 8)
            smooth = (
                area * scale**2 < _SMALL_FIGURE_PIXELS**2 or _own_scale(pixels[pictures], sizes[pictures]) > 1.6 * scale
            )
            figures.append(Figure(rect, scale, rects[group[kinds[group] == PICTURE]], smooth))
    return figures


def _own_scale(pixels: NDArray[np.float64], sizes: Rects) -> float:
    """Return the scale of the finest picture. One with few pixels is enlarged: each may be a module of a code."""
    enlarged = np.maximum(pixels, np.minimum(pixels * 9, _SMALL_FIGURE_PIXELS**2))
    return math.sqrt(np.max(enlarged / sizes.prod(1))) if len(pixels) else math.inf


def _modules(rects: Rects, short: Rects, long: Rects) -> NDArray[np.bool_]:
    """Mark the small, squarish shapes that stand in a crowd of their like."""
    marked = (short >= _SMALLEST_MODULE) & (short <= _LARGEST_MODULE) & (long <= _MOST_STRETCH * short)
    marked &= (long <= 1.3 * short) | (long <= _LARGEST_MODULE / 2)  # or it is the cell of a table
    if np.count_nonzero(marked) < 2 * _CROWD:
        return np.zeros_like(marked)
    size = np.round(np.log2(long[marked]))
    # Each shape's place and its neighbourhood, as one number. A table's corners are many shapes in one place.
    places = (rects[marked, :2] / (2**size)[:, None]).astype(np.int64)
    place, near = (cells @ (1 << 32, 1 << 8) + size.astype(np.int64) for cells in (places, places // _NEIGHBOURHOOD))
    crowds, counts = np.unique(near[np.unique(place, return_index=True)[1]], return_counts=True)
    marked[marked] = counts[np.searchsorted(crowds, near)] >= _CROWD
    return marked


def _groups(rects: Rects, rows: Rows, detail: NDArray[np.float64]) -> Iterator[Rows]:
    """Cut along empty bands, across and down, for as long as there are any. Yield the parts with enough detail."""
    pending = [rows]
    while pending:
        group = pending.pop()
        if detail[group].sum() < _ENOUGH_DETAIL:
            continue
        for axis in (1, 0) if len(group) > 1 else ():
            ordered = group[np.argsort(rects[group, axis])]
            reach = np.maximum.accumulate(rects[ordered, axis + 2])
            if len(cuts := np.flatnonzero(rects[ordered[1:], axis] > reach[:-1] + _GAP)):
                pending += reversed(np.split(ordered, cuts + 1))
                break
        else:
            yield group
