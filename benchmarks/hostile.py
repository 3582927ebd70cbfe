"""Time and memory of `pdfvet scan` on files that were made to exhaust it. Usage: python -m benchmarks.hostile"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tools.hostile import ARMED, UNARMED


def measure(path: Path) -> tuple[dict[str, str], float, int]:
    """Return the report, the seconds, and the most memory that the processes held together."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as output:
        command = [sys.executable, "-m", "pdfvet", "scan", "--format", "jsonl", str(path)]
        process = psutil.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
            time.sleep(0.01)
        output.seek(0)
        return json.load(output), time.perf_counter() - start, peak


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, make in (ARMED | UNARMED).items():
            (path := Path(folder, "hostile.pdf")).write_bytes(make())
            report, seconds, peak = measure(path)
            print(
                f"{name:32}{seconds:5.1f} s{peak >> 20:5} MiB  {report['verdict']:12}{report['reason'][:70]}",
                flush=True,
            )


if __name__ == "__main__":
    main()
