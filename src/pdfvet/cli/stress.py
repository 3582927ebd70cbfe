"""`pdfvet stress`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pdfvet.cli.lab_options import Data, Seed, refuse_to_overwrite, say
from pdfvet.errors import require_extra


def command(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write a page, a CSV and a plot here.")] = None,
    system: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Test this shipped system. May be repeated.")
    ] = None,
    model: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Test this model folder. May be repeated.")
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
    """Attack models and the full scanner, and report what each still detects. The default is all shipped systems.

    It takes no payload from you: the rows are public, and the files are inert and never written.
    """
    require_extra("train")
    from pdfvet.lab.datasets import paper_split
    from pdfvet.lab.hardened.corpus import paper_rows
    from pdfvet.lab.stress import report
    from pdfvet.lab.stress.files import attack_files
    from pdfvet.lab.stress.rows import attack_rows, published_attacks
    from pdfvet.models import SYSTEMS, load_model
    from pdfvet.settings import Settings

    targets = {name: Settings(system=name) for name in system or (() if model else SYSTEMS)}
    targets |= {str(folder) + "/" * (str(folder) in targets): Settings(model=folder) for folder in model or ()}
    models = {name: load_model(settings.system, settings.model) for name, settings in targets.items()}
    if out:
        refuse_to_overwrite(*(out / name for name in report.FILES))
        out.mkdir(parents=True, exist_ok=True)
    results = []
    if only != "files":
        held_out, published = paper_rows(paper_split(data).validation), published_attacks(data)
        for name, loaded in models.items():
            say(f"Attacking {name} on rows")
            tallies = attack_rows(loaded, held_out, published, rows, queries, seed)
            results += [report.Result("rows", attack, name, *tally) for attack, tally in tallies.items()]
    if only != "rows":
        for name, settings in targets.items():
            say(f"Attacking {name} on files")
            for found in attack_files(settings, seed, variants, generations):
                results.append(report.Result(found.detector, found.attack, name, found.detected, found.total))
    print(report.as_text(results), flush=True)
    if out:
        report.write_report(results, out, seed)
        say(f"Wrote {', '.join(report.FILES)} to {out}")
