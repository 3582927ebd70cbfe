"""`pdfvet disarm`."""

import json
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pdfvet.atomic import replace_file
from pdfvet.cli import Exit, options
from pdfvet.errors import PdfvetError
from pdfvet.render.formats import text_line
from pdfvet.render.safe import defang_within
from pdfvet.render.words import counted
from pdfvet.report import Severity, Verdict
from pdfvet.settings import Settings

if TYPE_CHECKING:
    from pdfvet.disarm import Disarmed


_STANDARD = "-"


@options.with_settings(without=("model_only",))
def command(
    settings: Settings,
    source: Annotated[
        str, typer.Argument(metavar="IN", help="The PDF, or - for standard input. It is only read.", show_default=False)
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="OUT", help="Where to write the copy, or - for standard output.")
    ] = _STANDARD,
    flatten: Annotated[
        bool, typer.Option("--flatten", help="Rebuild the pages from pixels, and blank the ways to act on a lure.")
    ] = False,
    member: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Which PDF of a mail or an archive to copy, from 0.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace OUT if it exists, or pipe out a copy that is not clean.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Say what was done as JSON, with both reports.")] = False,
) -> None:
    """Write a copy without scripts, automatic actions, harmful attachments and flagged links.

    The copy is scanned. Exits with 1 if it is still flagged, with 2 if it is unscannable or was not written.
    """
    from pdfvet.disarm import disarm
    from pdfvet.scanner import Scanner

    is_piped = output == _STANDARD
    if is_piped and (not sys.stdout or sys.stdout.isatty()):
        raise PdfvetError("a PDF is not written to a terminal. Give -o OUT, or redirect standard output")
    data, status = _read(source, settings.limits.file_bytes + 1)
    _check_output(status, output, force)
    with Scanner(settings, jobs=None if flatten else 1, fork=True) as scanner:
        try:
            result = disarm(data, scanner, source, output, flatten=flatten, member=member)
        except PdfvetError as error:
            raise PdfvetError(f"cannot disarm {source}: {error}") from error
    # The next program in a pipe never sees the exit code.
    is_withheld = is_piped and not force and result.after.verdict is not Verdict.CLEAN
    if not is_piped:
        _write(Path(output), result.data, status)
    elif not is_withheld:
        sys.stdout.buffer.write(result.data)
        sys.stdout.buffer.flush()
    reports = {"before": result.before.to_dict(), "after": result.after.to_dict()}
    account = json.dumps({"removed": result.removed, "signature_lost": result.signature_lost, **reports})
    lines = [account] if as_json else _lines(result, flatten=flatten, is_withheld=is_withheld)
    print(*lines, sep="\n", file=sys.stderr if is_piped else sys.stdout)
    raise typer.Exit(Exit.of(result.after.verdict))


def _read(source: str, most: int) -> tuple[bytes, os.stat_result]:
    if source == _STANDARD and (not sys.stdin or sys.stdin.isatty()):
        raise PdfvetError("standard input is a terminal. Name a file, or pipe one in")
    try:
        with nullcontext(sys.stdin.buffer) if source == _STANDARD else Path(source).open("rb") as file:
            return file.read(most), os.fstat(file.fileno())
    except OSError as error:
        raise PdfvetError(f"cannot read {source}: {error.strerror}") from error


def _check_output(source: os.stat_result, output: str, force: bool) -> None:
    path, is_piped = Path(output), output == _STANDARD
    if is_piped or path.exists():
        status = os.fstat(sys.stdout.fileno()) if is_piped else path.stat()
        if stat.S_ISREG(status.st_mode) and os.path.samestat(status, source):
            raise PdfvetError(f"{output} is the input, which is never changed. Choose another name")
        if not is_piped and not stat.S_ISREG(status.st_mode):
            raise PdfvetError(f"{output} is not a regular file")
    if not is_piped and os.path.lexists(path) and not force:
        raise PdfvetError(f"{output} exists. Choose another name, or give --force")


def _write(output: Path, data: bytes, source: os.stat_result) -> None:
    if stat.S_ISREG(source.st_mode):  # the copy of a private file is private too
        os.umask(os.umask(0o077) | (0o077 & ~source.st_mode))
    replace_file(output, data)


def _lines(result: "Disarmed", *, flatten: bool, is_withheld: bool) -> Iterator[str]:
    yield text_line(result.before).rstrip("\n")
    if flatten:
        yield "Rebuilt the pages from pixels."
    if removed := ", ".join(counted(count, noun) for noun, count in result.removed.items()):
        yield f"Removed {removed}."
    elif not flatten:
        yield "Found nothing to remove."
    yield "Its digital signature was lost." if result.signature_lost else "It had no digital signature to lose."
    yield text_line(result.after).rstrip("\n")
    for finding in result.after.findings:
        if finding.severity is not Severity.NOTE:
            yield f"Remains: {finding.id}: {defang_within(finding.message)}"
    if result.after.verdict is not Verdict.CLEAN and not flatten:
        yield "Use --flatten to rebuild the pages from pixels, with a lure's codes, addresses and numbers blanked."
    if is_withheld:
        yield "The copy is not clean, so it was not written. Give -o OUT or --force to have it all the same."
