"""How much each input pushed one score: SHAP values, equal to LightGBM's `pred_contrib`."""

import numpy as np

from pdfvet.models.nodes import Matrix, Nodes


class Explainer:
    """Keeps what is the same for all rows: for each leaf, the inputs that are asked on the way to it."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes, self._levels = nodes, nodes.levels()
        shape, rows = (len(nodes.training_rows), nodes.width), np.maximum(nodes.training_rows, 1e-9)
        share, is_asked = np.ones(shape), np.zeros(shape, bool)
        for level in self._levels:
            for child in nodes.children[:, level]:
                share[child], is_asked[child] = share[level], is_asked[level]
                share[child, nodes.feature[level]] *= rows[child] / rows[level]
                is_asked[child, nodes.feature[level]] = True
        is_asked[: len(nodes.feature)] = False
        self._asked = np.flatnonzero(is_asked)
        self._share = share.ravel()[self._asked]
        leaves, self._input = np.divmod(self._asked, nodes.width)
        leaves, self._starts, self._counts = np.unique(leaves, return_index=True, return_counts=True)
        self._value = nodes.value[leaves - len(nodes.feature)]

    def contributions(self, inputs: Matrix) -> Matrix:
        """Return each input's SHAP value for one row.

        A leaf is reached with a chance that has one factor for each input: 1 or 0 if the input is given, and the share
        of training rows that went the leaf's way if it is not. The Shapley value of such a product is the integral of
        a polynomial (Owen, 1972), which a few Gauss-Legendre points give exactly.
        """
        nodes = self._nodes
        if not len(self._asked):
            return np.zeros(nodes.width)
        follows, goes_left = np.ones((len(nodes.training_rows), nodes.width), bool), nodes.goes_left(inputs)
        for level in self._levels:
            follows[nodes.children[:, level]] = follows[level]
            not_taken = nodes.children[goes_left[level].astype(int), level]
            follows[not_taken, nodes.feature[level]] = False
        gain = follows.ravel()[self._asked] - self._share
        pushes = np.zeros(len(gain))
        points, weights = np.polynomial.legendre.leggauss(self._counts.max() // 2 + 1)
        for point, weight in zip((points + 1) / 2, weights / 2, strict=True):
            factors = self._share + point * gain
            chances = np.multiply.reduceat(factors, self._starts)
            pushes += (weight * self._value * chances).repeat(self._counts) / factors
        return np.bincount(self._input, pushes * gain, nodes.width).astype(float)
