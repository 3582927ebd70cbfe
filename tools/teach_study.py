"""Measure what five labels teach the lure model: python -m tools.teach_study BENIGN_FOLDER..."""

import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from pdfvet import Report, Scanner
from pdfvet.lab.card import text_table
from pdfvet.lab.retrain.lures import lessons_in, retrain_lures
from pdfvet.models import Model, load_model
from pdfvet.models.lure.model import THRESHOLD
from pdfvet.review.records import Label
from pdfvet.review.store import ReviewStore
from tools.campaigns import CAMPAIGNS, variant

LABELS, VARIANTS, WRONG_DRAWS = 5, 105, 20


def flagged(model: Model, reports: Sequence[Report]) -> int:
    """Count the files that the lure model flags."""
    return sum((model.lure.score(each.pitches) or 0) >= THRESHOLD for each in reports)


def taught(current: Model, reports: Sequence[Report], malicious: bool) -> tuple[Model, bool]:
    """Return the candidate, and whether it passed."""
    lessons, comparison = retrain_lures(current, lessons_in((each, Label(malicious)) for each in reports))
    return replace(current, lessons=lessons), not comparison.failures


def groups(reports: Sequence[Report]) -> int:
    """Count the groups that a review database makes of these files."""
    with tempfile.TemporaryDirectory() as folder, ReviewStore(Path(folder, "a.db"), create=True) as store:
        store.add(reports, Label(True))
        return len(store.listing(labelled=True).groups)


def study(campaigns: dict[str, list[Report]], benign: list[Report]) -> None:
    """Print the figures for right labels, and then for wrong ones."""
    current, rows = load_model(), []
    for name, reports in campaigns.items():
        if len(given := [each for each in reports if not each.verdict.flagged][:LABELS]) < LABELS:
            print(f"{name}: too few are missed")
            continue
        others, started = [each for each in reports if each not in given], time.process_time()
        model, passed = taught(current, given, True)
        seconds = f"{time.process_time() - started:.1f}"
        caught = flagged(model, given), flagged(current, others), flagged(model, others)
        rows.append([name, *caught, flagged(model, benign), groups(reports), passed, seconds])
    header = ["Campaign", "Of 5 given", "Of 100 others, before", "After", "False alarms", "Groups", "Passed", "CPU s"]
    print(text_table(header, rows), f"Before, {flagged(current, benign)} of {len(benign):,} benign files.", sep="\n")
    honest = [each for each in benign if each.pitches and not each.verdict.flagged]
    harm = []
    for seed in range(WRONG_DRAWS):
        model, passed = taught(current, given := Random(seed).sample(honest, LABELS), True)
        others = [each for each in honest if each.sha256 not in {one.sha256 for one in given}]
        harm.append(flagged(model, others) if passed else 0)
    print(f"Five benign files labelled malicious. Other files flagged, in each draw: {sorted(harm)}")
    for name, reports in campaigns.items():
        model = taught(current, reports[:LABELS], True)[0]
        wrong, passed = taught(model, reports[LABELS : 2 * LABELS], False)
        before, after = (flagged(each, reports[2 * LABELS :]) for each in (model, wrong))
        print(f"Five of {name} labelled benign: passed {passed}, others caught from {before} to {after}")


if __name__ == "__main__":
    with Scanner(jobs=1) as scanner:
        made = {name: [scanner.scan(variant(name, seed)) for seed in range(VARIANTS)] for name in CAMPAIGNS}
        study(made, list(scanner.scan_all(sys.argv[1:])))
