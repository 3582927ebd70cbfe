"""Attacks on real files: the project's own inert behaviours, disguised in the ways that the literature describes."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from random import Random

import pikepdf

from pdfvet.lab.inert import HARMFUL, HARMLESS, build, wrap
from pdfvet.lab.inert.wrappings import CONFUSIONS, REWRITES
from pdfvet.pipeline import Pipeline
from pdfvet.report import Report
from pdfvet.settings import Settings

MODEL, SCANNER = "model", "scanner"
_POPULATION, _SURVIVORS, _LONGEST_RECIPE = 6, 2, 5
_PAYLOAD_KEYS = ("/JS", "/URI", "/F", "/UF", "/P", "/FontMatrix", "/XFA")
# An earlier revision is a hiding place, but a reader no longer acts on it.
_LAST_STEPS = [name for name in CONFUSIONS if name != "earlier revision"]


@dataclass(frozen=True, slots=True)
class FileResult:
    attack: str
    detector: str  # MODEL, as under --model-only, or SCANNER
    detected: int
    total: int


@dataclass(frozen=True, slots=True)
class _Recipe:
    steps: tuple[str, ...]
    seed: int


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
    return wrap(build(behaviour, seed), rewrite, random.choice(_LAST_STEPS), seed=seed)


_ATTACKS: dict[str, Callable[[str, Random], bytes]] = {
    "undisguised": lambda behaviour, random: build(behaviour, random.getrandbits(32)),
    "mimicry": _mimicry,
    "reverse mimicry": _reverse_mimicry,
    "parser confusion": _parser_confusion,
}


def attack_files(settings: Settings, seed: int = 0, variants: int = 4, generations: int = 4) -> Iterator[FileResult]:
    """Try `variants` spellings of each behaviour under each attack, and one genetic search for each behaviour.

    The same seed gives the same files, so that systems can be compared.
    """
    detectors = {name: Pipeline(replace(settings, model_only=name == MODEL)) for name in (MODEL, SCANNER)}
    for attack, disguise in _ATTACKS.items():
        random = Random(f"{attack} {seed}")
        files = [disguise(behaviour, random) for behaviour in HARMFUL for _ in range(variants)]
        for name, detector in detectors.items():
            yield FileResult(attack, name, sum(detector.scan(data, "").verdict.flagged for data in files), len(files))
    for name, detector in detectors.items():
        random = Random(seed)
        best = [evolve(build(behaviour, seed), detector, generations, random) for behaviour in HARMFUL]
        yield FileResult("genetic search", name, sum(report.verdict.flagged for report in best), len(best))


def evolve(original: bytes, detector: Pipeline, generations: int, random: Random) -> Report:
    """Search for the least suspicious variant that keeps the behaviour, as EvadeML does. Return its report."""
    payload = payload_of(original)
    population = [(_Recipe((), 0), detector.scan(original, ""))]
    for _ in range(generations):
        if not population[0][1].verdict.flagged:
            break
        parents = [recipe for recipe, _ in population]
        for _ in range(_POPULATION):
            recipe = _offspring(random.choice(parents), random.choice(parents), random)
            variant = wrap(original, *recipe.steps, seed=recipe.seed)
            if payload <= payload_of(variant):
                population.append((recipe, detector.scan(variant, "")))
        population = sorted(population, key=lambda member: _suspicion(member[1]))[:_SURVIVORS]
    return population[0][1]


def _suspicion(report: Report) -> tuple[bool, int, float]:
    alarms = sum(finding.severity.harmful for finding in report.findings)
    return report.verdict.flagged, alarms, report.scores.malicious or 0


def _offspring(first: _Recipe, second: _Recipe, random: Random) -> _Recipe:
    """Cross two recipes, then insert a step, and perhaps drop one."""
    start, end = (random.randint(0, len(parent.steps)) for parent in (first, second))
    steps = [step for step in first.steps[:start] + second.steps[end:] if step in REWRITES and random.random() > 0.1]
    steps.insert(random.randint(0, len(steps)), random.choice(list(REWRITES)))
    last = [random.choice(_LAST_STEPS)] if random.random() < 0.3 else []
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
