"""The two networks: one marks where lines of words lie, and one reads a line."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdfvet.pages.ocr import cyrillic
from pdfvet.pages.sheet import Pixels

FINDER = Path(__file__).with_name("finder.onnx")
READER = Path(__file__).with_name("reader.onnx")
FINDER_STEP = 32  # the finder's input is a multiple of this on each side
_LEAST_CERTAINTY = 0.85  # of a Cyrillic reading
_CYRILLIC_TRUST = 0.95  # those layers are too sure of themselves, also of Latin that is upside down
LINE_HEIGHT = 48  # pixels, as the reader takes them

_DOUBLE_L = re.compile(r"(?<=[A-Za-z][aeiou])l1(?![\w.-]*\.\w)")  # misread in typewriter fonts; a host name may mean it


@dataclass(frozen=True, slots=True)
class Reading:
    """What the reader made of one line."""

    text: str
    places: list[float]  # of each character's middle, as a share of the line's length
    certainty: float  # from 0 to 1


def line_map(picture: Pixels) -> NDArray[np.float32]:
    """Return, for each pixel of a grey picture, how likely it is to lie in the core of a line."""
    likelihood: NDArray[np.float32] = _run(FINDER, picture)[0][0, 0]
    return likelihood


def read_line(picture: Pixels) -> Reading:
    """Read a grey picture of one line, which is LINE_HEIGHT high."""
    (best,), (certainty,), (shapes,) = _run(READER, picture)
    reading = _decoded(best, certainty, _characters())
    # The network passes over Cyrillic letters, or takes them for others with little certainty.
    if reading.certainty < 0.98 or len(reading.text.strip()) < len(best) / 5:
        other = _decoded(*cyrillic.likeliest(shapes), cyrillic.CHARACTERS)
        is_better = other.certainty > reading.certainty or len(other.text) > 1.5 * len(reading.text.strip())
        if is_better and other.certainty > _LEAST_CERTAINTY and (text := cyrillic.spelled(other.text)):
            return Reading(text, other.places, other.certainty * _CYRILLIC_TRUST)
    return reading


def _decoded(best: NDArray[np.intp], certainty: NDArray[np.float32], characters: Sequence[str]) -> Reading:
    # The reader names a character, or none, at each step along the line. Repeats are one character.
    steps = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
    text = "".join(characters[index] for index in best[steps])
    text = _DOUBLE_L.sub("ll", text)
    return Reading(text, ((steps + 0.5) / len(best)).tolist(), float(certainty[steps].mean()) if text.strip() else 0)


def line_shapes(picture: Pixels) -> NDArray[np.float32]:
    """Return what the reader makes of the shapes in a line: a column of numbers for each step along it."""
    shapes: NDArray[np.float32] = _run(READER, picture)[2][0]
    return shapes


def _run(network: Path, picture: Pixels) -> list[Any]:
    pixels = picture.astype(np.float32)[None, None] / 127.5 - 1
    return list(_session(network).run(None, {"x": pixels}))


@cache
def _characters() -> list[str]:
    return ["", *_session(READER).get_modelmeta().custom_metadata_map["character"].splitlines(), " "]


@cache
def _session(network: Path) -> Any:
    # Unless this is set before it is imported, the runtime stores a device id and reports to its makers.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(4)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # a worker has one core
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # both keep memory for each size of input
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
