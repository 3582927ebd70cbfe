"""A researcher's way in: the data sets as DataFrames, the paper's systems as estimators, and stress tests."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pdfvet.errors import PdfvetError
from pdfvet.lab import datasets
from pdfvet.lab.estimators import AdversarialSystem, BaselineSystem, HierarchicalSystem, MultilabelSystem
from pdfvet.lab.seen import fingerprints
from pdfvet.lab.sources import DATA_SETS
from pdfvet.lab.stress.detectors import Answer, Command
from pdfvet.lab.stress.files import attack_files, make_samples
from pdfvet.lab.stress.rows import RowAttacks, Tally
from pdfvet.tables import Table, read_table
from pdfvet.tables.writer import columns_of, known_columns

__all__ = [
    "AdversarialSystem",
    "BaselineSystem",
    "Command",
    "HierarchicalSystem",
    "MultilabelSystem",
    "load_data",
    "load_split",
    "read_frame",
    "stress_files",
    "stress_rows",
]

Folder = Path | str | None


def load_split(data: Folder = None, *, twin_free: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the paper's training and validation rows: its 20 columns, `class` and `Evasive`.

    `twin_free` leaves out the validation rows that equal a training row, but for a fraction of a kB.
    """
    split = datasets.paper_split(_folder(data))
    train, validation = split.train, split.validation
    if twin_free:
        validation = validation.take(~np.isin(fingerprints(validation.rows), fingerprints(train.rows)))
    return _frame(train), _frame(validation)


def load_data(name: str, data: Folder = None) -> pd.DataFrame:
    """Return a public data set in pdfvet's columns, duplicates included. NaN is unknown."""
    if name not in DATA_SETS:
        raise PdfvetError(f"unknown data set {name!r}; the data sets are {', '.join(DATA_SETS)}")
    return _frame(datasets.load(name, _folder(data), required=()))


def read_frame(path: Path | str) -> pd.DataFrame:
    """Return a table of any known layout in pdfvet's columns, with its further columns and its labels."""
    return _frame(read_table(path, required=(), further="all"))


def stress_rows(
    detector: Any, data: Folder = None, *, rows: int = 500, queries: int = 200, seed: int = 0
) -> pd.DataFrame:
    """Attack a fitted classifier, a pdfvet model, or a function from a DataFrame to scores that flag from 0.5."""
    return _tallies(RowAttacks.public(_folder(data)).run(detector, rows, queries, seed))


def stress_files(
    detector: Command | Callable[[bytes], object], *, variants: int = 4, generations: int = 4, seed: int = 0
) -> pd.DataFrame:
    """Attack a command, or a function that takes a PDF's bytes and says whether it flags them."""
    judge = detector if isinstance(detector, Command) else lambda files: [Answer(bool(detector(x))) for x in files]
    return _tallies(attack_files(judge, make_samples(seed, variants), seed, generations))


def _folder(data: Folder) -> Path | None:
    return Path(data) if data else None


def _frame(table: Table) -> pd.DataFrame:
    """What the reader assumed or left out is in `attrs["remarks"]`."""
    frame = pd.DataFrame(columns_of(table, known_columns(table)))
    frame.attrs["remarks"] = table.remarks()
    return frame


def _tallies(tallies: Mapping[str, Tally]) -> pd.DataFrame:
    frame = pd.DataFrame(list(tallies.values()), pd.Index(list(tallies), name="attack"), ["flagged", "tried"])
    return frame.assign(share=frame["flagged"] / frame["tried"])
