"""Bytes to what a PDF reader would find in them."""

from pdfvet.pdf.sniff import has_pdf_header, header_offset, is_pdf

__all__ = ["has_pdf_header", "header_offset", "is_pdf"]
