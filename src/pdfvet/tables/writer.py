"""Write numbers as CSV or Parquet, a batch at a time."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from pdfvet.atomic import replacing
from pdfvet.features.columns import COLUMNS
from pdfvet.tables.reader import Table


def write_csv(stream: BinaryIO, batch: pa.RecordBatch, *, header: bool) -> None:
    if header:
        stream.write(",".join(batch.schema.names).encode() + b"\n")
    text = pa.BufferOutputStream()
    pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
    stream.write(text.getvalue())


def write_tables(path: Path | None, parts: Iterable[Table], columns: Sequence[str]) -> None:
    """Write the parts as one table in the paper's layout: Parquet if `path` ends so, else CSV; None is stdout."""
    batches = (_record_batch(part, columns) for part in parts)
    with replacing(path) if path else nullcontext(sys.stdout.buffer) as stream:
        if path and path.suffix.lower() == ".parquet":
            _write_parquet(stream, batches)
        else:
            for index, batch in enumerate(batches):
                write_csv(stream, batch, header=not index)


def _write_parquet(stream: BinaryIO, batches: Iterator[pa.RecordBatch]) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(batches)
    with ParquetWriter(stream, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)


def known_columns(table: Table) -> list[str]:
    """The columns in which some row has a value."""
    return [column for column, values in zip(COLUMNS, table.rows.T, strict=True) if not np.isnan(values).all()]


def _record_batch(table: Table, columns: Sequence[str]) -> pa.RecordBatch:
    values = {column: table.rows[:, COLUMNS.index(column)] for column in columns}
    labels = {"class": table.malicious, "Evasive": table.evasive}
    return pa.record_batch(
        {name: pa.array(cells, from_pandas=True) for name, cells in (values | labels).items() if cells is not None}
    )
