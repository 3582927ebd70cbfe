"""The tests and the ablation in the shipped hardened model's card."""

from functools import partial
from pathlib import Path

import numpy as np

from pdfvet.lab.card import percent, text_table
from pdfvet.lab.examples import Examples, Say, column, has_twin
from pdfvet.lab.hardened.corpus import FILES, PAPER, RIT, SUSJECT, TVAE, Corpus, distinct_rows, load_corpus
from pdfvet.lab.hardened.fit import KEPT, fit_booster, margins
from pdfvet.lab.hardened.lesson import real_lesson
from pdfvet.lab.learners import Flags
from pdfvet.lab.metrics import measure, threshold_at_fpr, wilson_interval
from pdfvet.lab.stress.growth import has_script
from pdfvet.lab.stress.rows import published_attacks
from pdfvet.lab.stress.search import Scorer
from pdfvet.models import Model, load_model
from pdfvet.models.trees import Matrix
from pdfvet.tables import read_labelled
from tools.hardened.ablation import FOLDS, ablation_table

_TEXT = Path(__file__).with_name("study.md")
_FEW_LINKS = 10


def study(model: Model, data: Path | None, generated: Path | None, say: Say) -> str:
    corpus, paper_model = load_corpus(data), load_model("adversarial")
    say("Testing on attacks, and on sources that are left out")
    return _TEXT.read_text(encoding="utf-8").format(
        attacks=_attacks(model, paper_model, corpus, data),
        generated=_generated(model, paper_model, generated),
        rit=_rit_hold_out(corpus, paper_model),
        sources=_left_out_sources(corpus, paper_model, data),
        calibration=_calibration(model, corpus),
        folds=FOLDS,
        ablation=ablation_table(corpus, data, say),
    )


def _share(flags: Flags) -> str:
    low, high = wilson_interval(int(flags.sum()), len(flags))
    return f"{percent(flags.mean(), 1)} ({100 * low:.1f} to {100 * high:.1f})"


def _attacks(model: Model, paper_model: Model, corpus: Corpus, data: Path | None) -> str:
    sets = published_attacks(data)
    visible = np.concatenate([rows for name, rows in sets.items() if "embedding" not in name])
    validation = corpus.validation
    sets |= {
        "**The first three together**": visible,
        "Validation malware that is not evasive": validation.rows[validation.malicious & (validation.evasive == 0)],
        "Benign files of held-out collections": corpus.held_out.from_sources([FILES]).rows,
    }
    rows = []
    for name, found in sets.items():
        evasive = np.asarray(model.score(found)[1]) >= np.asarray(model.thresholds.evasive)
        shares = (percent(flags.mean(), 1) for flags in (evasive, paper_model.flags(found)))
        rows.append([name, f"{len(found):,}", _share(model.flags(found)), *shares])
    return text_table(["Rows", "Count", "Called malicious", "Called evasive", "Approach 1"], rows)


def _generated(model: Model, paper_model: Model, path: Path | None) -> str:
    if path is None:
        return "Not measured: no generated rows were given."
    table = read_labelled(path)
    rows = []
    for name, system in (("hardened", model), ("Approach 1", paper_model)):
        found = measure(table.labels, system.score_malicious(table.rows), system.thresholds.malicious)
        rows.append([name, f"{found.rows:,}", *map(percent, (found.f1, found.tpr, found.fpr, found.auc))])
    return text_table(["System", "Rows", "F1", "TPR", "FPR", "AUC"], rows)


def _refit(train: Examples) -> Scorer:
    return partial(margins, fit_booster(real_lesson(train, Examples.none(), KEPT), KEPT))


def _caught(score: Scorer, malware: Matrix, benign: Matrix, fpr: float) -> Flags:
    return score(malware) >= threshold_at_fpr(score(benign), fpr)


def _without_twins(train: Examples, test: Examples) -> Examples:
    """The TVAE rows go too, because their generator may have seen a twin."""
    return train[~np.isin(train.group, test.group) & ~has_twin(train.rows, test.rows)].without(TVAE)


def _links_only(examples: Examples) -> Flags:
    return examples.malicious & ~has_script(examples.rows) & (column(examples.rows, "URI") > 0)


def _rit_hold_out(corpus: Corpus, paper_model: Model) -> str:
    test = corpus.held_out.from_sources([RIT])
    score, benign = _refit(_without_twins(corpus.train, test)), test.rows[~test.malicious]
    scripted, linked = test.malicious & has_script(test.rows), _links_only(test)
    kinds = {
        "**All**": test.malicious,
        "With a script": scripted,
        "With links and no script": linked,
        "With neither": test.malicious & ~scripted & ~linked,
    }
    rows = (
        [
            name,
            f"{chosen.sum():,}",
            _share(_caught(score, test.rows[chosen], benign, 0.005)),
            percent(_caught(paper_model.score_malicious, test.rows[chosen], benign, 0.005).mean(), 1),
        ]
        for name, chosen in kinds.items()
    )
    return text_table(["Distinct malware", "Rows", "Detected at 0.5% FPR", "Approach 1"], rows)


def _left_out_sources(corpus: Corpus, paper_model: Model, data: Path | None) -> str:
    train, held_out = corpus.train, corpus.held_out.from_sources([RIT])
    rit, susject, paper = distinct_rows(RIT, data), distinct_rows(SUSJECT, data), corpus.validation.distinct()
    few_links = column(rit.rows, "URI") <= _FEW_LINKS
    # Each source's malware is held against benign rows in its own layout.
    cases = {
        RIT: (rit, {"all": rit.malicious, "links only": _links_only(rit), "few links": _links_only(rit) & few_links}),
        SUSJECT: (susject, {"all": susject.malicious, "links only": _links_only(susject)}),
        PAPER: (paper, {"all": paper.malicious}),
    }
    rows = []
    for source, (test, kinds) in cases.items():
        score = _refit(_without_twins(train.without(source), test))
        benign = test.rows[~test.malicious]
        for kind, chosen in kinds.items():
            ours, theirs = (_caught(by, test.rows[chosen], benign, 0.01) for by in (score, paper_model.score_malicious))
            compared = "-" if source == PAPER else percent(theirs.mean(), 1)  # it was trained on that source
            rows.append([f"{source}, {kind}", f"{chosen.sum():,}", _share(ours), compared])
    linked = _links_only(held_out) & (column(held_out.rows, "URI") <= _FEW_LINKS)
    score = _refit(_without_twins(train, held_out))
    ours = _caught(score, held_out.rows[linked], held_out.rows[~held_out.malicious], 0.01)
    rows.append([f"For comparison: {RIT}, few links, source not left out", f"{linked.sum():,}", _share(ours), "-"])
    return text_table(["Left-out source's malware", "Rows", "Detected at 1% FPR", "Approach 1"], rows)


def _calibration(model: Model, corpus: Corpus) -> str:
    rows = Examples.join([corpus.validation, corpus.held_out])
    scores, edges = model.score_malicious(rows.rows), (0, 0.01, 0.1, 0.5, 0.9, 0.99, 1)
    bins = np.digitize(scores, edges[1:-1])
    lines = (
        [f"{edges[at]} to {edges[at + 1]}", f"{chosen.sum():,}"]
        + [percent(values[chosen].mean(), 1) for values in (scores, rows.malicious)]
        for at in np.unique(bins)
        for chosen in [bins == at]
    )
    return text_table(["Score", "Rows", "Mean score", "Malicious"], lines)
