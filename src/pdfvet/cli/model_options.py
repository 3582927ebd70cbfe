"""The options that name a user's labelled files."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _folder(name: str, text: str) -> Any:
    return typer.Option(name, metavar="DIR", help=f"{text} May be repeated.", rich_help_panel="Labelled PDFs")


Tables = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[TABLE]...", help="Labelled tables in a known layout, or folders of them."),
]
Benign = Annotated[list[Path] | None, _folder("--benign", "Benign PDFs.")]
Malicious = Annotated[list[Path] | None, _folder("--malicious", "Malicious PDFs.")]
Evasive = Annotated[list[Path] | None, _folder("--evasive", "Malicious PDFs that try to evade detection.")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="A new or empty folder for the model.")]
