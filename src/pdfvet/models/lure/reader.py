"""The first stage of the model: from the words around each way to act to a few scores."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pdfvet.models.lure.views import VIEWS, Views, scale
from pdfvet.report import Pitch

# Beside the views come two things that padding cannot thin out: the most lure-like passage that holds the offer, and
# the most lure-like ones of some widths anywhere in the pitch.
_BEFORE, _AFTER = np.array([[50, 100, 160, 240, 340, 480]]).T, np.array([15, 60, 130, 240])
_WIDTHS = (40, 100, 250)
_PASSAGES = ("around", *(f"best-{width}" for width in _WIDTHS))
SCORES = (*VIEWS, *_PASSAGES, *(f"call-{name}" for name in _PASSAGES), "length")
STEP = 0.01  # weights are stored as whole multiples of this
_CALL = VIEWS.index("call")
_COLUMNS = np.arange(len(VIEWS))


class Read(NamedTuple):
    """What the words of one pitch come to."""

    views: Views
    sums: NDArray[np.int32]  # of the weights before each character, in steps, with a column for each view
    places: list[int]  # of each offer; where that is not known, the place of the best passage
    scores: NDArray[np.float64]  # a row for each offer, in the order of SCORES


class WordWeights(NamedTuple):
    """The weights of runs of letters and of pieces of words, with a column for each view."""

    runs: NDArray[np.int8]
    pieces: NDArray[np.int16]
    slots: NDArray[np.uint32]

    @classmethod
    def rounded(cls, runs: NDArray[np.float64], pieces: NDArray[np.float64], slots: NDArray[np.uint32]) -> Self:
        """Store fitted weights as small integers in rows of eight, which NumPy gathers and adds fastest."""
        runs, pieces = (np.pad(np.rint(each / STEP), ((0, 0), (0, 8 - len(VIEWS)))) for each in (runs, pieces))
        return cls(runs.clip(-127, 127).astype(np.int8, order="C"), pieces.astype(np.int16, order="C"), slots)

    def read(self, pitch: Pitch) -> Read:
        """Score the passages of each offer."""
        views = Views.of(pitch)
        wording, length = views.wording, views.wording.spans[0][1]
        weights = self.pieces.take(wording.pieces(self.slots), 0)
        for of_one_length in self.runs.take(wording.runs(), 0):
            weights += of_one_length
        sums = np.zeros((len(weights) + 1, weights.shape[1]), np.int32)
        weights.cumsum(0, out=sums[1:])
        page = (sums[: length + 1, 0] + sums[: length + 1, 1]) / 2
        places = [place for place in views.places if place is not None]
        if len(places) < len(views.places):
            best = int(_windows(page, _WIDTHS[1]).argmax()) + min(_WIDTHS[1], length)
            places = [best if place is None else place for place in views.places]
        spans = np.array([views.spans(number, place) for number, place in enumerate(places)])
        starts, ends = spans[..., 0], spans[..., 1]
        scores = np.zeros((len(places), len(SCORES)))
        scores[:, : len(VIEWS)] = (sums[ends, _COLUMNS] - sums[starts, _COLUMNS]) * scale(ends - starts)
        scores[:, len(VIEWS) : len(VIEWS) + len(_PASSAGES)] = _passages(page, places)
        is_phone = [[offer.kind == "phone"] for offer in pitch.offers]
        scores[:, _CALL, None] *= is_phone
        if [True] in is_phone:
            scores[:, -1 - len(_PASSAGES) : -1] = _passages(sums[: length + 1, _CALL], places) * is_phone
        scores *= STEP
        scores[:, -1] = math.log(min(length, 1000) + 20) - 5
        return Read(views, sums, places, scores)


def _passages(sums: NDArray[Any], places: list[int]) -> NDArray[np.float64]:
    """Return the scores of _PASSAGES for each place, from one view's running sums."""
    length, at = len(sums) - 1, np.array(places)[:, None, None]
    starts, ends = np.maximum(at - _BEFORE, 0), np.minimum(at + _AFTER, length)
    scores = np.empty((len(places), len(_PASSAGES)))
    scores[:, 0] = ((sums[ends] - sums[starts]) * scale(ends - starts)).max((1, 2))
    scores[:, 1:] = [_windows(sums, width).max() * scale(min(width, length)) for width in _WIDTHS]
    return scores


def _windows(sums: NDArray[Any], width: int) -> NDArray[Any]:
    width = min(width, len(sums) - 1)
    return sums[width:] - sums[: len(sums) - width]  # type: ignore[no-any-return]
