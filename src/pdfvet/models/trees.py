"""Tree ensembles, scored by LightGBM's own shared library.

The `lightgbm` package imports SciPy, pandas and scikit-learn, which takes longer than scanning a thousand files.
Its public C API needs none of them.
"""

import ctypes
import re
import struct
import threading
import weakref
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_double, c_int, c_int64, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pdfvet.errors import ModelError

Matrix = NDArray[np.float64]

# Constants of LightGBM's c_api.h.
_FLOAT64 = 1
_NORMAL, _CONTRIBUTIONS = 0, 3
_ALL_TREES = (0, -1)
# A process that has started OpenMP threads hangs in its forked children.
_ONE_THREAD = b"num_threads=1 verbosity=-1"

_Outputs = c_double * 1
_loading = threading.Lock()


@cache
def _library() -> ctypes.CDLL:
    package = find_spec("lightgbm")
    folders = package.submodule_search_locations if package else None
    paths = [path for folder in folders or () for path in Path(folder).glob("[lb]i[bn]/lib_lightgbm.*")]
    paths = [path for path in paths if path.suffix in (".so", ".dylib", ".dll")]
    if not paths:
        raise ModelError("LightGBM's shared library is missing. Install it with: pip install lightgbm")
    try:
        library = ctypes.CDLL(str(paths[0]))
    except OSError as error:
        raise ModelError(
            f"LightGBM cannot be loaded ({error}). It needs OpenMP: apt install libgomp1, or brew install libomp"
        ) from error
    library.LGBM_GetLastError.restype = c_char_p
    return library


def _check(status: int) -> None:
    if status:
        raise ModelError(f"LightGBM: {_library().LGBM_GetLastError().decode(errors='replace').strip()}")


def is_sound(text: bytes, width: int) -> bool:
    """Check that no split would send LightGBM, which trusts its input, outside its arrays or round in circles."""

    def field(name: bytes) -> NDArray[np.int64]:
        return np.fromstring(b" ".join(re.findall(rb"\n%s=(.*)" % name, text)), np.int64, sep=" ")

    try:
        leaves, features = field(b"num_leaves"), field(b"split_feature")
        exotic = (field(b"decision_type") % 2).any() or field(b"(?:num_cat|is_linear)").any()
        children = np.array([field(b"left_child"), field(b"right_child")])
    except ValueError:
        return False
    if not text.endswith(b"\nend of trees\n") or (leaves < 1).any() or exotic:
        return False
    if not (leaves - 1).sum() == len(features) == children.shape[1]:
        return False
    size = leaves.repeat(leaves - 1)
    place = np.arange(len(size)) - (np.cumsum(leaves - 1) - (leaves - 1)).repeat(leaves - 1)
    leads_on = np.where(children < 0, children >= -size, (place < children) & (children < size - 1))
    return bool(leads_on.all() and ((features >= 0) & (features < width)).all())


class Trees:
    """One ensemble with one output, from LightGBM's text format. Threads and forked processes may share it."""

    def __init__(self, text: bytes, width: int) -> None:
        library = _library()
        # Given the sizes, LightGBM parses in a parallel region, where an error aborts the process.
        text = re.sub(rb"\ntree_sizes=.*", b"", text)
        self._booster, self._single_row = c_void_p(), c_void_p()
        threads, found, outputs = c_int(), c_int(), c_int()
        with _loading:
            library.LGBM_GetMaxThreads(byref(threads))
            library.LGBM_SetMaxThreads(1)
            status = library.LGBM_BoosterLoadModelFromString(text, byref(c_int()), byref(self._booster))
            library.LGBM_SetMaxThreads(threads)
        _check(status)
        weakref.finalize(self, library.LGBM_BoosterFree, self._booster).atexit = False
        _check(library.LGBM_BoosterGetNumFeature(self._booster, byref(found)))
        _check(library.LGBM_BoosterGetNumClasses(self._booster, byref(outputs)))
        if (found.value, outputs.value) != (width, 1):
            raise ModelError(f"it has {found.value} inputs and {outputs.value} outputs, not {width} and 1")
        _check(
            library.LGBM_BoosterPredictForMatSingleRowFastInit(
                self._booster, _NORMAL, *_ALL_TREES, _FLOAT64, width, _ONE_THREAD, byref(self._single_row)
            )
        )
        weakref.finalize(self, library.LGBM_FastConfigFree, self._single_row).atexit = False
        self._pack = struct.Struct(f"{width}d").pack
        # Holding the GIL makes the call atomic, so no fork can happen while LightGBM holds its own lock.
        prototype = ctypes.PYFUNCTYPE(c_int, c_void_p, c_char_p, c_void_p, c_void_p)
        self._predict_row = prototype(("LGBM_BoosterPredictForMatSingleRowFast", library))
        self._written = byref(c_int64())

    def score_row(self, inputs: Sequence[float]) -> float:
        out = _Outputs()
        _check(self._predict_row(self._single_row, self._pack(*inputs), self._written, out))
        return float(out[0])

    def score(self, inputs: Matrix) -> Matrix:
        return self._predict(inputs, _NORMAL, 1)[:, 0]

    def contributions(self, inputs: Matrix) -> Matrix:
        """Return each input's SHAP value, row by row."""
        return self._predict(inputs, _CONTRIBUTIONS, inputs.shape[1] + 1)[:, :-1]

    def _predict(self, inputs: Matrix, kind: int, outputs: int) -> Matrix:
        inputs = np.ascontiguousarray(inputs, np.float64)
        out = np.empty((len(inputs), outputs))
        if len(inputs):
            source, target, row_major = c_void_p(inputs.ctypes.data), c_void_p(out.ctypes.data), 1
            _check(
                _library().LGBM_BoosterPredictForMat(
                    self._booster, source, _FLOAT64, *inputs.shape, row_major, kind, *_ALL_TREES, _ONE_THREAD,
                    byref(c_int64()), target,
                )
            )  # fmt: skip
        return out
