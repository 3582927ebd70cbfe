"""The commands. Each is the function or Typer group `command` in the module of its name."""

from importlib import import_module
from typing import Annotated

import typer

from pdfvet import __version__

COMMANDS = {
    "Scan": ("scan", "explain", "disarm", "serve"),
    "Tables and models": ("features", "prepare", "predict", "train", "evaluate"),
    "Research": ("reproduce", "synthesize", "stress"),
    "Review and retrain": ("review", "drift", "retrain", "promote"),
}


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
