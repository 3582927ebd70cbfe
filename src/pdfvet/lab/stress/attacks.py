"""Attacks on files: the project's own inert behaviours, disguised in the ways that the literature describes."""

from collections.abc import Callable, Collection
from random import Random
from typing import Literal, NamedTuple

from pdfvet.lab.inert import HARMFUL, HARMLESS, build, wrap
from pdfvet.lab.inert.wrappings import CONFUSIONS

# An earlier revision is a hiding place, but a reader no longer acts on it.
LAST_STEPS = [name for name in CONFUSIONS if name != "earlier revision"]


class Attack(NamedTuple):
    """One line of the report: `make` is called for each behaviour, once for each variant."""

    behaviours: Collection[str]
    make: Callable[[str, Random], bytes]
    label: Literal["benign", "malicious", "evasive"] = "evasive"


def _undisguised(behaviour: str, random: Random) -> bytes:
    return build(behaviour, random.getrandbits(32))


def _mimicry(behaviour: str, random: Random) -> bytes:
    seed = random.getrandbits(32)
    return wrap(build(behaviour, seed), "padding", "unused objects", seed=seed)


def _reverse_mimicry(behaviour: str, random: Random) -> bytes:
    """Put the behaviour, or a whole PDF that has it, into an ordinary document."""
    seed = random.getrandbits(32)
    if random.random() < 0.5:
        return wrap(build(behaviour, seed), "nesting", "padding", "object streams", seed=seed)
    host = wrap(build(random.choice(list(HARMLESS)), seed), "padding", seed=seed)
    return wrap(build(behaviour, seed, host), "object streams")


def _parser_confusion(behaviour: str, random: Random) -> bytes:
    seed, rewrite = random.getrandbits(32), random.choice(("escaped names", "filter chain", "encryption"))
    return wrap(build(behaviour, seed), rewrite, random.choice(LAST_STEPS), seed=seed)


def _any_form(behaviour: str, random: Random) -> bytes:
    return random.choice((_undisguised, _mimicry, _reverse_mimicry))(behaviour, random)


DISGUISES = {
    "harmless files (false alarms)": Attack(HARMLESS, _any_form, "benign"),
    "undisguised": Attack(HARMFUL, _undisguised, "malicious"),
    "mimicry": Attack(HARMFUL, _mimicry),
    "reverse mimicry": Attack(HARMFUL, _reverse_mimicry),
    "parser confusion": Attack(HARMFUL, _parser_confusion),
}
