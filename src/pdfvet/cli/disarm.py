"""`pdfvet disarm`."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pdfvet.atomic import replace_file
from pdfvet.cli import Exit, options
from pdfvet.errors import PdfvetError
from pdfvet.render.formats import text_line
from pdfvet.render.safe import printable
from pdfvet.render.words import counted
from pdfvet.report import Severity
from pdfvet.settings import Settings

if TYPE_CHECKING:
    from pdfvet.disarm import Disarmed


@options.with_settings(without=("model_only",))
def command(
    settings: Settings,
    source: Annotated[Path, typer.Argument(metavar="IN", help="The PDF. It is only read.", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="Where to write the copy.")],
    force: Annotated[bool, typer.Option("--force", help="Replace OUT if it exists.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Say what was done as JSON, with both reports.")] = False,
) -> None:
    """Write a copy without scripts, automatic and launch actions, attachments, old revisions and flagged links.

    The copy is scanned. Exits with 1 if it is still flagged, with 2 if it is unscannable or was not written.
    """
    from pdfvet.disarm import disarm
    from pdfvet.scanner import Scanner

    try:
        with source.open("rb") as file:
            data = file.read(settings.limits.file_bytes + 1)
    except OSError as error:
        raise PdfvetError(f"cannot read {source}: {error.strerror}") from error
    _check_output(source, output, force)
    with Scanner(settings, jobs=1, fork=True) as scanner:
        try:
            result = disarm(data, scanner, str(source), str(output))
        except PdfvetError as error:
            raise PdfvetError(f"cannot disarm {source}: {error}") from error
    # The copy of a private file is private too.
    umask = os.umask(0o077)
    os.umask(umask | (0o077 & ~source.stat().st_mode))
    replace_file(output, result.data)
    if as_json:
        reports = {"before": result.before.to_dict(), "after": result.after.to_dict()}
        print(json.dumps({"removed": result.removed, "signature_lost": result.signature_lost, **reports}))
    else:
        print(*_lines(result), sep="\n")
    raise typer.Exit(Exit.of(result.after.verdict))


def _check_output(source: Path, output: Path, force: bool) -> None:
    if output.exists() and output.samefile(source):
        raise PdfvetError(f"{output} is the input, which is never changed. Choose another name")
    if output.exists() and not output.is_file():
        raise PdfvetError(f"{output} is not a regular file")
    if os.path.lexists(output) and not force:
        raise PdfvetError(f"{output} exists. Choose another name, or give --force")


def _lines(result: "Disarmed") -> Iterator[str]:
    yield text_line(result.before).rstrip("\n")
    removed = ", ".join(counted(count, noun) for noun, count in result.removed.items())
    yield f"Removed {removed}." if removed else "Found nothing to remove."
    yield "Its digital signature was lost." if result.signature_lost else "It had no digital signature to lose."
    yield text_line(result.after).rstrip("\n")
    for finding in result.after.findings:
        if finding.severity is not Severity.NOTE:
            yield f"Remains: {finding.id}: {printable(finding.message)}"
