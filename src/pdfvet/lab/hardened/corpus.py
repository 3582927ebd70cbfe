"""What the hardened system is trained on, and what is kept from it."""

import gzip
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pdfvet.atomic import replace_file
from pdfvet.lab import datasets
from pdfvet.lab.examples import Examples, column, has_twin
from pdfvet.tables import Table

PAPER, RIT, SUSJECT, FILES = "trad2023", "rit2026", "susject", "benign files"
UNMASKED, TVAE = "benign files, unmasked", "TVAE rows"
ADDED_SOURCES = (RIT, SUSJECT, FILES, UNMASKED, TVAE)  # what the hardened system has beyond the paper's rows
# Rows measured from real benign files: the number of the file's collection, 1 if it was unmasked, then the columns.
BENIGN_ROWS = Path(__file__).with_name("benign-rows.csv.gz")
# Generated from the paper's training rows: the label, then the columns.
TVAE_ROWS = Path(__file__).with_name("tvae-rows.csv.gz")


@dataclass(frozen=True)
class Corpus:
    """The public rows, split."""

    train: Examples
    validation: Examples  # the paper's
    held_out: Examples  # a fifth of RIT-PDFMal-2026's groups, and of the collections of benign files
    provenance: list[dict[str, Any]]


def load_corpus(data: Path | None) -> Corpus:
    """Gather all sources, and keep the twins of the paper's validation rows out of the added ones."""
    split = datasets.paper_split(data)
    paper, validation = paper_rows(split.train), paper_rows(split.validation)
    added = Examples.join(
        [*(distinct_rows(name, data) for name in (RIT, SUSJECT)), benign_files(), benign_files(UNMASKED), _tvae_rows()]
    )
    kept_back = np.isin(added.source, (RIT, FILES, UNMASKED)) & added.kept_back()
    train = Examples.join([paper, added[~kept_back & ~has_twin(added.rows, validation.rows)]])
    hashes = {name: datasets.hashes(name, data) for name in (PAPER, RIT, SUSJECT)}
    hashes[FILES] = hashes[UNMASKED] = {BENIGN_ROWS.name: datasets.sha256(BENIGN_ROWS)}
    hashes[TVAE] = {TVAE_ROWS.name: datasets.sha256(TVAE_ROWS)}
    provenance = [{"name": name, "rows": int((train.source == name).sum()), "sha256": hashes[name]} for name in hashes]
    return Corpus(train, validation, added[kept_back], provenance)


def paper_rows(table: Table) -> Examples:
    """Return rows of the paper's tables, with evasion labels only where they stand for an attack."""
    # Evasive-PDFMal2022's rows, known by their whole sizes, are all marked evasive, even the benign ones. That mark
    # names a source and not an attack, so for its malware the truth is unknown.
    unknown = (table.labels == 1) & (table.evasive == 1) & (column(table.rows, "pdfsize") % 1 == 0)
    evasive = np.where(unknown, np.nan, (table.labels == 1) & (table.evasive == 1))
    return Examples.of(PAPER, table.rows, table.labels, evasive)


def distinct_rows(name: str, data: Path | None) -> Examples:
    """Return a public data set without its duplicates."""
    table = datasets.load(name, data, required=("pdfsize", "JS", "Javascript"))
    return Examples.of(name, table.rows, table.labels).distinct()


def benign_files(source: str = FILES) -> Examples:
    """Return the shipped rows of real benign files, grouped by collection."""
    table = np.loadtxt(BENIGN_ROWS, delimiter=",", skiprows=1)
    table = table[table[:, 1] == (source == UNMASKED)]
    return Examples.of(source, table[:, 2:], False, group=table[:, 0].astype(np.int64)).distinct()


def _tvae_rows() -> Examples:
    table = np.loadtxt(TVAE_ROWS, delimiter=",", skiprows=1)
    return Examples.of(TVAE, table[:, 1:], table[:, 0])


def write_rows(path: Path, header: list[str], rows: ArrayLike) -> None:
    """Write one of the shipped tables."""
    np.savetxt(text := io.BytesIO(), rows, "%.10g", ",", header=",".join(header), comments="")
    replace_file(path, gzip.compress(text.getvalue(), mtime=0))
