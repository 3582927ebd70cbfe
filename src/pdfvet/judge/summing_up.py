"""From the cases of a PDF and of those attached to it, and from what went unread, to one report."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pdfvet.judge import verdict
from pdfvet.judge.case import Case
from pdfvet.judge.catalog import finding
from pdfvet.judge.pitches import worth_keeping
from pdfvet.limits import Gap
from pdfvet.report import Finding, Indicators, Report, Severity

_MOST_OF_A_KIND = {Severity.NOTE: 5, Severity.UNREAD: 5}
_MOST_FINDINGS_OF_A_KIND = 200


def sum_up(base: Report, cases: Sequence[Case], gaps: Iterable[Gap], more: Iterable[Finding] = ()) -> Report:
    """Fill in a report's verdict, reason, findings and indicators."""
    unread = [finding(gap.cause, gap.message, gap.where) for gap in gaps]
    findings = verdict.worst_first(list(_bounded([*more, *_findings(cases), *unread])))
    decided, reason, evasive = verdict.decide(findings)
    # These come after the verdict, since they hide nothing harmful and so make no file evasive.
    shown = {found.id for found in findings}
    findings += tuple(_bounded(each for case in cases for each in case.rejected_concealments() if each.id not in shown))
    indicators = Indicators.union(case.indicators for case in cases)
    base = _with_pages(base, cases)
    return replace(base, verdict=decided, reason=reason, evasive=evasive, findings=findings, indicators=indicators)


def _with_pages(base: Report, cases: Sequence[Case]) -> Report:
    scope = " ".join(f"In {case.name}: {case.scope}" if case.name else case.scope for case in cases if case.scope)
    opinions = [opinion for case in cases for opinion in case.opinions]
    if not opinions and not scope:
        return base
    scores = replace(base.scores, lure=max((max(opinion.scores) for opinion in opinions), default=None))
    return replace(base, scores=scores, scope=scope or None, pitches=worth_keeping([each.pitch for each in opinions]))


def _findings(cases: Sequence[Case]) -> Iterator[Finding]:
    notable = [case.name or "" for case in cases if case.is_notable]
    for case in cases:
        yield from case.findings
        inside = f"{case.name}!" if case.name else ""
        if case.is_notable or any(name.startswith(inside) for name in notable):
            yield from case.concealments()


def _bounded(findings: Iterable[Finding]) -> Iterator[Finding]:
    counts: Counter[tuple[str, Severity]] = Counter()
    for found in findings:
        counts[kind := (found.id, found.severity)] += 1
        if counts[kind] <= _MOST_OF_A_KIND.get(found.severity, _MOST_FINDINGS_OF_A_KIND):
            yield found
