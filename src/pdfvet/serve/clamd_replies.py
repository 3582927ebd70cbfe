"""What a verdict is called in the clamd protocol. No reply holds text from a file."""

from collections.abc import Iterable

from pdfvet.report import Report, Severity, Unread, Verdict

OK = b"stream: OK"
TOO_LARGE = b"INSTREAM size limit exceeded. ERROR"
BUSY = b"stream: Server busy, try again. ERROR"
CRASHED = b"stream: Scan failed. ERROR"
NO_CLAMD = b"stream: No answer from the clamd behind pdfvet. ERROR"

# rspamd knows these two starts: it reports them as "encrypted" and "failed", not as viruses.
_UNREAD_STARTS = (b"stream: Heuristics.Encrypted", b"stream: Heuristics.Limits.Exceeded")
_SUSPICIOUS = b"stream: Pdfvet.Suspicious.PDF FOUND"
_MALICIOUS = b"stream: Pdfvet.Malicious.PDF FOUND"
_UNREAD = {
    Unread.PASSWORD: b"stream: Heuristics.Encrypted.PDF FOUND",
    Unread.LIMIT: b"stream: Heuristics.Limits.Exceeded.PDF FOUND",
    Unread.DAMAGED: b"stream: Heuristics.Limits.Exceeded.Damaged FOUND",
}


def reply_for(reports: Iterable[Report]) -> bytes:
    """Answer for the PDFs, and the unreadable members, of one stream."""
    return worst(OK, *map(_reply_for_one, reports))


def worst(*replies: bytes) -> bytes:
    """Of equally bad replies, the first."""
    return max(replies, key=_badness)


def _reply_for_one(report: Report) -> bytes:
    if report.verdict is not Verdict.UNSCANNABLE:
        return {Verdict.CLEAN: OK, Verdict.SUSPICIOUS: _SUSPICIOUS, Verdict.MALICIOUS: _MALICIOUS}[report.verdict]
    causes = {finding.id for finding in report.findings if finding.severity is Severity.UNREAD}
    if causes == {Unread.NOT_PDF}:
        return OK
    if Unread.CRASH in causes:
        return CRASHED
    return next((reply for cause, reply in _UNREAD.items() if cause in causes), CRASHED)


def _badness(reply: bytes) -> int:
    # Any FOUND is worse than an ERROR, on which many clients let the file through.
    if not reply.endswith(b" FOUND"):
        return int(reply != OK)
    if reply.startswith(_UNREAD_STARTS):
        return 2
    return 3 if reply == _SUSPICIOUS or reply.startswith((b"stream: Heuristics.", b"stream: PUA.")) else 4
