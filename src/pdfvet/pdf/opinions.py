"""The backstop: ask PDFium and qpdf what they see in a file that is not regular.

Each writes out the objects as it has understood them. Its copy is regular, and is read like any other file.
"""

import ctypes
import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import suppress

from pdfvet.pdf.sniff import header_offset

PDFIUM_LOCK = threading.RLock()  # PDFium is not thread-safe


def rewritten_copies(data: bytes, password: bytes) -> Iterator[bytes]:
    """Yield an unencrypted copy from each of the two that can open the file."""
    for rewrite in (_rewritten_by_pdfium, rewritten_by_qpdf):
        with suppress(ValueError):
            yield rewrite(data, password)


def rewritten_by_qpdf(data: bytes, password: bytes) -> bytes:
    """Return the file as qpdf repairs it, or raise ValueError. No stream is decoded, so none can be a bomb."""
    import pikepdf

    output, start = io.BytesIO(), header_offset(data)
    whole = io.BytesIO(b"%PDF-1.7\n" + data if start is None else data[start:])
    level = pikepdf.StreamDecodeLevel.none
    try:
        # The warnings are about form fields, which need not work.
        with warnings.catch_warnings(action="ignore"), pikepdf.open(whole, password=password) as pdf:
            pdf.save(output, fix_metadata_version=False, compress_streams=False, stream_decode_level=level)
    except (pikepdf.PdfError, pikepdf.PasswordError, RuntimeError, LookupError, ArithmeticError, TypeError) as error:
        raise ValueError from error
    return output.getvalue()


def _rewritten_by_pdfium(data: bytes, password: bytes) -> bytes:
    from pypdfium2 import raw

    output = io.BytesIO()

    def write(_writer: object, block: int, size: int) -> bool:
        output.write(ctypes.string_at(block, size))
        return True

    writer = raw.FPDF_FILEWRITE(1)
    writer.WriteBlock = type(writer.WriteBlock)(write)
    with PDFIUM_LOCK:
        if not (document := raw.FPDF_LoadMemDocument64(data, len(data), password)):
            raise ValueError
        try:
            raw.FPDF_SaveAsCopy(document, writer, raw.FPDF_REMOVE_SECURITY)
        finally:
            raw.FPDF_CloseDocument(document)
    return output.getvalue()
