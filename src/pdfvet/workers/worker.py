"""The life of a worker process: confine itself, load the pipeline, and take batches of jobs from standard input."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable
from typing import NoReturn

from pdfvet.errors import PdfvetError
from pdfvet.jobs import ScanJob, Step
from pdfvet.memory import reuse_freed_memory
from pdfvet.settings import Settings
from pdfvet.workers.messages import CallJob, Done, Pause, send

_BATCH_SECONDS = 0.25
_PR_SET_PDEATHSIG = 1
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def main() -> NoReturn:
    try:
        _serve()
    except (EOFError, BrokenPipeError):
        pass  # the scanner has gone
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    os._exit(0)


def _serve() -> None:
    # Native libraries print to standard output, so the messages move to descriptors of their own.
    jobs, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    settings: Settings = pickle.load(jobs)
    _confine()

    def emit(message: object) -> None:
        send(results, message)
        if isinstance(message, Step):
            _set_alarm(message.seconds)

    gc.disable()  # imports make many objects and no garbage
    try:
        from pdfvet.workers.examine import Examiner

        examiner = Examiner(settings, emit)
        _limit_memory(settings.limits.memory_bytes)
    except Exception as error:
        cause = error if isinstance(error, PdfvetError) else PdfvetError(f"a worker could not start: {error!r}")
        emit(Done(cause))
        return
    reuse_freed_memory()
    gc.freeze()
    gc.set_threshold(20_000)  # parsing makes many objects and few cycles
    gc.enable()
    emit(examiner.ready)
    while True:
        _run_batch(pickle.load(jobs), examiner.run, emit, settings.limits.seconds)


def _run_batch(
    batch: list[ScanJob | CallJob], run: Callable[[ScanJob], Done], emit: Callable[[object], None], seconds: float
) -> None:
    pause_at = time.monotonic() + _BATCH_SECONDS
    for index, job in enumerate(batch):
        if index and time.monotonic() > pause_at:
            emit(Pause())
            break
        _set_alarm(seconds)
        emit(_call(job) if isinstance(job, CallJob) else run(job))
    faulthandler.cancel_dump_traceback_later()


def _call(job: CallJob) -> Done:
    try:
        return Done(job.function(*job.arguments))
    except PdfvetError as error:
        return Done(error)
    except MemoryError:
        return Done(PdfvetError("the work needed more than the memory limit"))
    except Exception as error:
        return Done(PdfvetError(f"the work failed: {error!r}"))


def _confine() -> None:
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))
    # Only the scanner ends a worker, so that a server can finish the scans in hand.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _limit_memory(size: int) -> None:
    """Make allocations fail at the limit where the system can. The scanner also watches every worker's memory."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # Not RLIMIT_AS: PDFium and YARA reserve gigabytes of addresses that they never use.
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (size if soft < 0 else min(size, soft), hard))


def _set_alarm(seconds: float) -> None:
    """Where the system doesn't kill orphans, see to it that one which hangs still ends."""
    if sys.platform != "linux":
        faulthandler.dump_traceback_later(2 * seconds + 5, exit=True, file=2)
