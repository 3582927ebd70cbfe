"""Render a page's figures, and read the codes and words in them."""

import hashlib
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pdfvet.limits import Budget
from pdfvet.pages import texture
from pdfvet.pages.codes import Found, may_be_code, read_codes
from pdfvet.pages.drawing import TEXT, Drawing
from pdfvet.pages.figures import FINE, Figure
from pdfvet.pages.layer import Placed, TextLayer
from pdfvet.pages.seen import Code, Drawn, Lettering
from pdfvet.pages.sheet import Pixels, Rect, Sheet

if TYPE_CHECKING:
    from pdfvet.pages.ocr.transcript import Transcript

# OCR's work is counted in lengths of line, each as long as the line is high. A full page of print has about 1,600.
_ALLOWANCE, _LEAST_ALLOWANCE = 5000, 250
_SHORT_WORD, _PHONE_NUMBER, _MESSAGE = 3, 8, 60  # letters
_NO_TEXT, _LITTLE_TEXT = 40, 200  # characters
_LETTERHEAD = 0.18  # of the page's height, at the top and at the bottom
_MARGIN = 4


@dataclass(slots=True)
class Sight:
    """What was seen in the figures of one page."""

    codes: list[Code] = field(default_factory=list)
    lines: list[Placed] = field(default_factory=list)
    words: list[Placed] = field(default_factory=list)
    lettering: Lettering = "text"
    blurred: bool = False
    work: float = 0
    illegible: float = 0
    is_whole: bool = True


@dataclass(slots=True)
class _Rendering:
    """A figure's pixels, and what is known of them. A letterhead is the same on each page, and is read once."""

    strokes: texture.Strokes
    codes: list[Found]
    transcript: "Transcript | None" = None


class Viewing:
    """What the pages of one document share: the allowance for OCR, and the figures that were read already."""

    def __init__(self, budget: Budget, *, thorough: bool) -> None:
        self.budget, self.thorough = budget, thorough
        self.allowance = math.inf if thorough else _ALLOWANCE
        self.known: dict[tuple[Rect, bytes], _Rendering] = {}

    def begin(
        self, sheet: Sheet, clickable: list[Rect], characters: int, pages_left: int, *, every_word: bool
    ) -> "Look":
        """Turn to a page that has these links and this much text."""
        return Look(self, sheet, clickable, characters, pages_left, every_word or self.thorough)


@dataclass(slots=True)
class Look:
    """A look at one page."""

    viewing: Viewing
    sheet: Sheet
    clickable: list[Rect]
    characters: int
    pages_left: int
    every_word: bool
    sight: Sight = field(default_factory=Sight)

    def at(self, figures: list[Figure], lettering: Lettering | None = None) -> Sight:
        """Read the figures' codes, and then those of their words that could matter."""
        sight, rendered = self.sight, []
        for figure in figures:
            self.viewing.budget.check_time()
            rect = _grown(figure.rect, self.sheet)
            pixels = self.sheet.grey(rect, figure.scale)
            rendering = self._examine(rect, pixels)
            for code in rendering.codes:
                self._add_code(code, rect, figure.scale, figure)
            rendered.append((figure, rect, pixels, rendering))
        letters = sum(rendering.strokes.letters for *_, rendering in rendered)
        most = 0
        for figure, rect, pixels, rendering in sorted(rendered, key=lambda entry: entry[2].size):
            if self.clickable or sight.codes:
                sight.blurred |= bool(len(figure.pictures)) and texture.is_blurred(pixels, figure.scale)
            if self._could_matter(figure, rendering.strokes, letters):
                transcript = rendering.transcript or self._transcribe(rect, pixels, figure.scale, rendering.strokes)
                rendering.transcript = transcript if transcript.is_whole else None
                sight.lines += transcript.lines
                sight.words += transcript.words
                sight.work += transcript.work
                sight.illegible += transcript.illegible
                sight.is_whole &= transcript.is_whole
                if len(transcript.words) > most:
                    most, sight.lettering = len(transcript.words), lettering or _lettering(figure, transcript.words)
        return sight

    def at_characters(self, drawing: Drawing, layer: TextLayer, doubtful: list[tuple[int, int]]) -> None:
        """Read the codes that are made of text: of many characters, of a font for codes, or of one large glyph."""
        sizes = drawing.sizes
        is_large = (
            (drawing.kinds == TEXT) & (np.minimum(*sizes.T) > 25) & (np.maximum(*sizes.T) < 1.2 * np.minimum(*sizes.T))
        )
        rects = [tuple(rect) for rect in drawing.rects[is_large].tolist()]
        if (self.viewing.thorough or len(doubtful) > 3 or may_be_code(layer.raw)) and layer.raw:
            rects = [(0, 0, self.sheet.width, self.sheet.height)]
        for rect in (_grown(rect, self.sheet) for rect in rects):
            self.viewing.budget.check_time()
            with self.sheet.without(drawing.objects(np.flatnonzero(drawing.kinds != TEXT))):
                pixels = self.sheet.grey(rect, FINE)
            for code in read_codes(pixels):
                self._add_code(code, rect, FINE, None)

    def _examine(self, rect: Rect, pixels: Pixels) -> _Rendering:
        key = (rect, hashlib.sha256(pixels.data).digest())
        if key not in self.viewing.known:
            strokes, codes = texture.strokes(pixels), []
            if strokes.letters:
                left, top, right, bottom = strokes.bounds
                for code in read_codes(pixels[top:bottom, left:right]):
                    x0, y0, x1, y1 = (round(at) for at in code.rect)
                    codes.append(Found(code.format, code.text, (left + x0, top + y0, left + x1, top + y1)))
            self.viewing.known[key] = _Rendering(strokes, codes)
            if codes:  # whose modules are no letters
                pixels = pixels.copy()
                for x0, y0, x1, y1 in (map(int, code.rect) for code in codes):
                    pixels[max(y0 - 2, 0) : y1 + 3, max(x0 - 2, 0) : x1 + 3] = 255
                self.viewing.known[key].strokes = texture.strokes(pixels)
        return self.viewing.known[key]

    def _add_code(self, code: Found, origin: Rect, scale: float, figure: Figure | None) -> None:
        left, top, right, bottom = (origin[axis % 2] + at / scale for axis, at in enumerate(code.rect))
        drawn: Drawn = "characters"
        if figure:
            area = max((right - left) * (bottom - top), 1)
            shares = _overlaps(figure, (left, top, right, bottom)) / area
            drawn = "shapes" if shares.sum() < 0.3 else "picture" if shares.max() > 0.9 else "pieces"
        found = Code(code.format, code.text, self.sheet.box((left, top, right, bottom)), drawn)
        if not any(other.text == found.text and other.box.holds(found.box) for other in self.sight.codes):
            self.sight.codes.append(found)

    def _could_matter(self, figure: Figure, strokes: texture.Strokes, letters_on_page: float) -> bool:
        """Leave out what is too short for a telephone number, and a letterhead, unless it may label a way to act."""
        if strokes.letters < _SHORT_WORD:
            return False
        left, top, right, bottom = figure.rect
        if self.every_word or (self.characters < _LITTLE_TEXT and (self.clickable or self.sight.codes)):
            return True
        is_at_edge = bottom < self.sheet.height * _LETTERHEAD or top > self.sheet.height * (1 - _LETTERHEAD)
        if is_at_edge and self.characters >= _NO_TEXT:
            return strokes.letters >= _MESSAGE
        is_linked = any(x0 < right and left < x1 and y0 < bottom and top < y1 for x0, y0, x1, y1 in self.clickable)
        return is_linked or strokes.longest_line >= _PHONE_NUMBER or letters_on_page >= _MESSAGE

    def _transcribe(self, rect: Rect, pixels: Pixels, scale: float, strokes: texture.Strokes) -> "Transcript":
        from pdfvet.pages.ocr.transcript import transcribe

        viewing, margin = self.viewing, round(2 * _MARGIN * scale)
        left, top, right, bottom = strokes.bounds
        left, top = max(left - margin, 0), max(top - margin, 0)
        is_first = viewing.allowance == _ALLOWANCE
        share = 1 if self.pages_left == 1 else 2 if is_first or self.clickable or self.sight.codes else self.pages_left
        allowance = max(viewing.allowance / share, _LEAST_ALLOWANCE)
        origin = (rect[0] + left / scale, rect[1] + top / scale)
        transcript = transcribe(
            pixels[top : bottom + margin, left : right + margin], origin, scale, allowance, viewing.budget
        )
        viewing.allowance -= transcript.work
        return transcript


def _grown(rect: Rect, sheet: Sheet) -> Rect:
    left, top, right, bottom = rect
    return (
        max(left - _MARGIN, 0),
        max(top - _MARGIN, 0),
        min(right + _MARGIN, sheet.width),
        min(bottom + _MARGIN, sheet.height),
    )


def _overlaps(figure: Figure, rect: Rect) -> NDArray[np.float32]:
    """Return the area that each of a figure's pictures shares with a rectangle."""
    sides = np.minimum(figure.pictures[:, 2:], rect[2:]) - np.maximum(figure.pictures[:, :2], rect[:2])
    areas: NDArray[np.float32] = np.append(np.maximum(sides, 0).prod(1), 0)
    return areas


def _lettering(figure: Figure, words: list[Placed]) -> Lettering:
    sample = words[:: len(words) // 10 + 1]
    return "picture" if sum(_overlaps(figure, rect).any() for _, rect in sample) > len(sample) / 2 else "outlines"
