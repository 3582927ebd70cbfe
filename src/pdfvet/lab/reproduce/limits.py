"""How far the figures hold: the same systems, with one flattering circumstance removed at a time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pdfvet.lab import prepare
from pdfvet.lab.examples import column
from pdfvet.lab.hardened.corpus import benign_files
from pdfvet.lab.learners import FOLDS
from pdfvet.lab.metrics import measure, tpr_at_fpr
from pdfvet.lab.pdf_rows import pdf_table
from pdfvet.lab.reproduce.results import Results, Value, rates, share_of
from pdfvet.lab.reproduce.setup import (
    Scores,
    Setup,
    Systems,
    evasive_flags,
    fit_systems,
    inputs,
    measure_systems,
    record,
)
from pdfvet.lab.reproduce.systems import describe_source, generated_from
from pdfvet.lab.synth.generator import misjudged
from pdfvet.tables import Matrix, Table, concatenate, read_table

UNCERTAIN_VOTE = (0.25, 0.75)
_RESAMPLES = 200
_SMALL_KB = 20


def twins(setup: Setup) -> Results:
    """The systems on a split that keeps twins together."""
    from sklearn.model_selection import GroupKFold

    # One large group can sway a single split, so every row is held out once.
    whole = concatenate([setup.split.train, setup.split.validation])
    scores: dict[str, Scores] = {}
    folds = GroupKFold(FOLDS, shuffle=True, random_state=setup.seed)
    for train, held_out in folds.split(whole.rows, groups=prepare.twin_keys(whole.rows)):
        for system, model in fit_systems(whole.take(train), setup.seed).items():
            malicious, evasive = model.score(whole.rows[held_out])
            empty = np.empty(len(whole)), None if evasive is None else np.empty(len(whole))
            for pooled, part in zip(scores.setdefault(system, empty), (malicious, evasive), strict=True):
                if pooled is not None:
                    pooled[held_out] = part
    results = Results()
    record(results, "twins-together", scores, whole)
    twinned = np.isin(prepare.twin_keys(setup.split.validation.rows), prepare.twin_keys(setup.split.train.rows))
    results.note(
        "twins-together", f"In the paper's split, {twinned.mean():.0%} of validation rows have a training twin."
    )
    return results


def sizes(setup: Setup) -> Results:
    """How much the systems lean on whole and fractional sizes."""

    def resized(table: Table, resize: Callable[[Matrix], Matrix]) -> Table:
        rows = table.rows.copy()
        column(rows, "pdfsize")[:] = resize(column(rows, "pdfsize"))
        return replace(table, rows=rows)

    def fractional(size: Matrix) -> Matrix:
        return np.where(size % 1, size, size + np.random.default_rng(setup.seed).integers(1000, size=len(size)) / 1000)

    results, test = Results(), setup.split.validation
    retrained = fit_systems(resized(setup.split.train, np.floor), setup.seed)
    measure_systems(results, "whole-sizes", retrained, resized(test, np.floor))
    measure_systems(results, "fractional-sizes", setup.systems, resized(test, fractional))
    return results


def unseen_generator(setup: Setup) -> Results:
    """Table 8 with a generator that is fitted to unseen rows."""
    results, baseline = Results(), setup.systems["baseline"]
    unseen, seen = (misjudged(baseline, part) for part in (setup.split.evasive.validation, setup.split.evasive.train))
    # A generator with fewer rows is also a worse one, so the control gets as many of each class.
    places = [np.flatnonzero(seen.labels == label)[: np.sum(unseen.labels == label)] for label in (1, 0)]
    for name, source in (("unseen-generator", unseen), ("seen-generator", seen.take(np.concatenate(places)))):
        measure_systems(results, name, setup.systems, generated_from(setup, source, setup.generated_rows // 5))
        results.note(name, describe_source(source))
    return results


def _flagged(results: Results, table: str, systems: Systems, sets: dict[str, Matrix]) -> None:
    for name, rows in sets.items():
        for system, model in systems.items():
            for task, scores in zip(("malicious", "evasive"), model.score(rows), strict=True):
                if scores is not None:
                    results.add(table, system, task, {name: share_of(scores >= 0.5)})


def _attacks(setup: Setup) -> dict[str, Matrix]:
    names = ("gradient descent", "mimicry", "script injection", "PDF embedding")
    sets = {name: read_table(path).rows for name, path in zip(names, setup.files("pdfrate"), strict=True)}
    return sets | {"all attacks": np.concatenate(list(sets.values()))}


def _benign(setup: Setup) -> Matrix:
    return pdf_table([setup.benign]).rows if setup.benign else benign_files().rows


def attacks(setup: Setup) -> Results:
    """The systems on PDFrate's real attacks."""
    results, sets = Results(), _attacks(setup)
    _flagged(results, "pdfrate-attacks", setup.systems, sets)
    results.note("pdfrate-attacks", "Rows: " + ", ".join(f"{len(rows)} {name}" for name, rows in sets.items()) + ".")
    return results


def benign(setup: Setup) -> Results:
    """False alarms on real benign files."""
    results, rows = Results(), _benign(setup)
    small = column(rows, "pdfsize") < _SMALL_KB
    sets = {"all files": rows, f"under {_SMALL_KB} kB": rows[small], f"{_SMALL_KB} kB or more": rows[~small]}
    _flagged(results, "benign-files", setup.systems, sets)
    origin = f"files in {setup.benign}" if setup.benign else "distinct rows that ship with pdfvet, from public PDFs"
    results.note("benign-files", f"Tested on {len(rows):,} {origin}; {small.sum():,} are under {_SMALL_KB} kB.")
    return results


def low_false_alarms(setup: Setup) -> Results:
    """Detection at fixed, low rates of false alarms."""
    results, random = Results(), np.random.default_rng(setup.seed)
    tests = {"validation": setup.split.validation, "distinct RIT": prepare.merge([setup.load("rit2026")])}
    for name, test in tests.items():
        resamples = random.integers(len(test), size=(_RESAMPLES, len(test)))
        for system, model in setup.systems.items():
            scores = model.score_malicious(test.rows)
            for fpr in (0.001, 0.01):
                spread = [100 * tpr_at_fpr(test.labels[picks], scores[picks], fpr) for picks in resamples]
                value = Value(100 * tpr_at_fpr(test.labels, scores, fpr), *np.percentile(spread, [2.5, 97.5]).tolist())
                results.add("low-fpr", system, f"malicious on {name} rows", {f"tpr at {fpr * 100:g}% fpr": value})
    return results


def forest_vote(setup: Setup) -> Results:
    """The evasion model beside a forest's split vote."""
    from sklearn.ensemble import RandomForestClassifier

    test = setup.split.validation
    sets = {"validation": test, "real attacks": Table(_attacks(setup)["all attacks"]), "benign": Table(_benign(setup))}
    model = setup.systems["hierarchical"]
    calls = {"evasion model": {name: np.asarray(model.score(rows.rows)[1]) >= 0.5 for name, rows in sets.items()}}
    for rows_seen, train in (("non-evasive", setup.split.non_evasive.train), ("all", setup.split.train)):
        forest = RandomForestClassifier(500, random_state=setup.seed).fit(inputs(train), train.labels)
        votes = {name: forest.predict_proba(inputs(rows))[:, 1] for name, rows in sets.items()}
        calls[f"vote of a forest on {rows_seen} rows"] = {
            name: (vote >= UNCERTAIN_VOTE[0]) & (vote <= UNCERTAIN_VOTE[1]) for name, vote in votes.items()
        }
    results = Results()
    for name, called in calls.items():
        figures = rates(measure(evasive_flags(test), called["validation"]))
        values = {metric: figures[metric] for metric in ("accuracy", "fpr", "tpr", "f1")}
        real = {"real attacks": share_of(called["real attacks"]), "benign files": share_of(called["benign"])}
        results.add("forest-vote", name, "evasive", values | real)
    return results
