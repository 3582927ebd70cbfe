"""Rebuild the models that ship in the package: `python -m tools.shipped`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from pdfvet.cli.lab_options import Data, say
from pdfvet.lab.building import build, public_base
from pdfvet.lab.card import write_card
from pdfvet.lab.hardened.fit import SYSTEM
from pdfvet.models import SYSTEMS, save_model
from pdfvet.models.folder import SHIPPED
from pdfvet.models.model import design_of
from tools.hardened.study import study


def rebuild(
    systems: Annotated[list[str] | None, typer.Argument(help="Only these systems.")] = None,
    data: Data = None,
    generated: Annotated[Path | None, typer.Option(help="The rows of `pdfvet synthesize`, for the card.")] = None,
) -> None:
    """Train the shipped systems anew, measure them, and write their cards."""
    for system in systems or SYSTEMS:
        design_of(system)
        model = build(system, public_base(system, data), say=say)
        if system == SYSTEM:
            model.card = write_card(model, study(model, data, generated, say).strip())
        if (SHIPPED / system).exists():
            shutil.rmtree(SHIPPED / system)
        save_model(model, SHIPPED / system)
        say(f"Wrote {system} {model.info.version}")


if __name__ == "__main__":
    typer.run(rebuild)
