"""Teach the lure model from labelled files, and check what that does to others."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pdfvet.lab.lures.teaching import Labelled, held_out, teach
from pdfvet.lab.retrain.gate import MOST_FORGOTTEN, Comparison, Line
from pdfvet.models import Model
from pdfvet.models.lure.lessons import Lessons, sketch
from pdfvet.models.lure.model import THRESHOLD, LureModel
from pdfvet.render.words import counted
from pdfvet.report import Pitch, Report
from pdfvet.review.records import Label
from pdfvet.review.triage import is_about_words

MOST_NEW_ALARMS = 0.002  # of the held-out honest pages
CAMPAIGN = 3  # related files that make a campaign
_LOOKS_HONEST = 0.1  # a score
_RELATED, _SAME_WORDING, _SAME_PAGE = 0.25, 0.55, 0.998  # likenesses


def lessons_in(reports: Iterable[tuple[Report, Label | None]]) -> list[Labelled]:
    """Turn labelled reports into examples. One with no pitches only takes back what its file taught before."""
    examples = []
    for report, label in reports:
        # The words of a file whose harm lies in a script may be an honest document's.
        teaches = label and (not label.malicious or is_about_words(report))
        examples.append(
            Labelled(report.sha256 or "", report.pitches if teaches else (), bool(label and label.malicious))
        )
    return examples


def retrain_lures(current: Model, labelled: Sequence[Labelled]) -> tuple[bytes, Comparison]:
    """Return the candidate's lessons, and their comparison with the current ones."""
    candidate = replace(current, lessons=_held_back(teach(labelled, current.lessons), labelled))

    def line(name: str, examples: Iterable[Labelled], is_lure: bool) -> Line:
        pitches = [each.pitches for each in examples if each.pitches and each.is_lure == is_lure]
        before, after = (
            np.array([(model.lure.score(each) or 0) >= THRESHOLD for each in pitches], bool)
            for model in (current, candidate)
        )
        return Line(name, is_lure, before, after)

    honest, lures = line("held-out honest pages", held_out(), False), line("held-out lures", held_out(), True)
    own_honest, own_lures = line("pages labelled benign", labelled, False), line("labelled lures", labelled, True)
    failures = []
    if (honest.after & ~honest.before).mean() > MOST_NEW_ALARMS:
        failures.append(f"False alarms rise {honest}. Check the files labelled malicious.")
    if (own_honest.after & ~own_honest.before).any():
        failures.append(f"False alarms rise {own_honest}. Files that are alike have opposite labels.")
    if torn := _contradicted(candidate, labelled):
        failures.append(
            f"{counted(len(torn), 'file')} labelled benign, such as {torn[0][:12]}, read like a labelled lure. "
            "That would undo its lesson: check the labels."
        )
    if lures.before.mean() - lures.after.mean() > MOST_FORGOTTEN:
        failures.append(f"It forgets lures: detection falls {lures}. Check the files labelled benign.")
    lines = [each for each in (honest, own_honest, lures, own_lures) if len(each.before)]
    return candidate.lessons, Comparison(lines, failures)


def _held_back(packed: bytes, labelled: Sequence[Labelled]) -> bytes:
    """Keep a lone label on a page that looks honest from condemning all others of its template: it may be a slip."""
    if not packed:
        return packed
    taught, shipped = Lessons.unpack(packed), LureModel()
    lures = {each.sha256: each.pitches for each in labelled if each.is_lure and each.pitches}
    sketches = np.array([shipped.sketch(pitches) for pitches in lures.values()])
    reaches = taught.reaches.copy()
    for number, file in enumerate(taught.files):
        looks_honest = file in lures and (shipped.score(lures[file]) or 0) < _LOOKS_HONEST
        if looks_honest and (sketches @ taught.sketches[number] >= _RELATED).sum() < CAMPAIGN:
            reaches[number] = max(reaches[number], _SAME_PAGE)
    return taught._replace(reaches=reaches).pack()


def _contradicted(candidate: Model, labelled: Sequence[Labelled]) -> list[str]:
    """Return the files labelled benign that neither wording nor the kind of target tells from a taught lure."""
    taught = candidate.lure.lessons

    def is_like_a_lure(pitch: Pitch) -> bool:
        read = candidate.lure.judge(pitch).read
        offers = enumerate(pitch.offers)
        return taught is not None and any(
            (taught.accuse(offer) & (taught.sketches @ sketch(read, number) >= _SAME_WORDING)).any()
            for number, offer in offers
        )

    return [each.sha256 for each in labelled if not each.is_lure and any(map(is_like_a_lure, each.pitches))]
