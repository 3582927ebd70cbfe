"""Labelled rows from several sources, and which of them are twins."""

import io
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdfvet.features import COLUMNS
from pdfvet.lab.learners import Flags
from pdfvet.models.trees import Matrix

Say = Callable[[str], object]

STRUCTURE = ("obj", "endobj", "stream", "endstream", "xref", "trailer", "startxref")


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
    rows: Matrix
    malicious: Flags
    evasive: Matrix  # 1, 0, or NaN where nobody has said
    source: NDArray[np.str_]
    group: NDArray[np.int64]  # a split keeps each group on one side

    @classmethod
    def of(
        cls, source: str, rows: Matrix, malicious: ArrayLike, evasive: ArrayLike | None = None, group: Any = None
    ) -> Self:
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
        parts = list(parts)
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @classmethod
    def none(cls) -> Self:
        return cls.of("", np.empty((0, len(COLUMNS))), False)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls(**np.load(io.BytesIO(packed), allow_pickle=False)) if packed else cls.none()

    def pack(self) -> bytes:
        if not len(self):
            return b""
        np.savez_compressed(packed := io.BytesIO(), **{field.name: getattr(self, field.name) for field in fields(self)})
        return packed.getvalue()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def distinct(self) -> Self:
        _, first = np.unique(keys(np.column_stack([self.rows, self.malicious])), return_index=True)
        return self[np.sort(first)]

    def from_sources(self, sources: Sequence[str]) -> Self:
        return self[np.isin(self.source, sources)]

    def without(self, *sources: str) -> Self:
        return self[~np.isin(self.source, sources)]

    def kept_back(self) -> Flags:
        """Mark about a fifth of the rows, by group. They are spread over all the folds."""
        return np.asarray(self.group % 5 == 0)

    def folds(self, count: int) -> NDArray[np.int64]:
        """Number each row's fold. It depends on the row's group alone."""
        return self.group % 1_000_003 % count
