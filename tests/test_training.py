import json

import lightgbm
import numpy as np
import pytest
from model_helpers import documents, exploits, labelled, padded_exploits, small_model, write_table

from pdfvet.errors import PdfvetError
from pdfvet.features import PAPER_COLUMNS
from pdfvet.lab import datasets, learners
from pdfvet.lab.inert import build, wrap
from pdfvet.lab.learners import Learner
from pdfvet.lab.training import evaluate, fit_system
from pdfvet.models import SYSTEMS, load_model
from pdfvet.models.trees import Trees

TRAIN, TEST = labelled(), labelled(90, seed=1)


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_system_learns(system):
    found = evaluate(small_model(system), TEST.rows, TEST.malicious, TEST.evasive)
    assert found["malicious"].accuracy > 0.98
    assert ("evasive" in found) == (system not in ("baseline", "adversarial"))
    if system in ("hierarchical", "multilabel"):
        assert found["evasive"].accuracy > 0.98


def test_the_baseline_sees_no_evasive_row():
    assert small_model("baseline").reference["all"]["pages"]["values"][-1] < 60
    assert small_model("adversarial").reference["all"]["pages"]["values"][-1] > 60


def test_a_stored_forest_votes_as_scikit_learn_does():
    random = np.random.default_rng(0)
    inputs = random.integers(0, 9, (600, 4)).astype(float)
    labels = inputs[:, 0] + inputs[:, 1] + random.normal(0, 2, 600) > 8
    inputs[random.random(inputs.shape) < 0.1] = np.nan
    forest = learners.classifier(Learner.FOREST, 30, 20).fit(inputs[:400], labels[:400])
    text = learners.fit(Learner.FOREST, inputs[:400], labels[:400], 30, 20)
    stored = Trees(text, 4)
    assert stored.score(inputs) == pytest.approx(forest.predict_proba(inputs)[:, 1])
    assert len(stored.nodes.value) > 30 * 64  # so a tree's leaves take several words
    booster = lightgbm.Booster(model_str=text.decode())
    assert np.array_equal(stored.score(inputs), booster.predict(inputs))
    assert stored.explainer.contributions(inputs[0]) == pytest.approx(
        booster.predict(inputs[:1], pred_contrib=True)[0, :-1]
    )


@pytest.mark.parametrize("learner", Learner)
def test_tuning_finds_the_depth_that_the_problem_needs(learner):
    inputs = np.random.default_rng(0).integers(0, 2, (500, 2)).astype(float)
    tuning = learners.tune(learner, inputs, inputs[:, 0] != inputs[:, 1], trees=20, depths=(1, 3))
    assert (tuning.depth, tuning.f1_by_depth[3]) == (3, 1)


@pytest.mark.parametrize(
    ("system", "malicious", "evasive", "message"),
    [
        ("adversarial", np.ones(len(TRAIN)), None, "20 malicious and 20 benign rows, and has 800 and 0"),
        ("multilabel", TRAIN.malicious, None, "need no evasion labels"),
        ("hierarchical", TRAIN.malicious, TRAIN.evasive * TRAIN.malicious, "20 evasive benign"),
    ],
)
def test_too_few_rows_of_a_class_are_named(system, malicious, evasive, message):
    with pytest.raises(PdfvetError, match=message):
        fit_system(system, TRAIN.rows, malicious, evasive)


def test_train_on_a_table_says_what_it_left_out(cli, tmp_path):
    table = write_table(tmp_path / "rows.csv", TRAIN.rows, TRAIN.malicious, TRAIN.evasive, PAPER_COLUMNS)
    with table.open("a") as file:
        file.write("1,oops" + ",0" * 20 + "\n")
    done = cli("train", table, "--system", "adversarial", "--tune", "--out", tmp_path / "model")
    assert done.returncode == 0, done.stderr
    assert "Left out 1 of 801 rows" in done.stderr
    assert "row 802, column 'pages'" in done.stderr
    assert "your held-out rows: malicious" in done.stdout
    model = load_model(folder=tmp_path / "model")
    assert model.training["settings"]["malicious"]["tuned"]
    assert model.training["data"] == [{"name": "rows.csv", "rows": 800, "sha256": {"rows.csv": datasets.sha256(table)}}]

    rows = np.concatenate([documents(6, 7), exploits(3, 7), padded_exploits(1, 7)])
    wrong_twice = write_table(tmp_path / "test.csv", rows, [1, 0, 0, 0, 0, 0, 0, 1, 1, 1])
    found = json.loads(cli("evaluate", wrong_twice, "--model", tmp_path / "model", "--format", "json").stdout)
    expected = {"accuracy": 0.8, "tpr": 0.75, "fnr": 0.25, "tnr": 5 / 6, "fpr": 1 / 6, "f1": 0.75}
    assert {name: found["your rows: malicious"][name] for name in expected} == pytest.approx(expected, 1e-4)


def test_train_on_folders_of_pdfs(cli, tmp_path):
    for folder, behaviour in (("good", "destination"), ("bad", "heap spray")):
        (tmp_path / folder).mkdir()
        for seed in range(30):
            (tmp_path / folder / f"{seed}.pdf").write_bytes(wrap(build(behaviour, seed), "padding", seed=seed))
    (tmp_path / "good/broken.pdf").write_text("not one")
    folders = ("--benign", tmp_path / "good", "--malicious", tmp_path / "bad")
    done = cli("train", *folders, "--no-hold-out", "--out", tmp_path / "model")
    assert done.returncode == 0, done.stderr
    assert "broken.pdf" in done.stderr
    assert "too few to measure" in done.stderr
    done = cli("evaluate", *folders, "--model", tmp_path / "model")
    assert "| your rows: malicious |   60 |  100.00% |" in done.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--tune"], "for the paper's systems"), (["--fpr", "5"], "such as 0.005"), ([], "not an empty folder")],
)
def test_a_wrong_call_is_refused_before_any_work(cli, tmp_path, options, message):
    (tmp_path / "notes.txt").touch()
    done = cli("train", "--data", tmp_path, "--out", tmp_path, *options)
    assert done.returncode == 2
    assert message in done.stderr


def test_the_shipped_systems_match_the_paper(data_dir):
    split = datasets.paper_split(data_dir)
    test = split.validation
    for system in ("adversarial", "hierarchical", "multilabel"):
        found = evaluate(load_model(system), test.rows, test.malicious, test.evasive)
        assert found["malicious"].accuracy >= 0.992
        assert system == "adversarial" or found["evasive"].accuracy >= 0.963
    rebuilt = fit_system("baseline", split.train.rows, split.train.malicious, split.train.evasive)
    assert np.mean(rebuilt.flags(test.rows) == load_model("baseline").flags(test.rows)) > 0.99
