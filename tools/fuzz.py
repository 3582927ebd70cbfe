"""Run mutated copies of real PDFs through `pdfvet scan`. Usage: python -m tools.fuzz FOLDER [COUNT [SEED]]

It fails if a file gets no report, or crashes or hangs its worker, and keeps those files.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from tools.mutations import mutate_pdf

BATCH = 2000


def main(folder: str, count: str = "50000", seed: str = "0") -> int:
    sources, random = sorted(Path(folder).rglob("*.pdf")), Random(int(seed))
    verdicts: Counter[str] = Counter()
    faults, kept = 0, Path(tempfile.mkdtemp(prefix="pdfvet-fuzz-"))
    for first in range(0, int(count), BATCH):
        with tempfile.TemporaryDirectory() as batch:
            paths = [Path(batch, f"{number}.pdf") for number in range(first, min(first + BATCH, int(count)))]
            for path in paths:
                path.write_bytes(mutate_pdf(random.choice(sources).read_bytes(), random))
            done = subprocess.run([sys.executable, "-m", "pdfvet", "scan", "-f", "jsonl", batch], capture_output=True)
            reports = {report["path"]: report for report in map(json.loads, done.stdout.splitlines())}
            for path in paths:
                report = reports.get(str(path), {"verdict": "lost", "findings": []})
                verdicts[report["verdict"]] += 1
                causes = [found["message"] for found in report["findings"] if is_fault(found)]
                if causes or report["verdict"] == "lost" or b"Traceback" in done.stderr:
                    faults += 1
                    print((kept / path.name), *causes, flush=True)
                    (kept / path.name).write_bytes(path.read_bytes())
    print(f"{verdicts.total():,} files, {faults} faults: {dict(verdicts)}")
    return int(faults > 0)


def is_fault(finding: dict[str, str]) -> bool:
    return finding["id"] == "unread.crash" or "second" in finding["message"] or "memory" in finding["message"]


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
