"""Run every check on a PDF, and on the PDFs inside it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from pdfvet.judge.attachments import AttachmentCheck
from pdfvet.judge.catalog import finding
from pdfvet.judge.exploits import check_exploits
from pdfvet.judge.links import Link, check_link
from pdfvet.judge.lures import check_pages
from pdfvet.judge.polyglots import POLYGLOT_ZIP, check_polyglots, shared_zip
from pdfvet.judge.scripts import check_scripts
from pdfvet.judge.user_rules import UserRules
from pdfvet.limits import Budget, Gap, LimitError
from pdfvet.pdf.marks import Marks
from pdfvet.pdf.parts import ON_CLICK, Action, Oddity
from pdfvet.pdf.reader import Document, read_documents
from pdfvet.report import AttachedFile, Finding, Location, ScriptView, Severity, Unread

_NOTABLE = {severity for severity in Severity if severity is Severity.ODD or severity.harmful}
_MOST_OF_A_KIND = {Severity.NOTE: 5, Severity.UNREAD: 5}
_MOST_FINDINGS_OF_A_KIND = 200


@dataclass(slots=True)
class Subject:
    """One PDF: the file itself, or one that it holds."""

    data: bytes
    name: str | None
    nesting: int
    marks: Marks | None = None
    findings: list[Finding] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)

    @property
    def is_notable(self) -> bool:
        return any(found.severity in _NOTABLE for found in self.findings)


class Examination:
    """Gathers its results as it goes, so that they stand if a limit or a crash ends it."""

    def __init__(self, data: bytes, marks: Marks, passwords: Sequence[str], rules: UserRules, budget: Budget) -> None:
        self.subjects = [Subject(data, None, 0, marks)]
        self.urls: dict[str, None] = {}
        self.codes: list[str] = []
        self.commands: list[str] = []
        self.files: list[AttachedFile] = []
        self.contents: dict[str, bytes] = {}
        self.scripts: list[ScriptView] = []
        self._passwords, self._rules, self._budget = passwords, rules, budget
        self._counts: dict[str, int] = {}
        self._known: set[Finding] = set()
        self._links: dict[int, list[Link]] = {}

    def run(self, before_risky_work: Callable[[], None]) -> None:
        for subject in self.subjects:  # grows as attached PDFs turn up
            self._guarded(subject, lambda subject: self._read(subject, before_risky_work))
        before_risky_work()
        for subject in self.subjects:
            self._guarded(subject, self._look_at_pages)

    def findings(self) -> list[Finding]:
        """Return the findings, with the ways of hiding that matter: those around something notable."""
        notable = [subject.name or "" for subject in self.subjects if subject.is_notable]
        found = []
        for subject in self.subjects:
            found += subject.findings
            inside = f"{subject.name}!" if subject.name else ""
            if subject.is_notable or any(name.startswith(inside) for name in notable):
                found += self._concealments(subject)
        return found

    def add(self, subject: Subject, findings: Iterable[Finding]) -> None:
        for found in findings:
            placed = replace(found, where=found.where.within(subject.name)) if subject.name else found
            if found.id in self._rules.ignored or placed in self._known:
                continue
            self._counts[found.id] = count = self._counts.get(found.id, 0) + 1
            limit = _MOST_OF_A_KIND.get(found.severity, _MOST_FINDINGS_OF_A_KIND)
            if count <= limit or all(
                (found.id, found.severity) != (kept.id, kept.severity) for kept in subject.findings
            ):
                self._known.add(placed)
                subject.findings.append(placed)

    def _guarded(self, subject: Subject, step: Callable[[Subject], None]) -> None:
        try:
            step(subject)
        except LimitError as error:
            self.add(subject, [finding(Unread.LIMIT, str(error))])
        except (MemoryError, RecursionError) as error:
            limit = "memory_bytes" if isinstance(error, MemoryError) else "depth"
            self.add(subject, [finding(Unread.LIMIT, str(self._budget.exceeded(limit)))])
        finally:
            self._add_gaps(subject, [gap for document in subject.documents for gap in document.gaps])

    def _add_gaps(self, subject: Subject, gaps: list[Gap]) -> None:
        self.add(subject, (finding(gap.cause, gap.message, Location(gap.object)) for gap in gaps))

    def _read(self, subject: Subject, before_risky_work: Callable[[], None]) -> None:
        gaps: list[Gap] = []
        self.add(subject, self._rules.check_content(subject.data, Location()))
        subject.documents = read_documents(subject.data, self._passwords, self._budget, gaps, marks=subject.marks)
        self._add_gaps(subject, gaps)
        for document in subject.documents:
            self.add(subject, check_exploits(document.parts))
            self.add(subject, check_polyglots(document))
            self._check_actions(subject, document, document.parts.actions)
            has_harmful_attachment = self._check_attachments(subject, document)
            if document.parts.scripts:
                before_risky_work()
                self._check_scripts(subject, document, has_harmful_attachment)
            if self._rules.has_yara:
                self.add(subject, self._rules.check_objects(document))

    def _check_actions(self, subject: Subject, document: Document, actions: list[Action]) -> None:
        distinct: dict[tuple[str, str, str], Action] = {}
        for action in sorted(actions, key=lambda action: not action.trigger.automatic):
            distinct.setdefault((action.kind, action.target, action.arguments), action)
        for link in map(Link.of, distinct.values()):
            self._budget.check_time()
            self._links.setdefault(id(document), []).append(link)
            self._check_link(subject, link)

    def _check_link(self, subject: Subject, link: Link) -> None:
        action, allowed = link.action, self._rules.allowed_domains
        found = [] if allowed and link.is_under(allowed) else list(check_link(link))
        self.add(subject, [*found, *self._rules.check_link(link)])
        if action.kind == "Launch" and not link.is_web:
            self.commands.append(f"{action.target} {action.arguments}".strip())
        elif len(link.hops[0].scheme) > 1 or (action.target and (found or action.kind == "URI")):
            self.urls |= dict.fromkeys(url.text for url in link.hops)

    def _check_attachments(self, subject: Subject, document: Document) -> bool:
        shared = list(shared_zip(document))
        if not (attachments := document.parts.attachments + shared):
            return False
        results = AttachmentCheck(self._budget, self._passwords, self._rules.allowed_hashes)
        try:
            for attachment in attachments:
                results.add(attachment, subject.nesting)
        finally:
            self.add(subject, results.findings)
        harmful = any(found.severity.harmful for found in results.findings)
        if any(POLYGLOT_ZIP in file.names for file in shared):
            self.add(subject, [finding("polyglot.zip", "The file is also a zip archive.")])
        for file in results.files:
            self.files.append(replace(file, name=Location(attachment=file.name).within(subject.name).attachment or ""))
            self.add(subject, self._rules.check_hash(file.sha256, Location(attachment=file.name)))
            self.add(subject, self._rules.check_content(results.contents[file.sha256], Location(attachment=file.name)))
        self.contents |= results.contents
        for where, data, nesting in results.pdfs:
            self.subjects.append(Subject(data, where.within(subject.name).attachment, nesting))
        return harmful

    def _check_scripts(self, subject: Subject, document: Document, has_harmful_attachment: bool) -> None:
        results = check_scripts(document, has_harmful_attachment=has_harmful_attachment)
        self.add(subject, results.findings)
        self._add_gaps(subject, results.gaps)
        self.scripts += [replace(view, where=view.where.within(subject.name)) for view in results.views]
        self._check_actions(subject, document, results.actions)
        for link in (Link.of(Action("Script", url, ON_CLICK, Location())) for url in dict.fromkeys(results.urls)):
            self._budget.check_time()
            self.urls |= dict.fromkeys(url.text for url in link.hops)
            self.add(subject, self._rules.check_link(link))
        for view in results.views if self._rules.has_yara else ():
            for source in (view.source, *view.unpacked):
                self.add(subject, self._rules.check_content(source.encode("utf-8", "replace"), view.where))

    def _look_at_pages(self, subject: Subject) -> None:
        for document in subject.documents:
            results = check_pages(document, self._links.get(id(document), []), self._rules.allowed_domains)
            self.add(subject, results.findings)
            self.codes += results.codes
            for link in results.links:
                if link.is_web or link.hops[0].scheme in ("javascript", "data"):
                    self._check_link(subject, link)

    def _concealments(self, subject: Subject) -> list[Finding]:
        places = {found.where.object for found in subject.findings if found.severity in _NOTABLE}
        oddities = [oddity for document in subject.documents for oddity in document.parts.oddities]
        if subject.name and subject.is_notable:
            oddities.append(Oddity("nested", "It is in a PDF that is attached to another."))
        found = (
            finding(f"evasion.{oddity.kind}", oddity.detail, oddity.where.within(subject.name))
            for oddity in dict.fromkeys(oddities)
            if oddity.where.object is None or oddity.where.object in places
        )
        return [item for item in found if item.id not in self._rules.ignored][:_MOST_FINDINGS_OF_A_KIND]
