"""Read the strips of one picture, whichever way up it is."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PIL import Image, ImageOps

from pdfvet.pages.ocr import engine
from pdfvet.pages.ocr.strips import Strip
from pdfvet.pages.sheet import Pixels

_LEGIBLE, _SURE = 0.6, 0.96
_NARROWED = 0.9  # the reader's time grows with a line's length, but any narrower and it drops repeated digits
_LONGEST = 2800  # pixels of one line, which bounds the reader's memory
_TRIALS = 4


@dataclass(frozen=True, slots=True)
class ReadStrip:
    """A line of words, and where it lies in the picture."""

    strip: Strip
    reading: engine.Reading

    def words(self) -> Iterator[tuple[str, tuple[float, float, float, float]]]:
        """Yield each word with its bounds."""
        borders = [0, *((first + second) / 2 for first, second in pairwise(self.reading.places)), 1]
        for word in re.finditer(r"\S+", self.reading.text):
            yield word[0], self.strip.bounds(borders[word.start()], borders[word.end()])


class LineReader:
    """Learns from a picture's first lines whether it is upside down."""

    def __init__(self, picture: Image.Image) -> None:
        self._picture = picture
        self._is_turned = False
        self._trials = _TRIALS
        self._directions = [0.0] * 4  # the length of what was read, by quarter turns

    @property
    def quarter_turns(self) -> int:
        """How far most of the writing is turned, clockwise."""
        return self._directions.index(max(self._directions))

    def read(self, strip: Strip) -> ReadStrip | None:
        """Return None where there is nothing legible."""
        best = self._read(strip.turned() if self._is_turned else strip)
        if self._trials and strip.length > 3 * strip.height:
            self._trials -= 1
            if best.reading.certainty < _SURE:
                other = self._read(best.strip.turned())
                if other.reading.certainty > max(best.reading.certainty + 0.02, _LEGIBLE):
                    best, self._is_turned = other, not self._is_turned
        self._directions[round(best.strip.angle / (math.pi / 2)) % 4] += strip.length
        return best if best.reading.certainty >= _LEGIBLE else None

    def _read(self, strip: Strip) -> ReadStrip:
        return ReadStrip(strip, engine.read_line(prepared(strip.cut(self._picture))))


def prepared(line: Image.Image) -> Pixels:
    """Return a level line as the reader takes it."""
    width = round(line.width * engine.LINE_HEIGHT / line.height * _NARROWED)
    size = (min(max(width, engine.LINE_HEIGHT // 2), _LONGEST), engine.LINE_HEIGHT)
    return np.asarray(ImageOps.autocontrast(line).resize(size, Image.Resampling.BILINEAR))
