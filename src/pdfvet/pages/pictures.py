"""Decode the common kinds of image to grey pixels, which is far quicker than rendering their page."""

import io
from typing import TYPE_CHECKING

import numpy as np

from pdfvet.pdf import streams
from pdfvet.pdf.filters import IMAGE_FILTERS
from pdfvet.pdf.objects import ObjectStore, Stream
from pdfvet.pdf.syntax import Value

if TYPE_CHECKING:
    from PIL.Image import Image

LONG_SIDE = 1400  # pixels: a whole page at 120 to 130 dpi
_SQUARE = 1.1
_SMALLEST_BLURRED = 200
_COMPONENTS = {
    "DeviceGray": 1,
    "CalGray": 1,
    "Indexed": 1,
    "Separation": 1,
    "DeviceRGB": 3,
    "CalRGB": 3,
    "DeviceCMYK": 4,
}
# Pillow's mode and raw mode, by components and bits.
_MODES = {
    (1, 1): ("P", "P;1"),
    (1, 2): ("P", "P;2"),
    (1, 4): ("P", "P;4"),
    (1, 8): ("L", "L"),
    (3, 8): ("RGB", "RGB"),
    (4, 8): ("CMYK", "CMYK"),
}


def size(store: ObjectStore, image: Stream) -> tuple[int, int]:
    return int(store.number(image.get("Width"))), int(store.number(image.get("Height")))


def grey_pixels(store: ObjectStore, image: Stream) -> "Image | None":
    """Return the image, shrunk to about LONG_SIDE, or None if it takes a renderer."""
    from PIL import Image

    chain = streams.filter_chains(store, image)[-1]
    try:
        picture = _jpeg(store, image, chain) if chain and chain[-1][0] == "DCTDecode" else _samples(store, image, chain)
        if picture is None:
            return None
        picture.load()
        factor = round(_excess(picture))
        picture = picture if picture.mode == "L" else picture.convert("L")
        return picture.reduce(factor) if factor > 1 else picture
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None


def _excess(picture: "Image") -> float:
    """A square picture is seldom a whole page, so a code in it is large."""
    short, long = sorted(picture.size)
    return long / (LONG_SIDE / 2 if long <= short * _SQUARE else LONG_SIDE)


def _jpeg(store: ObjectStore, image: Stream, chain: streams.Chain) -> "Image | None":
    from PIL.JpegImagePlugin import JpegImageFile

    picture = JpegImageFile(io.BytesIO(_data(store, image, chain)))
    if picture.width * picture.height > store.budget.limits.image_pixels:
        raise store.budget.exceeded("image_pixels")
    shrink = max(_excess(picture) * 1.2, 1)
    picture.draft("L", (int(picture.width / shrink) or 1, int(picture.height / shrink) or 1))
    return picture


def _samples(store: ObjectStore, image: Stream, chain: streams.Chain) -> "Image | None":
    from PIL import Image

    is_mask = store.latest(image.get("ImageMask")) is True
    space = [store.latest(item) for item in store.elements(store.latest(image.get("ColorSpace")))]
    components = 1 if is_mask else _components(store, space)
    bits = 1 if is_mask else int(store.number(image.get("BitsPerComponent")))
    if (components, bits) not in _MODES or any(name in IMAGE_FILTERS for name, _ in chain):
        return None
    mode, raw_mode = _MODES[components, bits]
    name, parameters = chain[-1] if chain else ("", {})
    if name == "FlateDecode" and store.number(parameters.get("Predictor")) >= 10:
        # With a PNG predictor the data is what a PNG file holds, which Pillow reads in one step.
        picture = Image.frombytes(mode, size(store, image), _data(store, image, chain[:-1]), "zip", raw_mode)
    else:
        picture = Image.frombytes(mode, size(store, image), _data(store, image, chain), "raw", raw_mode)
    if space[:1] == ["Indexed"] and len(space) > 3:
        table = b"".join(streams.strings_or_streams(store, space[3])[-1:])
        step = _components(store, [store.latest(item) for item in store.elements(space[1])]) or 1
        levels = table[step // 2 :: step][:256]  # green stands in for brightness
    elif mode == "P":
        levels = bytes(255 * level // (2**bits - 1) for level in range(2**bits))
    else:
        return picture
    picture.putpalette([level for level in levels for _ in "RGB"])
    return picture


def _components(store: ObjectStore, space: list[Value]) -> int:
    if space[:1] == ["ICCBased"] and type(space[-1]) is Stream:
        return int(store.number(space[-1].get("N")))
    return _COMPONENTS.get(space[0], 0) if space and type(space[0]) is str else 0


def _data(store: ObjectStore, image: Stream, chain: streams.Chain) -> bytes:
    width, height = size(store, image)
    return streams.decode(store, image, chain, "image_pixels", 4 * width * height + (16 << 20), is_drawn=True).data


def is_blurred(store: ObjectStore, image: Stream) -> bool:
    """Tell whether a large, light picture has shapes but no sharp edge, as a smudged document has."""
    # A browser prints blurred text as a plain picture, with the shapes in its mask.
    masks = store.streams(image.get("SMask"))
    return _is_smudged(store, image, is_mask=False) or any(_is_smudged(store, mask, is_mask=True) for mask in masks)


def _is_smudged(store: ObjectStore, image: Stream, *, is_mask: bool) -> bool:
    width, height = size(store, image)
    if min(width, height) < _SMALLEST_BLURRED or width * height > store.budget.limits.image_pixels:
        return False
    if (picture := grey_pixels(store, image)) is None or min(picture.size) < 2:
        return False
    pixels = np.asarray(picture.reduce(max(picture.width // 600, 1)), dtype=np.int16)
    rows = np.diff(pixels.mean(axis=1))
    bands = np.count_nonzero(np.diff(np.sign(rows[np.abs(rows) > 0.2])))  # a gradient has none
    return bool(
        (pixels.mean() > 128) != is_mask and bands >= 6 and np.mean(np.abs(np.diff(pixels, axis=0)) > 40) < 0.0005
    )
