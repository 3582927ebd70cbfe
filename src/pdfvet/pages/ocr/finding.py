"""Find the lines of words in a picture, with as little work for the full finder as is safe."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pdfvet.pages import texture
from pdfvet.pages.ocr import engine
from pdfvet.pages.ocr.strips import Strip, strips_in
from pdfvet.pages.sheet import Pixels

_STEP = engine.FINDER_STEP  # the height of a band
_MOST_PIXELS = 260_000  # that a finder is given at once
_FAINTEST = 12  # levels of grey
_HIGHEST_LINE = 60  # pixels: the quick finder sees too little at once to be trusted with more
_EDGES_OF_A_WORD, _ROWS_OF_A_WORD = 16, 4  # five letters
_DOUBLINGS = (1, 2, 4, 8, 16, 32)  # which together reach over 64 rows, more than a letter's stem has


def find_strips(picture: Image.Image, zoom: float, *, thorough: bool) -> list[Strip]:
    """Find the lines of a grey picture, which the finders see at `zoom` times its size.

    The full finder looks wherever the quick one's lines leave edges over that could be letters, or with `thorough`
    everywhere.
    """
    width, height = (max(round(side * zoom), 1) for side in picture.size)
    small = np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))
    pixels = np.pad(small, ((0, -height % _STEP), (0, -width % _STEP)), constant_values=np.sort(small[-1])[width // 2])
    likelihood = np.zeros((len(pixels) // engine.COARSE, pixels.shape[1] // engine.COARSE), np.float32)
    edges = texture.edges(pixels, _FAINTEST)
    bands = _per_band(edges) > _STEP / 2  # the others are blank paper
    if not thorough:
        _mark(likelihood, pixels, bands, engine.QUICK_FINDER)
        strips = strips_in(likelihood, engine.COARSE / zoom)
        for strip in strips:
            if strip.height * zoom < _HIGHEST_LINE:
                left, top, right, bottom = (max(round(at * zoom), 0) for at in strip.bounds())
                edges[top : bottom + 1, max(left - 2, 0) : right] = False
        if not (bands := _has_letters(edges)).any():
            return strips
    _mark(likelihood, pixels, bands, engine.FINDER)
    return strips_in(likelihood, engine.COARSE / zoom)


def _per_band(marks: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.array([np.count_nonzero(marks[top : top + _STEP]) for top in range(0, len(marks), _STEP)])


def _has_letters(edges: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Tell for each band whether it has edges enough for a word. Those of long upright rules do not count."""
    is_rule = edges[:, :-2] | edges[:, 1:-1] | edges[:, 2:]  # a rule may be a little askew
    is_rule[0] = False
    for reach in _DOUBLINGS:  # keep the lower ends of long runs
        is_rule[reach:] &= is_rule[:-reach].copy()
    for reach in _DOUBLINGS:  # and grow them back
        is_rule[:-reach] |= is_rule[reach:].copy()
    counts = texture.row_counts(edges[:, 1:-1] & ~is_rule)
    return _per_band(counts >= _EDGES_OF_A_WORD) >= _ROWS_OF_A_WORD


def _mark(likelihood: NDArray[np.float32], pixels: Pixels, bands: NDArray[np.bool_], finder: Path) -> None:
    """Run a finder on these bands, a few at a time, which bounds its memory."""
    # A single band between two others is cheaper to look at than to leave out.
    bands[1:-1] |= bands[:-2] & bands[2:]
    most, coarse = max(_MOST_PIXELS // pixels.shape[1] // _STEP, 4) * _STEP, engine.COARSE
    for start, end in np.flatnonzero(np.diff(bands, prepend=False, append=False)).reshape(-1, 2) * _STEP:
        size = math.ceil((end - start) / math.ceil((end - start) / most) / _STEP) * _STEP
        for top in range(start, end, size):
            bottom = min(top + size, end)
            above, below = max(top - _STEP // 2, 0), min(bottom + _STEP // 2, len(pixels))
            found = engine.line_map(np.pad(pixels[above:below], ((0, (above - below) % _STEP), (0, 0)), "edge"), finder)
            likelihood[top // coarse : bottom // coarse] = found[(top - above) // coarse : (bottom - above) // coarse]
