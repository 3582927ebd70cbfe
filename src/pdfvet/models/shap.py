"""How much each input pushed one score: SHAP values, equal to LightGBM's `pred_contrib`."""

import numpy as np

from pdfvet.models.nodes import Matrix, Nodes


def contributions(nodes: Nodes, inputs: Matrix) -> Matrix:
    """Return each input's SHAP value for one row.

    A leaf is reached with a chance that has one factor for each input: 1 or 0 if the input is given, and the share of
    training rows that went the leaf's way if it is not. The Shapley value of such a product is the integral of a
    polynomial (Owen, 1972), which a few Gauss-Legendre points give exactly.
    """
    shape, levels = (len(nodes.training_rows), nodes.width), nodes.levels()
    follows, share = np.ones(shape, bool), np.ones(shape)
    goes_left = nodes.goes_left(inputs)
    rows = np.maximum(nodes.training_rows, 1e-9)
    for level in levels:
        for side, child in enumerate(nodes.children[:, level]):
            follows[child], share[child] = follows[level], share[level]
            follows[child, nodes.feature[level]] &= goes_left[level] != side
            share[child, nodes.feature[level]] *= rows[child] / rows[level]
    share = share[len(nodes.feature) :]
    gain = follows[len(nodes.feature) :] - share
    pushes = np.zeros(nodes.width)
    points, weights = np.polynomial.legendre.leggauss(min(len(levels), nodes.width) // 2 + 1)
    for point, weight in zip((points + 1) / 2, weights / 2, strict=True):
        factors = share + point * gain
        pushes += weight * np.einsum("l,li->i", nodes.value * factors.prod(axis=1), gain / factors)
    return pushes
