"""Recognise a PDF by its content."""

import re

HEADER_WINDOW = 1024  # Acrobat and PDFium look this far for the header; other readers don't need one
_HEADER = re.compile(rb"%PDF-|%!PS-Adobe-\d\.\d PDF-")
_OBJECT = re.compile(rb"obj(?<=[-+.\d\s\0\x80\xff]obj)[\s\0\x80\xff]*+[<%]")
_TRAILER = re.compile(rb"trailer[\s\0\x80\xff]*+[<%]")
_ROOT = re.compile(
    b"/(?:%s)" % b"|".join(b"".join(b"(?:%c|#(?i:%x))" % (c, c) for c in name) for name in (b"Root", b"Catalog"))
)


def header_offset(data: bytes) -> int | None:
    """Return where the header starts, if there is one."""
    match = _HEADER.search(data)
    return match.start() if match else None


def has_pdf_header(data: bytes) -> bool:
    """Tell whether even the strictest readers would take this for a PDF."""
    return header_offset(data[: HEADER_WINDOW + 8]) is not None


def is_pdf(data: bytes) -> bool:
    """Tell whether some common reader would try to open these bytes as a PDF."""
    if _HEADER.match(data):
        return True
    # Text may quote the header, so a displaced or missing one needs PDF structure as well.
    if b"%PDF" in data[: HEADER_WINDOW + 4]:  # PDFium asks for no more than that
        return bool(_OBJECT.search(data) or _TRAILER.search(data))
    if not _OBJECT.search(data):
        return False
    return bool(_ROOT.search(data) and (b"endobj" in data or b"startxref" in data or _TRAILER.search(data)))
