"""Tell whether a PDF is malicious, and whether it is trying to evade detection."""

from pdfvet.errors import PdfvetError
from pdfvet.report import Finding, Indicators, Report, Scores, Severity, Verdict
from pdfvet.settings import Limits, Settings

__version__ = "0.1.0"
__all__ = ["Finding", "Indicators", "Limits", "PdfvetError", "Report", "Scores", "Settings", "Severity", "Verdict"]
