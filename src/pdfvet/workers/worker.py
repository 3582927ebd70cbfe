"""The life of a worker process: load the pipeline, confine itself, and take batches of jobs from standard input."""

import faulthandler
import gc
import logging
import os
import pickle
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.machinery import SourceFileLoader
from typing import NoReturn

from pdfvet.errors import PdfvetError
from pdfvet.jobs import ScanJob, Step
from pdfvet.memory import reuse_freed_memory
from pdfvet.workers.confinement import Confinement, confine, forget_environment
from pdfvet.workers.handover import Job, taken_over
from pdfvet.workers.messages import BATCH_SECONDS, CallJob, Confined, Done, Logged, Pause, Start, Uncached
from pdfvet.workers.meter import longest_wait
from pdfvet.workers.replies import send

Emit = Callable[[object], None]

_PR_SET_PDEATHSIG = 1
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def main() -> NoReturn:
    """Serve until the scanner goes, and then end the process."""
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
    library_path = os.environ.get("LD_LIBRARY_PATH", "")
    _detach()
    gc.disable()  # imports make many objects and no garbage
    with suppress(Exception):  # before the scanner is ready to be told of a failure; it comes again below
        import_module("pdfvet.workers.examine")
    start: Start = pickle.load(jobs)
    channel = None if start.channel is None else socket.socket(fileno=start.channel)
    limits = start.settings.limits

    def emit(message: object) -> None:
        send(results, message)
        if isinstance(message, Step):
            _set_alarm(message.seconds)

    _forward_log(emit, start.verbose)
    try:
        from pdfvet.workers.examine import Examiner

        examiner = Examiner(start, emit)
        for module in start.modules:
            import_module(module)
        _limit_memory(limits.memory_bytes)
        granted, code = confine(library_path) if start.settings.confine else (Confinement(), ())
    except Exception as error:
        cause = error if isinstance(error, PdfvetError) else PdfvetError(f"a worker could not start: {error!r}")
        emit(Done(cause))
        return
    if granted.landlock or granted.seccomp:
        _ask_for_bytecode(emit)
    reuse_freed_memory()
    gc.freeze()
    gc.set_threshold(20_000)  # parsing makes many objects and few cycles
    gc.enable()
    emit(Confined(granted, code))
    emit(examiner.ready)
    while True:
        with taken_over(pickle.load(jobs), channel) as batch:
            _run_batch(batch, examiner.run, emit, limits.seconds)
        del batch  # which may hold a large upload


def _run_batch(batch: list[Job], run: Callable[[ScanJob], Done], emit: Emit, seconds: float) -> None:
    pause_at = time.monotonic() + BATCH_SECONDS
    for index, job in enumerate(batch):
        if index and time.monotonic() > pause_at:
            emit(Pause())
            break
        if isinstance(job, CallJob):
            _set_alarm(job.seconds or seconds)
            _call(job, emit)
        else:
            _set_alarm(seconds)
            emit(run(job))
    if sys.platform != "linux":
        faulthandler.cancel_dump_traceback_later()


def _call(job: CallJob, emit: Emit) -> None:
    try:
        emit(Done(job.function(*job.arguments)))
    except PdfvetError as error:
        emit(Done(error))
    except MemoryError:
        emit(Done(PdfvetError("the work needed more than the memory limit")))
    except Exception as error:
        emit(Done(PdfvetError(f"the work failed: {error!r}")))


def _detach() -> None:
    forget_environment()
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))
    # Only the scanner ends a worker, so that a server can finish the scans in hand.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


class _Forwarder(logging.Handler):
    def __init__(self, send_message: Emit) -> None:
        super().__init__()
        self._send_message = send_message

    def emit(self, record: logging.LogRecord) -> None:
        self._send_message(Logged(self.format(record)))


def _forward_log(emit: Emit, verbose: bool) -> None:
    logger = logging.getLogger("pdfvet")
    logger.handlers, logger.propagate = [_Forwarder(emit)], False
    logger.setLevel(logging.DEBUG if verbose else logging.CRITICAL)


def _ask_for_bytecode(emit: Emit) -> None:
    """Have the scanner write the .pyc files that Python no longer can, or each start would compile the same again."""

    def ask(loader: SourceFileLoader, *_: object, **__: object) -> None:
        emit(Uncached(loader.path))

    SourceFileLoader.set_data = ask  # type: ignore[assignment, method-assign]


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
        faulthandler.dump_traceback_later(longest_wait(seconds + 1), exit=True, file=2)
