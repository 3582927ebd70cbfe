"""Worker processes that share a queue. Each has a thread that feeds it and hears it, and one watchdog checks all."""

import logging
import math
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from pdfvet.errors import PdfvetError
from pdfvet.jobs import ScanJob
from pdfvet.report import Unread
from pdfvet.settings import MIB, Settings
from pdfvet.workers.handover import MOST_AT_ONCE, largest_batch
from pdfvet.workers.messages import Ready, Start
from pdfvet.workers.process import WorkerProcess
from pdfvet.workers.supervised import Worker
from pdfvet.workers.task import Task

_log = logging.getLogger(__name__)
BATCH_SIZE = MOST_AT_ONCE
_TICK = 0.05
_BATCH_IN_MEMORY = 6 if sys.platform == "linux" else 1  # elsewhere, what is behind a slow job cannot be taken back
_BATCHED_BYTES = MIB
_SMALL_BYTES = 16 * MIB
_SPARE_IDLE_SECONDS = 60


class Pool:
    """`size` workers at most, and `spare` more that take only small inputs, while all others are at slow ones."""

    def __init__(self, settings: Settings, size: int, warm: int, spare: int, *, fork: bool) -> None:
        self._size, self._warm, self._spare = size, warm, spare
        self._start = Start(settings, frozenset(), _log.isEnabledFor(logging.DEBUG))
        self._batch_size = largest_batch(size)
        self._lock = threading.RLock()
        self._has_tasks, self._has_news, self._is_jammed = (threading.Condition(self._lock) for _ in range(3))
        self._queue: deque[Task] = deque()
        self._workers: list[Worker] = []
        self._generation = 0
        self._closed = self._dozing = False
        self._retry_at = 0.0
        self._reloading = threading.RLock()
        try:
            for _ in range(warm):  # every fork comes before the first thread
                self._workers.append(worker := Worker(0, self._start))
                worker.process = WorkerProcess(self._start, fork=True) if fork else None
            first = self._workers[0]
            for worker in list(self._workers):
                self._set_going(worker)
            threading.Thread(target=self._watch, name="pdfvet-watchdog", daemon=True).start()
            self.ready, self.confinement = first.await_start(), first.confinement
            self._start = _with_snapshot(self._start, self.ready)
        except BaseException:
            self.close()
            raise

    @property
    def pids(self) -> tuple[int, ...]:
        """The ids of the running workers."""
        with self._lock:
            return tuple(worker.process.pid for worker in self._workers if worker.process)

    def add(self, tasks: Iterable[Task]) -> None:
        """Queue tasks, without waiting."""
        with self._lock:
            if self._closed:
                raise PdfvetError("the scanner is closed")
            self._queue.extend(tasks)
            self._wake()

    def reload(self, settings: Settings) -> None:
        """Replace the workers, each when it has finished its batch, if a new one can start."""
        with self._reloading:
            self._replace_workers(self._start._replace(settings=settings, snapshot=b""))

    def load_module(self, module: str) -> None:
        """Have the workers import a module of the user's, which they can only do before they are confined."""
        with self._reloading:
            if module not in self._start.modules:
                self._replace_workers(self._start._replace(modules=self._start.modules | {module}))

    def close(self) -> None:
        """Kill the workers, and fail the tasks that are left."""
        with self._lock:
            self._closed = True
            workers, tasks, self._queue = list(self._workers), self._queue, deque()
            for worker in workers:
                if worker.process:
                    worker.process.kill()
            for condition in (self._has_tasks, self._has_news, self._is_jammed):
                condition.notify_all()
        _abandon(tasks)
        for thread in filter(None, (worker.thread for worker in workers)):
            with suppress(RuntimeError):  # its own thread, or one that never started
                thread.join(5)

    def _replace_workers(self, start: Start) -> None:
        with self._lock:
            self.add(())
            worker = self._hire(Worker(self._generation + 1, start))
        ready = worker.await_start()
        with self._lock:
            self.ready, self.confinement = ready, worker.confinement
            self._generation, self._start = worker.generation, _with_snapshot(start, ready)
            for _ in range(self._warm - 1):
                self._hire(Worker(self._generation, self._start))
            self._has_tasks.notify_all()
            self._is_jammed.notify_all()

    def _wake(self) -> None:
        self._has_tasks.notify(len(self._queue))
        if self._dozing:
            self._has_news.notify()

    def _hire(self, worker: Worker) -> Worker:
        self._workers.append(worker)
        self._set_going(worker)
        self._wake()
        return worker

    def _set_going(self, worker: Worker) -> None:
        worker.thread = threading.Thread(target=self._supervise, args=(worker,), name="pdfvet-worker", daemon=True)
        worker.thread.start()

    def _supervise(self, worker: Worker) -> None:
        batch: deque[Task] = deque()
        try:
            process = worker.process or WorkerProcess(worker.start, fork=False)
            with self._lock:
                worker.process = process
                if self._closed:
                    raise PdfvetError("the scanner is closed")
            worker.greet(process)
            while (batch := self._take(worker, process)) and worker.run(process, batch, self._give_back):
                self._give_back(batch)
        except Exception as error:
            worker.error = error if isinstance(error, PdfvetError) else PdfvetError(f"cannot start a worker: {error}")
        finally:
            self._dismiss(worker, batch)

    def _take(self, worker: Worker, process: WorkerProcess) -> deque[Task]:
        """Wait for this worker's share of the queue. It gets none when it is to end."""
        batch: deque[Task] = deque()
        with self._lock:
            worker.busy = False
            while not batch and not self._closed and worker.generation >= self._generation and process.alive:
                if not worker.spare:
                    if not (batch := self._share()):
                        self._has_tasks.wait()
                elif task := self._held_up():
                    self._queue.remove(task)
                    batch.extend([task] if task.wanted() else [])
                elif not self._is_jammed.wait(_SPARE_IDLE_SECONDS):
                    break
            worker.busy = True
            worker.begin_job(batch)
        return batch

    def _share(self) -> deque[Task]:
        batch: deque[Task] = deque()
        share = min(self._batch_size, -(-len(self._queue) // self._size))
        while self._queue and len(batch) < share and (not batch or _may_join(batch, self._queue[0])):
            if (task := self._queue.popleft()).wanted():
                batch.append(task)
        return batch

    def _held_up(self) -> Task | None:
        """Return the smallest input that waits, if it is small and every regular worker is at a slow job."""
        regular = [worker for worker in self._workers if not worker.spare]
        if not self._queue or len(regular) < self._size or not all(worker.slow for worker in regular):
            return None
        task = min(self._queue, key=_size_in_memory)
        return task if _size_in_memory(task) <= _SMALL_BYTES else None

    def _give_back(self, batch: deque[Task]) -> None:
        if not batch:
            return
        with self._lock:
            if not self._closed:
                self._queue.extendleft(reversed(batch))
                batch.clear()
                self._wake()
        _abandon(batch)

    def _dismiss(self, worker: Worker, batch: deque[Task]) -> None:
        with self._lock:
            worker.busy = True
            process, worker.process = worker.process, None
        ending = process.end() if process else ""
        if batch and not self._closed and not worker.blameless:
            cause, reason = worker.stopped or (Unread.CRASH, f"The scan crashed ({ending}).")
            _log.debug("a worker ended at %r. %s", batch[0].job.name, reason)
            batch[0].blame(cause, reason, worker.meter.cpu, self.ready.model)
            if batch[0].done:
                batch.popleft()
        self._give_back(batch)
        stranded: deque[Task] = deque()
        with self._lock:
            self._workers.remove(worker)
            if worker.error:
                self._retry_at = time.monotonic() + 1
                if all(other.spare for other in self._workers):
                    stranded, self._queue = self._queue, stranded
            self._wake()
        worker.started.set()
        for task in stranded:
            task.blame(Unread.CRASH, f"No worker could start: {worker.error}", 0, self.ready.model)
            if not task.done:
                task.finish()

    def _watch(self) -> None:
        """Kill workers that overrun, and start more when tasks have to wait."""
        with self._lock:
            while not self._closed:
                self._dozing = not self._queue and not any(worker.busy for worker in self._workers)
                before = time.monotonic()
                self._has_news.wait(None if self._dozing else _TICK)
                # Time in which this process was suspended is no file's fault.
                passed = 0 if self._dozing else min(time.monotonic() - before, 10 * _TICK)
                for worker in self._workers:
                    if worker.busy and worker.process:
                        worker.check(worker.process, passed)
                if not self._closed and (passed or not self._workers):
                    self._grow()
                    self._call_spare()

    def _grow(self) -> None:
        current = [worker for worker in self._workers if worker.generation >= self._generation and not worker.spare]
        if current and time.monotonic() < self._retry_at:
            return
        free = sum(not worker.busy or not worker.ready for worker in current)
        # At most doubling, because a short backlog is gone before new workers are ready.
        for _ in range(min(len(self._queue) - free, self._size - len(current), max(1, len(current) - 2 * free))):
            self._hire(Worker(self._generation, self._start))

    def _call_spare(self) -> None:
        if not self._spare or not self._held_up():
            return
        self._is_jammed.notify()
        spares = [worker for worker in self._workers if worker.spare]
        if len(spares) < self._spare and all(worker.slow for worker in spares) and time.monotonic() > self._retry_at:
            self._hire(Worker(self._generation, self._start, spare=True))


def _with_snapshot(start: Start, ready: Ready) -> Start:
    return start._replace(snapshot=start.snapshot or ready.snapshot)


def _may_join(batch: deque[Task], task: Task) -> bool:
    """A batch spares the worker a wait between jobs. Data in memory has a sender waiting, so its batches are short."""
    if _on_disk(batch[0]):
        return _on_disk(task)
    return len(batch) < _BATCH_IN_MEMORY and max(map(_size_in_memory, (batch[0], task))) <= _BATCHED_BYTES


def _on_disk(task: Task) -> bool:
    return isinstance(task.job, ScanJob) and isinstance(task.job.source, str)


def _size_in_memory(task: Task) -> float:
    job = task.job
    return len(job.source) if isinstance(job, ScanJob) and isinstance(job.source, bytes) else math.inf


def _abandon(tasks: deque[Task]) -> None:
    while tasks:
        if (task := tasks.popleft()).wanted():
            task.finish(PdfvetError("the scanner was closed before this scan finished"))
