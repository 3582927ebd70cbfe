"""What a walk gives out: its reports, and the steps by which a crash or hang costs only the member at hand."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from pdfvet.explanation import Explanation
from pdfvet.jobs import Interim, Member, ScanJob, Step, Unjudged, Walked
from pdfvet.judge.case import Case
from pdfvet.judge.summing_up import sum_up
from pdfvet.limits import Budget
from pdfvet.pipeline.dossier import Bench, Dossier
from pdfvet.pipeline.place import Place
from pdfvet.report import AttachedFile, Location, Report, Verdict

_SHOWN_BYTES = 64 << 20  # of the clean members that are kept, to draw their pages
_log = logging.getLogger(__name__)


class Results:
    def __init__(self, job: ScanJob, bench: Bench, emit: Callable[[object], None]) -> None:
        self.count = 0  # of the PDFs that were read, at any depth, and of the files that could not be
        self.harm: Counter[str] = Counter()  # the ids of their findings
        self._job, self._bench, self._emit = job, bench, emit
        self._own: Report | Explanation | None = None
        self._held: list[Report] = []
        self._pdf_paths: set[str] = set()
        self._has_stepped = self._has_members = False
        self._shown_bytes = 0

    def step(self, place: Place, budget: Budget) -> None:
        """Announce a piece of work. An input that is one PDF of ordinary size needs no announcement."""
        seconds = budget.seconds_left
        if not place.dossier and (place.position or seconds > budget.limits.seconds):
            self._has_stepped = True
            self._emit(Step(place.position, place.path, budget.seconds_for_a_step, budget.spent))

    def done_before(self, place: Place) -> bool:
        """Tell whether a worker that has since died got past this place."""
        position, resume = place.position, self._job.resume
        if place.dossier or not resume:
            return False
        return position <= resume and (position == resume or position != resume[: len(position)])

    def is_unwanted(self, place: Place) -> bool:
        """Tell whether the job asks for one member, and this place is neither in it nor on the way to it."""
        if not self._job.member or place.dossier:
            return False
        member, path = f"{self._job.member}!", f"{place.path}!"
        return not (member.startswith(path) or path.startswith(member))

    def resumes_in(self, place: Place) -> bool:
        return bool(self._job.resume) and self._job.resume[: len(place.position)] == place.position

    def interim(self, dossier: Dossier, *, is_last: bool = False) -> None:
        """Give out the findings so far, before work that a hostile file could crash."""
        # In a portfolio, only each time that the count of PDFs has doubled: else this would take quadratic time.
        if (is_last or len(dossier.subjects).bit_count() == 1) and dossier.is_notable:
            self._emit(Interim(dossier.interim()))

    def pdf(self, dossier: Dossier, place: Place, first: int) -> None:
        """Count a PDF, whose subjects begin at `first`, and report it unless it is inside another."""
        self.count += 1
        if place.dossier:
            self.harm.update(found.id for subject in dossier.subjects[first:] for found in subject.case.findings)
            return
        self._pdf_paths.add(place.path)
        self._give(self._lightened(dossier.explanation()) if self._job.explain else dossier.report(), place)

    def was_pdf(self, place: Place) -> bool:
        return place.path in self._pdf_paths

    def unjudged(self, place: Place, file: AttachedFile, kind: str) -> None:
        self._emit(Unjudged(replace(file, name=place.path[len(self._job.name) + 1 :], kind=kind)))

    def other(self, place: Place, kind: str, data: bytes | None, budget: Budget) -> None:
        """Report a file outside any PDF, if it is harmful in itself or a part of it went unread."""
        case, gaps = Case(None, self._bench.rules, budget), budget.take_gaps()
        # An input that is no PDF is not pdfvet's to judge, unless it would pass for the PDFs that it holds.
        if (place.position or self.count) and not self._bench.settings.model_only and kind != "closed-archive":
            case.judge_file(place.names if place.position else (), kind, Location())
        if not gaps and not case.findings:
            return
        digest = hashlib.sha256(data).hexdigest() if data is not None and (data or not place.position) else None
        path = f"{place.path}!({kind})" if self.was_pdf(place) else place.path
        size = len(data or b"") if digest else None
        base = Report(path, digest, size, Verdict.CLEAN, "", False, self._bench.model.info, kind=kind, mail=place.mail)
        report = self._bench.rules.policy.apply(sum_up(base, [case], gaps))
        if gaps or self.count or self._job.named or self._job.resume:
            self.count += bool(gaps)
            self._give(Explanation(report) if self._job.explain else report, place)
        else:  # what is found in a folder and holds no PDF is skipped
            self._held.append(report)

    def end(self, kind: str, is_bundle: bool) -> Walked:
        return Walked(self._own, kind, is_bundle or self._has_members)

    def _lightened(self, explanation: Explanation) -> Explanation:
        """Keep the explanations of a large mailbox from holding all of it."""
        is_full = self._shown_bytes > _SHOWN_BYTES and isinstance(self._job.source, str)
        if is_full and not explanation.report.verdict.flagged:
            return replace(explanation, documents=tuple(replace(each, data=b"") for each in explanation.documents))
        self._shown_bytes += explanation.report.size or 0
        return explanation

    def _give(self, result: Report | Explanation, place: Place) -> None:
        held, self._held = self._held, []
        for each in held:
            self._emit(Member(Explanation(each) if self._job.explain else each))
        report = result.report if isinstance(result, Explanation) else result
        _log.debug("%s: %s", report.path, report.verdict.value)
        self.harm.update(found.id for found in report.findings)
        self._has_members |= bool(place.position)
        if self._has_stepped or self._own:
            self._emit(Member(result))
        else:
            self._own = result
