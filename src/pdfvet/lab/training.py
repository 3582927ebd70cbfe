"""Fit the paper's four systems, and measure any model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pdfvet.errors import PdfvetError
from pdfvet.features import COLUMNS
from pdfvet.lab import learners
from pdfvet.lab.examples import Examples, Say, silent
from pdfvet.lab.learners import Flags, Learner
from pdfvet.lab.metrics import Metrics, measure
from pdfvet.models.model import EVASIVE, MALICIOUS, ROUTED, Model, design_of
from pdfvet.models.trees import Matrix
from pdfvet.report import Thresholds

# Trees and depth.
PAPER_SETTINGS = {"baseline": (500, 7), "adversarial": (500, 7), "hierarchical": (500, 7), "multilabel": (300, 20)}
MIN_CLASS_ROWS = 20  # LightGBM's smallest leaf: with fewer rows it learns nothing


def fit_system(
    system: str,
    rows: Matrix,
    malicious: ArrayLike,
    evasive: ArrayLike | None = None,
    *,
    learner: Learner = Learner.LIGHTGBM,
    tune: bool = False,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    further: tuple[str, ...] = (),
    say: Say = silent,
) -> Model:
    """Fit one of the paper's systems. `evasive` may be None, or NaN for some rows, where nobody has said.

    `settings` are an earlier model's, to be used again. `further` names the columns of `rows` that follow COLUMNS.
    """
    inputs, malicious = replace(design_of(system).inputs, further=further).of_matrix(rows), np.asarray(malicious, bool)
    parts, chosen_settings, wanted = {}, {}, tasks(system, malicious, evasive)
    for part, (chosen, labels) in wanted.items():
        trees, depth = PAPER_SETTINGS[system]
        if settings:
            learner, trees, depth = Learner(settings[part]["learner"]), settings[part]["trees"], settings[part]["depth"]
        if tune:
            say(f"Tuning the {part} model")
            tuning = learners.tune(learner, inputs[chosen], labels[chosen], seed=seed)
            trees, depth = tuning.trees, tuning.depth
            say(", ".join(f"F1 {f1:.2%} at depth {tried}" for tried, f1 in tuning.f1_by_depth.items()))
        say(f"Fitting the {part} model on {chosen.sum():,} rows")
        parts[part] = learners.fit(learner, inputs[chosen], labels[chosen], trees, depth, seed)
        chosen_settings[part] = {"learner": str(learner), "trees": trees, "depth": depth, "tuned": tune}
    used = wanted[MALICIOUS][0] if system == "baseline" else slice(None)
    thresholds = Thresholds(0.5, 0.5 if EVASIVE in parts else None)
    training = {"seed": seed, "settings": chosen_settings}
    return Model(system, parts, thresholds, training, reference=summarise(rows[used], malicious[used]), further=further)


def tasks(
    system: str, malicious: ArrayLike, evasive: ArrayLike | None, least: int = MIN_CLASS_ROWS
) -> dict[str, tuple[Flags, Flags]]:
    """Return, for each of a system's models, which rows it learns from and the labels of all rows."""
    malicious = np.asarray(malicious, bool)
    marks = np.full(len(malicious), np.nan) if evasive is None else np.asarray(evasive, float)
    marked = marks == 1
    every = {
        MALICIOUS: (~marked if system in ("baseline", "hierarchical") else np.ones(len(marks), bool), malicious),
        EVASIVE: (~np.isnan(marks), marked),
        ROUTED: (marked, malicious),
    }
    wanted = {part: every[part] for part in design_of(system).parts}
    for part, (chosen, labels) in wanted.items():
        check_classes(labels[chosen], system, part, least)
    return wanted


def refit_system(like: Model, examples: Examples, extra: Examples) -> Model:
    """Fit anew, with the same settings and thresholds, on `extra` rows too."""
    if like.system == "baseline":
        # It would otherwise pass over the very rows that it is asked to learn.
        extra = replace(extra, evasive=np.zeros(len(extra)))
    elif like.system == "hierarchical":
        # Without a label, a row goes to the malware model that the evasion model will send it to.
        routed = np.asarray(like.score(extra.rows)[1]) >= np.asarray(like.thresholds.evasive)
        extra = replace(extra, evasive=np.where(np.isnan(extra.evasive), routed, extra.evasive))
    both, training = Examples.join([examples, extra]), like.training
    model = fit_system(
        like.system,
        both.rows,
        both.malicious,
        both.evasive,
        seed=training["seed"],
        settings=training["settings"],
        further=both.further,
    )
    return replace(model, thresholds=like.thresholds, training={**model.training, "fpr": training["fpr"]})


def check_classes(labels: Flags, system: str, part: str, least: int = MIN_CLASS_ROWS) -> None:
    """Refuse to fit a model on too few rows of a class."""
    positive, negative = int(labels.sum()), int((~labels).sum())
    if min(positive, negative) < least:
        yes, no = {
            MALICIOUS: ("malicious", "benign"),
            EVASIVE: ("evasive", "non-evasive"),
            ROUTED: ("evasive malicious", "evasive benign"),
        }[part]
        advice = "" if part == MALICIOUS else ". The adversarial and hardened systems need no evasion labels"
        raise PdfvetError(
            f"the {system} system's {part} model needs at least {least} {yes} and {least} {no} rows, "
            f"and has {positive:,} and {negative:,}{advice}"
        )


def summarise(rows: Matrix, malicious: Flags) -> dict[str, Any]:
    """Describe each column for `drift`: its distinct percentiles, and the share of known values at or below each."""

    def describe(column: Matrix) -> dict[str, Any]:
        known = np.sort(column[~np.isnan(column)])
        values = np.unique(np.quantile(known, np.linspace(0, 1, 101), method="lower")) if len(known) else known
        cdf = np.searchsorted(known, values, "right") / max(len(known), 1)
        return {"rows": len(known), "values": values.tolist(), "cdf": cdf.round(6).tolist()}

    rows = rows[:, : len(COLUMNS)]
    classes = {"all": rows, "benign": rows[~malicious], "malicious": rows[malicious]}
    return {name: dict(zip(COLUMNS, map(describe, chosen.T), strict=True)) for name, chosen in classes.items()}


def evaluate(
    model: Model, rows: Matrix, malicious: ArrayLike | None, evasive: ArrayLike | None = None
) -> dict[str, Metrics]:
    """Measure the "malicious" and "evasive" answers, each on the rows that have its label."""
    results = {}
    answers = zip((MALICIOUS, EVASIVE), (malicious, evasive), model.score(rows), model.thresholds, strict=True)
    for name, labels, scores, threshold in answers:
        if labels is not None and scores is not None and threshold is not None:
            marks = np.asarray(labels, float)
            if (known := ~np.isnan(marks)).any():
                results[name] = measure(marks[known], scores[known], threshold)
    return results


def figures(model: Model, sets: Mapping[str, Examples]) -> dict[str, dict[str, float]]:
    """Measure a model on each named set."""
    return {
        f"{name}: {answer}": metrics.to_dict()
        for name, examples in sets.items()
        for answer, metrics in evaluate(model, examples.rows, examples.malicious, examples.evasive).items()
    }
