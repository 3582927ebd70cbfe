"""Measure `pdfvet scan` on a folder of PDFs, beside clamscan, pdfid and QuickSand. Prints Markdown tables."""

import argparse
import compileall
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import cycle, islice, pairwise
from pathlib import Path

from office_set import has_text
from processes import CORES, Measured, measure

import pdfvet

SCAN = [sys.executable, "-m", "pdfvet", "scan"]
ONE_BY_ONE = Path(__file__).with_name("one_by_one.py")
MB, MIB = 10**6, 1 << 20
Row = Sequence[object]


class Benchmark:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.files = sorted(path for path in options.folder.resolve().rglob("*.pdf") if path.is_file())
        if not self.files:
            sys.exit(f"there is no .pdf file in {options.folder}")
        self.size = sum(len(path.read_bytes()) for path in self.files)  # which also brings them into the cache
        self.by_size = sorted(self.files, key=lambda path: path.stat().st_size)

    def tools(self) -> Iterator[Row]:
        """Whole processes on one core"""
        yield "Tool", "Files", "Files/s", "MB/s", "Median ms", "99th pct. ms", "Peak MiB", "CPU s", "pdfvet's lead"
        listing, commands = self._listing(self.files), self._scanners(self.files)
        ours, *others = self._medians(list(commands.values()), len(self.files))
        # A batch hands over its reports in groups, so the time of each file comes from a run of single calls.
        single = measure([sys.executable, ONE_BY_ONE, "pdfvet", listing])
        pace = self.size / ours.seconds
        for name, run, latencies in zip(commands, [ours, *others], [single, *others], strict=True):
            yield _tool_row(name, self.files, run, latencies, pace)
        if not others:
            yield ("clamscan is not installed",)
        sample = self.by_size[:: max(1, len(self.files) // self.options.sample)]
        for tool in ("pdfid", "quicksand"):
            run = measure([self.options.rivals_python, ONE_BY_ONE, tool, self._listing(sample)])
            yield _tool_row(tool, sample, run, run, pace) if run.line_times else (f"{tool} is not installed",)

    def kinds(self) -> Iterator[Row]:
        """Milliseconds for a file on one core, by what its first page is"""
        yield "First page", "Files", *self._scanners(self.files), "pdfvet's lead"
        texts = {path for path in self.files if has_text(path.read_bytes())}
        groups = {"Text": sorted(texts), "Scan or picture": sorted({*self.files} - texts), "All": self.files}
        for name, files in groups.items():
            if files:
                runs = self._medians(list(self._scanners(files).values()), len(files))
                times = (f"{run.seconds * 1000 / len(files):.1f}" for run in runs)
                yield name, f"{len(files):,}", *times, f"{runs[-1].seconds / runs[0].seconds:.2f}"

    def cold(self) -> Iterator[Row]:
        """Cold start, on a small file"""
        yield "Command", "Median ms", "Ratio"
        small = self.by_size[len(self.files) // 10]
        commands = [[sys.executable, "-c", "import numpy, pikepdf"], [*SCAN, small]]
        rounds = [[measure(each, len(CORES), watch_memory=False).seconds for each in commands] for _ in range(21)]
        base, ours = map(statistics.median, zip(*rounds, strict=True))
        yield '`python -c "import numpy, pikepdf"`', f"{base * 1000:.0f}", "1.00"
        yield "`pdfvet scan FILE`", f"{ours * 1000:.0f}", f"{ours / base:.2f}"

    def workers(self) -> Iterator[Row]:
        """A long batch: the files repeated"""
        yield "Workers", "Files", "Files/s", "Speed-up"
        folder, count = self._links(self.files, self.options.long), self.options.long
        runs = {
            jobs: self._medians([[*SCAN, "--jobs", jobs, folder]], count, jobs)[0]
            for jobs in {1, min(2, len(CORES)), len(CORES)}
        }
        for jobs, run in sorted(runs.items()):
            yield jobs, f"{count:,}", f"{count / run.seconds:,.0f}", f"{runs[1].seconds / run.seconds:.2f}"

    def memory(self) -> Iterator[Row]:
        """Memory with one worker, over one folder: the smallest tenth of the files repeated"""
        yield "Files", "Peak MiB", "Files/s"
        for count in (self.options.many // 10, self.options.many):
            folder = self._links(self.by_size[: 1 + len(self.files) // 10], count)
            run = _complete(measure([*SCAN, "--jobs", 1, "--format", "jsonl", folder]), count)
            yield f"{count:,}", f"{run.peak_bytes / MIB:.0f}", f"{count / run.seconds:,.0f}"

    def _scanners(self, files: list[Path]) -> dict[str, list[object]]:
        commands = {"pdfvet scan --jobs 1": [*SCAN, "--jobs", 1, *files]}
        if shutil.which("clamscan"):
            (database := self.scratch / "one.hdb").write_text(f"{'0' * 32}:1:Nothing\n")
            version = subprocess.check_output(["clamscan", "--version"], text=True).split("/")[0].strip()
            commands[version] = ["clamscan", "--no-summary", "--database", database, *files]
        return commands

    def _medians(self, commands: list[list[object]], lines: int, cores: int = 1) -> list[Measured]:
        """Run the commands in turns, so that a change in the machine's speed meets them all."""
        rounds = [[_complete(measure(each, cores), lines) for each in commands] for _ in range(self.options.runs)]
        return [sorted(runs, key=lambda run: run.seconds)[len(runs) // 2] for runs in zip(*rounds, strict=True)]

    def _listing(self, files: list[Path]) -> Path:
        (listing := self.scratch / f"{len(files)}.txt").write_text("".join(f"{path}\n" for path in files))
        return listing

    def _links(self, files: list[Path], count: int) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        for number, path in enumerate(islice(cycle(files), count)):
            (folder / f"{number:07}.pdf").symlink_to(path)
        return folder


def _complete(run: Measured, lines: int) -> Measured:
    if len(run.line_times) < lines:
        sys.exit(f"a command answered for only {len(run.line_times)} of {lines} files")
    return run


def _tool_row(name: str, files: list[Path], run: Measured, single: Measured, our_pace: float) -> Row:
    pace = sum(path.stat().st_size for path in files) / _complete(run, len(files)).seconds
    gaps = sorted(1000 * (after - before) for before, after in pairwise(single.line_times)) or [0]
    speeds = f"{len(files) / run.seconds:,.1f}", f"{pace / MB:.1f}"
    times = f"{statistics.median(gaps):.2f}", f"{gaps[len(gaps) * 99 // 100]:.1f}"
    costs = f"{run.peak_bytes / MIB:.0f}", f"{run.cpu_seconds:.2f}"
    return name, f"{len(files):,}", *speeds, *times, *costs, f"{our_pace / pace:.2f}"


def main() -> None:
    parts = ["kinds", "tools", "cold", "workers", "memory"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="the parts to run")
    parser.add_argument("--runs", type=int, default=3, help="the median of so many runs counts")
    parser.add_argument("--rivals-python", default=sys.executable, help="a Python that has pdfid and quicksand")
    parser.add_argument("--sample", type=int, default=100, help="files for those two, spread over all sizes")
    parser.add_argument("--long", type=int, default=10_000, help="files in the long batch")
    parser.add_argument("--many", type=int, default=100_000, help="files in the test of memory")
    options = parser.parse_args()
    compileall.compile_dir(Path(pdfvet.__file__).parent, quiet=1)  # as an ordinary install does
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(options, Path(scratch))
        count = len(benchmark.files)
        print(f"pdfvet {pdfvet.__version__}, Python {platform.python_version()}, {len(CORES)} cores.")
        print(f"{count:,} files of {benchmark.size / count / 1000:,.0f} kB on average.")
        for name in options.only:
            part = getattr(benchmark, name)
            print(f"\n{part.__doc__}:\n")
            for number, row in enumerate(part()):
                print("|", " | ".join(map(str, row)), "|", flush=True)
                if number == 0:
                    print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
