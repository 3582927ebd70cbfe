"""`pdfvet reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from pdfvet.cli.lab_options import Data, Epochs, Seed, say
from pdfvet.cli.options import Jobs
from pdfvet.errors import require_extra
from pdfvet.render.safe import printable


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="The folder for the report and results.")],
    data: Data = None,
    table: Annotated[
        list[str] | None,
        typer.Option(metavar="N", help="Run only this: 2 to 8, data, tuning, components or limits. May be repeated."),
    ] = None,
    university: Annotated[
        Path | None, typer.Option(metavar="TABLE", exists=True, dir_okay=False, help="The test set of Table 7.")
    ] = None,
    generated: Annotated[
        Path | None, typer.Option(metavar="TABLE", exists=True, dir_okay=False, help="The authors' rows for Table 8.")
    ] = None,
    benign: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="Test on these benign PDFs, not shipped rows."),
    ] = None,
    rows: Annotated[int, typer.Option(min=100, metavar="N", help="How many rows to generate for Table 8.")] = 500_000,
    epochs: Epochs = 500,
    seed: Seed = 0,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run finished parts again.")] = False,
    jobs: Jobs = None,
) -> None:
    """Measure every table and figure of the paper afresh, and check how far they hold.

    Writes report.html and results.csv. Run it again to go on after an interruption.
    """
    require_extra("train")
    from pdfvet.lab.reproduce.run import REPORT_FILE, RESULTS_FILE, reproduce
    from pdfvet.lab.reproduce.setup import Setup

    setup = Setup(out, data, seed, epochs, rows, university, generated, benign)
    reproduce(setup, table or (), jobs=jobs, fresh=fresh, say=say)
    print(printable(f"Wrote {out / REPORT_FILE} and {out / RESULTS_FILE}"))
