"""An explanation for the terminal."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from textwrap import indent

from pdfvet.explanation import Explanation
from pdfvet.outcome import Outcome
from pdfvet.render import explain_words as words
from pdfvet.render.safe import defang_code, defang_evidence, defang_within, printable
from pdfvet.report import Report, Severity

_EXCERPT = 1500  # characters
_MOST_SCRIPTS = 10
_MOST_WAYS = 40


def render(explanation: Explanation) -> str:
    """Explain one file."""
    report = explanation.report
    attachments = report.indicators.attachments
    sections = {
        "Mail": (f"{name}: {value}" for name, value in words.mail_lines(report.mail)),
        "Findings": _findings(report),
        "On the pages": _ways(explanation),
        "Scripts": _scripts(explanation),
        "Attachments": (f"{defang_within(file.name)}: {file.kind}, {file.size:,} bytes" for file in attachments),
        "Metadata": _metadata(explanation),
        "Indicators": words.indicator_lines([explanation]),
        "Models": _models(explanation),
    }
    lines = _heading(report)
    for title, body in sections.items():
        if text := "\n".join(body):
            lines += ["", title, indent(text, "  ")]
    return "\n".join(lines)


def render_all(explanations: Sequence[Explanation], whole: Outcome | None = None) -> str:
    """Explain several members, after a word on the mail or archive that holds them."""
    parts = [render(each) for each in explanations]
    if whole:
        shown = {each.report.path for each in explanations}
        rest = [f"{each.verdict}: {printable(each.path)}" for each in whole.reports if each.path not in shown]
        rest += (f"not judged: {printable(file.name)} ({file.kind})" for file in words.passed_over(whole.report))
        opening = _heading(whole.report)
        parts.insert(0, "\n".join([*opening, *(["", "Other members", indent("\n".join(rest), "  ")] if rest else [])]))
    return "\n\n".join(parts)


def _heading(report: Report) -> list[str]:
    return [
        f"{printable(report.path)}: {report.verdict}{', evasive' if report.evasive else ''}",
        f"  {defang_within(report.reason)}",
        *([f"  {report.size:,} bytes, SHA-256 {report.sha256}"] if report.sha256 else []),
    ]


def _quoted(text: str, defanged: Callable[[str], str]) -> str:
    return indent(words.excerpt(text, defanged, _EXCERPT), "  | ", lambda _line: True)


def _findings(report: Report) -> Iterator[str]:
    for found in report.findings:
        where = words.place(found.where)
        yield f"{found.severity}: {found.id}" + (f" ({where})" if where else "")
        yield f"  {defang_within(found.message)}"
        if found.evidence:
            yield _quoted(found.evidence, partial(defang_evidence, found.id))


def _ways(explanation: Explanation) -> Iterator[str]:
    pages = [page for document in explanation.documents if document.pages for page in document.pages.seen]
    found = [(page.number, way) for page in pages for way in words.ways(page, explanation.harmful_targets)]
    for number, way in sorted(found, key=lambda pair: not pair[1].is_harmful)[:_MOST_WAYS]:
        yield f"page {number}: {way.kind}{f' “{way.label}”' if way.label else ''} -> {way.target}"
    if len(found) > _MOST_WAYS:
        yield f"{len(found) - _MOST_WAYS:,} more: see them with --html"


def _metadata(explanation: Explanation) -> Iterator[str]:
    for key, value in explanation.facts.metadata.items() if explanation.facts else ():
        yield defang_within(f"{key}: {value}"[:_EXCERPT])


def _scripts(explanation: Explanation) -> Iterator[str]:
    notable = {found.where for found in explanation.report.findings if found.severity is not Severity.NOTE}
    scripts = sorted(explanation.scripts, key=lambda script: script.where not in notable)
    for script in scripts[:_MOST_SCRIPTS]:
        yield f"{words.place(script.where)}, runs {script.trigger}:"
        yield _quoted(script.source, defang_code)
        for number, layer in enumerate(script.unpacked, 1):
            yield f"unpacked, layer {number}:"
            yield _quoted(layer, defang_code)
    if len(scripts) > _MOST_SCRIPTS:
        yield f"{len(scripts) - _MOST_SCRIPTS:,} more: see them with --html or --save"


def _models(explanation: Explanation) -> Iterator[str]:
    report = explanation.report
    if report.scores.malicious is not None:
        yield words.who_decided(report)
        yield words.counts_alone(report)
        for feature, value, push in explanation.drivers:
            yield f"{push:+6.2f} toward {'malicious' if push > 0 else 'benign':<9}  {printable(feature)} = {value:g}"
