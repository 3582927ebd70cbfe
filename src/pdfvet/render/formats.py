"""Reports as lines of text, JSON or CSV."""

import csv
import json
from collections.abc import Callable
from enum import StrEnum
from typing import TextIO

from pdfvet.render.safe import printable, spreadsheet_cell
from pdfvet.report import Report, Verdict

CSV_COLUMNS = (
    *("path", "sha256", "size", "verdict", "reason", "evasive", "malicious_score", "evasive_score"),
    *("findings", "urls", "model", "model_version"),
)
_COLOURS = {Verdict.CLEAN: "32", Verdict.UNSCANNABLE: "35", Verdict.SUSPICIOUS: "1;33", Verdict.MALICIOUS: "1;31"}
_encode = json.JSONEncoder(check_circular=False).encode  # ASCII only, so no name or URL can control a terminal


class Format(StrEnum):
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
    return _encode(report.to_dict()) + "\n"


def text_line(report: Report, *, colour: bool = False) -> str:
    # The verdict comes first, where no file name can imitate it.
    label = f"{report.verdict.value:<11}"
    if colour:
        label = f"\x1b[{_COLOURS[report.verdict]}m{label}\x1b[0m"
    if report.verdict is Verdict.CLEAN and not report.evasive:
        return f"{label} {printable(report.path)}\n"
    return f"{label} {printable(report.path)}: {printable(report.reason)}{' [evasive]' if report.evasive else ''}\n"


def csv_row(report: Report) -> tuple[object, ...]:
    return (
        spreadsheet_cell(report.path),
        report.sha256,
        report.size,
        report.verdict.value,
        spreadsheet_cell(report.reason),
        None if report.evasive is None else str(report.evasive).lower(),
        report.scores.malicious,
        report.scores.evasive,
        spreadsheet_cell(" ".join(dict.fromkeys(finding.id for finding in report.findings))),
        spreadsheet_cell(" ".join(report.indicators.urls)),
        spreadsheet_cell(report.model.name),
        spreadsheet_cell(report.model.version),
    )
