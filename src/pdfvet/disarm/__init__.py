"""A copy of a PDF without its active content."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pdfvet.disarm.strip import DisarmError, strip
from pdfvet.pdf import is_pdf
from pdfvet.report import Report
from pdfvet.scanner import Scanner

__all__ = ["DisarmError", "Disarmed", "disarm"]


@dataclass(frozen=True, slots=True)
class Disarmed:
    data: bytes = field(repr=False)
    removed: Mapping[str, int]  # by a noun in the singular
    signature_lost: bool
    before: Report
    after: Report  # the scan of `data`


def disarm(data: bytes, scanner: Scanner, name: str = "-", new_name: str = "-") -> Disarmed:
    """Scan, rewrite and scan again, all in the scanner's workers."""
    limit = scanner.settings.limits.file_bytes
    if len(data) > limit:
        raise DisarmError(f"it is larger than the limit of {limit:,} bytes")
    if not is_pdf(data):
        raise DisarmError("it is not a PDF")
    found = scanner.explain(data, name)
    before = found.report
    stripped = scanner.call(strip, data, scanner.settings.passwords, found.harmful_targets, not before.verdict.flagged)
    after = scanner.scan(stripped.data, new_name)
    return Disarmed(stripped.data, stripped.removed, stripped.signature_lost, before, after)
