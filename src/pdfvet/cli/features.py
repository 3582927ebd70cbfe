"""`pdfvet features`."""

import csv
import math
import sys
from typing import Annotated, Literal

import typer

from pdfvet.cli import Exit
from pdfvet.cli.options import Limit, Password, build_settings
from pdfvet.render.safe import printable, spreadsheet_cell


def command(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="PDFs and folders; - is standard input.")],
    every_column: Annotated[
        bool, typer.Option("--all/--paper", help="All the counts that a scan scores, or only the paper's 20.")
    ] = True,
    deep: Annotated[
        bool, typer.Option("--deep", help="Scan each file, and add its behaviours, unmasked counts and lure signs.")
    ] = False,
    label: Annotated[
        Literal["benign", "malicious", "evasive"] | None,
        typer.Option(help="Label every row. Evasive is malicious too."),
    ] = None,
    password: Password = None,
    limit: Limit = None,
) -> None:
    """Print the features of PDFs as CSV: the path, the paper's 20 counts, and eight more.

    A file that cannot be read gets no row and is named on standard error. The exit code is then 2.
    """
    from pdfvet.features import COLUMNS, PAPER_COLUMNS
    from pdfvet.lab.pdf_rows import Measured, measure_pdfs
    from pdfvet.workers.sources import Unreadable

    settings = build_settings(password=password, limit=limit)
    columns: tuple[str, ...] = COLUMNS if every_column else PAPER_COLUMNS
    counts = len(columns)
    if deep:
        from pdfvet.pipeline.deep import DEEP_COLUMNS

        columns += DEEP_COLUMNS
    labels = {"class": int(label != "benign"), "Evasive": int(label == "evasive")} if label else {}
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(("path", *columns, *labels))
    unreadable = skipped = 0
    for result in measure_pdfs(paths, settings, deep=deep):
        if isinstance(result, Measured):
            cells = ("" if math.isnan(value) else value for value in result.row[:counts] + result.row[len(COLUMNS) :])
            writer.writerow((spreadsheet_cell(result.path), *cells, *labels.values()))
        elif isinstance(result, Unreadable):
            print(printable(f"pdfvet: {result.name}: {result.reason}"), file=sys.stderr)
            unreadable += 1
        else:
            skipped += 1
    if skipped:
        print(f"Other files skipped: {skipped:,}", file=sys.stderr)
    if unreadable:
        raise typer.Exit(Exit.TROUBLE)
