"""Measure what looking at pages costs on a folder of PDFs, beside the whole scan and clamscan. Prints a table."""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from processes import measure

from pdfvet import Settings
from pdfvet.memory import reuse_freed_memory
from pdfvet.pages import look
from pdfvet.pages.ocr import engine
from pdfvet.pipeline import Pipeline


class Stopwatch:
    """Adds up the CPU time of a function's calls, in milliseconds."""

    def __init__(self, module: object, name: str) -> None:
        self.total, self._function = 0.0, getattr(module, name)
        setattr(module, name, self)

    def __call__(self, *arguments: object) -> object:
        start = time.process_time()
        try:
            return self._function(*arguments)
        finally:
            self.total += (time.process_time() - start) * 1000


def clamscan(files: list[Path]) -> float:
    """Return its mean CPU time for a file, less its start. It has one signature, so that only its parsing counts."""
    with tempfile.TemporaryDirectory() as folder:
        (database := Path(folder, "one.hdb")).write_text(f"{'0' * 32}:1:Nothing\n")
        command = ["clamscan", "--no-summary", "--database", database]
        idle, busy = (measure([*command, *some], watch_memory=False).cpu_seconds for some in ([database], files))
    return (busy - idle) / len(files) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--every", type=int, default=1, help="take only every so-manieth file")
    options = parser.parse_args()
    files = sorted(path for folder in options.folders for path in folder.rglob("*.pdf"))[:: options.every]
    reuse_freed_memory()
    pipeline, looking, reading = Pipeline(Settings()), Stopwatch(look, "look"), Stopwatch(engine, "_run")
    for path in files[:: max(len(files) // 20, 1)]:  # so that loading libraries and models does not count
        pipeline.scan(path.read_bytes(), path.name)
    groups: dict[str, list[tuple[Path, float, float]]] = {"No OCR needed": [], "OCR needed": [], "All": []}
    for path in files:
        looking.total = reading.total = 0
        start = time.process_time()
        pipeline.scan(path.read_bytes(), path.name)
        row = (path, looking.total, (time.process_time() - start) * 1000)
        groups["OCR needed" if reading.total else "No OCR needed"].append(row)
        groups["All"].append(row)
    print("| Files | Number | Pages, median ms | Pages, mean ms | Whole scan, mean ms | ClamAV, mean ms |")
    print("|---" * 6 + "|")
    for name, rows in groups.items():
        if rows:
            paths, pages, whole = zip(*rows, strict=True)
            times = [statistics.median(pages), statistics.mean(pages), statistics.mean(whole)]
            times += [clamscan(list(paths))] if shutil.which("clamscan") else []
            print(f"| {name} | {len(rows):,} | {' | '.join(f'{each:.1f}' for each in times)} |")


if __name__ == "__main__":
    main()
