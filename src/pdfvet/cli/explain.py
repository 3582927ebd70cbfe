"""pdfvet explain"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pdfvet.cli import Exit, options
from pdfvet.settings import Settings


@options.with_settings()
def command(
    settings: Settings,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A PDF, mail or archive, or - for standard input.")],
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write one self-contained HTML page.")] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the scripts and attachments here, under safe names.")
    ] = None,
) -> None:
    """Show why a file gets its verdict: findings, unpacked scripts, attachments, URLs and the model's reasons.

    For mail or an archive, it explains the worst PDF inside. The exit codes are those of `scan`.
    """
    from pdfvet.atomic import replace_file
    from pdfvet.errors import PdfvetError
    from pdfvet.render import explain_html, explain_text
    from pdfvet.render.evidence import save_evidence
    from pdfvet.render.safe import printable
    from pdfvet.render.words import counted
    from pdfvet.scanner import Scanner

    if html and html.exists() and Path(file).exists() and html.samefile(file):
        raise PdfvetError("--html names the input file")
    with Scanner(settings, jobs=1, fork=True) as scanner:
        explanation = scanner.explain(sys.stdin.buffer if file == "-" else file, file)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    print(explain_text.render(explanation))
    if html:
        replace_file(html, explain_html.render(explanation).encode())
    if save:
        saved = save_evidence(explanation, save)
        print(f"Saved {counted(len(saved), 'file')} in {printable(str(save))}.", file=sys.stderr)
    raise typer.Exit(Exit.of(explanation.report.verdict))
