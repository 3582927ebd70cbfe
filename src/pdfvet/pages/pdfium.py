"""The one place that opens a file in PDFium. This build has no script engine, and forms are never started."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from pypdfium2 import raw

from pdfvet.errors import PdfvetError
from pdfvet.pdf.opinions import PDFIUM_LOCK, rewritten_by_qpdf
from pdfvet.pdf.sniff import header_offset


class UnviewableError(PdfvetError):
    """A file or one of its pages cannot be shown."""


@cache
def call(name: str) -> Callable[..., Any]:
    """Return a PDFium function that takes and gives pointers as plain numbers.

    Such a call takes a third of the time, which counts where it is made for each object on a page.
    """
    function = getattr(raw, name)
    pointer = ctypes._Pointer
    kinds = [
        ctypes.c_void_p if kind and issubclass(kind, pointer) else kind
        for kind in (function.restype, *function.argtypes)
    ]
    return ctypes.PYFUNCTYPE(*kinds)(ctypes.cast(function, ctypes.c_void_p).value or 0)


def address(handle: Any) -> int:
    """Return a PDFium handle as the number that `call` takes."""
    return ctypes.addressof(handle.contents)


class Viewer:
    """A file as PDFium shows it. Where it refuses the file or a page, a repaired copy is tried."""

    def __init__(self, data: bytes, passwords: Sequence[bytes]) -> None:
        self._data, self._passwords = data, passwords
        self.needs_password = False  # known once it has been asked for a page or their number
        self.document = self._page = None  # the copy that the last page came from, and that page
        self._opened: dict[Callable[[bytes, bytes], bytes], tuple[Any, bytes]] = {}

    @property
    def page_count(self) -> int:
        """The number of pages, or 0 if the file cannot be opened."""
        return next(filter(None, map(raw.FPDF_GetPageCount, self._documents())), 0)

    def load(self, index: int) -> Any:
        """Return a page's handle, which lasts until the next is loaded."""
        for document in self._documents():
            if page := raw.FPDF_LoadPage(document, index):
                raw.FPDF_ClosePage(self._page)  # only now, so that the fonts which both use stay loaded
                self.document, self._page = document, page
                return page
        raise UnviewableError(f"Page {index + 1} cannot be shown.")

    def close(self) -> None:
        """Free what PDFium holds."""
        raw.FPDF_ClosePage(self._page)
        for document, _ in self._opened.values():
            raw.FPDF_CloseDocument(document)

    def _documents(self) -> Iterator[Any]:
        for prepare in (_as_it_is, _up_to_its_end, rewritten_by_qpdf, _rebuilt):
            if prepare not in self._opened:
                self._opened[prepare] = self._open(prepare)
            if document := self._opened[prepare][0]:
                yield document

    def _open(self, prepare: Callable[[bytes, bytes], bytes]) -> tuple[Any, bytes]:
        for password in self._passwords:
            with suppress(ValueError):
                data = prepare(self._data, password)
                if document := raw.FPDF_LoadMemDocument64(data, len(data), password):
                    return document, data  # PDFium reads from these bytes for as long as it is open
                self.needs_password |= raw.FPDF_GetLastError() == raw.FPDF_ERR_PASSWORD
        return None, b""


@contextmanager
def open_viewer(data: bytes, passwords: Sequence[bytes]) -> Iterator[Viewer]:
    """Open a file with the first password that fits, or with none."""
    with PDFIUM_LOCK:
        viewer = Viewer(data, [*passwords, b""])
        try:
            yield viewer
        finally:
            viewer.close()


def _as_it_is(data: bytes, _password: bytes) -> bytes:
    return data


def _up_to_its_end(data: bytes, _password: bytes) -> bytes:
    """Readers differ in how far they look back for the xref, and so in whether they see what was appended."""
    return data[header_offset(data) or 0 : data.rindex(b"%%EOF")] + b"%%EOF"


def _rebuilt(data: bytes, password: bytes) -> bytes:
    """Have qpdf search the file for its objects, as readers do that distrust the xref."""
    return rewritten_by_qpdf(data.replace(b"startxref", b"%tartxref"), password)
