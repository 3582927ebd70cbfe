"""How well retraining learns a new family, and what the comparison stops: `python -m tools.retrain_study`."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import typer

from pdfvet.cli.lab_options import Data, say
from pdfvet.errors import require_extra
from pdfvet.lab.building import Base, build, public_base
from pdfvet.lab.card import percent, text_table
from pdfvet.lab.examples import Examples, at, column
from pdfvet.lab.hardened.corpus import PAPER, RIT, TVAE
from pdfvet.lab.hardened.fit import SYSTEM
from pdfvet.lab.learners import Flags
from pdfvet.lab.retrain.candidate import ADDED, retrain
from pdfvet.lab.stress.growth import has_script
from pdfvet.models import Model, load_model


def _form_exploit(examples: Examples) -> Flags:
    has_form = np.nansum(examples.rows[:, at("Acroform", "OBS_Acroform", "XFA")], axis=1) > 0
    return np.asarray(examples.malicious & ~has_script(examples.rows) & has_form)


def _no_active_content(examples: Examples) -> Flags:
    """The paper's rows don't count links, so all that could be a link lure has to go."""
    return examples.malicious & ~has_script(examples.rows) & ~_form_exploit(examples)


def _draw(examples: Examples, count: int) -> Examples:
    drawn = examples[np.random.default_rng(0).permutation(len(examples))[:count]]
    return Examples.of(ADDED, drawn.rows, drawn.malicious)


def _family_lines(name: str, base: Base, family: Examples) -> Iterator[list[str]]:
    say(f"Training without {name}")
    current = build(SYSTEM, base)
    held_out = Examples.join(base.hold_outs.values())
    benign, rest = held_out.rows[~held_out.malicious], family[~np.isin(family.group, _draw(family, 100).group)].rows

    def line(given: str, model: Model, outcome: str) -> list[str]:
        return [
            f"{name}, {given}",
            f"{len(rest):,}",
            *(percent(model.flags(x).mean()) for x in (rest, benign)),
            outcome,
        ]

    yield [*line("before", current, "-"), "-"]
    for count in (20, 100):
        for tvae in (False, True):
            start = time.process_time()
            candidate, comparison = retrain(current, base, _draw(family, count), [], tvae=tvae)
            given = f"{count} rows, {'TVAE' if tvae else 'weighted'}"
            outcome = "failed" if comparison.failures else "passed"
            yield [*line(given, candidate, outcome), f"{time.process_time() - start:.0f}"]
            say(given, *comparison.failures)


def families_table(base: Base) -> str:
    train = base.train
    lines: list[list[str]] = []
    families = {
        "Link lures": (_no_active_content, (train.source == RIT) & (column(train.rows, "URI") > 0)),
        "Form exploits": (_form_exploit, train.source == PAPER),
    }
    for name, (member, shown) in families.items():
        hold_outs = {title: rows[~member(rows)] for title, rows in base.hold_outs.items()}
        without = replace(base, train=train[~member(train)], hold_outs=hold_outs)
        lines += _family_lines(name, without, train[member(train) & shown].distinct())
    return text_table(["Family and rows given", "Other rows", "Detected", "FPR", "Comparison", "CPU s"], lines)


def wrong_labels_table(base: Base) -> str:
    current, known = load_model(SYSTEM), base.train.without(TVAE).distinct()
    # Other sizes and object counts, so that no known twin gives the labels away.
    unknown = replace(known, rows=known.rows.copy())
    unknown.rows[:, at("pdfsize", "obj", "endobj")] += (3, 2, 2)
    batches = {
        "100 known rows": _draw(known, 100),
        **{f"{count:,} unknown benign rows": _draw(unknown[~known.malicious], count) for count in (20, 100)},
        **{f"{count:,} unknown malicious rows": _draw(unknown[known.malicious], count) for count in (20, 100)},
    }
    lines = []
    for name, batch in batches.items():
        say(f"Wrong labels on {name}")
        right, wrong = (
            retrain(current, base, replace(batch, malicious=labels), [], tvae=False)[1].failures
            for labels in (batch.malicious, ~batch.malicious)
        )
        lines.append([name, *(f"failed: {found[0]}" if found else "passed" for found in (right, wrong))])
        say(*lines[-1][1:])
    return text_table(["Batch", "Right labels", "Wrong labels"], lines)


def study(data: Data = None) -> None:
    """Print the figures for docs/retrain.md."""
    require_extra("synth")
    base = public_base(SYSTEM, data)
    print(families_table(base), wrong_labels_table(base), sep="\n\n")


if __name__ == "__main__":
    typer.run(study)
