"""Read Cyrillic, which the reader network does not know, from what it makes of a line's shapes.

Two small layers do that. `tools/ocr_cyrillic.py` trains them.
"""

import re
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

WEIGHTS = Path(__file__).with_name("cyrillic.npz")
# The letters that look like Latin ones are read as those, and the word around them then decides.
TWINS, LATIN_TWINS = "аеорсухіАВЕКМНОРСТХІ", "aeopcyxiABEKMHOPCTXI"  # noqa: RUF001
OWN = "бвгдёжзийклмнптфцчшщъыьэюяєїБГДЁЖЗИЙЛПУФЦЧШЩЪЫЬЭЮЯЄЇ"
CHARACTERS = ("", *OWN, *map(chr, range(32, 127)), *"«»№")  # the first stands for no character
_TO_CYRILLIC = str.maketrans(LATIN_TWINS, TWINS)
_OWN_LETTER = re.compile(f"[{OWN}]")
_WORD = re.compile(f"(?<![\\w./@-])[{LATIN_TWINS}]++(?![./@-]?\\w)|[^\\W\\d]*[{OWN}][^\\W\\d]*")


def likeliest(shapes: NDArray[np.float32]) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Return each step's likeliest character, as its place in CHARACTERS, and its probability."""
    first, first_bias, second, second_bias = _weights()
    scores = _convolved(np.maximum(_convolved(shapes, first) + first_bias[:, None], 0), second) + second_bias[:, None]
    return scores.argmax(0), 1 / np.exp(scores - scores.max(0)).sum(0)


def spelled(text: str) -> str | None:
    """Return a reading with its Cyrillic words in Cyrillic letters alone, or None if it has too few of them."""
    if len(_OWN_LETTER.findall(text)) < max(2, len(text) / 10):
        return None
    return _WORD.sub(_respelled, text)


def _respelled(match: re.Match[str]) -> str:
    """Many letters differ from their capitals only in size, so a word of both kinds is taken to be in small ones."""
    word = match[0].translate(_TO_CYRILLIC)
    return word.upper() if sum(map(str.isupper, word)) > 0.8 * len(word) else word[0] + word[1:].lower()


def _convolved(columns: NDArray[np.float32], kernel: NDArray[np.float32]) -> NDArray[np.float32]:
    """Weigh each column with its two neighbours."""
    padded = np.pad(columns, ((0, 0), (1, 1)))
    return np.asarray(kernel[0] @ padded[:, :-2] + kernel[1] @ columns + kernel[2] @ padded[:, 2:])


@cache
def _weights() -> list[NDArray[np.float32]]:
    with np.load(WEIGHTS) as stored:
        return [stored[name].astype(np.float32) for name in stored.files]
