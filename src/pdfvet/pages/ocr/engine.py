"""The networks: a finder marks where lines of words lie, and a reader reads a line.

Each comes in two sizes. The quick one takes a tenth of the time or less, and the full one settles what it is unsure of.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from pdfvet.pages.ocr import alphabet
from pdfvet.pages.sheet import Pixels

FINDER, QUICK_FINDER, READER, QUICK_READER = (
    Path(__file__).with_name(f"{name}.onnx") for name in ("finder", "quick_finder", "reader", "quick_reader")
)
FINDER_STEP = 32  # a finder's input is a multiple of this on each side
COARSE = 2  # a map of lines has half the picture's size
FULL_HEIGHT, QUICK_HEIGHT = 48, 32  # pixels of a line, as the readers take it
_NARROWED = 0.9  # the full reader's time grows with a line's length, but any narrower and it drops repeated digits
_LONGEST = 2800  # pixels of one line, which bounds a reader's memory
_ONE_SIGN = 1.5  # the length of a line of one character, in its heights
_SURE = 0.94  # the two readers then differ in one or two characters of a hundred
_LEAST_CERTAINTY = 0.85  # of a Cyrillic reading
_NEEDS_CARE = re.compile(
    f"[{alphabet.FOREIGN}{alphabet.CYRILLIC}]"  # a letter of another script
    r"|@|\w\.[^\W\d]{2}|://|\d{3}\W{0,2}\d{3}|(?:\d\W{0,2}){9}"  # an address or a number, where each character counts
    r"|[a-z][;:|`^~¡¿][A-Za-z]"  # a speck that was taken for a sign, as happens over a photograph
)
_DOUBLE_L = re.compile(r"(?<=[A-Za-z][aeiou])l1(?![\w.-]*\.\w)")  # misread in typewriter fonts; a host name may mean it


@dataclass(frozen=True, slots=True)
class Reading:
    """What a reader made of one line."""

    text: str
    places: list[float]  # of each character's middle, as a share of the line's length
    certainty: float  # from 0 to 1
    is_quick: bool  # whether the quick reader settled it


def line_map(picture: Pixels, finder: Path = FINDER) -> NDArray[np.float32]:
    """Return, for each 2 by 2 pixels of a grey picture, how likely they are to lie in the core of a line."""
    likelihood: NDArray[np.float32] = _run(finder, picture)[0][0, 0]
    if finder == QUICK_FINDER:
        return likelihood
    rows = np.maximum(likelihood[::COARSE], likelihood[1::COARSE])
    return np.maximum(rows[:, ::COARSE], rows[:, 1::COARSE])


def read_line(line: Image.Image, *, thorough: bool = False) -> Reading:
    """Read a grey picture of one level line. The full reader is asked unless the quick one is sure of plain words."""
    quick = _read(QUICK_READER, fitted(line, _width(line, QUICK_HEIGHT)), alphabet.CHARACTERS)
    if is_cyrillic := alphabet.is_cyrillic(quick.text):
        quick = replace(quick, text=alphabet.respelled(quick.text))
    if quick.certainty >= _SURE and (is_cyrillic or not (thorough or _NEEDS_CARE.search(quick.text))):
        return quick
    if line.width < _ONE_SIGN * line.height and not thorough and not quick.text.strip().isdigit():
        return Reading("", [], 0, is_quick=True)  # a symbol or a speck, of which pictures have many
    size = (_width(line, FULL_HEIGHT * _NARROWED), FULL_HEIGHT)
    full = _read(READER, np.asarray(ImageOps.autocontrast(line).resize(size, Image.Resampling.BILINEAR)), _characters())
    # The full reader passes over Cyrillic letters, or takes them for others with little certainty.
    is_poor = full.certainty < quick.certainty or 1.5 * len(full.text.strip()) < len(quick.text.strip())
    if is_cyrillic and is_poor and quick.certainty > _LEAST_CERTAINTY:
        return replace(quick, is_quick=False)
    return replace(full, text=_DOUBLE_L.sub("ll", full.text))


def fitted(line: Image.Image, width: int) -> Pixels:
    """Return a line in the size that the quick reader takes, with black words on white."""
    pixels = np.asarray(line.resize((width, QUICK_HEIGHT), Image.Resampling.BILINEAR))
    darkest, lightest = int(pixels.min()), int(pixels.max())
    levels = (np.arange(256) - darkest) * (255 / max(lightest - darkest, 1))
    is_light_on_dark = 2 * np.count_nonzero(pixels > (darkest + lightest) // 2) < pixels.size
    table = (255 - levels if is_light_on_dark else levels).clip(0, 255).astype(np.uint8).tobytes()
    return np.frombuffer(pixels.tobytes().translate(table), np.uint8).reshape(pixels.shape)


def _width(line: Image.Image, height: float) -> int:
    return min(max(round(line.width * height / line.height), FULL_HEIGHT // 2), _LONGEST)


def _read(reader: Path, pixels: Pixels, characters: Sequence[str]) -> Reading:
    # A reader names a character, or none, at each step along the line. Repeats are one character.
    (best,), (certainty,) = _run(reader, pixels)
    steps = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
    text = "".join(characters[index] for index in best[steps].tolist())
    places = ((steps + 0.5) / len(best)).tolist()
    return Reading(text, places, float(certainty[steps].mean()) if text.strip() else 0, reader == QUICK_READER)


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
