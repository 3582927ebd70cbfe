"""Check a page's text against what its fonts draw, since a font can name its glyphs as it likes."""

import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from pdfvet.pages.drawing import Drawing, Rows
from pdfvet.pages.layer import TextLayer
from pdfvet.pages.sheet import Rect, Sheet

_LOW, _HIGH = "acemnorsuvwxzавгежзиклмнопстхчшыьэюяαεικνοπστυω", "bdghklpqyбруфβγδζηθλμξρφχψ"  # noqa: RUF001
# Neighbours of which one is higher than the other in any typeface, or else which are equally high.
_UNEVEN = re.compile(f"([{_LOW}][{_HIGH}])|([{_HIGH}][{_LOW}])")
_EVEN = re.compile(f"[0-9A-IK-PR-Z\u0410-\u0413\u0415-\u0418\u041a-\u0425]{{2}}|[{_LOW}]{{2}}")
_SQUARE = "[\u4e01-\u9fff\uac00-\ud7a3]{2}"  # slow to compile, so only when needed
_LINE = re.compile(r"[^\r\n]{8,}")
_PLAIN_SIGNS = re.compile(r"[\d\s.,:;/()\[\]%*_+=|$€£¥…·•\u2013\u2014\u2500-\u25ff\u3000-\u30ff\uff00-\uffef-]+")
_HIGHER, _AS_HIGH = 1.12, 1.2
_MOST_PAIRS, _LINES_READ = 8, 4
_SHORT_PAGE = 500  # characters: up to these, every line is checked at length
_SURE = 0.92
_LINE_PIXELS = 32


def doubtful_lines(layer: TextLayer, drawing: Drawing, shown: Rows) -> list[Rect]:
    """Return where lines have glyphs of other shapes than their letters, or are not spelled in letters."""
    text, glyph, spans = layer.raw, layer.glyph, []
    is_short = len(text) < _SHORT_PAGE
    for line in _LINE.finditer(text):
        start, end = line.span()
        pair = _UNEVEN.search(text, start, end) or _EVEN.search(text, start, end)
        if not pair and max(line[0]) > "\u4e00":
            pair = re.compile(_SQUARE).search(text, start, end)
        if not pair:
            signs = _PLAIN_SIGNS.sub("", line[0])
            if len(signs) >= 8 and len(set(signs)) > 3 and (is_short or not signs.isalpha()):
                spans.append((start, end))
            continue
        first, second = glyph(pair.start()), glyph(pair.start() + 1)
        is_unsure = is_short or not _fits(pair.lastindex, first[3] - first[1], second[3] - second[1])
        if is_unsure and _is_misnamed(layer, pair.re.finditer(text, start, end)):
            spans.append((start, end))
    doubtful = [rect for start, end in spans if (rect := layer.span(start, end))]
    if len(text) < 4 * _SHORT_PAGE:  # long runs that are said to be blank
        width, height = drawing.sizes[shown].T
        for row in shown[(height > 4) & (width > 8 * height)][:100].tolist():
            if layer.length_of(int(drawing.handles[row])) == 1:
                doubtful.append(tuple(drawing.rects[row].tolist()))
    return doubtful


def shows_other_words(sheet: Sheet, layer: TextLayer, doubtful: list[Rect]) -> bool:
    """Read the longest doubtful lines by OCR. Most are only set in small capitals or symbols."""
    from PIL import Image

    from pdfvet.pages.ocr.lines import LineReader
    from pdfvet.pages.ocr.strips import Strip

    readings = []
    for rect in sorted(doubtful, key=lambda rect: -sheet.box(rect).area)[:_LINES_READ]:
        if not sheet.box(rect).area:
            break
        left, top, right, bottom = rect
        height, length = sorted((right - left, bottom - top))
        margin = height / 5
        scale = min(_LINE_PIXELS / height, 3000 / length)
        picture = Image.fromarray(sheet.grey((left - margin, top - margin, right + margin, bottom + margin), scale))
        angle = 0 if picture.width >= picture.height else math.pi / 2
        strip = Strip(picture.width / 2, picture.height / 2, max(picture.size), min(picture.size), angle)
        if (line := LineReader(picture).read(strip)) and line.reading.certainty >= _SURE:
            readings.append(line.reading.text)
    return any(len(_letters(line)) >= 8 for line in missing_from(layer.raw, readings))


def missing_from(text: str, lines: list[str]) -> list[str]:
    """Return the lines that a text lacks, allowing for slips of OCR."""
    known = _pieces(text) if lines else set()
    return [line for line in lines if len(_pieces(line) & known) < len(_pieces(line)) / 3]


def is_legible(text: str) -> bool:
    """Tell whether text is made of words, and not of the stray codes of a font that names no letters."""
    return sum(map(len, re.findall(r"[^\W\d_]{2,}", text))) > len(text) / 2


def _fits(kind: int | None, first: float, second: float) -> bool:
    if kind is None:
        return first < second * _AS_HIGH and second < first * _AS_HIGH
    return second > first * _HIGHER if kind == 1 else first > second * _HIGHER


def _is_misnamed(layer: TextLayer, pairs: Iterator[re.Match[str]]) -> bool:
    fits = []
    for pair in islice(pairs, _MOST_PAIRS):
        first, second = layer.glyph(pair.start()), layer.glyph(pair.start() + 1)
        low, high = (0, 2) if abs(math.sin(layer.angle(pair.start()))) > 0.7 else (1, 3)
        fits.append(_fits(pair.lastindex, first[high] - first[low], second[high] - second[low]))
        if len(fits) == 4 and all(fits):
            break
    return len(fits) > 2 and sum(fits) < len(fits) * 0.7


def _pieces(text: str) -> set[str]:
    letters = _letters(text)
    return {letters[at : at + 5] for at in range(len(letters) - 4)}


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
