"""Check generated rows against their source: a schema, duplicates, and how close the distributions are."""

from collections import Counter
from typing import Any, cast

import numpy as np
import pandas as pd
import pandera.pandas as pandera
from scipy.stats import ks_2samp

from pdfvet.features import COLUMNS
from pdfvet.lab.synth.generator import CLASS_NAMES
from pdfvet.tables import Matrix, Table
from pdfvet.tables.writer import known_columns

_COMPARED_ROWS = 200_000  # of each class; more would not change a distance's second decimal


def _frame(rows: Matrix, columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(COLUMNS))[columns]


def _hashes(frame: pd.DataFrame) -> Any:
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def infer_schema(table: Table) -> pandera.DataFrameSchema:
    """Each column's type and range, whether it may be unknown, and whether it holds whole numbers."""
    frame = _frame(table.rows, known_columns(table))
    schema = cast("pandera.DataFrameSchema", pandera.infer_schema(frame))
    whole = pandera.Check(lambda values: values % 1 == 0, name="whole number")
    for name, column in schema.columns.items():
        if (frame[name].dropna() % 1 == 0).all():
            column.checks.append(whole)
    return schema


class Assessment:
    """Takes generated rows a chunk at a time. `source` is what the generator saw; the schema comes from `wider`."""

    def __init__(self, source: Table, wider: Table) -> None:
        self.columns = known_columns(wider)
        self._source, self._schema = source, infer_schema(wider)
        self._hashes: list[Any] = []
        self._samples = {label: np.empty((0, len(COLUMNS))) for label in CLASS_NAMES}
        self.violations: Counter[str] = Counter()
        self.invalid_rows = 0

    def add(self, chunk: Table) -> None:
        """Take in some generated rows."""
        frame = _frame(chunk.rows, self.columns)
        try:
            self._schema.validate(frame, lazy=True)
        except pandera.errors.SchemaErrors as errors:
            cases = errors.failure_cases
            self.violations.update(cases["column"].astype(str) + ": " + cases["check"].astype(str))
            self.invalid_rows += cases["index"].nunique()
        self._hashes.append(_hashes(frame))
        for label, kept in self._samples.items():
            more = chunk.rows[chunk.labels == label][: _COMPARED_ROWS - len(kept)]
            self._samples[label] = np.concatenate([kept, more]) if len(more) else kept

    def distances(self, label: int) -> dict[str, float]:
        """The Kolmogorov-Smirnov distance of each column from the source's: 0 is alike, and 1 is no overlap."""
        real, made = self._pair(label)
        pairs = {name: (real[name].dropna(), made[name].dropna()) for name in self.columns}
        return {
            name: float(ks_2samp(*pair, method="asymp").statistic)
            for name, pair in pairs.items()
            if all(map(len, pair))
        }

    def correlation_gap(self, label: int) -> float:
        """The mean difference of the rank correlations between columns that vary in both."""
        real, made = (frame.head(20_000).corr("spearman").to_numpy() for frame in self._pair(label))
        gaps = np.abs(real - made)[np.triu_indices(len(real), 1)]
        return float(np.nanmean(gaps)) if not np.isnan(gaps).all() else 0.0

    def summary(self) -> list[str]:
        """Lines for the user."""
        hashes = np.concatenate(self._hashes)
        total, repeats = len(hashes), len(hashes) - len(np.unique(hashes))
        copies = int(np.isin(hashes, _hashes(_frame(self._source.rows, self.columns))).sum())
        lines = [
            f"Schema (types, ranges, whole counts): {total - self.invalid_rows:,} of {total:,} rows are valid.",
            *(f"  {count:,} break {rule}" for rule, count in self.violations.most_common()),
            f"Duplicates: {repeats:,} rows ({repeats / total:.1%}) repeat a generated row, "
            f"and {copies:,} ({copies / total:.1%}) equal a source row.",
        ]
        for label, name in CLASS_NAMES.items():
            if distances := self.distances(label):
                worst = sorted(distances, key=distances.__getitem__, reverse=True)[:3]
                lines.append(
                    f"Distance from the {name} source rows (Kolmogorov-Smirnov, 0 to 1): "
                    f"mean {np.mean(list(distances.values())):.2f}; most in "
                    + ", ".join(f"{column} ({distances[column]:.2f})" for column in worst)
                    + f". Rank correlations differ by {self.correlation_gap(label):.2f} on average."
                )
        return lines

    def _pair(self, label: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        real = self._source.rows[self._source.labels == label]
        return _frame(real, self.columns), _frame(self._samples[label], self.columns)
