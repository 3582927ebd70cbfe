"""Time the review queue through the server, with many files waiting: python benchmarks/review.py [FILES]"""

import hashlib
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from random import Random

import httpx
import psutil
from load_servers import pdfvet_server

from pdfvet import Report, scan
from pdfvet.review.store import ReviewStore

LURE = Path(__file__).parent.parent / "examples" / "lure.pdf"
BATCH = 1000


def made_up(base: Report, number: int) -> Report:
    """Return a report of a lure's size. A fifth fall in one group, and most others stand alone."""
    random = Random(number if number % 5 else 0)
    return replace(
        base,
        path=f"inbox/{number}.eml!invoice-{number}.pdf",
        sha256=hashlib.sha256(str(number).encode()).hexdigest(),
        size=random.randrange(1000, 10**7),
        features=tuple(float(random.randrange(3) * random.randrange(99)) for _ in base.features),
        findings=(replace(base.findings[0], id="script.obfuscated"), *base.findings),
    )


def main(files: int) -> None:
    base = scan(LURE)
    with tempfile.TemporaryDirectory() as folder:
        with ReviewStore(database := Path(folder, "review.db"), create=True) as store:
            for first in range(0, files, BATCH):
                store.collect(made_up(base, number) for number in range(first, min(first + BATCH, files)))
            print(store.counts(), f"{database.stat().st_size / 1e6:.0f} MB")
        with pdfvet_server("-j", 1, "--collect", database) as server, httpx.Client(base_url=server.url) as client:
            process = psutil.Process(server.process.pid)

            def timed(name: str, method: str, path: str, **query: str | int | bool) -> httpx.Response:
                wall, cpu = time.monotonic(), sum(process.cpu_times()[:2])
                response = client.request(method, path, params=query, timeout=600).raise_for_status()
                print(f"{name:<34}{time.monotonic() - wall:6.2f} s, CPU {sum(process.cpu_times()[:2]) - cpu:.2f} s")
                return response

            digest = made_up(base, 7).sha256
            seen = timed("Open the queue", "GET", "/desk/queue", limit=50, labelled=False).json()["revision"]
            timed("Show a file's evidence", "GET", f"/desk/files/{digest}")
            timed("Label a file", "PUT", f"/v1/review/files/{digest}/label", malicious=True, seen=seen)
            label = f"Label a group of {files // 5:,}"
            done = timed(label, "PUT", "/v1/review/groups/1/label", malicious=True, seen=seen).json()
            assert done["files"] == files // 5
            timed("Undo that", "POST", "/v1/review/undo", revision=done["revision"])
            timed("Search by name", "GET", "/desk/queue", limit=50, labelled=False, search="invoice-123")
            timed("Export all", "GET", "/v1/review/labels")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50_000)
