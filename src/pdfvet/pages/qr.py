"""Read the QR codes on a page, behind a cheap filter for what could be one."""

from collections import Counter
from typing import TYPE_CHECKING

from pdfvet.pages import pictures
from pdfvet.pages.survey import Page
from pdfvet.pages.viewer import Viewer
from pdfvet.pdf import streams
from pdfvet.pdf.objects import ObjectStore, Stream

if TYPE_CHECKING:
    from PIL.Image import Image

_SMALLEST_CODE = 21  # pixels
_SMALLEST_SCENE = 150  # a picture that holds a code and something else
_LARGEST_PICTURE = 12_000_000  # a page at 350 dpi
# Scanners' codecs cost ten to a hundred times as much for each pixel.
_LARGEST_SCENES = {"CCITTFaxDecode": 4_000_000, "JBIG2Decode": 4_000_000, "JPXDecode": 1_000_000}
_LARGEST_SCENE_BESIDE_TEXT = 4_000_000
_HEAVIEST_SCENE = 3_000_000  # bytes: a photograph, and no picture of a page
_SQUARE = 1.25
_COMFORTABLE_SIDE = 200


class CodeReader:
    def __init__(self, store: ObjectStore, viewer: Viewer, *, is_short: bool) -> None:
        self._store, self._viewer, self._is_short = store, viewer, is_short
        self._read: set[int] = set()  # a letterhead is on every page

    def read(self, page: Page) -> list[str]:
        store, codes, needs_rendering = self._store, [], page.may_draw_code
        masks = [mask for image in page.images for key in ("SMask", "Mask") for mask in store.streams(image.get(key))]
        for image in page.images + masks:
            if id(image) not in self._read and self._could_hold_code(image, page):
                self._read.add(id(image))
                if (picture := pictures.grey_pixels(store, image)) is None:
                    needs_rendering = True
                else:
                    codes += _decode(picture)
        if needs_rendering or (not codes and page.has_little_text and self._has_tiles(page)):
            self._check_sizes(page.images + masks)
            codes += _decode(self._viewer.picture(page.index))
        return list(dict.fromkeys(codes))

    def _could_hold_code(self, image: Stream, page: Page) -> bool:
        short, long = sorted(pictures.size(self._store, image))
        if short >= _SMALLEST_CODE and long <= short * _SQUARE:
            self._check_sizes([image])
            return short * long <= _LARGEST_PICTURE
        is_cover = page.index == 0 and (page.has_little_text or self._is_short)
        if short < _SMALLEST_SCENE or not (is_cover or (page.has_little_text and self._is_short)):
            return False
        if self._store.number(image.get("Length")) > _HEAVIEST_SCENE:
            return False
        self._check_sizes([image])
        codecs = (name for name, _ in streams.filter_chains(self._store, image)[-1])
        largest = min((_LARGEST_SCENES.get(name, _LARGEST_PICTURE) for name in codecs), default=_LARGEST_PICTURE)
        return short * long <= (largest if page.has_little_text else min(largest, _LARGEST_SCENE_BESIDE_TEXT))

    def _has_tiles(self, page: Page) -> bool:
        """A code may be cut into strips or tiles, which share a side and together make about a square."""
        sizes = [pictures.size(self._store, image) for image in page.images]
        for axis in (0, 1):
            lengths = Counter[int]()
            for size in sizes:
                lengths[size[axis]] += size[1 - axis]
            for side, times in Counter(size[axis] for size in sizes).items():
                if times > 3 or (times > 1 and side / _SQUARE <= lengths[side] <= side * _SQUARE):
                    return True
        return False

    def _check_sizes(self, images: list[Stream]) -> None:
        self._store.budget.check_time()
        for width, height in (pictures.size(self._store, image) for image in images):
            if width * height > self._store.budget.limits.image_pixels:
                raise self._store.budget.exceeded("image_pixels")


def _decode(picture: "Image") -> list[str]:
    import zxingcpp
    from PIL import Image, ImageOps

    levels = picture.resize((32, 32), Image.Resampling.NEAREST).histogram()
    if (factor := _COMFORTABLE_SIDE // max(picture.size)) > 1:  # one pixel for each module is too few
        picture = picture.resize((picture.width * factor, picture.height * factor), Image.Resampling.NEAREST)
    small = max(picture.size) < 3 * _COMFORTABLE_SIDE
    if small:  # its quiet zone may be the page around it
        picture = ImageOps.expand(picture, 16, 255)
    found = zxingcpp.read_barcodes(
        picture,
        formats=zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode),
        try_rotate=False,  # finder patterns are found at any angle
        try_downscale=not small,
        try_invert=sum(levels[:128]) > sum(levels) / 4,
        text_mode=zxingcpp.TextMode.Plain,
    )
    return [code.text for code in found]
