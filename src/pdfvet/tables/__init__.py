"""The one table reader. `sheets` and `cells` read any table; `layouts` and `reader` know the feature tables."""

from pdfvet.tables.reader import Batch, Labels, Matrix, Problem, Table, concatenate, read_table, stream_table

__all__ = ["Batch", "Labels", "Matrix", "Problem", "Table", "concatenate", "read_table", "stream_table"]
