"""`pdfvet drift`."""

import csv
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pdfvet.cli import Exit
from pdfvet.cli.lab_options import say
from pdfvet.cli.options import Model, System
from pdfvet.errors import PdfvetError, require_extra

if TYPE_CHECKING:
    from pdfvet.lab.drift import Drift
    from pdfvet.tables import Matrix


class Format(StrEnum):
    TEXT = "text"
    CSV = "csv"


def command(
    source: Annotated[
        Path | None, typer.Argument(metavar="TABLE", help="A table in any known layout, or a folder of PDFs.")
    ] = None,
    db: Annotated[
        Path | None, typer.Option("--db", metavar="DB", help="Take the recent scans in this review database.")
    ] = None,
    system: System = None,
    model: Model = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Plot the features, as .png or .svg.")
    ] = None,
    threshold: Annotated[
        float, typer.Option(min=0, max=1, metavar="DISTANCE", help="The least distance that counts as moved.")
    ] = 0.1,
    output: Annotated[Format, typer.Option("--format", help="csv lists every feature.")] = Format.TEXT,
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 if a feature moved.")] = False,
) -> None:
    """Compare recent scans or a table with the model's training data, and name the features that moved."""
    from pdfvet.atomic import replacing
    from pdfvet.lab.drift import compare
    from pdfvet.models import load_model

    if plot:
        require_extra("train")
        if plot.suffix.lower() not in (".png", ".svg"):
            raise PdfvetError(f"--plot needs a name that ends in .png or .svg, not {plot}")
    loaded, rows = load_model(system, model), _rows(source, db)
    drift = compare(loaded, rows)
    if output is Format.CSV:
        _print_csv(drift, threshold)
    else:
        print(
            f"Compared {len(rows):,} rows with the training data of {loaded.info.name} {loaded.info.version}, "
            f"in its closest mix: {drift.malicious_mix:.0%} malicious."
        )
        _print_text(drift, threshold)
    if drift.skipped:
        say(f"Not compared, for lack of values: {', '.join(drift.skipped)}")
    if plot:
        from pdfvet.lab import drift_plot

        with replacing(plot) as stream:
            drift_plot.plot(drift, threshold).savefig(stream, format=plot.suffix[1:].lower(), dpi=130)
    if check and any(shift.moved(threshold) for shift in drift.shifts):
        raise typer.Exit(Exit.FLAGGED)


def _rows(source: Path | None, db: Path | None) -> "Matrix":
    from pdfvet.lab.pdf_rows import pdf_table
    from pdfvet.review.store import ReviewStore
    from pdfvet.tables import read_table

    if db and not source:
        with ReviewStore(db) as store:
            return store.recent_rows()
    if db or not source:
        raise PdfvetError("give either a table, a folder of PDFs, or --db DB")
    table = pdf_table([source]) if source.is_dir() else read_table(source, required=(), labels=False)
    say(*table.remarks())
    return table.rows


def _print_text(drift: "Drift", threshold: float) -> None:
    moved = [shift for shift in drift.shifts if shift.moved(threshold)]
    noise = min(shift.noise for shift in drift.shifts)
    if noise > threshold:
        print(f"With so few rows, a distance under {noise:.2f} cannot be told from chance.")
    if not moved:
        print(f"None of {len(drift.shifts)} features moved.")
        return
    print(f"{len(moved)} of {len(drift.shifts)} features moved:\n")
    print(f"{'Feature':<18}{'Distance':>8}  {'Median':<16}Widest gap")
    for shift in moved:
        value, before, now = shift.widest
        medians = "{:,.0f} -> {:,.0f}".format(*shift.medians())
        gap = f"above {value:,.0f}: {before:.0%} of rows in training, {now:.0%} now"
        print(f"{shift.column:<18}{shift.distance:>8.2f}  {medians:<16}{gap}")


def _print_csv(drift: "Drift", threshold: float) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(("feature", "moved", "distance", "training_median", "recent_median"))
    for shift in drift.shifts:
        writer.writerow((shift.column, int(shift.moved(threshold)), f"{shift.distance:.4f}", *shift.medians()))
