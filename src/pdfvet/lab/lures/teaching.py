"""Teach the lure model from labelled files, and compare it with the one before. This needs only NumPy."""

import gzip
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pdfvet.models.lure import lessons
from pdfvet.models.lure.lessons import ALIKE, Lessons
from pdfvet.models.lure.model import THRESHOLD, LureModel, Opinion
from pdfvet.report import Offer, Pitch
from pdfvet.schema import plain

REFERENCE = Path(__file__).parent / "reference.json.gz"
_MARGIN = 0.05  # of likeness, between a lesson's reach and the nearest honest page
_SAME_PAGE = 0.6  # the likeness from which an honest page excuses another with the same target
_IDENTICAL = 0.99
_SAFELY_CAUGHT = 0.99  # the variants of a lure with this score need no lesson


class Labelled(NamedTuple):
    """A file's `Report.pitches`, with the user's label."""

    sha256: str
    pitches: Sequence[Pitch]
    is_lure: bool


class Figures(NamedTuple):
    """How a model does on some labelled files."""

    lures: int
    caught: int
    honest: int
    false_alarms: int


def teach(labelled: Iterable[Labelled], earlier: bytes = b"") -> bytes:
    """Return the value for `Model.lessons`. Of the `earlier` lessons, those from other files stay.

    Leave out malicious files whose harm lies elsewhere, such as in a script: their words may be an honest document's.
    """
    labelled, model = list(labelled), LureModel()
    rows: list[tuple[Any, ...]] = []
    if earlier:
        relabelled = {each.sha256 for each in labelled}
        rows += [row for row in zip(*Lessons.unpack(earlier), strict=True) if row[0] not in relabelled]
    honest = [(file, model.judge(pitch)) for file in labelled if not file.is_lure for pitch in file.pitches]
    for file, opinion in honest:
        flagged = (number for number, score in enumerate(opinion.scores) if score >= THRESHOLD)
        rows += [_lesson(file, opinion, number) for number in flagged]
    for file in labelled:
        worst = model.worst(file.pitches) if file.is_lure else None
        if worst and max(worst[0].scores) < _SAFELY_CAUGHT:
            rows.append(_lesson(file, *worst))
    if not rows:
        return b""
    known = [
        *(opinion for _, opinion in honest),
        *(model.judge(pitch) for each in _examples()[0] for pitch in each.pitches),
    ]
    return _kept_from(Lessons(*map(np.array, zip(*rows, strict=True))), known).pack()


def measure(model: LureModel, labelled: Iterable[Labelled]) -> Figures:
    """Count the lures that a model catches, and the honest files that it flags."""
    outcomes = [(each.is_lure, (model.score(each.pitches) or 0) >= THRESHOLD) for each in labelled]
    lures = sum(is_lure for is_lure, _ in outcomes)
    return Figures(lures, outcomes.count((True, True)), len(outcomes) - lures, outcomes.count((False, True)))


def held_out() -> list[Labelled]:
    """Return model-labelled lures and honest look-alikes that `teach` never sees, to show what its lessons break.

    The shipped weights were fitted to them, so only the difference between two models' figures means something.
    """
    return _examples()[1]


def restore(stored: Mapping[str, Any]) -> Pitch:
    """Return the pitch of which `pdfvet.schema.plain` made this."""
    offers = tuple(Offer(**{**offer, "traits": tuple(offer["traits"])}) for offer in stored["offers"])
    return Pitch(stored["page"], stored["text"], offers, stored["sender"], tuple(stored["disguises"]))


def write_reference(honest: Sequence[Labelled], held: Sequence[Labelled]) -> None:
    """Store the honest examples that bound a lesson's reach, and those for `held_out`."""
    groups = [[[each.is_lure, list(map(plain, each.pitches))] for each in group] for group in (honest, held)]
    REFERENCE.write_bytes(gzip.compress(json.dumps(groups, ensure_ascii=False).encode(), mtime=0))


@cache
def _examples() -> list[list[Labelled]]:
    groups = json.loads(gzip.decompress(REFERENCE.read_bytes()))
    return [[Labelled("", tuple(map(restore, pitches)), is_lure) for is_lure, pitches in group] for group in groups]


def _lesson(file: Labelled, opinion: Opinion, number: int) -> tuple[Any, ...]:
    offer, reach = opinion.pitch.offers[number], ALIKE if file.is_lure else _SAME_PAGE
    sketch = lessons.sketch(opinion.read, number)
    return file.sha256, file.is_lure, sketch, reach, lessons.standing(offer), lessons.destination(offer)


def _kept_from(taught: Lessons, honest: Sequence[Opinion]) -> Lessons:
    """Shorten the reach of each lure until no honest page that is known lies within it."""
    nearest = np.zeros(len(taught.files))
    for opinion in honest:
        for number, offer in enumerate(opinion.pitch.offers):
            likeness = taught.sketches @ lessons.sketch(opinion.read, number)
            np.maximum(nearest, likeness * taught.accuse(offer), out=nearest)
    # A page that is labelled both ways is left to the shipped weights.
    reaches = np.where(nearest > _IDENTICAL, 2, np.minimum(nearest + _MARGIN, _IDENTICAL))
    return taught._replace(reaches=np.maximum(taught.reaches, reaches))
