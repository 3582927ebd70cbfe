"""`pdfvet features`."""

import csv
import sys
from typing import Annotated

import typer

from pdfvet.cli import Exit
from pdfvet.cli.options import Limit, build_settings
from pdfvet.render.safe import printable, spreadsheet_cell


def command(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="PDFs and folders; - is standard input.")],
    every_column: Annotated[
        bool, typer.Option("--all", help="Add the keyword columns that the hardened system also uses.")
    ] = False,
    limit: Limit = None,
) -> None:
    """Print the features of PDFs as CSV: the path, then the paper's 20 columns.

    A file that cannot be read gets no row and is named on standard error. The exit code is then 2.
    """
    from pdfvet.features import COLUMNS, PAPER_COLUMNS
    from pdfvet.lab.pdf_rows import Measured, measure_pdfs
    from pdfvet.workers.sources import Unreadable

    limits = build_settings(limit=limit).limits
    columns = COLUMNS if every_column else PAPER_COLUMNS
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(("path", *columns))
    unreadable = skipped = 0
    for result in measure_pdfs(paths, limits):
        if isinstance(result, Measured):
            writer.writerow((spreadsheet_cell(result.path), *result.row[: len(columns)]))
        elif isinstance(result, Unreadable):
            print(printable(f"pdfvet: {result.name}: {result.reason}"), file=sys.stderr)
            unreadable += 1
        else:
            skipped += 1
    if skipped:
        print(f"Other files skipped: {skipped:,}", file=sys.stderr)
    if unreadable:
        raise typer.Exit(Exit.TROUBLE)
