"""Time and memory of `pdfvet scan` at the usual large size and at ten times that. Prints a Markdown table."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import large_files
from processes import measure

KINDS: dict[str, tuple[int, Callable[[int], bytes]]] = {
    "pages": (1000, large_files.manual),
    "links, 20 on a page": (10_000, lambda count: large_files.manual(count // 20, 20)),
    "objects": (50_000, large_files.tagged),
    "megabytes": (30, large_files.print_file),
    "members of a zip": (500, large_files.archive),
}


def cost(data: bytes) -> tuple[float, float]:
    """Return the CPU seconds and the peak MiB of a scan, which must end in `clean`."""
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(data)
        command = [sys.executable, "-m", "pdfvet", "scan", "--jobs", "1", file.name]
        subprocess.run([*command, "--quiet"], check=True, stderr=subprocess.DEVNULL)
        run = measure(command)
    return run.cpu_seconds, run.peak_bytes / (1 << 20)


def main() -> None:
    print("| Of | Count | CPU s | Peak MiB | Count | CPU s | Peak MiB | Time grows by |\n" + "|---" * 8 + "|")
    for name, (count, make) in KINDS.items():
        (seconds, memory), (more_seconds, more_memory) = cost(make(count)), cost(make(10 * count))
        cells = f"{count:,} | {seconds:.2f} | {memory:.0f} | {10 * count:,} | {more_seconds:.2f} | {more_memory:.0f}"
        print(f"| {name} | {cells} | {more_seconds / seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
