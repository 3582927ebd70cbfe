"""The attacker, on rows: content can be added to a file, but its payload has to stay."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from pdfvet.lab.examples import Examples, at, column
from pdfvet.lab.learners import Flags
from pdfvet.models.inputs import ESCAPED
from pdfvet.models.trees import Matrix

SCRIPTS = at("JS", "Javascript", "OBS_JS", "OBS_Javascript")
PAYLOAD = SCRIPTS + at("OpenAction", "OBS_OpenAction", "AA", "Launch", "EmbeddedFile", "XFA", "RichMedia")
# Only the last title counts, so an attacker can set its length freely.
TITLE = at("title characters")

Growth = Callable[[Matrix, Matrix, Generator], Matrix]


def has_script(rows: Matrix) -> Flags:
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
    rows[np.ix_(np.flatnonzero(rewritten), at("xref", "trailer", "startxref"))] = 1
    return rows


def escape(payloads: Matrix, _covers: Matrix, _: Generator) -> Matrix:
    """Parser confusion: spell the payload's names with escapes."""
    grown, plain = payloads.copy(), at(*(name.removeprefix("OBS_") for name in ESCAPED))
    grown[:, at(*ESCAPED)] = np.nan_to_num(grown[:, at(*ESCAPED)]) + grown[:, plain]
    grown[:, plain] = 0
    return grown


GROWTHS: dict[str, Growth] = {"mimicry": mimic, "drift": drift, "merge": merge, "injection": inject, "escaping": escape}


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
        name: growth(random.choice(payloads, count), random.choice(covers, count), random)
        for name, growth in GROWTHS.items()
    }
