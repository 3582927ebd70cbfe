"""`pdfvet predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pdfvet.cli import Exit
from pdfvet.cli.options import Model, System
from pdfvet.render.safe import printable

_MAX_NAMED_ROWS = 20
_MAX_THREADS = 16  # one reader cannot feed more


def command(
    table: Annotated[Path, typer.Argument(help="CSV, zipped CSV or Parquet, in a known layout; - is standard input.")],
    system: System = None,
    model: Model = None,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, metavar="N", help="Threads that score.", show_default="all cores"),
    ] = None,
) -> None:
    """Score a table of features, and print CSV with a row for each input row. A `path` column is kept.

    A row that cannot be read comes out empty and is named on standard error. The exit code is then 2.
    """
    from pdfvet.models import load_model
    from pdfvet.scanner import usable_cores
    from pdfvet.tables import stream_table
    from pdfvet.tables.predictions import predictions
    from pdfvet.tables.writer import write_csv

    loaded = load_model(system, model)
    notes: set[str] = set()
    header: list[str] = []
    rows = unscored = 0
    batches = stream_table(table, required=loaded.required_columns, further=loaded.further)
    for index, (batch, answers) in enumerate(predictions(loaded, batches, jobs or min(usable_cores(), _MAX_THREADS))):
        named = [batch.problems[at] for at in sorted(batch.problems)[: max(_MAX_NAMED_ROWS - unscored, 0)]]
        for line in (*(note for note in batch.notes if note not in notes), *named):
            print("pdfvet:", printable(str(line)), file=sys.stderr)
        notes.update(batch.notes)
        rows, unscored = rows + len(batch.rows), unscored + len(batch.problems)
        header = header or list(answers)  # of a zip's tables, only some may have paths
        blank = [""] * len(batch.rows)
        write_csv(sys.stdout.buffer, {name: answers.get(name, blank) for name in header}, header=not index)
    if unscored:
        print(
            f"pdfvet: {unscored:,} of {rows:,} rows could not be scored, and are empty in the output", file=sys.stderr
        )
        raise typer.Exit(Exit.TROUBLE)
