"""Store a page's pixels in few bytes: print without blur, and photographs as JPEG."""

import io
import zlib
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

_SAMPLED_ROWS = 8  # one in this many
_SOFT_STEP = 6  # levels between neighbouring pixels. Print has few such steps, and a photograph or a scan has many
_SOFT_SHARE = 0.04
_JPEG_QUALITY = 70
_GREYS = 16
_TO_GREYS = [round(level * (_GREYS - 1) / 255) for level in range(256)]
_GREY_PALETTE = bytes(step * 255 // (_GREYS - 1) for step in range(_GREYS) for _ in "RGB")
_DEFLATE_LEVEL = 5


@dataclass(frozen=True, slots=True)
class Picture:
    """Pixels that are ready for a PDF."""

    size: tuple[int, int]
    data: bytes = field(repr=False)
    bits: int = 8
    palette: bytes | None = field(default=None, repr=False)  # RGB, for deflated pixels; None for a JPEG
    is_grey: bool = False


def encode(picture: Image.Image) -> Picture:
    """Choose the encoding by what an RGB picture shows."""
    red, green, blue = map(np.asarray, picture.split())
    is_grey = np.array_equal(red, green) and np.array_equal(green, blue)
    steps = np.abs(np.diff(green[::_SAMPLED_ROWS].astype(np.int16)))
    if np.count_nonzero((steps > 0) & (steps <= _SOFT_STEP)) > _SOFT_SHARE * steps.size:
        output = io.BytesIO()
        (Image.fromarray(green) if is_grey else picture).save(output, "JPEG", quality=_JPEG_QUALITY, optimize=True)
        return Picture(picture.size, output.getvalue(), is_grey=is_grey)
    if is_grey:
        indexed = Image.frombytes("P", picture.size, Image.fromarray(green).point(_TO_GREYS).tobytes())
        return Picture(picture.size, zlib.compress(indexed.tobytes("raw", "P;4"), _DEFLATE_LEVEL), 4, _GREY_PALETTE)
    indexed = picture.quantize(256, Image.Quantize.FASTOCTREE)
    # The paper shares its entry with the palest edges of letters, and would print as grey.
    palette = bytes(255 if level > 250 else level for level in indexed.getpalette() or ())
    return Picture(picture.size, zlib.compress(indexed.tobytes(), _DEFLATE_LEVEL), 8, palette)
