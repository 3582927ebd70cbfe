"""Generate the shipped TVAE rows: `python -m tools.hardened.tvae_rows`.

They ship so that training needs no PyTorch. The method is the paper's, but the generator sees training rows only.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import typer

from pdfvet.cli.lab_options import Data, say
from pdfvet.errors import require_extra
from pdfvet.features import COLUMNS, PAPER_COLUMNS
from pdfvet.lab.datasets import load, paper_split
from pdfvet.lab.examples import column, keys
from pdfvet.lab.hardened.corpus import TVAE_ROWS, write_rows
from pdfvet.lab.synth.generator import generate, misjudged
from pdfvet.models import load_model
from pdfvet.tables import Table, concatenate

_SEEDS = (7, 8)
_PUBLISHED = ("trad2023", "mimicus", "cic2022", "pdfrate", "rit2026", "susject")
_PADDED_PAGES = 40  # most source rows are one attack, which pads a file to 60 pages or more


def tvae_rows(data: Data = None) -> None:
    """Fit two generators to the evasive training rows that the baseline gets wrong, and keep some rows of each."""
    require_extra("synth")
    source = misjudged(load_model("baseline"), paper_split(data).evasive.train)
    keep((concatenate(generate(source, 45_000, 5_000, seed=seed, say=say)) for seed in _SEEDS), data)


def keep(samples: Iterable[Table], data: Path | None) -> None:
    kept = []
    for sample in samples:
        rows = np.column_stack([sample.labels, sample.rows])
        malicious, padded = sample.labels == 1, column(sample.rows, "pages") > _PADDED_PAGES
        kept += [rows[malicious & ~padded][:2500], rows[malicious & padded][:250], rows[~malicious][:2000]]
    rows = np.concatenate(kept)
    # The published tables are other people's work, so a row that equals one of theirs by chance is not shipped.
    published = np.concatenate([load(name, data, required=()).rows for name in _PUBLISHED])
    ours, theirs = (keys(np.nan_to_num(part[:, : len(PAPER_COLUMNS)])) for part in (rows[:, 1:], published))
    write_rows(TVAE_ROWS, ["class", *COLUMNS], rows[~np.isin(ours, theirs)])


if __name__ == "__main__":
    typer.run(tvae_rows)
