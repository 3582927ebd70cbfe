"""Attack a model on rows of counts."""

from pathlib import Path

import numpy as np

from pdfvet.lab import datasets
from pdfvet.lab.examples import Examples
from pdfvet.lab.stress.growth import grown_sets, payloads_and_covers
from pdfvet.lab.stress.search import best_mimicry, search
from pdfvet.models import Model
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
    paths = {path.name: path for path in datasets.files("pdfrate", data)}
    return {attack: read_table(paths[name], labels=False).rows for name, attack in _PUBLISHED.items()}


def attack_rows(
    model: Model, held_out: Examples, published: dict[str, Matrix], count: int, queries: int, seed: int
) -> dict[str, Tally]:
    """Disguise held-out malware in each way. A seed gives every model the same payloads and covers."""
    random = np.random.default_rng(seed)
    payloads, covers = payloads_and_covers(held_out)
    drawn, score = random.choice(payloads, count), model.score_malicious
    sets = {
        BENIGN: held_out.rows[~held_out.malicious],
        "no attack": drawn,
        **grown_sets(held_out, count, random),
        f"best of {_MIMICRY_TRIES} mimicries": best_mimicry(score, drawn, covers, _MIMICRY_TRIES, random),
        f"search, {queries:,} queries": search(score, drawn, covers, queries, random),
        **published,
    }
    return {attack: (int(model.flags(rows).sum()), len(rows)) for attack, rows in sets.items()}
