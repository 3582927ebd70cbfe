import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_helpers import documents, exploits, labelled

from pdfvet.features import COLUMNS
from pdfvet.lab.examples import at, column
from pdfvet.lab.stress.growth import GROWTHS, TITLE, clutter, drift, mimic
from pdfvet.lab.stress.rows import BENIGN, RowAttacks
from pdfvet.lab.stress.search import best_mimicry, search
from pdfvet.lab.training import fit_system
from pdfvet.models import load_model

seeds = st.integers(0, 1000)


def only_adds(grown, payloads):
    return (np.delete(grown, TITLE, 1) >= np.delete(payloads, TITLE, 1)).all()


@given(seeds, st.sampled_from(list(GROWTHS.values())))
def test_every_disguise_keeps_the_payload(seed, growth):
    payloads, covers = exploits(20, seed), documents(20, seed)
    grown = growth(payloads, covers, np.random.default_rng(seed))
    for name in ("JS", "Javascript", "OpenAction"):
        assert (grown[:, at(name, f"OBS_{name}")].sum(1) >= column(payloads, name)).all()
    assert np.array_equal(payloads, exploits(20, seed))
    assert not np.array_equal(grown, payloads)
    assert growth not in (mimic, drift, clutter) or only_adds(grown, payloads)


@given(seeds)
def test_the_search_only_adds_and_finds_the_weak_spot(seed):
    def score(rows):
        return 1 / (1 + column(rows, "images")) + column(rows, "JS")

    payloads = exploits(10, seed)
    column(payloads, "URI")[:] = np.nan
    found = search(score, payloads, documents(10), 200, np.random.default_rng(seed))
    assert only_adds(np.nan_to_num(found), np.nan_to_num(payloads))
    assert np.isnan(column(found, "URI")).all()
    assert (score(found) < score(payloads)).all()


def test_mimicry_keeps_the_best_cover():
    covers = documents(3)
    column(covers, "images")[:] = 1, 9, 4
    found = best_mimicry(lambda rows: -column(rows, "images"), exploits(5), covers, 40, np.random.default_rng(0))
    assert (column(found, "images") == 9).all()


def test_mimicry_beats_a_model_that_learned_the_size_and_not_the_hardened_system():
    rows = labelled(200)
    shape = at("pdfsize", "pages", "obj", "endobj", "stream", "endstream")
    rows.rows[np.ix_(rows.malicious, shape)] = 2, 0, 3, 3, 0, 0
    by_size = fit_system("adversarial", np.where(np.arange(len(COLUMNS)) == 0, rows.rows, 0), rows.malicious)
    weak, hardened = (RowAttacks(rows, {}).run(model, 100, 20, 0) for model in (by_size, load_model("hardened")))
    assert weak["no attack"] == hardened["no attack"] == (100, 100)
    assert weak["mimicry"] == (0, 100)
    assert hardened["mimicry"][0] > 90
    assert weak[BENIGN] == (0, (~rows.malicious).sum())


@pytest.mark.parametrize("only", ["files", "rows"])
def test_the_command_writes_a_page_a_table_and_a_plot(cli, tmp_path, request, only):
    data = ("--data", request.getfixturevalue("data_dir") if only == "rows" else tmp_path)
    budget = ("--variants", 1, "--generations", 1, "--rows", 20, "--queries", 10)
    done = cli("stress", "--only", only, "--system", "hardened", *data, *budget, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    results = list(csv.DictReader((tmp_path / "stress.csv").read_text().splitlines()))
    assert {row["level"] for row in results} == ({"rows"} if only == "rows" else {"model", "scanner"})
    page = (tmp_path / "stress.html").read_text()
    for row in results:
        assert f"{int(row['detected']) / int(row['total']):.1%}" in done.stdout
        assert row["attack"].replace("'", "&#39;") in page
    assert (tmp_path / "stress.png").read_bytes().startswith(b"\x89PNG")
    assert "exists" in cli("stress", "--only", only, *data, "--out", tmp_path).stderr
