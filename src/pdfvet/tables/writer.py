"""Write numbers as CSV or Parquet, a batch at a time."""

import csv
import io
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pdfvet.atomic import replacing
from pdfvet.errors import require_extra
from pdfvet.features.columns import COLUMNS
from pdfvet.tables.cells import Column, texts
from pdfvet.tables.reader import Table


def write_csv(stream: BinaryIO, columns: Mapping[str, Column], *, header: bool) -> None:
    """Write columns of text or numbers. NaN becomes an empty cell."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    if header:
        writer.writerow(columns)
    writer.writerows(zip(*map(texts, columns.values()), strict=True))
    stream.write(text.getvalue().encode())


def write_tables(path: Path | None, parts: Iterable[Table], columns: Sequence[str]) -> None:
    """Write the parts as one table in the paper's layout: Parquet if `path` ends so, else CSV; None is stdout."""
    batches = (columns_of(part, columns) for part in parts)
    with replacing(path) if path else nullcontext(sys.stdout.buffer) as stream:
        if path and path.suffix.lower() == ".parquet":
            _write_parquet(stream, batches)
        else:
            for index, batch in enumerate(batches):
                write_csv(stream, batch, header=not index)


def _write_parquet(stream: BinaryIO, parts: Iterator[dict[str, NDArray[Any]]]) -> None:
    require_extra("parquet")
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    batches = (pa.record_batch({name: pa.array(part[name], from_pandas=True) for name in part}) for part in parts)
    first = next(batches)
    with ParquetWriter(stream, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)


def known_columns(table: Table) -> list[str]:
    """The columns in which some row has a value."""
    return [column for column, values in zip(COLUMNS, table.rows.T, strict=True) if not np.isnan(values).all()]


def columns_of(table: Table, columns: Sequence[str]) -> dict[str, NDArray[Any]]:
    """These columns of a table, then its further ones and its labels."""
    values = {column: table.rows[:, COLUMNS.index(column)] for column in columns}
    labels = {"class": table.malicious, "Evasive": table.evasive}
    return {name: cells for name, cells in {**values, **table.further, **labels}.items() if cells is not None}
