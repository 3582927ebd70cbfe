"""Collect reports, list them for review, and keep the labels."""

import json
import re
import sqlite3
import struct
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pdfvet.features import COLUMNS
from pdfvet.report import Report
from pdfvet.review import triage
from pdfvet.review.database import Database, ReviewError, UnknownEntryError

RECENT_ROWS = 20_000
_ROW = struct.Struct(f"<{len(COLUMNS)}d")
_GROUPS_TRIED = 25  # on each side of a file's size, which keeps collecting linear
_SECONDS_A_DAY = 86_400


@dataclass(frozen=True, slots=True)
class Label:
    malicious: bool
    evasive: bool | None = None  # None where the user does not say


@dataclass(frozen=True, slots=True)
class Entry:
    sha256: str
    group: int
    why: str
    times_seen: int
    label: Label | None
    report: dict[str, Any]  # the JSON form, from the latest scan


@dataclass(frozen=True, slots=True)
class Group:
    id: int
    size: int
    entries: tuple[Entry, ...]  # the most informative first; maybe fewer than `size`


@dataclass(frozen=True, slots=True)
class Counts:
    waiting: int
    groups: int  # of the waiting files
    labelled: int


@dataclass(frozen=True, slots=True)
class LabelledRows:
    rows: NDArray[np.float64]
    malicious: NDArray[np.bool_]
    evasive: NDArray[np.float64]  # 1, 0, or NaN where the user gave none
    sha256: tuple[str, ...]


class ReviewStore:
    """A review database. Each call is one transaction; threads may share a store, and processes a file."""

    def __init__(self, path: str | Path, *, create: bool = False) -> None:
        self._database = Database(Path(path), create=create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def collect(self, reports: Iterable[Report], threshold: float = 0.5) -> int:
        """Queue the reports that are worth a look, and return their number.

        Pass clean reports too: the rows of the latest scans are kept, without hash or name, to measure drift.
        `threshold` is the score from which the model that made the reports says malicious.
        """
        reports = list(reports)
        queued = [(report, why) for report in reports if report.sha256 and (why := triage.reasons(report, threshold))]
        rows = [(_pack(report),) for report in reports[-RECENT_ROWS:] if report.features]
        if not (queued or rows):
            return 0
        with self._database.transaction(write=True) as sql:
            for report, why in queued:
                _record(sql, report, ", ".join(why))
            sql.executemany("INSERT INTO recent (features) VALUES (?)", rows)
            sql.execute("DELETE FROM recent WHERE id <= (SELECT max(id) FROM recent) - ?", [RECENT_ROWS])
        return len(queued)

    def add(self, reports: Sequence[Report], label: Label) -> None:
        """Record files that were missed or wrongly flagged, with the user's label."""
        with self._database.transaction(write=True) as sql:
            for report in reports:
                if not (report.sha256 and report.features):
                    raise ReviewError(f"{report.path}: has no features to learn from. {report.reason}")
                _record(sql, report, "added by the user")
                _set_label(sql, report.sha256, label)

    def queue(self, limit: int | None = None, *, members: int | None = None, labelled: bool = False) -> list[Group]:
        """List the groups of waiting files, the most informative first; or those of labelled files."""
        wanted = "malicious IS NOT NULL" if labelled else "malicious IS NULL"
        with self._database.transaction() as sql:
            # A group of which one file has a label has less left to teach.
            ranked = sql.execute(
                f"""SELECT group_id, sum({wanted}) AS size FROM files GROUP BY group_id HAVING size
                ORDER BY count(malicious) > 0, round(max(priority), 2) DESC, size DESC, group_id LIMIT ?""",
                [limit or -1],
            ).fetchall()
            query = f"SELECT * FROM files WHERE group_id = ? AND {wanted} ORDER BY priority DESC, rowid LIMIT ?"
            return [
                Group(group, size, tuple(map(_entry, sql.execute(query, [group, members or -1]))))
                for group, size in ranked
            ]

    def counts(self) -> Counts:
        with self._database.transaction() as sql:
            waiting = sql.execute("SELECT count(*), count(DISTINCT group_id) FROM files WHERE malicious IS NULL")
            files, groups = waiting.fetchone()
            return Counts(files, groups, sql.execute("SELECT count(malicious) FROM files").fetchone()[0])

    def entry(self, digest: str) -> Entry:
        """Look a file up by its SHA-256, or by the start of it."""
        with self._database.transaction() as sql:
            return _entry(sql.execute("SELECT * FROM files WHERE sha256 = ?", [_resolve(sql, digest)]).fetchone())

    def members(self, group: int) -> list[Entry]:
        with self._database.transaction() as sql:
            _require_group(sql, group)
            return [*map(_entry, sql.execute("SELECT * FROM files WHERE group_id = ? ORDER BY priority DESC", [group]))]

    def label(self, labels: Iterable[tuple[str, Label | None]]) -> int:
        """Label files by hash, all or none, and return their number. None takes a label back."""
        with self._database.transaction(write=True) as sql:
            given: dict[str, Label | None] = {}
            for digest, label in labels:
                if given.setdefault(_resolve(sql, digest), label) != label:
                    raise ReviewError(f"{digest} is given two different labels")
            for digest, label in given.items():
                _set_label(sql, digest, label)
        return len(given)

    def label_group(self, group: int, label: Label | None) -> int:
        """Label the files now in a group, but for those that have a label of their own. Return their number."""
        with self._database.transaction(write=True) as sql:
            _require_group(sql, group)
            return sql.execute(
                "UPDATE files SET malicious = ?, evasive = ? WHERE group_id = ? AND NOT labelled_singly",
                [*_columns(label), group],
            ).rowcount

    def purge(self, digests: Iterable[str]) -> int:
        """Erase these files' entries, and return their number."""
        with self._database.transaction(write=True) as sql:
            doomed = {(_resolve(sql, digest),) for digest in digests}
            sql.executemany("DELETE FROM files WHERE sha256 = ?", doomed)
            _drop_empty_groups(sql)
        self._database.compact()
        return len(doomed)

    def purge_older(self, days: float | None, *, keep_labelled: bool = False) -> int:
        """Erase the entries last seen more than `days` ago. None erases all, and the rows of recent scans."""
        before = float("inf") if days is None else time.time() - days * _SECONDS_A_DAY
        with self._database.transaction(write=True) as sql:
            erased = sql.execute(
                "DELETE FROM files WHERE last_seen < ? AND (malicious IS NULL OR NOT ?)", [before, keep_labelled]
            ).rowcount
            _drop_empty_groups(sql)
            if days is None:
                sql.execute("DELETE FROM recent")
        self._database.compact()
        return erased

    def labelled_rows(self) -> LabelledRows:
        """The rows that a user has labelled, and no others."""
        with self._database.transaction() as sql:
            found = sql.execute(
                """SELECT features, malicious, evasive, sha256 FROM files
                WHERE malicious IS NOT NULL AND length(features) ORDER BY sha256"""
            ).fetchall()
        return LabelledRows(
            _matrix(found),
            np.array([row["malicious"] for row in found], dtype=np.bool_),
            np.array([row["evasive"] for row in found], dtype=np.float64),
            tuple(row["sha256"] for row in found),
        )

    def recent_rows(self) -> NDArray[np.float64]:
        """The rows of the latest scans, whatever their verdict, oldest first."""
        with self._database.transaction() as sql:
            return _matrix(sql.execute("SELECT features FROM recent ORDER BY id"))


def _record(sql: sqlite3.Connection, report: Report, why: str) -> None:
    values = {
        "sha256": report.sha256,
        "priority": triage.priority(report),
        "why": why,
        "model": f"{report.model.name} {report.model.version}",
        "now": time.time(),
        "features": _pack(report),
        "report": json.dumps(report.to_dict()),
    }
    seen_before = sql.execute(
        """UPDATE files SET priority = :priority, why = :why, model = :model, last_seen = :now, report = :report,
        features = coalesce(nullif(:features, x''), features), times_seen = times_seen + 1 WHERE sha256 = :sha256""",
        values,
    ).rowcount
    if not seen_before:
        sql.execute(
            """INSERT INTO files (sha256, group_id, priority, why, model, last_seen, features, report)
            VALUES (:sha256, :group, :priority, :why, :model, :now, :features, :report)""",
            {**values, "group": _group_for(sql, report)},
        )


def _group_for(sql: sqlite3.Connection, report: Report) -> int | None:
    """Join a group whose first file is near-identical to this one, or start one."""
    shape, size = triage.shape(report), report.size or 0
    slack = size * triage.SIZE_TOLERANCE
    for low, high, order in ((size, size + slack, "ASC"), (size - slack, size - 1, "DESC")):
        nearest = sql.execute(
            f"SELECT id, features FROM groups WHERE shape = ? AND size BETWEEN ? AND ? ORDER BY size {order} LIMIT ?",
            [shape, low, high, _GROUPS_TRIED],
        )
        for group, features in nearest.fetchall():
            if triage.alike(report.features, _ROW.unpack(features) if features else ()):
                return int(group)
    return sql.execute("INSERT INTO groups VALUES (NULL, ?, ?, ?)", [shape, size, _pack(report)]).lastrowid


def _resolve(sql: sqlite3.Connection, digest: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{6,64}", digest):
        raise ReviewError(f"{digest!r} is not a SHA-256 hash, or its first 6 digits or more")
    start = digest.lower()
    found = sql.execute(
        "SELECT sha256 FROM files WHERE sha256 BETWEEN ? AND ? LIMIT 2", [start, start + "g"]
    ).fetchall()
    if not found:
        raise UnknownEntryError(f"no file with the hash {digest} was collected. `pdfvet review add` takes a new file")
    if len(found) > 1:
        raise ReviewError(f"several files' hashes start with {digest}: give more digits")
    return str(found[0][0])


def _require_group(sql: sqlite3.Connection, group: int) -> None:
    if not (0 < group < 2**63 and sql.execute("SELECT 1 FROM groups WHERE id = ?", [group]).fetchone()):
        raise UnknownEntryError(f"there is no group {group}")


def _drop_empty_groups(sql: sqlite3.Connection) -> None:
    sql.execute("DELETE FROM groups WHERE id NOT IN (SELECT group_id FROM files)")


def _set_label(sql: sqlite3.Connection, sha256: str, label: Label | None) -> None:
    sql.execute(
        "UPDATE files SET malicious = ?, evasive = ?, labelled_singly = ? WHERE sha256 = ?",
        [*_columns(label), label is not None, sha256],
    )


def _columns(label: Label | None) -> tuple[bool | None, bool | None]:
    return (label.malicious, label.evasive) if label else (None, None)


def _entry(row: sqlite3.Row) -> Entry:
    evasive = None if row["evasive"] is None else bool(row["evasive"])
    label = None if row["malicious"] is None else Label(bool(row["malicious"]), evasive)
    return Entry(row["sha256"], row["group_id"], row["why"], row["times_seen"], label, json.loads(row["report"]))


def _pack(report: Report) -> bytes:
    return _ROW.pack(*report.features) if report.features else b""


def _matrix(found: Iterable[sqlite3.Row]) -> NDArray[np.float64]:
    packed = b"".join(row["features"] for row in found)
    return np.frombuffer(packed, "<f8").reshape(-1, len(COLUMNS)).astype(np.float64)
