"""What confinement costs: the same batch on a confined and an unconfined worker, in turns.

CPU time is that of the worker and of this process, which opens the files for a confined one.
"""

import argparse
import random
import statistics
import time
from pathlib import Path

from pdfvet import Scanner, Settings


def cost(scanner: Scanner, paths: list[Path]) -> tuple[float, float]:
    """Return the CPU and wall-clock seconds of one batch."""

    def clocks() -> tuple[float, float]:
        return time.process_time() + scanner.call(time.process_time), time.perf_counter()

    before = clocks()
    for _ in scanner.scan_all(paths):
        pass
    after = clocks()
    return after[0] - before[0], after[1] - before[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=300, help="so many of its PDFs are used")
    parser.add_argument("--rounds", type=int, default=9, help="the median of so many counts")
    options = parser.parse_args()
    paths = sorted(path for path in options.folder.rglob("*.pdf") if path.is_file())
    if not paths:
        parser.error(f"there is no .pdf file in {options.folder}")
    paths = random.Random(0).sample(paths, min(len(paths), options.files))
    with Scanner(jobs=1) as confined, Scanner(Settings(confine=False), jobs=1) as free:
        print(f"{len(paths)} files, {options.rounds} rounds. Granted: {confined.confinement}.\n")
        rounds = [(cost(confined, paths), cost(free, paths)) for _ in range(1 + options.rounds)][1:]
    print("| Clock | Confined, ms a file | Unconfined | Ratio |\n|---|--:|--:|--:|")
    for index, clock in enumerate(("CPU", "Wall")):
        each = [statistics.median(pair[side][index] for pair in rounds) * 1000 / len(paths) for side in (0, 1)]
        ratio = statistics.median(ours[index] / theirs[index] for ours, theirs in rounds)
        print(f"| {clock} | {each[0]:.2f} | {each[1]:.2f} | {ratio:.3f} |")


if __name__ == "__main__":
    main()
