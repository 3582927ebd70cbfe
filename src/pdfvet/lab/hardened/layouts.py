"""Keep a row's missing columns from telling its source: fill them all in, then hide some anew, by chance alone."""

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from pdfvet.features import COLUMNS, KEYWORD_COLUMNS
from pdfvet.lab.examples import STRUCTURE, at, column
from pdfvet.lab.learners import Flags
from pdfvet.models.inputs import ESCAPED, HARDENED_INPUTS
from pdfvet.models.trees import Matrix

_REQUIRED = at(*HARDENED_INPUTS.required)
# What other extractors leave out. A last kind, which hides columns at random, stands for those that we don't know.
_OTHER_LAYOUTS = (
    ("URI",),
    (*ESCAPED, "Acroform"),
    (*ESCAPED, "title characters", "images"),
    (*ESCAPED, "title characters", "images", "URI"),
    (*ESCAPED, "title characters", "images", *STRUCTURE),
)


def complete(rows: Matrix, malicious: Flags) -> Matrix:
    """Fill each unknown cell from the nearest row of the same class that knows it. Further columns stay."""
    rows, further = np.hsplit(rows, [len(COLUMNS)])
    filled = rows.copy()
    for label in (False, True):
        filled[malicious == label] = _complete_class(rows[malicious == label])
    # What one class never shows would mark the other one.
    filled[:, np.isnan(filled).any(axis=0)] = np.nan
    events = column(filled, "AA")
    actions = column(filled, "OpenAction") + np.nan_to_num(column(filled, "OBS_OpenAction"))
    np.copyto(events, actions, where=events > actions)  # the one count includes the other
    return np.column_stack([filled, further])


def _complete_class(rows: Matrix) -> Matrix:
    filled, known = rows.copy(), ~np.isnan(rows)
    points = np.log1p(rows)
    points[:, at("JS", "Javascript", "OpenAction", "Acroform", "XFA")] *= 3  # kinds of content matter more than amounts
    patterns = _by_pattern(known)
    # The largest layouts give; a stray pattern of empty cells would only slow the search.
    givers = sorted(patterns, key=lambda rows: (known[rows[0], _REQUIRED].all(), len(rows)), reverse=True)[:8]
    for takers in patterns:
        has = known[takers[0]]
        nearest = np.full((len(takers), len(COLUMNS)), np.inf)
        for donors in givers:
            shared, offered = has & known[donors[0]], ~has & known[donors[0]]
            if not known[donors[0], _REQUIRED].all():
                offered &= np.isinf(nearest[0])
            if offered.any() and shared.any():
                distance, found = KDTree(points[donors][:, shared]).query(points[takers][:, shared], eps=1)
                closer = offered & (distance[:, None] < nearest)
                filled[takers] = np.where(closer, rows[donors[found]], filled[takers])
                nearest = np.where(closer, distance[:, None], nearest)
    return filled


def _by_pattern(known: Flags) -> list[np.ndarray]:
    codes = known @ (1 << np.arange(len(COLUMNS)))
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def views(rows: Matrix, random: Generator) -> list[Matrix]:
    """Show each row three times: whole, in the paper's columns, and as some other extractor would give it."""
    paper = rows.copy()
    paper[:, at(*KEYWORD_COLUMNS)] = np.nan
    hidden = random.random(rows.shape) < random.uniform(0, 1.15, (len(rows), 1))
    hidden[:, _REQUIRED] = False
    kinds = random.integers(0, 2 * len(_OTHER_LAYOUTS), len(rows))
    for kind, names in enumerate(_OTHER_LAYOUTS):
        hidden[kinds == kind] = np.isin(np.arange(rows.shape[1]), at(*names))
    return [rows, paper, np.where(hidden, np.nan, rows)]
