"""The first stage of the model: from the words around each way to act to a few scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdfvet.models.lure.views import VIEWS, Views, scale
from pdfvet.report import Pitch

# Beside the views come the most lure-like passages anywhere in the pitch, which padding cannot thin out.
_WIDTHS = (40, 100, 250)
SCORES = (*VIEWS, *(f"{name}-{width}" for width in _WIDTHS for name in ("best", "best-call")), "length")
_CALL = VIEWS.index("call")
_OF_CALLS = [column for column, name in enumerate(SCORES) if "call" in name]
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
        page = np.stack([sums[: length + 1, :_CALL].mean(1), sums[: length + 1, _CALL]])
        widths = [min(width, length) for width in _WIDTHS]
        passages = [(page[:, width:] - page[:, : length + 1 - width]) * scale(width) for width in widths]
        best = int(passages[1][0].argmax()) + _WIDTHS[1]
        places = [best if place is None else place for place in views.places]
        spans = np.array([views.spans(number, place) for number, place in enumerate(places)])
        starts, ends = spans[..., 0], spans[..., 1]
        scores = np.empty((len(places), len(SCORES)))
        scores[:, : len(VIEWS)] = (sums[ends, _COLUMNS] - sums[starts, _COLUMNS]) * scale(ends - starts)
        scores[:, len(VIEWS) : -1] = np.concatenate([each.max(1) for each in passages])
        scores[:, -1] = np.log(min(length, 1000) + 20) - 5
        scores[:, _OF_CALLS] *= [[offer.kind == "phone"] for offer in pitch.offers]
        return Read(views, sums, places, scores)
