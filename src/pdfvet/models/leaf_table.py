"""Add up the leaves that rows reach, without walking the trees.

Walking trees is slow in NumPy, so they become a table, much as in QuickScorer (Lucchese et al., SIGIR 2015). Each leaf
has a bit. The thresholds cut each input's range into bins, and a bin's row in the table holds the leaves that a value
in that bin can reach. ANDing one row for each input leaves one bit in each tree.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pdfvet.errors import ModelError
from pdfvet.models.nodes import Indices, Matrix, Nodes

Words = NDArray[np.uint32]

_BITS = 32  # LightGBM's trees have up to 31 leaves by default
_BLOCK_WORDS = 32  # each block of words has rows only for its own thresholds, which keeps a large forest's table small
_LOW_BITS = np.array([(1 << count) - 1 for count in range(_BITS + 1)], np.uint32)
_LARGEST = 1e301  # the bin that ends here holds all above an input's thresholds; the one after it is for unknown
_CACHED_WORDS = 1 << 17
_ROWS_AT_ONCE = 64
_MAX_LOOKUPS = 1 << 28


class LeafTable:
    """One ensemble as a table."""

    def __init__(self, nodes: Nodes) -> None:
        width = nodes.width
        # Complex numbers sort by real part first, so one search finds the bins of all inputs.
        self._inputs = np.arange(width, dtype=float)
        cuts = _pairs(nodes.feature, np.clip(nodes.threshold, -_LARGEST, _LARGEST))
        unknown = _pairs(self._inputs, np.full(width, np.inf))
        self._bin_ends, bins = np.unique(
            np.concatenate([unknown, self._inputs + _LARGEST * 1j, cuts]), return_inverse=True
        )
        unknown_bins, split_bins = bins[:width], bins[2 * width :]

        first, count = _leaf_ranges(nodes)
        leaf_bits = first[len(nodes.feature) :]
        blocks = leaf_bits.max() // (_BITS * _BLOCK_WORDS) + 1
        if blocks * len(self._bin_ends) > _MAX_LOOKUPS:
            raise ModelError(f"its {len(leaf_bits):,} leaves are too many to score")
        self._values = np.zeros((blocks * _BLOCK_WORDS, _BITS + 1))  # the last is for a word with no bit left
        self._values[np.divmod(leaf_bits, _BITS)] = nodes.value
        self._word_starts = np.arange(len(self._values)) * (_BITS + 1)
        leaves = np.zeros(len(self._values), np.uint32)
        np.add.at(leaves, leaf_bits // _BITS, _LOW_BITS[leaf_bits % _BITS] + 1)

        branch, word, bits = _in_words(first[nodes.children].ravel(), count[nodes.children].ravel())
        side, split = np.divmod(branch, max(len(nodes.feature), 1))
        shut_if_unknown = nodes.unknown_left[split] == side
        tables, self._row_of_bin, used = [], np.empty((len(self._bin_ends), blocks), np.int32), 0
        for block, words in enumerate(leaves.reshape(blocks, -1)):
            ours = np.flatnonzero(word // _BLOCK_WORDS == block)
            kept = np.zeros(len(self._bin_ends), bool)
            kept[split_bins[split[ours]]] = kept[unknown_bins] = kept[unknown_bins - 1] = True
            row_of_bin = np.cumsum(kept) - kept
            rows, unknown_rows = row_of_bin[split_bins[split[ours]]], row_of_bin[unknown_bins]
            shut = _shut_leaves(rows, unknown_rows, side[ours], word[ours] % _BLOCK_WORDS, bits[ours])
            ours = ours[shut_if_unknown[ours]]
            np.bitwise_or.at(shut, (unknown_rows[nodes.feature[split[ours]]], word[ours] % _BLOCK_WORDS), bits[ours])
            tables.append(words & ~shut)
            self._row_of_bin[:, block], used = used + row_of_bin, used + len(shut)
        self._table = np.concatenate(tables)
        self._rows_in_cache = max(_CACHED_WORDS // (width * len(self._values)), 1)

    def total(self, row: Matrix) -> float:
        """Return the sum for one row of inputs."""
        return float(self._sum(self._reach(self._table_rows(row))))

    def totals(self, inputs: Matrix) -> Matrix:
        """Return the sum for each row of inputs."""
        sums = np.empty(len(inputs))
        for start in range(0, len(inputs), _ROWS_AT_ONCE):
            rows, step = self._table_rows(inputs[start : start + _ROWS_AT_ONCE]), self._rows_in_cache
            reached = np.concatenate([self._reach(rows[at : at + step]) for at in range(0, len(rows), step)])
            sums[start : start + _ROWS_AT_ONCE] = self._sum(reached)
        return sums

    def _table_rows(self, inputs: Matrix) -> NDArray[np.int32]:
        known_or_infinite = np.fmin(np.minimum(inputs, _LARGEST), np.inf)
        return self._row_of_bin.take(self._bin_ends.searchsorted(_pairs(self._inputs, known_or_infinite)), axis=0)

    def _reach(self, rows: NDArray[np.int32]) -> Words:
        reached: Words = np.bitwise_and.reduce(self._table.take(rows, axis=0), axis=-3)
        return reached.reshape(*rows.shape[:-2], -1)

    def _sum(self, reached: Words) -> Matrix:
        values = self._values.take(self._word_starts + np.bitwise_count(reached - 1))
        return np.add.accumulate(values, axis=-1)[..., -1]  # in order, so that it rounds as LightGBM's sum does


def _pairs(first: Matrix | Indices, second: Matrix) -> NDArray[np.complex128]:
    pairs = np.empty(second.shape, complex)
    pairs.real, pairs.imag = first, second
    return pairs


def _leaf_ranges(nodes: Nodes) -> tuple[Indices, Indices]:
    """Give leaves bits from left to right, each tree from a new word. Return each node's first bit, and how many."""
    (left, right), levels = nodes.children, nodes.levels()
    count = np.ones(len(nodes.training_rows), np.int64)
    for level in reversed(levels):
        count[level] = count[left[level]] + count[right[level]]
    first, words = np.zeros_like(count), -(-count[nodes.roots] // _BITS)
    first[nodes.roots] = (np.cumsum(words) - words) * _BITS
    for level in levels:
        first[left[level]], first[right[level]] = first[level], first[level] + count[left[level]]
    return first, count


def _in_words(first: Indices, count: Indices) -> tuple[Indices, Indices, Words]:
    """Cut ranges of bits at the ends of words. Return each piece's range, word and bits."""
    pieces = (first + count - 1) // _BITS - first // _BITS + 1
    which = np.arange(len(first)).repeat(pieces)
    word = np.arange(len(which)) + (first // _BITS - (np.cumsum(pieces) - pieces))[which]
    start = first[which] - word * _BITS
    return which, word, _LOW_BITS[np.minimum(start + count[which], _BITS)] ^ _LOW_BITS[np.maximum(start, 0)]


def _shut_leaves(rows: Indices, unknown_rows: Indices, side: Indices, word: Indices, bits: Words) -> Words:
    """A left branch is shut to its input's bins above the threshold's row, and a right one to the others."""
    shut = np.zeros((2, unknown_rows[-1] + 1, _BLOCK_WORDS), np.uint32)
    np.bitwise_or.at(shut.ravel(), np.ravel_multi_index((side, rows + 1 - side, word), shut.shape), bits)
    shut[:, unknown_rows] = 0
    wide = shut.view(np.uint64)  # the same bits in half as many steps
    for before, end in pairwise([-1, *unknown_rows.tolist()]):
        for part in wide[0, before + 1 : end], wide[1, before + 1 : end][::-1]:
            np.bitwise_or.accumulate(part, out=part)
    return np.asarray(shut[0] | shut[1])
