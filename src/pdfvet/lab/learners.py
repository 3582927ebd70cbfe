"""Fit one classifier, and give it as text that `pdfvet.models` can score."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdfvet.lab.metrics import measure
from pdfvet.models.trees import Matrix

Flags = NDArray[np.bool_]

TUNING_TREES, TUNING_DEPTHS, FOLDS = 500, (5, 7, 10), 5
# One thread and a fixed layout give the same trees on every run.
LIGHTGBM: dict[str, Any] = {
    "objective": "binary",
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


class Learner(StrEnum):
    """The kinds of classifier that a model folder can hold."""

    LIGHTGBM = "lightgbm"
    FOREST = "forest"


@dataclass(frozen=True)
class Tuning:
    """The outcome of a grid search."""

    trees: int
    f1_by_depth: dict[int, float]  # the mean over the folds

    @property
    def depth(self) -> int:
        """The best depth."""
        return max(self.f1_by_depth, key=self.f1_by_depth.__getitem__)


def classifier(learner: Learner, trees: int, depth: int, seed: int = 0) -> Any:
    """Return an unfitted scikit-learn classifier with the paper's settings."""
    if learner == Learner.FOREST:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(trees, max_depth=depth, random_state=seed)
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_estimators=trees, max_depth=depth, random_state=seed, **LIGHTGBM)


def tune(
    learner: Learner,
    inputs: Matrix,
    labels: Flags,
    *,
    trees: int = TUNING_TREES,
    depths: Sequence[int] = TUNING_DEPTHS,
    seed: int = 0,
    step: Callable[[], object] = lambda: None,
) -> Tuning:
    """Run the paper's 5-fold grid search on F1. `step` is called after each fit."""
    from sklearn.model_selection import StratifiedKFold

    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(inputs, labels))

    def f1(depth: int, train: Any, test: Any) -> float:
        fitted = classifier(learner, trees, depth, seed).fit(inputs[train], labels[train])
        step()
        return measure(labels[test], fitted.predict_proba(inputs[test])[:, 1]).f1

    return Tuning(trees, {depth: float(np.mean([f1(depth, *fold) for fold in folds])) for depth in depths})


def fit(learner: Learner, inputs: Matrix, labels: Flags, trees: int, depth: int, seed: int = 0) -> bytes:
    """Fit a classifier, and return its trees in LightGBM's text format."""
    fitted = classifier(learner, trees, depth, seed).fit(inputs, labels)
    return _forest_text(fitted) if learner == Learner.FOREST else booster_text(fitted.booster_)


def booster_text(*boosters: Any, digits: int | None = None) -> bytes:
    """Return the trees of LightGBM models as one, without the statistics that only training uses.

    Numbers that are cut to `digits` are quicker to load.
    """
    unused, trees = ("tree_sizes=", "split_gain=", "leaf_weight=", "internal_weight=", "internal_value="), []
    for booster in boosters:
        text = booster.model_to_string().partition("end of trees")[0]
        if digits:
            text = re.sub(r"\d+\.\d+(e[+-]\d+)?", lambda number: f"{float(number[0]):.{digits}g}", text)
        header, *own = "".join(line for line in text.splitlines(True) if not line.startswith(unused)).split("Tree=")
        trees += [tree.partition("\n")[2].rstrip() for tree in own]
    return _model_text(header.rstrip(), trees)


def _model_text(header: str, trees: list[str]) -> bytes:
    blocks = [f"Tree={number}\n{tree}\n\n\n" for number, tree in enumerate(trees)]
    return f"{header}\n{_line('tree_sizes', map(len, blocks))}\n\n{''.join(blocks)}end of trees\n".encode()


def _line(key: str, values: Any) -> str:
    return f"{key}={' '.join(map(str, values))}"


def _forest_text(forest: Any) -> bytes:
    """Write a scikit-learn forest in LightGBM's format, as a sum of each tree's share of the vote."""
    width = forest.n_features_in_
    header = [
        "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0",
        f"max_feature_idx={width - 1}\nobjective=regression",
        _line("feature_names", (f"Column_{column}" for column in range(width))),
        _line("feature_infos", ["none"] * width),
    ]
    trees = [_forest_tree(tree.tree_, len(forest.estimators_)) for tree in forest.estimators_]
    return _model_text("\n".join(header), trees)


def _forest_tree(tree: Any, forest_size: int) -> str:
    leaf = tree.children_left < 0
    split = ~leaf
    # LightGBM numbers splits 0, 1, 2... and leaves -1, -2, -3...
    number = np.where(leaf, -np.cumsum(leaf), np.cumsum(split) - 1)
    nan_is_missing, missing_goes_left = 8, 2
    # Rounded down, so that a unanimous vote cannot add up to more than 1.
    votes = np.floor(tree.value[leaf, 0, 1] / forest_size * 1e12) / 1e12
    fields = {
        "num_leaves": [leaf.sum()],
        "num_cat": [0],
        "split_feature": tree.feature[split],
        "threshold": np.minimum(tree.threshold[split], 1e300),
        "decision_type": nan_is_missing + missing_goes_left * tree.missing_go_to_left[split],
        "left_child": number[tree.children_left[split]],
        "right_child": number[tree.children_right[split]],
        "leaf_value": votes,
        "leaf_count": tree.n_node_samples[leaf],
        "internal_count": tree.n_node_samples[split],
    }
    return "\n".join(_line(key, values) for key, values in fields.items())
