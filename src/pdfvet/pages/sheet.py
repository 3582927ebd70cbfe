"""One page in PDFium, measured the same whatever its size: as shown, from the top left, and about as large as A4."""

import ctypes
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import raw

from pdfvet.pages.pdfium import Viewer, address, call
from pdfvet.pages.seen import Box

Rect = tuple[float, float, float, float]  # left, top, right and bottom, on the sheet
Rects = NDArray[np.float32]  # one in each row
Pixels = NDArray[np.uint8]
Matrix = tuple[float, float, float, float, float, float]  # as in PDF

BAR = "H" * 150
_A4_WIDTH, _A4_HEIGHT = 595, 842
_MOST_SHEETS = 6  # a page is never taken to be larger than this many of A4, however long it is
_MOST_SIDE = 20_000
_LARGE_ANNOTATION = 25


class Sheet:
    """A loaded page. The looks of its annotations are part of its content, as they are to a person.

    It lasts until the viewer loads another.
    """

    def __init__(self, viewer: Viewer, index: int) -> None:
        self.page = viewer.load(index)
        self.filled_in: list[tuple[str, Rect]] = []  # annotations' text for which a reader makes up the looks
        self.dressed: list[int] = []  # the annotations whose own looks are large enough to hold a code or a message
        self._measure()
        if self._read_annotations():
            raw.FPDFPage_SetMediaBox(self.page, *self._bounds)  # flattening overlooks an inherited box
            raw.FPDFPage_SetCropBox(self.page, *self._bounds)
            if raw.FPDFPage_Flatten(self.page, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_SUCCESS:
                self.page = viewer.load(index)
        self.handle, self._document = address(self.page), viewer.document

    def place(self, left: float, bottom: float, right: float, top: float) -> Rect:
        """Return where a rectangle in the page's own coordinates is shown."""
        a, b, c, d, e, f = self.matrix
        xs = (a * left + c * bottom + e, a * right + c * top + e)
        ys = (b * left + d * bottom + f, b * right + d * top + f)
        return min(xs), min(ys), max(xs), max(ys)

    def box(self, rect: Iterable[float]) -> Box:
        """Return a rectangle as shares of the page."""
        sides = (self.width, self.height) * 2
        return Box(*(round(min(max(float(at) / side, 0), 1), 4) for at, side in zip(rect, sides, strict=True)))

    def grey(self, rect: Rect, scale: float, *, smooth: bool = True) -> Pixels:
        """Render a part of the sheet, at `scale` pixels for each unit. Smoothing pictures takes five times as long."""
        left, top, right, bottom = (round(at * scale) for at in rect)
        pixels = np.full((max(bottom - top, 1), max(right - left, 1)), 255, np.uint8)
        self._render(pixels, raw.FPDFBitmap_Gray, left, top, scale, 0 if smooth else raw.FPDF_RENDER_NO_SMOOTHIMAGE)
        return pixels

    def colour(self, scale: float) -> Pixels:
        """Render the whole sheet in red, green and blue."""
        pixels = np.full((max(round(self.height * scale), 1), max(round(self.width * scale), 1), 3), 255, np.uint8)
        self._render(pixels, raw.FPDFBitmap_BGR, 0, 0, scale, raw.FPDF_REVERSE_BYTE_ORDER | raw.FPDF_ANNOT)
        return pixels

    @contextmanager
    def without(self, objects: list[int]) -> Iterator[None]:
        """Take objects off the page for a while."""
        activate = call("FPDFPageObj_SetIsActive")
        for handle in objects:
            activate(handle, False)
        try:
            yield
        finally:
            for handle in objects:
                activate(handle, True)

    @contextmanager
    def with_bar(self, *, upright: bool) -> Iterator[None]:
        """End the page's text for a while with BAR, which reaches along one whole edge."""
        bar = raw.FPDFPageObj_NewTextObj(self._document, b"Helvetica", max(max(self.points) / 100, 4))
        raw.FPDFText_SetText(bar, (ctypes.c_ushort * (len(BAR) + 1))(*BAR.encode()))
        raw.FPDFPageObj_Transform(bar, *((0, 1, 1, 0) if upright else (1, 0, 0, 1)), 0, 0)
        raw.FPDFPage_InsertObject(self.page, bar)
        try:
            yield
        finally:
            raw.FPDFPageObj_SetIsActive(bar, False)

    def _render(self, pixels: Pixels, layout: int, left: int, top: int, scale: float, flags: int) -> None:
        bitmap = raw.FPDFBitmap_CreateEx(*pixels.shape[1::-1], layout, pixels.ctypes.data, pixels.strides[0])
        width, height = max(round(self.width * scale), 1), max(round(self.height * scale), 1)
        raw.FPDF_RenderPageBitmap(bitmap, self.page, -left, -top, width, height, 0, flags)
        raw.FPDFBitmap_Destroy(bitmap)

    def _measure(self) -> None:
        bounds = raw.FS_RECTF()
        raw.FPDF_GetPageBoundingBox(self.page, bounds)
        self._bounds = left, bottom, right, top = bounds.left, bounds.bottom, bounds.right, bounds.top
        turns = raw.FPDFPage_GetRotation(self.page) % 4
        width, height = (min(max(side, 1e-3), 1e9) for side in (right - left, top - bottom))
        self.points = width, height = (height, width) if turns % 2 else (width, height)
        largest = math.sqrt(_MOST_SHEETS * _A4_WIDTH * _A4_HEIGHT / (width * height))
        k = min(_A4_WIDTH / min(width, height), largest, _MOST_SIDE / max(width, height))
        self.width, self.height = width * k, height * k
        self.matrix: Matrix = (
            (k, 0, 0, -k, -k * left, k * top),
            (0, k, k, 0, -k * bottom, -k * left),
            (-k, 0, 0, k, k * right, -k * bottom),
            (0, -k, -k, 0, k * top, k * right),
        )[turns]

    def _read_annotations(self) -> bool:
        """Tell whether any annotation has looks of its own."""
        page, has_looks = address(self.page), False
        get, subtype, close = call("FPDFPage_GetAnnot"), call("FPDFAnnot_GetSubtype"), call("FPDFPage_CloseAnnot")
        has_key = call("FPDFAnnot_HasKey")
        for index in range(raw.FPDFPage_GetAnnotCount(self.page)):
            if not (annotation := get(page, index)):
                continue
            kind = subtype(annotation)
            if kind != raw.FPDF_ANNOT_POPUP and has_key(annotation, b"AP"):
                has_looks = True
                left, top, right, bottom = self._place_annotation(annotation)
                if min(right - left, bottom - top) >= _LARGE_ANNOTATION:
                    self.dressed.append(index)
            elif key := {raw.FPDF_ANNOT_FREETEXT: b"Contents", raw.FPDF_ANNOT_WIDGET: b"V"}.get(kind):
                self._read_filling(annotation, key)
            close(annotation)
        return has_looks

    def _read_filling(self, annotation: int, key: bytes) -> None:
        size = call("FPDFAnnot_GetStringValue")(annotation, key, None, 0)
        if size > 2 and not call("FPDFAnnot_GetFlags")(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
            text = ctypes.create_string_buffer(size)
            call("FPDFAnnot_GetStringValue")(annotation, key, text, size)
            self.filled_in.append((text.raw[:-2].decode("utf-16-le", "replace"), self._place_annotation(annotation)))

    def _place_annotation(self, annotation: int) -> Rect:
        sides = (ctypes.c_float * 4)()
        call("FPDFAnnot_GetRect")(annotation, sides)
        return self.place(*sides)


def transformed(rects: Any, matrix: Matrix) -> Rects:
    """Return the upright bounds of rectangles under a matrix."""
    a, b, c, d, e, f = matrix
    middles = (rects[:, :2] + rects[:, 2:]) @ np.array([[a / 2, b / 2], [c / 2, d / 2]]) + (e, f)
    halves = np.abs(rects[:, 2:] - rects[:, :2]) @ np.abs([[a / 2, b / 2], [c / 2, d / 2]])
    return np.concatenate([middles - halves, middles + halves], axis=1, dtype=np.float32)


def around(rects: Rects) -> Rect:
    """Return the bounds of some rectangles."""
    (left, top), (right, bottom) = rects[:, :2].min(axis=0).tolist(), rects[:, 2:].max(axis=0).tolist()
    return left, top, right, bottom
