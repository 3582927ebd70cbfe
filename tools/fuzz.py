"""Scan mutated copies of PDFs, mails and archives in real workers, and keep those that crash or hang one."""

import argparse
import re
import sys
import tempfile
import time
from collections import Counter, deque
from concurrent.futures import Future
from itertools import accumulate
from pathlib import Path
from random import Random

from pdfvet import Finding, Outcome, Scanner
from pdfvet.pdf import has_pdf_header
from tools.mutations import mutate_container, mutate_pdf

_AHEAD = 32
_LOST_AFTER_SECONDS = 3600
_PROGRESS = 50_000


def is_fault(finding: Finding) -> bool:
    """A member that declares a dictionary of gigabytes is refused at once, which is no fault."""
    is_exhausted = finding.id == "unread.limit" and re.search(
        "second|stopped at the memory|memory_bytes", finding.message
    )
    return finding.id == "unread.crash" or bool(is_exhausted)


def weights(scanner: Scanner, seeds: list[Path]) -> list[float]:
    """Give each file an equal share of the time, or the few that need OCR would take it all."""
    costs = []
    for path in seeds:
        started = time.monotonic()
        scanner.scan(path)
        costs.append(max(time.monotonic() - started, 0.002))
    return list(accumulate(1 / cost for cost in costs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="the files to start from")
    parser.add_argument("--count", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    seeds = sorted(path for folder in options.folders for path in folder.rglob("*.*") if path.suffix != ".tsv")
    random, tally, kept = Random(options.seed), Counter[str](), Path(tempfile.mkdtemp(prefix="pdfvet-fuzz-"))
    pending: deque[tuple[str, bytes, Future[Outcome]]] = deque()
    with Scanner(jobs=options.jobs) as scanner:
        chances = weights(scanner, seeds)
        for number in range(1, options.count + 1):
            (path,) = random.choices(seeds, cum_weights=chances)
            is_pdf = has_pdf_header(data := path.read_bytes()) and path.suffix == ".pdf"
            tally["PDFs" if is_pdf else "containers"] += 1
            data = (mutate_pdf if is_pdf else mutate_container)(data, random)
            pending.append((name := f"{number}{path.suffix}", data, scanner.submit(data, name)))
            while len(pending) > (_AHEAD if number < options.count else 0):
                name, data, future = pending.popleft()
                report = future.result(_LOST_AFTER_SECONDS).report
                tally[report.verdict.value] += 1
                if causes := [finding.message for finding in report.findings if is_fault(finding)]:
                    tally["faults"] += 1
                    (kept / name).write_bytes(data)
                    print(kept / name, *causes, flush=True)
            if number % _PROGRESS == 0 or number == options.count:
                print(f"{number:,} files: {dict(tally)}", flush=True)
    return int(tally["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main())
