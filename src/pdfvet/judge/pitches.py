"""From what pages show to what the lure model is given: each way to act, with its words and its traits."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pdfvet import hosts, letters, urls
from pdfvet.hosts import brands
from pdfvet.judge import targets
from pdfvet.judge.relations import Claims
from pdfvet.pages.seen import Box, Page, Phone
from pdfvet.report import Offer, Pitch

_REACH, _HEAD = 600, 300  # the characters that are kept on each side of a way to act, and from the top of the page
_LONGEST_PAGE = 30_000  # three times what fits on a sheet in small print
_LITTLE_TEXT, _SHORT_TEXT, _MUCH_TEXT = 60, 200, 1200
_REPEATS = 3  # places at which the same target is judged on one page
_KEPT_PITCHES, _KEPT_OFFERS = 5, 30
_ODD = frozenset({*targets.RISKS, "label-lies", "free", "shortener", "beside-issuer", "beside-brand", "brand-differs"})
_CODE_SCHEMES = ("bitcoin", "ethereum", "otpauth", "wifi", "tel", "smsto", "mailto")
_TOLL_FREE = re.compile(r"(?:\+?1)?8(00|33|44|55|66|77|88)\d{7}")
_PLAIN_PHONE = re.compile(r"(?!.*(?:\b\d\W+){4})[\d ()+./-]+")


class Unplaced(NamedTuple):
    """Web addresses that a document opens from no place on a page."""

    unasked: Sequence[str] = ()
    by_script: Sequence[str] = ()


class _Way(NamedTuple):
    kind: str
    written: str
    label: str
    at: int | None
    traits: tuple[str, ...] = ()


def make_pitches(
    pages: Sequence[Page],
    recipients: Sequence[str] = (),
    unplaced: Unplaced = Unplaced(),  # noqa: B008
    is_allowed: Callable[[str], bool] = lambda _: False,
) -> Iterator[Pitch]:
    """Yield a pitch for each page that offers a way to act."""
    for position, page in enumerate(pages):
        unasked = unplaced.unasked if position == 0 else ()
        if not page.offers_action and not unasked:
            continue
        text = letters.tidy(page.text)
        ways = [way for way in _ways(page, text, unasked, unplaced.by_script) if not is_allowed(way.written)]
        if not ways:
            continue
        heading = letters.tidy(pages[0].text[:_HEAD]) if position else ""
        # A page that holds little but a code or a button is judged alone, and also with the end of the one before.
        before = pages[position - 1].text[-_REACH:] if position and len(text) < _LITTLE_TEXT else ""
        for lead in dict.fromkeys(("", letters.tidy(before))):
            passage, moved = _excerpt(lead, text, ways)
            claims = Claims(f"{passage}\n{heading}", page.emails[:50], recipients)
            offers = _offers(moved, claims, (*claims.page_traits(), *_page_traits(page, passage)))
            yield Pitch(page.number, passage, offers, claims.sender, tuple(_disguises(page, text, offers)))


def worth_keeping(pitches: Sequence[Pitch]) -> tuple[Pitch, ...]:
    """Choose those for a report. Of a long document's, these are the ones with the oddest targets, then the first."""

    def oddness(offer: Offer) -> int:
        return len(_ODD.intersection(offer.traits)) + (offer.kind == "code")

    kept = sorted(pitches, key=lambda pitch: -max(map(oddness, pitch.offers)))[:_KEPT_PITCHES]
    return tuple(
        replace(pitch, offers=tuple(sorted(pitch.offers, key=lambda offer: -oddness(offer))[:_KEPT_OFFERS]))
        if len(pitch.offers) > _KEPT_OFFERS
        else pitch
        for pitch in kept
    )


def _ways(page: Page, text: str, unasked: Sequence[str], by_script: Sequence[str]) -> Iterator[_Way]:
    met: Counter[str] = Counter()
    labels, reached = [], 0
    for link in page.links:
        label = " ".join(letters.tidy(link.label).split())
        labels.append(label.replace(" ", ""))
        for target in by_script if link.target is None else [link.target]:
            met[target] += 1
            if met[target] <= _REPEATS and urls.hops(target)[-1].host:
                at = _place(text, label, reached) if len(label) < _SHORT_TEXT else None
                reached = at or reached
                yield _Way("link", target, label[:_SHORT_TEXT], _beside(page, text, link.box) if at is None else at)
    yield from (_Way("link", target, "", None, ("unasked",)) for target in unasked)
    yield from (_Way("code", code.text, "", None) for code in page.codes)
    labelled = "\n".join(labels)
    for address in page.addresses:
        # A click on it follows the link, so that is what counts.
        if address[:25] not in labelled:
            yield _Way("address", urls.typed(address), "", _place(text, address, 0))
    for phone in page.phones:
        yield _Way("phone", phone.number, phone.written, _place(text, phone.written, 0), (*_phone_traits(phone, text),))


def _place(text: str, words: str, after: int) -> int | None:
    """Return where the middle of some words stands. Links mostly come in the order of the text."""
    for part in (words, words[:20], words[-12:], *words.split()[:1]) if words else ():
        if (start := text.find(part, after)) >= 0 or (start := text.find(part)) >= 0:
            return start + len(part) // 2
    return None


def _beside(page: Page, text: str, box: Box) -> int | None:
    line = next((line for line in page.lines if box.holds(line.box)), None) if box.height < 0.2 else None
    return _place(text, letters.tidy(line.text), 0) if line else None


def _excerpt(before: str, text: str, ways: list[_Way]) -> tuple[str, list[_Way]]:
    """Cut a long page down to its top and what stands around the ways to act, and move these along."""
    spans = [(0, _HEAD if all(way.at is not None for way in ways) else _LONGEST_PAGE)]
    spans += sorted((max(way.at - _REACH, 0), way.at + _REACH) for way in ways if way.at is not None)
    joined = [spans[0]]
    for start, end in spans[1:]:
        if start <= joined[-1][1] + _HEAD:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))

    def moved(at: int) -> int:
        return len(before) + sum(min(end + 1, at) - start for start, end in joined if start <= at)

    passage = before + "\n".join(text[start:end] for start, end in joined)
    return passage, [way if way.at is None else way._replace(at=moved(way.at)) for way in ways]


def _offers(ways: list[_Way], claims: Claims, shared: tuple[str, ...]) -> tuple[Offer, ...]:
    offers: list[Offer] = []
    sites: list[hosts.Host | None] = []
    for way in ways:
        hops = [url for url in urls.hops(way.written) if url.host] if way.kind != "phone" else []
        if not hops:
            scheme = urls.parse(way.written).scheme
            content = () if way.kind == "phone" else (f"code-{scheme}" if scheme in _CODE_SCHEMES else "code-data",)
            offers.append(Offer(way.kind, way.written, way.written, way.label, way.at, (*way.traits, *content)))
            sites.append(None)
        hops = [url for url in hops if not url.is_guard] or hops
        for url in hops:
            route = ("carries" if url is hops[0] else "carried",) if len(hops) > 1 else ()
            # A redirect's label may show where it ends.
            label = way.label if url is hops[-1] else ""
            traits = (*way.traits, *route, *targets.traits(url), *_shape(url), *claims.traits(url, label, way.at))
            offers.append(Offer(way.kind, url.text, way.written, way.label, way.at, traits))
            sites.append(hosts.describe(url.host))
    # What an address only carries may be a decoy, so it vouches for nothing beside it.
    direct = {site for site, offer in zip(sites, offers, strict=True) if site and "carried" not in offer.traits}
    issuers = {site.site for site in direct if claims.is_issuer(site)}
    beside = "beside-brand" if any(map(brands.owner_of, issuers)) else "beside-issuer"
    shared += ("page-has-address",) * any(sites) + ("page-has-phone",) * any(way.kind == "phone" for way in ways)
    apart = [(beside,) if issuers and not (site and site.site in issuers) else () for site in sites]
    return tuple(replace(offer, traits=offer.traits + shared + more) for offer, more in zip(offers, apart, strict=True))


def _shape(url: urls.Url) -> Iterator[str]:
    host = hosts.describe(url.host)
    if url.path in ("", "/") and not url.rest:
        yield "front-page"
    if not host.kind and "-" in host.owner:
        yield "owner-hyphenated"
    if not host.kind and any(map(str.isdigit, host.owner)):
        yield "owner-numbered"
    if host.subdomains:
        yield "www" if host.subdomains == ("www",) else "subdomain"


def _phone_traits(phone: Phone, text: str) -> Iterator[str]:
    if _TOLL_FREE.fullmatch(phone.number):
        yield "toll-free"
    if not _PLAIN_PHONE.fullmatch(phone.written):
        yield "phone-oddly-written"
    if text.count(phone.written) > 1:
        yield "phone-repeated"


def _page_traits(page: Page, passage: str) -> Iterator[str]:
    if len(passage) < _LITTLE_TEXT:
        yield "page-bare"
    if page.blurred:
        yield "page-blurred"
    if sum(char > "\u2e80" for char in passage[:100:5]) > 3:
        yield "page-not-alphabetic"  # where a name on the page says little about a domain's spelling


def _disguises(page: Page, text: str, offers: Sequence[Offer]) -> Iterator[str]:
    if page.lettering != "text":
        yield page.lettering
    if letters.count_disguised(page.text[:_LONGEST_PAGE]) > 1:
        yield "letters"
    if len(page.hidden_text.strip()) > _LITTLE_TEXT:
        yield "hidden-text"
    if any(code.drawn in ("pieces", "characters") for code in page.codes):
        yield "odd-code"
    if len(text) > _MUCH_TEXT:
        yield "much-text"
    if sum("brand" in offer.traits or "public" in offer.traits for offer in offers) > 2:
        yield "honest-links"
    if page.number > 2:
        yield "late-page"
    if any("phone-oddly-written" in offer.traits for offer in offers):
        yield "odd-number"
