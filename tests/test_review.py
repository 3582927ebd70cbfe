import csv
import hashlib
import io
import json
import os
import pickle
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from container_helpers import zipped
from hypothesis import given
from hypothesis import strategies as st
from server_helpers import NASTY, clean_pdf, malicious_pdf, nasty_pdf, suspicious_pdf

from pdfvet import Finding, Indicators, PdfvetError, Report, Scores, Severity, Verdict
from pdfvet.features import COLUMNS
from pdfvet.report import ModelInfo
from pdfvet.review.records import Counts, Given, Label
from pdfvet.review.sheet import read_labels
from pdfvet.review.store import RECENT_ROWS, ReviewStore

SEVERITIES = {Verdict.SUSPICIOUS: Severity.SUSPICIOUS, Verdict.MALICIOUS: Severity.MALICIOUS}


def report(name, verdict=Verdict.SUSPICIOUS, score=0.9, evasive=False, size=10_000, objects=50):
    row = {"pdfsize": size / 1000, "obj": objects, "title characters": len(name)}
    return Report(
        name,
        hashlib.sha256(name.encode()).hexdigest(),
        size,
        verdict,
        "A reason.",
        evasive,
        ModelInfo("test", "1"),
        Scores(score),
        (Finding("test.finding", SEVERITIES[verdict], "A message."),) if verdict.flagged else (),
        Indicators(urls=(f"https://example.com/{name}",)),
        tuple(float(row.get(column, 0)) for column in COLUMNS),
    )


def paths(groups):
    return [[entry.report["path"] for entry in group.entries] for group in groups]


@pytest.fixture
def database(tmp_path):
    return tmp_path / "review.db"


@pytest.fixture
def store(database):
    with ReviewStore(database, create=True) as store:
        yield store


def test_only_files_worth_a_look_are_queued_the_most_informative_first(store):
    reports = [
        report("plainly clean", Verdict.CLEAN, 0.01),
        report("under the threshold", Verdict.CLEAN, 0.6),
        report("plainly malicious", Verdict.MALICIOUS, 0.99),
        report("suspicious", Verdict.SUSPICIOUS, 0.9),
        report("evasive", Verdict.MALICIOUS, 0.9, evasive=True),
        report("false alarm of the model", Verdict.CLEAN, 0.8),
        report("missed by the model", Verdict.MALICIOUS, 0.01, size=90_000),
    ]
    assert store.collect(reports, threshold=0.7) == 4
    assert paths(store.queue()) == [["missed by the model"], ["false alarm of the model"], ["evasive"], ["suspicious"]]
    assert store.recent_rows().tolist() == [list(each.features) for each in reports]
    assert store.labelled_rows().rows.shape == (0, len(COLUMNS))


def test_near_identical_files_are_grouped(store):
    store.collect([report("a"), report("a longer title", size=10_900, objects=52), report("c", size=9_400)])
    store.collect([report("larger", size=30_000), report("more objects", objects=90), report("a")])
    assert paths(store.queue()) == [["a", "a longer title", "c"], ["larger"], ["more objects"]]
    assert store.entry(report("a").sha256[:8].upper()).times_seen == 2


def test_a_files_own_label_outlasts_its_groups_and_a_rescan(store):
    a, b, late = report("a"), report("b"), report("late")
    store.collect([a, b])
    [group] = store.queue()
    store.label([Given(a.sha256, Label(False))])
    assert store.label_group(group.id, Label(True, True)).files == 1
    store.collect([a, b, late])
    labelled = store.labelled_rows()
    assert dict(zip(labelled.sha256, labelled.malicious, strict=True)) == {a.sha256: False, b.sha256: True}
    assert np.isnan(labelled.evasive[labelled.sha256.index(a.sha256)])
    assert labelled.evasive[labelled.sha256.index(b.sha256)] == 1
    assert paths(store.queue()) == [["late"]]
    store.label_group(group.id, None)
    assert store.counts() == Counts(waiting=3, groups=1, labelled=0)


@pytest.mark.parametrize(
    ("digest", "cause"), [("0" * 64, "no file with"), ("%", "not a SHA-256"), (report("a").sha256[:9], "two different")]
)
def test_one_bad_label_changes_nothing(store, digest, cause):
    store.collect([report("a")])
    with pytest.raises(PdfvetError, match=cause):
        store.label([Given(report("a").sha256, Label(True)), Given(digest, Label(False))])
    assert store.counts().labelled == 0


def test_the_rows_of_recent_scans_are_bounded(store):
    store.collect([report("old", Verdict.CLEAN, 0, objects=1)] * RECENT_ROWS)
    store.collect([report("new", Verdict.CLEAN, 0, objects=2)] * 5)
    assert store.recent_rows()[:, COLUMNS.index("obj")].tolist() == [1] * (RECENT_ROWS - 5) + [2] * 5


@given(st.text(st.characters(), max_size=20))
def test_any_name_comes_back(tmp_path_factory, name):
    with ReviewStore(tmp_path_factory.getbasetemp() / "names.db", create=True) as store:
        store.collect([replace(report("a"), path=name + "\udcff")])
        assert paths(store.queue()) == [[name + "\udcff"]]


def test_only_the_owner_can_read_the_database_and_its_journal(database):
    umask = os.umask(0)
    try:
        ReviewStore(database, create=True).close()
        database.chmod(0o666)
        ReviewStore(database).close()
        with closing(sqlite3.connect(database)) as writer:
            writer.execute("INSERT INTO recent VALUES (1, x'')")
            modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in database.parent.iterdir()}
    finally:
        os.umask(umask)
    assert modes == {"review.db": 0o600, "review.db-journal": 0o600}


def test_purging_leaves_no_trace_in_the_file(store, database):
    reports = [report(f"secret-{number:03}") for number in range(300)]
    store.collect(reports)
    store.collect(reports[:100])
    store.label([Given(reports[0].sha256, Label(True))])
    assert store.purge(each.sha256 for each in reports[1:200]) == 199
    content = b"".join(file.read_bytes() for file in database.parent.iterdir())
    left = [each for each in reports if each.path.encode() in content or each.sha256.encode() in content]
    assert left == [reports[0], *reports[200:]]
    assert store.purge_older(1) == 0
    assert store.purge_older(0, keep_labelled=True) == 100
    assert store.purge_older(None) == 1
    assert b"secret" not in database.read_bytes()
    assert not len(store.recent_rows())


def test_other_files_are_refused_and_left_alone(tmp_path, database):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE mine (x)")
    (tmp_path / "notes").write_text("my notes")
    (tmp_path / "one byte").write_text("x")
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes(), path.stat().st_mode
        with pytest.raises(PdfvetError, match="not a pdfvet review database"):
            ReviewStore(path, create=True)
        assert (path.read_bytes(), path.stat().st_mode) == before
    with pytest.raises(PdfvetError, match="no such review database"):
        ReviewStore(database)
    ReviewStore(database, create=True).close()
    with closing(sqlite3.connect(database)) as newer:
        newer.execute("PRAGMA user_version = 99")
    with pytest.raises(PdfvetError, match="schema version 99"):
        ReviewStore(database)


WRITER = """
import itertools, pickle, sys, time
from dataclasses import replace
from pdfvet.review.store import ReviewStore
report = pickle.loads(bytes.fromhex(sys.argv[2]))
with ReviewStore(sys.argv[1], create=True) as store:
    for number in itertools.count():
        store.collect([replace(report, sha256=f"{sys.argv[3]}{number:031}{part:032}") for part in range(5)])
        print(number, flush=True)
        time.sleep(0.002)
"""


def test_writers_that_are_killed_lose_nothing_acknowledged(database):
    command = [sys.executable, "-c", WRITER, database, pickle.dumps(report("a")).hex()]
    writers = {name: subprocess.Popen([*command, name], stdout=subprocess.PIPE) for name in "abc"}
    acknowledged = set()
    try:
        for name, writer in writers.items():
            lines = [writer.stdout.readline() for _ in range(15)]
            writer.kill()
            numbers = [*map(int, lines + writer.stdout.readlines())]
            acknowledged |= {f"{name}{number:031}{part:032}" for number in numbers for part in range(5)}
    finally:
        for writer in writers.values():
            writer.kill()
            writer.communicate()
    with ReviewStore(database) as store:
        stored = {entry.sha256 for group in store.queue() for entry in group.entries}
    assert acknowledged <= stored
    assert len(stored) % 5 == 0


@pytest.mark.parametrize(
    "table",
    [
        "sha256,malicious,evasive\naaaaaa,1,0\nbbbbbb,0,\ncccccc,,\n",
        "\ufeffMy labels\r\n\r\nEvasive;SHA-256;Label\r\nno; aaaaaa ;Malicious\r\n;;\r\n;bbbbbb;BENIGN\r\n",
        "sha256,label,malicious,evasive\naaaaaa,,1,0\nbbbbbb,,0,\n",
        "sha256,class,malicious,evasive\naaaaaa,invoice,1,0\nbbbbbb,benign,0,\n",
    ],
)
def test_labels_are_read_as_people_save_them(tmp_path, table):
    (tmp_path / "labels.csv").write_text(table)
    assert read_labels(tmp_path / "labels.csv") == [("aaaaaa", Label(True, False), 0), ("bbbbbb", Label(False), 0)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("aaaaaa,maybe,", "'maybe' is no"),
        ("aaaaaa,,1", "none for malicious"),
        (",1,", "no hash"),
        ("a,1,1,1", "4 cells"),
    ],
)
def test_a_faulty_row_is_named(tmp_path, row, cause):
    (tmp_path / "labels.csv").write_text(f"sha256,malicious,evasive\nbbbbbb,1,1\n{row}\n")
    with pytest.raises(PdfvetError, match=f"row 3: .*{cause}"):
        read_labels(tmp_path / "labels.csv")


def test_collect_list_label_add_and_purge_on_the_command_line(cli, tmp_path, database):
    def review(action, *arguments, **options):
        done = cli("review", action, database, *arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    files = {f"lure{number}.pdf": suspicious_pdf(f"http://192.0.2.7/{number}.exe") for number in range(4)}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    assert cli("scan", *files, "--collect", database, cwd=tmp_path).returncode == 1
    assert "group 1: 4 files, suspicious" in review("list")

    header, *rows = csv.reader(io.StringIO(review("list", "--format", "csv")))
    assert header[:3] == ["sha256", "malicious", "evasive"]
    assert {(row[1], row[2]) for row in rows} == {("", "")}
    rows[0][1] = "0"
    filled = io.StringIO()
    csv.writer(filled).writerows([header, *rows])
    assert review("import", "-", input=filled.getvalue().encode()) == "Labelled 1 file.\n"
    assert review("label", "--group", 1, "--malicious", "--not-evasive").startswith("Labelled 3 files. Left 1")
    assert review("label", rows[1][0][:12], "--clear") == "Removed the label of 1 file.\n"

    (tmp_path / "missed.zip").write_bytes(zipped({"missed.pdf": clean_pdf()}))
    assert review("add", tmp_path / "missed.zip", "--malicious", "--evasive") == "Added 1 file.\n"
    entries = map(json.loads, review("list", "--labelled", "--format", "jsonl").splitlines())
    assert {entry["sha256"]: entry["label"] for entry in entries} == {
        rows[0][0]: {"malicious": False, "evasive": None},
        rows[2][0]: {"malicious": True, "evasive": False},
        rows[3][0]: {"malicious": True, "evasive": False},
        hashlib.sha256(clean_pdf()).hexdigest(): {"malicious": True, "evasive": True},
    }
    assert b"%PDF" not in database.read_bytes()
    assert review("purge", "--all") == "Erased 5 files.\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["label", "--group", 1], "one of --malicious"),
        (["label", "--group", 10**30, "--benign"], "no group"),
        (["purge"], "--older-than"),
        (["add", "two.zip", "--malicious"], "holds 2 PDFs"),
        (["add", "absent.pdf", "--malicious"], "could not be read"),
    ],
)
def test_a_wrong_call_names_its_cause(cli, store, database, tmp_path, arguments, cause):
    (tmp_path / "two.zip").write_bytes(zipped({"a.pdf": clean_pdf(), "b.pdf": malicious_pdf()}))
    done = cli("review", arguments[0], database, *arguments[1:], cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr


def test_text_from_a_file_stays_text_in_a_terminal_and_a_spreadsheet(cli, tmp_path, database):
    name = NASTY.replace("/", "")
    Path(tmp_path, name).write_bytes(nasty_pdf())
    assert cli("review", "add", database, name, "--malicious", cwd=tmp_path).returncode == 0
    shown = cli("review", "show", database, "--group", 1).stdout
    text, table, lines = (
        cli("review", "list", database, "--labelled", "--format", form).stdout for form in ("text", "csv", "jsonl")
    )
    for output in (shown, text, table, lines):
        assert "[bold]" in output
        assert all(line.isprintable() and not line.startswith("stream") for line in output.split("\n"))
    assert "[://]192[.]0[.]2[.]7" in shown
    [row] = csv.DictReader(io.StringIO(table))
    assert row["path"].startswith("'=1+1")
