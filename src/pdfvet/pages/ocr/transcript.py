"""Read the words in a page's figures, within an allowance that lets a long scan finish in time."""

from dataclasses import dataclass, field
from statistics import median

from PIL import Image

from pdfvet.limits import Budget
from pdfvet.pages.layer import Placed
from pdfvet.pages.ocr.finding import find_strips
from pdfvet.pages.ocr.lines import LineReader
from pdfvet.pages.ocr.strips import Strip
from pdfvet.pages.sheet import Pixels, Rect

_FINDER_SCALE, _SMALL_FINDER_SCALE = 1.15, 1.6  # pixels for each unit of the sheet
_SMALL_FIGURE = 40_000  # square units
_QUICK_COST = 0.1


@dataclass(slots=True)
class Transcript:
    """What OCR read in one figure."""

    lines: list[Placed] = field(default_factory=list)
    words: list[Placed] = field(default_factory=list)
    work: float = 0  # the length of the lines that were tried, counted in their own heights
    cost: float = 0  # the same, with less for the lines that the quick reader settled
    illegible: float = 0  # the part of the work that gave no sure reading
    is_whole: bool = True


def transcribe(
    pixels: Pixels, origin: tuple[float, float], scale: float, allowance: float, budget: Budget, *, thorough: bool
) -> Transcript:
    """Read grey pixels that show the sheet from `origin` on. Beyond the allowance, running text is left out."""
    picture, transcript = Image.fromarray(pixels), Transcript()
    area = pixels.size / scale**2
    wanted = _SMALL_FINDER_SCALE if area < _SMALL_FIGURE else _FINDER_SCALE
    strips = find_strips(picture, wanted / scale, thorough=thorough)

    def place(rect: Rect) -> Rect:
        x, y = origin
        return x + rect[0] / scale, y + rect[1] / scale, x + rect[2] / scale, y + rect[3] / scale

    reader = LineReader(picture, thorough=thorough)
    for strip in _by_prominence(strips) if sum(map(_work, strips)) > allowance else strips:
        budget.check_time()
        if transcript.cost > allowance:
            transcript.is_whole = False
            break
        transcript.work += _work(strip)
        line = reader.read(strip)
        transcript.cost += _work(strip) * (_QUICK_COST if line and line.reading.is_quick else 1)
        transcript.illegible += _work(strip) if not line or line.reading.certainty < 0.9 else 0
        if line:
            transcript.lines.append((line.reading.text.strip(), place(strip.bounds())))
            transcript.words += [(word, place(rect)) for word, rect in line.words()]
    transcript.lines = in_reading_order(transcript.lines, reader.quarter_turns)
    return transcript


def in_reading_order(lines: list[Placed], quarter_turns: int = 0) -> list[Placed]:
    """Sort lines from the top down, and those that stand side by side from the left."""

    def upright(line: Placed) -> Rect:
        left, top, right, bottom = line[1]
        for _ in range(quarter_turns):
            left, top, right, bottom = top, -right, bottom, -left
        return left, top, right, bottom

    rows: list[list[Placed]] = []
    for line in sorted(lines, key=lambda line: upright(line)[1] + upright(line)[3]):
        if rows and upright(line)[1] < (upright(rows[-1][0])[1] + upright(rows[-1][0])[3]) / 2:
            rows[-1].append(line)
        else:
            rows.append([line])
    return [line for row in rows for line in sorted(row, key=upright)]


def _work(strip: Strip) -> float:
    return strip.length / strip.height + 1


def _by_prominence(strips: list[Strip]) -> list[Strip]:
    """Put large type and short paragraphs first, as a reader's eye does."""
    paragraphs: list[list[Strip]] = []
    for strip in sorted(strips, key=lambda strip: strip.y):
        above = (found for found in reversed(paragraphs[-8:]) if _follows(strip, found[-1]))
        if paragraph := next(above, None):
            paragraph.append(strip)
        else:
            paragraphs.append([strip])
    usual = median(strip.height for strip in strips)
    paragraphs.sort(key=lambda lines: max(sum(map(_work, lines)), 20) / (lines[0].height / usual) ** 3)
    return [strip for paragraph in paragraphs for strip in paragraph]


def _follows(strip: Strip, above: Strip) -> bool:
    is_below = abs(strip.x - above.x) < (strip.length + above.length) / 2 and strip.y - above.y < 1.9 * above.height
    return is_below and 0.7 < strip.height / above.height < 1.4
