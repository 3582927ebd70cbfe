"""pdfvet scan"""

import io
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

from pdfvet.batch.sources import Finished, Source, jobs_for, walk
from pdfvet.cli import Exit, options
from pdfvet.errors import PdfvetError
from pdfvet.render.formats import Format, report_writer
from pdfvet.render.summary import ProgressBar, Tally
from pdfvet.report import Report, Verdict
from pdfvet.scanner import Scanner, usable_cores
from pdfvet.settings import Settings

_FILES_WORTH_A_WORKER = 64
_COLLECT_SECONDS = 1


def command(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="PDFs, mail, archives and folders, or - for standard input."),
    ],
    form: Annotated[
        Format, typer.Option("--format", "-f", case_sensitive=False, help="How to write reports.")
    ] = Format.TEXT,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Leave out the clean files.")] = False,
    jobs: options.Jobs = None,
    collect: Annotated[
        Path | None, typer.Option(metavar="DB", help="Record the files worth a look, for `pdfvet review`.")
    ] = None,
    system: options.System = None,
    model: options.Model = None,
    model_only: options.ModelOnly = False,
    password: options.Password = None,
    ignore: options.Ignore = None,
    rules: options.Rules = None,
    config: options.Config = None,
    timeout: options.Timeout = None,
    limit: options.Limit = None,
) -> None:
    """Give a verdict on each PDF in files, folders, mail and archives.

    Exits with 1 if any is suspicious or malicious, else with 2 if any is unscannable, else with 0.
    """
    settings = options.build_settings(
        config=config,
        system=system,
        model=model,
        model_only=model_only,
        password=password,
        ignore=ignore,
        rules=rules,
        timeout=timeout,
        limit=limit,
    )
    tally = Tally()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _scan_here(paths, settings, jobs or usable_cores(), form, quiet, collect, tally)
    except KeyboardInterrupt:
        sys.stdout.flush()
        print("Interrupted.", tally.summary(), file=sys.stderr)
        raise typer.Exit(Exit.INTERRUPTED) from None
    sys.stdout.flush()
    print(tally.summary(), file=sys.stderr)
    worst = Verdict.worst(+tally.verdicts)
    raise typer.Exit(Exit.FLAGGED if worst.flagged else Exit.OK if worst is Verdict.CLEAN else Exit.TROUBLE)


def _scan_here(
    paths: list[str], settings: Settings, jobs: int, form: Format, quiet: bool, collect: Path | None, tally: Tally
) -> None:
    if paths.count("-") > 1:
        raise PdfvetError("standard input (-) can be named only once")
    if "-" in paths and sys.stdin is None:
        raise PdfvetError("standard input is closed")
    sources: list[Source] = [sys.stdin.buffer if path == "-" else path for path in paths]
    warm = 1 + sum(1 for _ in islice(_inputs(paths), (jobs - 1) * _FILES_WORTH_A_WORKER)) // _FILES_WORTH_A_WORKER
    with ExitStack() as stack:
        scanner = stack.enter_context(Scanner(settings, jobs=jobs, warm=warm, fork=True))
        record = stack.enter_context(_collector(collect, scanner)) if collect else None
        bar = stack.enter_context(ProgressBar(tally, _inputs(paths))) if sys.stderr.isatty() else None
        on_terminal = sys.stdout.isatty()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        write = report_writer(sys.stdout, form, colour=on_terminal and not os.environ.get("NO_COLOR"))
        hidden = bar.hidden if bar and on_terminal else nullcontext
        for event in scanner.run(chain.from_iterable(jobs_for(source, settings.limits) for source in sources)):
            if event is None:
                sys.stdout.flush()
            elif isinstance(event, Finished):
                tally.inputs += 1
                tally.skipped += not event.reports
                continue
            else:
                tally.add(event.verdict, event.evasive)
                if not quiet or event.verdict is not Verdict.CLEAN:
                    with hidden():
                        write(event)
            if record:
                record(event)


def _inputs(paths: list[str]) -> Iterator[object]:
    """List the inputs without reading any."""
    return chain.from_iterable(walk(path) if os.path.isdir(path) else [path] for path in paths)  # noqa: PTH112


@contextmanager
def _collector(database: Path, scanner: Scanner) -> Iterator[Callable[[Report | None], None]]:
    """Give a function that records reports, in one transaction a second."""
    from pdfvet.review.store import ReviewStore

    reports: list[Report] = []
    saved_at = time.monotonic()

    def record(report: Report | None, *, last: bool = False) -> None:
        nonlocal reports, saved_at
        if report:
            reports.append(report)
        if reports and (last or time.monotonic() - saved_at > _COLLECT_SECONDS):
            batch, reports, saved_at = reports, [], time.monotonic()
            store.collect(batch, threshold=scanner.thresholds.malicious)

    with ReviewStore(database, create=True) as store:
        try:
            yield record
        finally:
            record(None, last=True)
