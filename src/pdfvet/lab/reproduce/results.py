"""What an experiment gives, in a form that JSON can hold."""

import csv
import io
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from pdfvet.lab.metrics import Metrics, wilson_interval

AUTHORS_ROWS = "8-authors"  # Table 8 on the authors' own generated rows
_CURVE_FPRS = np.unique(np.concatenate([np.geomspace(1e-4, 1, 200), np.linspace(0, 1, 201)]))


class Key(NamedTuple):
    """Which figure a value is."""

    table: str
    model: str
    task: str
    metric: str


class Value(NamedTuple):
    """A percentage, an AUC or a count, with its 95% interval where it has one."""

    measured: float
    low: float | None = None
    high: float | None = None


@dataclass
class Results:
    """All that a run has measured."""

    values: dict[Key, Value] = field(default_factory=dict)
    curves: dict[str, dict[str, list[list[float]]]] = field(default_factory=dict)  # table, model: FPRs and TPRs
    confusions: dict[str, dict[str, list[int]]] = field(default_factory=dict)  # table, title: TN, FP, FN, TP
    notes: dict[str, list[str]] = field(default_factory=dict)  # by table

    def add(self, table: str, model: str, task: str, values: Mapping[str, Value]) -> None:
        """Record a model's figures, by metric."""
        known = {metric: value for metric, value in values.items() if not math.isnan(value.measured)}
        self.values.update({Key(table, model, task, metric): value for metric, value in known.items()})

    def note(self, table: str, *lines: str) -> None:
        """Add remarks to a table."""
        self.notes.setdefault(table, []).extend(lines)

    def add_confusion(self, table: str, title: str, metrics: Metrics) -> None:
        """Record a confusion matrix."""
        self.confusions.setdefault(table, {})[title] = [metrics.tn, metrics.fp, metrics.fn, metrics.tp]

    def add_curve(self, table: str, model: str, labels: ArrayLike, scores: ArrayLike) -> None:
        """Record a ROC curve."""
        from sklearn.metrics import roc_curve

        fpr, tpr, _ = roc_curve(labels, scores)
        points = [_CURVE_FPRS, np.interp(_CURVE_FPRS, fpr, tpr)]
        self.curves.setdefault(table, {})[model] = np.round(points, 6).tolist()

    def update(self, other: Self) -> None:
        """Take in another part's results."""
        self.values |= other.values
        self.curves |= other.curves
        self.confusions |= other.confusions
        for table, lines in other.notes.items():
            self.note(table, *lines)

    def to_dict(self) -> dict[str, Any]:
        """The stored form."""
        return vars(self) | {"values": list(self.values.items())}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Read the stored form."""
        values = {Key(*key): Value(*value) for key, value in stored["values"]}
        return cls(values, stored["curves"], stored["confusions"], stored["notes"])


def share(count: int, total: int) -> Value:
    """A count as a percentage, with its interval."""
    low, high = wilson_interval(count, total)
    return Value(100 * count / total, 100 * low, 100 * high) if total else Value(math.nan)


def share_of(flags: ArrayLike) -> Value:
    """The percentage of true flags, with its interval."""
    return share(int(np.sum(flags)), int(np.size(flags)))


def rates(metrics: Metrics) -> dict[str, Value]:
    """The paper's six figures and the AUC; with one class only, just the share that is found."""
    tp, fp, tn, fn = metrics.tp, metrics.fp, metrics.tn, metrics.fn
    if not tn + fp:
        return {"tpr": share(tp, tp + fn)}
    # F1 is 2J / (1 + J), where J = TP / (TP + FP + FN) is a plain share and so has an interval.
    low, high = (200 * j / (1 + j) for j in wilson_interval(tp, tp + fp + fn))
    return {
        "accuracy": share(tp + tn, metrics.rows),
        "tnr": share(tn, tn + fp),
        "fpr": share(fp, tn + fp),
        "fnr": share(fn, tp + fn),
        "tpr": share(tp, tp + fn),
        "f1": Value(100 * metrics.f1, low, high),
        "auc": Value(metrics.auc),
    }


def both_labels(truths: Iterable[ArrayLike], calls: Iterable[ArrayLike]) -> dict[str, Value]:
    """Exact matches and macro averages over the malicious and the evasive label."""
    from sklearn.metrics import precision_recall_fscore_support

    truth, called = (np.column_stack([np.asarray(flags, bool) for flags in pair]) for pair in (truths, calls))
    averages = precision_recall_fscore_support(truth, called, average="macro", zero_division=0)[:3]
    names = ("macro-precision", "macro-recall", "macro-f1")
    return {
        "accuracy": share_of((truth == called).all(axis=1)),
        **{name: Value(100 * float(average)) for name, average in zip(names, averages, strict=True)},
    }


@cache
def published() -> dict[Key, float]:
    """The paper's figures."""
    _, *rows = csv.reader((files(__package__) / "published.csv").read_text().splitlines())
    return {Key(*row[:4]): float(row[4]) for row in rows}


def published_value(key: Key) -> float | None:
    """The paper's figure, if it gives one."""
    return published().get(key._replace(table="8") if key.table == AUTHORS_ROWS else key)


def number(metric: str, value: float | None) -> str:
    """Write a figure as its metric is usually written."""
    if value is None:
        return ""
    digits = 4 if metric == "auc" else 0 if metric.endswith("rows") or metric == "best depth" else 2
    return f"{value:.{digits}f}"


def as_csv(results: Results) -> str:
    """The paper's figures in their order, then the further ones. What was not run has no measured value."""
    tables = {key.table for key in results.values}.union(results.notes)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow((*Key._fields, "published", "measured"))
    for key in dict.fromkeys([*(key for key in published() if key.table in tables), *results.values]):
        measured = results.values[key].measured if key in results.values else None
        writer.writerow((*key, number(key.metric, published_value(key)), number(key.metric, measured)))
    return text.getvalue()
