import json
import shutil

import pytest
from table_helpers import both_classes, in_pdfrate_layout, parse, write, write_data_folder, write_zip

from pdfvet.errors import PdfvetError
from pdfvet.lab.learners import tune
from pdfvet.lab.metrics import Metrics
from pdfvet.lab.reproduce.results import Key, both_labels, published, rates
from pdfvet.lab.reproduce.run import reproduce
from pdfvet.lab.reproduce.sections import LIMITS, PAPER
from pdfvet.lab.reproduce.setup import Setup


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_data_folder(tmp_path_factory.mktemp("data"))


def run(out, data, *tables, seed=0, **supplied):
    said = []
    reproduce(Setup(out, data, seed, 3, 500, **supplied), tables, jobs=1, say=said.append)
    return said


def measured(out):
    rows = parse((out / "results.csv").read_text())
    return {Key(*list(row.values())[:4]): float(row["measured"]) if row["measured"] else None for row in rows}


def test_a_whole_run_measures_every_figure_and_says_what_it_could_not_run(data, tmp_path, monkeypatch):
    monkeypatch.setitem(tune.__kwdefaults__, "trees", 5)  # 500 trees, 60 times, would be most of the test
    run(tmp_path, data)
    values, report = measured(tmp_path), (tmp_path / "report.html").read_text()
    assert {key.table for key in published() if values[key] is None} == {"7"}
    assert values[Key("3", "lightgbm", "malicious", "accuracy")] == 0
    assert values[Key("6", "adversarial", "malicious", "accuracy")] > 95
    assert values[Key("8", "baseline", "malicious", "auc")] < 0.3
    assert values[Key("data", "non-evasive", "rebuilt from Mimicus", "rows")] == 150
    assert values[Key("pdfrate-attacks", "baseline", "malicious", "mimicry")] == 0
    assert {key.table for key in values} == {section.table for section in PAPER + LIMITS} - {"8-authors"}
    assert report.count("Not run: the data folder") == 2
    assert report.count("data:image/png") == 8


def test_the_authors_test_sets_are_used_where_supplied(data, tmp_path):
    folder = shutil.copytree(data, tmp_path / "data")
    university = in_pdfrate_layout(both_classes(20, seed=3))
    write_zip(folder / "trad2023/University_Testing_data.zip", classifier_university_1=university)
    generated = write(tmp_path / "<b>.csv", [*both_classes(20, True, seed=3), both_classes(1)[0] | {"obj": "x"}])
    run(tmp_path / "out", folder, "7", "8", generated=generated)
    values, report = measured(tmp_path / "out"), (tmp_path / "out/report.html").read_text()
    assert values[Key("7", "baseline", "malicious", "accuracy")] > 95
    assert values[Key("8-authors", "baseline", "malicious", "accuracy")] == 0
    assert values[Key("8-authors", "multilabel", "evasive", "tpr")] == 100
    assert "Not run" not in report
    assert "&lt;b&gt;.csv, row 42" in report


def test_finished_parts_are_kept_until_their_inputs_change(data, tmp_path):
    run(tmp_path, data, "data")
    part = tmp_path / "finished-parts/data.json"
    assert "data: kept from an earlier run" in run(tmp_path, data, "data")
    assert "Parts to run: 1" in run(tmp_path, data, "data", seed=1)
    part.write_text("{cut")
    assert "Parts to run: 1" in run(tmp_path, data, "data")
    run(tmp_path, data, "2")
    assert {key.table for key in measured(tmp_path)} == {"data", "2", "3"}
    part.write_text(json.dumps({"format": 99}))
    with pytest.raises(PdfvetError, match="format 99"):
        run(tmp_path, data, "data")


def test_other_peoples_files_and_unknown_tables_are_refused(data, tmp_path):
    with pytest.raises(PdfvetError, match="no table '9'"):
        run(tmp_path, data, "9")
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(PdfvetError, match="not from an earlier run"):
        run(tmp_path, data, "6")
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_rates_and_macro_averages():
    figures = rates(Metrics(tp=80, fp=10, tn=90, fn=20, auc=0.9))
    assert figures["tpr"] == pytest.approx((80, 71.1, 86.7), abs=0.05)
    assert figures["f1"].low < figures["f1"].measured < figures["f1"].high
    both = both_labels(([1, 1, 0, 0], [1, 0, 1, 0]), ([1, 1, 0, 0], [1, 0, 0, 0]))
    assert [both[name].measured for name in ("accuracy", "macro-precision", "macro-recall")] == [75, 100, 75]


def test_table_6_is_within_half_a_point_of_the_paper(cli, data_dir, tmp_path):
    assert cli("reproduce", "--data", data_dir, "--table", 6, "--out", tmp_path).returncode == 0
    rows = parse((tmp_path / "results.csv").read_text())
    assert list(rows[0]) == ["table", "model", "task", "metric", "published", "measured"]
    held = [row for row in rows if row["model"] != "baseline" and row["metric"] in ("accuracy", "f1")]
    assert len(held) == 10
    assert max(abs(float(row["measured"]) - float(row["published"])) for row in held) <= 0.5
