"""A file's way through a scan, in the calling process. `pdfvet.Scanner` runs it in confined workers."""

from collections.abc import Callable, Sequence
from typing import BinaryIO

from pdfvet.explanation import Explanation
from pdfvet.jobs import Member, ScanJob, Unjudged, Walked
from pdfvet.judge.user_rules import UserRules
from pdfvet.models import load_model
from pdfvet.outcome import Outcome
from pdfvet.pipeline.deep import deep_positions
from pdfvet.pipeline.dossier import FEATURES_AND_MARKS, Bench
from pdfvet.pipeline.walk import Walk
from pdfvet.report import Report
from pdfvet.settings import Settings

Emit = Callable[[object], None]


class Pipeline:
    """The settings, model and rules, loaded once for many scans."""

    def __init__(self, settings: Settings, *, deep: bool = False) -> None:
        self.settings = settings
        self.model = load_model(settings.system, settings.model)
        positions = deep_positions(self.model.further) if deep or self.model.further else None
        self._bench = Bench(settings, self.model, UserRules(settings), positions)

    def warm(self) -> None:
        """Compile now what every scan needs."""
        FEATURES_AND_MARKS.ends(b"%PDF-")

    def walk(self, job: ScanJob, data: bytes, emit: Emit) -> Walked:
        """Go through one input. `emit` is given the events of `pdfvet.jobs`."""
        return Walk(job, len(data), self._bench, emit).input(data)

    def walk_mailbox(self, job: ScanJob, file: BinaryIO, size: int, emit: Emit) -> Walked:
        """Do as `walk`, for a mailbox that is too large to hold in memory."""
        return Walk(job, size, self._bench, emit).mailbox(file)

    def outcome(self, data: bytes, path: str, *, passwords: Sequence[str] = (), explain: bool = False) -> Outcome:
        job, events = ScanJob(path, data, explain=explain, passwords=tuple(passwords)), list[object]()
        end = self.walk(job, data, events.append)
        results = [event.result for event in events if isinstance(event, Member)] + list(filter(None, [end.result]))
        unjudged = [event.file for event in events if isinstance(event, Unjudged)]
        return Outcome.of(job, results, unjudged, end.kind, end.container, self.model.info)

    def scan(self, data: bytes, path: str, *, passwords: Sequence[str] = ()) -> Report:
        return self.outcome(data, path, passwords=passwords).report

    def explain(self, data: bytes, path: str, *, passwords: Sequence[str] = ()) -> Explanation:
        return self.outcome(data, path, passwords=passwords, explain=True).explanation
