"""One run of the scan command: from its paths, through workers here or on a cluster, to where the reports go."""

import io
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext, redirect_stdout
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from pdfvet.errors import PdfvetError, require_extra
from pdfvet.render.formats import Format, report_writer
from pdfvet.render.summary import ProgressBar, Tally
from pdfvet.report import Report, Verdict
from pdfvet.scanner import Scanner
from pdfvet.settings import Limits, Settings
from pdfvet.workers.remote import check_address, is_address, list_files
from pdfvet.workers.sources import Event, jobs_for, walk

if TYPE_CHECKING:
    from pdfvet.results.folder import ResultFolder

Sink = Callable[[Event], None]

_FILES_WORTH_A_WORKER = 64
_COLLECT_SECONDS = 1


@dataclass
class Run:
    paths: list[str]
    settings: Settings
    jobs: int
    form: Format
    quiet: bool
    collect: Path | None
    out: Path | None
    cluster: str | None

    def perform(self, tally: Tally) -> None:
        self._check()
        stdout = sys.stdout
        with ExitStack() as stack:
            scanner = stack.enter_context(Scanner(self.settings, jobs=self.jobs, warm=self._warm(), fork=True))
            sinks: list[Sink] = [tally.add]
            work = self._work(self.settings.limits)
            collector = _Collector(self.collect, scanner.thresholds.malicious, stack)
            sinks.append(collector.record)
            if self.out:
                folder = stack.enter_context(self._result_folder(self.out, scanner, tally, collector.save))
                sinks.append(folder.record)
                work = (item for item in work if folder.needs(item[0], getattr(item, "stamp", None)))
            if self.cluster:
                from pdfvet import cluster

                scanner.close()  # it has checked the settings and named the model
                stack.enter_context(redirect_stdout(sys.stderr))  # Ray prints its warnings
                stack.enter_context(cluster.connect(self.cluster, self.jobs))
                events = cluster.run(work, scanner.settings, scanner.model_info)
            else:
                events = scanner.run(work)
            counted = () if any(map(is_address, self.paths)) else self._inputs()
            bar = stack.enter_context(ProgressBar(tally, counted)) if sys.stderr.isatty() else None
            if not self.out:
                sinks.append(self._printer(stdout, bar))
            for event in events:
                for sink in sinks:
                    sink(event)

    def _check(self) -> None:
        if self.paths.count("-") > 1:
            raise PdfvetError("standard input (-) can be named only once")
        if "-" in self.paths and sys.stdin is None:
            raise PdfvetError("standard input is closed")
        if self.out and ("-" in self.paths or self.quiet or self.form not in (Format.JSONL, Format.PARQUET)):
            raise PdfvetError("--out writes all reports as jsonl or parquet, and cannot resume standard input")
        if self.form is Format.PARQUET and not self.out:
            raise PdfvetError("--format parquet needs --out DIR")
        if self.form is Format.PARQUET:
            require_extra("parquet")
        if self.cluster:
            require_extra("cluster")
        for address in filter(is_address, self.paths):
            if not self.cluster:
                raise PdfvetError(f"{address} is read only with --cluster; `--cluster local` runs on this machine")
            check_address(address)

    def _warm(self) -> int:
        enough = 0 if self.cluster else (self.jobs - 1) * _FILES_WORTH_A_WORKER
        return 1 + sum(1 for _ in islice(self._inputs(), enough)) // _FILES_WORTH_A_WORKER

    def _inputs(self) -> Iterator[object]:
        """List the inputs without reading any."""
        return chain.from_iterable(walk(path) if os.path.isdir(path) else [path] for path in self.paths)  # noqa: PTH112

    def _work(self, limits: Limits) -> Iterator[Any]:
        """Yield tuples that begin with the input's path."""
        for path in self.paths:
            yield from (
                list_files(path) if is_address(path) else jobs_for(sys.stdin.buffer if path == "-" else path, limits)
            )

    def _result_folder(self, out: Path, scanner: Scanner, tally: Tally, before: Callable[[], None]) -> "ResultFolder":
        from pdfvet.results.folder import ResultFolder

        if any(out.resolve().is_relative_to(Path(path).resolve()) for path in self.paths if os.path.isdir(path)):  # noqa: PTH112
            raise PdfvetError(f"{out} lies within a folder that is being scanned; choose another place")
        return ResultFolder(out, self.form, scanner.settings, scanner.model_info, tally, before)

    def _printer(self, stdout: TextIO, bar: ProgressBar | None) -> Sink:
        on_terminal = stdout.isatty()
        if isinstance(stdout, io.TextIOWrapper):
            stdout.reconfigure(errors="backslashreplace")
        write = report_writer(stdout, self.form, colour=on_terminal and not os.environ.get("NO_COLOR"))
        hidden = bar.hidden if bar and on_terminal else nullcontext

        def show(event: Event) -> None:
            if event is None:
                stdout.flush()
            elif isinstance(event, Report) and not (self.quiet and event.verdict is Verdict.CLEAN):
                with hidden():
                    write(event)

        return show


class _Collector:
    """Records reports for review, if there is a database, in one transaction a second."""

    def __init__(self, database: Path | None, threshold: float, stack: ExitStack) -> None:
        self._threshold, self._reports, self._saved_at = threshold, list[Report](), time.monotonic()
        self._store = None
        if database:
            from pdfvet.review.store import ReviewStore

            self._store = stack.enter_context(ReviewStore(database, create=True))
            stack.callback(self.save)

    def record(self, event: Event) -> None:
        if self._store and isinstance(event, Report):
            self._reports.append(event)
        if self._reports and time.monotonic() - self._saved_at > _COLLECT_SECONDS:
            self.save()

    def save(self) -> None:
        if self._store and self._reports:
            self._store.collect(self._reports, self._threshold)
        self._reports, self._saved_at = [], time.monotonic()  # only now: if that failed, they are still owed
