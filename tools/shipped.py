"""Rebuild the models that ship in the package: `python -m tools.shipped`."""

import shutil
from typing import Annotated

import numpy as np
import typer

from pdfvet.cli.lab_options import Data, say
from pdfvet.lab.building import build, public_base
from pdfvet.lab.card import write_card
from pdfvet.lab.examples import Examples
from pdfvet.lab.hardened.corpus import TVAE
from pdfvet.lab.hardened.fit import SYSTEM
from pdfvet.lab.seen import PUBLIC_FINGERPRINTS, SAME_ROWS_AS, fingerprints
from pdfvet.models import SYSTEMS, save_model
from pdfvet.models.folder import SHIPPED
from pdfvet.models.model import design_of
from tools.hardened.study import study


def rebuild(
    systems: Annotated[list[str] | None, typer.Argument(help="Only these systems.")] = None,
    data: Data = None,
) -> None:
    """Train the shipped systems anew, measure them, and write their cards."""
    for system in systems or SYSTEMS:
        design_of(system)
        base = public_base(system, data)
        model = build(system, base, say=say)
        _record_rows(system, base.train)
        if system == SYSTEM:
            model.card = write_card(model, study(model, data, say).strip())
        if (SHIPPED / system).exists():
            shutil.rmtree(SHIPPED / system)
        save_model(model, SHIPPED / system)
        say(f"Wrote {system} {model.info.version}")


def _record_rows(system: str, train: Examples) -> None:
    """Keep the fingerprints by which `evaluate` knows training rows."""
    stored = dict(np.load(PUBLIC_FINGERPRINTS)) if PUBLIC_FINGERPRINTS.exists() else {}
    used = train[train.evasive != 1] if system == "baseline" else train.without(TVAE)
    stored[SAME_ROWS_AS.get(system, system)] = np.diff(np.unique(fingerprints(used.rows)), prepend=0)
    np.savez_compressed(PUBLIC_FINGERPRINTS, **stored)


if __name__ == "__main__":
    typer.run(rebuild)
