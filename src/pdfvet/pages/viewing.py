"""Render a page's figures, and read the codes and words in them."""

import hashlib
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pdfvet.limits import Budget
from pdfvet.pages import texture
from pdfvet.pages.codes import Found, read_codes, rows_of_cells
from pdfvet.pages.drawing import TEXT, Drawing
from pdfvet.pages.figures import FINE, Figure
from pdfvet.pages.layer import Placed, TextLayer
from pdfvet.pages.phones import asks_for_a_call
from pdfvet.pages.seen import Code, Drawn, Lettering
from pdfvet.pages.sheet import Pixels, Rect, Sheet, around

if TYPE_CHECKING:
    from pdfvet.pages.ocr.transcript import Transcript

# OCR's work is counted in lengths of line, each as long as the line is high. A full page of print has about 2,300.
_ALLOWANCE, _LEAST_ALLOWANCE = 5000, 250
_SHORT_WORD, _PHONE_NUMBER, _MESSAGE = 3, 8, 60  # letters
_NO_TEXT, _LITTLE_TEXT = 40, 200  # characters
_LETTERHEAD = 0.18  # of the page's height, at the top and at the bottom
_MARGIN, _NEARBY, _LARGE_GLYPH = 4, 80, 25  # units of the sheet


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
class _Known:
    """What is known of some pixels. A letterhead is the same on each page, and is read once."""

    strokes: texture.Strokes
    codes: list[Found] = field(default_factory=list)
    transcripts: "dict[texture.Bounds, Transcript]" = field(default_factory=dict)


@dataclass(slots=True)
class _View:
    """A rendered figure."""

    figure: Figure
    rect: Rect  # the part of the sheet that the pixels show
    pixels: Pixels
    known: _Known


class Viewing:
    """What the pages of one document share: the allowance for OCR, and the figures that were read already."""

    def __init__(self, budget: Budget, *, thorough: bool) -> None:
        self.budget, self.thorough = budget, thorough
        self.allowance = math.inf if thorough else _ALLOWANCE
        self.known: dict[tuple[Rect, bytes], _Known] = {}

    def renew_allowance(self) -> None:
        """Give the next page as much OCR as a whole document has."""
        self.allowance = max(self.allowance, _ALLOWANCE)

    def begin(self, sheet: Sheet, clickable: list[Rect], text: str, pages_left: int, *, every_word: bool) -> "Look":
        """Turn to a page that has these links and this text."""
        return Look(self, sheet, clickable, text, pages_left, every_word or self.thorough)


@dataclass(slots=True)
class Look:
    """A look at one page."""

    viewing: Viewing
    sheet: Sheet
    clickable: list[Rect]
    text: str
    pages_left: int
    every_word: bool
    sight: Sight = field(default_factory=Sight)

    def at(self, figures: list[Figure], lettering: Lettering | None = None) -> Sight:
        """Read the figures' codes, and then those of their words that could matter."""
        sight = self.sight
        views = sorted(map(self._view, figures), key=lambda view: view.figure.area)
        letters = sum(view.known.strokes.letters for view in views)
        most = 0
        for view in views:
            self.viewing.budget.check_time()
            if (self.clickable or sight.codes) and len(view.figure.pictures) and not sight.blurred:
                sight.blurred = texture.is_blurred(view.pixels, view.figure.scale)
            if not (bounds := self._worth_reading(view, letters)):
                continue
            transcript = view.known.transcripts.get(bounds) or self._transcribe(view, bounds)
            sight.lines += transcript.lines
            sight.words += transcript.words
            sight.work += transcript.work
            sight.illegible += transcript.illegible
            sight.is_whole &= transcript.is_whole
            if len(transcript.words) > most:
                most, sight.lettering = len(transcript.words), lettering or _lettering(view.figure, transcript.words)
        return sight

    def at_characters(self, drawing: Drawing, layer: TextLayer, doubtful: list[Rect]) -> None:
        """Read the codes that are made of text: of many characters, of a font for codes, or of one large glyph."""
        short, long = np.minimum(*drawing.sizes.T), np.maximum(*drawing.sizes.T)
        rects = drawing.rects[(drawing.kinds == TEXT) & (short > _LARGE_GLYPH) & (long < 1.1 * short)].tolist()
        rows = [rect for span in rows_of_cells(layer.raw) if (rect := layer.span(*span))]
        if cells := around(np.array(rows)) if rows else None:
            rects.append(cells)
        if len(doubtful) > 3:
            rects.append(around(np.array(doubtful)))
        if self.viewing.thorough:
            rects.append((0, 0, self.sheet.width, self.sheet.height))
        for place in rects:
            self.viewing.budget.check_time()
            rect = _grown(place, self.sheet)
            side = math.sqrt(max((rect[2] - rect[0]) * (rect[3] - rect[1]), 1))
            scale = min(max(FINE, 300 / side), 6)
            with self.sheet.without(drawing.objects(np.flatnonzero(drawing.kinds != TEXT))):
                codes = read_codes(self.sheet.grey(rect, scale), insist=place is cells)
            if not codes and (drawing.kinds != TEXT).any():  # light characters need their ground
                codes = read_codes(self.sheet.grey(rect, scale, smooth=False))
            for code in codes:
                self._add_code(code, rect, scale, None)

    @property
    def _is_lure_shaped(self) -> bool:
        """Whether there is little text, and something to click or scan. OCR takes no short cut there."""
        return len(self.text) < _LITTLE_TEXT and bool(self.clickable or self.sight.codes)

    def _view(self, figure: Figure) -> _View:
        self.viewing.budget.check_time()
        rect = _grown(figure.rect, self.sheet)
        pixels = self.sheet.grey(rect, figure.scale, smooth=figure.smooth)
        key = (rect, hashlib.sha256(pixels.data).digest())
        if not (known := self.viewing.known.get(key)):
            known = self.viewing.known[key] = _Known(texture.strokes(pixels))
            left, top, right, bottom = known.strokes.bounds
            if known.strokes.letters:
                known.codes = [code.moved(left, top) for code in read_codes(pixels[top:bottom, left:right])]
        for code in known.codes:
            self._add_code(code, rect, figure.scale, figure)
            left, top, right, bottom = (max(round(at), 0) for at in code.rect)
            pixels[max(top - 2, 0) : bottom + 3, max(left - 2, 0) : right + 3] = pixels[
                max(top - 3, 0), max(left - 3, 0)
            ]
        if known.codes:  # whose modules are no letters
            known.strokes = texture.strokes(pixels)
        return _View(figure, rect, pixels, known)

    def _add_code(self, code: Found, origin: Rect, scale: float, figure: Figure | None) -> None:
        left, top, right, bottom = (origin[axis % 2] + at / scale for axis, at in enumerate(code.rect))
        drawn: Drawn = "characters"
        if figure:
            area = max((right - left) * (bottom - top), 1)
            shares = _overlaps(figure, (left, top, right, bottom)) / area
            is_split = shares[shares < 0.9].sum() > (0.8 if shares.max() >= 0.9 else 0.3)
            drawn = "pieces" if is_split else "picture" if shares.max() >= 0.9 else "shapes"
        found = Code(code.format, code.text, self.sheet.box((left, top, right, bottom)), drawn)
        if not any(other.text == found.text and other.box.holds(found.box) for other in self.sight.codes):
            self.sight.codes.append(found)

    def _worth_reading(self, view: _View, letters_on_page: float) -> texture.Bounds | None:
        """Return the part of a figure to read. Beside much text, and with no way to act, it takes clear lines."""
        figure, strokes = view.figure, view.known.strokes
        if strokes.longest_line < _SHORT_WORD:
            return None
        left, top, right, bottom = figure.rect
        is_sparse = len(self.text) < _LITTLE_TEXT
        if self.every_word or self._is_lure_shaped:
            return strokes.bounds
        is_at_edge = bottom < self.sheet.height * _LETTERHEAD or top > self.sheet.height * (1 - _LETTERHEAD)
        if is_at_edge and len(self.text) >= _NO_TEXT and strokes.letters < _MESSAGE and not asks_for_a_call(self.text):
            return None
        is_linked = any(x0 < right and left < x1 and y0 < bottom and top < y1 for x0, y0, x1, y1 in self.clickable)
        is_wordy = strokes.longest_line >= _PHONE_NUMBER
        if is_linked or view.known.codes or (is_sparse and (is_wordy or letters_on_page >= _MESSAGE)):
            return strokes.bounds
        if not is_wordy or not (lines := texture.clean_lines(view.pixels, figure.scale)):
            return None
        # Short lines, such as a button's, stand near the long ones.
        reach, (x0, y0, x1, y1) = round(_NEARBY * figure.scale), strokes.bounds
        return x0, max(y0, lines[1] - reach), x1, min(y1, lines[3] + reach)

    def _transcribe(self, view: _View, bounds: texture.Bounds) -> "Transcript":
        from pdfvet.pages.ocr.transcript import transcribe

        viewing, scale = self.viewing, view.figure.scale
        left, top, right, bottom = bounds
        margin = round(2 * _MARGIN * scale)
        left, top = max(left - margin, 0), max(top - margin, 0)
        pixels = view.pixels[top : bottom + margin, left : right + margin]
        is_first = viewing.allowance == _ALLOWANCE
        share = 2 if is_first or self.clickable or self.sight.codes else self.pages_left
        allowance = max(viewing.allowance / min(share, self.pages_left), _LEAST_ALLOWANCE)
        origin = (view.rect[0] + left / scale, view.rect[1] + top / scale)
        thorough = viewing.thorough or self._is_lure_shaped
        transcript = transcribe(pixels, origin, scale, allowance, viewing.budget, thorough=thorough)
        viewing.allowance -= transcript.cost
        if transcript.is_whole:
            view.known.transcripts[bounds] = transcript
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
