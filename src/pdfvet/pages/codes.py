"""Read QR, Data Matrix and Aztec codes in grey pixels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pdfvet.pages.sheet import Pixels, Rect

_FORMATS = {"QRCode": "QR Code", "DataMatrix": "Data Matrix", "Aztec": "Aztec"}
_MARGIN = 12  # pixels: a code's quiet zone may be the page around it
_SQUARE_SIDE = 360
_MOST_RETRIES = 8
# A few characters, over and over for many lines: blocks, or any others that make dark and light cells.
_ROW = re.compile(r"[^\r\n]{8,}")
_FEW_CHARACTERS, _FEWEST_ROWS, _FEWEST_BLOCKS = 5, 7, 60
_LEADERS = " ._-…"
_BLOCKS = re.compile("[\u2580-\u25ff\u2800-\u28ff\u2b1b\u2b1c\U0001fb00-\U0001fb3b]")


@dataclass(frozen=True, slots=True)
class Found:
    """A code, and its bounds in the pixels."""

    format: str
    text: str
    rect: Rect

    def moved(self, x: float, y: float) -> "Found":
        """Return the code with its bounds shifted."""
        left, top, right, bottom = self.rect
        return Found(self.format, self.text, (left + x, top + y, right + x, bottom + y))


def read_codes(pixels: Pixels, *, insist: bool = False) -> list[Found]:
    """Return the codes, dark on light or light on dark. What looks like one and does not read is tried harder."""
    found = _read(pixels)
    codes = [code for code in found if code.text]
    doubtful = [code.rect for code in found if not code.text][:_MOST_RETRIES]
    if not codes and (insist or _is_chequered(pixels)):
        doubtful.append((0, 0, pixels.shape[1], pixels.shape[0]))
    for left, top, right, bottom in doubtful:
        margin = max(right - left, bottom - top) / 8
        left, top = max(int(left - margin), 0), max(int(top - margin), 0)
        part = pixels[top : max(int(bottom + margin), 0), left : max(int(right + margin), 0)]
        for retouched in _retouched(part) if part.size else ():
            scales = part.shape[1] / retouched.shape[1], part.shape[0] / retouched.shape[0]
            if more := [code.moved(left, top) for code in _read(retouched, *scales) if code.text]:
                codes += [code for code in more if all(code.text != known.text for known in codes)]
                break
    return codes


def rows_of_cells(text: str) -> list[tuple[int, int]]:
    """Return where a page's text has lines that could be the rows of a code, if it has enough of them."""
    rows = [row.span() for row in _ROW.finditer(text) if _is_row(row[0])]
    kinds = {text[start:end] for start, end in rows}
    if len(kinds) >= _FEWEST_ROWS or any(len(row) > 200 and len(set(row)) > 1 for row in kinds):
        return rows
    blocks = [] if text.isascii() else [block.span() for block in _BLOCKS.finditer(text)]
    return [(blocks[0][0], blocks[-1][1])] if len(blocks) >= _FEWEST_BLOCKS else []


def _is_row(line: str) -> bool:
    return len(set(line[:16])) <= _FEW_CHARACTERS and len(set(line)) <= _FEW_CHARACTERS and bool(line.strip(_LEADERS))


def _read(pixels: Pixels, x_scale: float = 1, y_scale: float = 1) -> list[Found]:
    """A code that was found and could not be read comes with no text."""
    import zxingcpp

    height, width = pixels.shape
    padded = np.full((height + 2 * _MARGIN, width + 2 * _MARGIN), 255, np.uint8)
    padded[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN] = pixels
    found = []
    for code in zxingcpp.read_barcodes(
        padded,
        formats=zxingcpp.BarcodeFormats([zxingcpp.BarcodeFormat[name] for name in _FORMATS]),
        try_rotate=False,  # these codes are found at any angle
        text_mode=zxingcpp.TextMode.Plain,
        return_errors=True,
    ):
        place = code.position
        corners = (place.top_left, place.top_right, place.bottom_left, place.bottom_right)
        xs, ys = [(at.x - _MARGIN) * x_scale for at in corners], [(at.y - _MARGIN) * y_scale for at in corners]
        name = _FORMATS.get(code.symbology.name, str(code.format))
        if code.valid or name == "QR Code":
            found.append(Found(name, code.text if code.valid else "", (min(xs), min(ys), max(xs), max(ys))))
    return found


def _is_chequered(pixels: Pixels) -> bool:
    """Tell whether the middle is dark and light by turns, both across and down, as a code that fills the pixels is."""
    height, width = pixels.shape
    if min(height, width) < 21 or max(height, width) > 5 * min(height, width):
        return False
    middle = pixels[height // 5 : -height // 5 : height // 100 + 1, width // 5 : -width // 5 : width // 100 + 1]
    darkest, lightest = int(middle.min()), int(middle.max())
    if np.mean(np.abs(middle - (darkest + lightest) / 2) < (lightest - darkest) / 6) > 0.25:  # a photograph
        return False
    dark = middle < (darkest + lightest) / 2
    across, down = (dark[:, 1:] != dark[:, :-1]).sum(1), (dark[1:] != dark[:-1]).sum(0)
    return bool(0.1 < dark.mean() < 0.9 and min((across >= 4).mean(), (down >= 4).mean()) > 0.5)


def _retouched(pixels: Pixels) -> Iterator[Pixels]:
    """Undo stretching and a dark frame, and close the gaps between dots or characters."""
    from PIL import Image, ImageFilter

    picture = Image.fromarray(pixels)
    square = picture.resize((_SQUARE_SIDE, _SQUARE_SIDE), Image.Resampling.BILINEAR, reducing_gap=2)
    yield np.asarray(square)
    yield 255 - np.asarray(square)
    for radius in (1, 3, 5):
        smooth = np.asarray(square.filter(ImageFilter.BoxBlur(radius)).filter(ImageFilter.BoxBlur(radius)))
        # About half of a code is dark, however little ink a dark cell has.
        middle = smooth[_SQUARE_SIDE // 4 : -_SQUARE_SIDE // 4, _SQUARE_SIDE // 4 : -_SQUARE_SIDE // 4]
        yield (smooth > middle.mean()).view(np.uint8) * np.uint8(255)
    if max(picture.size) < _SQUARE_SIDE:
        yield np.asarray(picture.resize((picture.width * 2, picture.height * 2), Image.Resampling.BICUBIC))
