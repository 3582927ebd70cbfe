"""Tell whether a PDF is malicious, and whether it is trying to evade detection."""

from importlib import import_module
from typing import TYPE_CHECKING

from pdfvet.errors import PdfvetError
from pdfvet.report import Explanation, Finding, Indicators, Report, Scores, Severity, Verdict
from pdfvet.settings import Limits, Settings

if TYPE_CHECKING:
    from pdfvet.scanner import Scanner, scan
    from pdfvet.workers.outcome import Outcome
else:

    def __getattr__(name: str) -> object:
        # Workers import this package too, and have no use for a scanner.
        if name in ("Outcome", "Scanner", "scan"):
            return getattr(import_module("pdfvet.scanner"), name)
        raise AttributeError(f"module 'pdfvet' has no attribute {name!r}")


__version__ = "0.1.0"
__all__ = [
    "Explanation",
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
    "scan",
]
