"""The researcher's Python interface, and stress tests of other detectors."""

import csv
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from model_helpers import labelled, small_model
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator
from table_helpers import both_classes, write_data_folder, write_zip

from pdfvet.errors import PdfvetError
from pdfvet.features import COLUMNS, PAPER_COLUMNS
from pdfvet.lab import bench
from pdfvet.lab.inert import build
from pdfvet.lab.stress.detectors import Answer
from pdfvet.lab.stress.genetic import evolve
from pdfvet.lab.training import fit_system

SYSTEMS = [bench.BaselineSystem, bench.AdversarialSystem, bench.HierarchicalSystem, bench.MultilabelSystem]


def frame_of(examples):
    frame = pd.DataFrame(examples.rows, columns=COLUMNS)[list(PAPER_COLUMNS)]
    return frame.assign(**{"class": examples.malicious.astype(int), "Evasive": examples.evasive, "path": "a.pdf"})


TRAIN, TEST = labelled(90), labelled(60, seed=1)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = write_data_folder(tmp_path_factory.mktemp("data"))
    scripted = [row | {"JS": row["class"]} for row in both_classes(75)]  # the attacks need plain malware with a script
    write_zip(folder / "trad2023/Training Data.zip", non_evasive=scripted, evasive=both_classes(75, True))
    return folder


@pytest.mark.parametrize("estimator", SYSTEMS)
def test_by_default_an_estimator_is_the_system_that_train_fits(estimator):
    train, test = frame_of(TRAIN), frame_of(TEST)
    fitted = estimator().fit(train, train["class"])
    malicious, evasive = fit_system(estimator.system, TRAIN.rows, TRAIN.malicious, TRAIN.evasive).score(test)
    assert list(fitted.feature_names_in_) == list(PAPER_COLUMNS)
    assert fitted.predict_proba(test[test.columns[::-1]])[:, 1] == pytest.approx(malicious)
    assert evasive is None or fitted.predict_evasive_proba(test)[:, 1] == pytest.approx(evasive)
    with pytest.raises(ValueError, match=r"lack columns.*: obj"):
        fitted.predict(test.drop(columns="obj"))


def test_any_classifier_can_be_tuned_inside_a_system():
    train, test = frame_of(TRAIN).sample(frac=1, random_state=0), frame_of(TEST)
    system = bench.HierarchicalSystem(make_pipeline(StandardScaler(), LinearSVC()))
    words = np.array(["benign", "malicious"])
    best = GridSearchCV(system, {"classifier__linearsvc__C": [0.1, 1]}, cv=2).fit(train, words[train["class"]])
    assert best.predict(test).tolist() == words[test["class"]].tolist()
    assert best.best_estimator_.predict_evasive(test).tolist() == test["Evasive"].tolist()


def test_scikit_learn_accepts_the_estimators():
    check_estimator(bench.AdversarialSystem(DecisionTreeClassifier(random_state=0)), on_skip=None)


def test_the_loaders_give_frames_by_name(data):
    train, validation = bench.load_split(data)
    assert (list(train), len(train), len(validation)) == ([*PAPER_COLUMNS, "class", "Evasive"], 240, 60)
    assert bench.load_data("pdfrate", data)["class"].tolist() == [1] * 40
    with pytest.raises(PdfvetError, match="the data sets are trad2023"):
        bench.load_data("other", data)


def test_the_example_is_short_and_runs(data):
    example = ROOT / "examples/research.py"
    done = subprocess.run([sys.executable, example, data], capture_output=True, text=True, check=True)
    assert len(example.read_text().splitlines()) < 30
    assert "Accuracy on rows with no twin in training: 100.0%" in done.stdout
    assert "PDFrate's mimicry" in done.stdout


def test_a_function_of_rows_meets_the_attacks(data, cli, tmp_path):
    (tmp_path / "mine.py").write_text("def by_script(rows):\n    return rows['JS'] > 0\n")
    done = cli("stress", "--detector", "mine:by_script", "--data", data, "--rows", 20, "--out", ".", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    results = pd.read_csv(tmp_path / "stress.csv").query("system != 'hardened'").set_index("attack")["detected"]
    assert results[["benign rows (false alarms)", "mimicry", "escaping"]].tolist() == [0, 20, 0]
    with pytest.raises(PdfvetError, match="a number for each"):
        bench.stress_rows(lambda rows: 1, data)
    assert bench.stress_rows(small_model("adversarial"), data, rows=5)["tried"]["mimicry"] == 5


def test_the_genetic_search_gets_past_a_detector_that_only_says_yes_or_no():
    def by_keyword(files):
        return [Answer(b"/Launch" in data) for data in files]

    originals = [build("launch", seed) for seed in range(3)]
    assert all(answer.flagged for answer in by_keyword(originals))
    assert not any(answer.flagged for answer in evolve(originals, by_keyword, 3, 0))


def test_a_command_is_judged_by_its_exit_code_or_its_lines_and_a_failure_is_no_answer():
    files = [b"plain", b"marked", b"plain"]
    by_code = bench.Command("sh -c '! grep -q marked \"$0\"' {}")
    by_line = bench.Command("grep -H marked", flagged_line=":marked$")
    for command in by_code, by_line:
        assert [answer.flagged for answer in command(files)] == [False, True, False]
    for line, message in (
        ("sh -c 'echo no database >&2; exit 2'", "no database"),
        (f"{sys.executable} -c 1/0", "Zero"),
    ):
        with pytest.raises(PdfvetError, match=message):
            bench.Command(line)(files)
    with pytest.raises(PdfvetError, match="no program"):
        bench.Command("no-such-scanner {}")


@pytest.mark.skipif(not shutil.which("clamscan"), reason="needs ClamAV")
def test_clamscan_stands_beside_pdfvet_on_the_files_that_are_written_out(cli, tmp_path):
    (tmp_path / "launch.ndb").write_text(f"Test.Launch:0:*:{b'/Launch'.hex()}\n")
    line = shlex.join(["clamscan", "--database", "launch.ndb"])
    options = ("--variants", 1, "--generations", 1, "--write-files", "inert", "--out", "report")
    done = cli("stress", "--command", line, "--flagged-line", "FOUND$", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert f"clamscan is: {line}" in done.stdout
    results = pd.read_csv(tmp_path / "report/stress.csv").query("level == 'scanner' and attack == 'undisguised'")
    listed = list(csv.DictReader((tmp_path / "inert/labels.csv").read_text().splitlines()))
    plain = [(tmp_path / "inert" / row["path"]).read_bytes() for row in listed if row["attack"] == "undisguised"]
    expected = {"hardened": len(plain), "clamscan": sum(b"/Launch" in data for data in plain)}
    assert dict(zip(results["system"], results["detected"], strict=True)) == expected
    assert {(row["path"].partition("/")[0], row["class"], row["Evasive"]) for row in listed} == {
        ("benign", "0", "0"),
        ("malicious", "1", "0"),
        ("evasive", "1", "1"),
    }


def test_the_python_example_in_the_manual_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/models.md").read_text(), re.DOTALL)
    done = subprocess.run([sys.executable, "-c", example], cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("False\n[(")
