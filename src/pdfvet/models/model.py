"""The systems behind one interface."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdfvet.errors import ModelError
from pdfvet.features import COLUMNS
from pdfvet.models.frames import as_matrix
from pdfvet.models.inputs import HARDENED_INPUTS, PAPER_INPUTS, Inputs
from pdfvet.models.lure.model import LureModel
from pdfvet.models.trees import Matrix, Trees
from pdfvet.report import ModelInfo, Scores, Thresholds

# The parts of a system. ROUTED is the malware model for rows that the evasion model calls evasive.
MALICIOUS, EVASIVE, ROUTED = "malicious", "evasive", "malicious-if-evasive"


class Design(NamedTuple):
    """What a system's trees see, and which ensembles it has."""

    inputs: Inputs
    parts: tuple[str, ...]


DESIGNS = {
    "baseline": Design(PAPER_INPUTS, (MALICIOUS,)),
    "adversarial": Design(PAPER_INPUTS, (MALICIOUS,)),
    "hierarchical": Design(PAPER_INPUTS, (MALICIOUS, EVASIVE, ROUTED)),
    "multilabel": Design(PAPER_INPUTS, (MALICIOUS, EVASIVE)),
    "hardened": Design(HARDENED_INPUTS, (MALICIOUS, EVASIVE)),
}
SYSTEMS = tuple(DESIGNS)
DEFAULT_SYSTEM = "hardened"


def design_of(system: str) -> Design:
    """Look a system up by name."""
    if system not in DESIGNS:
        raise ModelError(f"unknown system {system!r}; the systems are {', '.join(SYSTEMS)}")
    return DESIGNS[system]


@dataclass(eq=False)
class Model:
    """A trained system. It scores a DataFrame by column name, or rows in the order of `columns`. NaN is unknown."""

    system: str
    parts: Mapping[str, bytes] = field(repr=False)  # in LightGBM's text format
    thresholds: Thresholds
    # How it was made: `data` (name, SHA-256 and rows of each source), `settings`, and the stated `fpr`.
    training: dict[str, Any] = field(default_factory=dict, repr=False)
    # Measurements: test set, then metric, then value.
    figures: dict[str, dict[str, float]] = field(default_factory=dict, repr=False)
    # The training rows in brief: class ("all", "benign", "malicious"), then column, then `rows`, `values` and `cdf`.
    reference: dict[str, Any] = field(default_factory=dict, repr=False)
    card: str = field(default="", repr=False)
    # The labelled rows that the user trained it on, packed, so that a later `retrain` builds on them.
    own_rows: bytes = field(default=b"", repr=False)
    # The columns that it uses beside `pdfvet.features.COLUMNS`.
    further: tuple[str, ...] = ()
    derived: int | None = field(default=None, repr=False)  # see Inputs
    # What the user has taught the lure model, packed. Without it, the shipped lure model is used as it is.
    lessons: bytes = field(default=b"", repr=False)

    def __post_init__(self) -> None:
        self.inputs = replace(design_of(self.system).inputs, further=self.further, derived=self.derived)
        trees, width = {}, len(self.inputs.names)
        for part, text in self.parts.items():
            try:
                trees[part] = Trees(text, width)
            except ModelError as error:
                raise ModelError(f"the {part} model cannot be loaded: {error}") from error
        self._malicious, self._evasive, self._routed = trees[MALICIOUS], trees.get(EVASIVE), trees.get(ROUTED)
        digest = hashlib.sha256(json.dumps(self.thresholds).encode())
        digest.update("\n".join(self.further).encode())
        for part in sorted(self.parts):
            digest.update(self.parts[part])
        digest.update(self.lessons)
        self.lure = LureModel(self.lessons)
        self.info = ModelInfo(self.system, digest.hexdigest()[:12])

    def __reduce__(self) -> tuple[Any, ...]:
        # The text is far smaller than the tables that are built from it.
        return Model, tuple(getattr(self, entry.name) for entry in fields(self))

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of a row, in order."""
        return COLUMNS + self.further

    @property
    def required_columns(self) -> tuple[str, ...]:
        """The columns that a row of a table must have a value for."""
        return self.inputs.required

    def score_row(self, row: Sequence[float]) -> Scores:
        """Return the scores of one row."""
        inputs = self._row_inputs(row)
        evasive = self._evasive.score_row(inputs) if self._evasive else None
        return Scores(self._route(evasive).score_row(inputs), evasive)

    def score(self, rows: Any) -> tuple[Matrix, Matrix | None]:
        """Return the malicious scores, and the evasive ones where the system has an evasion model."""
        inputs = self._matrix_inputs(rows)
        evasive = self._evasive.score(inputs) if self._evasive else None
        if self._routed is None or evasive is None or self.thresholds.evasive is None:
            return self._malicious.score(inputs), evasive
        routed, malicious = evasive >= self.thresholds.evasive, np.empty(len(inputs))
        malicious[routed] = self._routed.score(inputs[routed])
        malicious[~routed] = self._malicious.score(inputs[~routed])
        return malicious, evasive

    def score_malicious(self, rows: Any) -> Matrix:
        """Return the malicious scores alone, which spares most systems half the work."""
        return self.score(rows)[0] if self._routed else self._malicious.score(self._matrix_inputs(rows))

    def flags(self, rows: Any) -> NDArray[np.bool_]:
        """Mark the rows that it calls malicious."""
        return self.score_malicious(rows) >= self.thresholds.malicious

    def contributions(self, row: Sequence[float]) -> list[tuple[str, float, float]]:
        """Return each input, its value and its push toward malicious (a SHAP value), strongest first."""
        inputs = np.array(self._row_inputs(row), float)
        pushes = self._route(self.score_row(row).evasive).explainer.contributions(inputs)
        drivers = zip(self.inputs.names, inputs.tolist(), pushes.tolist(), strict=True)
        return sorted(drivers, key=lambda driver: -abs(driver[2]))

    def _row_inputs(self, row: Any) -> list[float]:
        if hasattr(row, "keys"):
            row = self._matrix({name: [value] for name, value in row.items()})[0]
        elif len(row) != len(self.columns):
            row = self._matrix([row])[0]
        return self.inputs.of_row(row)

    def _matrix_inputs(self, rows: Any) -> Matrix:
        return self.inputs.of_matrix(self._matrix(rows))

    def _matrix(self, rows: Any) -> Matrix:
        return as_matrix(rows, self.columns, self.required_columns + self.further)

    def _route(self, evasive: float | None) -> Trees:
        if self._routed and evasive is not None and self.thresholds.evasive is not None:
            return self._routed if evasive >= self.thresholds.evasive else self._malicious
        return self._malicious
