"""Learn the weights of words: one linear model for each view of a way to act."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.svm import LinearSVC

from pdfvet.models.lure.reader import WordWeights
from pdfvet.models.lure.views import VIEWS, Views, scale
from pdfvet.models.lure.wording import BUCKET_BITS
from pdfvet.report import Pitch

_SHARES = (1, 0.5, 0.25)  # of runs of letters, pieces of words, and the pieces' meanings
_COST = 2.0


class Example(NamedTuple):
    """One way to act, and whether it is a lure's."""

    pitch: Pitch
    number: int
    is_bait: bool
    fold: int


class WordLearner:
    """Counts the examples' words once, and fits them for any choice of folds.

    `kinship` has a row for each piece of a word, from 1, that says how near it is in meaning to some common ones.
    """

    def __init__(self, examples: Sequence[Example], slots: NDArray[np.uint32], kinship: sparse.csr_matrix) -> None:
        self._slots, self._kinship = slots, kinship
        self._labels = np.array([each.is_bait for each in examples])
        self._folds = np.array([each.fold for each in examples])
        rows: list[list[tuple[int, NDArray[np.uint32], NDArray[np.uint32]]]] = [[] for _ in VIEWS]
        for row, (pitch, number, _, _) in enumerate(examples):
            views, is_phone = Views.of(pitch), pitch.offers[number].kind == "phone"
            runs, pieces, place = views.wording.runs(), views.wording.pieces(slots), views.places[number]
            for view, kept, (start, end) in zip(VIEWS, rows, views.spans(number, place or 0), strict=True):
                if end > start and (is_phone or view != "call"):
                    kept.append((row, runs[:, start:end].ravel(), pieces[start:end]))
        self._views = [self._count(kept) for kept in rows]

    def fit(self, without: int | None = None) -> WordWeights:
        """Fit each view. One fold may be left out."""
        runs, pieces = [], []
        for rows, counts, factors in self._views:
            chosen = self._folds[rows] != without
            weights = _fit_view(counts[chosen], self._labels[rows[chosen]]) * factors
            of_runs, of_pieces, of_meanings = np.split(weights, np.cumsum([1 << BUCKET_BITS, self._kinship.shape[0]]))
            runs.append(of_runs)
            pieces.append(of_pieces + self._kinship @ of_meanings)
            pieces[-1][0] = 0
        return WordWeights.rounded(np.array(runs).T, np.array(pieces).T, self._slots)

    def _count(
        self, kept: list[tuple[int, NDArray[np.uint32], NDArray[np.uint32]]]
    ) -> tuple[NDArray[np.intp], sparse.csr_matrix, NDArray[np.float64]]:
        """Return a view's examples, their weighted counts, and the weight that each column was given."""
        rows, runs, pieces = zip(*kept, strict=True)
        by_length = sparse.diags(scale(np.array([len(each) for each in pieces])))
        of_runs = _counts(runs, 1 << BUCKET_BITS)
        of_pieces = _counts([each[each > 0] for each in pieces], self._kinship.shape[0])
        blocks, factors = [], []
        for share, counts in zip(_SHARES, (of_runs, of_pieces, of_pieces @ self._kinship), strict=True):
            rarity = np.log((len(rows) + 1) / (np.bincount(counts.indices, minlength=counts.shape[1]) + 1))
            block = by_length @ counts @ sparse.diags(rarity)
            size = share / np.sqrt(block.multiply(block).sum() / len(rows))
            blocks.append(block * size)
            factors.append(rarity * size)
        return np.array(rows), sparse.hstack(blocks, "csr"), np.concatenate(factors)


def _fit_view(counts: sparse.csr_matrix, labels: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Fit a linear model that holds back less on the columns that lean to one side. It changes `counts`."""
    of_lure = np.repeat(labels, np.diff(counts.indptr))
    lures, honest = (np.bincount(counts.indices[side], minlength=counts.shape[1]) for side in (of_lure, ~of_lure))
    leaning = np.abs(np.log((lures + 2) / (honest * lures.sum() / honest.sum() + 2))) ** 0.5 + 0.1
    leaning *= np.linalg.norm(counts.data) / np.linalg.norm(counts.data * leaning[counts.indices])
    counts.data *= leaning[counts.indices]
    model = LinearSVC(C=_COST, dual=True, tol=0.1, class_weight="balanced", random_state=0)
    return model.fit(counts, labels).coef_[0] * leaning  # type: ignore[no-any-return]


def _counts(rows: Sequence[NDArray[np.uint32]], width: int) -> sparse.csr_matrix:
    columns = np.concatenate(rows)
    counts = sparse.csr_matrix((np.ones(len(columns)), columns, np.cumsum([0, *map(len, rows)])), (len(rows), width))
    counts.sum_duplicates()
    return counts
