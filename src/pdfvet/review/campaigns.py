"""Group lures by the likeness of their wording and target, so that a campaign is one group."""

import sqlite3
from typing import NamedTuple

import numpy as np

from pdfvet.models.lure import lessons
from pdfvet.models.lure.model import LureModel
from pdfvet.report import Report

_LATEST = 2000  # the campaigns that a new lure is compared with, which keeps collecting linear


class Trait(NamedTuple):
    """What is compared of a lure."""

    sketch: lessons.Sketch
    standing: int  # keeps a lure apart from the honest page that it copies


def trait_of(report: Report) -> Trait | None:
    """Return that of a report's worst offer, if it has one."""
    if not (worst := LureModel().worst(report.pitches)):
        return None
    opinion, number = worst
    return Trait(lessons.sketch(opinion.read, number), lessons.standing(opinion.pitch.offers[number]))


class Campaigns:
    """The first file of each of the latest campaigns, held in memory. It works within the caller's transaction."""

    def __init__(self) -> None:
        self._sketches = np.zeros((_LATEST, lessons.WIDTH), np.float32)
        self._ids, self._standings = np.zeros(_LATEST, int), np.zeros(_LATEST, int)

    def group_of(self, sql: sqlite3.Connection, trait: Trait) -> int | None:
        """Return the group of the campaign that is most like this lure, if one is alike."""
        self._catch_up(sql)
        likeness = self._sketches @ trait.sketch * (self._standings == trait.standing)
        query = "SELECT group_id, sketch FROM campaigns JOIN files ON files.id = file WHERE campaigns.id = ?"
        for slot in sorted(np.flatnonzero(likeness >= lessons.ALIKE), key=lambda slot: -likeness[slot]):
            # What is in memory may have been purged or rolled back since.
            row = sql.execute(query, [int(self._ids[slot])]).fetchone()
            if row and np.frombuffer(row["sketch"], "<f2") @ trait.sketch >= lessons.ALIKE:
                return int(row["group_id"])
        return None

    @staticmethod
    def begin(sql: sqlite3.Connection, file: object, trait: Trait) -> None:
        """Make this file the first of a campaign."""
        sketch = trait.sketch.astype("<f2").tobytes()
        added = sql.execute("INSERT INTO campaigns VALUES (NULL, ?, ?, ?)", [file, trait.standing, sketch])
        sql.execute("DELETE FROM campaigns WHERE id <= ? - ?", [added.lastrowid, _LATEST])

    def _catch_up(self, sql: sqlite3.Connection) -> None:
        for row in sql.execute("SELECT * FROM campaigns WHERE id > ?", [int(self._ids.max())]):
            slot = row["id"] % _LATEST
            self._ids[slot], self._standings[slot] = row["id"], row["standing"]
            self._sketches[slot] = np.frombuffer(row["sketch"], "<f2")
