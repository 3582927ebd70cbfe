"""The passages by which each way to act is judged."""

import re
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from pdfvet import hosts, letters, urls
from pdfvet.models.lure.wording import Wording
from pdfvet.report import Offer, Pitch

# Each has its own weights. "call" reads the same passage as "wide", but has learned from telephone numbers alone.
VIEWS = ("near", "wide", "call", "label", "host", "path")
NEAR, WIDE = (110, 50), (380, 220)  # characters before and after a way to act
_LONGEST_PATH = 60
_RESERVED = re.compile(rf"\b(?:{'|'.join(hosts.RESERVED_ENDINGS)}|www)\b")
_CARRIED = re.compile(r"(?:https?:|//).*", re.IGNORECASE)  # it is judged as an offer of its own, and may be a decoy
_TOKEN = re.compile(r"[^\s/=&?#]*@[^\s/&]*|(?=[A-Za-z]*\d)[A-Za-z0-9]+")

Span = tuple[int, int]


class Views(NamedTuple):
    """A pitch as one row of characters."""

    wording: Wording
    places: list[int | None]  # of each offer

    @classmethod
    def of(cls, pitch: Pitch) -> "Views":
        """Lay out the page's text, and after it each offer's label, host and path."""
        wording = Wording(pitch.text, [text for offer in pitch.offers for text in _own_words(offer)])
        return cls(wording, [None if offer.at is None else wording.place(offer.at) for offer in pitch.offers])

    def spans(self, number: int, place: int) -> list[Span]:
        """Return the passage of each view, for the offer of this number if it stands at this place."""
        near, wide = (self._around(place, *reach) for reach in (NEAR, WIDE))
        return [near, wide, wide, *self.wording.spans[1 + 3 * number : 4 + 3 * number]]

    def _around(self, place: int, before: int, after: int) -> Span:
        # At either end of the text, the passage grows the other way.
        end = self.wording.spans[0][1]
        start = max(min(place - before, end - before - after), 0)
        return start, min(start + before + after, end)


def scale(lengths: NDArray[np.intp] | int) -> NDArray[np.float64]:
    """Return the factors for the sums over passages of these lengths, which make long and short ones comparable."""
    return (lengths + 20) ** -0.5  # type: ignore[return-value]


def _own_words(offer: Offer) -> tuple[str, str, str]:
    """Return the words of the label, the host and the path. Endings, serial numbers and addresses are left out."""
    url = urls.parse(offer.target)
    if not url.host:
        return "", "", ""
    host = hosts.describe(url.host)
    name = _RESERVED.sub("", " ".join([*host.subdomains[-4:], host.owner]))
    tail = _CARRIED.sub("", letters.tidy(unquote((url.path + url.rest)[:300])))
    path = _RESERVED.sub("", _TOKEN.sub("0", tail))[:_LONGEST_PATH]
    return "" if "." in offer.label.strip(". ") else offer.label[:_LONGEST_PATH], name, path
