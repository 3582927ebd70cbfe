"""The command line. Each command is the function or Typer group `command` in the module of its name."""

import os
import sys
from contextlib import suppress
from enum import IntEnum
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from pdfvet import __version__
from pdfvet.errors import PdfvetError
from pdfvet.render.safe import printable
from pdfvet.report import Verdict

COMMANDS = {
    "Scan": ("scan", "explain", "disarm", "serve"),
    "Tables and models": ("features", "prepare", "predict", "train", "evaluate"),
    "Research": ("reproduce", "synthesize", "stress"),
    "Review and retrain": ("review", "drift", "retrain", "promote"),
}


class Exit(IntEnum):
    OK = 0
    FLAGGED = 1
    TROUBLE = 2
    INTERRUPTED = 130

    @classmethod
    def of(cls, worst: Verdict) -> "Exit":
        return cls.FLAGGED if worst.flagged else cls.OK if worst is Verdict.CLEAN else cls.TROUBLE


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"pdfvet {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Tell whether a PDF is malicious, and whether it is trying to evade detection."""


def build_app(first_argument: str | None) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    panels = {name: panel for panel, names in COMMANDS.items() for name in names}
    # Loading only the command that was asked for keeps start-up short.
    for name in [first_argument] if first_argument in panels else panels:
        command = import_module(f"pdfvet.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panels[name])
        else:
            app.command(name, rich_help_panel=panels[name])(command)
    return app


def main() -> None:
    try:
        try:
            build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="pdfvet")
        finally:
            if sys.stdout:
                sys.stdout.flush()  # here, where a failure can still set the exit code
    except SystemExit as leaving:
        # Typer and Rich answer a closed pipe with 1, which here means "flagged".
        if isinstance(leaving.__context__, BrokenPipeError):
            _give_up("")
        raise
    except BrokenPipeError:
        _give_up("")
    except (PdfvetError, OSError) as error:
        _give_up("\n".join(map(printable, str(error).splitlines())))


def _give_up(message: str) -> NoReturn:
    with suppress(OSError):
        if message:
            print("pdfvet:", message, file=sys.stderr, flush=True)
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        try:
            stream.flush()
        except OSError:  # it would fail again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(Exit.TROUBLE)
