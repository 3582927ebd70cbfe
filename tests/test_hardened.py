import numpy as np
import pytest
from model_helpers import documents, exploits, labelled, small_model

from pdfvet.features import COLUMNS, KEYWORD_COLUMNS, extract
from pdfvet.lab.examples import Examples, at, column, has_twin
from pdfvet.lab.hardened import corpus
from pdfvet.lab.hardened.fit import fit_hardened
from pdfvet.lab.hardened.layouts import complete, views
from pdfvet.lab.hardened.lesson import Recipe
from pdfvet.lab.inert import build
from pdfvet.lab.metrics import measure
from pdfvet.lab.stress.growth import grown_sets
from pdfvet.lab.stress.rows import published_attacks
from pdfvet.models import load_model
from tools.hardened.ablation import cross_validate, hardened
from tools.hardened.measure import measure as measure_folders

REQUIRED = at("pdfsize", "obj", "stream", "JS", "Javascript")


def test_unknown_cells_are_filled_from_the_nearest_row_of_the_same_class():
    rows = np.repeat(documents(2), 3, axis=0)
    column(rows, "URI")[:] = 5, 40, np.nan, 7, 90, np.nan
    column(rows, "XFA")[[1, 4, 5]] = np.nan
    filled = complete(rows, np.array([0, 1, 0, 0, 1, 1], bool))
    assert column(filled, "URI").tolist() == [5, 40, 5, 7, 90, 90]
    assert np.isnan(column(filled, "XFA")).all()  # or being known would mean benign


def test_views_hide_columns_and_change_none():
    rows = documents(500)
    whole, paper, other = views(rows, np.random.default_rng(0))
    assert np.array_equal(whole, rows)
    assert np.flatnonzero(np.isnan(paper).any(axis=0)).tolist() == at(*KEYWORD_COLUMNS)
    assert np.array_equal(np.where(np.isnan(other), rows, other), rows)
    assert not np.isnan(other[:, at("pdfsize", "JS", "Javascript")]).any()


def test_missing_columns_and_rounded_sizes_do_not_become_the_signal():
    malware = exploits(200)
    malware[:, at(*KEYWORD_COLUMNS)] = np.nan
    column(malware, "pdfsize")[:] //= 1
    model = fit_hardened(Examples.join([Examples.of("a", documents(200), False), Examples.of("b", malware, True)]))
    benign = documents(100, 5)
    benign[:, at(*KEYWORD_COLUMNS)] = np.nan
    column(benign, "pdfsize")[:] //= 1
    assert not model.flags(benign).any()
    assert model.flags(exploits(100, 5)).all()


def test_the_threshold_holds_the_stated_rate_on_new_rows_and_scores_are_calibrated():
    def noisy(seed):
        rows = documents(2000, seed)
        return Examples.of("a", rows, np.random.default_rng(seed).random(2000) < column(rows, "pages") / 30)

    model, test = fit_hardened(noisy(1), fpr=0.05), noisy(2)
    scores = model.score_malicious(test.rows)
    assert 0.015 < measure(test.malicious, scores, model.thresholds.malicious).fpr <= 0.06
    for part in (scores < 0.3, scores > 0.7):
        assert scores[part].mean() == pytest.approx(test.malicious[part].mean(), abs=0.07)


def test_the_evasion_model_learns_from_attacks_and_not_from_marks_on_benign_rows():
    model, test = small_model("hardened"), labelled(90, seed=1)
    merged = grown_sets(test, 100, np.random.default_rng(0))["escaping"]
    assert (model.score(merged)[1] >= model.thresholds.evasive).mean() > 0.9
    assert (model.score(test.rows[~test.malicious])[1] < model.thresholds.evasive).all()


def test_the_shipped_model_needs_only_five_columns():
    rows = np.full((2, len(COLUMNS)), np.nan)
    rows[:, REQUIRED] = [9, 9, 2, 1, 1], [250, 90, 30, 0, 0]
    assert at(*load_model("hardened").required_columns) == REQUIRED
    assert load_model("hardened").flags(rows).tolist() == [True, False]


def test_twins_are_found_however_sizes_were_rounded():
    known = documents(1)
    column(known, "pdfsize")[:] = 204.8
    rows = np.repeat(known, 5, axis=0)
    column(rows, "pdfsize")[:] = 204, 205, 200, 230, 204
    column(rows, "obj")[4] += 1
    assert has_twin(rows, known).tolist() == [True, True, True, False, False]


def test_benign_files_are_measured_as_numbers_only(tmp_path):
    for name in ("destination", "calculation"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "private name.pdf").write_bytes(build(name))
    measure_folders([tmp_path / "destination", tmp_path / "calculation"], tmp_path / "rows.csv.gz")
    table = np.loadtxt(tmp_path / "rows.csv.gz", delimiter=",", skiprows=1)
    assert table[:, :2].tolist() == [[1, 0], [2, 0], [2, 1]]
    assert tuple(table[0, 2:]) == extract(build("destination"))


def test_the_ablation_runs_a_variant():
    rows = labelled(120)
    sources = ((corpus.PAPER, rows), (corpus.RIT, rows), (corpus.TVAE, rows), (corpus.FILES, rows[~rows.malicious]))
    examples = Examples.join(Examples.of(name, part.rows, part.malicious, part.evasive) for name, part in sources)
    paper, *_, false_alarms = cross_validate(examples, {"few": hardened(Recipe(trees=20))})["few"]
    assert paper > 0.95
    assert false_alarms < 0.05


def test_the_shipped_model_keeps_its_figures_on_rows_that_it_never_saw(data_dir):
    model, data = load_model("hardened"), corpus.load_corpus(data_dir)
    assert model.training["data"] == data.provenance
    added = data.train[data.train.source != corpus.PAPER]
    assert not has_twin(added.rows, data.validation.rows).any()
    assert not np.isin(added.from_sources([corpus.RIT, corpus.FILES]).group, data.held_out.group).any()
    found = measure(data.validation.malicious, model.score_malicious(data.validation.rows), model.thresholds.malicious)
    assert found.tpr >= 0.99
    assert found.fp <= 16
    attacks = [rows for name, rows in published_attacks(data_dir).items() if "embedding" not in name]
    assert model.flags(np.concatenate(attacks)).mean() >= 0.93
    assert model.flags(data.held_out.from_sources([corpus.FILES]).rows).mean() <= 0.06
