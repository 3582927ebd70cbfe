"""Results to one HTML page."""

from importlib.metadata import version
from typing import NamedTuple

from matplotlib.figure import Figure

from pdfvet.lab.page import render_page
from pdfvet.lab.reproduce import plots, sections
from pdfvet.lab.reproduce.results import Key, Results, Value, number, published_value
from pdfvet.lab.sources import DATA_SETS

TOLERANCE = 2  # points


class Cell(NamedTuple):
    """One figure, as the page shows it."""

    measured: str = ""
    published: str = ""
    interval: str = ""
    far: bool = False


class View(NamedTuple):
    """One section, ready for the template."""

    section: sections.Section
    metrics: list[str]
    rows: dict[tuple[str, str], list[Cell]]
    notes: list[str]
    plots: dict[str, Figure]


def gaps(results: Results) -> dict[Key, float]:
    """Measured less published, in points, for each rate that the paper gives."""
    return {
        key: (value.measured - paper) * (100 if key.metric == "auc" else 1)
        for key, value in results.values.items()
        if (paper := published_value(key)) is not None and key.table != "data"
    }


def render(results: Results, seed: int) -> str:
    """Return the report as one HTML page."""
    differences = gaps(results)
    far = {key for key, gap in differences.items() if abs(gap) > TOLERANCE}
    tables = {key.table for key in results.values}.union(results.notes)
    parts = {
        heading: [_view(section, results, far) for section in group if section.table in tables]
        for heading, group in (("The paper's results", sections.PAPER), ("How far the figures hold", sections.LIMITS))
    }
    return render_page(
        "reproduce.html",
        parts=parts,
        compared=len(differences),
        far=len(far),
        tolerance=TOLERANCE,
        overview=plots.differences(differences, TOLERANCE) if differences else None,
        credits=[DATA_SETS[name].credit for name in ("trad2023", "mimicus", "pdfrate", "rit2026")],
        seed=seed,
        versions=", ".join(f"{name} {version(name)}" for name in ("pdfvet", "scikit-learn", "lightgbm")),
    )


def _view(section: sections.Section, results: Results, far: set[Key]) -> View:
    table = section.table
    values = {key: value for key, value in results.values.items() if key.table == table}
    metrics = list(dict.fromkeys(key.metric for key in values))
    rows = {
        (key.model, key.task): [_cell(key._replace(metric=metric), values, far) for metric in metrics] for key in values
    }
    figures = {}
    if table in results.confusions:
        figures["Confusion matrices"] = plots.confusion_matrices(results.confusions[table])
    if table in results.curves:
        aucs = {system: values[Key(table, system, "malicious", "auc")].measured for system in results.curves[table]}
        figures["ROC curves"] = plots.roc_curves(results.curves[table], aucs)
    if values and table in ("pdfrate-attacks", "benign-files"):
        figures["The share called malicious"] = plots.flagged_shares(values)
    return View(section, list(map(_heading, metrics)), rows, results.notes.get(table, []), figures)


def _heading(metric: str) -> str:
    words = [
        word.upper() if word in ("tnr", "fpr", "fnr", "tpr", "f1", "auc") else word
        for word in metric.replace("-", " ").split()
    ]
    heading = " ".join(words)
    return heading[0].upper() + heading[1:]


def _cell(key: Key, values: dict[Key, Value], far: set[Key]) -> Cell:
    if key not in values:
        return Cell()
    measured, low, high = values[key]
    paper = published_value(key)
    interval = "" if low is None else f"{low:.1f} to {high:.1f}"
    return Cell(number(key.metric, measured), number(key.metric, paper), interval, key in far)
