"""`pdfvet promote`."""

from pathlib import Path
from typing import Annotated

import typer

from pdfvet.errors import PdfvetError
from pdfvet.render.safe import printable


def command(
    to: Annotated[Path, typer.Option(metavar="DIR", help="The live folder, which scans and servers get as --model.")],
    candidate: Annotated[
        str | None, typer.Argument(metavar="[CANDIDATE]", help="A model folder, or the name of a shipped system.")
    ] = None,
    rollback: Annotated[bool, typer.Option("--rollback", help="Undo the last promotion.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Promote a candidate that failed its comparison.")] = False,
) -> None:
    """Make a model the live one, or return to the one before. A running server takes it without a restart."""
    from pdfvet.models import SYSTEMS, load_model
    from pdfvet.models.promotion import promote, roll_back

    if rollback == (candidate is not None):
        raise PdfvetError("give either a candidate or --rollback")
    if candidate is None:
        model, outcome = roll_back(to), "is back to"
    else:
        shipped = candidate in SYSTEMS and not Path(candidate).exists()
        model = load_model(candidate) if shipped else load_model(folder=Path(candidate))
        outcome = "now holds" if promote(model, to, force=force) else "already holds"
    print(printable(f"{to} {outcome} {model.info.name} {model.info.version}."))
