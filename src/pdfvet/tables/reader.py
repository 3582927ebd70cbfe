"""Feature tables of any known layout to matrices in our columns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pdfvet.errors import TableError
from pdfvet.features.columns import COLUMNS, PAPER_COLUMNS, column_key
from pdfvet.tables import cells
from pdfvet.tables.layouts import LABEL_COLUMNS, PAPER, Layout, closest_layout, is_feature_header, parse_pdfid_count
from pdfvet.tables.sheets import Block, Sheet, read_sheets

Matrix = NDArray[np.float64]
Labels = NDArray[np.int8]
# A table's further columns to read: by name, or all that hold numbers and are no part of its layout.
Further = Sequence[str] | Literal["all"]

_EXPECTED_HEADER = "the columns of a known layout, such as pdfsize, obj and JS (`pdfvet features` writes them)"
_ROW_NAMES = re.compile(r"|path|fi[ln]ename|file|name|id|index|row|unnamed:\d+|indexlevel\d+|sha\d+|md5|hash")
_LABEL_ADVICE = "add a column 'class', with 1 for malicious and 0 for benign"


@dataclass(frozen=True)
class Problem:
    """Why a row cannot be used."""

    source: str
    row: int
    column: str | None
    cause: str

    def __str__(self) -> str:
        column = f", column '{self.column}':" if self.column else ""
        return f"{self.source}, row {self.row}{column} {self.cause}"


@dataclass(frozen=True)
class Batch:
    """Consecutive input rows, the unusable ones included."""

    rows: Matrix
    source: str
    numbers: NDArray[np.int64]
    labels: dict[str, cells.Values]  # NaN where empty
    problems: dict[int, Problem]  # by index in `rows`
    layout: str
    notes: tuple[str, ...]
    further: dict[str, cells.Values]
    paths: Sequence[str] | None  # the column `path`

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Which rows have no problem."""
        mask = np.ones(len(self.rows), bool)
        mask[list(self.problems)] = False
        return mask


@dataclass(frozen=True)
class Table:
    """Usable rows in the order of `features.COLUMNS`, NaN where unknown, with 0/1 labels if the source has them."""

    rows: Matrix
    malicious: Labels | None = None
    evasive: cells.Values | None = None  # NaN where nobody has said
    layout: str = "paper"
    left_out: tuple[Problem, ...] = field(default=(), repr=False)
    notes: tuple[str, ...] = ()
    further: Mapping[str, cells.Values] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def labels(self) -> Labels:
        """The malicious labels, for callers that cannot do without."""
        if self.malicious is None:
            raise TableError(f"the rows have no labels: {_LABEL_ADVICE}")
        return self.malicious

    def take(self, which: NDArray[Any]) -> "Table":
        """The rows that a mask or an array of indices picks."""
        malicious = None if self.malicious is None else self.malicious[which]
        evasive = None if self.evasive is None else self.evasive[which]
        further = {name: values[which] for name, values in self.further.items()}
        return replace(self, rows=self.rows[which], malicious=malicious, evasive=evasive, further=further)

    def remarks(self) -> list[str]:
        """Lines for the user: what was assumed, and how many rows were left out and why."""
        if not self.left_out:
            return list(self.notes)
        counts = Counter((problem.source, problem.column) for problem in self.left_out)
        examples = {(problem.source, problem.column): problem for problem in reversed(self.left_out)}
        return [
            *self.notes,
            f"Left out {len(self.left_out):,} of {len(self) + len(self.left_out):,} rows:",
            *(f"  {count:,} like {examples[kind]}" for kind, count in counts.most_common()),
        ]


def concatenate(tables: Iterable[Table]) -> Table:
    """One table. It has malicious labels only if every part has them."""
    parts = list(tables)
    malicious = [part.malicious for part in parts if part.malicious is not None]
    evasive = np.concatenate([np.full(len(part), np.nan) if part.evasive is None else part.evasive for part in parts])
    return Table(
        np.concatenate([part.rows for part in parts]),
        np.concatenate(malicious) if len(malicious) == len(parts) else None,
        None if np.isnan(evasive).all() else evasive,
        ", ".join(dict.fromkeys(part.layout for part in parts)),
        tuple(problem for part in parts for problem in part.left_out),
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        join_further([(len(part), part.further) for part in parts]),
    )


def join_further(parts: Sequence[tuple[int, Mapping[str, cells.Values]]]) -> dict[str, cells.Values]:
    """Join the further columns of several tables, given with their lengths. A column is unknown where it is absent."""
    names = {column_key(name): name for _, further in reversed(parts) for name in further}
    keyed = [(length, {column_key(name): further[name] for name in further}) for length, further in parts]
    return {
        name: np.concatenate([further.get(key, np.full(length, np.nan)) for length, further in keyed])
        for key, name in names.items()
    }


def read_table(
    path: Path | str,
    *,
    required: Collection[str] = PAPER_COLUMNS,
    labels: bool = True,
    member: str | None = None,
    further: Further = (),
) -> Table:
    """Read a whole file. Rows with an unreadable cell, or without a required value or their label, are left out."""
    batches = list(stream_table(path, required=required, labels=labels, member=member, further=further))
    if not any(len(batch.rows) for batch in batches):
        raise TableError(f"{path} has a header and no rows")
    # A label column that is empty throughout is as good as absent.
    labelled = any(not np.isnan(batch.labels.get("malicious", np.nan)).all() for batch in batches)
    table = concatenate(_usable_part(batch, labelled) for batch in batches)
    if not len(table):
        raise TableError("\n".join([f"{path} has no usable row.", *table.remarks()]))
    return table


def read_labelled(path: Path | str, *, required: Collection[str] = PAPER_COLUMNS, further: Further = ()) -> Table:
    """Read a whole file, and refuse one without labels."""
    table = read_table(path, required=required, further=further)
    if table.malicious is None:
        raise TableError(f"{path} has no labels: {_LABEL_ADVICE}")
    return table


def _usable_part(batch: Batch, labelled: bool) -> Table:
    problems = dict(batch.problems)
    malicious, evasive = (batch.labels.get(kind, np.full(len(batch.rows), np.nan)) for kind in LABEL_COLUMNS)
    if labelled:
        for index in np.flatnonzero(np.isnan(malicious)).tolist():
            problems.setdefault(index, Problem(batch.source, int(batch.numbers[index]), None, "has no label"))
    usable = replace(batch, problems=problems).usable
    left_out = tuple(problems[index] for index in sorted(problems))
    labels = malicious[usable].astype(np.int8) if labelled else None
    further = {name: values[usable] for name, values in batch.further.items()}
    return Table(batch.rows[usable], labels, evasive[usable], batch.layout, left_out, batch.notes, further)


def stream_table(
    path: Path | str,
    *,
    required: Collection[str] = PAPER_COLUMNS,
    labels: bool = False,
    member: str | None = None,
    further: Further = (),
) -> Iterator[Batch]:
    """Read a file in flat memory. Every row that is not empty comes out once, in order."""
    for sheet in read_sheets(Path(path), is_feature_header, _EXPECTED_HEADER, member=member):
        yield from map(_Mapper(sheet, required, labels, further).batch, sheet.blocks)


class _Mapper:
    """Turns the blocks of one sheet into batches."""

    def __init__(self, sheet: Sheet, required: Collection[str], labels: bool, further: Further) -> None:
        self.sheet = sheet
        self.required = required
        self.layout = layout = closest_layout(set(map(column_key, sheet.header)))
        self.positions: dict[str, list[int]] = {}
        for column, names in layout.sources.items():
            found = [position for name in names if (position := sheet.find(name)) is not None]
            if len(found) == len(names):
                self.positions[column] = found
        self.zeroed = [column for column in layout.uncounted if column in required]
        self.notes: tuple[str, ...] = (
            (f"{layout.name} does not count {', '.join(self.zeroed)}: taken as 0.",) if self.zeroed else ()
        )
        self.label_positions = {
            kind: position
            for kind, names in LABEL_COLUMNS.items()
            if labels and (position := sheet.find(*names)) is not None
        }
        if missing := [column for column in required if column not in self.positions and column not in self.zeroed]:
            raise TableError(_missing_columns(sheet, layout, missing))
        self.path = next((at for at, title in enumerate(sheet.header) if column_key(title) == "path"), None)
        self.may_hold_text = further == "all"
        wanted = filter(self._is_further, sheet.header) if further == "all" else further
        self.further = {name: position for name in wanted if (position := sheet.find(name)) is not None}
        if further != "all" and (missing := [name for name in further if name not in self.further]):
            raise TableError(_missing_columns(sheet, layout, missing))

    def _is_further(self, title: str) -> bool:
        key = column_key(title)
        is_label = any(key in names for names in LABEL_COLUMNS.values())
        return not (is_label or _ROW_NAMES.fullmatch(key) or self.layout.has(key) or PAPER.has(key))

    def batch(self, block: Block) -> Batch:
        rows = np.full((len(block), len(COLUMNS)), np.nan, order="F")
        problems: dict[int, Problem] = {}

        def report(faults: cells.Faults, position: int | None) -> None:
            title = None if position is None else self.sheet.header[position]
            for index in faults.keys() - problems.keys():
                problems[index] = Problem(self.sheet.name, int(block.numbers[index]), title, faults[index])

        report(block.ragged, None)
        for column, positions in self.positions.items():
            total = np.zeros(len(rows))
            for position in positions:
                values, faults = self._numbers(block, position, column)
                report(faults, position)
                if column in self.required:
                    cause = "is empty or -1 (the extractor failed)" if self.layout.pdfid_cells else "is empty"
                    report(dict.fromkeys(np.flatnonzero(np.isnan(values)).tolist(), cause), position)
                total += values
            rows[:, COLUMNS.index(column)] = total / self.layout.units_per_kb if column == "pdfsize" else total
        rows[:, [COLUMNS.index(column) for column in self.zeroed]] = 0
        labels = {}
        for kind, position in self.label_positions.items():
            labels[kind], faults = cells.labels(block.columns[position], kind)
            report(faults, position)
        further = {}
        for name, position in list(self.further.items()):
            values, faults = self._further(block.columns[position])
            if self.may_hold_text and len(faults) > (~np.isnan(values)).sum():
                self.notes += (f"The column '{name}' holds text, and is not used.",)
                del self.further[name]
            else:
                further[name] = values
                report(faults, position)
        self.may_hold_text &= any(np.isnan(values).all() for values in further.values())
        paths = None if self.path is None else cells.texts(block.columns[self.path])
        rows, layout = np.ascontiguousarray(rows), self.layout.name
        return Batch(rows, self.sheet.name, block.numbers, labels, problems, layout, self.notes, further, paths)

    def _further(self, column: cells.Column) -> tuple[cells.Values, cells.Faults]:
        return cells.parse_cells(column, partial(cells.parse_further, decimal=self.sheet.decimal))

    def _numbers(self, block: Block, position: int, column: str) -> tuple[cells.Values, cells.Faults]:
        source, decimal = block.columns[position], self.sheet.decimal
        if self.layout.pdfid_cells:
            return cells.parse_cells(source, partial(parse_pdfid_count, column=column, decimal=decimal))
        return cells.numbers(source, decimal, whole=self.layout is not PAPER or column != "pdfsize")


def _missing_columns(sheet: Sheet, layout: Layout, missing: list[str]) -> str:
    names = dict.fromkeys(
        name for column in missing for name in layout.sources.get(column, (column,)) if sheet.find(name) is None
    )
    listed = ", ".join(f"'{name}'" for name in names)
    return f"{sheet.name} ({layout.name} layout) is missing the column{'s' * (len(names) > 1)} {listed}"
