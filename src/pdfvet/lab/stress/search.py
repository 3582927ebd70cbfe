"""A score-guided attack on rows: keep whichever addition lowers the score most, round after round."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from pdfvet.features import COLUMNS
from pdfvet.lab.examples import at
from pdfvet.lab.stress.growth import TITLE, mimic
from pdfvet.models.trees import Matrix

Scorer = Callable[[Matrix], Matrix]

_TRIES_A_ROUND = 10
_OBJECT = ("obj", "endobj")
_STREAM = (*_OBJECT, "stream", "endstream")
# What can be added to a real file: the columns that one piece raises, and the most pieces in one step.
_PIECES = (
    (("pdfsize",), 1000),
    (_OBJECT, 300),
    (_STREAM, 100),
    ((*_STREAM, "pages"), 50),
    ((*_STREAM, "images"), 20),
    ((*_STREAM, "ObjStm"), 10),
    ((*_STREAM, "EmbeddedFile"), 3),
    ((*_OBJECT, "URI"), 20),
    (("xref", "trailer", "startxref"), 3),
    (("Acroform",), 2),
    (("OpenAction", "AA"), 10),
    ((*_OBJECT, "JS", "Javascript"), 10),
    (("Javascript",), 2),
)
_STEPS = np.array([np.isin(COLUMNS, columns) for columns, _ in _PIECES], float)
_MOST = np.array([most for _, most in _PIECES])
_PIECE_KB = 0.1


def best_mimicry(score: Scorer, payloads: Matrix, covers: Matrix, tries: int, random: Generator) -> Matrix:
    """Mimic `tries` benign files with each payload, and keep the one that scores lowest."""
    tried = mimic(payloads.repeat(tries, axis=0), random.choice(covers, len(payloads) * tries), random)
    return _lowest(score, tried, len(payloads))[0]


def search(score: Scorer, payloads: Matrix, covers: Matrix, queries: int, random: Generator) -> Matrix:
    """Return the lowest-scoring disguise that `queries` scores for each payload can find. No count ever falls."""
    best, lowest = payloads.copy(), score(payloads)
    for _ in range(max(queries // _TRIES_A_ROUND, 1)):
        tried = _add_pieces(best.repeat(_TRIES_A_ROUND, axis=0), random)
        # One try in each round starts afresh, or the search would stall where the score is flat.
        tried[::_TRIES_A_ROUND] = mimic(payloads, random.choice(covers, len(payloads)), random)
        found, scores = _lowest(score, tried, len(payloads))
        better = scores < lowest
        best[better], lowest[better] = found[better], scores[better]
    return best


def _add_pieces(rows: Matrix, random: Generator) -> Matrix:
    for _ in range(2):
        piece = random.integers(len(_PIECES), size=len(rows))
        amount = np.floor((_MOST[piece] + 1) ** random.random(len(rows)))[:, None]
        rows += _STEPS[piece] * amount
        rows[:, at("pdfsize")] += _PIECE_KB * amount
    retitled = random.random((len(rows), 1)) < 0.1
    rows[:, TITLE] = np.where(retitled, random.integers(0, 80, retitled.shape) + 0 * rows[:, TITLE], rows[:, TITLE])
    return rows


def _lowest(score: Scorer, tried: Matrix, count: int) -> tuple[Matrix, Matrix]:
    scores = score(tried).reshape(count, -1)
    return tried.reshape(count, -1, len(COLUMNS))[np.arange(count), scores.argmin(axis=1)], scores.min(axis=1)
