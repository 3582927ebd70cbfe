"""Find the text that a page holds and does not show."""

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import raw

from pdfvet.pages.drawing import SHAPE, TEXT, Drawing, Rows
from pdfvet.pages.sheet import Pixels, Sheet, around

_LEAST_CONTRAST = 24  # levels of grey
_TINY = 1.6  # units: a run of text that is lower is a speck, unless it is a dot or a dash
_SMALLEST_GROUND = 3  # a thinner shape is a rule, which neither covers text nor is its ground
_MOST_PAIRS = 2_000_000
_SCALE, _COARSE = 1.5, 0.3
_GREY = np.array([0.3, 0.59, 0.11])


def hidden_text(sheet: Sheet, drawing: Drawing, *, suspect_all: bool) -> Rows:
    """Return the runs that are invisible, tiny, off the page, covered, or the colour of their ground."""
    rows = drawing.rows(TEXT)
    if not len(rows):
        return rows
    is_hidden = drawing.ask("FPDFTextObj_GetTextRenderMode", rows) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
    is_hidden |= _is_speck(sheet, drawing, rows)
    shown = rows[~is_hidden & (np.minimum(*drawing.sizes[rows].T) > 0)]
    suspects = shown if suspect_all else shown[_may_be_hidden(sheet, drawing, shown)]
    return np.concatenate([rows[is_hidden], _leaving_no_mark(sheet, drawing, suspects)])


def _is_speck(sheet: Sheet, drawing: Drawing, rows: Rows) -> NDArray[np.bool_]:
    is_speck: NDArray[np.bool_] = np.minimum(*drawing.sizes[rows].T) < _TINY
    if is_speck.any():
        small = rows[is_speck]
        left, top, right, bottom = drawing.rects[small].T
        is_outside = (right <= 0) | (bottom <= 0) | (left >= sheet.width - 0.01) | (top >= sheet.height - 0.01)
        is_speck[is_speck] = is_outside | (drawing.type_sizes(small) < 1.5 * _TINY)
    return is_speck


def _may_be_hidden(sheet: Sheet, drawing: Drawing, rows: Rows) -> NDArray[np.bool_]:
    """Clear the runs that have nothing over them, and that stand out from the plain colour under them."""
    colours = drawing.fetch("FPDFPageObj_GetFillColor", rows, 4)
    ink, ground = colours[:, :3].astype(float), np.full((len(rows), 3), 255.0)
    is_doubtful = np.zeros(len(rows), bool)
    others = np.flatnonzero((drawing.kinds != TEXT) & (np.minimum(*drawing.sizes.T) >= _SMALLEST_GROUND))
    if len(others):
        is_shape = drawing.kinds[others] == SHAPE
        is_filled = ~is_shape
        is_filled[is_shape] = drawing.fetch("FPDFPath_GetDrawMode", others[is_shape], 2)[:, 0] != 0
        others = others[is_filled]
    if len(others) * len(rows) > _MOST_PAIRS:
        return ~is_doubtful
    if len(others):
        runs, (left, top, right, bottom) = drawing.rects[rows], drawing.rects[others].T
        x, y = (runs[:, 0:1] + runs[:, 2:3]) / 2, (runs[:, 1:2] + runs[:, 3:4]) / 2
        overlaps = (left < x) & (x < right) & (top < y) & (y < bottom)
        if len(touched := np.flatnonzero(overlaps.any(1))):
            last = others[len(others) - 1 - overlaps[touched, ::-1].argmax(1)]
            grounds, which = np.unique(last, return_inverse=True)
            ground[touched] = drawing.fetch("FPDFPageObj_GetFillColor", grounds, 4)[which, :3]
            is_doubtful[touched] = last > rows[touched]
            if len(pictured := touched[(drawing.kinds[last] != SHAPE) & (last < rows[touched])]):
                ground[pictured] = _grounds(sheet, drawing, rows[pictured])[:, None]
                ink[pictured] = ink[pictured] @ _GREY[:, None]
    # Red on green is plain to see, though both are the same grey.
    is_doubtful |= np.abs(ink - ground) @ _GREY * colours[:, 3] < _LEAST_CONTRAST * 255
    return is_doubtful


def _grounds(sheet: Sheet, drawing: Drawing, rows: Rows) -> Pixels:
    """Return the grey under the middle of each run, from a coarse rendering with no text."""
    runs = drawing.rects[rows]
    rect = around(runs)
    with sheet.without(drawing.objects(drawing.rows(TEXT))):
        bare = sheet.grey(rect, _COARSE, smooth=False)
    places = ((runs[:, :2] + runs[:, 2:]) / 2 - rect[:2]) * _COARSE
    xs, ys = np.minimum(places.astype(int), np.array(bare.shape[::-1]) - 1).T
    return np.asarray(bare[ys, xs])


def _leaving_no_mark(sheet: Sheet, drawing: Drawing, rows: Rows) -> Rows:
    """Render with the runs and without them, and return those where nothing changes."""
    if not len(rows):
        return rows
    rect = around(drawing.rects[rows])
    with sheet.without(drawing.objects(rows)):
        bare = sheet.grey(rect, _SCALE, smooth=False)
    marks = np.abs(np.subtract(sheet.grey(rect, _SCALE, smooth=False), bare, dtype=np.int16)) > _LEAST_CONTRAST / 3
    places = (drawing.rects[rows] - rect[:2] * 2) * _SCALE + (-0.5, -0.5, 1.5, 1.5)
    corners = np.maximum(places, 0).astype(int).tolist()
    return rows[[not marks[top:bottom, left:right].any() for left, top, right, bottom in corners]]
