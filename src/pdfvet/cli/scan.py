"""pdfvet scan"""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from pdfvet.cli import Exit, options
from pdfvet.cli.scan_run import Run
from pdfvet.render.formats import Format
from pdfvet.render.summary import Tally
from pdfvet.report import Verdict
from pdfvet.scanner import usable_cores
from pdfvet.settings import Settings

_LARGE = "Large batches"


@options.with_settings()
def command(
    settings: Settings,
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="PDFs, mail, archives and folders, or - for standard input."),
    ],
    form: Annotated[
        Format | None,
        typer.Option(
            "--format", "-f", case_sensitive=False, help="How to write reports.", show_default="text; jsonl with --out"
        ),
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Leave out the clean files.")] = False,
    jobs: options.Jobs = None,
    collect: Annotated[
        Path | None, typer.Option(metavar="DB", help="Record the files worth a look, for `pdfvet review`.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Write the reports to this folder. Run the same command again to resume.",
            rich_help_panel=_LARGE,
        ),
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="Scan on this Ray cluster; `local` starts one. Paths may then be s3:// and the like.",
            rich_help_panel=_LARGE,
        ),
    ] = None,
) -> None:
    """Give a verdict on each PDF in files, folders, mail and archives.

    Exits with 1 if any is suspicious or malicious, else with 2 if any is unscannable, else with 0.
    """
    form = form or (Format.JSONL if out else Format.TEXT)
    tally = Tally()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        Run(paths, settings, jobs or usable_cores(), form, quiet, collect, out, cluster).perform(tally)
    except KeyboardInterrupt:
        sys.stdout.flush()
        print("Interrupted.", tally.summary(), file=sys.stderr)
        raise typer.Exit(Exit.INTERRUPTED) from None
    sys.stdout.flush()
    print(tally.summary(), file=sys.stderr)
    raise typer.Exit(Exit.of(Verdict.worst(tally.verdicts)))
