"""Read one page: its text as shown, the words and codes in its figures, and the labels of its links."""

import math
import re
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

import numpy as np

from pdfvet.limits import Budget
from pdfvet.pages import glyphs, written
from pdfvet.pages.content import Content
from pdfvet.pages.drawing import PICTURE, TEXT, Drawing
from pdfvet.pages.figures import find_figures, whole_page
from pdfvet.pages.hidden import hidden_text
from pdfvet.pages.layer import Placed, TextLayer, read_layer
from pdfvet.pages.seen import Line, Page, PageLink
from pdfvet.pages.sheet import Sheet
from pdfvet.pages.spots import Spot
from pdfvet.pages.viewing import Sight, Viewing

_WORD = r"[\u2e80-\ud7ff]|[^\W\d_\u2e80-\ud7ff]{3,}"


@dataclass(slots=True)
class _Words:
    """The words that a page shows."""

    layer: TextLayer | None  # None where the fonts draw other letters than they name
    sight: Sight
    extra: list[Placed] = field(default_factory=list)  # the lines that are not in the layer
    hidden: str = ""

    def lines(self) -> list[Placed]:
        from pdfvet.pages.ocr.transcript import in_reading_order

        lines = list(self.layer.lines()) if self.layer else []
        return in_reading_order(lines + self.extra) if lines and self.sight.lines else lines + self.extra


class PageReader:
    """Reads the pages of one document. With `thorough` it takes no short cut, which tests compare it with."""

    def __init__(self, budget: Budget, *, thorough: bool = False) -> None:
        self._budget, self._thorough = budget, thorough
        self._viewing = Viewing(budget, thorough=thorough)
        self.skimmed: list[int] = []  # the pages on which OCR left running text out

    def read(self, sheet: Sheet, number: int, spots: Sequence[Spot], content: Content, pages_left: int) -> Page:
        """Return what the page shows. The allowance for OCR is shared with the pages that are left."""
        drawing = Drawing(sheet, self._budget)
        with ExitStack() as stack:
            words = self._words(sheet, drawing, spots, content, pages_left, stack)
            layer, sight = words.layer, words.sight
            text = layer.text if layer else ""
            lettering = sight.lettering if sum(len(line) for line, _ in sight.lines) > len(text) else "text"
            lines = words.lines() if sight.lines else []
            text = _joined(lines) if lines else text + _joined(words.extra)
            links = tuple(dict.fromkeys(self._link(sheet, spot, words) for spot in spots))
        if not sight.is_whole:
            self.skimmed.append(number)
        addresses, emails, phones = written.find(text)
        dialled = [link.target[4:] for link in links if link.target and link.target[:4].lower() == "tel:"]
        phones += tuple(phone for target in dialled for phone in written.phones(f"tel {target}"))
        areas = drawing.sizes[drawing.kinds == PICTURE].prod(1)
        return Page(
            number=number,
            text=text,
            lines=_boxed(sheet, lines),
            lettering=lettering,
            links=links,
            codes=tuple(sight.codes),
            addresses=addresses,
            phones=tuple({phone.number: phone for phone in reversed(phones)}.values())[::-1],
            emails=emails,
            blurred=sight.blurred,
            hidden_text=words.hidden,
            picture_share=round(float(areas.max()) / (sheet.width * sheet.height), 3) if len(areas) else 0,
        )

    def place_words(self, sheet: Sheet) -> tuple[tuple[Line, ...], tuple[Line, ...]]:
        """Return the lines and the words that the page shows, with their boxes."""
        self._viewing.renew_allowance()
        with ExitStack() as stack:
            content = Content(may_hide_text=True)
            words = self._words(sheet, Drawing(sheet, self._budget), (), content, 1, stack, every_word=True)
            singly = [*(words.layer.words() if words.layer else ()), *words.sight.words, *sheet.filled_in]
            return _boxed(sheet, words.lines()), _boxed(sheet, singly)

    def _words(
        self,
        sheet: Sheet,
        drawing: Drawing,
        spots: Sequence[Spot],
        content: Content,
        pages_left: int,
        stack: ExitStack,
        *,
        every_word: bool = False,
    ) -> _Words:
        runs = drawing.rows(TEXT)
        hidden = hidden_text(sheet, drawing, suspect_all=self._thorough or content.may_hide_text)
        unseen = ""
        if len(hidden):
            runs = np.setdiff1d(runs, hidden, assume_unique=True)
            with sheet.without(drawing.objects(runs)), closing(read_layer(sheet)) as layer:
                unseen = layer.text
        stack.enter_context(sheet.without(drawing.objects(hidden)))
        layer = stack.enter_context(closing(read_layer(sheet)))
        clickable = [sheet.place(*spot.rect) for spot in spots]
        look = self._viewing.begin(sheet, clickable, layer.raw, pages_left, every_word=every_word)
        page = whole_page(drawing, sheet.width, sheet.height)
        doubtful = glyphs.doubtful_lines(layer, drawing, runs)
        if doubtful and glyphs.shows_other_words(sheet, layer, doubtful):
            sight = look.at([page], lettering="outlines")
            decoy = "".join(glyphs.missing_from(_joined(sight.lines), layer.text.splitlines(keepends=True)))
            unseen += decoy if sight.is_whole and glyphs.is_legible(decoy) else ""
            return _Words(None, sight, sight.lines + sheet.filled_in, unseen)
        look.at_characters(drawing, layer, doubtful)
        figures = (
            [page]
            if content.paints_figures or self._thorough
            else find_figures(drawing, content.mask_pixels, self._budget)
        )
        with sheet.without(drawing.objects(runs) if figures else []):
            sight = look.at(figures)
        words = _Words(layer, sight, sight.lines + sheet.filled_in, unseen)
        if unseen and sight.work and _is_transcript(unseen, sight):
            words.hidden = ""
        return words

    def _link(self, sheet: Sheet, spot: Spot, words: _Words) -> PageLink:
        self._budget.check_time()
        left, top, right, bottom = rect = sheet.place(*spot.rect)
        pictured = (
            word
            for word, (x0, y0, x1, y1) in words.sight.words
            if left <= (x0 + x1) / 2 <= right and top <= (y0 + y1) / 2 <= bottom
        )
        label = " ".join([words.layer.within(*spot.rect) if words.layer else "", *pictured]).strip()
        return PageLink(spot.target, label or spot.caption, sheet.box(rect))


def _is_transcript(unseen: str, sight: Sight) -> bool:
    """Tell whether hidden text only repeats the picture, as the layer that makes a scan searchable does."""
    if sight.illegible > sight.work / 2:  # a script or a hand that OCR cannot check it against
        return True
    shown, held = (set(re.findall(_WORD, text.casefold())) for text in (_joined(sight.lines), unseen))
    return len(shown & held) >= 0.4 * (len(held) if sight.is_whole else min(len(shown), len(held)))


def _joined(lines: list[Placed]) -> str:
    return "".join(f"{text}\n" for text, _ in lines)


def _boxed(sheet: Sheet, lines: list[Placed]) -> tuple[Line, ...]:
    return tuple(Line(text, sheet.box(rect)) for text, rect in lines if all(map(math.isfinite, rect)))
