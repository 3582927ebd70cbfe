"""Fit the hardened system, calibrate its scores, and choose its thresholds."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import lightgbm
import numpy as np
from numpy.random import Generator
from scipy.special import expit
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from pdfvet.errors import PdfvetError
from pdfvet.features import COLUMNS
from pdfvet.lab.examples import Examples, Say, at, silent
from pdfvet.lab.hardened.corpus import TVAE
from pdfvet.lab.hardened.layouts import views
from pdfvet.lab.hardened.lesson import Lesson, Recipe, plain_lesson, real_lesson, simulate_attacks, vary_lures
from pdfvet.lab.learners import FOLDS, LIGHTGBM, Flags, booster_text
from pdfvet.lab.metrics import threshold_at_fpr
from pdfvet.lab.stress.search import search
from pdfvet.lab.training import check_classes, summarise
from pdfvet.models.inputs import HARDENED_INPUTS
from pdfvet.models.model import EVASIVE, MALICIOUS, Model
from pdfvet.models.trees import Matrix
from pdfvet.report import Thresholds

SYSTEM = "hardened"
DEFAULT_FPR = 0.005
KEPT = Recipe()
_SETTINGS = {**LIGHTGBM, "num_leaves": 63, "lambda_l2": 5, "feature_fraction": 0.6}
_EVASION = Recipe(trees=100)
_NEVER_LOWERS_THE_SCORE = ("escaped names", "Launch", "XFA", "URI", "URI per page", "URI per obj")
_SEARCHED_PAYLOADS, _SEARCH_QUERIES = 1500, 50
_CALIBRATION_ATTACK_SHARE = 0.1
_LARGE_SOURCE_ROWS = 2000  # benign rows: enough to hold that source to the stated rate on its own
_CONFIDENCE = 0.8
_FALSE_ALARMS_TO_COUNT = 5  # with fewer expected, the rate cannot be measured


def fit_hardened(examples: Examples, *, fpr: float = DEFAULT_FPR, seed: int = 0, say: Say = silent) -> Model:
    """Fit both models, with thresholds that hold false alarms to `fpr` in grouped cross-validation."""
    check_classes(examples.malicious, SYSTEM, MALICIOUS)
    calibration, thresholds = _cross_validate(examples, fpr, seed, say)
    training = {"seed": seed, "fpr": fpr, "calibration": calibration, "settings": asdict(KEPT)}
    say(f"Fitting on {len(examples):,} rows")
    return _fit(examples, Examples.none(), thresholds, training)


def refit_hardened(like: Model, examples: Examples, extra: Examples) -> Model:
    """Fit anew with `extra` rows. The calibration and thresholds stay, so that a change in false alarms shows."""
    training = {key: like.training[key] for key in ("seed", "fpr", "calibration", "settings")}
    return _fit(examples, extra, like.thresholds, training)


def _fit(examples: Examples, extra: Examples, thresholds: Thresholds, training: dict[str, Any]) -> Model:
    boosters = _fit_both(real_lesson(examples, extra, KEPT), training["seed"])
    parts = {part: _calibrated_text(booster, *training["calibration"][part]) for part, booster in boosters.items()}
    seen = Examples.join([examples, extra.distinct()]).without(TVAE)
    return Model(SYSTEM, parts, thresholds, training, reference=summarise(seen.rows, seen.malicious))


def _fit_both(real: Lesson, seed: int) -> dict[str, lightgbm.Booster]:
    return {MALICIOUS: fit_booster(real, KEPT, seed), EVASIVE: fit_booster(real, _EVASION, seed, EVASIVE)}


def fit_booster(real: Lesson, recipe: Recipe, seed: int = 0, part: str = MALICIOUS) -> lightgbm.Booster:
    random = np.random.default_rng(seed)
    lesson = real + simulate_attacks(real, int(recipe.grown_share * len(real.rows)), random)
    if recipe.varied_lures:
        lesson += vary_lures(real, random)
    if part == EVASIVE:
        # Simulated attacks are most of this model's positive class, so they count in full.
        lesson = replace(lesson, weights=np.maximum(lesson.weights, lesson.evasive))
    booster = _boost(lesson, part, recipe, random)
    for _ in range(recipe.attack_rounds):
        payloads = real.draw_payloads(_SEARCHED_PAYLOADS, random)
        found = search(partial(margins, booster), payloads, real.covers, _SEARCH_QUERIES, random)
        lesson += Lesson.of_attacks(found)
        booster = _boost(lesson, part, recipe, random)
    return booster


def _boost(lesson: Lesson, part: str, recipe: Recipe, random: Generator) -> lightgbm.Booster:
    shown = views(lesson.rows, random) if recipe.layouts else [lesson.rows]
    inputs, names = HARDENED_INPUTS.of_matrix(np.concatenate(shown)), HARDENED_INPUTS.names
    if not recipe.derived:
        inputs[:, ~np.isin(names, COLUMNS)] = 0
    settings = {**_SETTINGS, "seed": int(random.integers(1 << 30)), **dict(recipe.lightgbm)}
    if recipe.monotone:
        settings["monotone_constraints"] = [int(name in _NEVER_LOWERS_THE_SCORE) for name in names]
    labels = lesson.evasive if part == EVASIVE else lesson.malicious
    data = lightgbm.Dataset(inputs, np.tile(labels, len(shown)), weight=np.tile(lesson.weights, len(shown)))
    return lightgbm.train(settings, data, recipe.trees)


def margins(booster: lightgbm.Booster, rows: Matrix) -> Matrix:
    """Return the uncalibrated log-odds."""
    return np.asarray(booster.predict(HARDENED_INPUTS.of_matrix(rows), raw_score=True, num_threads=1), float)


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
        for part, booster in _fit_both(real_lesson(train, Examples.none(), KEPT), seed).items():
            scored[part].append(margins(booster, lessons[-1].rows))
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
    return calibration, Thresholds(thresholds[0], max(thresholds[1], 0.5))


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


def _calibrated_text(booster: lightgbm.Booster, slope: float, intercept: float) -> bytes:
    """Fold the calibration into the leaves, so that scoring needs no second step."""
    for tree in booster.dump_model()["tree_info"]:
        number = tree["tree_index"]
        for leaf in range(tree["num_leaves"]):
            value = slope * booster.get_leaf_output(number, leaf) + (intercept if number == 0 else 0)
            booster.set_leaf_output(number, leaf, value)
    return booster_text(booster)
