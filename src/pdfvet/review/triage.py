"""Which files are worth a look, which of them teach most, and which are near-identical."""

from collections.abc import Sequence

from pdfvet.features import COLUMNS
from pdfvet.report import Report, Severity, Verdict

SIZE_TOLERANCE = 0.15
_NEARLY_A_LURE = 0.25
_ABOUT_WORDS = ("lure.", "link.automatic", "user.", "policy.")
# A campaign changes the title and the size from file to file. The size is compared apart, through an index.
_COMPARED = [index for index, name in enumerate(COLUMNS) if name not in ("pdfsize", "title characters")]


def reasons(report: Report, threshold: float) -> list[str]:
    """Say why a file is worth a look; nothing, if it is not. `threshold` is the model's for malicious."""
    why = []
    score, harmful = report.scores.malicious, _findings_say_harmful(report)
    if (report.scores.lure or 0) >= _NEARLY_A_LURE and is_about_words(report):
        why.append("a lure" if report.verdict.flagged else "nearly a lure")
    elif score is not None and (score >= threshold) != harmful:
        why.append("only the findings flag it" if harmful else "only the model flags it")
    if report.evasive:
        why.append("evasive")
    if report.verdict is Verdict.SUSPICIOUS:
        why.append("suspicious")
    return why


def priority(report: Report) -> float:
    """A label teaches most where a model is unsure or far from the findings, and on a file that hides."""
    score, lure = report.scores.malicious, report.scores.lure or 0
    gap = 0.0 if score is None else abs(_findings_say_harmful(report) - score)
    if is_about_words(report) and lure >= _NEARLY_A_LURE:
        gap = 1 - abs(2 * lure - 1)
    return gap + 0.5 * bool(report.evasive) + 0.25 * (report.verdict is Verdict.SUSPICIOUS)


def is_about_words(report: Report) -> bool:
    """Tell whether any harm would lie in what the pages ask for: nothing else in the file is odd or harmful."""
    notable = (found.id for found in report.findings if found.severity.harmful or found.severity is Severity.ODD)
    return bool(report.pitches) and all(each.startswith(_ABOUT_WORDS) for each in notable)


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
