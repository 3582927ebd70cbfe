"""An explanation for the terminal."""

from collections.abc import Iterator
from textwrap import indent

from pdfvet.explanation import Explanation
from pdfvet.render.safe import defang, defang_within, printable
from pdfvet.report import Location, Report, Severity

_PAGE_EXCERPT = 100_000  # characters
_TERMINAL_EXCERPT = 1500
_TERMINAL_SCRIPTS = 10


def place(where: Location) -> str:
    parts = (("attachment", where.attachment), ("object", where.object), ("revision", where.revision))
    return printable(", ".join(f"{name} {value}" for name, value in parts if value is not None))


def score(value: float | None) -> str:
    return "not scored" if value is None else f"{value:.3f}"


def excerpt(text: str, length: int = _PAGE_EXCERPT) -> str:
    """Keep the lines of a script, but nothing that a terminal or a browser would act on."""
    shown = "\n".join(map(defang_within, text[:length].strip().expandtabs(4).splitlines()))
    return shown + (f"\n[{len(text) - length:,} more characters]" if len(text) > length else "")


def render(explanation: Explanation) -> str:
    report = explanation.report
    lines = [
        f"{printable(report.path)}: {report.verdict}{', evasive' if report.evasive else ''}",
        f"  {defang_within(report.reason)}",
        *([f"  {report.size:,} bytes, SHA-256 {report.sha256}"] if report.sha256 else []),
    ]
    indicators = report.indicators
    for title, body in {
        "Findings": _findings(report),
        "Scripts": _scripts(explanation),
        "Attachments": (f"{printable(f.name)}: {f.kind}, {f.size:,} bytes, {f.sha256}" for f in indicators.attachments),
        "URLs": map(defang, indicators.urls),
        "QR codes": map(defang_within, indicators.qr_codes),
        "Commands": map(defang_within, indicators.commands),
        "Model": _model(explanation),
    }.items():
        if text := "\n".join(body):
            lines += ["", title, indent(text, "  ")]
    return "\n".join(lines)


def _quoted(text: str) -> str:
    return indent(excerpt(text, _TERMINAL_EXCERPT), "  | ", lambda _line: True)


def _findings(report: Report) -> Iterator[str]:
    for found in report.findings:
        where = place(found.where)
        yield f"{found.severity}: {found.id}" + (f" ({where})" if where else "")
        yield f"  {defang_within(found.message)}"
        if found.evidence:
            yield _quoted(found.evidence)


def _scripts(explanation: Explanation) -> Iterator[str]:
    notable = {found.where for found in explanation.report.findings if found.severity is not Severity.NOTE}
    scripts = sorted(explanation.scripts, key=lambda script: script.where not in notable)
    for script in scripts[:_TERMINAL_SCRIPTS]:
        yield f"{place(script.where)}, runs {script.trigger}:"
        yield _quoted(script.source)
        for number, layer in enumerate(script.unpacked, 1):
            yield f"unpacked, layer {number}:"
            yield _quoted(layer)
    if len(scripts) > _TERMINAL_SCRIPTS:
        yield f"{len(scripts) - _TERMINAL_SCRIPTS:,} more: see them with --html or --save"


def _model(explanation: Explanation) -> Iterator[str]:
    model, scores = explanation.report.model, explanation.report.scores
    if scores.malicious is not None:
        name = printable(f"{model.name} {model.version}")
        yield f"{name}: malicious {score(scores.malicious)}, evasive {score(scores.evasive)}"
        for feature, value, push in explanation.drivers:
            yield f"{push:+6.2f} toward {'malicious' if push > 0 else 'benign':<9}  {printable(feature)} = {value:g}"
