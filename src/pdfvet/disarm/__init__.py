"""A copy of a PDF without its active content."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pdfvet.disarm.strip import DisarmError, strip
from pdfvet.explanation import Explanation
from pdfvet.pdf import is_pdf
from pdfvet.report import Report
from pdfvet.scanner import Password, Scanner

__all__ = ["DisarmError", "Disarmed", "disarm", "disarm_scanned"]


@dataclass(frozen=True, slots=True)
class Disarmed:
    data: bytes = field(repr=False)
    removed: Mapping[str, int]  # by a noun in the singular
    signature_lost: bool
    before: Report
    after: Report  # the scan of `data`


def disarm(
    data: bytes,
    scanner: Scanner,
    name: str = "-",
    new_name: str = "-",
    *,
    flatten: bool = False,
    password: Password = None,
) -> Disarmed:
    """Scan, rewrite and scan again, all in the scanner's workers."""
    limit = scanner.settings.limits.file_bytes
    if len(data) > limit:
        raise DisarmError(f"it is larger than the limit of {limit:,} bytes")
    if not is_pdf(data):
        raise DisarmError("it is not a PDF")
    return disarm_scanned(scanner.explain(data, name, password=password), scanner, new_name, flatten=flatten)


def disarm_scanned(found: Explanation, scanner: Scanner, new_name: str = "-", *, flatten: bool = False) -> Disarmed:
    """Do as `disarm`, for a PDF that `Scanner.explain` has looked at. It may have come in a mail or an archive."""
    if flatten:
        raise DisarmError("it cannot be flattened yet")
    before = found.report
    if not found.documents:
        raise DisarmError(before.reason)
    data, password = found.documents[0].data, found.documents[0].password
    stripped = scanner.call(strip, data, [password], found.harmful_targets, not before.verdict.flagged)
    after = scanner.scan(stripped.data, new_name, password=password)
    return Disarmed(stripped.data, stripped.removed, stripped.signature_lost, before, after)
