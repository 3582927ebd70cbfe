"""Worker processes under limits on time and memory. Each has a thread that feeds it and hears it."""

import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from pdfvet.errors import PdfvetError
from pdfvet.jobs import ScanJob, Step
from pdfvet.report import Unread
from pdfvet.settings import MIB, Settings
from pdfvet.workers.messages import GRACE_SECONDS, Done, Pause, Ready
from pdfvet.workers.process import WorkerProcess
from pdfvet.workers.task import Task

BATCH_SIZE = 256
_TICK = 0.05
_START_SECONDS = 120
_NAP_PER_JOB, _SHORTEST_NAP, _LONGEST_NAP = 0.00015, 0.001, 0.02


@dataclass(eq=False)
class _Worker:
    generation: int
    settings: Settings
    process: WorkerProcess | None = None
    thread: threading.Thread = field(init=False)
    started: threading.Event = field(default_factory=threading.Event)
    ready: Ready | None = None
    error: PdfvetError | None = None
    busy: bool = True  # starting, or at a batch
    allowed: float = _START_SECONDS  # for the part in hand
    elapsed: float = 0
    overrun: tuple[Unread, str] | None = None  # why the watchdog killed it
    blameless: bool = False  # the job that overran was finished after all, so the next is not at fault


class Pool:
    def __init__(self, settings: Settings, size: int, warm: int, *, fork: bool) -> None:
        self._settings, self._size, self._warm = settings, size, warm
        self._lock = threading.RLock()
        self._has_tasks, self._has_news = threading.Condition(self._lock), threading.Condition(self._lock)
        self._queue: deque[Task] = deque()
        self._workers: list[_Worker] = []
        self._generation = 0
        self._closed = self._dozing = False
        self._retry_at = 0.0
        self._reloading = threading.Lock()
        try:
            # Every fork comes before the first thread.
            self._workers += [_Worker(0, settings, WorkerProcess(fork=True) if fork else None) for _ in range(warm)]
            first = self._workers[0]
            for worker in list(self._workers):
                self._start(worker)
            threading.Thread(target=self._watch, name="pdfvet-watchdog", daemon=True).start()
            self.ready = _await_start(first)
        except BaseException:
            self.close()
            raise

    @property
    def pids(self) -> tuple[int, ...]:
        with self._lock:
            return tuple(worker.process.pid for worker in self._workers if worker.process)

    def add(self, tasks: Iterable[Task]) -> None:
        with self._lock:
            if self._closed:
                raise PdfvetError("the scanner is closed")
            self._queue.extend(tasks)
            self._wake()

    def reload(self, settings: Settings) -> None:
        """Replace the workers, each when it has finished its batch, if a new one can start."""
        with self._reloading:
            with self._lock:
                self.add(())
                worker = self._hire(self._generation + 1, settings)
            ready = _await_start(worker)
            with self._lock:
                self.ready, self._generation, self._settings = ready, worker.generation, settings
                for _ in range(self._warm - 1):
                    self._hire(self._generation)
                self._has_tasks.notify_all()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            workers, tasks, self._queue = list(self._workers), self._queue, deque()
            for worker in workers:
                if worker.process:
                    worker.process.kill()
            self._has_tasks.notify_all()
            self._has_news.notify_all()
        _abandon(tasks)
        for worker in workers:
            with suppress(RuntimeError, AttributeError):  # its own thread, or one that never started
                worker.thread.join(5)

    def _wake(self) -> None:
        self._has_tasks.notify(len(self._queue))
        if self._dozing:
            self._has_news.notify()

    def _hire(self, generation: int, settings: Settings | None = None) -> _Worker:
        worker = _Worker(generation, settings or self._settings)
        self._workers.append(worker)
        self._start(worker)
        self._wake()
        return worker

    def _start(self, worker: _Worker) -> None:
        worker.thread = threading.Thread(target=self._supervise, args=(worker,), name="pdfvet-worker", daemon=True)
        worker.thread.start()

    def _supervise(self, worker: _Worker) -> None:
        batch: deque[Task] = deque()
        try:
            process = self._greet(worker)
            while (batch := self._take(worker, process)) and self._run(worker, process, batch):
                self._give_back(batch)
        except (OSError, PdfvetError) as error:
            worker.error = error if isinstance(error, PdfvetError) else PdfvetError(f"cannot start a worker: {error}")
        finally:
            self._dismiss(worker, batch)

    def _greet(self, worker: _Worker) -> WorkerProcess:
        process = worker.process or WorkerProcess(fork=False)
        with self._lock:
            worker.process = process
            if self._closed:
                raise PdfvetError("the scanner is closed")
        process.send(worker.settings)
        match process.receive():
            case [Ready() as ready]:
                worker.ready = ready
                worker.started.set()
                return process
            case [Done(error)]:
                raise error
        cause = worker.overrun[1] if worker.overrun else "Set PDFVET_DEBUG=1 to see why."
        raise PdfvetError(f"a worker died as it started. {cause}")

    def _take(self, worker: _Worker, process: WorkerProcess) -> deque[Task]:
        """Wait for this worker's share of the queue. It gets none when it is to end."""
        batch: deque[Task] = deque()
        with self._lock:
            worker.busy = False
            while not batch and not self._closed and worker.generation >= self._generation and process.alive:
                share = min(BATCH_SIZE, -(-len(self._queue) // self._size))
                # Data in memory goes alone: its sender is waiting, and it must not queue behind a hostile file.
                while self._queue and len(batch) < share and (not batch or _on_disk(batch[0], self._queue[0])):
                    if (task := self._queue.popleft()).wanted():
                        batch.append(task)
                if not batch:
                    self._has_tasks.wait()
            worker.busy = True
            self._begin_part(worker, self._settings.limits.seconds + GRACE_SECONDS)
        return batch

    def _run(self, worker: _Worker, process: WorkerProcess, batch: deque[Task]) -> bool:
        """Remove tasks from the batch as they are done. Tell whether the worker lives."""
        try:
            process.send([task.job for task in batch])
        except OSError:
            return False
        while messages := process.receive():
            for message in messages:
                if isinstance(message, Pause):
                    return not worker.overrun
                if isinstance(message, Step):
                    self._begin_part(worker, message.seconds + GRACE_SECONDS)
                elif isinstance(message, Done):
                    worker.blameless = worker.overrun is not None
                    self._begin_part(worker, self._settings.limits.seconds + GRACE_SECONDS)
                (batch.popleft() if isinstance(message, Done) else batch[0]).hear(message)
            if not batch:
                return not worker.overrun
            # Waking for each result would cost a tenth of the time of a scan.
            if process.roomy and (nap := len(batch) * _NAP_PER_JOB) > _SHORTEST_NAP:
                time.sleep(min(nap, _LONGEST_NAP))
        return False

    @staticmethod
    def _begin_part(worker: _Worker, seconds: float) -> None:
        worker.elapsed, worker.allowed = 0, seconds

    def _give_back(self, batch: deque[Task]) -> None:
        if not batch:
            return
        with self._lock:
            if not self._closed:
                self._queue.extendleft(reversed(batch))
                batch.clear()
                self._wake()
        _abandon(batch)

    def _dismiss(self, worker: _Worker, batch: deque[Task]) -> None:
        with self._lock:
            worker.busy = True
            process, worker.process = worker.process, None
        ending = process.end() if process else ""
        if batch and not self._closed and not worker.blameless:
            cause, reason = worker.overrun or (Unread.CRASH, f"The scan crashed ({ending}).")
            batch[0].blame(cause, reason, worker.elapsed, self.ready.model)
            if batch[0].done:
                batch.popleft()
        self._give_back(batch)
        stranded: deque[Task] = deque()
        with self._lock:
            self._workers.remove(worker)
            if worker.error:
                self._retry_at = time.monotonic() + 1
                if not self._workers:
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
                        self._check(worker, worker.process, passed)
                if not self._closed and (passed or not self._workers):
                    self._grow()

    def _check(self, worker: _Worker, process: WorkerProcess, passed: float) -> None:
        limits = self._settings.limits
        worker.elapsed += passed
        if worker.elapsed > worker.allowed:
            worker.overrun = Unread.LIMIT, f"The scan was stopped at the time limit of {limits.seconds:g} seconds."
        elif worker.ready and worker.elapsed > 3 * _TICK and process.resident_bytes() > limits.memory_bytes:
            worker.overrun = (
                Unread.LIMIT,
                f"The scan was stopped at the memory limit of {limits.memory_bytes // MIB} MiB.",
            )
        if worker.overrun:
            process.kill()

    def _grow(self) -> None:
        current = [worker for worker in self._workers if worker.generation >= self._generation]
        if current and time.monotonic() < self._retry_at:
            return
        spare = sum(not worker.busy or not worker.ready for worker in current)
        # At most doubling, because a short backlog is gone before new workers are ready.
        for _ in range(min(len(self._queue) - spare, self._size - len(current), max(1, len(current) - 2 * spare))):
            self._hire(self._generation)


def _await_start(worker: _Worker) -> Ready:
    worker.started.wait()
    if worker.ready is None:
        raise worker.error or PdfvetError("a worker died as it started")
    return worker.ready


def _on_disk(*tasks: Task) -> bool:
    return all(isinstance(task.job, ScanJob) and isinstance(task.job.source, str) for task in tasks)


def _abandon(tasks: deque[Task]) -> None:
    while tasks:
        if (task := tasks.popleft()).wanted():
            task.finish(PdfvetError("the scanner was closed before this scan finished"))
