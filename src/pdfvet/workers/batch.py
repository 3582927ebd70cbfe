"""Many jobs through a pool: only so many under way at once, and their results in order."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from itertools import islice
from typing import Any, TypeVar

from pdfvet.jobs import ScanJob
from pdfvet.report import Report
from pdfvet.workers.pool import BATCH_SIZE, Pool
from pdfvet.workers.sources import Event, Finished, Unreadable
from pdfvet.workers.task import Task

T = TypeVar("T")


def run_in_order(
    jobs: Iterator[ScanJob | Unreadable | Finished], pool: Pool, workers: int, report: Callable[[Unreadable], Report]
) -> Generator[Event, None, None]:
    """Yield the events of each job. `report` speaks for an input that reaches no worker."""
    news, abandoned = threading.Event(), threading.Event()
    window: deque[Task | Unreadable | Finished] = deque()

    def notify(_: Task) -> None:
        if not news.is_set():
            news.set()

    def wanted() -> bool:
        return not abandoned.is_set()

    try:
        while True:
            while len(window) < 3 * BATCH_SIZE * workers and (more := _next_jobs(jobs, window, workers)):
                entries = [Task(job, notify, wanted) if isinstance(job, ScanJob) else job for job in more]
                window += entries
                pool.add(entry for entry in entries if isinstance(entry, Task))
            if not window:
                return
            entry = window.popleft()
            if isinstance(entry, Task):
                yield from _events(entry, news)
            elif isinstance(entry, Unreadable):
                yield from (report(entry), Finished(entry.name, 1))
            else:
                yield entry
    finally:
        abandoned.set()


def _next_jobs(jobs: Iterator[T], window: deque[Any], workers: int) -> list[T]:
    """Take a batch of jobs. Those that hold their data in memory are taken only a few ahead."""
    ahead = list(islice(reversed(window), 4 * workers))
    if len(ahead) == 4 * workers and any(isinstance(entry, Task) and _in_memory(entry.job) for entry in ahead):
        return []
    batch = []
    for job in islice(jobs, BATCH_SIZE):
        batch.append(job)
        if _in_memory(job):
            break
    return batch


def _in_memory(job: object) -> bool:
    return isinstance(job, ScanJob) and isinstance(job.source, bytes)


def _events(task: Task, news: threading.Event) -> Iterator[Event]:
    count = 0
    while True:
        done = task.done
        while task.results:
            if isinstance(result := task.results.popleft(), Exception):
                raise result
            count += 1
            yield result
        if done:
            yield Finished(task.job.name, count)
            return
        yield None
        news.clear()
        if not task.done and not task.results:
            news.wait(1)  # on Windows, Ctrl-C does not interrupt a wait without end
