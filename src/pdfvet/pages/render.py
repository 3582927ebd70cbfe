"""Pictures of pages, with the places of their words: for explanations, and for copies rebuilt from pixels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from PIL import Image

from pdfvet.limits import Budget
from pdfvet.pages.pdfium import UnviewableError, open_viewer
from pdfvet.pages.reading import PageReader
from pdfvet.pages.seen import Line
from pdfvet.pages.sheet import Sheet
from pdfvet.settings import Limits


@dataclass(frozen=True, slots=True)
class Rendered:
    """One page as it is shown."""

    number: int  # from 1
    picture: Image.Image  # RGB
    points: tuple[float, float]  # the page's width and height
    lines: tuple[Line, ...] = ()  # these two hold what is shown, also where it took OCR, and no hidden text
    words: tuple[Line, ...] = ()


def page_count(data: bytes, passwords: Sequence[str] = ()) -> int:
    """Return the number of pages, or 0 if the file cannot be opened."""
    with open_viewer(data, [password.encode() for password in passwords]) as viewer:
        return viewer.page_count


def render(
    data: bytes,
    passwords: Sequence[str] = (),
    numbers: Iterable[int] | None = None,
    size: float | Callable[[tuple[float, float]], float] = 1400,
    *,
    words: bool = True,
    limits: Limits | None = None,
) -> Iterator[Rendered]:
    """Yield the pages with these numbers, or all. Call it in a worker: PDFium's own time and memory have no bound.

    A picture's longer side has `size` pixels, or as many as it gives for the page's width and height. Raises
    UnviewableError for a file or page that cannot be shown, and LimitError for a page that takes longer than a scan.
    """
    with open_viewer(data, [password.encode() for password in passwords]) as viewer:
        if not (count := viewer.page_count):
            raise UnviewableError("The file's pages cannot be shown.")
        budget = Budget(limits or Limits())
        reader = PageReader(budget)  # one for all pages, so that a letterhead is read once
        for number in range(1, count + 1) if numbers is None else numbers:
            sheet = Sheet(viewer, number - 1)
            side = size(sheet.points) if callable(size) else size
            budget.renew(0)
            picture = Image.fromarray(sheet.colour(side / max(sheet.width, sheet.height)))
            placed = reader.place_words(sheet) if words else ((), ())
            yield Rendered(number, picture, sheet.points, *placed)
