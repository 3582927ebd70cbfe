"""Score tree ensembles with NumPy, exactly as LightGBM does. LightGBM itself would add SciPy to every install."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pdfvet.models.leaf_table import LeafTable
from pdfvet.models.nodes import Matrix, Nodes
from pdfvet.models.shap import Explainer

__all__ = ["Matrix", "Trees"]

_ROWS_WALKED = 32  # the table takes as long to build as a hundred walks, so a scan of a few files goes without
_MANY_LEAVES = 1 << 16  # these may be too many for a table, which should come out as the model is loaded


class Trees:
    """One ensemble with one output, from LightGBM's text format. Threads and forked processes may share it."""

    def __init__(self, text: bytes, width: int) -> None:
        self.nodes = Nodes.parse(text, width)
        self._table = LeafTable(self.nodes) if len(self.nodes.value) > _MANY_LEAVES else None
        self._walks = 0

    def score_row(self, inputs: Sequence[float]) -> float:
        """Return the score of one row of inputs."""
        row = np.array(inputs, float)
        if self._table is None and self._walks < _ROWS_WALKED:
            self._walks += 1
            return self._link(self.nodes.total(row))
        return self._link(self._built_table().total(row))

    def score(self, inputs: Matrix) -> Matrix:
        """Return the score of each row of inputs."""
        return np.fromiter(map(self._link, self._built_table().totals(inputs).tolist()), float, len(inputs))

    @cached_property
    def explainer(self) -> Explainer:
        """Gives the SHAP values of rows."""
        return Explainer(self.nodes)

    def _built_table(self) -> LeafTable:
        self._table = self._table or LeafTable(self.nodes)
        return self._table

    def _link(self, total: float) -> float:
        return 1 / (1 + math.exp(min(-total, 700))) if self.nodes.logistic else total
