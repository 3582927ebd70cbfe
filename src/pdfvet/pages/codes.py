"""Read QR, Data Matrix and Aztec codes in grey pixels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import zxingcpp
from PIL import Image, ImageFilter

from pdfvet.pages.sheet import Pixels, Rect

_FORMATS = {
    zxingcpp.BarcodeFormat.QRCode: "QR Code",
    zxingcpp.BarcodeFormat.DataMatrix: "Data Matrix",
    zxingcpp.BarcodeFormat.Aztec: "Aztec",
}
_MARGIN = 12  # pixels: a code's quiet zone may be the page around it
_SQUARE_SIDE = 400
# A few characters, over and over for many lines: blocks, or any others that make dark and light cells.
_ROW = re.compile(r"[^\r\n]{8,}")
_FEW_CHARACTERS, _FEWEST_ROWS = 5, 7
_BLOCKS = re.compile("[\u2580-\u25ff\u2800-\u28ff\u2b1b\u2b1c\U0001fb00-\U0001fb3b]")


@dataclass(frozen=True, slots=True)
class Found:
    """A code, and its bounds in the pixels."""

    format: str
    text: str
    rect: Rect


def read_codes(pixels: Pixels) -> list[Found]:
    """Return the codes, dark on light or light on dark. What looks like one and does not read is tried harder."""
    found = _read(pixels)
    if not any(code.text for code in found) and (found or _is_chequered(pixels)):
        for retouched in _retouched(pixels):
            (height, width), (high, wide) = pixels.shape, retouched.shape
            if found := [code for code in _read(retouched, width / wide, height / high) if code.text]:
                break
    return [code for code in found if code.text]


def may_be_code(text: str) -> bool:
    """Tell whether a page's text could draw a code."""
    if not text.isascii() and len(_BLOCKS.findall(text)) >= 60:
        return True
    rows = {row for row in _ROW.findall(text) if len(set(row[:24])) <= _FEW_CHARACTERS}
    return len(rows) >= _FEWEST_ROWS or any(len(row) > 200 and len(set(row)) > 1 for row in rows)


def _read(pixels: Pixels, x_scale: float = 1, y_scale: float = 1) -> list[Found]:
    """A code that was found and could not be read comes with no text."""
    height, width = pixels.shape
    padded = np.full((height + 2 * _MARGIN, width + 2 * _MARGIN), 255, np.uint8)
    padded[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN] = pixels
    found = []
    for code in zxingcpp.read_barcodes(
        padded,
        formats=zxingcpp.BarcodeFormats(list(_FORMATS)),
        try_rotate=False,  # these codes are found at any angle
        text_mode=zxingcpp.TextMode.Plain,
        return_errors=True,
    ):
        place = code.position
        corners = (place.top_left, place.top_right, place.bottom_left, place.bottom_right)
        xs, ys = [(at.x - _MARGIN) * x_scale for at in corners], [(at.y - _MARGIN) * y_scale for at in corners]
        name = _FORMATS.get(code.symbology, str(code.format))
        if code.valid or name == "QR Code":
            found.append(Found(name, code.text if code.valid else "", (min(xs), min(ys), max(xs), max(ys))))
    return found


def _is_chequered(pixels: Pixels) -> bool:
    """Tell whether the middle is dark and light by turns, both across and down, as a code that fills the pixels is."""
    height, width = pixels.shape
    if min(height, width) < 21 or max(height, width) > 5 * min(height, width):
        return False
    middle = pixels[height // 5 : -height // 5 : height // 100 + 1, width // 5 : -width // 5 : width // 100 + 1]
    dark = middle < (int(middle.min()) + int(middle.max())) / 2
    across, down = (dark[:, 1:] != dark[:, :-1]).sum(1), (dark[1:] != dark[:-1]).sum(0)
    return bool(0.1 < dark.mean() < 0.9 and min((across >= 4).mean(), (down >= 4).mean()) > 0.5)


def _retouched(pixels: Pixels) -> Iterator[Pixels]:
    """Undo stretching and a dark frame, and close the gaps between dots or characters."""
    picture = Image.fromarray(pixels)
    if max(picture.size) > 4 * _SQUARE_SIDE:
        yield np.asarray(picture.filter(ImageFilter.BoxBlur(1)))
        return
    square = picture.resize((_SQUARE_SIDE, _SQUARE_SIDE), Image.Resampling.BILINEAR)
    yield np.asarray(square)
    yield 255 - np.asarray(square)
    for radius in (2, 4):
        yield np.asarray(square.filter(ImageFilter.GaussianBlur(radius)))
    yield np.asarray(picture.resize((picture.width * 2, picture.height * 2), Image.Resampling.BICUBIC))
