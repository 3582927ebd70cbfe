import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp
from table_helpers import both_classes, made_up_rows, parse, write

from pdfvet.errors import PdfvetError
from pdfvet.features import COLUMNS
from pdfvet.lab.drift import compare
from pdfvet.lab.synth.matching_pdf import build
from pdfvet.lab.training import fit_system
from pdfvet.models import save_model


def matrix(rows):
    return np.array([[row.get(column, np.nan) for column in COLUMNS] for row in rows])


def moved(drift):
    return {shift.column for shift in drift.shifts if shift.moved(0.1)}


TRAINING = both_classes(1500)


@pytest.fixture(scope="module")
def model():
    return fit_system("baseline", matrix(TRAINING), [row["class"] for row in TRAINING])


@pytest.fixture(scope="module")
def model_folder(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("drift") / "model"
    save_model(model, folder)
    return folder


@given(st.integers(0, 200), st.integers(30, 200), st.integers(1, 99))
def test_another_mix_of_the_same_classes_is_no_drift(model, malicious, benign, seed):
    rows = made_up_rows(malicious, True, seed=seed) + made_up_rows(benign, False, seed=seed)
    assert moved(compare(model, matrix(rows))) == set()


def test_only_the_features_that_moved_are_named(model):
    rows = matrix(made_up_rows(900, False, seed=1) + made_up_rows(100, True, seed=1))
    rows[:, COLUMNS.index("pdfsize")] /= 10
    rows[:300, COLUMNS.index("JS")] = 1
    rows[:, COLUMNS.index("images")] = np.nan
    drift = compare(model, rows)
    assert (moved(drift), drift.skipped) == ({"pdfsize", "JS"}, ["images"])
    assert drift.malicious_mix == pytest.approx(0.1, abs=0.02)
    assert drift.shifts[1].widest == pytest.approx((0, 0, 0.3))


def test_the_distance_is_kolmogorov_and_smirnovs(model):
    rows = matrix(both_classes(500, seed=1))
    rows[:, 0] *= 2
    exact = ks_2samp(rows[:, 0] // 1, matrix(TRAINING)[:, 0] // 1).statistic
    assert compare(model, rows).shifts[0].distance == pytest.approx(exact, abs=0.02)


def test_too_few_rows_are_refused(model):
    with pytest.raises(PdfvetError, match="at least 30 rows, and has 4"):
        compare(model, matrix(both_classes(2)))


def test_drift_of_a_table_is_printed_and_plotted(cli, model_folder, tmp_path):
    table = write(tmp_path / "t.csv", [row | {"images": 7} for row in both_classes(50, seed=1)])
    done = cli("drift", table, "--model", model_folder, "--plot", tmp_path / "drift.png", "--check")
    assert done.returncode == 1
    assert "1 of 20 features moved" in done.stdout
    assert done.stdout.splitlines()[-1].split()[:5] == ["images", "1.00", "0", "->", "7"]
    assert (tmp_path / "drift.png").read_bytes().startswith(b"\x89PNG")


def test_drift_of_collected_scans_equals_that_of_their_folder(cli, model_folder, tmp_path):
    (tmp_path / "mail").mkdir()
    for index, row in enumerate(matrix([row | {"images": 1} for row in made_up_rows(40, True, seed=1)])):
        (tmp_path / f"mail/{index}.pdf").write_bytes(build(row))
    cli("scan", tmp_path / "mail", "--collect", tmp_path / "review.db")
    from_db, from_folder = (
        cli("drift", *source, "--model", model_folder, "--format", "csv")
        for source in (("--db", tmp_path / "review.db"), (tmp_path / "mail",))
    )
    assert (from_db.returncode, from_db.stdout) == (0, from_folder.stdout)
    assert [row["feature"] for row in parse(from_db.stdout) if row["moved"] == "1"] == ["images"]
