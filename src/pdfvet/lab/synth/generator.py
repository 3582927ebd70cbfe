"""The paper's generator: the Synthetic Data Vault's TVAE, one for each class. Needs the `synth` extra."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from pdfvet.errors import PdfvetError
from pdfvet.features import COLUMNS
from pdfvet.models import Model
from pdfvet.tables import Matrix, Table

EPOCHS, EMBEDDING_SIZE, MALICIOUS_SHARE = 500, 256, 0.9
MIN_ROWS = 10  # the TVAE describes each column by up to ten modes
CLASS_NAMES = {1: "malicious", 0: "benign"}
_CHUNK_ROWS = 50_000
_PATTERN = "unknown columns"


class TooFewRowsError(PdfvetError):
    """A class has too few rows to fit a generator to."""


@contextmanager
def _one_quiet_thread() -> Iterator[None]:
    """The network is too small to gain from threads, and a seed must give the same rows on any number of cores."""
    import joblib
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with joblib.parallel_config(backend="sequential"), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        torch.set_num_threads(threads)


class Generator:
    """A TVAE fitted to rows of one class. Like them, its rows are in `features.COLUMNS`, with NaN for unknown."""

    def __init__(self, rows: Matrix, *, epochs: int = EPOCHS, seed: int = 0, progress: bool = False) -> None:
        import pandas as pd
        from ctgan import TVAE

        if len(rows) < MIN_ROWS:
            raise TooFewRowsError(f"the generator needs at least {MIN_ROWS} rows, and has {len(rows)}")
        frame = pd.DataFrame(rows, columns=list(COLUMNS))
        self._low, self._high = frame.min().to_numpy(), frame.max().to_numpy()
        self._whole = (frame.fillna(0) % 1 == 0).all().to_numpy()
        self._varies = self._low < self._high
        # The TVAE takes no NaN, so which columns are unknown is learned as a category of its own.
        self._patterns, pattern = np.unique(np.isnan(rows), axis=0, return_inverse=True)
        frame = frame.fillna(frame.median()).loc[:, self._varies].assign(**{_PATTERN: pattern})
        self._tvae = TVAE(embedding_dim=EMBEDDING_SIZE, epochs=epochs, enable_gpu=False, verbose=progress)
        self._tvae.set_random_state(seed)
        with _one_quiet_thread():
            self._tvae.fit(frame, [_PATTERN])

    def sample(self, count: int) -> Matrix:
        """The next `count` rows of the seeded sequence, rounded like the source and kept within its range."""
        rows = np.tile(self._low, (count, 1))
        if not count:
            return rows
        with _one_quiet_thread():
            frame = self._tvae.sample(count)
        pattern = frame.pop(_PATTERN).to_numpy()
        rows[:, self._varies] = frame.to_numpy()
        rows[:] = np.where(self._whole, rows.round(), rows.round(3)).clip(self._low, self._high) + 0.0  # no -0.0
        rows[self._patterns[pattern]] = np.nan
        return rows


def misjudged(model: Model, table: Table) -> Table:
    """The labelled rows that the model gets wrong."""
    return table.take(model.flags(table.rows) != table.malicious)


def class_counts(rows: int, malicious_share: float) -> tuple[int, int]:
    """How many of the rows are to be malicious, and how many benign."""
    malicious = round(rows * malicious_share)
    return malicious, rows - malicious


def generate(
    source: Table,
    malicious: int,
    benign: int,
    *,
    epochs: int = EPOCHS,
    seed: int = 0,
    say: Callable[[str], object] = lambda _: None,
) -> Iterator[Table]:
    """Fit a generator to each class of `source`, and yield that many rows of it in chunks."""
    from tqdm import tqdm

    classes = {label: source.rows[source.malicious == label] for label in CLASS_NAMES}
    wanted = {label: count for label, count in ((1, malicious), (0, benign)) if count}
    for label in wanted:
        if len(classes[label]) < MIN_ROWS:
            raise TooFewRowsError(
                f"the generator needs at least {MIN_ROWS} {CLASS_NAMES[label]} rows, and has {len(classes[label])}"
            )
    bars = sys.stderr.isatty()
    for label, count in wanted.items():
        say(f"Fitting a TVAE to {len(classes[label]):,} {CLASS_NAMES[label]} rows, for {epochs} epochs")
        generator = Generator(classes[label], epochs=epochs, seed=seed, progress=bars)
        say(f"Sampling {count:,} {CLASS_NAMES[label]} rows")
        with tqdm(total=count, unit=" rows", disable=not bars) as bar:
            for start in range(0, count, _CHUNK_ROWS):
                size = min(_CHUNK_ROWS, count - start)
                yield Table(generator.sample(size), np.full(size, label, np.int8))
                bar.update(size)
