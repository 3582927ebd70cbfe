"""From data to a finished model: fitted, measured and described."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pdfvet.errors import PdfvetError
from pdfvet.lab import datasets
from pdfvet.lab.card import write_card
from pdfvet.lab.examples import OWN, OWN_HELD_OUT, Examples, Say, has_twin, silent
from pdfvet.lab.hardened.corpus import FILES, PAPER, RIT, load_corpus
from pdfvet.lab.hardened.fit import DEFAULT_FPR, SYSTEM, fit_hardened
from pdfvet.lab.learners import Learner
from pdfvet.lab.seen import fingerprints
from pdfvet.lab.training import figures, fit_system
from pdfvet.models import Model

VALIDATION = "the paper's validation rows"
TWIN_FREE, NEAR_TWIN_FREE = "those with no twin in training", "those with no near twin"
PAPER_FPR = 0.01  # the paper states no rate; its tuned systems stay under this one


@dataclass(frozen=True)
class Base:
    """What a model is trained on, and the fixed sets that it is measured on."""

    train: Examples = field(default_factory=Examples.none)
    hold_outs: dict[str, Examples] = field(default_factory=dict)
    provenance: list[dict[str, Any]] = field(default_factory=list)
    public: bool = False
    own: Examples = field(default_factory=Examples.none)

    def with_own(self, own: Examples, provenance: list[dict[str, Any]]) -> "Base":
        """Add a user's rows. The other rows get their further columns, as unknown."""
        held_out = own.from_sources([OWN_HELD_OUT])
        return Base(
            Examples.join([self.train, own.from_sources([OWN])]),
            {name: rows.with_further(own.further) for name, rows in self.hold_outs.items()}
            | ({"your held-out rows": held_out} if len(held_out) else {}),
            self.provenance + provenance,
            self.public,
            own,
        )

    def test_sets(self) -> dict[str, Examples]:
        """Return the hold-outs. Most of the paper's have a twin in training, so the rest are also measured apart."""
        if (validation := self.hold_outs.get(VALIDATION)) is None:
            return self.hold_outs
        train = self.train.from_sources([PAPER]).rows
        twins = np.isin(fingerprints(validation.rows), fingerprints(train))
        apart = {TWIN_FREE: validation[~twins], NEAR_TWIN_FREE: validation[~has_twin(validation.rows, train)]}
        return {VALIDATION: validation} | apart | self.hold_outs


def public_base(system: str, data: Path | None) -> Base:
    """Return the public rows that a system is trained and measured on."""
    if system == SYSTEM:
        corpus = load_corpus(data)
        hold_outs = {
            VALIDATION: corpus.validation,
            "RIT-PDFMal-2026, held out": corpus.held_out.from_sources([RIT]),
            "benign files, held out": corpus.held_out.from_sources([FILES]),
        }
        return Base(corpus.train, hold_outs, corpus.provenance, public=True)
    split = datasets.paper_split(data)
    train, validation = (
        Examples.of(PAPER, table.rows, table.labels, table.evasive) for table in (split.train, split.validation)
    )
    provenance = [{"name": PAPER, "rows": len(train), "sha256": datasets.hashes(PAPER, data)}]
    return Base(train, {VALIDATION: validation}, provenance, public=True)


def hold_out_a_fifth(own: Examples) -> Examples:
    """Mark about a fifth of a user's rows as held out, with twins on one side."""
    return replace(own, source=np.where(own.kept_back(), OWN_HELD_OUT, OWN))


def build(
    system: str,
    base: Base,
    *,
    learner: Learner = Learner.LIGHTGBM,
    tune: bool = False,
    fpr: float | None = None,
    seed: int = 0,
    say: Say = silent,
) -> Model:
    """Fit a system, measure it and write its card."""
    train = base.train
    if system == SYSTEM:
        model = fit_hardened(train, fpr=fpr or DEFAULT_FPR, seed=seed, say=say)
    else:
        model = fit_system(
            system,
            train.rows,
            train.malicious,
            train.evasive,
            learner=learner,
            tune=tune,
            seed=seed,
            further=train.further,
            say=say,
        )
        model.training["fpr"] = PAPER_FPR
    return describe(model, base)


def check_options(system: str, learner: Learner, tune: bool, fpr: float | None) -> None:
    """Refuse options that do not apply to the system."""
    if system == SYSTEM and (tune or learner != Learner.LIGHTGBM):
        raise PdfvetError("--tune and --learner are for the paper's systems: add, say, --system multilabel")
    if system != SYSTEM and fpr is not None:
        raise PdfvetError(f"--fpr is for the hardened system. The {system} system's threshold is 0.5, as in the paper")
    if fpr is not None and not 0 < fpr < 0.5:
        raise PdfvetError(f"--fpr is a share above 0 and below 0.5, such as 0.005 for 0.5%, not {fpr}")


def describe(model: Model, base: Base) -> Model:
    """Record in the model what it was trained on and how it does on the hold-outs, and write its card."""
    model.training |= {"data": base.provenance, "public_data": base.public}
    model.own_rows = base.own.pack()
    model.figures = figures(model, base.test_sets())
    model.card = write_card(model)
    return model
