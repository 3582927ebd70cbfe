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
    from pdfvet.review.records import Change, Label
    from pdfvet.review.store import ReviewStore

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
Replace = Annotated[
    bool | None,
    typer.Option("--replace/--keep", help="Replace conflicting labels, or keep them.", show_default="change nothing"),
]


@command.command("list")
def list_queue(
    database: Database,
    form: Annotated[Format, typer.Option("--format", help="CSV is a table to fill in and import.")] = Format.TEXT,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10**9, help="The most groups.", show_default="20 in text")
    ] = None,
    labelled: Annotated[bool, typer.Option("--labelled", help="List the labelled files instead.")] = False,
    search: Annotated[
        str, typer.Option(metavar="TEXT", help="List the files with this name, sender, subject or hash instead.")
    ] = "",
) -> None:
    """List the queue: the most informative files first, and those that are alike together."""
    from pdfvet.review import text

    if form is Format.PARQUET:
        raise PdfvetError("--format takes text, csv or jsonl here")
    limit, members = (limit or 20, 3) if form is Format.TEXT else (limit, None)
    with _open(database) as store:
        listing = store.listing(limit, members=members, labelled=labelled, search=search)
        if form is Format.TEXT and not search:
            store.note_listed((group.id for group in listing.groups), labelled, listing.revision)
    if form is Format.TEXT:
        print(*text.queue_lines(listing), sep="\n")
        return
    if form is Format.CSV:
        from pdfvet.review.sheet import write_queue

        write_queue(listing.groups, sys.stdout)
    else:
        sys.stdout.writelines(json.dumps(asdict(entry)) + "\n" for group in listing.groups for entry in group.entries)
    sys.stderr.writelines(f"{line}\n" for line in text.left_out(listing))


@command.command()
def show(
    database: Database,
    hashes: Hashes = None,
    group: Annotated[int | None, typer.Option(metavar="N", help="Show every file of this group.")] = None,
) -> None:
    """Show files' labels, with their history and the evidence."""
    from pdfvet.render import explain, explain_text
    from pdfvet.review import text

    _need_one("give hashes or --group N", bool(hashes), group is not None)
    with _open(database) as store:
        seen = store.revision()
        entries = [*map(store.entry, hashes or ())] if group is None else store.members(group)
        for entry in entries:
            print(
                *(f"{name:<11}{value}" for name, value in text.standing(entry, store.history(entry.sha256))), sep="\n"
            )
            print(explain_text.render(explain.from_report(store.report(entry.sha256))), end="\n\n")
        if group is not None:
            store.note_listed([group], all(entry.label for entry in entries), seen)


@command.command()
def label(
    database: Database,
    hashes: Hashes = None,
    group: Annotated[
        int | None, typer.Option(metavar="N", help="Label this group's files, as they were last listed.")
    ] = None,
    malicious: Malicious = False,
    benign: Benign = False,
    evasive: Evasive = None,
    clear: Annotated[bool, typer.Option("--clear", help="Take the label back.")] = False,
    labelled: Annotated[bool, typer.Option("--labelled", help="Change the group's labelled files.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Also label the group's files that got a label since it was listed.")
    ] = False,
) -> None:
    """Label files or a group. Only labelled files are ever trained on."""
    from pdfvet.review.records import Given, OnConflict

    _need_one("give hashes or --group N", bool(hashes), group is not None)
    _need_one("give one of --malicious, --benign and --clear", malicious, benign, clear)
    given, verb = (None, "Removed the label of") if clear else (_label(malicious, evasive), "Labelled")
    with _open(database) as store:
        if group is None:
            _say(verb, store.label(Given(digest, given) for digest in hashes or ()))
            return
        on_conflict = OnConflict.REPLACE if replace else OnConflict.KEEP
        _say(verb, store.label_group(group, given, labelled or None, on_conflict=on_conflict))
        if not clear and (waiting := len(store.members(group, labelled=False))):
            print(f"Still waiting in group {group}, as not listed: {counted(waiting, 'file')}. List it again first.")


@command.command("import")
def import_labels(
    database: Database,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="CSV or Parquet; - is standard input.")],
    replace: Replace = None,
) -> None:
    """Take labels from a table with the columns `sha256`, `malicious` and, if wanted, `evasive`."""
    from pdfvet.review.records import ConflictError, OnConflict, Source
    from pdfvet.review.sheet import read_labels

    on_conflict = {None: OnConflict.REFUSE, True: OnConflict.REPLACE, False: OnConflict.KEEP}[replace]
    with _open(database) as store:
        try:
            _say("Labelled", store.label(read_labels(table), Source.TABLE, on_conflict))
        except ConflictError as error:
            raise ConflictError(f"{error} Give --keep to take only the other rows, or --replace to take all.") from None


@command.command()
def undo(database: Database) -> None:
    """Take back the last change of labels. Each further call goes one step back."""
    with _open(database) as store:
        _say("Restored the label of", store.undo())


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
        _say("Added", store.add(reports, _label(malicious, evasive)))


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
        erased = store.purge(hashes) if hashes else store.purge_older(older_than, keep_labelled=keep_labelled)
    print(f"Erased {counted(erased, 'file')}.")


def _open(database: Path, *, create: bool = False) -> "ReviewStore":
    from pdfvet.review.store import ReviewStore

    return ReviewStore(database, create=create)


def _label(malicious: bool, evasive: bool | None) -> "Label":
    from pdfvet.review.records import Label

    return Label(malicious, evasive)


def _need_one(message: str, *given: bool) -> None:
    if sum(given) != 1:
        raise PdfvetError(message)


def _say(verb: str, change: "Change") -> None:
    from pdfvet.review.text import summary

    print(summary(verb, change) + (" `pdfvet review undo` takes it back." if change.replaced else ""))
