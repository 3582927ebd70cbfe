"""`pdfvet retrain`."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from pdfvet.cli import Exit
from pdfvet.cli.lab_options import Data, Seed, say
from pdfvet.cli.model_options import Benign, Evasive, Malicious, Out
from pdfvet.errors import PdfvetError, has_extra, require_extra


class Part(StrEnum):
    """The models that labels can teach."""

    COUNTS = "counts"
    LURES = "lures"


def command(
    out: Out,
    add: Annotated[
        list[Path] | None, typer.Option(metavar="TABLE", help="New labelled rows, in a known layout. May be repeated.")
    ] = None,
    db: Annotated[Path | None, typer.Option("--db", metavar="DB", help="Take this review database's labels.")] = None,
    system: Annotated[str | None, typer.Option(metavar="NAME", help="The current model is this shipped one.")] = None,
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="The current model is in this folder.")] = None,
    data: Data = None,
    benign: Benign = None,
    malicious: Malicious = None,
    evasive: Evasive = None,
    tvae: Annotated[
        bool | None,
        typer.Option(help="Multiply a new attack's few rows with the TVAE.", show_default="if synth is installed"),
    ] = None,
    only: Annotated[Part | None, typer.Option(help="Teach only this model.", show_default="both")] = None,
    seed: Seed = 0,
) -> None:
    """Teach the lure model and the model of counts from new labels, and compare this candidate with the current one.

    A candidate with too many false alarms, or that forgets old attacks, is written and marked as failed, and the exit
    code is 1. Nothing uses a candidate until you `pdfvet promote` it.
    """
    require_extra("train")
    if tvae:
        require_extra("synth")
    from pdfvet.lab.own_data import OwnData
    from pdfvet.lab.retrain.candidate import base_of, check_history, marked, retrain
    from pdfvet.lab.retrain.gate import Comparison
    from pdfvet.lab.retrain.lures import retrain_lures
    from pdfvet.lab.retrain.sources import NewLabels
    from pdfvet.models import load_model, save_model
    from pdfvet.models.folder import check_vacant

    check_vacant(out)
    check_history(current := load_model(system, model))
    new = NewLabels(current, say, counts=only is not Part.LURES, lures=only is not Part.COUNTS)
    new.add_files(OwnData(add or (), benign or (), malicious or (), evasive or ()))
    if db:
        new.add_database(db)
    teaches_lures = any(each.pitches for each in new.pages) or bool(new.pages and current.lessons)
    if not (new.refits_counts or teaches_lures):
        raise PdfvetError("there are no new labelled rows: give --add TABLE, or --db DB after `pdfvet review label`")
    candidate, comparison, lessons = current, Comparison([], []), current.lessons
    if new.refits_counts:
        base, use_tvae = base_of(current, data), has_extra("synth") if tvae is None else tvae
        candidate, comparison = retrain(current, base, new.rows, new.provenance, tvae=use_tvae, seed=seed, say=say)
    if teaches_lures:
        say(f"Teaching the lure model from {sum(bool(each.pitches) for each in new.pages):,} of the labelled files")
        lessons, of_lures = retrain_lures(current, new.pages)
        comparison += of_lures
    candidate = marked(replace(candidate, lessons=lessons), current, comparison)
    save_model(candidate, out)
    print(comparison.table(), "", *comparison.failures, sep="\n")
    print(f"The candidate {candidate.info.version} {'FAILED' if comparison.failures else 'passed'}.", flush=True)
    if comparison.failures:
        say(f"It is in {out}, marked as failed.")
        raise typer.Exit(Exit.FLAGGED)
    say(f"To use it: pdfvet promote {out} --to {model or 'LIVE'}")
