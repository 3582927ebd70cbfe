"""A job as the scanner follows it: its results so far, and what is made of it if its worker dies."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pdfvet.errors import PdfvetError
from pdfvet.explanation import Explanation
from pdfvet.jobs import Interim, Member, ScanJob, Step, Unjudged
from pdfvet.outcome import cut_short, identify
from pdfvet.report import AttachedFile, ModelInfo, Report, Unread
from pdfvet.workers.messages import CallJob, Done


class Task:
    """One job, from the queue to its last result."""

    __slots__ = ("_interim", "_step", "container", "done", "job", "kind", "notify", "results", "unjudged", "wanted")

    def __init__(self, job: ScanJob | CallJob, notify: Callable[["Task"], None], wanted: Callable[[], bool]) -> None:
        self.job = job
        self.notify = notify  # called, in a thread of the pool, for each result and at the end
        self.wanted = wanted  # asked before the job goes to a worker
        self.results: deque[Any] = deque()
        self.unjudged: list[AttachedFile] = []
        self.kind: str | None = None
        self.container = False
        self.done = False
        self._step: Step | None = None
        self._interim: Report | None = None

    def hear(self, message: Done | Member | Step | Interim | Unjudged) -> None:
        """Take in a worker's message about this job."""
        if isinstance(message, Done):
            self.kind, self.container = message.kind, message.container
            self.finish(message.result)
        elif isinstance(message, Member):
            self._interim = None
            self._add(message.result)
        elif isinstance(message, Step):
            self._step, self._interim = message, None
            self.container |= bool(message.position)
        elif isinstance(message, Unjudged):
            self.unjudged.append(message.file)
        else:
            self._interim = message.report

    def finish(self, result: object = None) -> None:
        """End the task, with a last result if there is one."""
        if result is not None:
            self.results.append(result)
        self.done = True
        self.notify(self)

    def _add(self, result: object) -> None:
        self.results.append(result)
        self.notify(self)

    def blame(self, cause: Unread, reason: str, seconds: float, model: ModelInfo) -> None:
        """Record that the worker died `seconds` into a part. The task is not done if a container has more."""
        job, step = self.job, self._step
        if isinstance(job, CallJob):
            self.finish(PdfvetError(reason))
            return
        report = Report.unscannable(step.path if step else job.name, cause, reason, model)
        if self._interim:
            report = cut_short(self._interim, report)
        elif not (step and step.position):
            sha256, size = identify(job.source)
            report = replace(report, sha256=sha256, size=size)
        self._step = self._interim = None
        if step and step.position:
            self.job = job._replace(resume=step.position, spent=step.spent + seconds)
            self._add(Explanation(report) if job.explain else report)
        else:
            self.finish(Explanation(report) if job.explain else report)
