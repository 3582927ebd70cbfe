"""Generate the shipped TVAE rows: `python -m pdfvet.lab.hardened.tvae_rows`.

They ship so that training needs no PyTorch. The method is the paper's, but the generator sees training rows only.
"""

from collections.abc import Iterable

import numpy as np
import typer

from pdfvet.cli.lab_options import Data, say
from pdfvet.errors import require_extra
from pdfvet.features import COLUMNS
from pdfvet.lab.datasets import paper_split
from pdfvet.lab.examples import column, keys
from pdfvet.lab.hardened.corpus import TVAE_ROWS, write_rows
from pdfvet.lab.synth.generator import generate, misjudged
from pdfvet.models import load_model
from pdfvet.tables import Table, concatenate

_SEEDS = (7, 8)
_PADDED_PAGES = 40  # most source rows are one attack, which pads a file to 60 pages or more


def tvae_rows(data: Data = None) -> None:
    """Fit two generators to the evasive training rows that the baseline gets wrong, and keep some rows of each."""
    require_extra("synth")
    source = misjudged(load_model("baseline"), paper_split(data).evasive.train)
    keep((concatenate(generate(source, 45_000, 5_000, seed=seed, say=say)) for seed in _SEEDS), source)


def keep(samples: Iterable[Table], source: Table) -> None:
    kept = []
    for sample in samples:
        sample = sample.take(~np.isin(keys(sample.rows), keys(source.rows)))
        rows = np.column_stack([sample.labels, sample.rows])
        malicious, padded = sample.labels == 1, column(sample.rows, "pages") > _PADDED_PAGES
        kept += [rows[malicious & ~padded][:2500], rows[malicious & padded][:250], rows[~malicious][:2000]]
    write_rows(TVAE_ROWS, ["class", *COLUMNS], np.concatenate(kept))


if __name__ == "__main__":
    typer.run(tvae_rows)
