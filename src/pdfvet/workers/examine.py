"""One job in a worker: read the input, find the PDFs in it, and put each through the pipeline."""

import gc
import hashlib
import os
import stat
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from pdfvet.pdf import has_pdf_header, is_pdf
from pdfvet.pipeline import Pipeline
from pdfvet.report import Explanation, Report, Unread
from pdfvet.settings import MIB, Settings
from pdfvet.unpack.kinds import ZIP, ends_in_zip, kind_of
from pdfvet.workers.messages import Done, Interim, Ready, ScanJob
from pdfvet.workers.sources import Unreadable, called_pdf, open_without_waiting

if TYPE_CHECKING:
    from pdfvet.workers.walk import Walk

_HEAD_BYTES = 16 * MIB  # a larger file is read whole only if it is no mailbox
_SWEEP_BYTES, _SWEEP_SECONDS = 32 * MIB, 0.1


class Examiner:
    def __init__(self, settings: Settings, emit: Callable[[object], None]) -> None:
        self._pipeline = Pipeline(settings)
        self._pipeline.warm()
        self._settings, self._limits, self._emit = settings, settings.limits, emit
        self._unswept = 0
        model = self._pipeline.model
        self.ready = Ready(model.info, model.thresholds)

    def run(self, job: ScanJob) -> Done:
        started = time.monotonic()
        try:
            if isinstance(job.source, bytes):
                return self._examine(job, job.source)
            return self._examine_file(job, job.source)
        except Exception as error:
            return Done(self._unread(job, self._failure(job.name, error)))
        finally:
            self._sweep(0, started)

    def _examine_file(self, job: ScanJob, path: str) -> Done:
        with open(path, "rb", buffering=0, opener=open_without_waiting) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise OSError("it is not a regular file")
            if status.st_size <= min(_HEAD_BYTES, self._limits.file_bytes):
                return self._examine(job, file.read())
            head = file.read(_HEAD_BYTES)
            file.seek(0)
            fits = status.st_size <= self._limits.file_bytes
            if head.startswith(b"From ") and not (fits and has_pdf_header(head)) and kind_of(head):
                self._walk(job, status.st_size).mailbox(file)
                return Done(container=True)
            if fits:
                return self._examine(job, file.read())
        if job.named or called_pdf(job.name) or is_pdf(head) or kind_of(head):
            return Done(self._unread(job, Unreadable.too_large(job.name, self._limits, status.st_size)))
        return Done()

    def _examine(self, job: ScanJob, data: bytes) -> Done:
        if (kind := kind_of(data)) or ends_in_zip(data):
            return Done(container=self._walk(job, len(data)).container(data, kind or ZIP))
        if job.named or called_pdf(job.name) or is_pdf(data):
            return Done(self._scan(job, job.name, data))
        return Done()

    def _walk(self, job: ScanJob, size: int) -> "Walk":
        from pdfvet.workers.walk import Walk

        return Walk(job, size, self._settings, self.ready.model, partial(self._scan, job), self._emit)

    def _scan(self, job: ScanJob, path: str, data: bytes, passwords: Sequence[str] = ()) -> Report | Explanation:
        started = time.monotonic()
        try:
            if job.explain:
                return self._pipeline.explain(data, path, passwords=passwords)
            return self._pipeline.scan(data, path, passwords=passwords, interim=self._keep)
        except Exception as error:
            failure = self._failure(path, error)._replace(size=len(data))
        finally:
            self._sweep(len(data), started)
        return self._unread(job, failure, hashlib.sha256(data).hexdigest())

    def _sweep(self, size: int, started: float) -> None:
        """Python collects garbage by the count of objects, so a few large ones could use up the next file's memory."""
        self._unswept += size if size > _SWEEP_BYTES // 8 else 0
        if self._unswept > _SWEEP_BYTES or time.monotonic() - started > _SWEEP_SECONDS:
            self._unswept = 0
            gc.collect()

    def _keep(self, report: Report) -> None:
        self._emit(Interim(report))

    def _failure(self, path: str, error: Exception) -> Unreadable:
        if isinstance(error, OSError):
            return Unreadable.of(path, error)
        if isinstance(error, MemoryError):
            limit = self._limits.memory_bytes // MIB
            return Unreadable(path, Unread.LIMIT, f"The scan was stopped at the memory limit of {limit} MiB.")
        return Unreadable(path, Unread.CRASH, f"The scan crashed ({repr(error)[:200]}).")

    def _unread(self, job: ScanJob, part: Unreadable, sha256: str | None = None) -> Report | Explanation:
        report = Report.unscannable(part.name, part.cause, part.reason, self.ready.model, sha256, part.size)
        return Explanation(report) if job.explain else report
