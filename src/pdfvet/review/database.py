"""The SQLite file behind a review store: its format, its permissions and its transactions."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pdfvet.features import COLUMNS
from pdfvet.review import layout
from pdfvet.review.records import ReviewError

_APPLICATION_ID = int.from_bytes(b"PVET")
_OWNER_ONLY = 0o600  # SQLite gives a journal the mode of its database
_LOCK_WAIT_SECONDS = 60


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
        self.is_writable = os.access(path, os.W_OK) and os.access(path.absolute().parent, os.W_OK)
        with self._translated():
            self._connection = self._connect(path.absolute())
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
                    layout.create(sql)
                    sql.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        if self._value("PRAGMA application_id") != _APPLICATION_ID:
            raise ReviewError(f"{self.path}: not a pdfvet review database")
        if (version := self._value("PRAGMA user_version")) not in (1, layout.FORMAT):
            raise ReviewError(
                f"{self.path}: has schema version {version}, but this pdfvet's is {layout.FORMAT}. Upgrade pdfvet"
            )
        if self._value("SELECT columns FROM meta") != json.dumps(COLUMNS):
            raise ReviewError(f"{self.path}: holds the feature columns of another version of pdfvet")
        if version == 1:
            self._migrate()
        if self.is_writable and self.path.stat().st_mode & 0o077:
            self.path.chmod(_OWNER_ONLY)

    def _migrate(self) -> None:
        if not self.is_writable:  # an archived database is read through a copy in memory
            stored, self._connection = self._connection, self._connect(":memory:")
            with closing(stored):
                stored.backup(self._connection)
        with self.transaction(write=True) as sql:
            if self._value("PRAGMA user_version") == 1:  # unless another process was faster
                layout.migrate_from_1(sql)
        self._connection.execute(f"PRAGMA query_only = {not self.is_writable}")

    @staticmethod
    def _connect(path: Path | str) -> sqlite3.Connection:
        connection = sqlite3.connect(path, _LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        return connection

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
