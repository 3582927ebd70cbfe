"""Bytes to what a PDF reader would find in them."""

from pdfvet.document.sniff import header_offset, is_pdf

__all__ = ["header_offset", "is_pdf"]
