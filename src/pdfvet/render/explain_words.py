"""What an explanation says, in the terminal and on a page alike. All text from a file comes out defanged."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from pdfvet.explanation import Explanation
from pdfvet.models.lure.model import THRESHOLD
from pdfvet.pages.seen import Box, Page
from pdfvet.render.safe import defang, defang_command, defang_within, printable
from pdfvet.report import AttachedFile, Location, Mail, Report, Severity

_PAGE_EXCERPT = 100_000  # characters


class Way(NamedTuple):
    """Something that a page lets its reader click, scan, type or call."""

    kind: str
    label: str
    target: str
    is_harmful: bool
    box: Box | None = None


def place(where: Location) -> str:
    """Name a place in a PDF."""
    parts = (
        ("attachment", where.attachment),
        ("page", where.page),
        ("object", where.object),
        ("revision", where.revision),
    )
    return defang_within(", ".join(f"{name} {value}" for name, value in parts if value is not None))


def excerpt(text: str, defanged: Callable[[str], str] = defang_within, length: int = _PAGE_EXCERPT) -> str:
    """Keep the lines of a text, but nothing that a terminal or a browser would act on."""
    shown = "\n".join(map(defanged, text[:length].strip().expandtabs(4).splitlines()))
    return shown + (f"\n[{len(text) - length:,} more characters]" if len(text) > length else "")


def passed_over(whole: Report) -> list[AttachedFile]:
    """Return the members that are no PDF, without those that have a finding and so are shown by their own report."""
    reported = {found.where.attachment for found in whole.findings}
    return [file for file in whole.unjudged if file.name not in reported]


def mail_lines(mail: Mail | None) -> list[tuple[str, str]]:
    """Return the header of the mail that a file came with."""
    mail = mail or Mail()
    values = (mail.sender, ", ".join(mail.recipients), mail.subject, mail.date, mail.message_id)
    names = ("From", "To", "Subject", "Date", "Message-ID")
    return [(name, defang_within(value)) for name, value in zip(names, values, strict=True) if value]


def ways(page: Page, harmful: frozenset[str]) -> list[Way]:
    """Return a page's links with their labels, its codes, and what it only spells out."""
    linked = {link.target for link in page.links}
    found = [
        *(("Link", link.label, link.target, link.box) for link in page.links),
        *((code.format, "", code.text, code.box) for code in page.codes),
        *(("Written address", "", address, None) for address in page.addresses if address not in linked),
        *(("Phone number", phone.written, phone.number, None) for phone in page.phones),
    ]
    return [
        Way(kind, defang_within(label), defang(target or "") or "(a script decides)", target in harmful, box)
        for kind, label, target, box in found
    ]


def who_decided(report: Report) -> str:
    """Say whether a model decided, and what the scores do and don't mean."""
    if report.scores.malicious is None:
        return "No model was asked."
    counts = f"The model of counts scores the file {report.scores.malicious:.2f}"
    if report.reason.startswith("The model scores"):
        return f"A model decided alone, as the checks were switched off. {counts}."
    leading = report.findings[0].id if report.verdict.flagged and report.findings else ""
    if leading.startswith("model."):
        return f"A model decided. {counts}, which counts because the file has unusual active content."
    score = report.scores.lure
    lure = "" if score is None else f" The lure model scores the pages {score:.2f}, and flags from {THRESHOLD}."
    if lure and leading.startswith("lure."):
        opening = "A model decided."
    elif report.verdict.flagged:
        opening = "No model decided: the verdict rests on the findings."
    else:
        opening = "No model flagged this file."
    if any(found.severity is Severity.ODD for found in report.findings):
        is_heard = any(found.id == "model.score" for found in report.findings)
        return f"{opening}{lure} {counts}, which {'also flags' if is_heard else 'does not flag'} its active content."
    return f"{opening}{lure} The model of counts had no say: it judges only unusual active content."


def counts_alone(report: Report) -> str:
    """Give the raw answer of the model of counts, as what it is."""
    model, scores = report.model, report.scores
    hiding = "" if scores.evasive is None else f" and {scores.evasive:.3f} for evasion"
    name = printable(f"{model.name} {model.version}")
    return f"From counts of keywords and objects alone, {name} gives {scores.malicious:.3f} for harm{hiding}."


def indicator_lines(explanations: Sequence[Explanation], others: Iterable[Report] = ()) -> list[str]:
    """Return what can be blocked or looked up: each hash, of the `others` too, and the defanged targets."""
    lines: list[str] = []
    for report in others:
        lines += _hashes(report.path, report.sha256)
        lines += (line for file in report.unjudged for line in _hashes(f"{report.path}!{file.name}", file.sha256))
    for explanation in explanations:
        report, found = explanation.report, explanation.report.indicators
        own = next((each.data for each in explanation.documents if each.name is None), None)
        lines += _hashes(report.path, report.sha256, own)
        for file in found.attachments:
            lines += _hashes(f"{report.path}!{file.name}", file.sha256, explanation.attachments.get(file.sha256))
        kinds = {
            "sender": [defang_within(report.mail.sender)] if report.mail and report.mail.sender else [],
            "url": map(defang, found.urls),
            "code": map(defang, found.qr_codes),
            "phone": map(printable, found.phones),
            "command": map(defang_command, found.commands),
        }
        lines += (f"{kind:<8}{text}" for kind, texts in kinds.items() for text in texts)
    return list(dict.fromkeys(lines))


def _hashes(name: str, sha256: str | None, data: bytes | None = None) -> Iterator[str]:
    """Many block lists and tickets still want the older hashes, which need the bytes."""
    older = {kind: hashlib.new(kind, data, usedforsecurity=False).hexdigest() for kind in ("sha1", "md5") if data}
    for kind, digest in {"sha256": sha256, **older}.items() if sha256 else ():
        yield f"{kind:<8}{digest}  {defang_within(name)}"
