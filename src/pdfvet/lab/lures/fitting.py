"""Fit the lure model, and choose its threshold on documents that each fit has not seen.

The words are fitted once without each fold. The network learns from the scores of the folds that were left out, so it
trusts the words only as far as they carry over to another author.
"""

import warnings
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from pdfvet.lab.lures.words import Example, WordLearner
from pdfvet.models.lure.model import Weights, evasion_scores, traits_of
from pdfvet.models.lure.network import Floats, Network, inputs
from pdfvet.models.lure.reader import WordWeights
from pdfvet.report import Pitch

HONEST_RATE = 0.015  # the false alarms that the threshold allows on the written look-alikes
_MOST_EXAMPLES = 6  # offers of one document that the words are fitted to
_MEMBERS = 4
_SETTINGS = {"hidden_layer_sizes": (24,), "alpha": 0.06, "max_iter": 15, "learning_rate_init": 0.01, "batch_size": 512}
_RAREST_TRAIT = 8


class Sample(NamedTuple):
    """One document to learn from."""

    pitches: tuple[Pitch, ...]
    baits: tuple[int, ...]  # in a lure, the numbers of the offers on its page that it is there for
    fold: int
    origin: str  # "written", "real", or the way in which one of those was changed
    language: str = ""
    name: str = ""
    is_lure: bool = False
    weight: float = 1
    teaches_words: bool = True
    is_evasive: bool = False
    is_independent: bool = True  # written without sight of the model, so that it may measure it


class Fit(NamedTuple):
    """A model, and the log-odds that each sample got from the fit that left its fold out."""

    weights: Weights
    odds: Floats


def fit(samples: Sequence[Sample], slots: NDArray[np.uint32], kinship: sparse.csr_matrix) -> Fit:
    """Fit both stages and the second answer."""
    learner = WordLearner(_examples(samples), slots, kinship)
    blind = {fold: learner.fit(fold) for fold in sorted({sample.fold for sample in samples})}
    rows = _Rows(samples, blind)
    odds = np.full(len(samples), -np.inf)
    for fold in blind:
        np.maximum.at(odds, rows.owners[rows.folds == fold], rows.answer(rows.fit(without=fold), fold))
    threshold = _threshold(samples, odds)
    network = rows.fit()
    network = network._replace(output_bias=network.output_bias - threshold)
    return Fit(Weights(learner.fit(), network, _fit_evasion(samples, blind)), odds - threshold)


def _examples(samples: Sequence[Sample]) -> list[Example]:
    random, examples = Random(0), []
    for sample in (sample for sample in samples if sample.teaches_words):
        offers = [(pitch, number) for pitch in sample.pitches for number in sample.baits or range(len(pitch.offers))]
        chosen = random.sample(offers, min(len(offers), _MOST_EXAMPLES))
        examples += [Example(pitch, number, sample.is_lure, sample.fold) for pitch, number in chosen]
    return examples


class _Rows:
    """The network's inputs: a row for each offer."""

    def __init__(self, samples: Sequence[Sample], blind: dict[int, WordWeights]) -> None:
        pitches = [(owner, pitch) for owner, sample in enumerate(samples) for pitch in sample.pitches]
        offers = [(owner, number, offer) for owner, pitch in pitches for number, offer in enumerate(pitch.offers)]
        self._scores = np.concatenate([blind[samples[owner].fold].read(pitch).scores for owner, pitch in pitches])
        self._traits = [traits_of(offer) for _, _, offer in offers]
        self.owners = np.array([owner for owner, _, _ in offers])
        self.folds = np.array([sample.fold for sample in samples])[self.owners]
        self._labels = np.array([number in samples[owner].baits for owner, number, _ in offers])
        # Of a lure's other offers, only a brand's own links are surely harmless.
        is_honest = [not samples[owner].is_lure or "brand" in offer.traits for owner, _, offer in offers]
        counts = self._labels | is_honest
        crowd = np.maximum(np.bincount(self.owners, counts), 1)[self.owners]
        self._weights = counts * np.array([sample.weight for sample in samples])[self.owners] / np.sqrt(crowd)

    def fit(self, without: int | None = None) -> Network:
        chosen = np.flatnonzero((self.folds != without) & (self._weights > 0))
        traits = [self._traits[row] for row in chosen]
        return _fit_network(self._scores[chosen], traits, self._labels[chosen], self._weights[chosen])

    def answer(self, network: Network, fold: int) -> Floats:
        chosen = np.flatnonzero(self.folds == fold)
        return network.answer(self._scores[chosen], [self._traits[row] for row in chosen])


def _fit_network(
    scores: Floats, traits: Sequence[Sequence[str]], labels: NDArray[np.bool_], weights: Floats
) -> Network:
    """Fit several small networks, and join them into one that gives their mean."""
    names, counts = np.unique([name for each in traits for name in each], return_counts=True)
    columns = {str(name): column for column, name in enumerate(names[counts >= _RAREST_TRAIT])}
    rows = inputs(scores, traits, columns).astype(np.float32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        members = [
            MLPClassifier(random_state=seed, **_SETTINGS).fit(rows, labels, sample_weight=weights)
            for seed in range(_MEMBERS)
        ]
    return Network(
        columns,
        np.hstack([member.coefs_[0] for member in members]).astype(float),
        np.hstack([member.intercepts_[0] for member in members]).astype(float),
        np.hstack([member.coefs_[1][:, 0] for member in members]).astype(float) / _MEMBERS,
        float(np.mean([member.intercepts_[1] for member in members])),
    )


def _fit_evasion(samples: Sequence[Sample], blind: dict[int, WordWeights]) -> Network:
    lures = [sample for sample in samples if sample.baits]
    scores = [evasion_scores(blind[each.fold].read(each.pitches[0]), each.baits[0]) for each in lures]
    signs, labels = [each.pitches[0].disguises for each in lures], np.array([each.is_evasive for each in lures])
    return _fit_network(np.concatenate(scores), signs, labels, np.ones(len(lures)))


def _threshold(samples: Sequence[Sample], odds: Floats) -> float:
    """Return the lowest that keeps to the rate. Real files have no say, so that their figure stays a test."""
    is_honest = [each.origin == "written" and each.is_independent and not each.is_lure for each in samples]
    return float(np.quantile(odds[is_honest], 1 - HONEST_RATE, method="higher")) + 1e-3
