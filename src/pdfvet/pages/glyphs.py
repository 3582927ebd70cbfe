"""Check a page's text against what its fonts draw, since a font can name its glyphs as it likes."""

import math
import re
from difflib import SequenceMatcher
from itertools import islice

from PIL import Image

from pdfvet.pages.layer import TextLayer
from pdfvet.pages.sheet import Sheet

Span = tuple[int, int]
_LOW, _HIGH = "acemnorsuvwxzавгежзиклмнопстхчшыьэюя", "bdghklpqyбруф"  # noqa: RUF001
_LEVEL = "A-IK-PR-Z\u4e01-\u9fff\uac00-\ud7a3"
# Neighbours of which one is higher than the other in any typeface, or else which are equally high.
_PAIR = re.compile(f"([{_LOW}][{_HIGH}])|([{_HIGH}][{_LOW}])|[{_LEVEL}]{{2}}")
_LINE = re.compile(r"[^\r\n]{6,}")
_NO_LETTER = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_PLAIN_SIGNS = re.compile(r"[\d\s.,:;/()%*_+=|$€£¥–—…·•\u2500-\u25ff-]+")  # noqa: RUF001
_HIGHER, _AS_HIGH = 1.12, 1.3
_MOST_PAIRS, _LINES_READ = 6, 4
_SURE = 0.92
_LINE_PIXELS = 32


def doubtful_lines(layer: TextLayer) -> list[Span]:
    """Return the lines whose glyphs have not the shapes of their letters, or that are not spelled in letters."""
    text, glyph, doubtful = layer.raw, layer.glyph, []
    for line in _LINE.finditer(text):
        start, end = line.span()
        if not (pair := _PAIR.search(text, start, end)):
            if _is_gibberish(line[0]):
                doubtful.append((start, end))
            continue
        first, second = glyph(pair.start()), glyph(pair.start() + 1)
        if not _fits(pair.lastindex, first[3] - first[1], second[3] - second[1]) and _is_misnamed(layer, start, end):
            doubtful.append((start, end))
    return doubtful


def shows_other_words(sheet: Sheet, layer: TextLayer, doubtful: list[Span]) -> bool:
    """Read the longest doubtful lines by OCR. Most are only set in small capitals or symbols."""
    from pdfvet.pages.ocr.lines import LineReader
    from pdfvet.pages.ocr.strips import Strip

    for start, end in sorted(doubtful, key=lambda span: span[0] - span[1])[:_LINES_READ]:
        if not (rect := layer.span(start, end)) or not sheet.box(rect).area:
            continue
        left, top, right, bottom = rect
        height, length = sorted((right - left, bottom - top))
        margin = height / 5
        scale = min(_LINE_PIXELS / height, 3000 / length)
        picture = Image.fromarray(sheet.grey((left - margin, top - margin, right + margin, bottom + margin), scale))
        angle = 0 if picture.width >= picture.height else math.pi / 2
        strip = Strip(picture.width / 2, picture.height / 2, max(picture.size), min(picture.size), angle)
        if (line := LineReader(picture).read(strip)) and line.reading.certainty >= _SURE:
            shown, spelled = _letters(line.reading.text), _letters(layer.raw[start:end])
            if len(shown) >= 6 and SequenceMatcher(None, shown, spelled[:500], autojunk=False).ratio() < 0.5:
                return True
    return False


def is_legible(text: str) -> bool:
    """Tell whether text is made of words, and not of the stray codes of a font that names no letters."""
    return sum(map(len, re.findall(r"[^\W\d_]{2,}", text))) > len(text) / 2 > 10 * len(_NO_LETTER.findall(text))


def _fits(kind: int | None, first: float, second: float) -> bool:
    if kind is None:
        return first < second * _AS_HIGH and second < first * _AS_HIGH
    return second > first * _HIGHER if kind == 1 else first > second * _HIGHER


def _is_misnamed(layer: TextLayer, start: int, end: int) -> bool:
    fits = []
    for pair in islice(_PAIR.finditer(layer.raw, start, end), _MOST_PAIRS):
        first, second = layer.glyph(pair.start()), layer.glyph(pair.start() + 1)
        low, high = (0, 2) if abs(math.sin(layer.angle(pair.start()))) > 0.7 else (1, 3)
        fits.append(_fits(pair.lastindex, first[high] - first[low], second[high] - second[low]))
    return len(fits) > 1 and sum(fits) <= len(fits) / 2


def _is_gibberish(line: str) -> bool:
    signs = _PLAIN_SIGNS.sub("", line)
    return len(signs) >= 6 and len(set(signs)) > 3 and sum(map(str.isalpha, signs)) < len(signs) * 0.6


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
