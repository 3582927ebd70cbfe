"""Turn pages into pictures and words. This renders, so it belongs in a worker."""

import math
import time
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from pdfvet.disarm.flat import text
from pdfvet.disarm.flat.blanks import Blanks, blank_out
from pdfvet.disarm.flat.pictures import Picture, encode
from pdfvet.disarm.result import DisarmError
from pdfvet.limits import LimitError
from pdfvet.pages.pdfium import UnviewableError
from pdfvet.pages.render import Rendered, render
from pdfvet.settings import MIB, Limits

TURN_SECONDS = 3
_TURN_BYTES = 32 * MIB
_MOST_PIXELS, _FEWEST_PIXELS, _LONGEST_SIDE = 12_000_000, 500_000, 30_000
_LARGEST_PAGE, _SMALLEST_PAGE = 14_400, 3  # points: ISO 32000-1, annex C
_A4 = (595.0, 842.0)


@dataclass(frozen=True, slots=True)
class FlatPage:
    """All that is carried from a page into the copy."""

    points: tuple[float, float]
    picture: Picture | None = None  # None if the page cannot be shown
    content: bytes = field(default=b"", repr=False)  # deflated
    fonts: frozenset[int] = frozenset()  # see `text`
    removed: Mapping[str, int] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """The bytes that it adds to the copy."""
        return len(self.content) + (len(self.picture.data) if self.picture else 0)


def draw_pages(
    data: bytes, password: str, numbers: Sequence[int], dpi: float, blanks: Blanks, limits: Limits
) -> tuple[list[FlatPage], float]:
    """Draw as many of the pages as fit in one turn, and at least one. Also return the CPU time that it took."""
    started, size, pages = time.process_time(), 0, []
    try:
        for shown in render(data, [password], numbers, partial(_longer_side, dpi=dpi), limits=limits):
            pages.append(page := _flatten(shown, blanks))
            size += page.size
            if size > _TURN_BYTES or time.process_time() - started > TURN_SECONDS:
                break
    except UnviewableError:  # an empty page keeps its place
        pages.append(FlatPage(_A4, removed={"unreadable page": 1}))
    except LimitError as error:
        raise DisarmError(f"page {numbers[len(pages)]} cannot be read. {error}") from error
    return pages, time.process_time() - started


def _longer_side(points: tuple[float, float], dpi: float) -> float:
    area = points[0] * points[1]
    scale = min(max(dpi / 72, math.sqrt(_FEWEST_PIXELS / area)), math.sqrt(_MOST_PIXELS / area))
    return min(max(points) * scale, _LONGEST_SIDE)


def _flatten(shown: Rendered, blanks: Blanks) -> FlatPage:
    words, removed = blank_out(shown, blanks)
    scale = min(1, _LARGEST_PAGE / max(shown.points))
    width, height = (round(max(side * scale, _SMALLEST_PAGE), 2) for side in shown.points)
    layer, fonts = text.layer(words, width, height)
    content = b"q %.2f 0 0 %.2f 0 0 cm /Page Do Q\n%s" % (width, height, layer)
    return FlatPage((width, height), encode(shown.picture), zlib.compress(content), fonts, removed)
