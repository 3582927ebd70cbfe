"""How well scores agree with labels. Rates run from 0 to 1, and are NaN where a class is absent."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

METRIC_NAMES = ("accuracy", "tpr", "tnr", "fpr", "fnr", "f1", "auc")


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


@dataclass(frozen=True)
class Metrics:
    """A confusion matrix, with the area under the ROC curve."""

    tp: int
    fp: int
    tn: int
    fn: int
    auc: float

    @property
    def rows(self) -> int:
        """How many rows were measured."""
        return self.tp + self.fp + self.tn + self.fn

    @property
    def accuracy(self) -> float:
        """The share of right answers."""
        return _ratio(self.tp + self.tn, self.rows)

    @property
    def tpr(self) -> float:
        """The share of positive rows that are flagged."""
        return _ratio(self.tp, self.tp + self.fn)

    @property
    def tnr(self) -> float:
        """The share of negative rows that are not flagged."""
        return _ratio(self.tn, self.tn + self.fp)

    @property
    def fpr(self) -> float:
        """The share of negative rows that are flagged."""
        return _ratio(self.fp, self.tn + self.fp)

    @property
    def fnr(self) -> float:
        """The share of positive rows that are missed."""
        return _ratio(self.fn, self.tp + self.fn)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and TPR."""
        return _ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn) if self.tp + self.fn else math.nan

    def to_dict(self) -> dict[str, float]:
        """Return the counts, and the rates that are defined."""
        rates = {name: round(value, 6) for name in METRIC_NAMES if not math.isnan(value := getattr(self, name))}
        return {"rows": self.rows, **rates, "tp": self.tp, "fp": self.fp, "tn": self.tn, "fn": self.fn}


def measure(labels: ArrayLike, scores: ArrayLike, threshold: float = 0.5) -> Metrics:
    """Compare labels with scores, which flag a row from `threshold` on."""
    truth, called = np.asarray(labels, bool), np.asarray(scores) >= threshold
    tn, fp, fn, tp = map(int, np.bincount(2 * truth + called, minlength=4))
    return Metrics(tp, fp, tn, fn, auc(labels, scores))


def auc(labels: ArrayLike, scores: ArrayLike) -> float:
    """Return the chance that a positive row outscores a negative one, with ties counted as half."""
    truth, values = np.asarray(labels, bool), np.asarray(scores, float)
    negatives, positives = np.sort(values[~truth]), values[truth]
    wins = np.searchsorted(negatives, positives, "left").sum() + np.searchsorted(negatives, positives, "right").sum()
    return _ratio(int(wins) / 2, len(negatives) * len(positives))


def threshold_at_fpr(negative_scores: ArrayLike, fpr: float) -> float:
    """Return the lowest threshold that at most the share `fpr` of these scores reach."""
    descending = np.sort(np.asarray(negative_scores, float))[::-1]
    allowed = int(fpr * len(descending) + 1e-9)
    return float(np.nextafter(descending[allowed], math.inf)) if allowed < len(descending) else -math.inf


def tpr_at_fpr(labels: ArrayLike, scores: ArrayLike, fpr: float) -> float:
    """Return the TPR at the lowest threshold that holds false alarms to `fpr`."""
    truth, values = np.asarray(labels, bool), np.asarray(scores, float)
    return _ratio(int((values[truth] >= threshold_at_fpr(values[~truth], fpr)).sum()), int(truth.sum()))


def wilson_interval(count: int, total: int, z: float = 1.96) -> tuple[float, float]:
    """Return the interval of the share `count / total`; at 95% by default."""
    if not total:
        return math.nan, math.nan
    centre = (count + z * z / 2) / (total + z * z)
    spread = z * math.sqrt(count * (total - count) / total + z * z / 4) / (total + z * z)
    return max(0.0, centre - spread), min(1.0, centre + spread)
