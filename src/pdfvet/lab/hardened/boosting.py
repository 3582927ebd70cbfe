"""Grow the hardened system's trees."""

from dataclasses import dataclass, replace
from typing import Any

import lightgbm
import numpy as np
from numpy.random import Generator

from pdfvet.features import COLUMNS, PAPER_COLUMNS
from pdfvet.lab.examples import Examples, keys
from pdfvet.lab.hardened.corpus import ADDED_SOURCES
from pdfvet.lab.hardened.layouts import views
from pdfvet.lab.hardened.lesson import Lesson, Recipe, plain_lesson, real_lesson, simulate_attacks, vary_lures
from pdfvet.lab.learners import LIGHTGBM, booster_text
from pdfvet.lab.stress.growth import TITLE
from pdfvet.lab.stress.search import best_mimicry
from pdfvet.models.inputs import HARDENED_INPUTS
from pdfvet.models.trees import Matrix

_ROBUST = {"lambda_l2": 0.1, "feature_fraction": 0.3, "min_data_in_leaf": 40}
_PLAIN, _PLAIN_TREES = {"max_depth": 7, "learning_rate": 0.2}, 250
_EVASION, _EVASION_TREES = {"num_leaves": 63, "lambda_l2": 5, "feature_fraction": 0.6}, 100
_ROWS_FOR_A_TREE, _FEWEST_TREES = 50, 100  # on a small table, more trees only cost time
_SURROGATE_TREES, _MIMICRY_TRIES, _GUIDED_WEIGHT = 40, 15, 0.04
# For the three views of a row: whole, in the paper's columns, and as another extractor would give it.
_VIEW_WEIGHTS, _PLAIN_VIEW_WEIGHTS = (0.6, 2, 0.4), (0, 1, 0.02)


@dataclass(frozen=True)
class Blend:
    """Boosters whose log-odds are added up, each with its share."""

    members: list[tuple[float, lightgbm.Booster]]

    def margins(self, rows: Matrix) -> Matrix:
        """Return the uncalibrated log-odds."""
        inputs = HARDENED_INPUTS.of_matrix(rows)
        each = [
            share * np.asarray(booster.predict(inputs, raw_score=True, num_threads=1))
            for share, booster in self.members
        ]
        return np.asarray(np.sum(each, axis=0))

    def calibrated_text(self, slope: float, intercept: float) -> bytes:
        """Fold the shares and the calibration into the leaves of one ensemble, so that scoring is one step."""
        for share, booster in self.members:
            for tree in booster.dump_model()["tree_info"]:
                number = tree["tree_index"]
                for leaf in range(tree["num_leaves"]):
                    booster.set_leaf_output(
                        number, leaf, slope * share * booster.get_leaf_output(number, leaf) + intercept
                    )
                intercept = 0
        return booster_text(*(booster for _, booster in self.members), digits=7)


def fit_malware(examples: Examples, extra: Examples, recipe: Recipe, seed: int = 0) -> Blend:
    """Blend trees that are trained against attacks with a few that are trained plainly, as the paper's are.

    Attacks push the first toward false alarms on harmless forms. The second know those forms, and err elsewhere.
    """
    random, real = np.random.default_rng(seed), real_lesson(examples, extra)
    lesson = _with_attacks(real, recipe, random) + _guided_mimicry(
        real, int(recipe.guided_share * len(real.rows)), random
    )
    inputs, labels, weights = _shown(lesson, _VIEW_WEIGHTS, random)
    members = [(1 - recipe.plain_share, _boost(inputs, labels, weights, _ROBUST, recipe.trees, random))]
    if recipe.plain_share:
        plain = plain_lesson(Examples.join([examples.without(*ADDED_SOURCES), extra]))
        inputs, labels, weights = _shown(plain if len(plain.rows) else real, _PLAIN_VIEW_WEIGHTS, random)
        inputs[:, np.flatnonzero(~np.isin(HARDENED_INPUTS.names, PAPER_COLUMNS))] = 0
        members.append((recipe.plain_share, _boost(inputs, labels, weights, _PLAIN, _PLAIN_TREES, random)))
    return Blend(members)


def fit_evasion(examples: Examples, extra: Examples, recipe: Recipe, seed: int = 0) -> Blend:
    """Simulated attacks are most of this model's positive class, so they count in full."""
    random = np.random.default_rng(seed)
    lesson = _with_attacks(real_lesson(examples, extra), recipe, random)
    lesson = replace(lesson, malicious=lesson.evasive, weights=np.maximum(lesson.weights, lesson.evasive))
    return Blend([(1, _boost(*_shown(lesson, (1, 1, 1), random), _EVASION, _EVASION_TREES, random))])


def _with_attacks(real: Lesson, recipe: Recipe, random: Generator) -> Lesson:
    return real + simulate_attacks(real, int(recipe.grown_share * len(real.rows)), random) + vary_lures(real, random)


def _guided_mimicry(real: Lesson, count: int, random: Generator) -> Lesson:
    """Attack as Mimicus does: mimic several benign files, forms with scripts too, and keep what fools a plain model."""
    counts, known = real.rows[:, : len(PAPER_COLUMNS)], real.weights > 0.1  # generated rows weigh less
    payloads, benign, plain = real.draw_payloads(count, random), known & ~real.malicious, known & ~real.evasive
    if not (len(payloads) and benign.any()):
        return Lesson.of_attacks(payloads[:0])
    surrogate = _boost(counts[plain], real.malicious[plain], None, {"feature_fraction": 0.5}, _SURROGATE_TREES, random)

    def score(rows: Matrix) -> Matrix:
        return np.asarray(surrogate.predict(rows[:, : len(PAPER_COLUMNS)], num_threads=1))

    width = len(COLUMNS)
    found = best_mimicry(score, payloads[:, :width], real.rows[benign, :width], _MIMICRY_TRIES, random)
    # A disguise that equals a benign row could only teach a false alarm.
    ours, theirs = (keys(np.delete(rows[:, : len(PAPER_COLUMNS)], TITLE, 1)) for rows in (found, counts[benign]))
    return Lesson.of_attacks(np.column_stack([found, payloads[:, width:]])[~np.isin(ours, theirs)], _GUIDED_WEIGHT)


def _shown(lesson: Lesson, view_weights: tuple[float, ...], random: Generator) -> tuple[Matrix, Any, Matrix]:
    shown = [(rows, weight) for rows, weight in zip(views(lesson.rows, random), view_weights, strict=True) if weight]
    inputs = HARDENED_INPUTS.of_matrix(np.concatenate([rows for rows, _ in shown]))
    return inputs, np.tile(lesson.malicious, len(shown)), np.concatenate([lesson.weights * each for _, each in shown])


def _boost(
    inputs: Matrix, labels: Any, weights: Matrix | None, settings: dict[str, Any], trees: int, random: Generator
) -> lightgbm.Booster:
    settings = {**LIGHTGBM, **settings, "seed": int(random.integers(1 << 30))}
    worthwhile = max(len(inputs) // _ROWS_FOR_A_TREE, _FEWEST_TREES)
    return lightgbm.train(settings, lightgbm.Dataset(inputs, labels, weight=weights), min(trees, worthwhile))
