"""All that was found in one input, and its summary as one report."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Self, TypeVar

from pdfvet.report import Explanation, Indicators, ModelInfo, Report, Unread, Verdict
from pdfvet.workers.messages import ScanJob

T = TypeVar("T")
_HASHED_BYTES = 1 << 30  # this runs outside the workers and their time limit


@dataclass(frozen=True, slots=True)
class Outcome:
    report: Report  # for the input as a whole; of a container, the worst member's verdict with everyone's findings
    reports: tuple[Report, ...]  # of each PDF and each unreadable part; none for a container without either
    container: bool = False
    explanations: tuple[Explanation, ...] = ()  # if they were asked for, one for each of `reports`

    @property
    def holds_pdf(self) -> bool:
        """False only if the input was read whole and has no PDF in it."""
        return any(all(finding.id != Unread.NOT_PDF for finding in report.findings) for report in self.reports)

    @classmethod
    def of(cls, job: ScanJob, results: Sequence[Report | Explanation], container: bool, model: ModelInfo) -> Self:
        reports = tuple(result.report if isinstance(result, Explanation) else result for result in results)
        explanations = tuple(result for result in results if isinstance(result, Explanation))
        alone = len(reports) == 1 and reports[0].path == job.name
        return cls(reports[0] if alone else _combine(job, reports, model), reports, container, explanations)


def _combine(job: ScanJob, reports: Sequence[Report], model: ModelInfo) -> Report:
    sha256, size = identify(job.source)
    if not reports:
        return Report.unscannable(job.name, Unread.NOT_PDF, "The file holds no PDF.", model, sha256, size)
    verdict = Verdict.worst(report.verdict for report in reports)
    worst = next(report for report in reports if report.verdict is verdict)
    member = _member(job, worst)
    indicators = [report.indicators for report in reports]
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
        indicators=Indicators(
            _union(each.urls for each in indicators),
            _union(each.qr_codes for each in indicators),
            _union(each.commands for each in indicators),
            _union(each.attachments for each in indicators),
        ),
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


def _union(groups: Iterable[Iterable[T]]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(groups)))
