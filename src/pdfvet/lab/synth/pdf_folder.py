"""A folder of PDFs that match rows, and an account of the rows that no valid PDF can match."""

import csv
from collections import Counter
from collections.abc import Container
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pdfvet.atomic import replace_file
from pdfvet.errors import PdfvetError
from pdfvet.lab.synth.matching_pdf import NoMatchError, build
from pdfvet.tables import Matrix

MANIFEST = "manifest.csv"


class PdfFolder:
    """Takes rows a chunk at a time. Row 1 becomes row-000001.pdf, and so on."""

    def __init__(self, folder: Path) -> None:
        if folder.exists() and any(folder.iterdir()):
            raise PdfvetError(f"{folder} is not empty: choose another folder for the PDFs")
        self.folder = folder
        self.rows = 0
        self.reasons: Counter[str] = Counter()

    def add(self, rows: Matrix, malicious: ArrayLike, unreadable: Container[int] = ()) -> None:
        """Write a PDF for each row that can have one."""
        self.folder.mkdir(parents=True, exist_ok=True)
        labels = ["" if np.isnan(label) else int(label) for label in np.broadcast_to(malicious, len(rows))]
        with (self.folder / MANIFEST).open("a", newline="") as manifest:
            writer = csv.writer(manifest, lineterminator="\n")
            if not manifest.tell():
                writer.writerow(("row", "file", "class", "why_no_file"))
            for index, (row, label) in enumerate(zip(rows, labels, strict=True)):
                self.rows += 1
                name, reason = f"row-{self.rows:06}.pdf", ""
                try:
                    if index in unreadable:
                        raise NoMatchError("the row cannot be read")
                    replace_file(self.folder / name, build(row.tolist()))
                except NoMatchError as error:
                    name, reason = "", str(error)
                    self.reasons[reason] += 1
                writer.writerow((self.rows, name, label, reason))

    def summary(self) -> list[str]:
        """Lines for the user."""
        matched = self.rows - self.reasons.total()
        return [
            f"PDFs: {matched:,} of {self.rows:,} rows ({matched / max(self.rows, 1):.1%}) have a file in {self.folder} "
            "that matches in every feature.",
            *(f"  {count:,} have none: {reason}" for reason, count in self.reasons.most_common()),
        ]
