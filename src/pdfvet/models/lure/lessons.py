"""What a user has taught the model: sketches of labelled pages, each of which decides for those that are like it.

A lesson reaches no further than its likeness, so a wrong one cannot spoil the verdicts on other documents.
"""

import io
import zipfile
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdfvet import hosts, urls
from pdfvet.errors import ModelError
from pdfvet.models.lure.network import Floats
from pdfvet.models.lure.reader import Read
from pdfvet.report import Offer

Sketch = NDArray[np.float32]

WIDTH = 1024
ALIKE = 0.35  # the likeness from which two pages count as one campaign; unrelated ones come to about 0.05
SURE = 3.0  # the log-odds that a lesson gives
PHONE, VOUCHED_FOR, STRANGER = range(3)
_TARGET_SHARE = 0.15
_VOUCHING = frozenset(
    {
        "brand-agrees",
        "owner-heads",
        "owner-whole",
        "owner-words",
        "recipients-own",
        "public",
        "service",
        "local",
        "code-data",
    }
)
_FORMAT = 1


def sketch(read: Read, number: int) -> Sketch:
    """Return a short vector for an offer's words and target. The product of two is their likeness, up to 1."""
    _, wide, _, _, host, path = read.views.spans(number, read.places[number])
    runs = read.views.wording.runs()[:2]
    words, target = _project(runs[:, wide[0] : wide[1]]), _project(runs[:, host[0] : path[1]] ^ np.uint32(0x5555))
    return _unit((1 - _TARGET_SHARE) ** 0.5 * words + _TARGET_SHARE**0.5 * target)


def standing(offer: Offer) -> int:
    """Sort an offer, so that a lure which copies an honest page teaches nothing against the original."""
    is_vouched_for = not _VOUCHING.isdisjoint(offer.traits) and "label-lies" not in offer.traits
    return PHONE if offer.kind == "phone" else VOUCHED_FOR if is_vouched_for else STRANGER


def destination(offer: Offer) -> int:
    """Return a number for where an offer leads. An honest page excuses only those that lead to the same place."""
    url = urls.parse(offer.target)
    is_anyones = not url.host or hosts.describe(url.host).kind not in ("", "public", "service")
    place = (url.host + url.path if url.host else offer.target) if is_anyones else url.host
    return zlib.crc32(" ".join([place, *sorted(offer.traits)]).encode("utf-8", "replace"))


class Lessons(NamedTuple):
    """Arrays with an entry for each lesson."""

    files: NDArray[np.str_]  # the SHA-256 of the file that it came from
    is_lure: NDArray[np.bool_]
    sketches: Sketch
    reaches: Floats  # the least likeness at which it applies
    standings: NDArray[np.int64]
    destinations: NDArray[np.int64]

    @classmethod
    def unpack(cls, data: bytes) -> "Lessons":
        """Read what `pack` gave."""
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as saved:
                if saved["format"] != _FORMAT:
                    raise ModelError("its lessons about lures are of a newer format. Upgrade pdfvet")
                lessons = cls(*(saved[name] for name in cls._fields))
            count = len(lessons.files)
            kinds = "".join(array.dtype.kind for array in lessons)
            if kinds != "Ubffii" or [each.shape for each in lessons] != [
                *[(count,)] * 2,
                (count, WIDTH),
                *[(count,)] * 3,
            ]:
                raise ValueError("the arrays do not fit together")
        except (ValueError, KeyError, OSError, EOFError, TypeError, zipfile.BadZipFile) as error:
            raise ModelError(f"its lessons about lures are damaged ({error})") from error
        return lessons._replace(sketches=lessons.sketches.astype(np.float32))

    def pack(self) -> bytes:
        """Return them as the bytes of an .npz file."""
        arrays = self._replace(sketches=self.sketches.astype(np.float16))._asdict()
        np.savez(packed := io.BytesIO(), format=_FORMAT, **arrays)
        return packed.getvalue()

    def accuse(self, offer: Offer) -> NDArray[np.bool_]:
        """Mark the lures that count against this offer, if it is like them."""
        its = standing(offer)
        fits: NDArray[np.bool_] = (self.standings == its) | ((self.standings == VOUCHED_FOR) & (its == STRANGER))
        return self.is_lure & fits

    def correct(self, odds: Floats, read: Read, offers: Sequence[Offer]) -> Floats:
        """Return the offers' log-odds, changed where a lesson applies. The likest one decides."""
        odds = odds.copy()
        for number, offer in enumerate(offers):
            likeness = self.sketches @ sketch(read, number)
            applies = self.accuse(offer) | (~self.is_lure & (self.destinations == destination(offer)))
            if (applies := applies & (likeness >= self.reaches)).any():
                is_lure = self.is_lure[np.argmax(likeness * applies)]
                odds[number] = max(odds[number], SURE) if is_lure else min(odds[number], -SURE)
        return odds


def _project(buckets: NDArray[np.uint32]) -> Sketch:
    distinct = np.unique(buckets).astype(np.intp)
    return _unit(np.bincount(distinct % WIDTH, distinct // WIDTH % 2 * 2 - 1, WIDTH).astype(np.float32))


def _unit(vector: Sketch) -> Sketch:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)
