"""What disarming gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pdfvet.errors import PdfvetError
from pdfvet.report import Report


class DisarmError(PdfvetError):
    """A file cannot be disarmed. The message completes "cannot disarm the file: ..."."""


@dataclass(frozen=True, slots=True)
class Copy:
    """A copy that is yet to be scanned."""

    data: bytes = field(repr=False)
    removed: Mapping[str, int]  # by a noun in the singular
    signature_lost: bool


@dataclass(frozen=True, slots=True)
class Disarmed:
    """A copy with the reports of the original and of itself. It is safe only if `after` is clean."""

    data: bytes = field(repr=False)
    removed: Mapping[str, int]  # by a noun in the singular
    signature_lost: bool
    before: Report
    after: Report
