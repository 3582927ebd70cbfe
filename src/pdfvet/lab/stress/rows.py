"""Attack a detector on rows of counts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from pdfvet.lab import datasets
from pdfvet.lab.examples import Examples
from pdfvet.lab.hardened.corpus import paper_rows
from pdfvet.lab.stress.detectors import row_scorer
from pdfvet.lab.stress.growth import grown_sets, payloads_and_covers
from pdfvet.lab.stress.search import best_mimicry, search
from pdfvet.models.trees import Matrix
from pdfvet.tables import read_table

Tally = tuple[int, int]  # flagged, and tried
BENIGN = "benign rows (false alarms)"

_MIMICRY_TRIES = 30  # as in Mimicus
_PUBLISHED = {
    "mimicus_F_mimicry.csv": "PDFrate's mimicry",
    "mimicus_F_gdkde.csv": "PDFrate's gradient descent",
    "reverse_mimicry_JSinject.csv": "PDFrate's script injection",
    "reverse_mimicry_PDFembed.csv": "PDFrate's PDF embedding",
}


def published_attacks(data: Path | None) -> dict[str, Matrix]:
    """Return the rows of each of PDFrate's real attacks."""
    paths = {path.name: path for path in datasets.files("pdfrate", data)}
    return {attack: read_table(paths[name], labels=False).rows for name, attack in _PUBLISHED.items()}


@dataclass(frozen=True)
class RowAttacks:
    """The rows that payloads and covers are drawn from, and attack sets that are scored as they are."""

    held_out: Examples
    published: dict[str, Matrix]

    @classmethod
    def public(cls, data: Path | None) -> Self:
        """Take the paper's validation rows and PDFrate's attacks."""
        return cls(paper_rows(datasets.paper_split(data).validation), published_attacks(data))

    def run(self, detector: Any, count: int, queries: int, seed: int) -> dict[str, Tally]:
        """Disguise held-out malware in each way. A seed gives every detector the same payloads and covers."""
        (score, threshold), random = row_scorer(detector), np.random.default_rng(seed)
        payloads, covers = payloads_and_covers(self.held_out)
        drawn = random.choice(payloads, count)
        sets = {
            BENIGN: self.held_out.rows[~self.held_out.malicious],
            "no attack": drawn,
            **grown_sets(self.held_out, count, random),
            f"best of {_MIMICRY_TRIES} mimicries": best_mimicry(score, drawn, covers, _MIMICRY_TRIES, random),
            f"search, {queries:,} queries": search(score, drawn, covers, queries, random),
            **self.published,
        }
        return {attack: (int((score(rows) >= threshold).sum()), len(rows)) for attack, rows in sets.items()}
