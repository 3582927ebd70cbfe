"""Models with a user's own columns or the deep ones, and what `evaluate` knows of a model's training rows."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, corpus_folder
from model_helpers import documents, exploits, write_table
from table_helpers import parse

from pdfvet import Settings
from pdfvet.errors import ModelError
from pdfvet.features import COLUMNS
from pdfvet.lab import datasets
from pdfvet.lab.inert import build, wrap
from pdfvet.lab.seen import trained_on
from pdfvet.models import load_model, save_model
from pdfvet.pipeline import Pipeline
from pdfvet.pipeline.deep import DEEP_COLUMNS
from pdfvet.tables import read_table


def telling_table(path, seed):
    """The counts say nothing, and the column `sender age` says all."""
    labels = np.random.default_rng(seed).integers(0, 2, 200)
    frame = pd.DataFrame(documents(200, seed), columns=COLUMNS)
    frame.assign(**{"sender age": 5 - 10 * labels, "note": "text", "year": 2020, "class": labels}).to_csv(path)
    return path


@pytest.mark.parametrize("system", ["hardened", "adversarial"])
def test_train_uses_a_further_column_and_a_scan_refuses_it(cli, tmp_path, system):
    train, test, folder = telling_table(tmp_path / "a.csv", 1), telling_table(tmp_path / "b.csv", 2), tmp_path / "m"
    done = cli("train", train, "--system", system, "--out", folder)
    for text in ("'note' holds text", "same in every row: year", "'sender age' alone gives the label away"):
        assert text in done.stderr
    assert load_model(folder=folder).further == ("sender age",)
    assert json.loads((folder / "model.json").read_text())["format_version"] == 2
    frame = pd.read_csv(test)
    assert [int(row["malicious"]) for row in parse(cli("predict", test, "--model", folder).stdout)] == [*frame["class"]]
    without = frame.drop(columns="sender age").to_csv().encode()
    assert "missing the column 'sender age'" in cli("predict", "-", "--model", folder, input=without).stderr
    with pytest.raises(ModelError, match="cannot work out from a PDF: 'sender age'"):
        Pipeline(Settings(model=folder))


def test_a_model_with_further_columns_can_be_retrained(cli, tmp_path):
    first, more = telling_table(tmp_path / "a.csv", 1), telling_table(tmp_path / "b.csv", 2)
    cli("train", first, "--system", "adversarial", "--out", tmp_path / "m")
    done = cli("retrain", "--add", more, "--model", tmp_path / "m", "--no-tvae", "--out", tmp_path / "next")
    assert done.returncode == 0, done.stderr
    frame = pd.read_csv(telling_table(tmp_path / "c.csv", 3))
    assert load_model(folder=tmp_path / "next").flags(frame).tolist() == frame["class"].tolist()


def test_a_published_layouts_own_columns_are_not_further_ones(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "filename,size,count_page,count_js,author_len,Mine,class\n7,9,1,0,4,yes,1\n"
    )
    assert read_table(path, required=(), further="all").further == {"Mine": [1]}
    assert read_table(path, required=(), further=["Author Len"]).further == {"Author Len": [4]}


def test_a_model_of_deep_columns_sees_what_counts_cannot_and_scores_alike_in_a_scan(cli, tmp_path):
    def hidden(behaviour, seed):
        return wrap(build(behaviour, seed), "object streams", "nesting", "object streams", seed=seed)

    for label, behaviour in (("benign", "destination"), ("malicious", "launch")):
        (tmp_path / label).mkdir()
        for seed in range(22):
            (tmp_path / label / f"{seed}.pdf").write_bytes(hidden(behaviour, seed))
        (tmp_path / label / "cut.pdf").write_bytes(b"%PDF-1.7\nnothing more")
        done = cli("features", "--deep", "--label", label, tmp_path / label)
        assert (done.returncode, "cut.pdf" in done.stderr) == (2, True)
        (tmp_path / f"{label}.csv").write_text(done.stdout)
    row = parse(done.stdout)[0]
    assert [row[name] for name in ("Launch", "unmasked Launch", "launch.program", "PDFs", "class")] == [*"01121"]
    folder = tmp_path / "model"
    done = cli("train", *tmp_path.glob("*.csv"), "--system", "adversarial", "--no-hold-out", "--out", folder)
    assert done.returncode == 0, done.stderr
    scanner = Pipeline(Settings(model=folder, model_only=True))
    assert [scanner.scan(hidden(each, 99), "").verdict for each in ("destination", "launch")] == ["clean", "malicious"]
    predicted = parse(cli("predict", tmp_path / "malicious.csv", "--model", folder).stdout)[0]
    with open(predicted["path"], "rb") as file:  # noqa: PTH123
        explained = Pipeline(Settings(model=folder)).explain(file.read(), "")
    assert explained.report.scores.malicious == float(predicted["malicious_score"])
    assert explained.drivers[0][0] in scanner.model.further


def test_evaluate_counts_the_training_rows_and_measures_the_others_apart(cli, tmp_path):
    old, new = (np.concatenate([documents(count, seed), exploits(count, seed)]) for count, seed in ((30, 1), (5, 2)))
    table = write_table(tmp_path / "old.csv", old, np.repeat([0, 1], 30))
    cli("train", table, "--system", "adversarial", "--no-hold-out", "--out", tmp_path / "m")
    other = write_table(tmp_path / "new.csv", new, np.repeat([0, 1], 5))
    done = cli("evaluate", table, other, "--model", tmp_path / "m", "--format", "json")
    assert "trained on 60 of these 70 rows" in done.stderr
    assert json.loads(done.stdout)["your rows that it was not trained on: malicious"]["rows"] == 10


@pytest.mark.parametrize("system", ["baseline", "hierarchical", "hardened"])
def test_a_shipped_model_knows_its_public_rows(data_dir, system):
    model, split = load_model(system), datasets.paper_split(data_dir)
    assert trained_on(model, split.non_evasive.train.rows).all()
    assert trained_on(model, split.evasive.train.rows).all() == (system != "baseline")
    assert not trained_on(model, datasets.load("pdfrate", data_dir).rows).any()


def test_the_released_models_load_and_stay_in_format_1(tmp_path):
    folder = shutil.copytree(corpus_folder("released") / "dc7addb/live", tmp_path / "live")
    (previous,) = folder.glob("previous-*.json")
    assert load_model(folder=folder).system == "multilabel"
    (folder / "model.json").unlink()
    shutil.copy(previous, folder / "model.json")
    save_model(hardened := load_model(folder=folder), tmp_path / "copy")
    assert (hardened.info.version, len(hardened.inputs.names)) == ("6c3a079c9d90", 41)
    assert hardened.flags(np.concatenate([documents(3), exploits(3)])).tolist() == [False] * 3 + [True] * 3
    assert json.loads((tmp_path / "copy/model.json").read_text())["format_version"] == 1


def test_the_deep_columns_hold_the_signs_of_a_lure():
    data = (ROOT / "examples/lure.pdf").read_bytes()
    report = Pipeline(Settings(), deep=True).scan(data, "")
    row = dict(zip(DEEP_COLUMNS, report.deep, strict=True))
    assert (row["codes"], row["lure.qr"], row["scripts"]) == (1, 1, 0)
    assert row["lure score"] == report.scores.lure >= 0.5
