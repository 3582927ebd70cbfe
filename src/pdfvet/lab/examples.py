"""Labelled rows from several sources, and which of them are twins."""

import io
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdfvet.features import COLUMNS
from pdfvet.features.columns import column_key
from pdfvet.lab.learners import Flags
from pdfvet.models.trees import Matrix

Say = Callable[[str], object]

STRUCTURE = ("obj", "endobj", "stream", "endstream", "xref", "trailer", "startxref")
# The sources of a model's own rows.
OWN, OWN_HELD_OUT = "own", "own, held out"
_ARRAYS = ("rows", "malicious", "evasive", "source", "group")


def silent(_: str) -> None:
    """Report no progress."""


def at(*names: str) -> list[int]:
    """Return the positions of these columns."""
    return [COLUMNS.index(name) for name in names]


def column(rows: Matrix, name: str) -> Matrix:
    """Return a view of one column."""
    return rows[:, COLUMNS.index(name)]


def keys(values: Matrix) -> NDArray[np.int64]:
    """Return a number for each row that is the same for equal rows, on any machine."""
    plain = np.ascontiguousarray(np.nan_to_num(values, nan=-1) + 0.0, "<f8")
    return np.array([zlib.crc32(row) | zlib.adler32(row) >> 1 << 32 for row in plain], np.int64)


def twin_groups(rows: Matrix) -> NDArray[np.int64]:
    """Group rows with equal structure counts and a like size: copies of one file, or files from one kit."""
    band = np.round(2 * np.log2(column(rows, "pdfsize") // 1 + 1))
    counts = rows[:, at(*STRUCTURE)]
    without_structure = np.isnan(counts).all(axis=1, keepdims=True)
    stand_ins = rows[:, at("pages", "ObjStm", "JS", "Javascript", "OpenAction", "Acroform", "URI")]
    return keys(np.column_stack([band, np.where(without_structure, stand_ins, counts)]))


def has_twin(rows: Matrix, others: Matrix) -> Flags:
    """Mark the rows that equal one of `others` in rounded size and structure counts.

    Rows without structure counts are compared on their keywords.
    """
    # Sources round differently, and some count 1,024 bytes to the kilobyte.
    sizes = [
        rounded(column(others, "pdfsize") * unit) for unit in (1, 1.024, 1 / 1.024) for rounded in (np.floor, np.round)
    ]

    def equal_in(*names: str) -> Flags:
        known = np.concatenate([keys(np.column_stack([size, others[:, at(*names)]])) for size in sizes])
        return np.isin(keys(np.column_stack([column(rows, "pdfsize") // 1, rows[:, at(*names)]])), known)

    on_keywords = equal_in("pages", "ObjStm", "JS", "Javascript", "OpenAction", "Acroform")
    return np.where(np.isnan(column(rows, "obj")), on_keywords, equal_in(*STRUCTURE))


@dataclass(frozen=True)
class Examples:
    """Labelled rows. Their columns are COLUMNS, and then `further`."""

    rows: Matrix
    malicious: Flags
    evasive: Matrix  # 1, 0, or NaN where nobody has said
    source: NDArray[np.str_]
    group: NDArray[np.int64]  # a split keeps each group on one side
    further: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, source: str, rows: Matrix, malicious: ArrayLike, evasive: ArrayLike | None = None, group: Any = None
    ) -> Self:
        """Label rows from one source. By default, twins share a group."""
        count = len(rows)
        return cls(
            rows,
            np.broadcast_to(np.asarray(malicious, bool), count),
            np.broadcast_to(np.asarray(np.nan if evasive is None else evasive, float), count),
            np.full(count, source),
            twin_groups(rows) if group is None else group,
        )

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        """Put parts together. A further column is unknown in the parts that lack it."""
        parts = list(parts)
        further = tuple({column_key(name): name for part in parts for name in part.further}.values())
        parts = [part.with_further(further) for part in parts]
        arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS)
        return cls(**dict(zip(_ARRAYS, arrays, strict=True)), further=further)

    @classmethod
    def none(cls) -> Self:
        """Return no examples."""
        return cls.of("", np.empty((0, len(COLUMNS))), False)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        """Read what `pack` wrote."""
        if not packed:
            return cls.none()
        stored = np.load(io.BytesIO(packed), allow_pickle=False)
        return cls(**{name: stored[name] for name in _ARRAYS}, further=tuple(map(str, stored.get("further", ()))))

    def pack(self) -> bytes:
        """Return the examples as a NumPy archive."""
        if not len(self):
            return b""
        arrays = {name: getattr(self, name) for name in (*_ARRAYS, "further") if len(getattr(self, name))}
        np.savez_compressed(packed := io.BytesIO(), **arrays)
        return packed.getvalue()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Any) -> Self:
        return replace(self, **{name: getattr(self, name)[which] for name in _ARRAYS})

    def with_further(self, further: tuple[str, ...]) -> Self:
        """Return the rows with exactly these further columns, unknown where they have none of that name."""
        if further == self.further:
            return self
        has = {column_key(name): self.rows[:, at] for at, name in enumerate(self.further, len(COLUMNS))}
        added = (has.get(column_key(name), np.full(len(self), np.nan)) for name in further)
        return replace(self, rows=np.column_stack([self.rows[:, : len(COLUMNS)], *added]), further=further)

    def distinct(self) -> Self:
        """Drop repeated rows."""
        _, first = np.unique(keys(np.column_stack([self.rows, self.malicious])), return_index=True)
        return self[np.sort(first)]

    def from_sources(self, sources: Sequence[str]) -> Self:
        """Keep the rows of these sources."""
        return self[np.isin(self.source, sources)]

    def without(self, *sources: str) -> Self:
        """Drop the rows of these sources."""
        return self[~np.isin(self.source, sources)]

    def kept_back(self) -> Flags:
        """Mark about a fifth of the rows, by group. They are spread over all the folds."""
        return np.asarray(self.group % 5 == 0)

    def folds(self, count: int) -> NDArray[np.int64]:
        """Number each row's fold. It depends on the row's group alone."""
        return self.group % 1_000_003 % count
