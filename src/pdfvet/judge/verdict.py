"""The policy that joins findings and scores into one verdict."""

from collections.abc import Iterator, Sequence

from pdfvet.judge.catalog import RULES, finding
from pdfvet.report import Finding, Scores, Severity, Thresholds, Verdict

_RANKS = {severity: -rank for rank, severity in enumerate(Severity)}
_VERDICTS = {
    Severity.MALICIOUS: Verdict.MALICIOUS,
    Severity.SUSPICIOUS: Verdict.SUSPICIOUS,
    Severity.UNREAD: Verdict.UNSCANNABLE,
}


def worst_first(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda found: _RANKS[found.severity]))


def model_findings(findings: Sequence[Finding], scores: Scores, thresholds: Thresholds) -> Iterator[Finding]:
    """The model has a say only about a document whose active content is odd."""
    odd = next((found for found in findings if found.severity is Severity.ODD), None)
    if odd and (scores.malicious or 0) >= thresholds.malicious:
        message = f"{odd.message[:-1]}, and the model scores the file {scores.malicious:.2f}."
        yield finding("model.score", message, odd.where)
        if is_evasive(scores, thresholds):
            yield finding("model.mimicry", "The model finds the file padded to look like an ordinary one.", odd.where)


def decide(findings: Sequence[Finding]) -> tuple[Verdict, str, bool]:
    """Return the verdict, the reason, and whether the file is evasive. The findings come worst first."""
    worst = findings[0] if findings else None
    if worst is None or worst.severity not in _VERDICTS:
        if worst and worst.severity is Severity.ODD:
            return Verdict.CLEAN, f"{worst.message[:-1]}, but nothing shows it to be harmful.", False
        if worst and worst.id == "user.allowed-hash":
            return Verdict.CLEAN, worst.message, False
        return Verdict.CLEAN, "Nothing harmful was found.", False
    verdict, place = _VERDICTS[worst.severity], worst.where.attachment
    reason = worst.message
    if place and not worst.id.startswith("attachment."):
        reason = f"In the attachment {place[-80:]}: {reason}"
    return verdict, reason, verdict.flagged and any(RULES[found.id].conceals for found in findings)


def decide_by_model(scores: Scores, thresholds: Thresholds) -> tuple[Verdict, str, bool | None]:
    """The system's own answer, as in the paper."""
    malicious = (scores.malicious or 0) >= thresholds.malicious
    side = "at or above" if malicious else "below"
    reason = f"The model scores the file {scores.malicious:.3f}, {side} its threshold of {thresholds.malicious:.3f}."
    return Verdict.MALICIOUS if malicious else Verdict.CLEAN, reason, is_evasive(scores, thresholds)


def is_evasive(scores: Scores, thresholds: Thresholds) -> bool | None:
    return None if scores.evasive is None or thresholds.evasive is None else scores.evasive >= thresholds.evasive
