"""The report's plots."""

import math

import numpy as np
from matplotlib.figure import Figure

from pdfvet.lab.page import COLOURS
from pdfvet.lab.reproduce.results import Key, Value

_LINES = ("-", "-", "--", ":")  # the three approaches often lie on top of each other


def roc_curves(curves: dict[str, list[list[float]]], aucs: dict[str, float]) -> Figure:
    """Draw each system's ROC curve."""
    figure = Figure(figsize=(9, 4), layout="constrained")
    whole, near_zero = figure.subplots(1, 2, sharey=True)
    for (system, (fpr, tpr)), colour, line in zip(curves.items(), COLOURS, _LINES, strict=False):
        whole.plot([0, *fpr], [0, *tpr], line, color=colour, label=f"{system} (AUC {aucs[system]:.3f})")
        near_zero.semilogx(fpr[1:], tpr[1:], line, color=colour)
    whole.plot([0, 1], [0, 1], color="lightgrey", linewidth=1, zorder=0)
    whole.set(xlabel="False-positive rate", ylabel="True-positive rate", title="ROC curves")
    near_zero.set(xlabel="False-positive rate, on a log scale", title="The same, at few false alarms")
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    for axes in (whole, near_zero):
        axes.grid(alpha=0.25)
    return figure


def confusion_matrices(confusions: dict[str, list[int]]) -> Figure:
    """Draw confusion matrices side by side."""
    across = min(len(confusions), 3)
    down = math.ceil(len(confusions) / across)
    figure = Figure(figsize=(3.1 * across, 2.7 * down), layout="constrained")
    for place, (title, counts) in enumerate(confusions.items(), 1):
        axes, matrix = figure.add_subplot(down, across, place), np.reshape(counts, (2, 2))
        shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(matrix):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, f"{count:,}\n{shares[row, column]:.1%}", ha="center", va="center", color=colour)
        subject, _, task = title.rpartition(": ")
        classes = ("benign", "malicious") if task == "malicious" else ("not evasive", "evasive")
        axes.set_xticks([0, 1], classes, fontsize=9)
        axes.set_yticks([0, 1], classes, fontsize=9, rotation=90, va="center")
        axes.set(xlabel="Predicted", ylabel="True")
        axes.set_title(subject, fontsize=11)
    return figure


def flagged_shares(values: dict[Key, Value]) -> Figure:
    """Bars of what each system calls malicious, for each set of rows."""
    values = {key: value for key, value in values.items() if key.task == "malicious"}
    sets, systems = (list(dict.fromkeys(getattr(key, part) for key in values)) for part in ("metric", "model"))
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(systems)
    for place, (system, colour) in enumerate(zip(systems, COLOURS, strict=False)):
        measured, low, high = np.array([value for key, value in values.items() if key.model == system], float).T
        errors = np.abs([measured - low, high - measured])
        positions = np.arange(len(sets)) + (place + 0.5) * width - 0.4
        axes.bar(positions, measured, width, yerr=errors, color=colour, ecolor="#444", label=system)
    axes.set_xticks(range(len(sets)), sets)
    axes.set(ylabel="Called malicious (%)", ylim=(0, 100))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def differences(gaps: dict[Key, float], tolerance: float) -> Figure:
    """Draw how far the measured figures are from the published ones."""
    tables = list(dict.fromkeys(key.table for key in gaps))
    figure = Figure(figsize=(9, 1.1 + 0.32 * len(tables)), layout="constrained")
    axes = figure.subplots()
    axes.axvspan(-tolerance, tolerance, color="#eee")
    colours = [COLOURS[abs(gap) <= tolerance] for gap in gaps.values()]
    axes.scatter(list(gaps.values()), [tables.index(key.table) for key in gaps], c=colours, s=18, alpha=0.6)
    axes.set_yticks(range(len(tables)), [f"Table {table}" if table[0].isdigit() else table for table in tables])
    axes.set(xlabel="Measured less published, in points", ylim=(len(tables) - 0.5, -0.5))
    return figure
