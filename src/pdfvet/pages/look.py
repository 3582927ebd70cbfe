"""Choose the pages of a document that are worth a look, and read them."""

from collections.abc import Callable, Iterable
from itertools import groupby

from pdfvet.pages.content import Content, ContentChecker
from pdfvet.pages.pdfium import UnviewableError, Viewer, open_viewer
from pdfvet.pages.reading import PageReader
from pdfvet.pages.seen import Page, Pages
from pdfvet.pages.sheet import Sheet
from pdfvet.pages.spots import SpotFinder
from pdfvet.pages.tree import PageTree
from pdfvet.pdf.reader import Document
from pdfvet.pdf.syntax import Dictionary
from pdfvet.report import Unread

ALL_PAGES = 20  # a document of up to this many is read whole
_FIRST_PAGES, _LAST_PAGES, _ODD_PAGES = 3, 2, 20


def look(document: Document, is_odd: Callable[[str], bool], *, thorough: bool = False) -> Pages:
    """Return what a person sees on the pages. What could not be read is entered in the budget.

    In a long document, a page is read if `is_odd` is true of one of its links' targets. `thorough` takes no short cut
    within a page: it is for tests, and takes far longer.
    """
    store = document.store
    with open_viewer(store.data, [store.key.password] if store.key else []) as viewer:
        return _Looker(document, viewer, thorough).look(is_odd)


class _Looker:
    def __init__(self, document: Document, viewer: Viewer, thorough: bool) -> None:
        self._document, self._viewer, self._budget = document, viewer, document.store.budget
        self._tree, self._spots = PageTree(document), SpotFinder(document)
        self._checker = ContentChecker(document.store)
        self._reader = PageReader(self._budget, thorough=thorough)

    def look(self, is_odd: Callable[[str], bool]) -> Pages:
        count = self._viewer.page_count
        if not count and self._viewer.needs_password and not self._document.store.key:
            self._budget.record(Unread.PASSWORD, "The file needs a password.")
            return Pages()
        chosen = list(range(count)) if count <= ALL_PAGES else self._ends(count)
        versions: dict[int, list[Dictionary]] = {}
        with self._budget.part():
            if count > ALL_PAGES:
                chosen = sorted({*chosen, *self._singled_out(count, is_odd)})
            # Where a file claims fewer pages than it has, some readers show them all.
            for index, page in self._tree.find(chosen if count > ALL_PAGES else range(ALL_PAGES)):
                versions.setdefault(index, []).append(page)
        if count <= max(versions, default=-1):
            chosen = sorted({*chosen, *versions})
        seen = []
        for position, index in enumerate(chosen):
            with self._budget.part():
                self._budget.check_time()
                seen += self._read(index, versions.get(index, []), len(chosen) - position)
        count = max([count, *(page.number for page in seen)])
        return Pages(count, tuple(seen), self._scope(count, chosen))

    def _read(self, index: int, versions: list[Dictionary], pages_left: int) -> list[Page]:
        content = Content()
        for page in versions:
            self._checker.check(page, content)
        spots = list(dict.fromkeys(spot for page in versions for spot in self._spots.find(page)))
        try:
            sheet = Sheet(self._viewer, index)
        except UnviewableError as error:
            if spots or any(self._document.store.values(page.get("Contents")) for page in versions[-1:]):
                self._budget.record(Unread.DAMAGED, str(error))
            return []
        for page in versions if sheet.dressed else ():
            self._checker.check_annotations(page, sheet.dressed, content)
        content.paints_figures |= not versions  # nothing is known of a page that only PDFium finds
        return [self._reader.read(sheet, index + 1, spots, content, pages_left)]

    @staticmethod
    def _ends(count: int) -> list[int]:
        return [*range(_FIRST_PAGES), *range(count - _LAST_PAGES, count)]

    def _singled_out(self, count: int, is_odd: Callable[[str], bool]) -> set[int]:
        """Return the page that the document opens at, and the first page with each odd link."""
        targets = dict.fromkeys(action.target for action in self._document.parts.actions)
        odd, opening = set(filter(is_odd, targets)), self._tree.opening_page()
        found: set[int] = set()
        later: list[int] = []  # pages that only repeat an odd link
        met: set[str | None] = set()
        for index, page in self._tree.find(range(count)) if odd or opening else ():
            if opening and all(page.get(key) == value for key, value in opening.items()):
                found.add(index)
                opening = None
            if odd and len(found) < _ODD_PAGES and (here := odd.intersection(s.target for s in self._spots.find(page))):
                (later.append if here <= met else found.add)(index)
                met |= here
            if not opening and (not odd or len(found) >= _ODD_PAGES):
                break
        return found | set(later[: max(_ODD_PAGES - len(found), 0)])

    def _scope(self, count: int, chosen: list[int]) -> str:
        sentences = []
        if len(chosen) < count:
            sentences.append(f"Of {count:,} pages, these were looked at: {_ranges(index + 1 for index in chosen)}.")
        if skimmed := self._reader.skimmed:
            pages = f"page{'s' * (len(skimmed) > 1)} {_ranges(skimmed)}"
            sentences.append(f"On the scanned {pages}, only the most prominent lines were read.")
        return " ".join(sentences)


def _ranges(numbers: Iterable[int]) -> str:
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
