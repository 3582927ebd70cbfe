"""LightGBM's text format to flat arrays of nodes."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pdfvet.errors import ModelError

Matrix = NDArray[np.float64]
Indices = NDArray[np.int64]

# Bits of `decision_type`, from LightGBM's tree.h. Categories and "zero is unknown" are never trained here.
_UNKNOWN_GOES_LEFT, _KNOWS_UNKNOWN = 2, 8
_ZERO = float(np.float32(1e-35))
_OBJECTIVES = {b"binary sigmoid:1": True, b"regression": False}


@dataclass(frozen=True)
class Nodes:
    """All trees of an ensemble. The splits are numbered first, and the leaves after them."""

    width: int
    logistic: bool  # the leaves add up to log-odds, and not to the score itself
    roots: Indices
    # For each split:
    feature: Indices
    threshold: Matrix  # a value goes left if it is at most this
    unknown_left: NDArray[np.bool_]
    children: Indices  # left, right
    # For each leaf:
    value: Matrix
    # For each node:
    training_rows: Indices

    @classmethod
    def parse(cls, text: bytes, width: int) -> Self:
        """Read an ensemble with `width` inputs and one output, and refuse anything that is not a set of trees."""
        lines = defaultdict[str, list[bytes]](list)
        for line in text.split(b"\n"):
            key, _, values = line.partition(b"=")
            lines[key.decode("latin-1")].append(values)

        def field(name: str, kind: Any = np.int64) -> NDArray[Any]:
            joined = b" ".join(lines[name]).strip()
            try:
                return np.fromstring(joined, kind, sep=" ")
            except (ValueError, DeprecationWarning):
                raise ModelError(f"its {name} is not a list of numbers") from None

        objective = b" ".join(lines["objective"]).strip()
        _require(text.endswith(b"\nend of trees\n") and objective in _OBJECTIVES and field("num_class").tolist() == [1])
        if field("max_feature_idx").tolist() != [width - 1]:
            raise ModelError(f"it does not have {width} inputs")
        leaves, value = field("num_leaves"), field("leaf_value", float)
        _require(len(leaves) and leaves.min() > 0 and leaves.max() <= leaves.sum() == len(value))
        splits = leaves - 1
        feature, threshold, kind = field("split_feature"), field("threshold", float), field("decision_type")
        left, right = field("left_child"), field("right_child")
        rows = np.concatenate([field("internal_count"), field("leaf_count")])
        _require(all(len(each) == splits.sum() for each in (feature, threshold, kind, left, right)))
        _require(not (kind & ~(_UNKNOWN_GOES_LEFT | _KNOWS_UNKNOWN)).any() and not field("is_linear").any())
        _require(((feature >= 0) & (feature < width)).all() and np.isfinite(value).all())
        _require(len(rows) == len(feature) + len(value) and not np.isnan(threshold).any())

        # In the text, each tree numbers its splits 0, 1, 2... and its leaves -1, -2, -3...
        first_split, first_leaf = np.cumsum(splits) - splits, len(feature) + np.cumsum(leaves) - leaves
        local, tree = np.array([left, right]), np.arange(len(leaves)).repeat(splits)
        children = np.where(local >= 0, first_split[tree] + local, first_leaf[tree] + ~local)
        roots = np.where(splits > 0, first_split, first_leaf)
        _require(((local >= -leaves[tree]) & (local < splits[tree]) & (children > np.arange(len(feature)))).all())
        _require((np.bincount(np.concatenate([roots, *children])) == 1).all())
        # A split that saw no unknown value in training takes one as 0.
        unknown_left = np.where(kind & _KNOWS_UNKNOWN, kind & _UNKNOWN_GOES_LEFT > 0, threshold >= 0)
        # LightGBM takes all values this near 0 as 0.
        near_zero = np.where(threshold < 0, np.nextafter(-_ZERO, -1), _ZERO)
        threshold = np.where(np.abs(threshold) <= _ZERO, near_zero, threshold)
        return cls(width, _OBJECTIVES[objective], roots, feature, threshold, unknown_left, children, value, rows)

    def goes_left(self, row: Matrix) -> NDArray[np.bool_]:
        """Return the way that one row of inputs takes at each split."""
        values = row[self.feature]
        return np.where(np.isnan(values), self.unknown_left, values <= self.threshold)

    def total(self, row: Matrix) -> float:
        """Walk all trees with one row of inputs, and add up the leaves in order, as LightGBM does."""
        splits, nodes = len(self.feature), self.roots.copy()
        following = np.where(self.goes_left(row), self.children[0], self.children[1])
        while (is_split := nodes < splits).any():
            nodes[is_split] = following[nodes[is_split]]
        return float(self.value[nodes - splits].cumsum()[-1])

    def levels(self) -> list[Indices]:
        """Return the splits at each depth, from the roots down."""
        levels, nodes = [], self.roots
        while len(nodes := nodes[nodes < len(self.feature)]):
            levels.append(nodes)
            nodes = self.children[:, nodes].ravel()
        return levels


def _require(sound: object) -> None:
    if not sound:
        raise ModelError("its trees are malformed")
