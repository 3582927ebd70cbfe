"""`pdfvet synthesize`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pdfvet.cli.lab_options import Data, Epochs, Seed, refuse_to_overwrite, say
from pdfvet.cli.options import Model
from pdfvet.errors import PdfvetError, require_extra

if TYPE_CHECKING:
    from pdfvet.tables import Table


def command(
    tables: Annotated[
        list[Path] | None,
        typer.Argument(metavar="TABLE...", help="Labelled source rows.", show_default="the paper's evasive table"),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="A new .csv or .parquet file.", show_default="stdout"),
    ] = None,
    rows: Annotated[int, typer.Option(min=1, metavar="N", help="How many rows to generate.")] = 1000,
    malicious_share: Annotated[
        float, typer.Option(min=0, max=1, metavar="SHARE", help="The share of them that is malicious.")
    ] = 0.9,
    system: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Learn from the rows that this system gets wrong.", show_default="baseline"),
    ] = None,
    model: Model = None,
    all_rows: Annotated[bool, typer.Option("--all-rows", help="Learn from all rows, not just the mistakes.")] = False,
    pdfs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", file_okay=False, help="Also write a valid, inert PDF that matches each row."),
    ] = None,
    as_given: Annotated[
        bool, typer.Option("--as-given", help="Generate nothing: write PDFs for the rows of the tables themselves.")
    ] = False,
    epochs: Epochs = 500,
    seed: Seed = 0,
    data: Data = None,
) -> None:
    """Generate rows like those that a model gets wrong, with a TVAE for each class, and check them."""
    from pdfvet.lab.synth.pdf_folder import PdfFolder
    from pdfvet.tables import concatenate, read_labelled, stream_table, tables_at

    folder = PdfFolder(pdfs) if pdfs else None
    if as_given:
        if not (folder and tables) or out:
            raise PdfvetError("--as-given needs a table and --pdfs DIR, and writes no --out")
        for path in tables_at(tables):
            for batch in stream_table(path, required=("pdfsize",), labels=True):
                say(*list(batch.problems.values())[:5])
                folder.add(batch.rows, batch.labels.get("malicious", float("nan")), batch.problems)
        say(*folder.summary())
        return

    require_extra("synth")
    from pdfvet.lab import datasets, prepare
    from pdfvet.lab.synth.assessment import Assessment
    from pdfvet.lab.synth.generator import TooFewRowsError, class_counts, generate, misjudged
    from pdfvet.models import load_model
    from pdfvet.tables.writer import write_tables

    if out:
        refuse_to_overwrite(out)
    judge = load_model(system if system or model else "baseline", model)
    required = ("pdfsize",) if all_rows else judge.required_columns
    if tables:
        table = concatenate(read_labelled(path, required=required) for path in tables_at(tables))
    else:
        table = datasets.paper_split(data).evasive.whole
    say(*table.remarks())
    source = table if all_rows else misjudged(judge, table)
    if not all_rows:
        say(f"The {judge.system} system gets {len(source):,} of {len(table):,} rows wrong")
    assessment = Assessment(source, table)

    def chunks() -> Iterator["Table"]:
        for chunk in generate(source, *class_counts(rows, malicious_share), epochs=epochs, seed=seed, say=say):
            assessment.add(chunk)
            if folder:
                folder.add(chunk.rows, chunk.labels)
            # Rows are only known to be evasive if all that they are modelled on are.
            yield prepare.marked(chunk, True) if source.evasive is not None and (source.evasive == 1).all() else chunk

    try:
        write_tables(out, chunks(), assessment.columns)
    except TooFewRowsError as error:
        raise PdfvetError(f"{error}. Try --all-rows, or --malicious-share 0 or 1 for one class only") from None
    say(*assessment.summary(), *(folder.summary() if folder else ()))
