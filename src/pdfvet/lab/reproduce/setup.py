"""A run's options, and the data and systems that its experiments share."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from pdfvet.features import PAPER_COLUMNS
from pdfvet.lab import datasets
from pdfvet.lab.metrics import measure
from pdfvet.lab.reproduce.results import Results, rates
from pdfvet.lab.training import PAPER_SETTINGS, fit_system
from pdfvet.models import Model
from pdfvet.tables import Matrix, Table, concatenate, read_labelled

Systems = dict[str, Model]
Scores = tuple[Matrix, Matrix | None]  # malicious, evasive


@dataclass(frozen=True)
class Setup:
    """A run's options."""

    out: Path
    data: Path | None
    seed: int
    epochs: int
    generated_rows: int
    university: Path | None = None
    generated: Path | None = None
    benign: Path | None = None

    @property
    def split(self) -> datasets.PaperSplit:
        """The paper's split."""
        return _split(self.data)

    @property
    def systems(self) -> Systems:
        """The four systems, fitted afresh to the paper's training rows."""
        return _systems(self.data, self.seed)

    def files(self, name: str) -> list[Path]:
        """A data set's files, or the one that was given in their place."""
        supplied = {"university": self.university, "generated": self.generated}.get(name)
        return [supplied] if supplied else datasets.files(name, self.data)

    def load(self, name: str) -> Table:
        """A data set's labelled rows."""
        return concatenate(map(read_labelled, self.files(name)))


_split = cache(datasets.paper_split)


@cache
def _systems(data: Path | None, seed: int) -> Systems:
    return fit_systems(_split(data).train, seed)


def fit_systems(train: Table, seed: int) -> Systems:
    """Fit the paper's four systems."""
    return {name: fit_system(name, train.rows, train.labels, train.evasive, seed=seed) for name in PAPER_SETTINGS}


def inputs(table: Table) -> Matrix:
    """The paper's 20 columns."""
    return table.rows[:, : len(PAPER_COLUMNS)]


def evasive_flags(table: Table) -> Matrix:
    """The evasion labels; 0 where the table has none."""
    return np.zeros(len(table)) if table.evasive is None else table.evasive


def measure_systems(results: Results, name: str, systems: Systems, test: Table, *, curves: bool = False) -> None:
    """Record each system's figures on `test` as the table `name`."""
    record(results, name, {system: model.score(test.rows) for system, model in systems.items()}, test, curves=curves)


def record(results: Results, name: str, scores: dict[str, Scores], test: Table, *, curves: bool = False) -> None:
    """Record the figures of each system's scores on `test` as the table `name`."""
    for system, (malicious, evasive) in scores.items():
        results.add(name, system, "malicious", rates(measure(test.labels, malicious)))
        if evasive is not None and test.evasive is not None and not np.isnan(test.evasive).any():
            results.add(name, system, "evasive", rates(measure(test.evasive, evasive)))
        if curves and 0 < test.labels.sum() < len(test):
            results.add_curve(name, system, test.labels, malicious)
    results.note(name, f"Tested on {len(test):,} rows, {test.labels.sum():,} of them malicious.")
