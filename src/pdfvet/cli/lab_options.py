"""What the commands for tables, models and research share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pdfvet.errors import PdfvetError
from pdfvet.render.safe import printable

Data = Annotated[
    Path | None,
    typer.Option(
        "--data", metavar="DIR", envvar="PDFVET_DATA", help="Read the public data sets here, and download nothing."
    ),
]
Seed = Annotated[int, typer.Option("--seed", min=0, max=2**31 - 1, metavar="N", help="Seeds every random choice.")]
Epochs = Annotated[int, typer.Option("--epochs", min=1, metavar="N", help="How long the TVAE trains.")]


def say(*lines: object) -> None:
    """Print progress and remarks on standard error. They may quote a file's name or content."""
    for line in lines:
        print(*map(printable, str(line).split("\n")), sep="\n", file=sys.stderr)


def refuse_to_overwrite(*outputs: Path) -> None:
    for path in outputs:
        if path.exists():
            raise PdfvetError(f"{path} exists: choose another --out, or remove it")
