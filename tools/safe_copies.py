"""Disarm many files, and list those whose copy is not clean or has lost something harmless.

    python -m tools.safe_copies [--flatten] [--every N] FILE_OR_FOLDER...

Where a folder has an expected.tsv, the files that it calls harmless are left out, unless --all is given.
"""

import argparse
import csv
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil

from pdfvet import PdfvetError, Scanner
from pdfvet.disarm import Disarmed, disarm


def files(paths: list[Path], *, harmless_too: bool) -> Iterator[Path]:
    """Yield the PDFs to try."""
    for path in paths:
        harmless = set()
        if (table := path / "expected.tsv").exists() and not harmless_too:
            rows = csv.DictReader(table.read_text().splitlines(), delimiter="\t")
            harmless = {row["file"] for row in rows if row.get("expect") == "clean" or row.get("label") == "legit"}
        yield from (file for file in sorted(path.rglob("*.pdf")) or [path] if file.name not in harmless)


def cpu_seconds(scanner: Scanner) -> float:
    """Return the CPU time of this process and its workers."""
    return time.process_time() + sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in scanner.worker_pids)


def fault(result: Disarmed, *, flatten: bool) -> tuple[str, str] | None:
    """Name what is wrong with a copy, and give the detail."""
    if result.after.verdict != "clean":
        return str(result.after.verdict), result.after.reason
    before, after = (report.indicators.attachments for report in (result.before, result.after))
    lost = [file.name for file in before if file.sha256 not in {kept.sha256 for kept in after}]
    if lost and result.before.verdict == "clean" and not flatten:
        return "attachment changed", f"{lost[:3]}; removed {result.removed}"
    return None


def main() -> None:
    """Print each fault, and then the counts. Exit with 1 if there is a fault."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--flatten", action="store_true")
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth file")
    options = parser.parse_args()
    counts, removed, seconds, sizes = Counter[str](), Counter[str](), [], []
    with Scanner(jobs=1) as scanner:
        for path in list(files(options.paths, harmless_too=options.all))[:: options.every]:
            started = cpu_seconds(scanner)
            try:
                result = disarm(path.read_bytes(), scanner, flatten=options.flatten)
            except PdfvetError as error:
                wrong: tuple[str, str] | None = "refused", str(error)
            else:
                wrong = fault(result, flatten=options.flatten)
                removed.update(result.removed.keys())
                seconds.append(cpu_seconds(scanner) - started)
                sizes.append(len(result.data))
            counts[wrong[0] if wrong else "clean"] += 1
            if wrong:
                print(path.name, *wrong, sep="\t", flush=True)
    print(dict(counts), "\nFiles that lost each kind:", dict(removed))
    if sizes:
        print(f"Median {median(seconds):.2f} s of CPU (most {max(seconds):.1f}), and {median(sizes):,.0f} bytes")
    sys.exit(counts.keys() != {"clean"})


if __name__ == "__main__":
    main()
