"""Read, judge and report one PDF, with the PDFs that are attached to it."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pdfvet.explanation import Explanation, Original, ScriptView
from pdfvet.facts import Facts
from pdfvet.facts.reading import Reading
from pdfvet.features import extractor
from pdfvet.judge import verdict
from pdfvet.judge.case import Case
from pdfvet.judge.catalog import finding
from pdfvet.judge.summing_up import sum_up
from pdfvet.judge.targets import is_throwaway
from pdfvet.judge.user_rules import UserRules
from pdfvet.limits import Budget
from pdfvet.matching import PatternSet
from pdfvet.models import Model
from pdfvet.pdf import marks
from pdfvet.pipeline.deep import deep_row
from pdfvet.report import Finding, Location, Mail, Report, Scores, Verdict
from pdfvet.settings import Settings

Row = tuple[float, ...]
FEATURES_AND_MARKS = PatternSet(extractor.PATTERNS | marks.PATTERNS)  # one pass over the file serves both
_DRIVERS = 8
_log = logging.getLogger(__name__)


class Bench(NamedTuple):
    """What all scans share."""

    settings: Settings
    model: Model
    rules: UserRules
    deep: tuple[int, ...] | None = None  # the deep columns that the model uses; None if nobody wants any


@dataclass(slots=True)
class Subject:
    """One PDF of a dossier."""

    case: Case
    row: Row  # the counts behind `scores`
    scores: Scores
    data: bytes = b""
    passwords: Sequence[str] = ()
    reading: Reading | None = None  # None if it could not be opened
    is_finished: bool = False
    files: dict[str, bytes] = field(default_factory=dict)  # all that it holds, by SHA-256


class Dossier:
    """The makings of one report. The walk calls the stages in order, and goes through the attachments in between."""

    def __init__(self, data: bytes, path: str, mail: Mail | None, bench: Bench, budget: Budget) -> None:
        digest = hashlib.sha256(data).hexdigest()
        self.subjects: list[Subject] = []
        self.seen: dict[tuple[str, str], str] = {}  # what each attachment turned out to be, by hash and first type
        self._base = Report(path, digest, len(data), Verdict.CLEAN, "", False, bench.model.info, kind="pdf", mail=mail)
        self._bench, self._budget = bench, budget
        self._listed: list[Finding] = list(bench.rules.check_hash(digest, Location()))
        if not self._listed and digest in bench.rules.allowed_hashes:
            self._listed.append(finding("user.allowed-hash", "The file is on the allow list."))
            self.is_settled = True
        else:
            self.is_settled = bool(self._listed) and bench.settings.model_only

    def open(self, data: bytes, name: str | None, passwords: Sequence[str]) -> Subject:
        """Count a PDF's features, read its structure, and judge that."""
        ends, rules = FEATURES_AND_MARKS.ends(data), self._bench.rules
        row = extractor.count(data, ends)
        scores = Scores() if self._bench.deep else self._bench.model.score_row(row)
        self.subjects.append(subject := Subject(Case(name, rules, self._budget), row, scores))
        subject.data, subject.passwords = data, passwords
        if name is None:
            self._base = replace(self._base, scores=subject.scores, features=row)
        if self._bench.deep or not self._bench.settings.model_only:
            with self._budget.part():
                subject.case.add(rules.check_content(data, Location()))
                subject.reading = Reading(data, passwords, self._budget, marks.Marks.of(data, ends))
                if "form.present" in rules.policy.rejected:
                    subject.reading.add_form_fields()
                facts = subject.reading.facts
                counts = len(facts.actions), facts.script_count, len(facts.attachments)
                _log.debug("%s: %d actions, %d scripts, %d attachments", name or self._base.path, *counts)
                subject.case.judge_structure(facts)
        return subject

    def follow_scripts(self, subject: Subject, before_risky_work: Callable[[], None]) -> None:
        """Judge the scripts, which needs the attachments judged, and run the user's rules on all that is decoded."""
        if (reading := subject.reading) and reading.facts.script_count:
            before_risky_work()
            subject.case.judge_scripts(reading.add_scripts())
        for content, where in reading.plain_contents() if reading and self._bench.rules.has_yara else ():
            subject.case.add(self._bench.rules.check_content(content, where))

    def finish(self, first: int = 0) -> None:
        """Look at the pages, and ask the model. This comes last, since a hostile page can hang a renderer."""
        for subject in self.subjects[first:]:
            if (reading := subject.reading) and not subject.is_finished:
                subject.is_finished = True
                with self._budget.part(subject.case.name):
                    odd = {link.action.target for link in subject.case.links if link.risk or is_throwaway(link.hops)}
                    if pages := reading.add_pages(odd.__contains__).pages:
                        subject.case.judge_pages(pages, self._bench.model.lure, self._base.mail)
                if subject.case.is_notable and not self._bench.deep:
                    self._score_unmasked(subject, reading)
        if self._bench.deep is not None and self.subjects and not first:
            self._score_deep(self._bench.deep)

    @property
    def is_notable(self) -> bool:
        return bool(self._listed) or any(subject.case.is_notable for subject in self.subjects)

    def interim(self) -> Report:
        """Return the report as it stands."""
        return sum_up(self._base, [subject.case for subject in self.subjects], self._budget.gaps, self._listed)

    def report(self) -> Report:
        """Return the report, which takes the gaps of the part in hand."""
        base, gaps = self._base, self._budget.take_gaps()
        if self._bench.settings.model_only and base.scores.malicious is not None:
            decided, reason, evasive = verdict.decide_by_model(base.scores, self._bench.model.thresholds)
            if decided.flagged or not gaps:
                return replace(base, verdict=decided, reason=reason, evasive=evasive)
        if (highest := self._highest()) and highest.scores is not base.scores:
            base = replace(base, scores=highest.scores)
        report = sum_up(base, [subject.case for subject in self.subjects], gaps, self._listed)
        return self._bench.rules.policy.apply(report)

    def explanation(self) -> Explanation:
        """Return the report with its material."""
        subjects, facts = self.subjects, None
        if subjects and (reading := subjects[0].reading):
            with self._budget.part():
                reading.add_metadata()
                reading.add_form_fields()
            facts = replace(reading.facts, unread=tuple(self._budget.gaps))
        highest = self._highest()
        findings = (found for subject in subjects for found in subject.case.findings)
        return Explanation(
            self.report(),
            tuple(view for each in subjects if each.reading for view in _views(each.reading.facts, each.case.name)),
            {digest: data for subject in subjects for digest, data in subject.files.items()},
            tuple(self._bench.model.contributions(highest.row)[:_DRIVERS]) if highest else (),
            facts,
            frozenset(found.target for found in findings if found.target is not None and found.severity.harmful),
            tuple(map(_original, subjects)),
        )

    def _highest(self) -> Subject | None:
        scored = (subject for subject in self.subjects if subject.scores.malicious is not None)
        return max(scored, key=lambda subject: subject.scores.malicious or 0, default=None)

    def _score_unmasked(self, subject: Subject, reading: Reading) -> None:
        """Keep the higher of a PDF's scores as it is and unmasked, and let that decide about odd content."""
        model, case = self._bench.model, subject.case
        with self._budget.part(case.name):
            for row in reading.unmasked_counts():
                if ((scores := model.score_row(row)).malicious or 0) >= (subject.scores.malicious or 0):
                    subject.scores, subject.row = scores, row
        self._add_opinion(subject, list(case.findings))

    def _score_deep(self, positions: tuple[int, ...]) -> None:
        """Work out the deep columns of the PDF with all that it holds, and score them if the model uses any."""
        whole, unmasked = self.subjects[0], []
        readings = [subject.reading for subject in self.subjects if subject.reading]
        with self._budget.part():
            unmasked += [row for reading in readings for row in reading.unmasked_counts()]
        findings = [found for subject in self.subjects for found in subject.case.findings]
        deep = deep_row([reading.facts for reading in readings], unmasked, findings, self.interim().scores.lure or 0)
        if positions:
            whole.row = (*self._base.features, *(deep[at] for at in positions))
            whole.scores = self._bench.model.score_row(whole.row)
            self._add_opinion(whole, findings)
        self._base = replace(self._base, scores=whole.scores, deep=deep)

    def _add_opinion(self, subject: Subject, findings: Sequence[Finding]) -> None:
        opinion = verdict.model_findings(findings, subject.scores, self._bench.model.thresholds)
        subject.case.findings |= {found: None for found in opinion if found.id not in self._bench.rules.ignored}


def _original(subject: Subject) -> Original:
    password = subject.reading.password_among(subject.passwords) if subject.reading else ""
    is_shown = subject.case.name is None or subject.case.is_notable
    pages = subject.reading.facts.pages if subject.reading and is_shown else None
    return Original(subject.case.name, subject.data, password, pages)


def _views(facts: Facts, name: str | None) -> list[ScriptView]:
    return [
        ScriptView(each.where.within(name), each.trigger.name, each.source, each.unpacked) for each in facts.scripts
    ]
