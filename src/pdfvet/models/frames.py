"""A caller's DataFrame or matrix to rows in a model's order."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from pdfvet.errors import TableError
from pdfvet.features.columns import column_key
from pdfvet.models.nodes import Matrix


def as_matrix(rows: Any, columns: Sequence[str], required: Collection[str]) -> Matrix:
    """Pick `columns` by name from a DataFrame or a mapping; absent ones are unknown. A matrix must have them all."""
    if not (hasattr(rows, "columns") or hasattr(rows, "keys")):
        matrix = np.asarray(rows, float)
        if matrix.ndim != 2 or matrix.shape[1] != len(columns):
            raise TableError(
                f"expected rows of {len(columns)} columns, from '{columns[0]}' to '{columns[-1]}', and got the shape "
                f"{matrix.shape}. A DataFrame is read by column name, in any order"
            )
        return matrix
    titles: dict[str, list[Any]] = {}
    for title in rows.keys() if hasattr(rows, "keys") else rows.columns:
        titles.setdefault(column_key(str(title)), []).append(title)
    if missing := [name for name in required if column_key(name) not in titles]:
        raise TableError(f"the rows lack the column{'s' * (len(missing) > 1)} {', '.join(map(repr, missing))}")
    found = {name: _values(rows, titles[key]) for name in columns if (key := column_key(name)) in titles}
    unknown = np.full(len(next(iter(found.values()))), np.nan)
    return np.column_stack([found.get(name, unknown) for name in columns])


def _values(rows: Any, titles: list[Any]) -> Matrix:
    if len(titles) > 1:
        raise TableError(f"{len(titles)} columns are called '{titles[0]}'. Remove or rename all but one")
    try:
        return np.asarray(rows[titles[0]], float)
    except (ValueError, TypeError) as error:
        raise TableError(f"the column '{titles[0]}' holds something that is not a number ({error})") from None
