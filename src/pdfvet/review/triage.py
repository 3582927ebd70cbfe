"""Which files are worth a look, which of them teach most, and which are near-identical."""

from collections.abc import Sequence

from pdfvet.features import COLUMNS
from pdfvet.report import Report, Verdict

SIZE_TOLERANCE = 0.15
# A campaign changes the title and the size from file to file. The size is compared apart, through an index.
_COMPARED = [index for index, name in enumerate(COLUMNS) if name not in ("pdfsize", "title characters")]


def reasons(report: Report, threshold: float) -> list[str]:
    """Say why a file is worth a look; nothing, if it is not. `threshold` is the model's for malicious."""
    why = []
    score, harmful = report.scores.malicious, _findings_say_harmful(report)
    if score is not None and (score >= threshold) != harmful:
        why.append("only the findings flag it" if harmful else "only the model flags it")
    if report.evasive:
        why.append("evasive")
    if report.verdict is Verdict.SUSPICIOUS:
        why.append("suspicious")
    return why


def priority(report: Report) -> float:
    """A label teaches most where the model is far from the findings, and on a file that hides."""
    score = report.scores.malicious
    gap = 0.0 if score is None else abs(_findings_say_harmful(report) - score)
    return gap + 0.5 * bool(report.evasive) + 0.25 * (report.verdict is Verdict.SUSPICIOUS)


def shape(report: Report) -> str:
    """What near-identical files share exactly."""
    used = "".join("01"[report.features[index] > 0] for index in _COMPARED) if report.features else ""
    return " ".join([report.verdict, used, *sorted({finding.id for finding in report.findings})])


def alike(row: Sequence[float], other: Sequence[float]) -> bool:
    """Whether no count differs by more than a tenth, or by more than one where it is small."""
    if not (row and other):
        return False
    return not any(abs(row[index] - other[index]) > max(1, 0.1 * other[index]) for index in _COMPARED)


def _findings_say_harmful(report: Report) -> bool:
    return any(finding.severity.harmful and not finding.id.startswith("model.") for finding in report.findings)
