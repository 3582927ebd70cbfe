"""Record a report, and find its group. Each function works within the caller's transaction."""

import json
import sqlite3
import struct
import time

from pdfvet.features import COLUMNS
from pdfvet.report import Report
from pdfvet.review import triage
from pdfvet.review.campaigns import Campaigns, trait_of
from pdfvet.review.records import searchable
from pdfvet.schema import plain

_ROW = struct.Struct(f"<{len(COLUMNS)}d")
_GROUPS_TRIED = 25  # on each side of a file's size, which keeps collecting linear


def record(sql: sqlite3.Connection, report: Report, why: str, revision: int, campaigns: Campaigns) -> None:
    """Enter a new file, or bring a known one up to date. That keeps its group and its label."""
    published = report.to_dict()
    values = {
        "sha256": report.sha256,
        "priority": triage.priority(report),
        "why": why,
        "searchable": searchable(published),
        "now": time.time(),
        "features": packed_row(report),
        "pitches": json.dumps(list(map(plain, report.pitches))) if report.pitches else None,
        "report": json.dumps(published),
    }
    if known := sql.execute("SELECT id FROM files WHERE sha256 = ?", [report.sha256]).fetchone():
        values["file"] = known[0]
        sql.execute(
            """UPDATE files SET priority = :priority, why = :why, searchable = :searchable, last_seen = :now,
            times_seen = times_seen + 1 WHERE id = :file""",
            values,
        )
        sql.execute(
            """UPDATE reports SET report = :report, pitches = coalesce(:pitches, pitches),
            features = coalesce(nullif(:features, x''), features) WHERE file = :file""",
            values,
        )
        return
    trait = trait_of(report) if triage.is_about_words(report) else None
    known_group = campaigns.group_of(sql, trait) if trait else _group_by_counts(sql, report)
    group = known_group or _new_group(sql, "" if trait else triage.shape(report), report)
    values["file"] = sql.execute(
        """INSERT INTO files (sha256, group_id, priority, why, searchable, last_seen, arrived)
        VALUES (:sha256, :group, :priority, :why, :searchable, :now, :revision)""",
        {**values, "group": group, "revision": revision},
    ).lastrowid
    sql.execute("INSERT INTO reports VALUES (:file, :features, :pitches, :report)", values)
    if trait and not known_group:
        campaigns.begin(sql, values["file"], trait)


def packed_row(report: Report) -> bytes:
    """Return a report's features as the database keeps them."""
    return _ROW.pack(*report.features) if report.features else b""


def _group_by_counts(sql: sqlite3.Connection, report: Report) -> int | None:
    """Find a group whose first file is near-identical to this one."""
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
    return None


def _new_group(sql: sqlite3.Connection, shape: str, report: Report) -> int | None:
    query = "INSERT INTO groups (shape, size, features) VALUES (?, ?, ?)"
    return sql.execute(query, [shape, report.size or 0, packed_row(report)]).lastrowid
