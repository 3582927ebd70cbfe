"""Find entries. Each function works within the caller's transaction."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pdfvet.report import Pitch, Report
from pdfvet.review import labels
from pdfvet.review.records import Counts, Entry, Group, Label, Listing, ReviewError, UnknownEntryError, folded
from pdfvet.schema import restored

_STATES = {False: "malicious IS NULL", True: "malicious IS NOT NULL", None: "true"}
# A group of which one file has a label has less left to teach. Labelled groups come with the latest change first.
_ORDERS = {False: "count(malicious) > 0, round(max(priority), 2) DESC, size DESC", True: "max(changed) DESC"}
_MATCHES = "(instr(searchable, :search) OR sha256 BETWEEN :search AND :search || 'g')"


def counts(sql: sqlite3.Connection) -> Counts:
    """Count the waiting and the labelled files."""
    query = """SELECT count(*) - count(malicious), count(DISTINCT CASE WHEN malicious IS NULL THEN group_id END),
        count(malicious) FROM files"""
    return Counts(*sql.execute(query).fetchone())


def listing(sql: sqlite3.Connection, limit: int | None, members: int | None, labelled: bool) -> Listing:
    """List the groups of waiting files, the most informative first; or those of labelled files."""
    ranked = sql.execute(
        f"""SELECT group_id, sum({_STATES[labelled]}) AS size, total(malicious) FROM files NOT INDEXED
        GROUP BY group_id HAVING size ORDER BY {_ORDERS[labelled]}, group_id"""
    ).fetchall()
    groups = [
        Group(group, size, tuple(group_entries(sql, group, labelled, members)), int(malicious) * labelled)
        for group, size, malicious in ranked[:limit]
    ]
    return Listing(labels.revision(sql), counts(sql), groups, len(ranked) - len(groups))


def search(sql: sqlite3.Connection, text: str, limit: int | None) -> Listing:
    """List each file, labelled or not, with this text in its name or at the start of its hash."""
    query = f"SELECT id FROM files WHERE {_MATCHES} ORDER BY last_seen DESC"
    found = sql.execute(query, {"search": folded(text.strip())}).fetchall()
    groups = [
        Group(entry.group, 1, (entry,), int(bool(entry.label and entry.label.malicious)))
        for entry in entries(sql, found[:limit])
    ]
    return Listing(labels.revision(sql), counts(sql), groups, len(found) - len(groups))


def group_entries(
    sql: sqlite3.Connection,
    group: int,
    labelled: bool | None,
    limit: int | None,
    offset: int = 0,
    seen: int | None = None,
) -> Iterator[Entry]:
    """Yield a group's waiting files, its labelled ones, or with None all; but none that came after `seen`."""
    query = f"""SELECT id FROM files WHERE group_id = ? AND {_STATES[labelled]} AND arrived <= coalesce(?, arrived)
        ORDER BY priority DESC, id LIMIT ? OFFSET ?"""
    return entries(sql, sql.execute(query, [group, seen, limit or -1, offset]).fetchall())


def as_seen(sql: sqlite3.Connection, group: int, labelled: bool, seen: int) -> list[sqlite3.Row]:
    """Return the files that a group showed at an earlier revision, as waiting or as labelled."""
    query = f"""SELECT {labels.TARGET_COLUMNS} FROM files WHERE group_id = :group AND arrived <= :seen
        AND :labelled = CASE WHEN changed <= :seen THEN malicious IS NOT NULL ELSE (
            SELECT was_malicious IS NOT NULL FROM history WHERE file = id AND revision > :seen ORDER BY revision LIMIT 1
        ) END"""
    return sql.execute(query, {"group": group, "labelled": labelled, "seen": seen}).fetchall()


def entries(sql: sqlite3.Connection, files: Iterable[sqlite3.Row]) -> Iterator[Entry]:
    """Yield the whole entries for rows that hold a file's `id`."""
    for file in files:
        row = sql.execute("SELECT * FROM files JOIN reports ON file = id WHERE id = ?", [file["id"]]).fetchone()
        label, report = Label.stored(row["malicious"], row["evasive"]), json.loads(row["report"])
        yield Entry(row["sha256"], row["group_id"], row["why"], row["times_seen"], label, report, row["changed"])


def report(row: sqlite3.Row) -> Report:
    """Restore a row of `reports`."""
    pitches = tuple(restored(Pitch, each) for each in json.loads(row["pitches"] or "[]"))
    return replace(restored(Report, json.loads(row["report"])), pitches=pitches)


def file(sql: sqlite3.Connection, digest: str) -> sqlite3.Row:
    """Look a file up by its SHA-256, or by the start of it."""
    if not re.fullmatch(r"[0-9a-fA-F]{6,64}", digest):
        raise ReviewError(f"{digest[:80]!r} is not a SHA-256 hash, or its first 6 digits or more")
    query = f"SELECT {labels.TARGET_COLUMNS} FROM files WHERE sha256 BETWEEN ? AND ? LIMIT 2"
    found: list[sqlite3.Row] = sql.execute(query, [digest.lower(), digest.lower() + "g"]).fetchall()
    if not found:
        raise UnknownEntryError(f"no file with the hash {digest} was collected. `pdfvet review add` takes a new file")
    if len(found) > 1:
        raise ReviewError(f"several files' hashes start with {digest}: give more digits")
    return found[0]


def group(sql: sqlite3.Connection, number: int) -> sqlite3.Row:
    """Look a group up by its number."""
    query = "SELECT listed, listed_labelled FROM groups WHERE id = ?"
    found: sqlite3.Row | None = sql.execute(query, [number]).fetchone() if 0 < number < 2**63 else None
    if not found:
        raise UnknownEntryError(f"there is no group {number}")
    return found
