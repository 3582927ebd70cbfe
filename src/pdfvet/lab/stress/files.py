"""Make the inert files of each attack, and count how many a detector flags."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

from pdfvet.atomic import replace_file
from pdfvet.lab.inert import HARMFUL, build
from pdfvet.lab.stress.attacks import DISGUISES, Attack
from pdfvet.lab.stress.detectors import FileDetector
from pdfvet.lab.stress.genetic import evolve
from pdfvet.lab.stress.lures import LURE_ATTACKS
from pdfvet.lab.stress.rows import Tally

ATTACKS: dict[str, Attack] = {**DISGUISES, **LURE_ATTACKS}
Samples = Mapping[str, Sequence[tuple[str, bytes]]]  # attack to each file's behaviour and bytes


def make_samples(seed: int = 0, variants: int = 4) -> Samples:
    """Build `variants` spellings of each behaviour under each attack."""
    samples = {}
    for name, attack in ATTACKS.items():
        random = Random(f"{name} {seed}")
        samples[name] = [(kind, attack.make(kind, random)) for kind in attack.behaviours for _ in range(variants)]
    return samples


def attack_files(detector: FileDetector, samples: Samples, seed: int = 0, generations: int = 4) -> dict[str, Tally]:
    """Try the samples on a detector, and then one genetic search for each behaviour."""
    answers = {attack: detector([data for _, data in files]) for attack, files in samples.items()}
    answers["genetic search"] = evolve([build(kind, seed) for kind in HARMFUL], detector, generations, seed)
    return {attack: (sum(answer.flagged for answer in given), len(given)) for attack, given in answers.items()}


def write_samples(samples: Samples, folder: Path) -> int:
    """Write the files to folders named for their labels, list them in labels.csv, and return how many there are."""
    writer, count = csv.writer(listing := io.StringIO(), lineterminator="\n"), 0
    writer.writerow(["path", "class", "Evasive", "attack", "behaviour"])
    for attack, files in samples.items():
        label = ATTACKS[attack].label
        (folder / label).mkdir(parents=True, exist_ok=True)
        for behaviour, data in files:
            count += 1
            (folder / (path := f"{label}/{count:05}.pdf")).write_bytes(data)
            writer.writerow([path, int(label != "benign"), int(label == "evasive"), attack, behaviour])
    replace_file(folder / "labels.csv", listing.getvalue().encode())
    return count
