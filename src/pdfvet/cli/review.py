"""`pdfvet review`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pdfvet.cli import options
from pdfvet.errors import PdfvetError
from pdfvet.render.formats import Format
from pdfvet.render.words import counted
from pdfvet.report import Report

if TYPE_CHECKING:
    from pdfvet.review.store import Label, ReviewStore

command = typer.Typer(no_args_is_help=True, help="List and label the files that `--collect` has recorded.")

Database = Annotated[Path, typer.Argument(metavar="DB", help="The review database.", show_default=False)]
Hashes = Annotated[
    list[str] | None, typer.Argument(metavar="[HASH]...", help="A SHA-256, or its start.", show_default=False)
]
Malicious = Annotated[bool, typer.Option("--malicious", help="Label as malicious.")]
Benign = Annotated[bool, typer.Option("--benign", help="Label as benign.")]
Evasive = Annotated[
    bool | None, typer.Option("--evasive/--not-evasive", help="Label evasion too.", show_default="not labelled")
]


@command.command("list")
def list_queue(
    database: Database,
    form: Annotated[Format, typer.Option("--format", help="CSV is a table to fill in and import.")] = Format.TEXT,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10**9, help="The most groups.", show_default="20 in text")
    ] = None,
    labelled: Annotated[bool, typer.Option("--labelled", help="List the labelled files instead.")] = False,
) -> None:
    """List the queue: the most informative files first, and near-identical ones together."""
    from pdfvet.review import text

    with _open(database) as store:
        if form is Format.TEXT:
            groups = store.queue(limit or 20, members=3, labelled=labelled)
            print(*text.queue_lines(groups, store.counts()), sep="\n")
            return
        groups = store.queue(limit, labelled=labelled)
    if form is Format.CSV:
        from pdfvet.review.sheet import write_queue

        write_queue(groups, sys.stdout)
    else:
        sys.stdout.writelines(json.dumps(asdict(entry)) + "\n" for group in groups for entry in group.entries)


@command.command()
def show(
    database: Database,
    hashes: Hashes = None,
    group: Annotated[int | None, typer.Option(metavar="N", help="Show every file of this group.")] = None,
) -> None:
    """Show what was recorded of files."""
    from pdfvet.review import text

    _need_one("give hashes or --group N", bool(hashes), group is not None)
    with _open(database) as store:
        entries = [*map(store.entry, hashes or ())] if group is None else store.members(group)
    print("\n\n".join("\n".join(text.entry_lines(entry)) for entry in entries))


@command.command()
def label(
    database: Database,
    hashes: Hashes = None,
    group: Annotated[
        int | None, typer.Option(metavar="N", help="Label this group, but for files with a label of their own.")
    ] = None,
    malicious: Malicious = False,
    benign: Benign = False,
    evasive: Evasive = None,
    clear: Annotated[bool, typer.Option("--clear", help="Take the label back.")] = False,
) -> None:
    """Label files or a group. Only labelled files are ever trained on."""
    _need_one("give hashes or --group N", bool(hashes), group is not None)
    _need_one("give one of --malicious, --benign and --clear", malicious, benign, clear)
    given = None if clear else _label(malicious, evasive)
    with _open(database) as store:
        if group is None:
            count = store.label((digest, given) for digest in hashes or ())
        else:
            count = store.label_group(group, given)
    _say("Removed the label of" if clear else "Labelled", count)


@command.command("import")
def import_labels(
    database: Database,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="CSV or Parquet; - is standard input.")],
) -> None:
    """Take labels from a table with the columns `sha256`, `malicious` and, if wanted, `evasive`."""
    from pdfvet.review.sheet import read_labels

    with _open(database) as store:
        _say("Labelled", store.label(read_labels(table)))


@command.command()
def add(
    database: Database,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="PDFs, or mails or archives with one each.")],
    malicious: Malicious = False,
    benign: Benign = False,
    evasive: Evasive = None,
    system: options.System = None,
    model: options.Model = None,
    password: options.Password = None,
    config: options.Config = None,
) -> None:
    """Scan files that were missed or wrongly flagged, and record them with their label."""
    from pdfvet.scanner import Scanner

    _need_one("give one of --malicious and --benign", malicious, benign)
    reports: list[Report] = []
    with Scanner(options.build_settings(config=config, system=system, model=model, password=password)) as scanner:
        for file in files:
            found = scanner.submit(file).result().reports
            if len(found) != 1:
                raise PdfvetError(f"{file}: holds {len(found)} PDFs, and a label is for one. Save that one and add it")
            reports += found
    with _open(database, create=True) as store:
        store.add(reports, _label(malicious, evasive))
    _say("Added", len({report.sha256 for report in reports}))


@command.command()
def purge(
    database: Database,
    hashes: Hashes = None,
    older_than: Annotated[
        float | None, typer.Option(metavar="DAYS", min=0, help="Erase the entries last seen before then.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Erase all entries, and the rows kept for drift.")] = False,
    keep_labelled: Annotated[bool, typer.Option("--keep-labelled", help="Spare the labelled entries.")] = False,
) -> None:
    """Erase entries, with their reports and labels, from the database file."""
    _need_one("give hashes, --older-than DAYS or --all", bool(hashes), older_than is not None, everything)
    if hashes and keep_labelled:
        raise PdfvetError("--keep-labelled goes with --older-than or --all")
    with _open(database) as store:
        _say("Erased", store.purge(hashes) if hashes else store.purge_older(older_than, keep_labelled=keep_labelled))


def _open(database: Path, *, create: bool = False) -> "ReviewStore":
    from pdfvet.review.store import ReviewStore

    return ReviewStore(database, create=create)


def _label(malicious: bool, evasive: bool | None) -> "Label":
    from pdfvet.review.store import Label

    return Label(malicious, evasive)


def _need_one(message: str, *given: bool) -> None:
    if sum(given) != 1:
        raise PdfvetError(message)


def _say(verb: str, count: int) -> None:
    print(f"{verb} {counted(count, 'file')}.")
