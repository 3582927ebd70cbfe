"""`pdfvet train`."""

from typing import Annotated, Literal

import typer

from pdfvet.cli.lab_options import Data, Seed, say
from pdfvet.cli.model_options import Benign, Evasive, Malicious, Out, Tables
from pdfvet.errors import PdfvetError, require_extra


def command(
    out: Out,
    tables: Tables = None,
    system: Annotated[str | None, typer.Option(metavar="NAME", help="What to fit.", show_default="hardened")] = None,
    data: Data = None,
    benign: Benign = None,
    malicious: Malicious = None,
    evasive: Evasive = None,
    with_public: Annotated[bool, typer.Option("--with-public", help="Use the public data beside your own.")] = False,
    further_columns: Annotated[bool, typer.Option(help="Use your tables' further columns of numbers.")] = True,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Use this further column, and no unnamed one. May be repeated."),
    ] = None,
    deep: Annotated[bool, typer.Option("--deep", help="Use the deep columns of `features --deep`.")] = False,
    hold_out: Annotated[bool, typer.Option(help="Keep a fifth of your rows back, to measure the model on.")] = True,
    fpr: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The hardened system's false-positive rate.", show_default="0.005"),
    ] = None,
    learner: Annotated[Literal["lightgbm", "forest"], typer.Option(help="For the paper's systems.")] = "lightgbm",
    tune: Annotated[bool, typer.Option("--tune", help="Choose the depth by the paper's 5-fold search on F1.")] = False,
    seed: Seed = 0,
) -> None:
    """Fit a system on the public data, or on your own tables and folders of PDFs."""
    require_extra("train")
    from pdfvet.lab import building
    from pdfvet.lab.card import figures_table
    from pdfvet.lab.examples import OWN
    from pdfvet.lab.learners import Learner
    from pdfvet.lab.own_data import OwnData, usable_further
    from pdfvet.models import DEFAULT_SYSTEM, save_model
    from pdfvet.models.folder import check_vacant
    from pdfvet.models.model import design_of
    from pdfvet.pipeline.deep import DEEP_COLUMNS

    system = system or DEFAULT_SYSTEM
    required = design_of(system).inputs.required
    building.check_options(system, Learner(learner), tune, fpr)
    check_vacant(out)
    own_data = OwnData(tables or (), benign or (), malicious or (), evasive or ())
    if (deep or column) and not (own_data and further_columns):
        raise PdfvetError("--deep and --column choose further columns of your own tables or PDFs")
    named = (*DEEP_COLUMNS * deep, *(column or ()))
    own, provenance = own_data.read(OWN, required, say, named or ("all" if further_columns else ()))
    own = usable_further(own, say)
    base = building.public_base(system, data) if with_public or not own_data else building.Base()
    base = base.with_own(building.hold_out_a_fifth(own) if hold_out else own, provenance)
    if own_data and hold_out:
        say(f"Holding out {own.kept_back().sum():,} of your {len(own):,} rows, with twins kept together")
    model = building.build(system, base, learner=Learner(learner), tune=tune, fpr=fpr, seed=seed, say=say)
    save_model(model, out)
    if model.figures:
        print(figures_table(model.figures))
    say(f"Wrote {system} {model.info.version} to {out}. Use it with --model {out}")
