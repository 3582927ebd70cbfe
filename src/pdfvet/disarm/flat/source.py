"""Open a file for drawing. This parses, so it belongs in a worker."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import pypdfium2

from pdfvet.disarm.result import DisarmError
from pdfvet.pages.pdfium import open_viewer

_SIGNATURE = re.compile(rb"/ByteRange\s*\[\s*\d")  # it is never compressed, since it counts the file's own bytes


@dataclass(frozen=True, slots=True)
class Source:
    """A file that can be drawn."""

    page_count: int
    is_signed: bool
    password: str = field(repr=False)  # empty if it needs none
    data: bytes | None = field(repr=False)  # what to draw, if not the file itself


def prepare(data: bytes, passwords: Sequence[str], has_fields: bool) -> Source:
    """Find the password, count the pages, and give form fields the looks that a reader would."""
    is_locked = False
    for password in ("", *passwords):
        with open_viewer(data, [password.encode()]) as viewer:
            if count := viewer.page_count:
                filled = _with_fields_drawn(data, password, count) if has_fields else None
                return Source(count, bool(_SIGNATURE.search(data)), password, filled)
            is_locked |= viewer.needs_password
    if b"/Adobe.PubSec" in data:  # the name of the handler, which is never compressed
        raise DisarmError("it is encrypted to a certificate")
    raise DisarmError("it needs a password" if is_locked else "it has no pages that can be shown")


def _with_fields_drawn(data: bytes, password: str, count: int) -> bytes | None:
    """Many programs store only a field's value. PDFium draws it once its form filler, which runs no script, starts."""
    output = io.BytesIO()
    try:
        with pypdfium2.PdfDocument(data, password) as pdf:
            if len(pdf) != count:
                return None
            pdf.init_forms()
            for page in pdf:
                page.close()
            pdf.save(output, flags=pypdfium2.raw.FPDF_REMOVE_SECURITY)
    except pypdfium2.PdfiumError:  # only a repaired copy can be shown
        return None
    return output.getvalue()
