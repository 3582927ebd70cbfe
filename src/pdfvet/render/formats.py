"""Reports as lines of text, JSON or CSV."""

import csv
import json
from collections.abc import Callable
from enum import StrEnum
from operator import attrgetter
from typing import TextIO

from pdfvet.render.safe import defang_within, printable, spreadsheet_cell
from pdfvet.report import Report, Verdict

# Each column of the CSV form, and its cell.
_CELLS: dict[str, Callable[[Report], object]] = {
    **{name: attrgetter(name) for name in ("path", "sha256", "size", "verdict", "reason", "evasive")},
    "malicious_score": attrgetter("scores.malicious"),
    "evasive_score": attrgetter("scores.evasive"),
    "findings": lambda report: " ".join(dict.fromkeys(finding.id for finding in report.findings)),
    "urls": lambda report: " ".join(report.indicators.urls),
    "model": attrgetter("model.name"),
    "model_version": attrgetter("model.version"),
    **{name: attrgetter(name) for name in ("kind", "version")},
    "lure_score": attrgetter("scores.lure"),
    "phones": lambda report: " ".join(report.indicators.phones),
    "links": lambda report: " | ".join(f"{link.label} <{link.target}>" for link in report.indicators.links),
    "codes": lambda report: " | ".join(f"page {code.page}: {code.text}" for code in report.indicators.codes),
}
CSV_COLUMNS = tuple(_CELLS)
_COLOURS = {Verdict.CLEAN: "32", Verdict.UNSCANNABLE: "35", Verdict.SUSPICIOUS: "1;33", Verdict.MALICIOUS: "1;31"}
encode_json = json.JSONEncoder(check_circular=False).encode  # ASCII only, so no name or URL can control a terminal


class Format(StrEnum):
    """The forms in which `scan` writes reports."""

    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"
    PARQUET = "parquet"  # only in a folder of results


def report_writer(stream: TextIO, form: Format, *, colour: bool = False) -> Callable[[Report], object]:
    """Write the header, if the format has one, and return the function that writes one report."""
    if form is Format.CSV:
        table = csv.writer(stream, lineterminator="\n")
        table.writerow(CSV_COLUMNS)
        return lambda report: table.writerow(csv_row(report))
    if form is Format.JSONL:
        return lambda report: stream.write(json_line(report))
    return lambda report: stream.write(text_line(report, colour=colour))


def json_line(report: Report) -> str:
    """Return a report as one line of ASCII JSON."""
    return encode_json(report.to_dict()) + "\n"


def text_line(report: Report, *, colour: bool = False) -> str:
    """Return the verdict, path and defanged reason as one line."""
    # The verdict comes first, where no file name can imitate it.
    label = f"{report.verdict.value:<11}"
    if colour:
        label = f"\x1b[{_COLOURS[report.verdict]}m{label}\x1b[0m"
    if report.verdict is Verdict.CLEAN and not report.evasive:
        return f"{label} {printable(report.path)}\n"
    return f"{label} {printable(report.path)}: {defang_within(report.reason)}{' [evasive]' if report.evasive else ''}\n"


def csv_row(report: Report) -> list[object]:
    """Return the cells of `CSV_COLUMNS`, in which no spreadsheet finds a formula."""
    cells = (cell(report) for cell in _CELLS.values())
    return [
        spreadsheet_cell(cell) if isinstance(cell, str) else str(cell).lower() if type(cell) is bool else cell
        for cell in cells
    ]
