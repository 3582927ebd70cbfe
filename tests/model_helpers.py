"""Made-up rows whose right labels are known, and a small model of them."""

from functools import cache

import numpy as np

from pdfvet.features import COLUMNS
from pdfvet.lab import building
from pdfvet.lab.examples import OWN, Examples, at, column
from pdfvet.tables import Table
from pdfvet.tables.writer import write_tables


def documents(count, seed=0):
    random = np.random.default_rng(seed)
    rows = np.zeros((count, len(COLUMNS)))
    pages = random.integers(1, 30, (count, 1))
    rows[:, at("pages")] = pages
    rows[:, at("pdfsize")] = np.round(pages * random.uniform(5, 40, (count, 1)), 3)
    rows[:, at("obj", "endobj")] = pages * 4 + random.integers(3, 40, (count, 1))
    rows[:, at("stream", "endstream")] = pages + random.integers(0, 9, (count, 1))
    rows[:, at("xref", "trailer", "startxref")] = 1
    return rows


def exploits(count, seed=0):
    rows = documents(count, seed + 1000)
    rows[:, at("JS", "Javascript", "OpenAction")] = 1
    return rows


def padded_exploits(count, seed=0):
    rows = exploits(count, seed + 1000)
    column(rows, "pages")[:] += 60
    return rows


def launchers(count, seed=0):
    """A family that `labelled` does not hold."""
    rows = documents(count, seed + 3000)
    rows[:, at("Launch", "images")] = 1, 77
    return rows


def labelled(count=300, seed=0):
    long_documents = documents(count // 3, seed + 4000)
    column(long_documents, "pages")[:] += 60
    return Examples.join(
        [
            Examples.of(OWN, documents(count, seed), False, 0),
            Examples.of(OWN, long_documents, False, 1),
            Examples.of(OWN, exploits(count, seed), True, 0),
            Examples.of(OWN, padded_exploits(count // 3, seed), True, 1),
        ]
    )


def write_table(path, rows, malicious, evasive=None, columns=COLUMNS):
    labels = np.broadcast_to(malicious, len(rows)).astype(np.int8)
    write_tables(path, [Table(rows, labels, evasive)], columns)
    return path


@cache
def small_base():
    return building.Base().with_own(building.hold_out_a_fifth(labelled()), [])


@cache
def small_model(system):
    return building.build(system, small_base())
