"""All that was found in one input, and its summary as one report."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pdfvet.explanation import Explanation
from pdfvet.jobs import ScanJob
from pdfvet.report import AttachedFile, Indicators, ModelInfo, Report, Severity, Unread, Verdict

_HASHED_BYTES = 1 << 30  # this runs outside the workers and their time limit


@dataclass(frozen=True, slots=True)
class Outcome:
    """All that was found in one input."""

    report: Report  # for the input as a whole; of a container, the worst member's verdict with everyone's findings
    reports: tuple[Report, ...]  # of each PDF, each harmful member and each unreadable part
    container: bool = False
    explanations: tuple[Explanation, ...] = ()  # if they were asked for, one for each of `reports`

    @property
    def holds_pdf(self) -> bool:
        """False only if the input was read whole and has no PDF in it."""
        unread = (found.id for each in self.reports for found in each.findings if found.severity is Severity.UNREAD)
        return any(report.kind == "pdf" for report in self.reports) or any(cause != Unread.NOT_PDF for cause in unread)

    @property
    def explanation(self) -> Explanation:
        """That of the worst member."""
        worst = (each for each in self.explanations if each.report.verdict is self.report.verdict)
        return next(worst, Explanation(self.report))

    @classmethod
    def of(
        cls,
        job: ScanJob,
        results: Sequence[Report | Explanation],
        unjudged: Sequence[AttachedFile],
        kind: str | None,
        container: bool,
        model: ModelInfo,
    ) -> Self:
        """Sum up what a walk gave out."""
        reports = tuple(result.report if isinstance(result, Explanation) else result for result in results)
        explanations = tuple(result for result in results if isinstance(result, Explanation))
        if len(reports) == 1 and reports[0].path == job.name and not unjudged:
            return cls(reports[0], reports, container, explanations)
        whole = replace(_combine(job, reports, model), kind=kind, unjudged=tuple(dict.fromkeys(unjudged)))
        return cls(whole, reports, container, explanations)


def _combine(job: ScanJob, reports: Sequence[Report], model: ModelInfo) -> Report:
    sha256, size = identify(job.source)
    if not reports:
        return Report.unscannable(job.name, Unread.NOT_PDF, "The file holds no PDF.", model, sha256, size)
    verdict = Verdict.worst(report.verdict for report in reports)
    worst = next(report for report in reports if report.verdict is verdict)
    member = _member(job, worst)
    return replace(
        worst,
        path=job.name,
        sha256=sha256,
        size=size,
        reason=f"{member}: {worst.reason}" if member else worst.reason,
        evasive=any(report.evasive for report in reports) or worst.evasive,
        findings=tuple(
            replace(finding, where=finding.where.within(_member(job, report)))
            for report in reports
            for finding in report.findings
        ),
        indicators=Indicators.union(report.indicators for report in reports),
    )


def cut_short(partial: Report, failure: Report) -> Report:
    """Add the cause that ended a scan early to what it had found by then."""
    leading = partial if partial.verdict.flagged else failure
    verdict = Verdict.worst([partial.verdict, failure.verdict])
    return replace(partial, verdict=verdict, reason=leading.reason, findings=partial.findings + failure.findings)


def identify(source: bytes | str) -> tuple[str | None, int | None]:
    """Return the hash and size of data or of a file, as far as they can be had."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest(), len(source)
    path = Path(source)
    try:
        if not path.is_file() or path.stat().st_size > _HASHED_BYTES:
            return None, None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
    except OSError:
        return None, None


def _member(job: ScanJob, report: Report) -> str:
    return report.path[len(job.name) + 1 :]
