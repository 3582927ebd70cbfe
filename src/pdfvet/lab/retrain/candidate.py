"""Fit a candidate: the current model's data and settings, with new rows added."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pdfvet.errors import ModelError
from pdfvet.lab.building import Base, describe, public_base
from pdfvet.lab.card import write_card
from pdfvet.lab.examples import OWN, OWN_HELD_OUT, Examples, Say, keys, silent
from pdfvet.lab.hardened.corpus import TVAE
from pdfvet.lab.hardened.fit import SYSTEM, refit_hardened
from pdfvet.lab.retrain.gate import Comparison, compare
from pdfvet.lab.synth.generator import MIN_ROWS, Generator
from pdfvet.lab.training import refit_system
from pdfvet.models import Model
from pdfvet.render.words import counted

ADDED, REVIEWED = "added", "reviewed"
_ENOUGH_ROWS = 600  # a class of new rows is multiplied up to about this many
_MOST_REPEATS = 15
_ROWS_TO_SPARE = 10  # of fewer new rows, none are kept out


def check_history(current: Model) -> None:
    """Refuse a model that cannot be built on."""
    if not {"public_data", "data", "fpr"} <= current.training.keys():
        raise ModelError("the current model does not record what it was trained on. Make one with `pdfvet train`")


def base_of(current: Model, data: Path | None) -> Base:
    """Gather again what `current` was trained on."""
    check_history(current)
    base = public_base(current.system, data) if current.training["public_data"] else Base()
    earlier = current.training["data"][len(base.provenance) :]
    return base.with_own(Examples.unpack(current.own_rows), earlier)


def retrain(
    current: Model,
    base: Base,
    new: Examples,
    provenance: list[dict[str, Any]],
    *,
    tvae: bool,
    seed: int = 0,
    say: Say = silent,
) -> tuple[Model, Comparison]:
    """Fit the model of counts anew. Return the candidate, marked as passed or failed, and the comparison."""
    new = new.with_further(current.further).distinct()
    own = _not_replaced(base.own, new)
    earlier = own.without(OWN, OWN_HELD_OUT)
    kept_out = new.kept_back() if len(new) >= _ROWS_TO_SPARE else np.zeros(len(new), bool)
    if kept_out.all():
        kept_out = ~kept_out
    generated = generate(new[~kept_out], seed, say) if tvae else Examples.none()
    trial = None
    if kept_out.any():
        say(f"Fitting a trial without {kept_out.sum():,} of the {len(new):,} new rows, to test it on them")
        trial = fit_candidate(current, base.train, [earlier, new[~kept_out]], generated)
    say(f"Fitting the candidate on {len(base.train) + len(earlier):,} rows and {counted(len(new), 'new one')}")
    candidate = replace(fit_candidate(current, base.train, [earlier, new], generated), lessons=current.lessons)
    describe(candidate, replace(base, own=Examples.join([own, new]), provenance=base.provenance + provenance))
    comparison = compare(current, candidate, base, earlier, new, trial, new[kept_out])
    return marked(candidate, current, comparison), comparison


def marked(candidate: Model, current: Model, comparison: Comparison) -> Model:
    """Record in a candidate, and in its card, how it compares with the current model."""
    against, failures = f"{current.info.name} {current.info.version}", comparison.failures
    candidate.training = candidate.training | {
        "gate": {"against": against, "passed": not failures, "failures": failures}
    }
    candidate.card = write_card(candidate, f"## Beside the model before it\n\n{comparison.table()}")
    return candidate


def _not_replaced(own: Examples, new: Examples) -> Examples:
    """A later label replaces an earlier one, and the review database's rows replace all that came from it."""
    replaced = np.isin(keys(own.rows), keys(new.rows)) & ~np.isin(own.source, (OWN, OWN_HELD_OUT))
    return own[~(replaced | ((own.source == REVIEWED) & (REVIEWED in new.source)))]


def generate(new: Examples, seed: int, say: Say = silent) -> Examples:
    """Multiply a new attack's few rows with the TVAE."""
    attack = new[new.malicious]
    if not MIN_ROWS <= len(attack) < _ENOUGH_ROWS // 2:
        return Examples.none()
    say(f"Fitting a TVAE to {len(attack):,} malicious rows")
    rows = Generator(attack.with_further(()).rows, seed=seed).sample(_ENOUGH_ROWS // 2)
    marks = attack.evasive[~np.isnan(attack.evasive)]
    return Examples.of(TVAE, rows, True, np.round(marks.mean()) if len(marks) else None)


def fit_candidate(current: Model, train: Examples, batches: list[Examples], generated: Examples) -> Model:
    """Fit with each batch's few rows repeated, so that they count beside the many old ones."""
    parts = [generated]
    for batch in batches:
        for label in (False, True):
            if len(chosen := batch[batch.malicious == label]):
                wanted = _ENOUGH_ROWS - (len(generated) if label and batch is batches[-1] else 0)
                parts += [chosen] * min(math.ceil(wanted / len(chosen)), _MOST_REPEATS)
    extra = Examples.join(parts)
    if current.system == SYSTEM:
        return refit_hardened(current, train, extra)
    return refit_system(current, train, extra)
