"""Tell whether a PDF is malicious, and whether it is trying to evade detection."""

from importlib import import_module
from typing import TYPE_CHECKING

from pdfvet.errors import PdfvetError
from pdfvet.explanation import Explanation
from pdfvet.facts import Facts
from pdfvet.report import Finding, Indicators, Report, Scores, Severity, Verdict
from pdfvet.settings import Limits, Settings
from pdfvet.version import __version__

if TYPE_CHECKING:
    from pdfvet.outcome import Outcome
    from pdfvet.scanner import Scanner, scan
else:

    def __getattr__(name: str) -> object:
        # Workers import this package too, and have no use for a scanner.
        if name in ("Outcome", "Scanner", "scan"):
            return getattr(import_module("pdfvet.scanner"), name)
        raise AttributeError(f"module 'pdfvet' has no attribute {name!r}")


__all__ = [
    "Explanation",
    "Facts",
    "Finding",
    "Indicators",
    "Limits",
    "Outcome",
    "PdfvetError",
    "Report",
    "Scanner",
    "Scores",
    "Settings",
    "Severity",
    "Verdict",
    "__version__",
    "scan",
]
