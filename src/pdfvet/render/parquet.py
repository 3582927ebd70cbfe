"""Reports as a Parquet table, with the fields of their JSON form."""

from collections.abc import Sequence
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from pdfvet.report import Report

_TEXT, _NUMBER = pa.string(), pa.int64()
_WHERE = pa.struct({"object": _NUMBER, "revision": _NUMBER, "attachment": _TEXT})
_FINDING = pa.struct({"id": _TEXT, "severity": _TEXT, "message": _TEXT, "where": _WHERE, "evidence": _TEXT})
_ATTACHMENT = pa.struct({"name": _TEXT, "sha256": _TEXT, "size": _NUMBER, "kind": _TEXT})
_LISTS = {"urls": _TEXT, "qr_codes": _TEXT, "commands": _TEXT, "attachments": _ATTACHMENT}
SCHEMA = pa.schema(
    {
        "path": _TEXT,
        "sha256": _TEXT,
        "size": _NUMBER,
        "verdict": _TEXT,
        "reason": _TEXT,
        "evasive": pa.bool_(),
        "scores": pa.struct({"malicious": pa.float64(), "evasive": pa.float64()}),
        "findings": pa.list_(_FINDING),
        "indicators": pa.struct({name: pa.list_(item) for name, item in _LISTS.items()}),
        "model": pa.struct({"name": _TEXT, "version": _TEXT}),
    }
)


def write_parquet(reports: Sequence[Report], stream: BinaryIO) -> None:
    rows = [_storable(report.to_dict()) for report in reports]
    pq.write_table(pa.Table.from_pylist(rows, SCHEMA), stream, compression="zstd")


def _storable(value: Any) -> Any:
    """Parquet holds only valid UTF-8 and 64-bit numbers, which names and hostile files need not keep to."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {key: _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    return None if isinstance(value, int) and value.bit_length() > 63 else value
