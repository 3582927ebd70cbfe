"""Turn text into numbers with a few array operations, and with no tokenizer to start.

At each character begin some runs of letters, which are hashed into a table, and perhaps a piece of a word that the
teacher knows. A model has weights for both, so the score of any passage is a difference of two running sums.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pdfvet import letters

BUCKET_BITS, SLOT_BITS, PIECE_BITS = 19, 19, 17
LONGEST_PIECE = 12
# These two begin with a fixed character, which a search skips to many times faster than it tries a pattern.
_ENDING = re.compile(r"\.(?<=[A-Za-z0-9]\.)(?:[a-z]{2}|[A-Z]{2}|\d+\.\d+\.\d)[!-~]*+")
_LONE_LETTERS = re.compile(r" [A-Za-z] [A-Za-z] [A-Za-z]")
_SPACED_OUT = re.compile(r"(?<!\S)(?:[A-Za-z] ){3,}[A-Za-z](?!\S)")
_FOR_A_LETTER = re.compile(r"[01I](?:(?<=[a-z].)(?=[a-z])|(?<=[A-Za-z][01])(?=[A-Za-z]{2})|(?<=[a-z]{2}I))")
_UNSPACED = "".join(map(chr, range(33, 127)))
_MEANT = {"0": "o", "1": "l", "I": "l"}
_SPACE, _ZERO, _WIDE = 32, 48, 0x2E80
_SKIPPED, _ADDRESS = "\u01bb", "\u01c2"  # marks: letters that no language uses
_RUNS, _WIDE_RUNS = np.array([4, 5, 6, 9]) - 1, np.array([1, 2, 3, 4]) - 1  # their lengths, as rows of the hashes
_FACTORS = np.cumprod(np.full(LONGEST_PIECE, 0x01000193, np.uint32), dtype=np.uint32)[:, None]
_SCATTER = np.uint32(0x9E3779B1)
_LENGTHS = np.arange(1, LONGEST_PIECE + 1, dtype=np.uint8)[:, None]


class Wording:
    """Some texts as one row of plain characters, in which every address and every digit looks the same."""

    def __init__(self, page: str, others: Sequence[str] = ()) -> None:
        whole = letters.fold(" ".join(["", _plain(page), *others, ""]))
        codes = np.frombuffer(whole.encode("utf-32-le", "replace"), np.uint32)
        kept = codes != ord(_SKIPPED)
        kept[1:] &= (codes[1:] != _SPACE) | (codes[:-1] != _SPACE)
        is_digit = codes - _ZERO < 10
        kept[3:] &= ~(is_digit[3:] & is_digit[2:-1] & is_digit[1:-2] & is_digit[:-3])  # three stand for any more
        self._places = np.cumsum(kept) - 1
        self._codes = codes = np.where(is_digit, _ZERO, codes)[kept]
        self._hashes = _hashes(codes)
        ends = np.cumsum([len(text) + 1 for text in (page, *others)])
        bounds = [0, *self._places[ends].tolist()]
        self.spans = list(pairwise(bounds))  # of the page, and then of each other text

    def place(self, index: int) -> int:
        """Return where a character of the page stands in the row. A word stands at the space before it."""
        return int(self._places[min(index, len(self._places) - 1)])

    def runs(self) -> NDArray[np.uint32]:
        """Return the bucket of each run of letters: a row for each length, and a column for each character."""
        runs = self._hashes[_RUNS]
        if (is_wide := self._codes > _WIDE).any():
            runs = np.where(is_wide, self._hashes[_WIDE_RUNS], runs)
        return np.asarray(runs >> np.uint32(32 - BUCKET_BITS))

    def pieces(self, slots: NDArray[np.uint32]) -> NDArray[np.uint32]:
        """Return the number of the longest piece that begins at each character and lies in no other, or 0."""
        entries = slots.take(self._hashes >> np.uint32(32 - SLOT_BITS))
        entries ^= self._hashes << np.uint32(PIECE_BITS)
        lengths = ((entries < (1 << PIECE_BITS)) * _LENGTHS).max(0)
        starts = np.arange(len(lengths))
        ends = starts + lengths
        is_new = lengths > 0
        is_new[1:] &= ends[1:] > np.maximum.accumulate(ends)[:-1]
        return entries[np.maximum(lengths, 1) - 1, starts] * is_new  # type: ignore[no-any-return]


def replace_addresses(text: str, change: Callable[[str], str]) -> str:
    """Replace each word that looks like a web or mail address."""
    parts: list[str] = []
    end = 0
    for ending in _ENDING.finditer(text):
        before = text[end : ending.start()].rstrip(_UNSPACED)
        parts += before, change(text[end + len(before) : ending.end()])
        end = ending.end()
    return "".join([*parts, text[end:]])


def make_slots(pieces: Sequence[str]) -> NDArray[np.uint32]:
    """Return the table in which `Wording.pieces` finds these, numbered from 1. Earlier ones win a shared slot."""
    slots = np.zeros(1 << SLOT_BITS, np.uint32)
    codes = np.frombuffer("".join(pieces).encode("utf-32-le"), np.uint32)
    lengths = np.array([len(piece) for piece in pieces])
    hashes = _hashes(codes)[lengths - 1, np.cumsum(lengths) - lengths]
    entries = (hashes << np.uint32(PIECE_BITS)) | np.arange(1, len(pieces) + 1, dtype=np.uint32)
    taken, first = np.unique(hashes >> np.uint32(32 - SLOT_BITS), return_index=True)
    slots[taken] = entries[first]
    return slots


def _hashes(codes: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Return the hash of the characters from each on: a row for each length."""
    padded = np.concatenate([codes, np.full(LONGEST_PIECE, _SPACE, np.uint32)])
    shifted = np.ndarray((LONGEST_PIECE, len(codes)), np.uint32, padded, strides=(4, 4))
    hashes: NDArray[np.uint32] = shifted * _FACTORS
    for row in range(1, LONGEST_PIECE):
        hashes[row] += hashes[row - 1]
    hashes ^= hashes >> np.uint32(15)
    hashes *= _SCATTER
    return hashes


def _plain(text: str) -> str:
    """Undo spacing and digits for letters, and blank out addresses. Each character keeps its place."""
    text = replace_addresses(text, lambda address: _ADDRESS.ljust(len(address), _SKIPPED))
    if _LONE_LETTERS.search(text):
        text = _SPACED_OUT.sub(lambda match: match[0].replace(" ", _SKIPPED), text)
    return _FOR_A_LETTER.sub(lambda match: _MEANT[match[0]], text)
