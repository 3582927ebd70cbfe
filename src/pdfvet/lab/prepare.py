"""The paper's preparation of data: common columns, an evasion label, no duplicates, and a split."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pdfvet.features import PAPER_COLUMNS
from pdfvet.lab.datasets import Split, split
from pdfvet.lab.examples import keys
from pdfvet.tables import Matrix, Table, concatenate

_PAPER = slice(len(PAPER_COLUMNS))


def marked(table: Table, evasive: bool) -> Table:
    """The table with one evasion label on every row."""
    return replace(table, evasive=np.full(len(table), float(evasive)))


def merge(tables: Iterable[Table]) -> Table:
    """One table in the paper's columns, without duplicates."""
    merged = concatenate(tables)
    merged.rows[:, _PAPER.stop :] = np.nan
    return distinct(merged)


def distinct(table: Table) -> Table:
    """Keep the first of the rows that agree in every column and label."""
    labels = [label for label in (table.malicious, table.evasive) if label is not None]
    _, first = np.unique(keys(np.column_stack([table.rows, *labels])), return_index=True)
    return table.take(np.sort(first))


def split_by_evasion(table: Table) -> Split:
    """Split the non-evasive, the evasive and the unmarked rows each on their own, as the paper does."""
    marks = np.zeros(len(table)) if table.evasive is None else np.nan_to_num(table.evasive, nan=2)
    parts = [split(table.take(marks == mark)) for mark in np.unique(marks)]
    return Split(concatenate(part.train for part in parts), concatenate(part.validation for part in parts))


def twin_keys(rows: Matrix) -> NDArray[np.int64]:
    """Number the rows so that twins share a number: they agree in the paper's columns, with sizes rounded down."""
    return keys(np.floor(rows[:, _PAPER]))


def split_keeping_twins(table: Table, seed: int = 0) -> Split:
    """Hold out about a fifth of the rows, with no twin on both sides."""
    from sklearn.model_selection import GroupShuffleSplit

    splitter = GroupShuffleSplit(1, test_size=0.2, random_state=seed)
    train, validation = next(splitter.split(table.rows, groups=twin_keys(table.rows)))
    return Split(table.take(train), table.take(validation))
