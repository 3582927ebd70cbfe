"""What a page draws: each run of text, shape and picture, with its bounds, in the order of drawing."""

import ctypes
import math
from collections.abc import Iterator
from itertools import count, repeat

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import raw

from pdfvet.limits import Budget
from pdfvet.pages.pdfium import call
from pdfvet.pages.sheet import Matrix, Rects, Sheet, transformed

TEXT, SHAPE, PICTURE = raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE
Rows = NDArray[np.intp]  # places in a drawing's arrays


class Drawing:
    """The objects of a page, and of the forms in it, as arrays with a row for each."""

    def __init__(self, sheet: Sheet, budget: Budget) -> None:
        indexes = range(raw.FPDFPage_CountObjects(sheet.page))
        handles = list(map(call("FPDFPage_GetObject"), repeat(sheet.handle), indexes))
        parts = list(_flattened(handles, sheet.matrix, budget))
        self.handles: NDArray[np.uint64] = np.concatenate([part[0] for part in parts])
        self.kinds: NDArray[np.uint8] = np.concatenate([part[1] for part in parts])
        rects = np.nan_to_num(np.concatenate([part[2] for part in parts]), copy=False)
        self.rects: Rects = rects.clip(0, np.array((sheet.width, sheet.height) * 2, np.float32))
        self.sizes = self.rects[:, 2:] - self.rects[:, :2]  # of what lies on the page
        self._scales = np.repeat([part[3] for part in parts], [len(part[0]) for part in parts])

    def rows(self, kind: int) -> Rows:
        """Return the rows of one kind of object."""
        return np.flatnonzero(self.kinds == kind)

    def objects(self, rows: Rows) -> list[int]:
        """Return PDFium's handles."""
        handles: list[int] = self.handles[rows].tolist()
        return handles

    def ask(self, function: str, rows: Rows) -> NDArray[np.int64]:
        """Return the number that a PDFium function gives for each object."""
        return np.fromiter(map(call(function), self.objects(rows)), np.int64, len(rows))

    def fetch(self, function: str, rows: Rows, number: int) -> NDArray[np.uint32]:
        """Return the `number` whole numbers that a PDFium function writes for each object."""
        return _fetched(function, self.objects(rows), number)

    def type_sizes(self, rows: Rows) -> NDArray[np.float64]:
        """Return the size of type of some runs of text, in units of the sheet."""
        matrices = np.zeros((len(rows), 6), np.float32)
        list(map(call("FPDFPageObj_GetMatrix"), self.objects(rows), count(matrices.ctypes.data, 24)))
        sizes = self.fetch("FPDFTextObj_GetFontSize", rows, 1).view(np.float32)[:, 0]
        with np.errstate(all="ignore"):
            return np.asarray(np.abs(sizes * np.hypot(matrices[:, 2], matrices[:, 3]) * self._scales[rows]), float)


def _fetched(function: str, handles: list[int], number: int) -> NDArray[np.uint32]:
    values = np.zeros((len(handles), number), np.uint32)
    start, step = values.ctypes.data, 4 * number
    places = [range(start + at, start + values.nbytes, step) for at in range(0, step, 4)]
    list(map(call(function), handles, *places))
    return values


def _flattened(
    handles: list[int], matrix: Matrix, budget: Budget
) -> Iterator[tuple[NDArray[np.uint64], NDArray[np.uint8], Rects, float]]:
    budget.check_time()
    kinds = bytes(map(call("FPDFPageObj_GetType"), handles))
    with np.errstate(all="ignore"):  # a file may give any number
        rects = transformed(_fetched("FPDFPageObj_GetBounds", handles, 4).view(np.float32), matrix)
    table, start = (np.array(handles, np.uint64), np.frombuffer(kinds, np.uint8), rects), 0
    scale = math.sqrt(abs(matrix[0] * matrix[3] - matrix[1] * matrix[2]))
    while (form := kinds.find(raw.FPDF_PAGEOBJ_FORM, start)) >= 0:  # PDFium bounds how deep forms go
        if form > start:
            yield table[0][start:form], table[1][start:form], table[2][start:form], scale
        if number := call("FPDFFormObj_CountObjects")(handles[form]):
            inner = list(map(call("FPDFFormObj_GetObject"), repeat(handles[form]), range(number)))
            yield from _flattened(inner, _within(handles[form], matrix), budget)
        start = form + 1
    yield table[0][start:], table[1][start:], table[2][start:], scale


def _within(form: int, outer: Matrix) -> Matrix:
    inner = (ctypes.c_float * 6)()
    call("FPDFPageObj_GetMatrix")(form, inner)
    (a, b, c, d, e, f), (g, h, i, j, k, m) = inner, outer
    return a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j, e * g + f * i + k, e * h + f * j + m
