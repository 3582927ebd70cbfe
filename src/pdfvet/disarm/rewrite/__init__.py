"""The default copy: the same document, less what is active. This module decides what may stay, and parses nothing."""

import hashlib
from collections.abc import Iterator, Sequence

from pdfvet.disarm.result import Copy
from pdfvet.disarm.rewrite.strip import Plan, strip
from pdfvet.errors import PdfvetError
from pdfvet.explanation import Explanation
from pdfvet.limits import shares
from pdfvet.report import Report, Severity, Verdict
from pdfvet.scanner import Scanner
from pdfvet.unpack.extensions import kind_by_name
from pdfvet.unpack.filetypes import HARMFUL_KINDS

_ROUNDS = 3
_TIMES_A_SCAN = 5  # a rewrite visits every object, where a scan looks only at those that may be active
_MOST_ATTACHED_PDFS = 500


def rewritten(found: Explanation, scanner: Scanner, name: str, passwords: Sequence[str]) -> tuple[Copy, Report]:
    """Return the copy and its report. What the scan of the copy still finds is taken out in another round."""
    rewriter = _Rewriter(scanner, passwords)
    plan = rewriter.plan(found)
    for _ in range(_ROUNDS):
        copy = rewriter.strip(found, plan)
        after = scanner.explain(copy.data, name, password=passwords)
        if plan == (plan := _stricter(plan, after)):
            break
    return copy, after.report


class _Rewriter:
    def __init__(self, scanner: Scanner, passwords: Sequence[str]) -> None:
        self._scanner, self._passwords = scanner, passwords
        self._attached_pdfs = 0

    def strip(self, found: Explanation, plan: Plan) -> Copy:
        data = found.documents[0].data
        seconds = self._scanner.settings.limits.seconds * shares(len(data)) * _TIMES_A_SCAN
        return self._scanner.call(strip, data, self._passwords, plan, seconds=seconds)

    def plan(self, found: Explanation) -> Plan:
        facts = found.facts
        if facts is None:
            return Plan(found.harmful_targets)
        # An XFA form's pictures and data can carry an exploit too.
        is_flawed = any(content.kind == "XFA" and content.flaw for content in facts.contents)
        keeps_xfa = not is_flawed and found.report.verdict is not Verdict.MALICIOUS
        names: dict[str, list[str]] = {}
        for file in facts.attachments:
            known = names.setdefault(hashlib.sha256(file.data).hexdigest(), [])
            known += file.names or [f"object-{file.where.object}"]
        kinds = {file.sha256: file.kind for file in found.report.indicators.attachments}
        pdfs = {hashlib.sha256(pdf.data).hexdigest(): pdf.data for pdf in found.documents[1:]}
        doubted, scripted = _outermost(_doubted(found)), _outermost(each.where.attachment for each in found.scripts)
        files: dict[str, Copy | None] = {}
        for digest, called in names.items():
            if digest not in kinds or not doubted.isdisjoint(called) or any(map(kind_by_name, called)):
                continue
            if kinds[digest] == "pdf" and digest in pdfs:
                files |= self._attached_pdf(digest, pdfs[digest])
            elif scripted.isdisjoint(called):
                files[digest] = None
        return Plan(found.harmful_targets, files, keeps_xfa)

    def _attached_pdf(self, digest: str, data: bytes) -> dict[str, Copy | None]:
        """A clean PDF may still have scripts, so it is disarmed too. One that loses nothing stays as it is."""
        self._attached_pdfs += 1
        if self._attached_pdfs > _MOST_ATTACHED_PDFS:
            return {}
        found = self._scanner.explain(data, password=self._passwords)
        if found.report.verdict is not Verdict.CLEAN or not found.documents:
            return {}
        try:
            copy = self.strip(found, self.plan(found))
        except PdfvetError:
            return {}
        is_active = copy.removed.keys() - Plan.LEFTOVERS or (found.facts and found.facts.script_count)
        return {digest: copy if is_active else None}


def _doubted(found: Explanation) -> Iterator[str | None]:
    """Yield the paths of attachments that are not plainly harmless, whichever findings the settings ignore."""
    report = found.report
    yield from (each.where.attachment for each in report.findings if each.severity is not Severity.NOTE)
    yield from (file.name for file in report.indicators.attachments if file.kind in HARMFUL_KINDS)
    yield from (file.name for file in report.indicators.attachments if kind_by_name(file.name))


def _outermost(paths: Iterator[str | None]) -> set[str]:
    """Return each name that an attachment may have, if one of these paths lies in it. A name may hold a "!" too."""
    parts = [path.split("!", 20) for path in paths if path]
    return {"!".join(path[:length]) for path in parts for length in range(1, len(path) + 1)}


def _stricter(plan: Plan, after: Explanation) -> Plan:
    if after.report.verdict is Verdict.CLEAN:
        return plan
    linked = {action.target for action in after.facts.actions} if after.facts else set()
    # The report of a hostile file may have been cut short before it named every harmful attachment.
    objections = {each.id for each in after.report.findings if each.severity is not Severity.NOTE}
    blames_files = any(_doubted(after)) or "policy.rejected" in objections
    keeps_xfa = plan.keeps_xfa and "policy.rejected" not in objections
    return Plan(plan.flagged | (after.harmful_targets & linked), {} if blames_files else plan.files, keeps_xfa)
