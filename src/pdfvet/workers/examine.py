"""One job in a worker: read the input, and put it through the pipeline."""

import gc
import os
import stat
import time
from collections.abc import Callable
from typing import BinaryIO

from pdfvet.explanation import Explanation
from pdfvet.jobs import ScanJob
from pdfvet.pdf import has_pdf_header
from pdfvet.report import Report, Unread
from pdfvet.settings import MIB
from pdfvet.unpack import identify
from pdfvet.unpack.extensions import called_pdf
from pdfvet.workers import snapshot
from pdfvet.workers.messages import Done, Ready, Start
from pdfvet.workers.sources import Unreadable, open_input

_HEAD_BYTES = 16 * MIB  # a larger file is read whole only if it is no mailbox
_SWEEP_BYTES, _SWEEP_SECONDS = 32 * MIB, 0.1


class Examiner:
    """A worker's pipeline, and the reading of its inputs."""

    def __init__(self, start: Start, emit: Callable[[object], None]) -> None:
        self._pipeline, taken = snapshot.load(start.settings, start.snapshot)
        self._pipeline.warm()
        self._limits, self._emit = start.settings.limits, emit
        self._unswept = 0
        model = self._pipeline.model
        self.ready = Ready(model.info, model.thresholds, taken)

    def run(self, job: ScanJob) -> Done:
        """Scan one input. A failure becomes an unscannable report."""
        started, size = time.monotonic(), 0
        try:
            if isinstance(job.source, bytes):
                size = len(job.source)
                return Done(*self._pipeline.walk(job, job.source, self._emit))
            with open_input(job) as file:
                status = os.fstat(file.fileno())
                if not stat.S_ISREG(status.st_mode):
                    raise OSError("it is not a regular file")
                return self._examine_file(job, file, size := status.st_size)
        except Exception as error:
            return Done(self._unread(job, self._failure(job.name, error)))
        finally:
            self._sweep(size, started)

    def _examine_file(self, job: ScanJob, file: BinaryIO, size: int) -> Done:
        fits = size <= self._limits.file_bytes
        if size > _HEAD_BYTES or not fits:
            head = file.read(_HEAD_BYTES)
            file.seek(0)
            found = identify(head)
            if head.startswith(b"From ") and not (fits and has_pdf_header(head)) and found.container:
                return Done(*self._pipeline.walk_mailbox(job, file, size, self._emit))
            if not fits:
                matters = job.named or called_pdf(job.name) or found.is_pdf or found.container
                return Done(self._unread(job, Unreadable.too_large(job.name, self._limits, size)) if matters else None)
        return Done(*self._pipeline.walk(job, file.read(), self._emit))

    def _sweep(self, size: int, started: float) -> None:
        """Python collects garbage by the count of objects, so a few large ones could use up the next file's memory."""
        self._unswept += size if size > _SWEEP_BYTES // 8 else 0
        if self._unswept > _SWEEP_BYTES or time.monotonic() - started > _SWEEP_SECONDS:
            self._unswept = 0
            gc.collect()

    def _failure(self, path: str, error: Exception) -> Unreadable:
        if isinstance(error, OSError):
            return Unreadable.of(path, error)
        if isinstance(error, MemoryError):
            limit = self._limits.memory_bytes // MIB
            return Unreadable(path, Unread.LIMIT, f"The scan was stopped at the memory limit of {limit} MiB.")
        return Unreadable(path, Unread.CRASH, f"The scan crashed ({repr(error)[:200]}).")

    def _unread(self, job: ScanJob, part: Unreadable) -> Report | Explanation:
        report = Report.unscannable(part.name, part.cause, part.reason, self.ready.model, size=part.size)
        return Explanation(report) if job.explain else report
