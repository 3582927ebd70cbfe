"""The deep columns: what a full scan learns about a PDF and those attached to it, as numbers for a model."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from pdfvet.errors import ModelError
from pdfvet.facts import Facts
from pdfvet.features.columns import COLUMNS, column_key
from pdfvet.judge.catalog import RULES
from pdfvet.pages.seen import Page
from pdfvet.report import Finding

_OF_FACTS: dict[str, Callable[[Facts], float]] = {
    "PDFs": lambda _: 1,
    "scripts": lambda facts: facts.script_count,
    "automatic scripts": lambda facts: sum(script.trigger.automatic for script in facts.scripts),
    "script characters": lambda facts: sum(len(script.source) for script in facts.scripts),
    "unpacked layers": lambda facts: sum(len(script.unpacked) for script in facts.scripts),
    "actions": lambda facts: len(facts.actions),
    "automatic actions": lambda facts: sum(action.trigger.automatic for action in facts.actions),
    "action targets": lambda facts: len({action.target for action in facts.actions}),
    "attachments": lambda facts: len(facts.attachments),
    "attached bytes": lambda facts: sum(len(attachment.data) for attachment in facts.attachments),
    "shown pages": lambda facts: facts.pages.count if facts.pages else 0,
}
_OF_PAGES: dict[str, Callable[[Page], float]] = {
    "page links": lambda page: len(page.links),
    "linked area": lambda page: round(min(sum(link.box.area for link in page.links), 1), 3),
    "codes": lambda page: len(page.codes),
    "phones": lambda page: len(page.phones),
    "written addresses": lambda page: len(page.addresses),
    "shown characters": lambda page: len(page.text),
    "hidden characters": lambda page: len(page.hidden_text),
    "blurred pages": lambda page: page.blurred,
    "pages of drawn words": lambda page: page.lettering != "text",
    "picture area": lambda page: round(page.picture_share, 3),
}
# The others follow from a model or from settings, or say that a scan was cut short.
_FINDINGS = [rule for rule in RULES if not rule.startswith(("model.", "user.", "policy.", "unread."))]
DEEP_COLUMNS = (*_OF_FACTS, *_OF_PAGES, "lure score", *(f"unmasked {name}" for name in COLUMNS), *_FINDINGS)
_POSITIONS = {column_key(name): at for at, name in enumerate(DEEP_COLUMNS)}


def deep_row(
    facts: Sequence[Facts], unmasked: Sequence[Sequence[float]], findings: Iterable[Finding], lure_score: float
) -> tuple[float, ...]:
    """Return DEEP_COLUMNS. Counts of several PDFs are added up, but of their unmasked counts the highest is taken."""
    pages = [page for each in facts if each.pages for page in each.pages.seen]
    # A report names a way of hiding only beside harm. A model gets them all.
    hidings = Counter(f"evasion.{oddity.kind}" for each in facts for oddity in each.oddities)
    found = Counter(each.id for each in findings) | hidings
    return (
        *(sum(map(measure, facts)) for measure in _OF_FACTS.values()),
        *(sum(map(measure, pages)) for measure in _OF_PAGES.values()),
        lure_score,
        *(map(max, zip(*unmasked, strict=True)) if unmasked else [math.nan] * len(COLUMNS)),
        *(found[rule] for rule in _FINDINGS),
    )


def deep_positions(columns: Sequence[str]) -> tuple[int, ...]:
    """Find a model's further columns among DEEP_COLUMNS, and refuse the model if a PDF cannot give one of them."""
    if foreign := [name for name in columns if column_key(name) not in _POSITIONS]:
        raise ModelError(
            f"the model uses columns that pdfvet cannot work out from a PDF: {', '.join(map(repr, foreign))}. "
            "Score tables with `pdfvet predict`, or train it with --no-further-columns or --column"
        )
    return tuple(_POSITIONS[column_key(name)] for name in columns)
