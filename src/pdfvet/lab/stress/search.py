"""A score-guided attack on rows: keep whichever addition lowers the score most, round after round."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from pdfvet.lab.stress.growth import add_pieces, mimic
from pdfvet.models.trees import Matrix

Scorer = Callable[[Matrix], Matrix]

_TRIES_A_ROUND = 10


def best_mimicry(score: Scorer, payloads: Matrix, covers: Matrix, tries: int, random: Generator) -> Matrix:
    """Mimic `tries` benign files with each payload, and keep the one that scores lowest."""
    tried = mimic(payloads.repeat(tries, axis=0), random.choice(covers, len(payloads) * tries), random)
    return _lowest(score, tried, len(payloads))[0]


def search(score: Scorer, payloads: Matrix, covers: Matrix, queries: int, random: Generator) -> Matrix:
    """Return the lowest-scoring disguise that `queries` scores for each payload can find. No count ever falls."""
    best, lowest = payloads.copy(), score(payloads)
    for _ in range(max(queries // _TRIES_A_ROUND, 1)):
        tried = add_pieces(best.repeat(_TRIES_A_ROUND, axis=0), 2, random)
        # One try in each round starts afresh, or the search would stall where the score is flat.
        tried[::_TRIES_A_ROUND] = mimic(payloads, random.choice(covers, len(payloads)), random)
        found, scores = _lowest(score, tried, len(payloads))
        better = scores < lowest
        best[better], lowest[better] = found[better], scores[better]
    return best


def _lowest(score: Scorer, tried: Matrix, count: int) -> tuple[Matrix, Matrix]:
    scores = score(tried).reshape(count, -1)
    return tried.reshape(count, -1, tried.shape[1])[np.arange(count), scores.argmin(axis=1)], scores.min(axis=1)
