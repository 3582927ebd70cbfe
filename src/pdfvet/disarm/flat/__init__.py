"""The copy that is rebuilt from pixels. This module hands out the work, and parses nothing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from pdfvet.disarm.flat.assemble import assemble
from pdfvet.disarm.flat.blanks import Blanks
from pdfvet.disarm.flat.draw import TURN_SECONDS, FlatPage, draw_pages
from pdfvet.disarm.flat.source import prepare
from pdfvet.disarm.result import Copy, DisarmError
from pdfvet.explanation import Explanation
from pdfvet.facts import Facts
from pdfvet.limits import shares
from pdfvet.report import Report
from pdfvet.scanner import Scanner

MOST_PAGES = 5000
_ROUNDS = 4
_PAGES_OF_A_RUN = 50
_SHORT_DOCUMENT = 20  # pages. Tickets and labels are among these, and their bar codes need the finer picture
_FINE_DPI, _DPI = 200, 150
_LONGEST = 120  # times the limit on one scan, for all pages together


def flattened(found: Explanation, scanner: Scanner, name: str, passwords: Sequence[str]) -> tuple[Copy, Report]:
    """Return the copy and its report.

    A picture of a lure is still a lure. So what the scan flagged is blanked, and if the scan of the copy flags more, as
    when OCR reads an address differently, that is blanked in another round.
    """
    painter = _Painter(found, scanner, passwords)
    blanks = Blanks().with_flagged(found)
    numbers: Iterable[int] = range(1, painter.source.page_count + 1)
    for _ in range(_ROUNDS):
        painter.draw(list(numbers), blanks)
        data = painter.assemble()
        after = scanner.explain(data, name, password=painter.source.password)
        if not after.report.verdict.flagged or blanks == (blanks := blanks.with_flagged(after, whole_lines=True)):
            break
        # A scan looks at only some pages of a long document, and the others may show the same.
        numbers = blanks.boxes if painter.source.page_count <= _SHORT_DOCUMENT else painter.pages
    removed = Counter(_left_behind(found.facts) if found.facts else {})
    for page in painter.pages.values():
        removed.update(page.removed)
    return Copy(data, dict(+removed), painter.source.is_signed), after.report


class _Painter:
    """Has the pages drawn in short turns, so that other scans get theirs and a worker holds one picture at a time."""

    def __init__(self, found: Explanation, scanner: Scanner, passwords: Sequence[str]) -> None:
        data, self._scanner, self._limits = found.documents[0].data, scanner, scanner.settings.limits
        self._seconds = self._limits.seconds * shares(len(data))
        has_fields = not found.facts or found.facts.has_form_fields is not False
        self.source = scanner.call(prepare, data, passwords, has_fields, seconds=2 * self._seconds)
        if self.source.page_count > MOST_PAGES:
            raise DisarmError(f"it has {self.source.page_count:,} pages, and at most {MOST_PAGES:,} are flattened")
        self.pages: dict[int, FlatPage] = {}
        self._data = self.source.data or data
        self._spent: list[float] = []
        self._has_failed = False

    def draw(self, numbers: Sequence[int], blanks: Blanks) -> None:
        runs = [numbers[start : start + _PAGES_OF_A_RUN] for start in range(0, len(numbers), _PAGES_OF_A_RUN)]
        with ThreadPoolExecutor(self._scanner.jobs) as threads:
            try:
                for future in [threads.submit(self._draw_run, run, blanks) for run in runs]:
                    future.result()
            except BaseException:
                self._has_failed = True
                raise

    def assemble(self) -> bytes:
        pages = [page for _, page in sorted(self.pages.items())]
        if not any(page.picture for page in pages):
            raise DisarmError("none of its pages can be shown")
        seconds = self._limits.seconds * shares(sum(page.size for page in pages))
        return self._scanner.call(assemble, pages, self.source.password, seconds=seconds)

    def _draw_run(self, numbers: Sequence[int], blanks: Blanks) -> None:
        dpi = _FINE_DPI if self.source.page_count <= _SHORT_DOCUMENT else _DPI
        while numbers and not self._has_failed:
            arguments = self._data, self.source.password, numbers, dpi, blanks, self._limits
            pages, seconds = self._scanner.call(draw_pages, *arguments, seconds=TURN_SECONDS + 2 * self._seconds)
            self.pages |= zip(numbers, pages, strict=False)
            numbers = numbers[len(pages) :]
            self._spent.append(seconds)
            if sum(self._spent) > (longest := _LONGEST * self._limits.seconds):
                raise DisarmError(f"drawing its pages takes more than {longest:,.0f} seconds. Raise the time limit")
            if sum(page.size for page in list(self.pages.values())) > self._limits.file_bytes:
                raise DisarmError(f"the copy would be larger than the limit of {self._limits.file_bytes:,} bytes")


def _left_behind(facts: Facts) -> dict[str, int]:
    kinds = Counter(kind for kind, _ in {(action.kind, action.target) for action in facts.actions})
    return {
        "script": facts.script_count,
        "launch action": kinds.pop("Launch", 0),
        "link": kinds.total(),
        "attachment": len(facts.attachments),
        "XFA form": int(any(content.kind == "XFA" for content in facts.contents)),
    }
