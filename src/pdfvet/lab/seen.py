"""Which rows a model was trained on, so that no test on them passes for a fair one."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pdfvet.features import PAPER_COLUMNS
from pdfvet.lab.examples import OWN_HELD_OUT, Examples, keys
from pdfvet.lab.learners import Flags
from pdfvet.models import Model
from pdfvet.models.trees import Matrix

# For each system, the fingerprints of its public training rows: sorted, and stored as differences.
PUBLIC_FINGERPRINTS = Path(__file__).with_name("public-rows.npz")
SAME_ROWS_AS = {"hierarchical": "adversarial", "multilabel": "adversarial"}


def fingerprints(rows: Matrix) -> NDArray[np.int64]:
    """Hash the paper's columns to 40 bits. Layouts differ in fractions of a kB and in what they leave uncounted."""
    return keys(np.nan_to_num(rows[:, : len(PAPER_COLUMNS)]) // 1) % (1 << 40)


def trained_on(model: Model, rows: Matrix) -> Flags:
    """Mark the rows that equal one of the model's training rows."""
    own = Examples.unpack(model.own_rows).without(OWN_HELD_OUT)
    if model.system == "baseline":
        own = own[own.evasive != 1]
    known = [fingerprints(own.rows)]
    if model.training.get("public_data"):
        known.append(_public(SAME_ROWS_AS.get(model.system, model.system)))
    return np.isin(fingerprints(rows), np.concatenate(known))


@cache
def _public(system: str) -> NDArray[np.int64]:
    with np.load(PUBLIC_FINGERPRINTS, allow_pickle=False) as stored:
        return np.cumsum(stored[system])
