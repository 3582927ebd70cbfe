"""The strips of a picture that hold a line of words each."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_IN_LINE, _LIKELY_LINE = 0.3, 0.5
_MANY_PIXELS, _NEARLY_LEVEL = 28, 0.03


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
        # Blending takes five times as long, and gains nothing on a nearly level line of many pixels.
        is_plain = self.height >= _MANY_PIXELS and abs(sin * cos) < _NEARLY_LEVEL
        resampling = Image.Resampling.NEAREST if is_plain else Image.Resampling.BILINEAR
        return picture.transform(size, Image.Transform.AFFINE, matrix, resampling, fillcolor=paper)


def strips_in(likelihood: NDArray[np.float32], scale: float) -> list[Strip]:
    """Return the lines that a finder's map marks, in a picture that is `scale` times as large."""
    blobs = (blob for blob in _blobs(likelihood > _IN_LINE) if len(blob[0]) > 3)
    return [_around(*blob, scale) for blob in blobs if likelihood[blob].mean() > _LIKELY_LINE]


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
