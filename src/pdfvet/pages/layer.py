"""The text that a page holds, as its fonts spell it."""

import ctypes
import re
from collections.abc import Iterator

import numpy as np

from pdfvet.pages.pdfium import call
from pdfvet.pages.sheet import BAR, Rect, Sheet, around, transformed

Placed = tuple[str, Rect]
# PDFium joins a word that is broken over two lines, and leaves a mark for the hyphen.
_HYPHEN = re.compile("[\x02\ufffe]")
_STRAY_LINE, _FEW_STRAYS = re.compile(r"\n..?\r"), 4
_BROKEN_ADDRESS = re.compile(r"(?<!\S)(?=\S*?\w[./]\w)\S*[\x02\ufffe]\S*")


class TextLayer:
    """Holds the text of the objects that are on the page when it is made."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._handle = call("FPDFText_LoadPage")(sheet.handle)
        count = max(call("FPDFText_CountChars")(self._handle), 0)
        buffer = ctypes.create_string_buffer(4 * count + 2)
        length = call("FPDFText_GetText")(self._handle, 0, count, buffer)
        self.raw = buffer.raw[: 2 * max(length - 1, 0)].decode("utf-16-le", "replace")
        if len(self.raw) != count:  # control characters were left out, but positions must be PDFium's
            codes = map(call("FPDFText_GetUnicode"), [self._handle] * count, range(count))
            self.raw = "".join(chr(code) if 0 < code < 0x110000 else "\ufffd" for code in codes)
        self._sides = (ctypes.c_double * 4)()

    def close(self) -> None:
        """Free PDFium's copy."""
        call("FPDFText_ClosePage")(self._handle)

    @property
    def text(self) -> str:
        """All of it, with a line break after each line."""
        return tidy(self.raw)

    def glyph(self, position: int) -> Rect:
        """Return the bounds of one character's ink: left, bottom, right and top, in the page's own coordinates."""
        start = ctypes.addressof(self._sides)
        call("FPDFText_GetCharBox")(self._handle, position, start, start + 16, start + 8, start + 24)
        left, bottom, right, top = self._sides
        return left, bottom, right, top

    def angle(self, position: int) -> float:
        """Return by how much a character is turned in the page's own coordinates, clockwise, in radians."""
        return float(call("FPDFText_GetCharAngle")(self._handle, position))

    def length_of(self, run: int) -> int:
        """Return how many characters a run of text adds."""
        return int(call("FPDFTextObj_GetText")(run, self._handle, None, 0)) // 2 - 1

    def span(self, start: int, end: int) -> Rect | None:
        """Return where some characters are shown, if any has ink."""
        count = call("FPDFText_CountRects")(self._handle, start, end - start)
        if count <= 0:
            return None
        rects = np.zeros((count, 4))
        for row, at in enumerate(range(rects.ctypes.data, rects.ctypes.data + rects.nbytes, 32)):
            call("FPDFText_GetRect")(self._handle, row, at, at + 24, at + 16, at + 8)
        return around(transformed(rects, self._sheet.matrix))

    def lines(self) -> Iterator[Placed]:
        """Yield each line with its place."""
        return self._placed(r"\S[^\r\n]*")

    def words(self) -> Iterator[Placed]:
        """Yield each word with its place."""
        return self._placed(r"[^\s\x02\ufffe]+")

    def within(self, left: float, bottom: float, right: float, top: float) -> str:
        """Return the words in a rectangle of the page's own coordinates."""
        margin = (top - bottom) / 4  # or the lines above and below, which a link's box may graze, are taken too
        buffer = ctypes.create_string_buffer(2 * min(len(self.raw) + 1, 1000))
        sides = (left + 0.5, top - margin, right - 0.5, bottom + margin)
        length = call("FPDFText_GetBoundedText")(self._handle, *sides, buffer, len(buffer) // 2)
        return " ".join(tidy(buffer.raw[: 2 * length].decode("utf-16-le", "replace").rstrip("\0")).split())

    def _placed(self, pattern: str) -> Iterator[Placed]:
        for match in re.finditer(pattern, self.raw):
            if rect := self.span(*match.span()):
                yield tidy(match[0]).strip(), rect


def read_layer(sheet: Sheet) -> TextLayer:
    """Return the page's text, in whole lines.

    Where each letter is set on its own, as browsers do, PDFium guesses the direction of writing from the room that
    the text takes, and on a sparse page may give a letter a line. A bar across the page settles the guess.
    """
    layer = TextLayer(sheet)
    if len(_STRAY_LINE.findall(layer.raw)) > max(len(layer.raw) / 20, _FEW_STRAYS):
        for upright in (False, True):
            with sheet.with_bar(upright=upright):
                other = TextLayer(sheet)
            other.raw = other.raw.removesuffix(BAR)
            if other.raw.count("\n") < layer.raw.count("\n") / 3:
                layer.close()
                return other
            other.close()
    return layer


def tidy(text: str) -> str:
    """Return PDFium's text with plain line breaks, and with broken words joined."""
    if "\x02" in text or "\ufffe" in text:
        text = _HYPHEN.sub("", _BROKEN_ADDRESS.sub(lambda address: _HYPHEN.sub("-", address[0]), text))
    if not text.isascii():  # a character beyond 16 bits may have come as two halves
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
    return text and text + "\n"
