"""Compare a candidate with the current model, and fail one that is worse."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from pdfvet.lab.building import Base
from pdfvet.lab.card import percent, text_table
from pdfvet.lab.examples import STRUCTURE, Examples, at, keys
from pdfvet.lab.learners import Flags
from pdfvet.lab.stress.growth import grown_sets
from pdfvet.models import Model
from pdfvet.models.trees import Matrix

MOST_FORGOTTEN = 0.02  # of one set's malware
MOST_CONTRADICTED = 0.2  # of the new rows
LEAST_LEARNED = 0.15  # of the kept-out new rows that the current model gets wrong
_FEWEST_MISSES = 8
_CHANCE = 0.001  # two fits always differ a little: a change counts if chance would give it less often than this
_SIMULATED_ROWS = 1000
_FEWEST_CONTRADICTIONS = 5


@dataclass(frozen=True)
class Line:
    """What the two models flag among the rows of one class in one set."""

    name: str
    malicious: bool
    before: Flags
    after: Flags

    @property
    def worse_beyond_chance(self) -> bool:
        """A sign test, on the rows where the two disagree."""
        changed = self.before != self.after
        harmed = int((changed & (self.after != self.malicious)).sum())
        return bool(binom.sf(harmed - 1, changed.sum(), 0.5) < _CHANCE)

    def __str__(self) -> str:
        return f"from {percent(self.before.mean())} to {percent(self.after.mean())} on {self.name}"


@dataclass(frozen=True)
class Comparison:
    lines: list[Line]
    failures: list[str]

    def __add__(self, other: "Comparison") -> "Comparison":
        return Comparison(self.lines + other.lines, self.failures + other.failures)

    def table(self) -> str:
        rows = (
            [
                f"{'Detected' if line.malicious else 'False alarms'}: {line.name}",
                f"{len(line.before):,}",
                percent(line.before.mean()),
                percent(line.after.mean()),
            ]
            for line in self.lines
        )
        return text_table(["Measure", "Rows", "Current", "Candidate"], rows)


def compare(
    current: Model,
    candidate: Model,
    base: Base,
    earlier: Examples,
    new: Examples,
    trial: Model | None,
    kept_out: Examples,
) -> Comparison:
    """`trial` is the candidate fitted without the new rows `kept_out`. `earlier` are rows added to `current`."""

    def lines(name: str, examples: Examples, after: Model = candidate) -> list[Line]:
        classes = {label: examples.rows[examples.malicious == label] for label in (False, True)}
        return [
            Line(name, label, current.flags(rows), after.flags(rows)) for label, rows in classes.items() if len(rows)
        ]

    held_out = Examples.join([Examples.none(), *base.hold_outs.values()])
    simulated = grown_sets(held_out, _SIMULATED_ROWS, np.random.default_rng(0))
    sets = {
        **base.hold_outs,
        **{f"simulated {name}": Examples.of(name, rows, True) for name, rows in simulated.items()},
        "rows added earlier": earlier,
    }
    fixed = [line for name, examples in sets.items() for line in lines(name, examples)]
    failures = _false_alarms([line for line in fixed if not line.malicious], current.training["fpr"], base)
    failures += [
        f"It forgets old attacks: detection falls {line}."
        for line in fixed
        if line.malicious and line.before.mean() - line.after.mean() > MOST_FORGOTTEN and line.worse_beyond_chance
    ]
    contradicted = _contradicted(new, Examples.join([base.train, held_out]))
    if contradicted >= max(_FEWEST_CONTRADICTIONS, MOST_CONTRADICTED * len(new)):
        failures.append(
            f"{contradicted:,} of the {len(new):,} new rows equal known rows with the opposite label. Check the labels."
        )
    fresh = lines("new rows kept out of a trial fit", kept_out, trial) if trial else []
    failures += filter(None, map(_unlearnable, fresh))
    shown = [*fixed, *fresh, *lines("new rows, trained on", new)]
    return Comparison(sorted(shown, key=lambda line: line.malicious), failures)


def _false_alarms(benign: list[Line], stated: float, base: Base) -> list[str]:
    held_out = [line for line in benign if line.name in base.hold_outs]
    if not held_out:
        return ["Its false alarms cannot be measured: the current model has no benign rows held out."]
    # One set may be small, or past the rate already, so on its own its rise must be more than chance.
    suspects = [line for line in benign if line.worse_beyond_chance]
    if within := [line for line in held_out if line.before.mean() <= stated]:
        before, after = np.concatenate([(line.before, line.after) for line in within], axis=1)
        suspects.insert(0, Line(" and ".join(line.name for line in within), False, before, after))
    risen = (line for line in suspects if line.after.mean() > max(stated, line.before.mean()))
    return list(dict.fromkeys(f"False alarms rise {line}, past the stated {percent(stated)}." for line in risen))


def _unlearnable(line: Line) -> str | None:
    """Trees can memorise scattered wrong labels at little cost elsewhere, but those teach nothing about each other."""
    missed = line.before != line.malicious
    learned = int((line.after[missed] == line.malicious).sum())
    if missed.sum() < _FEWEST_MISSES or learned >= LEAST_LEARNED * missed.sum():
        return None
    return (
        f"The new {'malicious' if line.malicious else 'benign'} rows follow no pattern: a trial fit on the others "
        f"learned {learned} of the {missed.sum()} that the current model disputes. Check the labels."
    )


def _contradicted(new: Examples, known: Examples) -> int:
    """Count the new rows whose known twins all have the other label."""

    def labelled(rows: Matrix, labels: Flags) -> np.ndarray:
        return keys(np.column_stack([rows[:, at("pdfsize", *STRUCTURE, "JS", "Javascript")] // 1, labels]))

    seen = labelled(known.rows, known.malicious)
    same, opposite = (np.isin(labelled(new.rows, labels), seen) for labels in (new.malicious, ~new.malicious))
    return int((opposite & ~same).sum())
