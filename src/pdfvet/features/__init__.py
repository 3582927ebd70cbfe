"""PDF bytes to a row of numbers."""

from pdfvet.features.columns import COLUMNS, KEYWORD_COLUMNS, PAPER_COLUMNS
from pdfvet.features.extractor import extract

__all__ = ["COLUMNS", "KEYWORD_COLUMNS", "PAPER_COLUMNS", "extract"]
