"""The tests and the ablation in the shipped hardened model's card."""

from pathlib import Path

import numpy as np

from pdfvet.lab.building import NEAR_TWIN_FREE, TWIN_FREE, VALIDATION, public_base
from pdfvet.lab.card import percent, text_table
from pdfvet.lab.examples import Examples, Say, column, has_twin
from pdfvet.lab.hardened.boosting import fit_malware
from pdfvet.lab.hardened.corpus import FILES, PAPER, RIT, SUSJECT, TVAE, Corpus, distinct_rows, load_corpus
from pdfvet.lab.hardened.fit import KEPT
from pdfvet.lab.learners import Flags
from pdfvet.lab.metrics import threshold_at_fpr, wilson_interval
from pdfvet.lab.stress.growth import has_script
from pdfvet.lab.stress.rows import published_attacks
from pdfvet.lab.stress.search import Scorer
from pdfvet.models import Model, load_model
from pdfvet.models.trees import Matrix
from tools.hardened import ablation

_TEXT = Path(__file__).with_name("study.md")
_FEW_LINKS = 10


def study(model: Model, data: Path | None, say: Say) -> str:
    """Return the card's sections on what the hold-outs don't show."""
    corpus, paper_model = load_corpus(data), load_model("adversarial")
    say("Testing on attacks, and on sources that are left out")
    return _TEXT.read_text(encoding="utf-8").format(
        attacks=_attacks(model, paper_model, corpus, data),
        twin_free=_twin_free(model, paper_model, data),
        rit=_rit_hold_out(corpus, paper_model),
        sources=_left_out_sources(corpus, paper_model, data),
        calibration=_calibration(model, corpus),
        ablation=ablation.TABLE.read_text(encoding="utf-8").strip(),
    )


def _share(flags: Flags) -> str:
    low, high = wilson_interval(int(flags.sum()), len(flags))
    return f"{percent(flags.mean(), 1)} ({100 * low:.1f} to {100 * high:.1f})"


def _attacks(model: Model, paper_model: Model, corpus: Corpus, data: Path | None) -> str:
    sets = published_attacks(data)
    validation = corpus.validation
    sets |= {
        "**All four**": np.concatenate(list(sets.values())),
        "Validation malware that is not evasive": validation.rows[validation.malicious & (validation.evasive == 0)],
        "Benign files of held-out collections": corpus.held_out.from_sources([FILES]).rows,
    }
    rows = []
    for name, found in sets.items():
        evasive = np.asarray(model.score(found)[1]) >= np.asarray(model.thresholds.evasive)
        shares = (percent(flags.mean(), 1) for flags in (evasive, paper_model.flags(found)))
        rows.append([name, f"{len(found):,}", _share(model.flags(found)), *shares])
    return text_table(["Rows", "Count", "Called malicious", "Called evasive", "Approach 1"], rows)


def _twin_free(model: Model, paper_model: Model, data: Path | None) -> str:
    sets = public_base(paper_model.system, data).test_sets()
    benign, lines = sets[VALIDATION].rows[~sets[VALIDATION].malicious], []
    for title, name in (("No twin", TWIN_FREE), ("No near twin", NEAR_TWIN_FREE)):
        malware = sets[name].rows[sets[name].malicious]
        for alarms in sorted({int(each.flags(benign).sum()) for each in (model, paper_model)} | {31}):
            rate = alarms / len(benign)
            shares = (_share(_caught(each.score_malicious, malware, benign, rate)) for each in (model, paper_model))
            lines.append([title, f"{len(malware):,}", f"{alarms} ({percent(rate)})", *shares])
    return text_table(["Malware", "Rows", "False alarms", "hardened", "Approach 1"], lines)


def _refit(train: Examples) -> Scorer:
    return fit_malware(train, Examples.none(), KEPT).margins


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
        score = _refit(_without_twins(corpus.train.without(source), test))
        benign = test.rows[~test.malicious]
        for kind, chosen in kinds.items():
            ours, theirs = (_caught(by, test.rows[chosen], benign, 0.01) for by in (score, paper_model.score_malicious))
            compared = "-" if source == PAPER else percent(theirs.mean(), 1)  # it was trained on that source
            rows.append([f"{source}, {kind}", f"{chosen.sum():,}", _share(ours), compared])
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
