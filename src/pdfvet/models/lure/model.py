"""The whole lure model: the shipped weights, and a user's lessons on top of them."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pdfvet.models.lure import lessons
from pdfvet.models.lure.network import Floats, Network
from pdfvet.models.lure.reader import SCORES, STEP, Read, WordWeights
from pdfvet.models.lure.views import scale
from pdfvet.report import Offer, Pitch

SHIPPED = Path(__file__).parent / "shipped"
THRESHOLD = 0.5  # the training shifts the scores so that it lies here


class Weights(NamedTuple):
    """All that training makes."""

    words: WordWeights
    lure: Network
    evasion: Network  # asked only about a lure

    @classmethod
    def load(cls, folder: Path) -> "Weights":
        """Read a folder. The large arrays are mapped, so a scan reads only the parts that it needs."""
        arrays = (np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in WordWeights._fields)
        networks = json.loads((folder / "networks.json").read_bytes())
        return cls(WordWeights(*arrays), Network.from_plain(networks["lure"]), Network.from_plain(networks["evasion"]))

    def save(self, folder: Path) -> None:
        """Write what `load` reads."""
        for name, array in self.words._asdict().items():
            np.save(folder / f"{name}.npy", array)
        networks = {"lure": self.lure.to_plain(), "evasion": self.evasion.to_plain()}
        (folder / "networks.json").write_text(json.dumps(networks, separators=(",", ":")) + "\n")


class Opinion(NamedTuple):
    """What the model makes of one pitch."""

    pitch: Pitch
    read: Read
    scores: list[float]  # of each offer, from 0 to 1
    is_taught: list[bool]  # whether a lesson changed the score


class LureModel:
    """Scores the ways to act on a page. `taught` is what `Lessons.pack` gave, or empty."""

    def __init__(self, taught: bytes = b"", weights: Weights | None = None) -> None:
        self.lessons = lessons.Lessons.unpack(taught) if taught else None
        self._weights = weights

    @property
    def weights(self) -> Weights:
        """The shipped ones, unless others were given. They are loaded at first use."""
        return self._weights or _shipped()

    def judge(self, pitch: Pitch) -> Opinion:
        """Score each offer."""
        read = self.weights.words.read(pitch)
        odds = self.weights.lure.answer(read.scores, list(map(traits_of, pitch.offers)))
        taught = self.lessons.correct(odds, read, pitch.offers) if self.lessons else odds
        return Opinion(pitch, read, _chance(taught).tolist(), (taught != odds).tolist())

    def score(self, pitches: Iterable[Pitch]) -> float | None:
        """Return a document's score, which is that of its worst offer, or None if it has no offer."""
        return max((max(self.judge(pitch).scores) for pitch in pitches), default=None)

    def worst(self, pitches: Iterable[Pitch]) -> tuple[Opinion, int] | None:
        """Return the opinion with a document's worst offer, and that offer's number."""
        opinion = max(map(self.judge, pitches), key=lambda each: max(each.scores), default=None)
        return (opinion, int(np.argmax(opinion.scores))) if opinion else None

    def sketch(self, pitches: Iterable[Pitch]) -> lessons.Sketch | None:
        """Return the sketch of a document's worst offer. From a product of `ALIKE` on, two are one campaign."""
        worst = self.worst(pitches)
        return lessons.sketch(worst[0].read, worst[1]) if worst else None

    def evasions(self, opinion: Opinion, number: int) -> list[str]:
        """Give the second answer: those of a lure's disguises that, each by itself, make it evasive."""
        signs = opinion.pitch.disguises
        scores = np.repeat(evasion_scores(opinion.read, number), len(signs), 0)
        odds = self.weights.evasion.answer(scores, [[sign] for sign in signs])
        return [sign for sign, each in zip(signs, odds, strict=True) if each >= 0]


def traits_of(offer: Offer) -> Sequence[str]:
    """Return what the network is told of an offer beside its words."""
    return offer.kind, *offer.traits


def evasion_scores(read: Read, number: int) -> Floats:
    """Return how far the lure's passage stands out from the rest of its page, as a row of inputs."""
    length = read.views.wording.spans[0][1]
    best, whole = read.scores[number, SCORES.index("best-100")], read.sums[length, 0] * STEP * scale(length)
    return np.array([[best, best - whole]])


def _chance(odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(odds, -30, 30)))  # type: ignore[no-any-return]


@cache
def _shipped() -> Weights:
    return Weights.load(SHIPPED)
