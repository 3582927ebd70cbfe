"""Reports as a Parquet table, with the fields of their JSON form."""

from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, BinaryIO, get_args, get_origin

import pyarrow as pa
import pyarrow.parquet as pq

from pdfvet.report import Report
from pdfvet.schema import published, without_none

_SCALARS = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def _arrow_type(kind: Any) -> Any:
    if get_origin(kind := without_none(kind)) is tuple:
        return pa.list_(_arrow_type(get_args(kind)[0]))
    if is_dataclass(kind):
        return pa.struct({name: _arrow_type(each) for name, each in published(kind).items()})
    return _SCALARS.get(kind, pa.string())


SCHEMA = pa.schema(_arrow_type(Report))


def write_parquet(rows: list[dict[str, Any]], stream: BinaryIO) -> None:
    """Write reports, given in their JSON form."""
    pq.write_table(pa.Table.from_pylist(_storable(rows), SCHEMA), stream, compression="zstd")


def read_parquet(path: Path) -> list[dict[str, Any]]:
    """Return the reports of one file, in their JSON form."""
    return list(pq.read_table(path).to_pylist())


def _storable(value: Any) -> Any:
    """Parquet holds only valid UTF-8 and 64-bit numbers, which names and hostile files need not keep to."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {key: _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    return None if isinstance(value, int) and value.bit_length() > 63 else value
