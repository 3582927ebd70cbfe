"""A genetic search, in the manner of EvadeML, for a variant of a file that keeps its behaviour and is not flagged."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

import pikepdf

from pdfvet.lab.inert import wrap
from pdfvet.lab.inert.wrappings import REWRITES
from pdfvet.lab.stress.attacks import LAST_STEPS
from pdfvet.lab.stress.detectors import Answer, FileDetector

_POPULATION, _SURVIVORS, _LONGEST_RECIPE = 6, 2, 5
_PAYLOAD_KEYS = ("/JS", "/URI", "/F", "/UF", "/P", "/FontMatrix", "/XFA")


@dataclass(frozen=True, slots=True)
class _Recipe:
    steps: tuple[str, ...]
    seed: int


def evolve(originals: Sequence[bytes], detector: FileDetector, generations: int, seed: int) -> list[Answer]:
    """Return the answer on each file's least suspicious variant. A generation of all files is judged in one call."""
    randoms = [Random(f"{seed} {number}") for number in range(len(originals))]
    populations = [[(_Recipe((), 0), answer)] for answer in detector(originals)]
    for _generation in range(generations):
        born = [
            (population, recipe, variant)
            for original, population, random in zip(originals, populations, randoms, strict=True)
            if population[0][1].flagged
            for recipe, variant in _variants(original, [recipe for recipe, _ in population], random)
        ]
        for (population, recipe, _), answer in zip(born, detector([variant for *_, variant in born]), strict=True):
            # Among equals the newest survives, or a detector that only says yes or no would stall the search.
            population[:] = sorted([(recipe, answer), *population], key=lambda member: member[1])[:_SURVIVORS]
    return [population[0][1] for population in populations]


def _variants(original: bytes, parents: list[_Recipe], random: Random) -> Iterator[tuple[_Recipe, bytes]]:
    payload = payload_of(original)
    for _ in range(_POPULATION):
        recipe = _offspring(random.choice(parents), random.choice(parents), random)
        variant = wrap(original, *recipe.steps, seed=recipe.seed)
        if payload <= payload_of(variant):
            yield recipe, variant


def _offspring(first: _Recipe, second: _Recipe, random: Random) -> _Recipe:
    """Cross two recipes, then insert a step, and perhaps drop one."""
    start, end = (random.randint(0, len(parent.steps)) for parent in (first, second))
    steps = [step for step in first.steps[:start] + second.steps[end:] if step in REWRITES and random.random() > 0.1]
    steps.insert(random.randint(0, len(steps)), random.choice(list(REWRITES)))
    last = [random.choice(LAST_STEPS)] if random.random() < 0.3 else []
    return _Recipe((*steps[-_LONGEST_RECIPE:], *last), first.seed if random.random() < 0.5 else random.getrandbits(32))


def payload_of(data: bytes) -> set[tuple[str, bytes]]:
    """Return the active content that qpdf finds. It is the oracle that a variant still does what the original did."""
    found: set[tuple[str, bytes]] = set()
    try:
        with pikepdf.open(io.BytesIO(data)) as pdf:
            pending: list[tuple[str, object]] = [("", item) for item in pdf.objects]
            for key, item in pending:
                if key in _PAYLOAD_KEYS and isinstance(item, pikepdf.Stream | pikepdf.String):
                    content = item.read_bytes() if isinstance(item, pikepdf.Stream) else bytes(item)
                    found |= payload_of(content) if content.startswith(b"%PDF") else {(key, content.strip())}
                elif isinstance(item, pikepdf.Dictionary | pikepdf.Array) and not (key and item.is_indirect):
                    pending += item.items() if isinstance(item, pikepdf.Dictionary) else ((key, each) for each in item)
    except pikepdf.PdfError:
        return set()
    return found
