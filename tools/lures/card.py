"""The tables of figures in the lure model's card."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pdfvet.lab.lures.fitting import Sample
from pdfvet.models.lure.model import SHIPPED
from pdfvet.models.lure.network import Floats

_VARIANTS = {
    "picture": "With the mistakes of OCR",
    "letters": "With look-alike letters",
    "padding": "Padded with honest text and links",
    "shortened": "With a sentence left out",
    "mention": "With brands mentioned in passing",
    "third-party": "Honest pages with a link to a stranger added",
    "tracked": "With the link sent through a counter of clicks",
    "logo": "Honest pages that do not name their firm",
    "portal": "Honest pages moved to a portal that no list knows",
    "other-site": "Lures moved to a host with an innocent name",
    "true-link": "Lures with a link to the true site added",
    "false-label": "Honest pages whose link is made to lie",
    "imitated": "Honest pages moved to a look-alike or a stranger's host",
}


class Outcome(NamedTuple):
    """What became of one document, and the rows of a table that it counts in."""

    rows: tuple[str, ...]
    is_lure: bool
    is_flagged: bool


def table(outcomes: Sequence[Outcome], rows: Iterable[str]) -> str:
    """Return a Markdown table of the lures that were caught and the honest documents that were flagged."""
    lines = ["| Documents | Lures caught | Honest ones flagged |", "|---|---|---|"]
    for row in rows:
        groups = (
            [each.is_flagged for each in outcomes if row in each.rows and each.is_lure == side]
            for side in (True, False)
        )
        cells = (
            f"{sum(flags) / len(flags):.1%} ({sum(flags):,} of {len(flags):,})" if flags else "" for flags in groups
        )
        lines.append(f"| {' | '.join([row, *cells])} |")
    return "\n".join(lines)


def cross_validation(samples: Sequence[Sample], odds: Floats) -> str:
    """Return the table of what the fits that left a fold out made of it."""
    pairs = ((each, odd) for each, odd in zip(samples, odds, strict=True) if each.is_independent)
    outcomes = [Outcome(_rows(each), each.is_lure, bool(odd >= 0)) for each, odd in pairs]
    languages = sorted({sample.language for sample in samples} - {""})
    real = dict.fromkeys(_rows(sample)[0] for sample in samples if sample.origin == "real")
    return table(
        outcomes, ["All as written", "link", "code", "address", "phone", *languages, *_VARIANTS.values(), *real]
    )


def replace_section(heading: str, figures: str) -> None:
    """Put new figures in place of the table under a heading of the card."""
    path = SHIPPED / "README.md"
    pattern = rf"(?s)(## {heading}\n.*?\n)\|.*?\|\n(?!\|)"
    path.write_text(re.sub(pattern, lambda old: f"{old[1]}{figures}\n", path.read_text("utf-8"), count=1), "utf-8")


def _rows(sample: Sample) -> tuple[str, ...]:
    if sample.origin != "written":
        return (f"Real files: {sample.name}" if sample.origin == "real" else _VARIANTS.get(sample.origin, ""),)
    kinds = [pitch.offers[sample.baits[0] if sample.baits else 0].kind for pitch in sample.pitches]
    return "All as written", sample.language, *kinds
