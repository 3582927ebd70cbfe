"""Collect reports, list them for review, and keep the labels."""

import sqlite3
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pdfvet.features import COLUMNS
from pdfvet.report import Report
from pdfvet.review import browse, intake, labels, triage
from pdfvet.review.campaigns import Campaigns
from pdfvet.review.database import Database
from pdfvet.review.labels import Target
from pdfvet.review.records import (
    Change,
    Counts,
    Entry,
    Given,
    Group,
    Label,
    LabelledRows,
    Listing,
    OnConflict,
    PastLabel,
    ReviewError,
    Source,
)

RECENT_ROWS = 20_000
_SECONDS_A_DAY = 86_400
_ERASE_LEFTOVERS = (
    *(f"DELETE FROM {table} WHERE file NOT IN (SELECT id FROM files)" for table in ("reports", "history", "campaigns")),
    "DELETE FROM changes WHERE revision NOT IN (SELECT revision FROM history)",
    "DELETE FROM groups WHERE id NOT IN (SELECT group_id FROM files)",
)


class ReviewStore:
    """A review database. Each call is one transaction; threads may share a store, and processes a file.

    A call that labels takes `seen`, the revision that the user was looking at. A contrary label that was given since
    then is a conflict, which by default raises `ConflictError` and changes nothing.
    """

    def __init__(self, path: str | Path, *, create: bool = False) -> None:
        self._database = Database(Path(path), create=create)
        self._campaigns = Campaigns()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file."""
        self._database.close()

    def collect(self, reports: Iterable[Report], threshold: float = 0.5) -> int:
        """Queue the reports that are worth a look, and return their number.

        Pass clean reports too: the rows of the latest scans are kept, without hash or name, to measure drift.
        `threshold` is the score from which the model that made the reports says malicious.
        """
        reports = list(reports)
        queued = [(report, why) for report in reports if report.sha256 and (why := triage.reasons(report, threshold))]
        rows = [(intake.packed_row(report),) for report in reports[-RECENT_ROWS:] if report.features]
        if not (queued or rows):
            return 0
        with self._database.transaction(write=True) as sql:
            revision = labels.next_revision(sql) if queued else 0
            for report, why in queued:
                intake.record(sql, report, ", ".join(why), revision, self._campaigns)
            sql.executemany("INSERT INTO recent (features) VALUES (?)", rows)
            sql.execute("DELETE FROM recent WHERE id <= (SELECT max(id) FROM recent) - ?", [RECENT_ROWS])
        return len(queued)

    def add(
        self,
        reports: Sequence[Report],
        label: Label,
        seen: int | None = None,
        on_conflict: OnConflict = OnConflict.REFUSE,
    ) -> Change:
        """Record files that were missed or wrongly flagged, with the user's label."""
        with self._database.transaction(write=True) as sql:
            revision, targets = labels.next_revision(sql), {}
            for report in reports:
                if not (report.sha256 and report.features):
                    raise ReviewError(f"{report.path}: has no features to learn from. {report.reason}")
                intake.record(sql, report, "added by the user", revision, self._campaigns)
                targets[report.sha256] = Target(browse.file(sql, report.sha256), label, seen)
            return labels.apply(sql, targets.values(), Source.ADDED, on_conflict)

    def listing(
        self, limit: int | None = None, *, members: int | None = None, labelled: bool = False, search: str = ""
    ) -> Listing:
        """List the groups of waiting files, the most informative first, or those of labelled files.

        With `search`, list each file whose name, sender or subject holds that text, or whose hash starts with it.
        """
        with self._database.transaction() as sql:
            return (
                browse.search(sql, search, limit) if search.strip() else browse.listing(sql, limit, members, labelled)
            )

    def queue(self) -> list[Group]:
        """List all waiting files."""
        return self.listing().groups

    def counts(self) -> Counts:
        """Count the waiting and the labelled files."""
        with self._database.transaction() as sql:
            return browse.counts(sql)

    def revision(self) -> int:
        """Return the number that rises with each arrival and each change of labels."""
        with self._database.transaction() as sql:
            return labels.revision(sql)

    def entry(self, digest: str) -> Entry:
        """Look a file up by its SHA-256, or by the start of it."""
        with self._database.transaction() as sql:
            return next(browse.entries(sql, [browse.file(sql, digest)]))

    def report(self, digest: str) -> Report:
        """Return a file's latest report, with the words of its pages as far as they are kept."""
        with self._database.transaction() as sql:
            file = browse.file(sql, digest)["id"]
            return browse.report(sql.execute("SELECT report, pitches FROM reports WHERE file = ?", [file]).fetchone())

    def labels_of(self, digests: Iterable[str]) -> dict[str, Label]:
        """Return the labels of those of these whole hashes that have one."""
        query = "SELECT sha256, malicious, evasive FROM files WHERE sha256 = ?"
        with self._database.transaction() as sql:
            rows = [row for digest in digests for row in sql.execute(query, [digest])]
        return {sha256: label for sha256, *columns in rows if (label := Label.stored(*columns))}

    def history(self, digest: str) -> list[PastLabel]:
        """Return each label that a file has had, oldest first."""
        with self._database.transaction() as sql:
            return labels.history(sql, browse.file(sql, digest)["id"])

    def members(
        self,
        group: int,
        labelled: bool | None = None,
        limit: int | None = None,
        offset: int = 0,
        seen: int | None = None,
    ) -> list[Entry]:
        """Return a group's files: all, or only the waiting or the labelled ones. None came after `seen`."""
        with self._database.transaction() as sql:
            browse.group(sql, group)
            return list(browse.group_entries(sql, group, labelled, limit, offset, seen))

    def note_listed(self, groups: Iterable[int], labelled: bool, seen: int) -> None:
        """Remember what a terminal shows of these groups, for a later `label_group` that has no `seen`."""
        if not self._database.is_writable:
            return
        with self._database.transaction(write=True) as sql:
            query = "UPDATE groups SET listed = ?, listed_labelled = ? WHERE id = ?"
            sql.executemany(query, [(seen, labelled, group) for group in groups])

    def label(
        self, given: Iterable[Given], source: Source = Source.FILE, on_conflict: OnConflict = OnConflict.REFUSE
    ) -> Change:
        """Label files by hash, all or none."""
        with self._database.transaction(write=True) as sql:
            targets: dict[int, Target] = {}
            for digest, label, seen in given:
                row = browse.file(sql, digest)
                if targets.setdefault(row["id"], Target(row, label, seen)).label != label:
                    raise ReviewError(f"{digest} is given two different labels")
            return labels.apply(sql, targets.values(), source, on_conflict)

    def label_group(
        self,
        group: int,
        label: Label | None,
        labelled: bool | None = None,
        seen: int | None = None,
        on_conflict: OnConflict = OnConflict.REFUSE,
    ) -> Change:
        """Label the files that a group showed at the revision `seen`: its waiting ones, or its `labelled` ones.

        Without `seen`, they are those that `note_listed` was told of, or else those that are waiting now.
        """
        with self._database.transaction(write=True) as sql:
            listed, listed_labelled = browse.group(sql, group)
            if label is None:
                labelled = True
            if seen is None and listed and labelled in (None, listed_labelled):
                labelled, seen = listed_labelled, listed
                # If files have come since, the note stays: only a new listing reaches them.
                later = "SELECT 1 FROM files WHERE group_id = groups.id AND arrived > listed AND malicious IS NULL"
                query = f"UPDATE groups SET listed = NULL WHERE id = ? AND (listed_labelled OR NOT EXISTS ({later}))"
                sql.execute(query, [group])
            seen = labels.revision(sql) if seen is None else seen
            if not (rows := browse.as_seen(sql, group, bool(labelled), seen)):
                hint = "" if labelled else ". To change its labels, give --labelled (over HTTP, labelled=true)"
                raise ReviewError(f"group {group} has no {'labelled' if labelled else 'waiting'} file{hint}")
            return labels.apply(sql, (Target(row, label, seen) for row in rows), Source.GROUP, on_conflict)

    def undo(self, revision: int | None = None) -> Change:
        """Take back a change of labels, by default the last one that stands."""
        with self._database.transaction(write=True) as sql:
            return labels.undo(sql, revision)

    def purge(self, digests: Iterable[str]) -> int:
        """Erase these files' entries, and return their number."""
        with self._database.transaction(write=True) as sql:
            doomed = {(browse.file(sql, digest)["id"],) for digest in digests}
            sql.executemany("DELETE FROM files WHERE id = ?", doomed)
            _erase_leftovers(sql)
        self._database.compact()
        return len(doomed)

    def purge_older(self, days: float | None, *, keep_labelled: bool = False) -> int:
        """Erase the entries last seen more than `days` ago. None erases all, and the rows of recent scans."""
        before = float("inf") if days is None else time.time() - days * _SECONDS_A_DAY
        with self._database.transaction(write=True) as sql:
            erased = sql.execute(
                "DELETE FROM files WHERE last_seen < ? AND (malicious IS NULL OR NOT ?)", [before, keep_labelled]
            ).rowcount
            _erase_leftovers(sql)
            if days is None:
                sql.execute("DELETE FROM recent")
        self._database.compact()
        return erased

    def labelled_rows(self) -> LabelledRows:
        """Return the rows that a user has labelled, and no others."""
        with self._database.transaction() as sql:
            found = sql.execute(
                """SELECT features, malicious, evasive, sha256 FROM files JOIN reports ON file = id
                WHERE malicious IS NOT NULL AND length(features) ORDER BY sha256"""
            ).fetchall()
        return LabelledRows(
            _matrix(found),
            np.array([row["malicious"] for row in found], dtype=np.bool_),
            np.array([row["evasive"] for row in found], dtype=np.float64),
            tuple(row["sha256"] for row in found),
        )

    def decided_reports(self) -> list[tuple[Report, Label | None]]:
        """Return the reports of the labelled files, and with None those of the files whose label was taken back."""
        with self._database.transaction() as sql:
            found = sql.execute("SELECT * FROM files JOIN reports ON file = id WHERE changed ORDER BY sha256")
            return [(browse.report(row), Label.stored(row["malicious"], row["evasive"])) for row in found]

    def recent_rows(self) -> NDArray[np.float64]:
        """Return the rows of the latest scans, whatever their verdict, oldest first."""
        with self._database.transaction() as sql:
            return _matrix(sql.execute("SELECT features FROM recent ORDER BY id"))


def _erase_leftovers(sql: sqlite3.Connection) -> None:
    for statement in _ERASE_LEFTOVERS:
        sql.execute(statement)


def _matrix(found: Iterable[sqlite3.Row]) -> NDArray[np.float64]:
    packed = b"".join(row["features"] for row in found)
    return np.frombuffer(packed, "<f8").reshape(-1, len(COLUMNS)).astype(np.float64)
