"""`pdfvet stress`."""

import pkgutil
import shlex
import sys
from collections.abc import Container
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from pdfvet.cli.lab_options import Data, Seed, refuse_to_overwrite, say
from pdfvet.errors import PdfvetError, require_extra
from pdfvet.render.safe import printable


def command(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write a page, a CSV and a plot here.")] = None,
    system: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Test this shipped system. May be repeated.")
    ] = None,
    model: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Test this model folder. May be repeated.")
    ] = None,
    detector: Annotated[
        list[str] | None,
        typer.Option(metavar="MODULE:NAME", help="Test this Python function or classifier on rows. May be repeated."),
    ] = None,
    program: Annotated[
        list[str] | None,
        typer.Option(
            "--command", metavar="LINE", help="Test this command on files: exit code 1 flags one. May be repeated."
        ),
    ] = None,
    flagged_line: Annotated[
        str | None,
        typer.Option(metavar="REGEX", help="Give a command many files at once: it flags those named in such lines."),
    ] = None,
    write_files: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the inert files and their labels to this new folder.")
    ] = None,
    data: Data = None,
    only: Annotated[
        Literal["rows", "files"] | None, typer.Option(help="Run one half. The files need no data sets.")
    ] = None,
    rows: Annotated[int, typer.Option(min=1, max=20_000, metavar="N", help="Rows for each attack.")] = 500,
    queries: Annotated[
        int, typer.Option(min=10, max=10_000, metavar="N", help="Scores that a search may ask for.")
    ] = 200,
    variants: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="Files for each behaviour and attack.")
    ] = 4,
    generations: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Of the genetic search.")] = 4,
    seed: Seed = 0,
) -> None:
    """Attack pdfvet and other detectors, and report what each still flags.

    The default is all shipped systems or, beside another detector, `hardened` on what that detector takes.
    The rows are public and the files are inert: it takes no payload from you.
    """
    require_extra("train")
    from pdfvet.lab.stress import report
    from pdfvet.lab.stress.detectors import Command, own_detector
    from pdfvet.lab.stress.files import attack_files, make_samples, write_samples
    from pdfvet.lab.stress.rows import RowAttacks, Tally
    from pdfvet.models import DEFAULT_SYSTEM, SYSTEMS, load_model
    from pdfvet.settings import Settings

    wants_rows, wants_files = bool(detector), bool(program or write_files)
    if (only == "files" and wants_rows) or (only == "rows" and wants_files) or (flagged_line and not program):
        raise PdfvetError("--detector is for rows; --command, its --flagged-line and --write-files are for files")
    if wants_rows != wants_files:
        only = "rows" if wants_rows else "files"
    shipped = system or (() if model else [DEFAULT_SYSTEM] if wants_rows or wants_files else SYSTEMS)
    own = {name: Settings(system=name) for name in shipped}
    for folder in model or ():
        own[_unused(str(folder), own)] = Settings(model=folder)
    models = {name: load_model(settings.system, settings.model) for name, settings in own.items()}
    functions = {name: _imported(name) for name in detector or ()}
    commands: dict[str, Command] = {}
    for other in (Command(line, flagged_line) for line in program or ()):
        commands[_unused(Path(shlex.split(other.line)[0]).name, [*own, *commands])] = other
    refuse_to_overwrite(*(out / name for name in report.FILES if out))
    if write_files and write_files.exists() and any(write_files.iterdir()):
        raise PdfvetError(f"{write_files} is not empty: give --write-files a new folder")
    if out:
        out.mkdir(parents=True, exist_ok=True)
    results: list[report.Result] = []

    def record(level: str, name: str, tallies: dict[str, Tally]) -> None:
        results.extend(report.Result(level, attack, name, *tally) for attack, tally in tallies.items())

    if only != "files":
        attacks = RowAttacks.public(data)
        for name, target in (models | functions).items():
            say(f"Attacking {name} on rows")
            record("rows", name, attacks.run(target, rows, queries, seed))
    if only != "rows":
        samples = make_samples(seed, variants)
        if write_files:
            say(f"Wrote {write_samples(samples, write_files):,} inert files and labels.csv to {write_files}")
        targets = [
            ("model", name, own_detector(replace(own[name], model_only=True)))
            for name in own
            if not models[name].further
        ]
        targets += [("scanner", name, own_detector(own[name])) for name in own]
        targets += [("scanner", name, other) for name, other in commands.items()]
        for level, name, judge in targets:
            say(f"Attacking the {level} {name} on files")
            record(level, name, attack_files(judge, samples, seed, generations))
    notes = [f"{name} is: {other.line}" for name, other in commands.items()]
    print(report.as_text(results), *map(printable, notes), sep="\n\n", flush=True)
    if out:
        report.write_report(results, out, seed, notes)
        say(f"Wrote {', '.join(report.FILES)} to {out}")


def _unused(name: str, taken: Container[str]) -> str:
    return _unused(f"{name}'", taken) if name in taken else name


def _imported(name: str) -> Any:
    sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name.replace(".py:", ":"))
    except (ImportError, AttributeError, ValueError) as error:
        raise PdfvetError(f"--detector {name} cannot be imported from this folder: {error}") from None
