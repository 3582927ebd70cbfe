"""The first stage of the model: from the words around each way to act to a few scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdfvet.models.lure.views import NEAR, VIEWS, Views, scale
from pdfvet.report import Pitch

# "best" is the most lure-like passage anywhere in the pitch, which padding cannot thin out.
SCORES = (*VIEWS, "best", "length")
_NEAR, _CALL = VIEWS.index("near"), VIEWS.index("call")
_COLUMNS = np.arange(len(VIEWS))


class Read(NamedTuple):
    """What the words of one pitch come to."""

    views: Views
    sums: NDArray[np.float32]  # of the weights before each character, with a column for each view
    places: list[int]  # of each offer; where that is not known, the place of the best passage
    scores: NDArray[np.float64]  # a row for each offer, in the order of SCORES


class WordWeights(NamedTuple):
    """The weights of runs of letters and of pieces of words, with a column for each view."""

    runs: NDArray[np.float16]
    pieces: NDArray[np.float16]
    slots: NDArray[np.uint32]

    def read(self, pitch: Pitch) -> Read:
        """Score the passages of each offer."""
        views = Views.of(pitch)
        wording, length = views.wording, views.wording.spans[0][1]
        weights = self.runs.take(wording.runs(), 0).astype(np.float32).sum(0)
        weights += self.pieces.take(wording.pieces(self.slots), 0)
        sums = np.zeros((len(weights) + 1, len(VIEWS)), np.float32)
        np.cumsum(weights, 0, out=sums[1:])
        width = min(sum(NEAR), length)
        passages = sums[width : length + 1, _NEAR] - sums[: length + 1 - width, _NEAR]
        best = int(passages.argmax())
        places = [best + NEAR[0] if place is None else place for place in views.places]
        spans = np.array([views.spans(number, place) for number, place in enumerate(places)])
        starts, ends = spans[..., 0], spans[..., 1]
        scores = np.empty((len(places), len(SCORES)))
        scores[:, : len(VIEWS)] = (sums[ends, _COLUMNS] - sums[starts, _COLUMNS]) * scale(ends - starts)
        scores[:, _CALL] *= [offer.kind == "phone" for offer in pitch.offers]
        scores[:, -2:] = passages[best] * scale(width), np.log(min(length, 600) + 20) - 5
        return Read(views, sums, places, scores)
