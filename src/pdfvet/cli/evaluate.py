"""`pdfvet evaluate`."""

import json
from typing import Annotated, Literal

import typer

from pdfvet.cli.lab_options import Data, say
from pdfvet.cli.model_options import Benign, Evasive, Malicious, Tables
from pdfvet.cli.options import Model, System
from pdfvet.errors import PdfvetError, require_extra


def command(
    tables: Tables = None,
    system: System = None,
    model: Model = None,
    data: Data = None,
    benign: Benign = None,
    malicious: Malicious = None,
    evasive: Evasive = None,
    output: Annotated[Literal["text", "json"], typer.Option("--format", help="How to print the figures.")] = "text",
) -> None:
    """Print a model's accuracy, TPR, TNR, FPR, FNR, F1 and AUC on labelled tables or folders of PDFs.

    With neither, it is measured on the public rows that its system holds out.
    Rows that the model was trained on are counted, and the others are also measured apart.
    """
    from pdfvet.lab.card import figures_table
    from pdfvet.lab.own_data import OwnData
    from pdfvet.lab.seen import trained_on
    from pdfvet.lab.training import figures
    from pdfvet.models import load_model

    loaded = load_model(system, model)
    if own_data := OwnData(tables or (), benign or (), malicious or (), evasive or ()):
        rows = own_data.read("own", loaded.required_columns, say, loaded.further)[0].with_further(loaded.further)
        sets, seen = {"your rows": rows}, trained_on(loaded, rows.rows)
        if seen.any():
            say(f"The model was trained on {seen.sum():,} of these {len(rows):,} rows, so their figures flatter it")
            sets["your rows that it was not trained on"] = rows[~seen]
    elif loaded.further:
        raise PdfvetError(f"the public rows lack this model's column '{loaded.further[0]}': give it your own rows")
    else:
        require_extra("train")
        from pdfvet.lab.building import public_base

        sets = public_base(loaded.system, data).test_sets()
    measured = figures(loaded, sets)
    say(f"Model: {loaded.info.name} {loaded.info.version}")
    print(json.dumps(measured, indent=2) if output == "json" else figures_table(measured))
