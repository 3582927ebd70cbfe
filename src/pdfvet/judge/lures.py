"""Pages that exist to get a link clicked, a code scanned or a number called, in words that a help desk can check."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pdfvet import hosts, urls
from pdfvet.judge.catalog import finding
from pdfvet.judge.targets import RISKS
from pdfvet.models.lure.model import THRESHOLD, LureModel, Opinion
from pdfvet.models.lure.views import VIEWS, scale
from pdfvet.report import Finding, Location, Offer, Pitch

_RULES = {"link": "lure.link", "address": "lure.link", "code": "lure.qr", "phone": "lure.phone"}
_LEADS = {"link": "its link leads to", "address": "it sends the reader to", "code": "its code leads to"}
_ABOUT_THE_TARGET = {
    **RISKS,
    "recipient-in-target": RISKS["addressed"],
    "free": "a free host",
    "shortener": "a short link",
    "shared": "where anyone can publish",
}
_EVASIONS = {
    "picture": ("evasion.drawn-words", "Its words are a picture, not text."),
    "outlines": ("evasion.drawn-words", "Its words are drawn as shapes, not text."),
    "letters": ("evasion.lookalike-letters", "Its words hold look-alike or invisible characters."),
    "odd-number": ("evasion.lookalike-letters", "Its telephone number is written so that a search misses it."),
    "hidden-text": ("evasion.padding", "It holds text that the page does not show."),
    "much-text": ("evasion.padding", "It is padded with ordinary text."),
    "honest-links": ("evasion.padding", "It is padded with links to well-known sites."),
    "late-page": ("evasion.padding", "It stands behind other pages."),
    "odd-code": ("evasion.disguised-code", "Its code is split into several pictures, or made of characters."),
}
# A sentence goes on over the end of a line if the next one begins in lower case, or within a number.
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s|$)|[。！？]|(?<!\d-)(?=\n(?![a-zà-ÿа-я]))|$)", re.DOTALL)  # noqa: RUF001
_LONGEST_QUOTE, _SHORTEST_QUOTE, _REACH = 160, 25, 600
_MOST_PER_PAGE = 20


def check_pitch(opinion: Opinion, model: LureModel) -> Iterator[Finding]:
    """Yield a finding for each target that the model flags, worst first, and then the ways in which the lure hides."""
    pitch, scores = opinion.pitch, opinion.scores
    flagged: dict[str, int] = {}
    for number in sorted((n for n, score in enumerate(scores) if score >= THRESHOLD), key=lambda n: -scores[n]):
        flagged.setdefault(pitch.offers[number].written, number)
    where = Location(page=pitch.page)
    for rank, number in enumerate(flagged.values()):
        offer = pitch.offers[number]
        message = _message(pitch, offer, _quote(opinion, number) if rank < _MOST_PER_PAGE else "")
        message += " It is like a file that was labelled malicious." * opinion.is_taught[number]
        yield replace(finding(_RULES[offer.kind], message, where, offer.written), target=offer.written)
    for sign in model.evasions(opinion, next(iter(flagged.values()))) if flagged else ():
        rule, how = _EVASIONS[sign]
        yield finding(rule, f"The lure on page {pitch.page} hides. {how}", where)


def _message(pitch: Pitch, offer: Offer, quote: str) -> str:
    says = f"says “{quote}”" if quote else ""
    shows = "shows a blurred document" if "page-blurred" in offer.traits else ""
    signs = " and ".join(filter(None, [shows, says]))
    grounds = f"it {signs}, and {_action(offer)}" if signs else _action(offer)
    return f"Page {pitch.page} looks like a lure{_claim(pitch, offer)}: {grounds}."


def _claim(pitch: Pitch, offer: Offer) -> str:
    if not pitch.sender:
        return ""
    if pitch.sender not in " ".join(pitch.text.lstrip().partition("\n")[0].split()[:5]):
        return f" that names {pitch.sender}"
    return f" in the name of {pitch.sender}" if "page-leads-with-brand" in offer.traits else f' headed "{pitch.sender}"'


def _action(offer: Offer) -> str:
    if offer.kind == "phone":
        return f"it gives the number {offer.label} to call"
    if not (host := urls.parse(offer.target).host):
        return f"its code holds {offer.target[:60]}"
    leads = _LEADS[offer.kind]
    if "label-lies" in offer.traits:
        leads = f"its link shows {offer.label[:60]} but leads to"
    elif "unasked" in offer.traits:
        leads = "it opens by itself"
    about = next((text for trait, text in _ABOUT_THE_TARGET.items() if trait in offer.traits), "")
    host = host if len(host) < 80 else hosts.describe(host).site[-80:]
    if about in (RISKS["program"], RISKS["archive"], RISKS["addressed"]):
        return f"{leads} {about} on {host}"
    return f"{leads} {host}, {about}" if about else f"{leads} {host}"


def _quote(opinion: Opinion, number: int) -> str:
    """Return the sentence near an offer whose words weigh most."""
    text, at = opinion.pitch.text, opinion.pitch.offers[number].at
    place, sums = opinion.read.views.wording.place, opinion.read.sums[:, : VIEWS.index("call")].sum(1)

    def weight(sentence: re.Match[str]) -> tuple[bool, float]:
        start, end = place(sentence.start()), place(sentence.end())
        is_whole = len(sentence[0].encode("utf-8", "replace")) >= _SHORTEST_QUOTE
        score = float((sums[end] - sums[start]) * scale(end - start))
        return is_whole and score > 0, score

    near = (each for each in _SENTENCE.finditer(text) if at is None or each.start() - _REACH < at < each.end() + _REACH)
    best = max(near, key=weight, default=None)
    quote = " ".join(re.sub("[“”]", '"', best[0]).split()) if best else ""
    return quote if len(quote) <= _LONGEST_QUOTE else f"{quote[:_LONGEST_QUOTE].rsplit(' ', 1)[0]}…"
