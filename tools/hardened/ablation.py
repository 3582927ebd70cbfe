"""What each idea adds, by grouped cross-validation on the training rows alone: `python -m tools.hardened.ablation`."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer
from sklearn.ensemble import RandomForestClassifier

from pdfvet.cli.lab_options import Data, say
from pdfvet.features import PAPER_COLUMNS
from pdfvet.lab.card import percent, text_table
from pdfvet.lab.examples import STRUCTURE, Examples, at, column, keys
from pdfvet.lab.hardened.boosting import fit_malware
from pdfvet.lab.hardened.corpus import FILES, PAPER, RIT, load_corpus
from pdfvet.lab.hardened.fit import KEPT
from pdfvet.lab.hardened.lesson import Recipe
from pdfvet.lab.metrics import threshold_at_fpr
from pdfvet.lab.stress.growth import inject, mimic, payloads_and_covers
from pdfvet.lab.stress.search import Scorer, best_mimicry
from pdfvet.lab.training import fit_system
from pdfvet.models.trees import Matrix

TABLE = Path(__file__).with_name("ablation.md")
_FOLDS, _ATTACK_ROWS = 3, 1000
_RATES = (0.003, 0.004, 0.005, 0.006)  # one rate alone would rest on a few dozen benign rows
_COLUMNS = ("Unique malware", "Mimicry", "Guided mimicry", "Injection", "RIT", "Benign files")

Fit = Callable[[Examples], Scorer]


def hardened(recipe: Recipe) -> Fit:
    return lambda train: fit_malware(train, Examples.none(), recipe).margins


def _approach_1(train: Examples) -> Scorer:
    paper = train.from_sources([PAPER])
    return fit_system("adversarial", paper.rows, paper.malicious).score_malicious


VARIANTS = {
    "**As shipped**": hardened(KEPT),
    "Without the plain trees": hardened(replace(KEPT, plain_share=0)),
    "Without guided mimicry": hardened(replace(KEPT, guided_share=0)),
    "Without any simulated attack": hardened(replace(KEPT, guided_share=0, grown_share=0)),
    "Approach 1": _approach_1,
}


def ablation(data: Data = None) -> None:
    """Write the table that the hardened card quotes."""
    found = cross_validate(load_corpus(data).train, VARIANTS)
    rows = ([name, *(percent(share, 1) for share in shares)] for name, shares in found.items())
    TABLE.write_text(text_table(["Variant", *_COLUMNS], rows) + "\n", encoding="utf-8")
    say(f"Wrote {TABLE}")


def cross_validate(examples: Examples, variants: Mapping[str, Fit]) -> dict[str, list[float]]:
    """Return the figures of `_COLUMNS` for each variant."""
    scores: dict[str, dict[str, list[Matrix]]] = {name: defaultdict(list) for name in variants}
    for fold in range(_FOLDS):
        train = examples[examples.folds(_FOLDS) != fold]
        sets = _test_sets(train, examples[examples.folds(_FOLDS) == fold], np.random.default_rng(fold))
        for name, fit in variants.items():
            say(f"Fold {fold + 1}: {name}")
            score = fit(train)
            for title, rows in sets.items():
                scores[name][title].append(score(rows))
    return {name: _shares({title: np.concatenate(parts[title]) for title in parts}) for name, parts in scores.items()}


def _shares(scores: Mapping[str, Matrix]) -> list[float]:
    def flagged(title: str) -> float:
        benign = scores[f"benign {RIT if title == 'RIT' else PAPER}"]
        return float(np.mean([scores[title] >= threshold_at_fpr(benign, rate) for rate in _RATES]))

    return list(map(flagged, _COLUMNS))


def _test_sets(train: Examples, test: Examples, random: np.random.Generator) -> dict[str, Matrix]:
    paper, rit, known = test.from_sources([PAPER]), test.from_sources([RIT]), train.from_sources([PAPER])
    # PDFrate, which the published attacks aimed at, is a forest that knows no evasion. Whole sizes mark other data.
    known, width = known[(known.evasive == 0) & (column(known.rows, "pdfsize") % 1 > 0)], len(PAPER_COLUMNS)
    forest = RandomForestClassifier(40, random_state=0).fit(known.rows[:, :width], known.malicious)
    payloads = random.choice(payloads_and_covers(paper)[0], _ATTACK_ROWS)
    covers = paper.rows[~paper.malicious & (column(paper.rows, "pdfsize") % 1 > 0)]
    malware = paper.rows[paper.malicious]
    _, kind, copies = np.unique(
        keys(malware[:, at("pdfsize", *STRUCTURE)] // 1), return_inverse=True, return_counts=True
    )
    in_order = (
        malware[copies[kind] == 1],
        mimic(payloads, random.choice(covers, len(payloads)), random),
        best_mimicry(lambda rows: forest.predict_proba(rows[:, :width])[:, 1], payloads, covers, 30, random),
        inject(payloads, random.choice(covers, len(payloads)), random),
        rit.rows[rit.malicious],
        test.from_sources([FILES]).rows,
    )
    benign = {f"benign {PAPER}": paper.rows[~paper.malicious], f"benign {RIT}": rit.rows[~rit.malicious]}
    return dict(zip(_COLUMNS, in_order, strict=True)) | benign


if __name__ == "__main__":
    typer.run(ablation)
