"""Rebuild the shipped lure model, the examples that teaching needs, and the figures in the model's card."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pdfvet.lab.lures import teaching
from pdfvet.lab.lures.fitting import Sample, fit
from pdfvet.models.lure.model import SHIPPED
from pdfvet.models.lure.wording import Wording, make_slots
from tools.lures import card, real, samples, teacher

_MEANINGS = 6000  # the commonest pieces, against which all others are measured


def build(benign: Sequence[Path], cache: Path) -> str:
    """Write the files, and return the figures."""
    files = list(real.read(benign, cache / "pages"))
    everything = [*samples.from_real(files), *samples.from_corpus(files)]
    pieces, vectors = teacher.meanings(cache / "meanings.npz")
    slots = make_slots(pieces)
    kinship = teacher.kinship(vectors, _commonest(everything, slots) - 1)
    weights, odds = fit(everything, slots, sparse.vstack([kinship[:1] * 0, kinship], "csr"))
    weights.save(SHIPPED)
    _write_reference(everything)
    figures = card.cross_validation(everything, odds)
    card.replace_section("Leaving a batch out", figures)
    return figures


def _commonest(everything: Sequence[Sample], slots: NDArray[np.uint32]) -> NDArray[np.intp]:
    texts = (pitch.text for sample in everything if sample.origin == "written" for pitch in sample.pitches)
    counts = np.bincount(np.concatenate([np.unique(Wording(text).pieces(slots)) for text in texts]))
    return np.argsort(-counts[1:], kind="stable")[:_MEANINGS] + 1


def _write_reference(everything: Sequence[Sample]) -> None:
    """Only the project's own text goes into the package, none from real files."""
    written = [sample for sample in everything if sample.origin == "written" and sample.pitches]
    examples = [(sample.fold == 0, teaching.Labelled("", sample.pitches, sample.is_lure)) for sample in written]
    honest = [each for is_held, each in examples if not is_held and not each.is_lure]
    teaching.write_reference(honest, [each for is_held, each in examples if is_held])
