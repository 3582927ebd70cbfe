"""Run the experiments in parallel, and keep each finished part."""

import json
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pdfvet import __version__
from pdfvet.atomic import replace_file
from pdfvet.errors import PdfvetError, require_extra
from pdfvet.lab import datasets
from pdfvet.lab.reproduce import comparison, limits, systems
from pdfvet.lab.reproduce.report import render
from pdfvet.lab.reproduce.results import AUTHORS_ROWS, Results, as_csv
from pdfvet.lab.reproduce.setup import Setup
from pdfvet.lab.synth.generator import TooFewRowsError

FORMAT = 1
REPORT_FILE, RESULTS_FILE, _PARTS_FOLDER = "report.html", "results.csv", "finished-parts"


@dataclass(frozen=True)
class Part:
    """An experiment that runs and is stored on its own."""

    name: str
    run: Callable[[Setup], Results]
    chosen_by: tuple[str, ...]  # values of --table
    table: str  # where the report says so if it cannot be run
    data_sets: tuple[str, ...] = ()
    generates: bool = False
    uses_benign: bool = False


PARTS = (
    Part("data", systems.data, ("data",), "data", ("mimicus",)),
    *(
        Part(f"tables-{'-'.join(tables)}-{learner}", partial(run, learner=learner), tables, tables[0])
        for run, tables in ((comparison.on_non_evasive_rows, ("2", "3")), (comparison.on_all_rows, ("4", "5")))
        for learner in comparison.LEARNERS
    ),
    *(
        Part(
            f"tuning-{learner}-{task}".replace(" ", "-"),
            partial(comparison.tuning, learner=learner, task=task),
            ("tuning",),
            "tuning",
        )
        for learner, task in comparison.TUNINGS
    ),
    Part("table-6", systems.table_6, ("6",), "6"),
    Part("components", systems.components, ("components",), "components"),
    Part("table-7", systems.table_7, ("7",), "7", ("university",)),
    Part("rit2026", systems.rit, ("7",), "rit2026", ("rit2026",)),
    Part("table-8", systems.table_8, ("8",), "8", generates=True),
    Part("table-8-authors", systems.table_8_authors, ("8",), AUTHORS_ROWS, ("generated",)),
    Part("twins", limits.twins, ("limits",), "twins-together"),
    Part("sizes", limits.sizes, ("limits",), "whole-sizes"),
    Part("unseen-generator", limits.unseen_generator, ("limits",), "unseen-generator", generates=True),
    Part("attacks", limits.attacks, ("limits",), "pdfrate-attacks", ("pdfrate",)),
    Part("benign-files", limits.benign, ("limits",), "benign-files", uses_benign=True),
    Part("low-fpr", limits.low_false_alarms, ("limits",), "low-fpr", ("rit2026",)),
    Part("forest-vote", limits.forest_vote, ("limits",), "forest-vote", ("pdfrate",), uses_benign=True),
)
CHOICES = sorted({choice for part in PARTS for choice in part.chosen_by})


def reproduce(
    setup: Setup,
    tables: Collection[str] = (),
    *,
    jobs: int | None = None,
    fresh: bool = False,
    say: Callable[[str], object],
) -> Results:
    """Run the chosen tables, or all, and write a report of every finished part in `setup.out`."""
    from joblib import Parallel, delayed

    if unknown := sorted(set(tables) - set(CHOICES)):
        raise PdfvetError(f"there is no table '{unknown[0]}'; choose from {', '.join(CHOICES)}")
    if "8" in tables and not setup.generated:
        require_extra("synth")
    shared = {"pdfvet": __version__, "seed": setup.seed, "data": datasets.hashes("trad2023", setup.data)}
    _claim(setup.out)
    finished: dict[str, Results] = {}
    waiting = []
    for part in PARTS:
        stored = _stored(setup, part, shared)
        if tables and not set(tables) & set(part.chosen_by):
            finished[part.name] = Results.from_dict(stored["results"]) if stored else Results()
            continue
        try:
            inputs = _inputs(setup, part)
        except PdfvetError as error:
            say(f"{part.name}: not run: {error}")
            finished[part.name] = _not_run(part, error)
            continue
        if stored and stored["inputs"] == inputs and not fresh:
            say(f"{part.name}: kept from an earlier run")
            finished[part.name] = Results.from_dict(stored["results"])
        else:
            waiting.append((part, {"format": FORMAT, "shared": shared, "inputs": inputs}))
    waiting.sort(key=lambda job: not (job[0].generates or "forest" in job[0].name))  # the longest first
    parallel = Parallel(1 if len(waiting) < 2 else jobs or -1, return_as="generator_unordered", batch_size=1)
    say(f"Parts to run: {len(waiting)}")
    for done, (name, results, outcome) in enumerate(parallel(delayed(_run)(setup, *job) for job in waiting), 1):
        say(f"[{done}/{len(waiting)}] {name}: {outcome}")
        finished[name] = results
    combined = Results()
    for part in PARTS:
        combined.update(finished[part.name])
    replace_file(setup.out / RESULTS_FILE, as_csv(combined).encode())
    replace_file(setup.out / REPORT_FILE, render(combined, setup.seed).encode(errors="replace"))
    return combined


def _claim(out: Path) -> None:
    """Only a folder that an earlier run wrote may have its files replaced."""
    if not (out / _PARTS_FOLDER).is_dir():
        for name in (REPORT_FILE, RESULTS_FILE, systems.GENERATED_FILE):
            if (out / name).exists():
                raise PdfvetError(f"{out / name} is not from an earlier run: choose another --out")
    (out / _PARTS_FOLDER).mkdir(parents=True, exist_ok=True)


def _inputs(setup: Setup, part: Part) -> list[Any]:
    """What the part's result depends on, beyond the paper's data and the seed."""
    inputs: list[Any] = [datasets.sha256(path) for name in part.data_sets for path in setup.files(name)]
    if part.generates:
        require_extra("synth")
        inputs += [setup.epochs, setup.generated_rows]
    if part.uses_benign and setup.benign:
        inputs += sorted([str(path), path.stat().st_size] for path in setup.benign.rglob("*") if path.is_file())
    return inputs


def _path(setup: Setup, part: Part) -> Path:
    return setup.out / _PARTS_FOLDER / f"{part.name}.json"


def _stored(setup: Setup, part: Part, shared: dict[str, Any]) -> dict[str, Any] | None:
    path = _path(setup, part)
    try:
        stored: dict[str, Any] = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise PdfvetError(f"{path} has format {stored['format']}, and this pdfvet reads {FORMAT}: upgrade it")
        Results.from_dict(stored["results"])
        return stored if stored["shared"] == shared and "inputs" in stored else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None  # a damaged part is simply run again


def _not_run(part: Part, cause: Exception) -> Results:
    return Results(notes={part.table: [f"Not run: {cause}"]})


def _run(setup: Setup, part: Part, stamp: dict[str, Any]) -> tuple[str, Results, str]:
    start = time.monotonic()
    try:
        results = part.run(setup)
    except TooFewRowsError as error:
        return part.name, _not_run(part, error), f"not run: {error}"
    replace_file(_path(setup, part), json.dumps(stamp | {"results": results.to_dict()}).encode())
    return part.name, results, f"{time.monotonic() - start:.0f} s"
