"""The case against one PDF: its findings and indicators, gathered as its facts come in."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pdfvet import urls
from pdfvet.facts import Action, Facts, Oddity
from pdfvet.judge.attachments import check_file
from pdfvet.judge.catalog import finding
from pdfvet.judge.exploits import check_exploits
from pdfvet.judge.links import Link, check_link
from pdfvet.judge.lures import check_pitch
from pdfvet.judge.ordinary import check_ordinary
from pdfvet.judge.pitches import Unplaced, make_pitches
from pdfvet.judge.polyglots import check_polyglots
from pdfvet.judge.scripts import check_scripts, mentioned_urls, script_actions
from pdfvet.judge.user_rules import UserRules
from pdfvet.limits import Budget
from pdfvet.models.lure.model import LureModel, Opinion
from pdfvet.pages.seen import Page, Pages
from pdfvet.pdf.parts import ON_CLICK, Trigger
from pdfvet.report import AttachedFile, Finding, Indicators, LabelledLink, Location, Mail, PageCode, Severity

# The checks that need only a PDF's structure. Those of its links, attachments, scripts and pages are called below.
CHECKS = (check_exploits, check_polyglots)
_ON_SCAN = Trigger("when its QR code is scanned", automatic=False)
_MOST_SCRIPTED = 8  # addresses that are tried for a button whose script decides where it leads
_NOTABLE = frozenset(severity for severity in Severity if severity is Severity.ODD or severity.harmful)


class Case:
    """`name` is the PDF's path within the one that the report is about, or None for that one itself."""

    def __init__(self, name: str | None, rules: UserRules, budget: Budget) -> None:
        self.name = name
        self.findings: dict[Finding, None] = {}
        self.links: list[Link] = []
        self.opinions: list[Opinion] = []  # of the lure model, on each page that offers a way to act
        self.scope = ""
        self._rules, self._check_time = rules, budget.check_time
        self._oddities: Sequence[Oddity] = ()
        self._urls: dict[str, None] = {}
        self._codes: list[PageCode] = []
        self._phones: list[str] = []
        self._labels: list[LabelledLink] = []
        self._commands: list[str] = []
        self._files: list[AttachedFile] = []
        self._has_harmful_file = False

    @property
    def is_notable(self) -> bool:
        return any(found.severity in _NOTABLE for found in self.findings)

    @property
    def indicators(self) -> Indicators:
        return Indicators(
            urls=tuple(self._urls),
            qr_codes=tuple(code.text for code in self._codes),
            commands=tuple(self._commands),
            attachments=tuple(self._files),
            phones=tuple(self._phones),
            links=tuple(self._labels),
            codes=tuple(self._codes),
        )

    def add(self, findings: Iterable[Finding]) -> None:
        for found in findings:
            if found.id not in self._rules.ignored:
                self.findings[replace(found, where=found.where.within(self.name)) if self.name else found] = None

    def judge_structure(self, facts: Facts) -> None:
        self._oddities = facts.oddities
        for check in CHECKS:
            self.add(check(facts))
        self._judge_actions(facts.actions)
        self.add(check_ordinary(facts, self._rules.policy.rejected))

    def list_file(self, file: AttachedFile, data: bytes) -> None:
        """Take note of an attached file, at any depth, and apply the user's rules to it."""
        where = Location(attachment=file.name)
        self._files.append(replace(file, name=where.within(self.name).attachment or ""))
        self.add(self._rules.check_hash(file.sha256, where))
        self.add(self._rules.check_content(data, where))

    def judge_file(self, names: Sequence[str], kind: str, where: Location) -> None:
        found = list(check_file(names, kind, where))
        self._has_harmful_file |= any(each.severity.harmful for each in found)
        self.add(found)

    def judge_scripts(self, facts: Facts) -> None:
        self.add(check_scripts(facts, has_harmful_attachment=self._has_harmful_file))
        self._judge_actions([action for script in facts.scripts for action in script_actions(script)])
        for link in (Link.of(Action("Script", url, ON_CLICK, Location())) for url in mentioned_urls(facts)):
            self._check_time()
            self._urls |= dict.fromkeys(url.text for url in link.hops)
            self.add(self._rules.check_link(link))
        for script in facts.scripts if self._rules.has_yara else ():
            for source in (script.source, *script.unpacked):
                self.add(self._rules.check_content(source.encode("utf-8", "replace"), script.where))

    def judge_pages(self, pages: Pages, model: LureModel, mail: Mail | None) -> None:
        """List what the pages show, apply the user's rules to it, and ask the lure model."""
        self.scope = pages.scope
        for page in pages.seen:
            self._list_page(page)
        recipients = mail.recipients if mail else ()
        for pitch in make_pitches(pages.seen, recipients, self._unplaced(), self._is_allowed):
            self._check_time()
            self.opinions.append(opinion := model.judge(pitch))
            lures = [found for found in check_pitch(opinion, model) if found.id not in self._rules.ignored]
            self.add(lures if any(found.severity.harmful for found in lures) else ())

    def _list_page(self, page: Page) -> None:
        where = Location(page=page.number)
        self._codes += [PageCode(code.text, code.format, page.number) for code in page.codes]
        self._phones += [phone.number for phone in page.phones]
        self._labels += [LabelledLink(link.label, link.target, page.number) for link in page.links if link.target]
        self.add(self._rules.check_page(page))
        if self._rules.has_yara:
            self.add(self._rules.check_content(f"{page.text}{page.hidden_text}".encode("utf-8", "replace"), where))
        shown = [Action("QR", code.text, _ON_SCAN, where) for code in page.codes]
        shown += [Action("Text", urls.typed(address), ON_CLICK, where) for address in page.addresses]
        for link in map(Link.of, shown):
            self._check_time()
            if link.is_web or link.hops[0].scheme in ("javascript", "data"):
                self._judge_link(link)

    def _unplaced(self) -> Unplaced:
        web = [link for link in self.links if link.is_web and not link.is_reader_update]
        unasked = [link.action.target for link in web if link.opens_unasked and link.action.kind != "File"]
        scripted = sorted((link for link in web if link.action.kind != "URI"), key=lambda link: not link.risk)
        return Unplaced(unasked, [link.action.target for link in scripted[:_MOST_SCRIPTED]])

    def _is_allowed(self, target: str) -> bool:
        allowed = self._rules.allowed_domains
        return bool(allowed) and Link.of(Action("URI", target, ON_CLICK, Location())).is_under(allowed)

    def concealments(self) -> Iterator[Finding]:
        """Yield the ways of hiding that matter: those of the whole file, and those around something notable."""
        places = {found.where.object for found in self.findings if found.severity in _NOTABLE}
        nested = [Oddity("nested", "It is in a PDF that is attached to another.")] if self.name and places else []
        for oddity in (*self._oddities, *nested):
            rule, number = f"evasion.{oddity.kind}", oddity.where.object
            if (number is None or number in places) and rule not in self._rules.ignored:
                yield finding(rule, oddity.detail, oddity.where.within(self.name))

    def rejected_concealments(self) -> Iterator[Finding]:
        """Yield the ways of hiding that the policy rejects, which count wherever they are."""
        rejected = self._rules.policy.rejected
        nested = [Oddity("nested", "The PDF is attached to another.")] if self.name else []
        for oddity in (*self._oddities, *nested) if rejected else ():
            if (rule := f"evasion.{oddity.kind}") in rejected:
                yield finding(rule, oddity.detail, oddity.where.within(self.name))

    def _judge_actions(self, actions: Sequence[Action]) -> None:
        distinct: dict[tuple[str, str, str], Action] = {}
        for action in sorted(actions, key=lambda action: not action.trigger.automatic):
            distinct.setdefault((action.kind, action.target, action.arguments), action)
        for link in map(Link.of, distinct.values()):
            self._check_time()
            self.links.append(link)
            self._judge_link(link)

    def _judge_link(self, link: Link) -> None:
        action, allowed = link.action, self._rules.allowed_domains
        found = [] if allowed and link.is_under(allowed) else list(check_link(link))
        self.add([*found, *self._rules.check_link(link)])
        if action.kind == "Launch" and not link.is_web:
            self._commands.append(f"{action.target} {action.arguments}".strip())
        elif len(link.hops[0].scheme) > 1 or (action.target and (found or action.kind == "URI")):
            self._urls |= dict.fromkeys(url.text for url in link.hops)
