"""The tables of a review database, and the way to them from earlier formats."""

import json
import sqlite3
import time

from pdfvet.features import COLUMNS
from pdfvet.review.records import Source, searchable

FORMAT = 2

# A `features` value is a row of little-endian doubles, in the order of `meta.columns`. Times are Unix seconds.
# `meta.revision` rises with each arrival and each change of labels, so it says what a reader had before their eyes.
# `files` is kept narrow, because listing and labelling go through all of it.
_TABLES = """
CREATE TABLE meta (columns TEXT NOT NULL, revision INTEGER NOT NULL);
CREATE TABLE groups (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    shape TEXT NOT NULL,
    size INTEGER,
    features BLOB NOT NULL,
    listed INTEGER, -- the revision at which the command line last showed it
    listed_labelled INTEGER
);
CREATE INDEX groups_by_shape ON groups (shape, size);
CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    sha256 TEXT NOT NULL UNIQUE,
    group_id INTEGER NOT NULL REFERENCES groups,
    priority REAL NOT NULL,
    why TEXT NOT NULL,
    searchable TEXT NOT NULL,
    last_seen REAL NOT NULL,
    times_seen INTEGER NOT NULL DEFAULT 1,
    arrived INTEGER NOT NULL,
    changed INTEGER NOT NULL DEFAULT 0,
    malicious INTEGER,
    evasive INTEGER
);
CREATE INDEX files_by_group ON files (group_id, priority DESC);
CREATE TABLE reports (
    file INTEGER PRIMARY KEY REFERENCES files,
    features BLOB NOT NULL,
    pitches TEXT, -- JSON, for the lure model
    report TEXT NOT NULL
);
CREATE TABLE campaigns ( -- the lures that began a group
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL REFERENCES files,
    standing INTEGER NOT NULL,
    sketch BLOB NOT NULL -- little-endian half floats
);
CREATE TABLE changes (revision INTEGER PRIMARY KEY, time REAL NOT NULL, source TEXT NOT NULL, undone INTEGER);
CREATE TABLE history (
    file INTEGER NOT NULL REFERENCES files,
    revision INTEGER NOT NULL REFERENCES changes,
    malicious INTEGER,
    evasive INTEGER,
    was_malicious INTEGER,
    was_evasive INTEGER,
    PRIMARY KEY (file, revision)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS recent (id INTEGER PRIMARY KEY, features BLOB NOT NULL)
"""

_SET_FORMAT_1_ASIDE = """
DROP TABLE meta;
DROP INDEX groups_by_shape;
DROP INDEX files_by_group;
ALTER TABLE groups RENAME TO groups_1;
ALTER TABLE files RENAME TO files_1
"""
_COPY_FORMAT_1 = """
INSERT INTO sqlite_sequence SELECT 'groups', seq FROM sqlite_sequence WHERE name = 'groups_1';
INSERT INTO groups (id, shape, size, features) SELECT id, shape, size, features FROM groups_1;
INSERT INTO files SELECT rowid, sha256, group_id, priority, why, searchable(report), last_seen, times_seen,
    1, malicious IS NOT NULL, malicious, evasive FROM files_1;
INSERT INTO reports SELECT rowid, features, NULL, report FROM files_1;
INSERT INTO history SELECT id, 1, malicious, evasive, NULL, NULL FROM files WHERE malicious IS NOT NULL;
DROP TABLE files_1;
DROP TABLE groups_1
"""


def create(sql: sqlite3.Connection) -> None:
    """Make the tables, within the caller's transaction."""
    _run(sql, _TABLES)
    sql.execute("INSERT INTO meta VALUES (?, 1)", [json.dumps(COLUMNS)])
    sql.execute(f"PRAGMA user_version = {FORMAT}")


def migrate_from_1(sql: sqlite3.Connection) -> None:
    """Keep every entry, group number and label. Format 1 had no history, and nothing for the lure model."""
    sql.create_function("searchable", 1, lambda report: searchable(json.loads(report)))
    _run(sql, _SET_FORMAT_1_ASIDE)
    create(sql)
    sql.execute("INSERT INTO changes VALUES (1, ?, ?, NULL)", [time.time(), Source.MIGRATION.value])
    _run(sql, _COPY_FORMAT_1)


def _run(sql: sqlite3.Connection, script: str) -> None:
    for statement in script.split(";"):  # `executescript` would end the transaction
        sql.execute(statement)
