"""Pages that exist to get a link clicked or a QR code scanned."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

from pdfvet.judge import bait
from pdfvet.judge.links import Link
from pdfvet.limits import LimitError
from pdfvet.pages import pictures
from pdfvet.pages.pagetree import find_pages
from pdfvet.pages.qr import CodeReader
from pdfvet.pages.survey import Hotspot, Page, hotspots, survey_page
from pdfvet.pages.viewer import UnviewableError, Viewer
from pdfvet.pdf.parts import ON_CLICK, Action, Trigger
from pdfvet.pdf.reader import Document
from pdfvet.report import Finding, Location, Unread
from pdfvet.urls import find_urls

FIRST_PAGES = 3
_LATER_PAGES = 5  # those with a risky link, wherever they are
_PAGES_SEARCHED = 2000
_THRESHOLD = 4
_PAGE_SIZED, _BUTTON_HEIGHT, _BUTTON_WIDTH = 0.25, 0.028, 0.1  # shares of the page
_NO_TEXT, _LITTLE_TEXT, _MUCH_TEXT = 20, 500, 1500  # characters
_ON_SCAN = Trigger("when its QR code is scanned", automatic=False)


@dataclass(slots=True)
class LureResults:
    findings: list[Finding] = field(default_factory=list)
    codes: list[str] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)  # from QR codes and page text


@dataclass(frozen=True, slots=True)
class _Offer:
    """A way that a page offers to leave the document."""

    link: Link
    points: int
    manner: str


def check_pages(document: Document, links: list[Link], allowed: tuple[str, ...]) -> LureResults:
    results = LureResults()
    web = {link.action.target: link for link in links if _is_candidate(link, allowed)}
    with closing(Viewer(document.store)) as viewer:
        pages, is_short = _pages(document, web)
        reader = CodeReader(document.store, viewer, is_short=is_short)
        for page, spots in pages:
            try:
                codes = reader.read(page)
                results.codes += codes
                shown = [Link.of(Action("QR", code, _ON_SCAN, Location())) for code in codes]
                results.links += shown
                offers = [_Offer(link, 0, "a QR code") for link in shown if _is_candidate(link, allowed)]
                offers += _clickable_offers(page, spots, web)
                if _could_be_lure(page, offers, is_short):
                    text = page.plain_text() or viewer.text(page.index)
                    # Readers turn a written address into a link.
                    written = [Link.of(Action("Text", url, ON_CLICK, Location())) for url in find_urls(text)]
                    results.links += written
                    offers += [_Offer(link, 0, "a written address") for link in written if _is_candidate(link, allowed)]
                    results.findings += _weigh(document, page, offers, text, is_short)
            except UnviewableError as error:
                document.store.budget.record(Unread.DAMAGED, str(error))
            except LimitError:
                continue
    return results


def _is_candidate(link: Link, allowed: tuple[str, ...]) -> bool:
    return link.is_web and not link.is_reader_update and not (allowed and link.is_under(allowed))


def _could_be_lure(page: Page, offers: list[_Offer], is_short: bool) -> bool:
    """Tell whether the page's text could bring it to the threshold. Reading it costs more than all other checks."""
    signs = (offer.points + 3 * bool(offer.link.risk) + (offer.link.action.kind == "QR") for offer in offers)
    strongest = max(signs, default=0)
    if not page.may_be_sparse:
        return strongest >= _THRESHOLD - 2 or any(offer.link.action.kind == "QR" for offer in offers)
    has_offer = bool(offers) or (page.writes_address and page.has_little_text)
    return strongest > 0 or (has_offer and (is_short or (page.index == 0 and page.has_little_text)))


def _pages(document: Document, web: dict[str, Link]) -> tuple[list[tuple[Page, list[Hotspot]]], bool]:
    """Return the pages worth a look, and whether the document is short."""
    store = document.store
    risky = {target for target, link in web.items() if link.risk}
    pages, later, is_short, holders = [], 0, True, document.link_holders() if web else None
    for entry in find_pages(store, document.catalogs, _PAGES_SEARCHED if risky else FIRST_PAGES):
        store.budget.check_time()
        spots = hotspots(store, entry, holders) if web else []
        if entry.index < FIRST_PAGES or any(spot.url in risky for spot in spots):
            pages.append((survey_page(store, entry), spots))
            if (later := later + (entry.index >= FIRST_PAGES)) == _LATER_PAGES:
                break
    for catalog in document.catalogs[-1:]:
        is_short = all(store.number(tree.get("Count")) <= FIRST_PAGES for tree in store.dictionaries(catalog["Pages"]))
    return pages, is_short


def _clickable_offers(page: Page, spots: list[Hotspot], web: dict[str, Link]) -> Iterator[_Offer]:
    indirect = [link for link in web.values() if link.action.kind != "URI"][:8] if spots else []
    for spot in spots:
        for link in indirect if spot.url is None else filter(None, [web.get(spot.url)]):
            yield _Offer(link, *_prominence(spot))
    if page.index == 0:
        yield from (_Offer(link, 2, "a link that opens by itself") for link in web.values() if link.opens_unasked)


def _prominence(spot: Hotspot) -> tuple[int, str]:
    if spot.width * spot.height >= _PAGE_SIZED:
        return 2, "a page-sized link"
    return (1, "a button") if spot.height >= _BUTTON_HEIGHT and spot.width >= _BUTTON_WIDTH else (0, "a link")


def _weigh(document: Document, page: Page, offers: list[_Offer], text: str, is_short: bool) -> Iterator[Finding]:
    """Add up the points that docs/findings.md lists."""
    if not offers:
        return
    text = bait.plain(text)
    themes = bait.themes(text)
    wording = bool(themes) + (len(themes) > 1) + (not bait.MILD_THEMES.issuperset(themes))
    wording -= bool(themes) and len(text) > _MUCH_TEXT
    blurred = len(text) < _LITTLE_TEXT and any(pictures.is_blurred(document.store, image) for image in page.images[:4])
    only_picture = len(text) < _NO_TEXT and bool(page.images)
    # Slides and title pages are nearly empty too, so in a long document that counts only beside bait.
    is_sparse = len(text) < _LITTLE_TEXT and (is_short or bool(themes))
    emptiness = 2 if blurred or (only_picture and is_short) else int(is_sparse)
    for offer in offers:
        risk, is_code = offer.link.risk, offer.link.action.kind == "QR"
        nudge = bool(themes) if is_code else not themes and offer.points > 0 and is_sparse and bait.nudges(text)
        points = emptiness + wording + nudge + offer.points + (3 - ("recipient" in risk)) * bool(risk)
        if points >= _THRESHOLD and (themes or risk or blurred):
            signs = [
                "a blurred picture" if blurred else "almost no text" if emptiness else "",
                f"bait wording ({', '.join(themes[:2])})" if themes else "",
                offer.manner + (f" to {risk}" if risk else ""),
            ]
            message = f"Page {page.index + 1} looks like a lure: {', '.join(filter(None, signs))}."
            yield offer.link.finding("lure.qr" if is_code else "lure.link", message)
