"""A page as PDFium shows it. This build of PDFium has no script engine, and forms are never started."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

from pdfvet.document.objects import ObjectStore
from pdfvet.document.pictures import LONG_SIDE
from pdfvet.document.sniff import header_offset

if TYPE_CHECKING:
    from PIL.Image import Image

_MAX_CHARACTERS = 20_000


class UnviewableError(Exception):
    pass


class Viewer:
    """Opens the file at first use."""

    def __init__(self, store: ObjectStore) -> None:
        self._store = store
        self._pdf: Any = None

    def close(self) -> None:
        if self._pdf is not None:
            self._pdf.close()

    def text(self, index: int) -> str:
        with self._page(index) as page, closing(page.get_textpage()) as text:
            return str(text.get_text_range(0, min(text.count_chars(), _MAX_CHARACTERS)))

    def picture(self, index: int) -> "Image":
        with self._page(index) as page:
            scale = LONG_SIDE / max(*page.get_size(), 1)
            with closing(page.render(scale=scale, grayscale=True, may_draw_forms=False)) as bitmap:
                picture: Image = bitmap.to_pil().copy()
                return picture

    @contextmanager
    def _page(self, index: int) -> Iterator[Any]:
        import pypdfium2

        self._store.budget.check_time()
        try:
            if self._pdf is None:
                self._pdf = self._open()
            with closing(self._pdf[index]) as page:
                yield page
        except (pypdfium2.PdfiumError, ValueError) as error:
            raise UnviewableError(f"Page {index + 1} cannot be shown.") from error

    def _open(self) -> Any:
        import pypdfium2

        data, password = self._store.data, self._store.key.password if self._store.key else ""
        try:
            return pypdfium2.PdfDocument(data, password=password or None)
        except pypdfium2.PdfiumError:
            return pypdfium2.PdfDocument(_repaired(data, password))


def _repaired(data: bytes, password: str) -> bytes:
    """Have qpdf rewrite a file that PDFium refuses, since other readers may still show it."""
    import pikepdf

    output = io.BytesIO()
    try:
        with pikepdf.open(io.BytesIO(data[header_offset(data) or 0 :]), password=password) as pdf:
            pdf.save(output, compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none)
    except (pikepdf.PdfError, pikepdf.PasswordError, RuntimeError) as error:
        raise ValueError from error
    return output.getvalue()
