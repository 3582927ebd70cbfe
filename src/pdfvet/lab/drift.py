"""Compare rows with the summary of a model's training data, column by column."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdfvet.errors import PdfvetError
from pdfvet.features import COLUMNS
from pdfvet.models import Model
from pdfvet.models.trees import Matrix

MIN_ROWS = 30
_FALSE_ALARM_RATE = 0.01  # for all columns together
_SUMMARY_ERROR = 0.01  # the summary holds percentiles
_LARGEST_PULL = 0.1
_MIXES = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Shift:
    """One column: the share of rows at or below each of `values`, in training and now."""

    column: str
    values: Matrix
    training: Matrix
    recent: Matrix
    noise: float  # the distance that chance alone can give

    @property
    def distance(self) -> float:
        """Kolmogorov and Smirnov's: the widest gap between the two shares."""
        return float(np.abs(self.recent - self.training).max())

    @property
    def widest(self) -> tuple[float, float, float]:
        """The value at the widest gap, and the shares of rows above it in training and now."""
        at = np.abs(self.recent - self.training).argmax()
        return float(self.values[at]), max(1 - float(self.training[at]), 0), 1 - float(self.recent[at])

    def medians(self) -> tuple[float, float]:
        """The median in training, and now."""
        before, now = (float(self.values[np.argmax(shares >= 0.5)]) for shares in (self.training, self.recent))
        return before, now

    def moved(self, threshold: float) -> bool:
        """Whether the distance reaches the threshold, and is more than chance."""
        return self.distance >= max(threshold, self.noise)


@dataclass(frozen=True)
class Drift:
    """How some rows differ from a model's training rows."""

    shifts: list[Shift]  # the largest first
    malicious_mix: float  # the share of malicious rows in the training data that they were compared with
    skipped: list[str]  # columns that the training data has, and too few of the rows


def compare(model: Model, rows: Matrix) -> Drift:
    """Compare with the mix of benign and malicious training rows that is closest to `rows`.

    Traffic is mostly benign and training data is not, so against all of it every column would seem to have moved.
    """
    if not model.reference:
        raise PdfvetError("the model folder holds no summary of its training data: train it again")
    if len(rows) < MIN_ROWS:
        raise PdfvetError(f"drift needs at least {MIN_ROWS} rows, and has {len(rows)}")
    candidates: list[list[Shift]] = []  # for each column, one for each mix
    skipped = []
    for column, values in zip(COLUMNS, rows.T, strict=True):
        classes = [model.reference[name][column] for name in ("benign", "malicious")]
        classes = [summary for summary in classes if summary["rows"]]
        known = values[~np.isnan(values)]
        if classes and len(known) >= MIN_ROWS:
            candidates.append(_against_mixes(column, known, classes[0], classes[-1]))
        elif classes:
            skipped.append(column)
    if not candidates:
        raise PdfvetError(f"no column of the training data has a value in {MIN_ROWS} of the rows")
    # Capped, so that the columns that moved cannot pull the mix toward themselves and away from the rest.
    pulls = [[min(shift.distance, max(_LARGEST_PULL, shift.noise)) for shift in shifts] for shifts in candidates]
    best = int(np.sum(pulls, axis=0).argmin())
    closest = sorted((shifts[best] for shifts in candidates), key=lambda shift: -shift.distance)
    return Drift(closest, float(_MIXES[best]), skipped)


def _against_mixes(column: str, known: Matrix, benign: dict[str, Any], malicious: dict[str, Any]) -> list[Shift]:
    # Some sources give whole kilobytes, which is no drift.
    known = np.sort(np.floor(known))
    own = known[np.linspace(0, len(known) - 1, 1001).astype(int)]
    values = np.unique(np.floor(np.concatenate([own, benign["values"], malicious["values"]])))
    recent = np.searchsorted(known, values, "right") / len(known)
    benign_shares, malicious_shares = (
        np.array([0, *summary["cdf"]])[np.searchsorted(np.floor(summary["values"]), values, "right")]
        for summary in (benign, malicious)
    )
    inverse_sizes = 1 / len(known) + 1 / min(benign["rows"], malicious["rows"])
    noise = math.sqrt(math.log(2 * len(COLUMNS) / _FALSE_ALARM_RATE) / 2 * inverse_sizes) + _SUMMARY_ERROR
    return [Shift(column, values, (1 - mix) * benign_shares + mix * malicious_shares, recent, noise) for mix in _MIXES]
