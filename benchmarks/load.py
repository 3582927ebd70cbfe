"""A bounded load test of `pdfvet serve` on loopback, beside a batch scan and ClamAV's clamd.

Each protocol gets a plain run for throughput, then one with hostile files mixed in and a worker killed midway.
Every answer is checked against the batch scan's. Exits with 1 if one is missing or wrong.
"""

import argparse
import asyncio
import json
import random
import shutil
import statistics
import sys
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path

import psutil
import uvloop
from load_servers import Running, pdfvet_server, real_clamd

from pdfvet import Report, Scanner
from pdfvet.render.formats import json_line
from pdfvet.report import Unread
from pdfvet.scanner import usable_cores
from pdfvet.serve import clamd_replies
from pdfvet.serve.options import Options

LARGEST_FILE = 20_000_000
HOSTILE_EVERY = 200
DEFAULTS = Options()


@dataclass(frozen=True)
class Sample:
    path: Path
    data: bytes
    expected: Report


@dataclass
class Run:
    files: int
    seconds: float = 0
    cpu_seconds: float = 0  # of the clients too, which share the cores
    latencies: list[float] = field(default_factory=list)
    answers: Counter[str] = field(default_factory=Counter)  # right, crash or wrong
    memory: list[int] = field(default_factory=list)  # after each quarter

    @contextmanager
    def timed(self) -> Iterator[None]:
        started, used = time.perf_counter(), cpu_seconds()
        yield
        self.seconds, self.cpu_seconds = time.perf_counter() - started, cpu_seconds() - used


Ask = Callable[[Sample, int], Awaitable[str]]
Client = Callable[[Running], AbstractAsyncContextManager[Ask]]


def cpu_seconds() -> float:
    own = psutil.Process()
    return float(sum(sum(process.cpu_times()[:4]) for process in (own, *own.children(recursive=True))))


def hostile_files() -> dict[str, bytes]:
    def pdf(catalog: bytes, *more: bytes) -> bytes:
        bodies = (b"<</Type/Catalog/Pages 2 0 R%s>>" % catalog, b"<</Type/Pages/Kids[2 0 R]/Count 1>>", *more)
        objects = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(bodies, 1))
        return b"%PDF-1.7\n" + objects + b"trailer\n<</Root 1 0 R>>\n%%EOF\n"

    packer = zlib.compressobj(1)
    bomb = zlib.compress(b"".join(packer.compress(bytes(1 << 20)) for _ in range(300)) + packer.flush())
    stream = b"<</Filter[/FlateDecode/FlateDecode]/Length %d>>\nstream\n%s\nendstream" % (len(bomb), bomb)
    return {
        "flate-bomb": pdf(b"/OpenAction<</S/JavaScript/JS 3 0 R>>", stream),
        "deep-array": pdf(b"/OpenAction " + b"[" * 200_000),
        "deep-script": pdf(b"/OpenAction<</S/JavaScript/JS(" + b"[" * 200_000 + b")>>"),
        "action-loop": pdf(b"/OpenAction 3 0 R", b"<</S/Named/N/NextPage/Next 3 0 R>>"),
        "open-string": pdf(b"/OpenAction<</S/JavaScript/JS(" + b"1" * 2_000_000),
        "cut-short": pdf(b"/OpenAction 3 0 R")[:40],
        "empty": b"",
    }


@asynccontextmanager
async def http_client(server: Running) -> AsyncIterator[Ask]:
    """One kept-alive connection. Written on sockets, since a client library would cost more than the scans."""
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)

    async def ask(sample: Sample, number: int) -> str:
        head = b"POST /v1/scan?name=%d HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
        writer.writelines([head % (number, len(sample.data)), sample.data])
        length = (await reader.readuntil(b"\r\n\r\n")).partition(b"content-length: ")[2].partition(b"\r")[0]
        report = json.loads(await reader.readexactly(int(length)))
        if (report.get("path"), report.get("sha256")) != (str(number), sample.expected.sha256):
            return "wrong"
        if report["verdict"] == sample.expected.verdict:
            return "right"
        return "crash" if any(finding["id"] == "unread.crash" for finding in report["findings"]) else "wrong"

    yield ask
    writer.close()


async def instream(server: Running, data: bytes) -> bytes:
    """A connection for each file, as rspamd makes."""
    reader, writer = await asyncio.open_connection("127.0.0.1", server.clamd_port)
    writer.writelines([b"zINSTREAM\0", len(data).to_bytes(4), data, bytes(4) if data else b""])
    reply = await reader.readuntil(b"\0")
    writer.close()
    return reply[:-1]


@asynccontextmanager
async def clamd_client(server: Running) -> AsyncIterator[Ask]:
    async def ask(sample: Sample, _: int) -> str:
        reply = await instream(server, sample.data)
        if reply == clamd_replies.reply_for([sample.expected], DEFAULTS):
            return "right"
        return "crash" if reply == clamd_replies.reply_for_unread(Unread.CRASH, DEFAULTS) else "wrong"

    yield ask


@asynccontextmanager
async def clamav_client(server: Running) -> AsyncIterator[Ask]:
    async def ask(sample: Sample, _: int) -> str:
        return "right" if await instream(server, sample.data) == clamd_replies.OK else "wrong"

    yield ask


async def load(server: Running, client: Client, samples: list[Sample], clients: int, *, kill: bool = False) -> Run:
    run = Run(len(samples))
    requests = iter(enumerate(samples))
    quarters = {len(samples) * quarter // 4 for quarter in (1, 2, 3, 4)}

    async def work() -> None:
        async with client(server) as ask:
            for number, sample in requests:
                sent = time.perf_counter()
                answer = await ask(sample, number)
                run.answers[answer] += 1
                run.latencies.append(time.perf_counter() - sent)
                if len(run.latencies) in quarters:
                    run.memory.append(server.resident_bytes())
                if kill and len(run.latencies) == len(samples) // 2:
                    server.workers()[0].kill()

    with run.timed():
        await asyncio.wait_for(asyncio.gather(*(work() for _ in range(clients))), 60 + len(samples) / 20)
    return run


def batch(scanner: Scanner, samples: list[Sample]) -> Run:
    """On warm workers, so that start-up does not flatter the server."""
    run = Run(len(samples))
    with run.timed():
        for report in scanner.scan_all(sample.path for sample in samples):
            json_line(report)
    return run


def show(title: str, run: Run, yardstick: Run | None = None) -> None:
    rate = run.files / run.seconds
    cells = [title, f"{run.cpu_seconds / run.files * 1000:.2f}", f"{rate:,.0f}"]
    if yardstick:
        cuts = statistics.quantiles(run.latencies, n=100)
        cells += (
            f"{rate * yardstick.seconds / yardstick.files:.0%}",
            f"{cuts[49] * 1000:.0f}, {cuts[98] * 1000:.0f}",
            ", ".join(f"{count:,} {kind}" for kind, count in run.answers.most_common()),
            ", ".join(str(size >> 20) for size in run.memory),
        )
    print("|", " | ".join(cells + [""] * (7 - len(cells))), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="ordinary PDFs, of which up to 1,000 are used")
    parser.add_argument("--requests", type=int, default=5000, help="in each run, up to 100,000")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--jobs", type=int, default=usable_cores())
    arguments = parser.parse_args()
    paths = sorted(path for path in arguments.folder.rglob("*.pdf") if path.is_file())
    paths = [path for path in paths if path.stat().st_size < LARGEST_FILE]
    if not paths or not 8 <= arguments.requests <= 100_000 or not 1 <= arguments.clients <= 128:
        parser.error("needs a folder with PDFs, 8 to 100,000 requests and 1 to 128 clients")
    paths = random.Random(0).sample(paths, min(len(paths), 1000))
    with tempfile.TemporaryDirectory() as folder:
        for name, data in hostile_files().items():
            Path(folder, name).write_bytes(data)
        return compare(paths, sorted(Path(folder).iterdir()), arguments.requests, arguments.clients, arguments.jobs)


def compare(paths: list[Path], hostile_paths: list[Path], requests: int, clients: int, jobs: int) -> int:
    with Scanner(jobs=jobs, warm=jobs) as scanner:
        ordinary, hostile = (
            [Sample(path, path.read_bytes(), scanner.scan(path)) for path in group] for group in (paths, hostile_paths)
        )
        plain = list(islice(cycle(ordinary), requests))
        mixed = plain.copy()
        mixed[::HOSTILE_EVERY] = islice(cycle(hostile), len(mixed[::HOSTILE_EVERY]))
        plain_batch, mixed_batch = batch(scanner, plain), batch(scanner, mixed)
    size = statistics.mean(len(sample.data) for sample in plain) / 1000
    print(
        f"{requests:,} requests of {len(paths):,} files ({size:.0f} kB on average), {clients} clients, {jobs} workers\n"
    )
    print("| Run | CPU ms a file | Files/s | Of batch | Median, 99th ms | Answers | MiB after each quarter |")
    print("|---|--:|--:|--:|--:|---|---|")
    show("Batch scan", plain_batch)
    show("Batch scan, hostile mix", mixed_batch)
    sound = True
    with pdfvet_server("--jobs", jobs, "--clamd-port", 0, "--pdf-only") as server:
        for title, client in (("HTTP", http_client), ("clamd protocol", clamd_client)):
            uvloop.run(load(server, client, plain[: len(paths)], clients))  # as warm as the batch's workers
            calm = uvloop.run(load(server, client, plain, clients))
            show(title, calm, plain_batch)
            rough = uvloop.run(load(server, client, mixed, clients, kill=True))
            show(f"{title}, hostile mix, a worker killed", rough, mixed_batch)
            sound &= calm.answers["right"] == requests and not rough.answers["wrong"] and rough.answers["crash"] <= 1
    if shutil.which("clamd"):
        with real_clamd(MaxThreads=jobs) as server:
            show(
                "ClamAV's clamd, up to 1,000 requests",
                uvloop.run(load(server, clamav_client, plain[:1000], clients)),
                plain_batch,
            )
    else:
        print("clamd is not installed, so it was left out.", file=sys.stderr)
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
