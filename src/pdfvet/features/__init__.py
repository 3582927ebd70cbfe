"""PDF bytes to a row of numbers."""

from pdfvet.features.columns import COLUMNS, KEYWORD_COLUMNS, PAPER_COLUMNS

__all__ = ["COLUMNS", "KEYWORD_COLUMNS", "PAPER_COLUMNS"]
