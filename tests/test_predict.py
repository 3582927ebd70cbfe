"""`pdfvet features` and `pdfvet predict`."""

import os
import subprocess
import sys

import pikepdf
from conftest import ROOT
from table_helpers import as_csv, both_classes, parse, write

from pdfvet import Settings
from pdfvet.features import COLUMNS, PAPER_COLUMNS
from pdfvet.models import load_model
from pdfvet.pipeline import Pipeline
from pdfvet.tables import read_table


def save_pdf(path, pages):
    path.parent.mkdir(exist_ok=True)
    with pikepdf.new() as pdf:
        for _ in range(pages):
            pdf.add_blank_page()
        pdf.save(path)
    return path


def test_features_finds_pdfs_by_content_and_names_what_it_cannot_read(cli, tmp_path):
    save_pdf(tmp_path / "=folder/one.bin", 1)
    save_pdf(tmp_path / "=folder/two, more.pdf", 2)
    (tmp_path / "=folder/notes.txt").write_text("notes")
    (tmp_path / "=folder/fake.pdf").write_text("notes")
    os.mkfifo(tmp_path / "=folder/pipe.pdf")
    done = cli("features", "--paper", "=folder", "absent.pdf", cwd=tmp_path)
    rows = parse(done.stdout)
    assert list(rows[0]) == ["path", *PAPER_COLUMNS]
    assert [(row["path"], row["pages"]) for row in rows] == [("'=folder/one.bin", "1"), ("'=folder/two, more.pdf", "2")]
    assert done.returncode == 2
    for text in ("fake.pdf: It is not a PDF", "pipe.pdf: It could not", "absent.pdf: It could not", "skipped: 1"):
        assert text in done.stderr


def test_features_piped_to_predict_gives_the_scores_of_a_scan(cli, tmp_path):
    paths = [save_pdf(tmp_path / "a, b.pdf", 3), ROOT / "examples/ticket.pdf"]
    features = cli("features", *paths).stdout
    assert list(parse(features)[0]) == ["path", *COLUMNS]
    rows = parse(cli("predict", "-", input=features.encode()).stdout)
    for row, path in zip(rows, paths, strict=True):
        scores = Pipeline(Settings()).scan(path.read_bytes(), "").scores
        assert [float(row["malicious_score"]), float(row["evasive_score"])] == [scores.malicious, scores.evasive]
        assert row["path"] == str(path)


def test_csv_needs_no_extra_and_parquet_names_its_own(tmp_path):
    write(tmp_path / "t.csv", both_classes(2))
    (tmp_path / "t.parquet").write_bytes(b"PAR1")
    absent = "import sys; sys.modules.update(dict.fromkeys(['pyarrow', 'scipy', 'lightgbm', 'pandas', 'sklearn']))"

    def plain(*arguments):
        program = f"{absent}; from pdfvet.cli import main; main()"
        return subprocess.run([sys.executable, "-c", program, *arguments], cwd=tmp_path, capture_output=True, text=True)

    assert len(parse(plain("predict", "t.csv").stdout)) == 4
    assert "your rows: malicious" in plain("evaluate", "t.csv").stdout
    for arguments in (("predict", "t.parquet"), ("scan", ".", "--format", "parquet", "--out", "results")):
        assert 'needs the "parquet" extra' in plain(*arguments).stderr


def test_predict_keeps_a_long_table_in_order(cli, tmp_path):
    path = write(tmp_path / "t.csv", [row | {"note": "x" * 500} for row in both_classes(5000)])
    done = cli("predict", path, "--system", "multilabel")
    rows = parse(done.stdout)
    assert (done.returncode, list(rows[0])) == (0, ["malicious_score", "malicious", "evasive_score", "evasive"])
    for name, scores in zip(
        ("malicious", "evasive"), load_model("multilabel").score(read_table(path).rows), strict=True
    ):
        assert [float(row[f"{name}_score"]) for row in rows] == scores.tolist()
        assert [int(row[name]) for row in rows] == (scores >= 0.5).tolist()


def test_an_unreadable_row_comes_out_empty_in_its_place(cli):
    rows = both_classes(2)
    rows[1]["obj"], rows[2]["class"] = "\x1b[2J", "labels are not read"
    done = cli("predict", "-", "--system", "baseline", input=as_csv(rows).encode())
    assert [bool(row["malicious"]) for row in parse(done.stdout)] == [True, False, True, True]
    assert {row["evasive"] for row in parse(done.stdout)} == {""}
    assert done.returncode == 2
    assert r"row 3, column 'obj': '\x1b[2J' is not a number" in done.stderr


def test_a_missing_column_stops_predict_before_any_output(cli):
    done = cli("predict", "-", input=as_csv(both_classes(2)).replace("pdfsize", "other").encode())
    assert (done.returncode, done.stdout) == (2, "")
    assert "missing the column 'pdfsize'" in done.stderr


def test_no_rows_give_a_header(cli):
    done = cli("predict", "-", input=",".join(PAPER_COLUMNS).encode())
    assert (done.returncode, done.stdout) == (0, "malicious_score,malicious,evasive_score,evasive\n")
