"""The Python interface: scans in warm worker processes, each under the limits on time and memory."""

from __future__ import annotations

import os
import pickle
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from pdfvet.errors import PdfvetError, SettingsError
from pdfvet.explanation import Explanation
from pdfvet.facts import Facts
from pdfvet.jobs import ScanJob
from pdfvet.judge.policy import Policy
from pdfvet.outcome import Outcome
from pdfvet.report import ModelInfo, Report, Thresholds, Verdict
from pdfvet.settings import Settings
from pdfvet.workers.batch import run_in_order
from pdfvet.workers.confinement import Confinement
from pdfvet.workers.messages import CallJob
from pdfvet.workers.pool import Pool
from pdfvet.workers.sources import Event, Finished, Source, Unreadable, job_for, jobs_for
from pdfvet.workers.task import Task

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
Password = str | Iterable[str] | None


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Scanner:
    """Scans files, bytes and streams. It may be shared between threads; close it, or use it in a `with` block.

    `jobs` is the most workers that it runs, by default one for each core. `warm` of them start at once, and the others
    when scans have to wait. Up to `spare` more take small inputs in memory while all the others are at slow ones.
    `fork` starts the first ones faster on Linux, but with a copy of this program's memory: it is for small programs
    without threads or secrets.

    Wrong settings, rules or models raise `PdfvetError` here. After that, a bad input is a result and no exception.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        jobs: int | None = None,
        warm: int = 1,
        spare: int = 0,
        fork: bool = False,
    ) -> None:
        if jobs is not None and jobs < 1:
            raise SettingsError(f"jobs must be 1 or more, not {jobs}")
        self.settings = _anchored(settings or Settings())
        self.jobs = jobs or usable_cores()
        self._warm = max(1, min(warm, self.jobs))
        self._spare = spare
        self._open(fork=fork and sys.platform == "linux" and threading.active_count() == 1)

    def _open(self, *, fork: bool) -> None:
        self._own_pool = Pool(self.settings, self.jobs, self._warm, self._spare, fork=fork)
        self._pending: set[Future[Any]] = set()
        self._pid = os.getpid()
        weakref.finalize(self, _close_in_owner, self._own_pool, self._pid)

    @property
    def _pool(self) -> Pool:
        if self._pid != os.getpid():  # a forking server has copied the scanner, but not its threads
            self._open(fork=False)
        return self._own_pool

    @property
    def model_info(self) -> ModelInfo:
        """The name and version of the model in use."""
        return self._pool.ready.model

    @property
    def thresholds(self) -> Thresholds:
        """The scores from which the model calls a file malicious and evasive."""
        return self._pool.ready.thresholds

    @property
    def confinement(self) -> Confinement:
        """What the kernel granted when the workers confined themselves."""
        return self._pool.confinement

    @property
    def worker_pids(self) -> tuple[int, ...]:
        """The process ids of the workers that are running now."""
        return self._pool.pids

    def scan(self, source: Source, name: str | None = None, *, password: Password = None) -> Report:
        """Scan one path, bytes or binary stream. Mail or an archive gets the verdict of its worst PDF.

        `password` is one or several to try on this input alone.
        """
        return self.submit(source, name, password=password).result().report

    def explain(self, source: Source, name: str | None = None, *, password: Password = None) -> Explanation:
        """Scan with the evidence. For mail or an archive, explain its worst PDF."""
        return self.submit(source, name, explain=True, password=password).result().explanation

    def facts(self, source: Source, name: str | None = None, *, password: Password = None) -> Facts:
        """Return what a PDF holds, with no judgement. Raises `PdfvetError` if no PDF could be read."""
        explanation = self.explain(source, name, password=password)
        if explanation.facts is None:
            raise PdfvetError(f"{explanation.report.path}: {explanation.report.reason}")
        return explanation.facts

    def submit(
        self,
        source: Source,
        name: str | None = None,
        *,
        explain: bool = False,
        password: Password = None,
        member: str | None = None,
    ) -> Future[Outcome]:
        """Queue one input. Given bytes, this never blocks. With `member`, a report's path, all others are skipped."""
        job = job_for(source, name, self.settings.limits)
        if isinstance(job, Unreadable):
            report = self._report(job)
            future = _new_future()
            future.set_result(Outcome(report, (report,), explanations=(Explanation(report),) if explain else ()))
            return future
        job = job._replace(explain=explain, passwords=_passwords(password), member=member)
        return self._queue(job, partial(self._outcome, job))

    def call(self, function: Callable[..., T], *arguments: Any, seconds: float | None = None) -> T:
        """Run an importable function in a worker, under a scan's limits. Any failure raises `PdfvetError`.

        `seconds` is the CPU time that it may take, if not that of one file. The function is confined as a scan is, and
        can return plain values and the dataclasses, NamedTuples and enums of pdfvet or of its own module.
        """
        pickle.dumps(function)  # fails here, where the caller can see why
        module = getattr(getattr(function, "func", function), "__module__", None) or "builtins"
        if module.partition(".")[0] not in ("pdfvet", *sys.stdlib_module_names):
            self._pool.load_module(module)
        job = CallJob(function, arguments, seconds=seconds)
        future: Future[T] = self._queue(job, lambda task: next(iter(task.results), None))
        return future.result()

    def scan_all(
        self, sources: Source | Iterable[Source], *, skipped: Callable[[str], None] | None = None
    ) -> Iterator[Report]:
        """Scan files and folders lazily, and yield a report for each PDF in them, in order.

        `skipped` is called with the path of each file that holds no PDF and so gets no report.
        """
        single = isinstance(sources, str | os.PathLike | bytes | bytearray | memoryview) or hasattr(sources, "read")
        many: Any = [sources] if single else sources
        jobs = chain.from_iterable(jobs_for(source, self.settings.limits) for source in many)
        for event in self.run(jobs):
            if isinstance(event, Report):
                yield event
            elif event and not event.reports and skipped:
                skipped(event.path)

    def run(self, jobs: Iterator[ScanJob | Unreadable | Finished]) -> Iterator[Event]:
        """Yield the events of each job, in order. Only so many jobs are under way at once."""
        with closing(run_in_order(jobs, self._pool, self.jobs, self._report)) as events:
            yield from map(self._under_policy, events)

    def reload(self, settings: Settings | None = None) -> None:
        """Load the model and rules again, or other settings, and drop no scan. If that raises, nothing changes."""
        settings = _anchored(settings or self.settings)
        self._pool.reload(settings)
        self.settings = settings

    def close(self, *, wait: bool = True) -> None:
        """End the workers, by default after the submitted scans."""
        if self._pid != os.getpid():
            return
        try:
            if wait and self._pending:
                from concurrent.futures import wait as wait_for

                wait_for(self._pending.copy())
        finally:
            self._own_pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.close(wait=error is None)

    def _report(self, part: Unreadable) -> Report:
        return self._under_policy(
            Report.unscannable(part.name, part.cause, part.reason, self.model_info, size=part.size)
        )

    def _outcome(self, job: ScanJob, task: Task) -> Outcome:
        results = [self._under_policy(result) for result in task.results]
        outcome = Outcome.of(job, results, task.unjudged, task.kind, task.container, self.model_info)
        return replace(outcome, report=self._under_policy(outcome.report)) if self.settings.reject else outcome

    def _under_policy(self, result: T) -> T:
        """Workers apply `reject`, but not to the report of a file that none could open or finish."""
        if self.settings.reject and isinstance(result, Explanation):
            return replace(result, report=self._under_policy(result.report))
        if self.settings.reject and isinstance(result, Report) and result.verdict is Verdict.UNSCANNABLE:
            return cast(T, Policy(self.settings).apply(result))
        return result

    def _queue(self, job: ScanJob | CallJob, conclude: Callable[[Task], Any]) -> Future[Any]:
        pool, future = self._pool, _new_future()

        def notify(task: Task) -> None:
            if not task.done or not wanted():
                return
            if task.results and isinstance(task.results[-1], Exception):
                future.set_exception(task.results[-1])
                return
            try:
                future.set_result(conclude(task))
            except Exception as error:  # the caller must not wait for ever
                future.set_exception(PdfvetError(f"a worker's reply made no sense: {error!r}"))

        def wanted() -> bool:
            return future.running() or future.set_running_or_notify_cancel()

        pool.add([Task(job, notify, wanted)])
        self._pending.add(future)
        future.add_done_callback(self._pending.discard)
        return future


def _anchored(settings: Settings) -> Settings:
    """Workers that start later must find the same files, even if the program has changed its folder by then."""
    return replace(
        settings,
        model=settings.model and Path(settings.model).absolute(),
        rules=tuple(Path(rule).absolute() for rule in settings.rules),
        block_feeds=tuple(Path(feed).absolute() for feed in settings.block_feeds),
    )


def _passwords(password: Password) -> tuple[str, ...]:
    passwords = (password,) if isinstance(password, str) else tuple(password or ())
    if not all(isinstance(each, str) for each in passwords):
        raise TypeError("a password must be a str")
    return passwords


def _new_future() -> Future[Any]:
    from concurrent.futures import Future  # which the command line can do without

    return Future()


def _close_in_owner(pool: Pool, pid: int) -> None:
    if pid == os.getpid():
        pool.close()


_shared_scanner = lru_cache(maxsize=2)(lambda pickled, jobs: Scanner(pickle.loads(pickled), jobs=jobs))
_sharing = threading.Lock()


def shared_scanner(settings: Settings | None, jobs: int | None = None) -> Scanner:
    """Return a scanner that stays warm for the next call with these settings."""
    with _sharing:
        return _shared_scanner(pickle.dumps(settings), jobs)


def scan(source: Source, settings: Settings | None = None, *, password: Password = None) -> Report:
    """Scan one path, bytes or binary stream. The workers stay warm for the next call."""
    scanner = shared_scanner(settings)  # held, so that it outlives its place in the cache
    return scanner.scan(source, password=password)
