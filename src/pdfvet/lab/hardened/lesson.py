"""From labelled rows to the weighted rows that the hardened system learns from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from pdfvet.features import COLUMNS
from pdfvet.lab.examples import STRUCTURE, Examples, at, column, keys
from pdfvet.lab.hardened.corpus import FILES, SUSJECT, TVAE, UNMASKED
from pdfvet.lab.hardened.layouts import complete
from pdfvet.lab.learners import Flags
from pdfvet.lab.stress.growth import GROWTHS, grow, has_script
from pdfvet.models.inputs import ESCAPED
from pdfvet.models.trees import Matrix

# Rows of real files are few, and SUSject's have few columns. Generated rows only fill the gaps between real ones.
_SOURCE_WEIGHTS = {FILES: 3, UNMASKED: 2, SUSJECT: 0.3, TVAE: 0.02}
_NO_SCRIPT_WEIGHT = 3  # such malware is the harder kind, and the rarer one in these tables
_FAMILY_ROWS = 30  # a larger family's weight grows with the root of its size
_GROWN_WEIGHT = 0.15
_ESCAPED_SHARE = 0.05
_VARIANTS_FOR_EACH_LURE, _MOST_VARIANTS = 3, 4000


@dataclass(frozen=True)
class Recipe:
    """The defaults are what the ablation kept. The other values are there for it to try."""

    grown_share: float = 0.5  # simulated attacks for each distinct row
    guided_share: float = 0.1  # the same, for attacks that a model guides
    plain_share: float = 0.15  # of the score, from the plainly trained trees
    trees: int = 800


@dataclass(frozen=True)
class Lesson:
    """Labelled rows with weights."""

    rows: Matrix
    malicious: Flags
    evasive: Flags
    weights: Matrix

    @classmethod
    def of_attacks(cls, rows: Matrix, weight: float = _GROWN_WEIGHT) -> Self:
        """Label rows as disguised malware."""
        yes = np.ones(len(rows), bool)
        return cls(rows, yes, yes, np.full(len(rows), weight))

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def draw_payloads(self, count: int, random: Generator) -> Matrix:
        """Draw undisguised malware whose payload shows in the counts: no model can see any other under a cover."""
        return self.draw(self.malicious & ~self.evasive & has_script(self.rows), count, random)

    def draw(self, chosen: Flags, count: int, random: Generator) -> Matrix:
        """Draw from the chosen rows, by weight."""
        if not chosen.any():
            return self.rows[:0]
        return random.choice(self.rows[chosen], count, p=self.weights[chosen] / self.weights[chosen].sum())

    @property
    def covers(self) -> Matrix:
        """The benign rows with no script."""
        return self.rows[~self.malicious & ~has_script(self.rows)]


def plain_lesson(examples: Examples) -> Lesson:
    """Take the rows as they are. Evasive is malware that is marked so, or that escapes its names."""
    escaped = np.nansum(examples.rows[:, at(*ESCAPED)], axis=1) > 0
    evasive = examples.malicious & ((examples.evasive == 1) | escaped)
    return Lesson(examples.rows, examples.malicious, evasive, np.ones(len(examples)))


def real_lesson(examples: Examples, extra: Examples) -> Lesson:
    """Merge twins and damp large families. The `extra` rows are left as they are, so that repeating one weights it."""
    both = Examples.join([examples, extra])
    both = replace(both, rows=complete(both.rows, both.malicious))
    examples, extra = both[: len(examples)], both[len(examples) :]
    traits = at("pdfsize", "pages", *STRUCTURE, "JS", "Javascript", "OpenAction", "Acroform", "URI")
    twins = keys(np.column_stack([examples.rows[:, traits] // 1, examples.rows[:, len(COLUMNS) :], examples.malicious]))
    _, first, copies = np.unique(twins, return_index=True, return_counts=True)
    examples, weights = examples[first], 1 + np.log(copies)
    outline = examples.rows[:, at("pdfsize", "pages", "obj", "stream", "JS", "Javascript", "OpenAction", "URI")] // 1
    _, family = np.unique(
        keys(np.column_stack([np.log2(1 + outline).round(), examples.malicious])), return_inverse=True
    )
    weights *= np.sqrt(np.minimum(1, _FAMILY_ROWS / np.bincount(family, weights)[family]))
    for source, weight in _SOURCE_WEIGHTS.items():
        weights[examples.source == source] *= weight
    weights[examples.malicious & ~has_script(examples.rows)] *= _NO_SCRIPT_WEIGHT
    return replace(plain_lesson(examples), weights=weights) + plain_lesson(extra)


def simulate_attacks(real: Lesson, count: int, random: Generator) -> Lesson:
    """Grow `count` payloads toward benign rows, in equal parts for each way of doing so."""
    grown, covers = [real.rows[:0]], real.covers
    for name, growth in GROWTHS.items():
        share = _ESCAPED_SHARE if name == "escaping" else (1 - _ESCAPED_SHARE) / (len(GROWTHS) - 1)
        payloads = real.draw_payloads(int(count * share), random)
        if len(payloads) and len(covers):
            grown.append(grow(growth, payloads, random.choice(covers, len(payloads)), random))
    return Lesson.of_attacks(np.concatenate(grown))


def vary_lures(real: Lesson, random: Generator) -> Lesson:
    """Redraw link lures with other sizes, page counts and numbers of links: the known ones come from very few kits."""
    lures = real.malicious & ~has_script(real.rows) & (column(real.rows, "URI") > 0)
    count = min(int(_VARIANTS_FOR_EACH_LURE * lures.sum()), _MOST_VARIANTS)
    rows = real.draw(lures, count, random)
    links = column(rows, "URI")
    # A link has an object of its own, and names /URI twice.
    added = np.maximum(np.round(links / 2 * random.lognormal(0, 0.4, count)), 1) - links // 2
    links += 2 * added
    added = np.maximum(added, -(column(rows, "obj") // 3)) + random.integers(0, 6, count)
    rows[:, at("obj", "endobj")] = np.maximum(rows[:, at("obj", "endobj")] + added[:, None], 0)
    rows[:, at("stream", "endstream")] += random.integers(0, 3, (count, 1))
    column(rows, "pdfsize")[:] *= random.lognormal(0, 0.5, count)
    column(rows, "pages")[:] = np.maximum(column(rows, "pages") - random.integers(0, 4, count), 1)
    return replace(Lesson.of_attacks(rows), evasive=np.zeros(count, bool))
