"""`pdfvet prepare`."""

from pathlib import Path
from typing import Annotated

import typer

from pdfvet.cli.lab_options import refuse_to_overwrite, say
from pdfvet.errors import PdfvetError, require_extra
from pdfvet.render.safe import printable


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for all.csv, train.csv and validation.csv.")],
    tables: Annotated[
        list[Path] | None, typer.Argument(metavar="TABLE...", help="Tables that keep their own evasion labels, if any.")
    ] = None,
    evasive: Annotated[
        list[Path] | None, typer.Option(metavar="TABLE", help="Label these rows evasive. May be repeated.")
    ] = None,
    non_evasive: Annotated[
        list[Path] | None, typer.Option(metavar="TABLE", help="Label these rows not evasive. May be repeated.")
    ] = None,
    keep_twins_together: Annotated[
        bool, typer.Option("--keep-twins-together", help="Split so that rows that nearly agree stay on one side.")
    ] = False,
) -> None:
    """Merge labelled tables into the paper's columns, drop duplicates, and split them 80 to 20.

    A folder stands for the tables in it.
    """
    require_extra("train")
    from pdfvet.features import PAPER_COLUMNS
    from pdfvet.lab import prepare
    from pdfvet.tables import read_labelled, tables_at
    from pdfvet.tables.writer import write_tables

    targets = [out / f"{name}.csv" for name in ("all", "train", "validation")]
    refuse_to_overwrite(*targets)
    sources = []
    for paths, mark in ((tables, None), (non_evasive, False), (evasive, True)):
        for path in tables_at(paths or ()):
            table = read_labelled(path)
            say(f"{path}: {len(table):,} rows in the {table.layout} layout", *table.remarks())
            sources.append(table if mark is None else prepare.marked(table, mark))
    if not sources:
        raise PdfvetError("name at least one table")
    merged = prepare.merge(sources)
    split = prepare.split_keeping_twins(merged) if keep_twins_together else prepare.split_by_evasion(merged)
    out.mkdir(parents=True, exist_ok=True)
    print(f"Dropped {sum(map(len, sources)) - len(merged):,} duplicates.")
    for path, part in zip(targets, (merged, split.train, split.validation), strict=True):
        write_tables(path, [part], PAPER_COLUMNS)
        print(printable(f"{path}: {len(part):,} rows, {part.labels.sum():,} malicious"))
