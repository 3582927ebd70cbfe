"""The second stage of the model: from the scores of the words, and the traits, to one answer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def inputs(scores: Floats, traits: Sequence[Iterable[str]], columns: Mapping[str, int]) -> Floats:
    """Return rows of scores, each followed by a 1 for every trait that it has. Unknown traits are left out."""
    rows = np.zeros((len(scores), scores.shape[1] + len(columns)))
    rows[:, : scores.shape[1]] = scores
    for row, names in zip(rows[:, scores.shape[1] :], traits, strict=True):
        row[[columns[name] for name in names if name in columns]] = 1
    return rows


class Network(NamedTuple):
    """One hidden layer. Its answer is in log-odds, and 0 is the threshold."""

    columns: dict[str, int]  # of the traits
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: float

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "Network":
        """Read what `to_plain` gave."""
        layers = (np.array(plain[name], float) for name in ("hidden", "hidden_bias", "output"))
        columns = {name: column for column, name in enumerate(plain["traits"])}
        return cls(columns, next(layers), next(layers), next(layers), float(plain["output_bias"]))

    def to_plain(self) -> dict[str, Any]:
        """Return it as lists, for JSON."""
        arrays = {name: np.round(getattr(self, name), 4).tolist() for name in self._fields[1:]}
        return {"traits": list(self.columns), **arrays}

    def answer(self, scores: Floats, traits: Sequence[Iterable[str]]) -> Floats:
        """Return the log-odds of each row."""
        hidden = inputs(scores, traits, self.columns) @ self.hidden + self.hidden_bias
        return np.maximum(hidden, 0) @ self.output + self.output_bias
