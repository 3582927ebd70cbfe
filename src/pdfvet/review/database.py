"""The SQLite file behind a review store: its schema, its permissions and its transactions."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pdfvet.errors import PdfvetError
from pdfvet.features import COLUMNS

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"PVET")
_OWNER_ONLY = 0o600  # SQLite gives a journal the mode of its database
_LOCK_WAIT_SECONDS = 60

# A `features` value is a row of little-endian doubles, in the order of `meta.columns`. Times are Unix seconds.
_SCHEMA = """
CREATE TABLE meta (columns TEXT NOT NULL);
CREATE TABLE groups (id INTEGER PRIMARY KEY AUTOINCREMENT, shape TEXT NOT NULL, size INTEGER, features BLOB NOT NULL);
CREATE INDEX groups_by_shape ON groups (shape, size);
CREATE TABLE files (
    sha256 TEXT PRIMARY KEY,
    group_id INTEGER NOT NULL REFERENCES groups,
    priority REAL NOT NULL,
    why TEXT NOT NULL,
    model TEXT NOT NULL,
    last_seen REAL NOT NULL,
    times_seen INTEGER NOT NULL DEFAULT 1,
    malicious INTEGER,
    evasive INTEGER,
    labelled_singly INTEGER NOT NULL DEFAULT 0,
    features BLOB NOT NULL,
    report TEXT NOT NULL
);
CREATE INDEX files_by_group ON files (group_id, malicious, priority);
CREATE TABLE recent (id INTEGER PRIMARY KEY, features BLOB NOT NULL)
"""


class ReviewError(PdfvetError):
    """A review database cannot be used, or cannot take what it was given."""


class UnknownEntryError(ReviewError):
    """A call names a file or a group that is not in the database."""


class Database:
    """One connection, which threads may share."""

    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        self._lock = threading.Lock()
        if create:
            try:
                with suppress(FileExistsError):
                    path.touch(_OWNER_ONLY, exist_ok=False)
            except OSError as error:
                raise ReviewError(f"{path}: {error.strerror}") from error
        if not path.is_file():
            raise ReviewError(f"{path}: no such review database. `pdfvet scan --collect DB` makes one")
        with self._translated():
            self._connection = sqlite3.connect(
                path.absolute(), _LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._connection.row_factory = sqlite3.Row
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """All or nothing. What was written is on the disk when the block ends."""
        with self._lock, self._translated(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield self._connection

    def compact(self) -> None:
        """Rebuild the file, which drops the stale copies of keys that indexes leave in their pages."""
        with self._lock, self._translated():
            self._connection.execute("VACUUM")

    def _prepare(self) -> None:
        # The journal stays in its default mode: a write-ahead log would keep copies of purged pages.
        self._connection.execute("PRAGMA secure_delete = ON")
        self._connection.execute("PRAGMA synchronous = EXTRA")
        if self._is_empty():
            self.path.chmod(_OWNER_ONLY)
            with self.transaction(write=True) as sql:
                if self._is_empty():  # unless another writer was faster
                    for statement in _SCHEMA.split(";"):
                        sql.execute(statement)
                    sql.execute("INSERT INTO meta VALUES (?)", [json.dumps(COLUMNS)])
                    sql.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                    sql.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
        if self._value("PRAGMA application_id") != _APPLICATION_ID:
            raise ReviewError(f"{self.path}: not a pdfvet review database")
        if (version := self._value("PRAGMA user_version")) != SCHEMA_VERSION:
            raise ReviewError(
                f"{self.path}: has schema version {version}, and this pdfvet reads version {SCHEMA_VERSION}. "
                "Upgrade pdfvet"
            )
        if self._value("SELECT columns FROM meta") != json.dumps(COLUMNS):
            raise ReviewError(f"{self.path}: holds the feature columns of another version of pdfvet")
        if self.path.stat().st_mode & 0o077:
            self.path.chmod(_OWNER_ONLY)

    def _is_empty(self) -> bool:
        # Reading first rolls back a creation that was killed midway. SQLite takes a one-byte file for an empty one.
        return not self._value("SELECT count(*) FROM sqlite_master") and not self.path.stat().st_size

    def _value(self, query: str) -> object:
        return self._connection.execute(query).fetchone()[0]

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            foreign = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB
            raise ReviewError(f"{self.path}: {'not a pdfvet review database' if foreign else error}") from error
