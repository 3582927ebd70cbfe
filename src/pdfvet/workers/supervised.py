"""One worker as the pool sees it: the batch in its hands, and the limits that it is held to."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from pdfvet.errors import PdfvetError
from pdfvet.jobs import Step
from pdfvet.report import Unread
from pdfvet.settings import MIB
from pdfvet.workers.confinement import Confinement
from pdfvet.workers.messages import BATCH_SECONDS, GRACE_SECONDS, CallJob, Done, Pause, Ready, Start
from pdfvet.workers.meter import Meter
from pdfvet.workers.process import WorkerProcess
from pdfvet.workers.task import Task

GiveBack = Callable[[deque[Task]], None]

_log = logging.getLogger(__name__)
_START_SECONDS = 60
_SLOW_JOB_SECONDS = BATCH_SECONDS + 0.15
_LOOK_SECONDS = 0.1
_UNMEASURED_SECONDS = 0.15  # a job that ends sooner is not worth a look at the memory
_NAP_PER_JOB, _SHORTEST_NAP, _LONGEST_NAP = 0.00015, 0.001, 0.02


class Worker:
    """Its own thread calls `greet` and `run`, and the watchdog calls `check`."""

    def __init__(self, generation: int, start: Start, *, spare: bool = False) -> None:
        self.generation, self.start, self.spare = generation, start, spare
        self.process: WorkerProcess | None = None
        self.thread: threading.Thread | None = None
        self.started = threading.Event()
        self.ready: Ready | None = None
        self.confinement = Confinement()
        self.error: PdfvetError | None = None
        self.busy = True  # starting, or at a batch
        self.meter = Meter(_START_SECONDS)
        self.stopped: tuple[Unread, str] | None = None  # why the scanner killed it
        self.blameless = False  # the job that overran was finished after all, so the next is not at fault
        self._job_meter = Meter(_START_SECONDS)  # for all the parts of a job

    @property
    def slow(self) -> bool:
        """Whether the job in hand has taken long, and so may take much longer."""
        return self.busy and self.ready is not None and self._job_meter.cpu > _SLOW_JOB_SECONDS

    def greet(self, process: WorkerProcess) -> None:
        """Wait until the process is ready for jobs."""
        process.greet()
        while (messages := process.receive()) == []:
            continue
        match messages:
            case [Ready() as ready]:
                self.ready, self.confinement = ready, process.confinement
                self.started.set()
                return
            case [Done(error)]:
                raise error
        cause = self.stopped[1] if self.stopped else "Set PDFVET_DEBUG=1 to see why."
        raise PdfvetError(f"a worker died as it started. {cause}")

    def await_start(self) -> Ready:
        """For another thread: wait until `greet` is through."""
        self.started.wait()
        if self.ready is None:
            raise self.error or PdfvetError("a worker died as it started")
        return self.ready

    def begin_job(self, batch: deque[Task]) -> None:
        job = batch[0].job if batch else None
        seconds = job.seconds if isinstance(job, CallJob) else None
        allowed = (seconds or self.start.settings.limits.seconds) + GRACE_SECONDS
        self.meter, self._job_meter = Meter(allowed), Meter(allowed)

    def run(self, process: WorkerProcess, batch: deque[Task], give_back: GiveBack) -> bool:
        """Remove tasks from the batch as they are done. Tell whether the worker lives."""
        try:
            owed = process.send([task.job for task in batch])
        except OSError:
            return False
        try:
            return self._follow(process, batch, owed, give_back)
        except Exception as error:  # a file may have taken the worker over
            _log.debug("worker %d sent a bad reply: %r", process.pid, error)
            self.stopped = Unread.CRASH, "The scan crashed (its reply could not be read)."
            return False

    def check(self, process: WorkerProcess, passed: float) -> None:
        """Kill the worker if it is past a limit."""
        meter, memory = self.meter, self.start.settings.limits.memory_bytes
        reading = process.cpu_seconds()
        for each in (meter, self._job_meter):
            each.advance(reading, passed)
        if reason := meter.overrun:
            self.stopped = Unread.LIMIT, reason
        elif self.ready and self._job_meter.wall > _UNMEASURED_SECONDS and process.resident_bytes() > memory:
            self.stopped = Unread.LIMIT, f"The scan was stopped at the memory limit of {memory // MIB} MiB."
        if self.stopped:
            process.kill()

    def _follow(self, process: WorkerProcess, batch: deque[Task], owed: int, give_back: GiveBack) -> bool:
        while owed > 0:
            has_rest = len(batch) > 1 and process.roomy
            was_slow = has_rest and self.slow
            messages = process.receive(_LOOK_SECONDS if has_rest else None)
            if messages is None:
                return False
            for message in messages:
                if isinstance(message, Pause):
                    return not self.stopped
                if isinstance(message, Step):
                    self.meter = Meter(message.seconds + GRACE_SECONDS)
                batch[0].hear(message)
                if isinstance(message, Done):
                    batch.popleft()
                    owed -= 1
                    self.blameless = self.stopped is not None
                    self.begin_job(batch)
            # After a job this slow the worker is sure to pause, so others can have the rest at once.
            if was_slow and self.slow and process.is_heard_out and batch:
                first = batch.popleft()
                give_back(batch)
                batch.append(first)
            # Waking for each result would cost a tenth of the time of a scan.
            if messages and process.roomy and (nap := len(batch) * _NAP_PER_JOB) > _SHORTEST_NAP:
                time.sleep(min(nap, _LONGEST_NAP))
        return not self.stopped
