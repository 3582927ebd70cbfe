"""A page as PDFium shows it. This build of PDFium has no script engine, and forms are never started."""

import io
from contextlib import AbstractContextManager, closing, suppress
from typing import TYPE_CHECKING, Any

from pdfvet.pages.pictures import LONG_SIDE
from pdfvet.pdf.objects import ObjectStore
from pdfvet.pdf.sniff import header_offset

if TYPE_CHECKING:
    from PIL.Image import Image

_MAX_CHARACTERS = 20_000


class UnviewableError(Exception):
    pass


class Viewer:
    """Opens the file at first use."""

    def __init__(self, store: ObjectStore) -> None:
        self._store = store
        self._opened: dict[int, Any] = {}  # by the way that the bytes were prepared; None where that failed

    def close(self) -> None:
        for pdf in self._opened.values():
            if pdf is not None:
                pdf.close()

    def text(self, index: int) -> str:
        with self._page(index) as page, closing(page.get_textpage()) as text:
            return str(text.get_text_range(0, min(text.count_chars(), _MAX_CHARACTERS)))

    def picture(self, index: int) -> "Image":
        with self._page(index) as page:
            scale = LONG_SIDE / max(*page.get_size(), 1)
            with closing(page.render(scale=scale, grayscale=True, may_draw_forms=False, no_smoothimage=True)) as bitmap:
                picture: Image = bitmap.to_pil().copy()
                return picture

    def _page(self, index: int) -> AbstractContextManager[Any]:
        import pypdfium2

        for attempt, prepare in enumerate((_as_it_is, _up_to_its_end, _repaired)):
            self._store.budget.check_time()
            with suppress(pypdfium2.PdfiumError, ValueError):
                if attempt not in self._opened:
                    self._opened[attempt] = None
                    password = self._store.key.password if self._store.key else b""
                    data = prepare(self._store.data, password)
                    self._opened[attempt] = pypdfium2.PdfDocument(data, password.decode("utf-8", "replace") or None)
                if self._opened[attempt] is not None:
                    return closing(self._opened[attempt][index])
        raise UnviewableError(f"Page {index + 1} cannot be shown.")


def _as_it_is(data: bytes, _password: bytes) -> bytes:
    return data


def _up_to_its_end(data: bytes, _password: bytes) -> bytes:
    """Readers differ in how far they look back for the xref, and so in whether they see what was appended."""
    return data[header_offset(data) or 0 : data.rindex(b"%%EOF")] + b"%%EOF"


def _repaired(data: bytes, password: bytes) -> bytes:
    """Have qpdf rewrite a file that PDFium refuses, since other readers may still show it."""
    import pikepdf

    output = io.BytesIO()
    try:
        with pikepdf.open(io.BytesIO(data[header_offset(data) or 0 :]), password=password) as pdf:
            pdf.save(
                output,
                fix_metadata_version=False,
                compress_streams=False,
                stream_decode_level=pikepdf.StreamDecodeLevel.none,
            )
    except (pikepdf.PdfError, pikepdf.PasswordError, RuntimeError) as error:
        raise ValueError from error
    return output.getvalue()
