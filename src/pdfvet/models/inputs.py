"""What each system's trees see of a row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdfvet.features import COLUMNS, PAPER_COLUMNS
from pdfvet.models.trees import Matrix


@dataclass(frozen=True)
class Inputs:
    required: tuple[str, ...]
    # Takes the columns by name and gives the inputs by name. It is written with arithmetic alone, so that it serves
    # one row of floats and whole columns of a matrix alike.
    derive: Callable[[dict[str, Any]], dict[str, Any]]

    @property
    def names(self) -> list[str]:
        return list(self.of_row([0.0] * len(COLUMNS)))

    def of_row(self, row: Sequence[float]) -> dict[str, float]:
        return self.derive(dict(zip(COLUMNS, row, strict=True)))

    def of_matrix(self, rows: Matrix) -> Matrix:
        return np.column_stack(list(self.derive(dict(zip(COLUMNS, rows.T, strict=True))).values()))


PAPER_INPUTS = Inputs(PAPER_COLUMNS, lambda row: {name: row[name] for name in PAPER_COLUMNS})
