"""Which files a label covers, conflicts, the history, and databases of earlier releases."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from conftest import corpus_folder
from hypothesis import given
from hypothesis import strategies as st
from test_review import paths, report
from typer.testing import CliRunner

from pdfvet import PdfvetError
from pdfvet.cli.review import command
from pdfvet.features import COLUMNS
from pdfvet.review.records import ConflictError, Counts, Given, Label, OnConflict, Source
from pdfvet.review.sheet import labels_in_upload
from pdfvet.review.store import ReviewStore

MALICIOUS, BENIGN = Label(True), Label(False)


@pytest.fixture
def store(tmp_path):
    with ReviewStore(tmp_path / "review.db", create=True) as store:
        yield store


@pytest.fixture
def review(tmp_path, store):
    def run(action, *arguments):
        words = [action, tmp_path / "review.db", *arguments]
        return CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False).output

    return run


def arrive(store, *names):
    store.collect([report(str(name)) for name in names])


def digest(name):
    return report(str(name)).sha256


def labels(store, *names):
    return [store.entry(digest(name)).label for name in names]


@pytest.mark.parametrize("lists", [False, True])
def test_labelling_later_arrivals_leaves_the_rest_of_their_group(store, review, lists):
    for names, option, count in ((range(31), "--malicious", 31), ("ab", "--benign", 2)):
        arrive(store, *names)
        assert not lists or f"group 1: {count} files" in review("list")
        assert review("label", "--group", 1, option) == f"Labelled {count} files.\n"
    assert labels(store, *range(31), *"ab") == [MALICIOUS] * 31 + [BENIGN] * 2
    with pytest.raises(PdfvetError, match=r"no waiting file.*--labelled"):
        review("label", "--group", 1, "--benign")


@pytest.mark.parametrize("look", [["list"], ["show", "--group", 1]])
def test_files_that_arrive_after_the_look_are_not_labelled(store, review, look):
    arrive(store, "a", "b")
    review(*look)
    arrive(store, "late")
    for _ in range(2):
        assert "as not listed: 1 file" in review("label", "--group", 1, "--benign")
    assert labels(store, "a", "b", "late") == [BENIGN, BENIGN, None]


def test_a_listing_of_labelled_files_is_what_gets_relabelled(store, review):
    arrive(store, "a", "b")
    store.label([Given(digest("a"), MALICIOUS)])
    assert "1 file, labelled malicious; scanned as suspicious" in review("list", "--labelled")
    assert "replaced 1 contrary label" in review("label", "--group", 1, "--benign")
    assert labels(store, "a", "b") == [BENIGN, None]


def test_a_label_given_in_the_meantime_is_a_conflict(store):
    arrive(store, "a", "b")
    seen = store.revision()
    store.label([Given(digest("a"), MALICIOUS, seen)])
    with pytest.raises(ConflictError, match=f"{digest('a')[:12]} was labelled malicious on its own"):
        store.label_group(1, BENIGN, seen=seen)
    assert labels(store, "a", "b") == [MALICIOUS, None]
    assert store.label([Given(digest("a"), MALICIOUS, seen)]).revision is None  # agreeing is no conflict
    assert store.label_group(1, BENIGN, seen=seen, on_conflict=OnConflict.KEEP).kept == 1
    assert labels(store, "a", "b") == [MALICIOUS, BENIGN]
    assert store.label_group(1, BENIGN, seen=seen, on_conflict=OnConflict.REPLACE).replaced == 1


def test_an_old_table_conflicts_and_an_edited_export_does_not(store, review, tmp_path):
    arrive(store, "a", "b")
    (old := tmp_path / "old.csv").write_text(review("list", "--format", "csv").replace(",,,", ",1,,"))
    review("import", old)
    review("label", digest("a"), "--benign")
    with pytest.raises(ConflictError, match=r"conflict over 1 file.*--replace"):
        review("import", old)
    assert "Left 1 file" in review("import", old, "--keep")
    (new := tmp_path / "new.csv").write_text(review("list", "--labelled", "--format", "csv").replace(",1,,", ",0,,"))
    assert "replaced 1" in review("import", new)
    assert "replaced 2" in review("import", old, "--replace")


def test_the_evasive_label_stays_until_it_is_answered_again(store, review, tmp_path):
    arrive(store, "a")
    review("label", digest("a"), "--malicious", "--evasive")
    review("label", digest("a"), "--malicious")
    (table := tmp_path / "t.csv").write_text(f"sha256,malicious\n{digest('a')},1\n")
    review("import", table)
    store.add([report("a")], MALICIOUS)
    assert labels(store, "a") == [Label(True, True)]
    review("label", digest("a"), "--malicious", "--not-evasive")
    assert labels(store, "a") == [Label(True, False)]


def test_label_columns_that_disagree_refuse_the_table(store, review, tmp_path):
    arrive(store, "a")
    (table := tmp_path / "t.csv").write_text(f"sha256,class,malicious\n{digest('a')},0,1\n")
    with pytest.raises(PdfvetError, match="row 2: the column 'malicious' says malicious, but 'class' says benign"):
        review("import", table)


@given(
    st.lists(
        st.tuples(
            st.sets(st.sampled_from("abc")), st.none() | st.builds(Label, st.booleans(), st.none() | st.booleans())
        ),
        max_size=5,
    )
)
def test_undo_walks_back_through_every_state(tmp_path_factory, steps):
    with ReviewStore(tmp_path_factory.getbasetemp() / "undo.db", create=True) as store:
        arrive(store, *"abc")
        states = []
        for names, label in steps:
            before = labels(store, *"abc")
            if store.label(Given(digest(name), label) for name in names).revision:
                states.append(before)
        for state in reversed(states):
            store.undo()
            assert labels(store, *"abc") == state
        with pytest.raises(PdfvetError, match="no change to undo"):
            store.undo()


def test_undo_leaves_a_later_label_and_the_history_keeps_all(store, review):
    arrive(store, "a", "b")
    first = store.label_group(1, MALICIOUS)
    store.label([Given(digest("a"), BENIGN)])
    assert store.undo(first.revision).kept == 1
    assert labels(store, "a", "b") == [BENIGN, None]
    steps = [(step.label, step.source) for step in store.history(digest("b"))]
    assert steps == [(MALICIOUS, Source.GROUP), (None, Source.UNDO)]
    assert "history    labelled malicious with its group" in review("show", digest("a"))


def test_search_and_what_a_list_leaves_out(store, review):
    store.collect([report(f"Größe {number}%.pdf", size=1000 * 2**number) for number in range(25)])
    assert "Listed 20 of 25" in review("list")
    assert "Listed 2 of 25" in review("list", "--format", "csv", "--limit", 2)
    assert "Listed" not in review("list", "--limit", 25)
    for text in ("GRÖSSE 7%", digest("Größe 7%.pdf")[:9].upper()):
        assert paths(store.listing(search=text).groups) == [["Größe 7%.pdf"]]


FORMAT_1 = f"""
PRAGMA application_id = {int.from_bytes(b"PVET")}; PRAGMA user_version = 1;
CREATE TABLE meta (columns); INSERT INTO meta VALUES ('{json.dumps(COLUMNS)}');
CREATE TABLE groups (id INTEGER PRIMARY KEY AUTOINCREMENT, shape, size, features);
CREATE INDEX groups_by_shape ON groups (shape, size);
CREATE TABLE files (sha256 PRIMARY KEY, group_id REFERENCES groups, priority, why, model, last_seen, times_seen,
    malicious, evasive, labelled_singly, features, report);
CREATE INDEX files_by_group ON files (group_id, malicious, priority);
CREATE TABLE recent (id INTEGER PRIMARY KEY, features);
INSERT INTO groups VALUES (4, '', 1, x''), (9, '', 1, x''); DELETE FROM groups WHERE id = 9;
INSERT INTO files VALUES ('{digest("a")}', 4, 1, 'why', '', 0, 3, 1, 0, 1, x'', '{json.dumps(report("a").to_dict())}');
"""


@pytest.mark.parametrize("writable", [True, False])
def test_format_1_is_migrated(tmp_path, monkeypatch, writable):
    with closing(sqlite3.connect(path := tmp_path / "old.db")) as old:
        old.executescript(FORMAT_1)
    before = path.read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: writable)  # which a file's mode can't tell to root
    with ReviewStore(path) as store:
        assert (labels(store, "a"), store.entry(digest("a")).times_seen) == ([Label(True, False)], 3)
        with pytest.raises(PdfvetError, match="no change to undo" if writable else "readonly"):
            store.undo()
        if writable:
            arrive(store, "b")
            assert store.entry(digest("b")).group == 10  # no number is used twice
    assert (path.read_bytes() == before) is not writable


def test_the_released_database_opens_with_every_entry_and_label(tmp_path):
    path = shutil.copyfile(corpus_folder("released") / "dc7addb" / "review.db", tmp_path / "review.db")
    with closing(sqlite3.connect(path)) as old:
        rows = old.execute("SELECT sha256, group_id, why, times_seen, report, malicious, evasive FROM files").fetchall()
        features = old.execute("SELECT features FROM files WHERE malicious NOT NULL ORDER BY sha256").fetchall()
        recent = old.execute("SELECT features FROM recent ORDER BY id").fetchall()
    for _ in ("migrated", "opened again"):
        with ReviewStore(path) as store:
            assert store.counts() == Counts(len(rows) - 5, len({row[1] for row in rows if row[5] is None}), 5)
            for sha256, *known, text, malicious, evasive in rows:
                entry = store.entry(sha256)
                assert [entry.group, entry.why, entry.times_seen] == known
                assert (entry.report, entry.label) == (json.loads(text), Label.stored(malicious, evasive))
            assert store.labelled_rows().rows.tobytes() == b"".join(row for (row,) in features)
            assert store.recent_rows().tobytes() == b"".join(row for (row,) in recent)
    for sha256, *_ in rows:
        assert sha256 in CliRunner().invoke(command, ["show", str(path), sha256], catch_exceptions=False).output


@pytest.mark.parametrize(
    ("cell", "seen"), [*((text, 1200) for text in ("1200", "1200.0", "1200,00", "1,200", "1.200", "1 200")), ("1.5", 0)]
)
def test_a_revision_is_read_as_spreadsheets_write_it(cell, seen):
    (given,) = labels_in_upload(f"sha256;malicious;label_revision\n{digest('a')};1;{cell}\n".encode(), "a.csv")
    assert given.seen == seen
