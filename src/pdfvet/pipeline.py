"""The pipeline for one PDF, in the calling process. `pdfvet.Scanner` runs it in isolated workers."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from pdfvet.features import extract, extractor
from pdfvet.judge import verdict
from pdfvet.judge.catalog import finding
from pdfvet.judge.examination import Examination, Subject
from pdfvet.judge.user_rules import UserRules
from pdfvet.limits import Budget, LimitError
from pdfvet.matching import PatternSet
from pdfvet.models import load_model
from pdfvet.pdf import is_pdf, marks
from pdfvet.report import Explanation, Finding, Indicators, Location, Report, Scores, Unread, Verdict
from pdfvet.settings import Settings

Row = tuple[float, ...]
Interim = Callable[[Report], None]
_DRIVERS = 8
_FEATURES_AND_MARKS = PatternSet(extractor.PATTERNS | marks.PATTERNS)  # one pass over the file serves both


class Pipeline:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.model = load_model(settings.system, settings.model)
        self._rules = UserRules(settings)

    def warm(self) -> None:
        """Compile now what every scan needs."""
        _FEATURES_AND_MARKS.ends(b"%PDF-")

    def scan(self, data: bytes, path: str, *, passwords: Sequence[str] = (), interim: Interim | None = None) -> Report:
        """Judge a file. `interim` is given the findings so far, before work that a hostile file could crash."""
        return self._examine(data, path, passwords, interim)[0]

    def explain(self, data: bytes, path: str, *, passwords: Sequence[str] = ()) -> Explanation:
        report, examination, row = self._examine(data, path, passwords, None)
        drivers = tuple(self.model.contributions(row)[:_DRIVERS]) if row else ()
        if examination is None:
            return Explanation(report, drivers=drivers)
        return Explanation(report, tuple(examination.scripts), examination.contents, drivers)

    def _examine(
        self, data: bytes, path: str, passwords: Sequence[str], interim: Interim | None
    ) -> tuple[Report, Examination | None, Row]:
        """Return the report, the material behind it, and the row that got the highest score."""
        budget, digest = Budget(self.settings.limits), hashlib.sha256(data).hexdigest()
        base = Report(path, digest, len(data), Verdict.CLEAN, "", False, self.model.info)
        blocked = list(self._rules.check_hash(digest, Location()))
        if digest in self._rules.allowed_hashes and not blocked:
            return _concluded(base, [finding("user.allowed-hash", "The file is on the allow list.")]), None, ()
        if (refusal := _refusal(data, budget)) or (blocked and self.settings.model_only):
            return _concluded(base, blocked + refusal), None, ()
        ends = _FEATURES_AND_MARKS.ends(data)
        row = extractor.count(data, ends)
        base = replace(base, scores=self.model.score_row(row), features=row)
        if self.settings.model_only:
            decided, reason, evasive = verdict.decide_by_model(base.scores, self.model.thresholds)
            return replace(base, verdict=decided, reason=reason, evasive=evasive), None, row
        passwords = (*self.settings.passwords, *passwords)
        examination = Examination(data, marks.Marks.of(data, ends), passwords, self._rules, budget)
        examination.add(examination.subjects[0], blocked)

        def keep_findings() -> None:
            if interim and any(subject.is_notable for subject in examination.subjects):
                interim(_reported(base, examination))

        examination.run(keep_findings)
        views = [self._score(examination, subject, base) for subject in examination.subjects]
        scores, row = max(views, key=lambda view: view[0].malicious or 0)
        return _reported(replace(base, scores=scores), examination), examination, row

    def _score(self, examination: Examination, subject: Subject, base: Report) -> tuple[Scores, Row]:
        """Score a PDF as it is and, if it has notable content, unmasked. Return the higher."""
        rows = [extract(subject.data)] if subject.name else []
        with suppress(LimitError, MemoryError, RecursionError):  # the checks have read what matters
            rows += [extract(document.unmasked()) for document in subject.documents if subject.is_notable]
        views = [(self.model.score_row(row), row) for row in rows]
        views += [] if subject.name else [(base.scores, base.features)]
        best = max(views, key=lambda view: view[0].malicious or 0)
        opinion = list(verdict.model_findings(subject.findings, best[0], self.model.thresholds))
        subject.findings += [found for found in opinion if found.id not in self._rules.ignored]
        return best


def _refusal(data: bytes, budget: Budget) -> list[Finding]:
    if len(data) > budget.limits.file_bytes:
        return [finding(Unread.LIMIT, str(budget.exceeded("file_bytes")))]
    if not is_pdf(data):
        return [finding(Unread.NOT_PDF, "The file is not a PDF." if data else "The file is empty.")]
    return []


def _reported(base: Report, examination: Examination) -> Report:
    codes, commands = (tuple(dict.fromkeys(texts)) for texts in (examination.codes, examination.commands))
    indicators = Indicators(tuple(examination.urls), codes, commands, tuple(dict.fromkeys(examination.files)))
    return _concluded(replace(base, indicators=indicators), examination.findings())


def _concluded(base: Report, findings: list[Finding]) -> Report:
    ordered = verdict.worst_first(findings)
    decided, reason, evasive = verdict.decide(ordered)
    return replace(base, verdict=decided, reason=reason, evasive=evasive, findings=ordered)
