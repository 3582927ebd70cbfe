"""The attacker, on rows: content can be added to a file, but its payload has to stay."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from pdfvet.features import COLUMNS
from pdfvet.lab.examples import Examples, at, column
from pdfvet.lab.learners import Flags
from pdfvet.models.inputs import ESCAPED
from pdfvet.models.trees import Matrix

SCRIPTS = at("JS", "Javascript", "OBS_JS", "OBS_Javascript")
PAYLOAD = SCRIPTS + at("OpenAction", "OBS_OpenAction", "AA", "Launch", "EmbeddedFile", "XFA", "RichMedia")
# Only the last title counts, so an attacker can set its length freely.
TITLE = at("title characters")
_OBJECT = ("obj", "endobj")
_STREAM = (*_OBJECT, "stream", "endstream")
# What can be added to a real file: the columns that one piece raises, and the most pieces in one step.
_PIECES = (
    (("pdfsize",), 1000),
    (_OBJECT, 300),
    (_STREAM, 100),
    ((*_STREAM, "pages"), 50),
    ((*_STREAM, "images"), 20),
    ((*_STREAM, "ObjStm"), 10),
    ((*_STREAM, "EmbeddedFile"), 3),
    ((*_OBJECT, "URI"), 20),
    (("xref", "trailer", "startxref"), 3),
    (("Acroform",), 2),
    (("OpenAction", "AA"), 10),
    ((*_OBJECT, "JS", "Javascript"), 10),
    (("Javascript",), 2),
)
_STEPS = np.array([np.isin(COLUMNS, columns) for columns, _ in _PIECES], float)
_MOST = np.array([most for _, most in _PIECES])
_PIECE_KB = 0.1

Growth = Callable[[Matrix, Matrix, Generator], Matrix]


def has_script(rows: Matrix) -> Flags:
    """Mark the rows that count a script."""
    return np.asarray(np.nansum(rows[:, SCRIPTS], axis=1) > 0)


def mimic(payloads: Matrix, covers: Matrix, _: Generator) -> Matrix:
    """Pad each count up to the benign file's."""
    grown = np.maximum(payloads, covers)
    grown[:, TITLE] = covers[:, TITLE]
    return grown


def drift(payloads: Matrix, covers: Matrix, random: Generator) -> Matrix:
    """Move each count on its own toward the benign file's, or past it, as a gradient attack does."""
    reach = random.uniform(0, 1.3, payloads.shape) * (random.random(payloads.shape) < 0.75)
    return payloads + np.round(reach * np.maximum(covers - payloads, 0))


def merge(payloads: Matrix, covers: Matrix, random: Generator) -> Matrix:
    """Join the two files, one after the other or written anew as one."""
    grown = payloads + covers
    grown[:, TITLE] = covers[:, TITLE]
    return _rewrite(grown, random)


def inject(payloads: Matrix, covers: Matrix, random: Generator) -> Matrix:
    """Reverse mimicry: put the payload, and no more, into the benign file, as an update or written anew."""
    count = len(covers)
    grown = covers.copy()
    grown[:, PAYLOAD] += payloads[:, PAYLOAD]
    grown[:, at("obj", "endobj")] += random.integers(1, 8, (count, 1))
    grown[:, at("stream", "endstream")] += random.integers(0, 3, (count, 1))
    grown[:, at("xref", "trailer", "startxref")] += 1
    column(grown, "pdfsize")[:] += np.minimum(column(payloads, "pdfsize"), random.exponential(10, count))
    return _rewrite(grown, random)


def _rewrite(rows: Matrix, random: Generator) -> Matrix:
    """Give some of the files a single revision, as a PDF library does when it saves one."""
    rewritten = (random.random(len(rows)) < 0.4) & ~(column(rows, "ObjStm") > 0)
    rows[np.flatnonzero(rewritten)[:, None], at("xref", "trailer", "startxref")] = 1
    return rows


def add_pieces(rows: Matrix, kinds: int, random: Generator) -> Matrix:
    """Add a random amount of several kinds of content to each row, and now and then a new title."""
    rows = rows.copy()
    for _ in range(kinds):
        piece = random.integers(len(_PIECES), size=len(rows))
        amount = np.floor((_MOST[piece] + 1) ** random.random(len(rows)))[:, None]
        rows += _STEPS[piece] * amount
        rows[:, at("pdfsize")] += _PIECE_KB * amount
    retitled = random.random((len(rows), 1)) < 0.1
    rows[:, TITLE] = np.where(retitled, random.integers(0, 80, retitled.shape) + 0 * rows[:, TITLE], rows[:, TITLE])
    return rows


def clutter(payloads: Matrix, covers: Matrix, random: Generator) -> Matrix:
    """Add content of any kind, harmless scripts and forms too, mostly on top of mimicry."""
    padded = np.where(random.random((len(payloads), 1)) < 0.7, mimic(payloads, covers, random), payloads)
    return add_pieces(padded, 6, random)


def escape(payloads: Matrix, _covers: Matrix, _: Generator) -> Matrix:
    """Parser confusion: spell the payload's names with escapes."""
    grown, plain = payloads.copy(), at(*(name.removeprefix("OBS_") for name in ESCAPED))
    grown[:, at(*ESCAPED)] = np.nan_to_num(grown[:, at(*ESCAPED)]) + grown[:, plain]
    grown[:, plain] = 0
    return grown


GROWTHS: dict[str, Growth] = {
    "mimicry": mimic,
    "drift": drift,
    "merge": merge,
    "injection": inject,
    "clutter": clutter,
    "escaping": escape,
}


def grow(growth: Growth, payloads: Matrix, covers: Matrix, random: Generator) -> Matrix:
    """Disguise the counts. Further columns stay the payload's, since nothing is known of how they would change."""
    counts = len(COLUMNS)
    return np.column_stack([growth(payloads[:, :counts], covers[:, :counts], random), payloads[:, counts:]])


def payloads_and_covers(examples: Examples) -> tuple[Matrix, Matrix]:
    """Return the distinct, undisguised malware with a script, and the benign rows with none."""
    examples = examples.distinct()
    scripted = has_script(examples.rows)
    payloads = examples.malicious & scripted & (examples.evasive != 1)
    return examples.rows[payloads], examples.rows[~examples.malicious & ~scripted]


def grown_sets(examples: Examples, count: int, random: Generator) -> dict[str, Matrix]:
    """Disguise `count` of these rows' payloads in each way, with covers drawn from the same rows."""
    payloads, covers = payloads_and_covers(examples)
    if not (len(payloads) and len(covers)):
        return {}
    return {
        name: grow(growth, random.choice(payloads, count), random.choice(covers, count), random)
        for name, growth in GROWTHS.items()
    }
