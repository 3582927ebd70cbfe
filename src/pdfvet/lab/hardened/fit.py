"""Fit the hardened system, calibrate its scores, and choose its thresholds."""

from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.special import expit
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from pdfvet.errors import PdfvetError
from pdfvet.lab.examples import Examples, Say, at, silent
from pdfvet.lab.hardened.boosting import fit_evasion, fit_malware
from pdfvet.lab.hardened.corpus import TVAE
from pdfvet.lab.hardened.lesson import Recipe, plain_lesson, simulate_attacks
from pdfvet.lab.learners import FOLDS, Flags
from pdfvet.lab.metrics import threshold_at_fpr
from pdfvet.lab.training import check_classes, summarise
from pdfvet.models.inputs import HARDENED_INPUTS
from pdfvet.models.model import EVASIVE, MALICIOUS, Model
from pdfvet.models.trees import Matrix
from pdfvet.report import Thresholds

SYSTEM = "hardened"
DEFAULT_FPR = 0.005
KEPT = Recipe()
_FITS = {MALICIOUS: fit_malware, EVASIVE: fit_evasion}
_CALIBRATION_ATTACK_SHARE = 0.1
_LARGE_SOURCE_ROWS = 2000  # benign rows: enough to hold that source to the stated rate on its own
_CONFIDENCE = 0.8
_FALSE_ALARMS_TO_COUNT = 5  # with fewer expected, the rate cannot be measured


def fit_hardened(examples: Examples, *, fpr: float = DEFAULT_FPR, seed: int = 0, say: Say = silent) -> Model:
    """Fit both models, with thresholds that hold false alarms to `fpr` in grouped cross-validation."""
    check_classes(examples.malicious, SYSTEM, MALICIOUS)
    training, thresholds = _cross_validate(examples, fpr, seed, say)
    say(f"Fitting on {len(examples):,} rows")
    return _fit(examples, Examples.none(), thresholds, training)


def refit_hardened(like: Model, examples: Examples, extra: Examples) -> Model:
    """Fit anew with `extra` rows. The calibration and thresholds stay, so that a change in false alarms shows."""
    if like.training["settings"] != asdict(KEPT):  # an earlier release's calibration does not fit today's trees
        training, thresholds = _cross_validate(examples, like.training["fpr"], like.training["seed"], silent)
        return _fit(examples, extra, thresholds, training)
    training = {key: like.training[key] for key in ("seed", "fpr", "calibration", "settings")}
    return _fit(examples, extra, like.thresholds, training)


def _fit(examples: Examples, extra: Examples, thresholds: Thresholds, training: dict[str, Any]) -> Model:
    parts = {
        part: fit(examples, extra, KEPT, training["seed"]).calibrated_text(*training["calibration"][part])
        for part, fit in _FITS.items()
    }
    seen = Examples.join([examples, extra.distinct()]).without(TVAE)
    return Model(
        SYSTEM, parts, thresholds, training, reference=summarise(seen.rows, seen.malicious), further=seen.further
    )


def _cross_validate(examples: Examples, fpr: float, seed: int, say: Say) -> tuple[dict[str, Any], Thresholds]:
    folds, random = examples.folds(FOLDS), np.random.default_rng(seed)
    scorable = ~np.isnan(examples.rows[:, at(*HARDENED_INPUTS.required)]).any(axis=1) & (examples.source != TVAE)
    lessons, sources = [], []
    scored: dict[str, list[Matrix]] = {MALICIOUS: [], EVASIVE: []}
    for fold in range(FOLDS):
        train, test = examples[folds != fold], examples[(folds == fold) & scorable]
        if not len(test) or len(set(train.malicious)) < 2:
            continue
        say(f"Cross-validating, fold {fold + 1} of {FOLDS}")
        real = plain_lesson(test)
        attacks = simulate_attacks(real, int(_CALIBRATION_ATTACK_SHARE * len(test)), random)
        lessons.append(real + attacks)
        sources += [test.source, np.full(len(attacks.rows), "")]
        for part, fit in _FITS.items():
            scored[part].append(fit(train, Examples.none(), KEPT, seed).margins(lessons[-1].rows))
    if not lessons:
        raise PdfvetError("the rows are too alike to cross-validate: each class needs files of several kinds")
    unseen, source = sum(lessons[1:], lessons[0]), np.concatenate(sources)
    calibration, thresholds, benign = {}, [], ~unseen.malicious
    for part, labels in ((MALICIOUS, unseen.malicious), (EVASIVE, unseen.evasive)):
        raw = np.concatenate(scored[part])
        slope, intercept = calibration[part] = _platt(raw, labels)
        thresholds.append(_threshold(expit(slope * raw + intercept)[benign], source[benign], fpr))
    if benign.sum() * fpr < _FALSE_ALARMS_TO_COUNT:
        say(f"{benign.sum():,} benign rows are too few to measure {fpr:.2%} false alarms: expect more in use")
        thresholds[0] = max(thresholds[0], 0.5)
    # Its false alarms are on plain malware too, so the evasion threshold is never below even odds.
    chosen = Thresholds(thresholds[0], max(thresholds[1], 0.5))
    return {"seed": seed, "fpr": fpr, "calibration": calibration, "settings": asdict(KEPT)}, chosen


def _platt(raw: Matrix, labels: Flags) -> tuple[float, float]:
    """Return the slope and intercept that turn log-odds into calibrated ones."""
    if labels.all() or not labels.any():
        return 1.0, 0.0
    fitted = LogisticRegression().fit(raw[:, None], labels)
    slope, intercept = float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
    return (round(slope, 6), round(intercept, 6)) if slope > 0 else (1.0, 0.0)


def _threshold(benign_scores: Matrix, source: Any, fpr: float) -> float:
    """Hold all the benign rows to the rate, and each large source on its own."""
    names, counts = np.unique(source, return_counts=True)
    groups = [benign_scores, *(benign_scores[source == name] for name in names[counts >= _LARGE_SOURCE_ROWS])]
    # The rate is a bound, so aim as far below it as a sample of this size can err.
    limits = [
        threshold_at_fpr(scores, binom.ppf(1 - _CONFIDENCE, len(scores), fpr) / len(scores))
        for scores in groups
        if len(scores)
    ]
    highest = max(limits, default=0.5)
    return min(float(np.ceil(highest * 1e6) / 1e6), 1.0)
