"""What each idea adds, by grouped cross-validation on the training rows alone."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from pdfvet.lab.card import percent, text_table
from pdfvet.lab.examples import Examples, Say, has_twin
from pdfvet.lab.hardened.corpus import FILES, PAPER, RIT, SUSJECT, TVAE, Corpus, distinct_rows
from pdfvet.lab.hardened.fit import DEFAULT_FPR, KEPT, fit_booster, margins
from pdfvet.lab.hardened.layouts import complete
from pdfvet.lab.hardened.lesson import Recipe, real_lesson
from pdfvet.lab.metrics import threshold_at_fpr
from pdfvet.lab.stress.growth import grown_sets, payloads_and_covers
from pdfvet.lab.stress.search import Scorer, search
from pdfvet.models.trees import Matrix

FOLDS = 3
_FOREST = (("boosting", "rf"), ("bagging_freq", 1), ("bagging_fraction", 0.63), ("num_leaves", 511))
_GROWN_ROWS, _SEARCHED_ROWS, _QUERIES = 1000, 200, 50
_COLUMNS = ("Paper's rows", "All columns", "Grown", "Searched", "RIT", "TVAE", "Benign files")


@dataclass(frozen=True)
class Variant:
    recipe: Recipe = KEPT
    change_rows: Callable[[Examples], Examples] = lambda rows: rows
    more_rows: Examples | None = None
    seeds: int = 1


def ablation_table(corpus: Corpus, data: Path | None, say: Say) -> str:
    cic = distinct_rows("cic2022", data)
    variants = {
        "**As shipped**": Variant(),
        "As shipped, another seed": Variant(replace(KEPT, lightgbm=(("seed", 1),))),
        "Without simulated attacks": Variant(replace(KEPT, grown_share=0)),
        "Without varied lures": Variant(replace(KEPT, varied_lures=False)),
        "Without derived features": Variant(replace(KEPT, derived=False)),
        "Without filling and hiding columns": Variant(replace(KEPT, layouts=False)),
        "The paper's rows only": Variant(change_rows=lambda rows: rows.from_sources([PAPER])),
        "Without susject": Variant(change_rows=lambda rows: rows.without(SUSJECT)),
        "Without TVAE rows": Variant(change_rows=lambda rows: rows.without(TVAE)),
        "With the Evasive-PDFMal2022 table": Variant(more_rows=cic[~has_twin(cic.rows, corpus.validation.rows)]),
        "With monotone constraints": Variant(replace(KEPT, monotone=True)),
        "With two rounds of search and refit": Variant(replace(KEPT, attack_rounds=2)),
        "A random forest": Variant(replace(KEPT, trees=100, lightgbm=_FOREST)),
        "Extremely randomised trees": Variant(replace(KEPT, lightgbm=(("extra_trees", True),))),
        "The mean of three models": Variant(seeds=3),
    }
    rows = []
    for name, variant in variants.items():
        say(f"Ablation: {name}")
        rows.append([name, *(percent(share, 1) for share in cross_validate(corpus.train, variant))])
    return text_table(["Variant", *_COLUMNS], rows)


def cross_validate(examples: Examples, variant: Variant) -> list[float]:
    """Return the figures of `_COLUMNS`."""
    scores: dict[str, list[Matrix]] = defaultdict(list)
    for fold in range(FOLDS):
        pool = Examples.join([examples, variant.more_rows or Examples.none()])
        real = real_lesson(variant.change_rows(pool[pool.folds(FOLDS) != fold]), Examples.none(), variant.recipe)
        members = [partial(margins, fit_booster(real, variant.recipe, seed)) for seed in range(variant.seeds)]
        score = partial(_mean_score, members)
        for name, rows in _test_sets(examples[examples.folds(FOLDS) == fold], score).items():
            scores[name].append(score(rows))
    pooled = {name: np.concatenate(parts) for name, parts in scores.items()}
    thresholds = {source: threshold_at_fpr(pooled[f"benign {source}"], DEFAULT_FPR) for source in (PAPER, RIT)}
    return [float(np.mean(pooled[name] >= thresholds[RIT if name == "RIT" else PAPER])) for name in _COLUMNS]


def _mean_score(members: Sequence[Scorer], rows: Matrix) -> Matrix:
    return np.asarray(np.mean([member(rows) for member in members], axis=0))


def _test_sets(test: Examples, score: Scorer) -> dict[str, Matrix]:
    random = np.random.default_rng(0)
    paper, rit = test.from_sources([PAPER]), test.from_sources([RIT])
    payloads, covers = payloads_and_covers(paper)
    in_order = (
        paper.rows[paper.malicious],
        complete(test.rows, test.malicious)[test.malicious & (test.source == PAPER)],
        np.concatenate(list(grown_sets(paper, _GROWN_ROWS, random).values())),
        search(score, random.choice(payloads, _SEARCHED_ROWS), covers, _QUERIES, random),
        rit.rows[rit.malicious],
        test.rows[test.malicious & (test.source == TVAE)],
        test.from_sources([FILES]).rows,
    )
    benign = {f"benign {PAPER}": paper.rows[~paper.malicious], f"benign {RIT}": rit.rows[~rit.malicious]}
    return dict(zip(_COLUMNS, in_order, strict=True)) | benign
