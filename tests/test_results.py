"""Result folders that resume."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pyarrow.parquet as pq
import pytest
from conftest import corpus_folder
from container_helpers import BAD, GOOD, mailed, write, zipped

from pdfvet import PdfvetError, Settings
from pdfvet.cli.scan_run import Run
from pdfvet.lab.inert import wrap
from pdfvet.render.formats import Format
from pdfvet.render.summary import Tally
from pdfvet.report import ModelInfo
from pdfvet.results.folder import ResultFolder
from pdfvet.results.parts import Part
from pdfvet.review.store import ReviewStore

FILES = {"a.pdf": GOOD, "b/c *::d": BAD, "b.zip": zipped({"1": GOOD, "2": BAD}), "e.txt": b"text", "f.eml": mailed({})}
SCAN = [sys.executable, "-m", "pdfvet", "scan"]


def parse(text):
    return [json.loads(line) for line in text.splitlines()]


def saved(folder):
    return [report for part in sorted(folder.glob("part-*")) for report in parse(part.read_text())]


def verdicts(folder):
    reports = saved(folder)
    assert len({report["path"] for report in reports}) == len(reports)
    return {report["path"]: report["verdict"] for report in reports}


def run(folder, form=Format.JSONL, collect=None):
    tally = Tally()
    Run(["in"], Settings(), 1, form, False, collect, folder / "out", None).perform(tally)
    return tally


def test_a_stopped_scan_resumes_without_rescanning(cli, tmp_path):
    write(tmp_path / "in", FILES)
    arguments = ["--out", "out", "in"]
    assert cli("scan", *arguments, cwd=tmp_path).returncode == 1
    first = saved(tmp_path / "out")
    assert first == parse(cli("scan", "-f", "jsonl", "in", cwd=tmp_path).stdout)

    write(tmp_path / "in", {"new.pdf": GOOD})
    # A kill between the list of inputs and its part.
    (tmp_path / "out" / "_inputs-000002.json").write_text("{")
    done = cli("scan", *arguments, cwd=tmp_path)
    assert [report["path"] for report in saved(tmp_path / "out")[len(first) :]] == ["in/new.pdf"]
    assert done.returncode == 1
    assert "2 malicious, 3 clean" in done.stderr
    assert "5 inputs from earlier runs" in done.stderr


def test_a_changed_file_gets_its_new_verdict_and_loses_its_old_one(cli, tmp_path):
    harmless = BAD.replace(b"/Launch", b"/Lunchx")
    write(tmp_path / "in", {"a.pdf": harmless, "b.zip": zipped({"1": GOOD, "2": BAD}), "c.pdf": GOOD, "e.txt": b"text"})
    cli("scan", "--out", "out", "in", cwd=tmp_path)
    assert verdicts(tmp_path / "out")["in/a.pdf"] == "clean"
    before = (tmp_path / "in" / "a.pdf").stat()
    write(tmp_path / "in", {"a.pdf": BAD, "b.zip": zipped({"1": GOOD}), "e.txt": GOOD})
    os.utime(tmp_path / "in" / "a.pdf", ns=(before.st_atime_ns, before.st_mtime_ns))  # same size, same time
    done = cli("scan", "--out", "out", "in", cwd=tmp_path)
    expected = {"in/a.pdf": "malicious", "in/b.zip!1": "clean", "in/c.pdf": "clean", "in/e.txt": "clean"}
    assert verdicts(tmp_path / "out") == expected
    assert "1 malicious, 3 clean. This includes 1 input" in done.stderr
    write(tmp_path / "in", {"a.pdf": GOOD})
    assert cli("scan", "--out", "out", "in", cwd=tmp_path).returncode == 0


def test_a_stop_while_an_old_verdict_is_withdrawn_doubles_nothing(tmp_path, monkeypatch):
    write(tmp_path / "in", {"a.pdf": GOOD, "b.pdf": GOOD})
    monkeypatch.chdir(tmp_path)
    run(tmp_path)
    write(tmp_path / "in", {"a.pdf": BAD})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Part, "remove", lambda _: 1 / 0)
        run(tmp_path)
    assert run(tmp_path).verdicts == {"malicious": 1, "clean": 1}
    assert verdicts(tmp_path / "out") == {"in/a.pdf": "malicious", "in/b.pdf": "clean"}


def test_no_part_is_saved_before_its_review_entries(tmp_path, monkeypatch):
    write(tmp_path / "in", {f"{number}.pdf": wrap(BAD, "escaped names") + bytes(number) for number in range(5)})
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(ReviewStore, "collect", lambda *_: 1 / 0)
        run(tmp_path, collect=tmp_path / "review.db")
    assert not saved(tmp_path / "out")
    run(tmp_path, collect=tmp_path / "review.db")
    with ReviewStore(tmp_path / "review.db") as store:
        assert all(store.entry(report["sha256"]) for report in saved(tmp_path / "out"))
    assert len(saved(tmp_path / "out")) == 5


def as_format_1(folder):
    """Take out of a result folder all that format 1 lacked."""
    manifest = {"format_version": 1, "model": "hardened 6c3a079c9d90", "settings": "31a6f4940ef5d58f"}
    manifest["format"] = json.loads((folder / "_scan.json").read_text())["format"]
    (folder / "_scan.json").write_text(json.dumps(manifest))
    for path in folder.glob("_inputs-*"):
        listing = json.loads(path.read_text())
        path.write_text(json.dumps({key: listing[key] for key in ("verdicts", "evasive", "skipped", "inputs")}))
    for path in folder.glob("*.parquet"):
        pq.write_table(pq.read_table(path).drop_columns(["kind", "mail", "unjudged", "version"]), path)


@pytest.mark.parametrize("form", [Format.JSONL, Format.PARQUET])
def test_a_folder_of_format_1_resumes_and_notices_changes(tmp_path, monkeypatch, form):
    write(tmp_path / "in", FILES)
    monkeypatch.chdir(tmp_path)
    run(tmp_path, form)
    as_format_1(tmp_path / "out")
    time.sleep(0.02)
    write(tmp_path / "in", {"a.pdf": BAD, "f.eml": mailed({"a.pdf": BAD})})
    tally = run(tmp_path, form)
    assert (tally.verdicts, tally.resumed) == ({"malicious": 4, "clean": 1}, 3)
    rows = saved(tmp_path / "out") if form is Format.JSONL else pq.read_table(tmp_path / "out").to_pylist()
    assert sorted(row["verdict"] for row in rows) == ["clean", *["malicious"] * 4]
    assert rows[-1]["kind"] == "pdf"


def test_the_released_folder_opens_whole(cli, tmp_path):
    for released in corpus_folder("released").glob("*/results"):
        shutil.copytree(released, out := tmp_path / released.parent.name, copy_function=shutil.copyfile)
        out.chmod(0o755)
        (tmp_path / "new.pdf").write_bytes(GOOD)
        done = cli("scan", "--out", out, "new.pdf", cwd=tmp_path)
        assert saved(out)[:-1] == saved(released)
        assert f"Scanned {len(saved(released)) + 1} files" in done.stderr


def test_an_interrupt_neither_loses_nor_doubles_an_input(cli, tmp_path):
    write(tmp_path / "in", {f"{number:04}": zipped({"1": GOOD, "2": GOOD}) for number in range(1000)})
    scan = subprocess.Popen([*SCAN, "--out", "out", "-j1", "in"], cwd=tmp_path, stderr=subprocess.DEVNULL)
    while not (tmp_path / "out" / "_scan.json").exists():
        assert scan.poll() is None
        time.sleep(0.01)
    time.sleep(0.3)
    scan.send_signal(signal.SIGINT)
    scan.wait()
    assert cli("scan", "--out", "out", "in", cwd=tmp_path).returncode == 0
    paths = [report["path"] for report in saved(tmp_path / "out")]
    assert paths == [f"in/{number:04}!{member}" for number in range(1000) for member in (1, 2)]


def test_parquet_holds_the_json_form(cli, tmp_path):
    write(tmp_path / "in", FILES)
    cli("scan", "--out", "out", "-f", "parquet", "in", cwd=tmp_path)
    assert pq.read_table(tmp_path / "out").to_pylist() == parse(cli("scan", "-f", "jsonl", "in", cwd=tmp_path).stdout)


def test_a_folder_that_does_not_fit_is_refused(tmp_path):
    def refuse(cause, folder=tmp_path / "out", form=Format.JSONL, version="1", **settings):
        other = ResultFolder(folder, form, Settings(**settings), ModelInfo("m", version), Tally())
        with pytest.raises(PdfvetError, match=cause), other:
            pass

    with ResultFolder(tmp_path / "out", Format.JSONL, Settings(), ModelInfo("m", "1"), Tally()):
        refuse("another scan")
    refuse("neither empty", folder=tmp_path)
    refuse("format jsonl", form=Format.PARQUET)
    refuse("model m 1", version="2")
    refuse("other settings", model_only=True)
    (tmp_path / "out" / "_scan.json").write_text('{"format_version": 3}')
    refuse("format version 3")
    (tmp_path / "out" / "_scan.json").write_text("[")
    refuse("damaged")
