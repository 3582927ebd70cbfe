"""Share a user's labels out between the model of counts and the lure model."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pdfvet.lab.examples import Examples, Say
from pdfvet.lab.lures.teaching import Labelled
from pdfvet.lab.own_data import OwnData
from pdfvet.lab.retrain.candidate import ADDED, REVIEWED
from pdfvet.lab.retrain.lures import lessons_in
from pdfvet.models import Model
from pdfvet.render.words import counted
from pdfvet.review.records import Label
from pdfvet.review.store import ReviewStore
from pdfvet.review.triage import is_about_words
from pdfvet.scanner import Scanner


@dataclass
class NewLabels:
    """What the `current` model is to learn. `counts` and `lures` say which of its models may."""

    current: Model
    say: Say
    counts: bool = True
    lures: bool = True
    rows: Examples = field(default_factory=Examples.none)
    provenance: list[dict[str, Any]] = field(default_factory=list)
    pages: list[Labelled] = field(default_factory=list)
    refits_counts: bool = False

    def add_files(self, own: OwnData) -> None:
        """Take tables, and folders of PDFs."""
        if own and self.counts:
            rows, provenance = own.read(ADDED, self.current.required_columns, self.say, self.current.further)
            self._add_rows(rows, provenance, is_news=True)
        if self.lures and (own.benign or own.malicious or own.evasive):
            with Scanner() as scanner:
                for paths, label in ((own.benign, Label(False)), ([*own.malicious, *own.evasive], Label(True))):
                    self.pages += lessons_in((report, label) for report in scanner.scan_all(paths))

    def add_database(self, path: Path) -> None:
        """Take a review database's labels.

        In counts, a lure looks like any letter, so it goes to the lure model alone. The counts take long to fit, and
        are left as they are unless some label is news to them.
        """
        with ReviewStore(path) as store:
            labelled, reports = store.labelled_rows(), store.decided_reports()
        self.say(f"{path}: {counted(len(labelled.rows), 'labelled file')}, {labelled.malicious.sum():,} malicious")
        if self.lures:
            self.pages += lessons_in(reports)
        if not (self.counts and len(labelled.rows)):
            return
        worded = {report.sha256 for report, _ in reports if self.lures and is_about_words(report)}
        is_worded = np.array([digest in worded for digest in labelled.sha256])
        rows = Examples.of(REVIEWED, labelled.rows, labelled.malicious, labelled.evasive)
        # The score is that of the scan, so that the choice stays the same after the model has learned from it.
        flagged = {
            each.sha256 for each, _ in reports if (each.scores.malicious or 0) >= self.current.thresholds.malicious
        }
        is_false_alarm = ~rows.malicious & np.array([digest in flagged for digest in labelled.sha256])
        telling, rows = rows[~is_worded | is_false_alarm], rows[~(is_worded & rows.malicious)]
        digest = hashlib.sha256(telling.rows.tobytes() + telling.malicious.tobytes() + telling.evasive.tobytes())
        record = {"name": path.name, "rows": len(rows), "sha256": {path.name: digest.hexdigest()}}
        earlier = [each["sha256"] for each in self.current.training.get("data", ()) if each["name"] == path.name]
        self._add_rows(rows, [record], is_news=bool(len(telling)) and earlier[-1:] != [record["sha256"]])

    def _add_rows(self, rows: Examples, provenance: list[dict[str, Any]], *, is_news: bool) -> None:
        self.rows, self.provenance = Examples.join([self.rows, rows]), self.provenance + provenance
        self.refits_counts |= is_news and bool(len(rows))
