"""pdfvet explain"""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from pdfvet.cli import Exit, options
from pdfvet.settings import Settings


@options.with_settings()
def command(
    settings: Settings,
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A PDF, mail, archive or mail.eml!a.pdf; - is standard input.")
    ],
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML page, with pictures.")] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the scripts and attachments here, under safe names.")
    ] = None,
) -> None:
    """Show why a file gets its verdict: findings, links, unpacked scripts, attachments and indicators.

    For mail or an archive, it explains every flagged member. The exit codes are those of `scan`.
    """
    from pdfvet.atomic import replace_file
    from pdfvet.errors import PdfvetError
    from pdfvet.render import explain, explain_html, explain_text
    from pdfvet.render.evidence import save_evidence
    from pdfvet.render.safe import printable
    from pdfvet.render.words import counted
    from pdfvet.scanner import Scanner

    outer = _outer_file(file)
    member = None if outer == file else file
    if html and html.exists() and Path(outer).exists() and html.samefile(outer):
        raise PdfvetError("--html names the input file")
    with Scanner(settings, jobs=1, fork=True) as scanner:
        source = sys.stdin.buffer if outer == "-" else outer
        outcome = scanner.submit(source, outer, explain=True, member=member).result()
        chosen = explain.choose(outcome, member)
        chosen = explain.illustrate(scanner, chosen) if html else chosen
    whole = outcome if outcome.container and not member else None
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    print(explain_text.render_all(chosen, whole))
    if html:
        replace_file(html, explain_html.render_all(chosen, whole).encode())
    if save:
        saved = {path for explanation in chosen for path in save_evidence(explanation, save)}
        print(f"Saved {counted(len(saved), 'file')} in {printable(str(save))}.", file=sys.stderr)
    raise typer.Exit(Exit.of((chosen[0] if member else outcome).report.verdict))


def _outer_file(path: str) -> str:
    """Return the file on disk that a member's path begins with. Its own name may hold a "!" too."""
    outer = path
    while not (outer == "-" or os.path.lexists(outer)):
        if "!" not in outer:
            return path
        outer = outer.rpartition("!")[0]
    return outer
