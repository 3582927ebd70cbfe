"""Time `pdfvet predict` on a long table beside the model's bare speed, and show that its memory stays flat.

python benchmarks/predict.py [--rows 5000000] [--system NAME] [--table TABLE]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from pdfvet.features import COLUMNS
from pdfvet.lab.hardened.corpus import benign_files
from pdfvet.models import load_model
from pdfvet.tables import Table, read_table
from pdfvet.tables.writer import write_tables

CHUNK_ROWS = 50_000
# A child inherits its parent's peak memory, so a small process in between starts the command and measures it.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(usage.ru_utime + usage.ru_stime, peak, file=sys.stderr)
"""


def run_predict(table: Path, system: str, rows: int) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MiB of the whole process."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "pdfvet", "predict", table, "--system", system]
    with table.with_name("scores.csv").open("w+b") as output:
        start = time.perf_counter()
        done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, check=True)
        wall = time.perf_counter() - start
        output.seek(0)
        assert sum(1 for _ in output) == rows + 1
    cpu, peak = map(float, done.stderr.split()[-2:])
    return wall, cpu, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--system")
    parser.add_argument("--table", type=Path, help="draw rows from this table, not from the shipped benign rows")
    arguments = parser.parse_args()
    model = load_model(arguments.system)
    source = read_table(arguments.table).rows if arguments.table else benign_files().rows
    chunk = Table(np.random.default_rng(0).choice(source, CHUNK_ROWS))
    chunks = max(arguments.rows // CHUNK_ROWS, 10)

    print(f"{model.system}, {os.cpu_count()} cores")
    wall, cpu = time.perf_counter(), time.process_time()
    for _ in range(chunks // 5):
        model.score(chunk.rows)
    scored = chunks // 5 * CHUNK_ROWS
    bare_wall, bare_cpu = scored / (time.perf_counter() - wall), scored / (time.process_time() - cpu)
    print(f"bare model, one thread: {bare_wall:,.0f} rows/s ({bare_cpu:,.0f} per CPU second)")
    for count in (chunks // 10, chunks):
        with tempfile.TemporaryDirectory() as folder:
            table, rows = Path(folder, "table.csv"), count * CHUNK_ROWS
            write_tables(table, [chunk] * count, COLUMNS)
            wall, cpu, peak = run_predict(table, model.system, rows)
        print(
            f"predict, {rows:,} rows: {rows / wall:,.0f} rows/s, {rows / wall / bare_wall:.0%} of bare "
            f"({rows / cpu / bare_cpu:.0%} by CPU time), peak {peak:.0f} MiB"
        )


if __name__ == "__main__":
    main()
