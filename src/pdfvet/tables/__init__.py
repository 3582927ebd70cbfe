"""The one table reader. `sheets` and `cells` read any table; `layouts` and `reader` know the feature tables."""

from pdfvet.tables.reader import (
    Batch,
    Labels,
    Matrix,
    Problem,
    Table,
    concatenate,
    read_labelled,
    read_table,
    stream_table,
)
from pdfvet.tables.sheets import tables_at

__all__ = [
    "Batch",
    "Labels",
    "Matrix",
    "Problem",
    "Table",
    "concatenate",
    "read_labelled",
    "read_table",
    "stream_table",
    "tables_at",
]
