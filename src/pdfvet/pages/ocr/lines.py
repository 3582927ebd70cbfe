"""Read the strips of one picture, whichever way up it is."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from PIL import Image

from pdfvet.pages.ocr import engine
from pdfvet.pages.ocr.strips import Strip

_LEGIBLE, _SURE = 0.6, 0.96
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

    def __init__(self, picture: Image.Image, *, thorough: bool = False) -> None:
        self._picture, self._thorough = picture, thorough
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
            if best.reading.certainty < _SURE and not best.reading.is_quick:
                other = self._read(best.strip.turned())
                if other.reading.certainty > max(best.reading.certainty + 0.02, _LEGIBLE):
                    best, self._is_turned = other, not self._is_turned
        self._directions[round(best.strip.angle / (math.pi / 2)) % 4] += strip.length
        return best if best.reading.certainty >= _LEGIBLE else None

    def _read(self, strip: Strip) -> ReadStrip:
        return ReadStrip(strip, engine.read_line(strip.cut(self._picture), thorough=self._thorough))
