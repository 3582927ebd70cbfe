"""Find the strips of a picture that hold a line of words each."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pdfvet.pages.ocr import engine
from pdfvet.pages.sheet import Pixels

_IN_LINE, _LIKELY_LINE = 0.3, 0.5
_MOST_PIXELS = 260_000  # that the finder is given at once
_FAINTEST = 12  # levels of grey
_COARSE = 2  # the map is read at half its size


@dataclass(frozen=True, slots=True)
class Strip:
    """A turned rectangle in a picture, in pixels."""

    x: float  # the middle
    y: float
    length: float
    height: float
    angle: float = 0  # of the direction of writing, clockwise, in radians

    def turned(self) -> "Strip":
        """Return the same strip, read from its other end."""
        return replace(self, angle=self.angle + math.pi)

    def bounds(self, start: float = 0, end: float = 1) -> tuple[float, float, float, float]:
        """Return the left, top, right and bottom of the part between two shares of the length."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        shift, length = ((start + end) / 2 - 0.5) * self.length, (end - start) * self.length
        x, y = self.x + cos * shift, self.y + sin * shift
        wide, high = abs(cos) * length + abs(sin) * self.height, abs(sin) * length + abs(cos) * self.height
        return x - wide / 2, y - high / 2, x + wide / 2, y + high / 2

    def cut(self, picture: Image.Image) -> Image.Image:
        """Return the strip's pixels, level."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        left = self.x - cos * self.length / 2 + sin * self.height / 2
        top = self.y - sin * self.length / 2 - cos * self.height / 2
        size = (max(round(self.length), 1), max(round(self.height), 1))
        corner = (min(max(int(left), 0), picture.width - 1), min(max(int(top), 0), picture.height - 1))
        paper = picture.getpixel(corner)
        matrix = (cos, -sin, left, sin, cos, top)
        return picture.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR, fillcolor=paper)


def find_strips(picture: Image.Image, zoom: float) -> list[Strip]:
    """Find the lines of a grey picture. The finder sees it at `zoom` times its size."""
    width, height = (max(round(side * zoom), 1) for side in picture.size)
    small = np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))
    padding = ((0, -height % engine.FINDER_STEP), (0, -width % engine.FINDER_STEP))
    likelihood = _line_map(np.pad(small, padding, constant_values=np.median(small[-1])))
    rows = np.maximum(likelihood[::_COARSE], likelihood[1::_COARSE])
    coarse = np.maximum(rows[:, ::_COARSE], rows[:, 1::_COARSE])
    blobs = (blob for blob in _blobs(coarse > _IN_LINE) if coarse[blob].mean() > _LIKELY_LINE)
    return [_around(ys, xs, _COARSE / zoom) for ys, xs in blobs if len(xs) > 3]


def _line_map(pixels: Pixels) -> NDArray[np.float32]:
    """Run the finder on one band at a time, which bounds its memory, and not on blank paper."""
    step, likelihood = engine.FINDER_STEP, np.zeros(pixels.shape, np.float32)
    is_sharp = np.abs(np.subtract(pixels[:, 2:], pixels[:, :-2], dtype=np.int16)) > _FAINTEST
    is_busy = is_sharp.reshape(-1, step * is_sharp.shape[1]).sum(1) > step
    # A single blank band between two lines is cheaper to look at than to leave out.
    is_busy[1:-1] |= is_busy[:-2] & is_busy[2:]
    most = max(_MOST_PIXELS // pixels.shape[1] // step, 4) * step
    for start, end in np.flatnonzero(np.diff(is_busy, prepend=False, append=False)).reshape(-1, 2) * step:
        size = math.ceil((end - start) / math.ceil((end - start) / most) / step) * step
        for top in range(start, end, size):
            bottom = min(top + size, end)
            above, below = max(top - step // 2, 0), min(bottom + step // 2, len(pixels))
            band = np.pad(pixels[above:below], ((0, (above - below) % step), (0, 0)), "edge")
            likelihood[top:bottom] = engine.line_map(band)[top - above : bottom - above]
    return likelihood


def _blobs(marked: NDArray[np.bool_]) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Return the rows and columns of each connected patch, by joining the runs that touch from row to row."""
    width = marked.shape[1] + 1
    flat = np.pad(marked, ((0, 0), (0, 1))).ravel()
    starts, ends = np.flatnonzero(np.diff(flat, prepend=False)).reshape(-1, 2).T
    parents = list(range(len(starts)))

    def root(run: int) -> int:
        while parents[run] != run:
            parents[run] = run = parents[parents[run]]
        return run

    firsts, lasts = np.searchsorted(ends, starts - width, "right"), np.searchsorted(starts, ends - width)
    for run, (first, last) in enumerate(zip(firsts.tolist(), lasts.tolist(), strict=True)):
        for above in range(first, last):
            parents[root(above)] = root(run)
    labels = np.repeat([root(run) for run in range(len(starts))], ends - starts)
    order = np.argsort(labels, kind="stable")
    patches = np.split(np.flatnonzero(flat)[order], np.flatnonzero(np.diff(labels[order])) + 1)
    return [np.divmod(patch, width) for patch in patches if len(patch)]


def _around(ys: NDArray[np.intp], xs: NDArray[np.intp], scale: float) -> Strip:
    """Fit a rectangle to a patch along its longest axis, and grow it to the line's full size."""
    x, y = float(xs.mean()), float(ys.mean())
    dx, dy = xs - x, ys - y
    xx, yy, xy = float(dx @ dx), float(dy @ dy), float(dx @ dy)
    is_long = math.hypot(xx - yy, 2 * xy) > 0.75 * (xx + yy)  # a single letter has no direction
    angle = math.atan2(2 * xy, xx - yy) / 2 if is_long else 0
    angle += math.pi if angle < -math.pi / 3 else 0  # upright lines are read downwards first
    cos, sin = math.cos(angle), math.sin(angle)
    along, across = dx * cos + dy * sin, dy * cos - dx * sin
    length = float(np.ptp(along)) + 1
    height = min(float(np.ptp(across)) + 1, 1.3 * len(xs) / length)
    shift = float(along.max() + along.min()) / 2
    growth = length * height / (length + height)  # the finder marks only a line's core
    x, y = x + cos * shift + 0.5, y + sin * shift + 0.5
    return Strip(x * scale, y * scale, (length + 2 * growth) * scale, (height + growth) * scale, angle)
