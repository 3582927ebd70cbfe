"""What a verdict is called in the clamd protocol. No reply holds text from a file."""

import re
from collections.abc import Iterable

from pdfvet.report import Report, Severity, Unread, Verdict
from pdfvet.serve.options import Answer, Options

OK = b"stream: OK"
TOO_LARGE = b"INSTREAM size limit exceeded. ERROR"
NO_CLAMD = b"stream: No answer from the clamd behind pdfvet. ERROR"
NOT_FORWARDED = b"stream: Too large to send to the clamd behind pdfvet. ERROR"
NOT_LISTED = b"stream: Access denied: the path is under no --clamd-folder. ERROR"

# rspamd knows these two starts: it reports them as "encrypted" and "failed", not as viruses.
_UNREAD_STARTS = (b"stream: Heuristics.Encrypted", b"stream: Heuristics.Limits.Exceeded")
_SUSPICIOUS = b"stream: Pdfvet.Suspicious.PDF FOUND"
_MALICIOUS = b"stream: Pdfvet.Malicious.PDF FOUND"
# For each cause: the option that chooses the answer, the name that is FOUND, and the text of the ERROR.
_UNREAD = {
    Unread.PASSWORD: ("clamd_locked", b"Heuristics.Encrypted.PDF", b"Needs a password"),
    Unread.LIMIT: ("clamd_over_limit", b"Heuristics.Limits.Exceeded.PDF", b"Over a scan limit"),
    Unread.DAMAGED: ("clamd_damaged", b"Heuristics.Limits.Exceeded.Damaged", b"Too damaged to read"),
    Unread.CRASH: ("clamd_crashed", b"Heuristics.Limits.Exceeded.Crashed", b"Scan failed"),
}


def reply_for(reports: Iterable[Report], options: Options) -> bytes:
    """Answer for the PDFs, and the unreadable members, of one stream."""
    return worst(OK, *(_reply_for_one(report, options) for report in reports))


def reply_for_unread(cause: Unread, options: Options) -> bytes:
    """Answer as the admin has chosen for what could not be read."""
    option, name, fault = _UNREAD.get(cause, _UNREAD[Unread.CRASH])
    answers = {Answer.FOUND: b"stream: %s FOUND" % name, Answer.ERROR: b"stream: %s. ERROR" % fault, Answer.OK: OK}
    return answers[getattr(options, option)]


def worst(*replies: bytes) -> bytes:
    """Of equally bad replies, the first."""
    return max(replies, key=_badness)


def failure(error: OSError, lead: str = "") -> bytes:
    """Answer for a file that the server could not open or read."""
    return f"stream: {lead}{error.strerror or str(error) or 'Timed out'}. ERROR".encode()


def about(subject: bytes, reply: bytes) -> bytes:
    """Make a reply name a path or a descriptor. A line break in a file's name must not forge another reply."""
    return re.sub(rb"[\0-\x1f\x7f]", b"?", subject) + b": " + reply.removeprefix(b"stream: ")


def _reply_for_one(report: Report, options: Options) -> bytes:
    # A member that is no PDF is the real clamd's business, unless it could not be read and so might hide one.
    if report.verdict is not Verdict.UNSCANNABLE and report.kind in ("pdf", None):
        return {Verdict.CLEAN: OK, Verdict.SUSPICIOUS: _SUSPICIOUS, Verdict.MALICIOUS: _MALICIOUS}[report.verdict]
    ids = {finding.id for finding in report.findings if finding.severity is Severity.UNREAD}
    causes = [cause for cause in Unread if cause in ids and cause is not Unread.NOT_PDF]
    return worst(OK, *(reply_for_unread(cause, options) for cause in causes))


def _badness(reply: bytes) -> int:
    # Any FOUND is worse than an ERROR, on which many clients let the file through.
    if not reply.endswith(b" FOUND"):
        return int(reply != OK)
    if reply.startswith(_UNREAD_STARTS):
        return 2
    return 3 if reply == _SUSPICIOUS or reply.startswith((b"stream: Heuristics.", b"stream: PUA.")) else 4
