"""Pictures of a document's most telling pages, with the places of its links, codes and quoted sentences."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING

from pdfvet.explanation import Original, Picture
from pdfvet.letters import fold, tidy
from pdfvet.pages.seen import Box, Line, Page
from pdfvet.report import Report

if TYPE_CHECKING:
    from PIL.Image import Image

_PIXELS = 1200
_QUALITY = 80
_SCANS_READ = 2  # pages on which OCR may run only to show their text
_CODE_CELLS = 7  # far fewer than the smallest code has
_CORNER_CELLS = (0, 1, 5, 6)  # these stay, so that it still looks like a code. They are a third of it
_QUOTE = re.compile(r"“([^“”]{4,})”")


def quotes_in(report: Report) -> tuple[str, ...]:
    """Return what the harmful findings quote."""
    messages = (found.message for found in report.findings if found.severity.harmful)
    return tuple(dict.fromkeys(quote for message in messages for quote in _QUOTE.findall(message)))


def draw(document: Original, quotes: Sequence[str], harmful: frozenset[str], most: int) -> tuple[Picture, ...]:
    """Render up to `most` pages. Call it in a worker."""
    from pdfvet.pages.render import render

    wanted, pictures, scans = [letters for quote in quotes if (letters := _letters(quote))], [], 0
    for page in _telling(document, wanted, harmful)[:most]:
        here = [quote for quote in wanted if quote in _letters(page.text)]
        scans += not page.text
        needs_words = bool(here and not page.lines) or (not page.text and scans <= _SCANS_READ)
        [shown] = render(document.data, [document.password], [page.number], _PIXELS, words=needs_words)
        for code in page.codes:
            _smudge(shown.picture, code.box)
        shown.picture.save(jpeg := io.BytesIO(), "JPEG", quality=_QUALITY)
        boxes = tuple(box for quote in here for box in _place(quote, shown.words or page.lines))
        text = page.text or "\n".join(line.text for line in shown.lines)
        pictures.append(Picture(page.number, jpeg.getvalue(), shown.picture.size, boxes, text))
    return tuple(sorted(pictures, key=lambda picture: picture.page))


def _telling(document: Original, quotes: Sequence[str], harmful: frozenset[str]) -> list[Page]:
    def rank(page: Page) -> tuple[bool, bool, bool]:
        targets = [*(link.target for link in page.links), *(code.text for code in page.codes), *page.addresses]
        is_blamed = not harmful.isdisjoint(targets) or any(quote in _letters(page.text) for quote in quotes)
        return not is_blamed, page.number > 1, not page.offers_action

    pages = {page.number: page for page in document.pages.seen} if document.pages else {}
    return sorted(({1: Page(1)} | pages).values(), key=rank)


def _smudge(picture: "Image", box: Box) -> None:
    """Make a code unreadable, so that a report that is passed on or printed holds no live one."""
    from PIL.Image import Resampling, new

    width, height = picture.size
    left, top = max(int(box.left * width) - 2, 0), max(int(box.top * height) - 2, 0)
    right, bottom = min(int(box.right * width) + 3, width), min(int(box.bottom * height) + 3, height)
    if left < right and top < bottom:
        cells = picture.resize((_CODE_CELLS, _CODE_CELLS), Resampling.BOX, (left, top, right, bottom))
        cross = new("1", cells.size, 1)
        for x, y in product(_CORNER_CELLS, repeat=2):
            cross.putpixel((x, y), 0)
        size = (right - left, bottom - top)
        picture.paste(cells.resize(size, Resampling.NEAREST), (left, top), cross.resize(size, Resampling.NEAREST))


def _place(quote: str, words: Sequence[Line]) -> Iterator[Box]:
    """Yield a box for each line that the quote runs through."""
    owners = [index for index, word in enumerate(words) for _ in _letters(word.text)]
    if (start := "".join(_letters(word.text) for word in words).find(quote)) < 0:
        return
    line, *rest = (word.box for word in words[owners[start] : owners[start + len(quote) - 1] + 1])
    for box in rest:
        if box.left > line.left and box.top < line.bottom and line.top < box.bottom:
            line = Box(line.left, min(line.top, box.top), box.right, max(line.bottom, box.bottom))
        else:
            yield line
            line = box
    yield line


def _letters(text: str) -> str:
    """Drop all that a quote and its page may differ in."""
    return "".join(filter(str.isalnum, fold(tidy(text))))
