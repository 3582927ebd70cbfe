"""`pdfvet retrain`."""

import hashlib
from pathlib import Path
from typing import Annotated

import typer

from pdfvet.cli import Exit
from pdfvet.cli.lab_options import Data, Seed, say
from pdfvet.cli.model_options import Benign, Evasive, Malicious, Out
from pdfvet.errors import PdfvetError, has_extra, require_extra
from pdfvet.render.words import counted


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
    seed: Seed = 0,
) -> None:
    """Fit a candidate on the current model's data and newly labelled rows, and compare the two.

    A candidate with too many false alarms, or that forgets old attacks, is written and marked as failed, and the exit
    code is 1. Nothing uses a candidate until you `pdfvet promote` it.
    """
    require_extra("train")
    if tvae:
        require_extra("synth")
    from pdfvet.lab.examples import Examples
    from pdfvet.lab.own_data import OwnData
    from pdfvet.lab.retrain.candidate import ADDED, REVIEWED, base_of, retrain
    from pdfvet.models import load_model, save_model
    from pdfvet.models.folder import check_vacant
    from pdfvet.review.store import ReviewStore

    check_vacant(out)
    current = load_model(system, model)
    own_data = OwnData(add or (), benign or (), malicious or (), evasive or ())
    new, provenance = own_data.read(ADDED, current.required_columns, say, current.further)
    if db:
        with ReviewStore(db) as store:
            labelled = store.labelled_rows()
        say(f"{db}: {counted(len(labelled.rows), 'labelled file')}, {labelled.malicious.sum():,} malicious")
        new = Examples.join([new, Examples.of(REVIEWED, labelled.rows, labelled.malicious, labelled.evasive)])
        digest = hashlib.sha256(labelled.rows.tobytes() + labelled.malicious.tobytes()).hexdigest()
        provenance.append({"name": db.name, "rows": len(labelled.rows), "sha256": {db.name: digest}})
    if not len(new):
        raise PdfvetError("there are no new labelled rows: give --add TABLE, or --db DB after `pdfvet review label`")
    use_tvae = has_extra("synth") if tvae is None else tvae
    candidate, comparison = retrain(current, base_of(current, data), new, provenance, tvae=use_tvae, seed=seed, say=say)
    save_model(candidate, out)
    print(comparison.table(), "", *comparison.failures, sep="\n")
    print(f"The candidate {candidate.info.version} {'FAILED' if comparison.failures else 'passed'}.", flush=True)
    if comparison.failures:
        say(f"It is in {out}, marked as failed.")
        raise typer.Exit(Exit.FLAGGED)
    say(f"To use it: pdfvet promote {out} --to {model or 'LIVE'}")
