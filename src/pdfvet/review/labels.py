"""Change labels: find conflicts, keep the history, and undo. Each function works within the caller's transaction."""

import sqlite3
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pdfvet.render.words import counted
from pdfvet.review.records import Change, ConflictError, Label, OnConflict, PastLabel, ReviewError, Source

_CONFLICTS_NAMED = 3
Columns = tuple[int | None, int | None]  # malicious and evasive
TARGET_COLUMNS = "id, sha256, changed, malicious, evasive"


class Target(NamedTuple):
    """A file to label."""

    row: sqlite3.Row  # with TARGET_COLUMNS
    label: Label | None
    seen: int | None


def next_revision(sql: sqlite3.Connection) -> int:
    """Count one more arrival or change."""
    sql.execute("UPDATE meta SET revision = revision + 1")
    return revision(sql)


def revision(sql: sqlite3.Connection) -> int:
    """Return the database's revision."""
    return int(sql.execute("SELECT revision FROM meta").fetchone()[0])


def apply(sql: sqlite3.Connection, targets: Iterable[Target], source: Source, on_conflict: OnConflict) -> Change:
    """Give the labels. It is a conflict if one contradicts a change that was made after the user looked."""
    steps, conflicts, files, replaced = [], [], 0, 0
    for (file, sha256, changed, *columns), label, seen in targets:
        old = (columns[0], columns[1])
        new = (label.malicious, old[1] if label.evasive is None else label.evasive) if label else (None, None)
        is_contrary = old[0] != new[0] or old[1] not in (None, new[1])
        is_unseen = is_contrary and seen is not None and changed > seen and on_conflict is not OnConflict.REPLACE
        if is_unseen and (old[0] is not None or history(sql, file)[-1].source is not Source.UNDO):
            conflicts.append((file, sha256))
            continue
        files += 1
        replaced += is_contrary and None not in (old[0], new[0])
        if new != old:
            steps.append((file, new, old))
    if conflicts and on_conflict is OnConflict.REFUSE:
        raise ConflictError(_describe(sql, conflicts))
    return Change(_write(sql, steps, source), files, replaced, len(conflicts))


def undo(sql: sqlite3.Connection, wanted: int | None) -> Change:
    """Take back a change, by default the last one that stands. Files that were labelled anew since then are left."""
    found = sql.execute(
        """SELECT revision FROM changes WHERE revision = coalesce(?, revision) AND NOT coalesce(undone, 0)
        AND source NOT IN (?, ?) ORDER BY revision DESC LIMIT 1""",
        [wanted, Source.UNDO.value, Source.MIGRATION.value],
    ).fetchone()
    if not found:
        raise ReviewError("there is no change to undo" if wanted is None else f"there is no change {wanted} to undo")
    rows = sql.execute(
        """SELECT file, was_malicious, was_evasive, files.malicious, files.evasive,
        files.malicious IS history.malicious AND files.evasive IS history.evasive AS stands
        FROM files CROSS JOIN history ON file = id AND revision = ? WHERE changed >= revision""",
        [found[0]],
    ).fetchall()
    steps = [(row[0], (row[1], row[2]), (row[3], row[4])) for row in rows if row["stands"]]
    sql.execute("UPDATE changes SET undone = 1 WHERE revision = ?", [found[0]])
    return Change(_write(sql, steps, Source.UNDO), len(steps), kept=len(rows) - len(steps))


def history(sql: sqlite3.Connection, file: int) -> list[PastLabel]:
    """Return each label that a file has had, oldest first."""
    rows = sql.execute("SELECT * FROM history JOIN changes USING (revision) WHERE file = ? ORDER BY revision", [file])
    return [
        PastLabel(row["revision"], row["time"], Source(row["source"]), Label.stored(row["malicious"], row["evasive"]))
        for row in rows
    ]


def _write(sql: sqlite3.Connection, steps: Sequence[tuple[int, Columns, Columns]], source: Source) -> int | None:
    if not steps:
        return None
    now = next_revision(sql)
    sql.execute("INSERT INTO changes VALUES (?, ?, ?, NULL)", [now, time.time(), source.value])
    rows = sorted((file, now, *new, *old) for file, new, old in steps)
    sql.executemany("INSERT INTO history VALUES (?, ?, ?, ?, ?, ?)", rows)
    sql.executemany(
        "UPDATE files SET changed = ?, malicious = ?, evasive = ? WHERE id = ?", ((*row[1:4], row[0]) for row in rows)
    )
    return now


def _describe(sql: sqlite3.Connection, conflicts: Sequence[tuple[int, str]]) -> str:
    named = [f"{sha256[:12]} was {history(sql, file)[-1]}" for file, sha256 in conflicts[:_CONFLICTS_NAMED]]
    more = [f"and {len(conflicts) - len(named):,} more"] if len(conflicts) > len(named) else []
    return (
        f"Nothing was changed, because of a conflict over {counted(len(conflicts), 'file')}: {'; '.join(named + more)}."
    )
