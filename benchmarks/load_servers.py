"""Start `pdfvet serve` and ClamAV's clamd on loopback, for the load test and the test suite."""

import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

# The one signature that clamd gets, so that only its parsing counts.
MARKER = b"pdfvet-inert-test-marker"


@dataclass
class Running:
    process: subprocess.Popen[bytes]
    log: Path
    port: int = 0
    clamd_port: int = 0

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def workers(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children()

    def resident_bytes(self) -> int:
        total = 0
        for process in (psutil.Process(self.process.pid), *self.workers()):
            try:
                total += process.memory_info().rss
            except psutil.NoSuchProcess:
                continue
        return total

    def wait_until(self, condition: Callable[[], object], seconds: float = 60) -> None:
        deadline = time.monotonic() + seconds
        while not condition():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self.process.args!r} did not get there:\n{self.log.read_text()}")
            time.sleep(0.02)


@contextmanager
def running(command: list[Any], **options: Any) -> Iterator[Running]:
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen([*map(str, command)], stdout=log, stderr=log, **options)
        try:
            yield Running(process, Path(log.name))
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


@contextmanager
def pdfvet_server(*arguments: object, **options: Any) -> Iterator[Running]:
    with running([sys.executable, "-m", "pdfvet", "serve", "--port", 0, *arguments], **options) as server:
        server.wait_until(lambda: re.search(r"listening on .*\n", server.log.read_text()))
        ports = dict(re.findall(r"(listening|protocol) on \S+:(\d+)", server.log.read_text()))
        server.port, server.clamd_port = int(ports["listening"]), int(ports.get("protocol", 0))
        yield server


@contextmanager
def real_clamd(**settings: object) -> Iterator[Running]:
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        Path(folder, "one.ndb").write_text(f"Test.Marker:0:*:{MARKER.hex()}\n")
        own = {"DatabaseDirectory": folder, "TCPAddr": "127.0.0.1", "TCPSocket": port, "Foreground": "yes"}
        config = Path(folder, "clamd.conf")
        config.write_text("".join(f"{key} {value}\n" for key, value in (own | settings).items()))
        with running(["clamd", "--config-file", config]) as server:
            server.clamd_port = port
            server.wait_until(lambda: accepts(port))
            yield server


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
