"""Milliseconds for each feature through each interface, on a one-page and a 200-page file. Prints a Markdown table."""

import http.client
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import large_files
from load_servers import pdfvet_server

from pdfvet import Scanner
from pdfvet.disarm import disarm


def over_http(port: int, route: str, data: bytes) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("POST", route, data)
    if (reply := connection.getresponse()).status != 200 or not reply.read():
        sys.exit(f"{route} answered {reply.status}")
    connection.close()


def over_clamd(port: int, data: bytes) -> None:
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"zINSTREAM\0" + len(data).to_bytes(4) + data + bytes(4))
        if (reply := connection.recv(200)) != b"stream: OK\0":
            sys.exit(f"the clamd protocol answered {reply!r}")


def as_command(folder: str, arguments: str, data: bytes) -> None:
    Path(folder, "in").write_bytes(data)
    subprocess.run([sys.executable, "-m", "pdfvet", *arguments.split()], cwd=folder, check=True, capture_output=True)


def milliseconds(work: Callable[[bytes], object], data: bytes) -> float:
    """The median of as many runs as fit in two seconds, after one to warm up unless that took long."""
    times: list[float] = []
    while sum(times) < 2:
        started = time.perf_counter()
        work(data)
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times[1:] or times)


def main() -> None:
    small, large = large_files.manual(1, 2), large_files.manual(200, 2)
    with (
        tempfile.TemporaryDirectory() as folder,
        Scanner(jobs=1) as scanner,
        pdfvet_server("--jobs", 1, "--clamd-port", 0, "--pdf-only") as server,
    ):
        command, post = partial(partial, as_command, folder), partial(partial, over_http, server.port)
        ways: dict[str, Callable[[bytes], object]] = {
            "`scan`, Python": scanner.scan,
            "`scan`, HTTP": post("/v1/scan"),
            "`scan`, clamd protocol": partial(over_clamd, server.clamd_port),
            "`scan`, command": command("scan in"),
            "`scan` of a mail, Python": lambda data: scanner.scan(mails[data]),
            "`explain`, Python": scanner.explain,
            "`explain`, HTTP": post("/v1/explain"),
            "`explain --html`, command": command("explain in --html out.html"),
            "`disarm`, Python": partial(disarm, scanner=scanner),
            "`disarm`, HTTP": post("/v1/disarm"),
            "`disarm`, command": command("disarm in -o out.pdf --force"),
            "`--flatten`, HTTP": post("/v1/disarm?flatten=true"),
            "`--flatten`, command": command("disarm in -o out.pdf --force --flatten"),
        }
        mails = {data: large_files.mail(data) for data in (small, large)}
        print("| Feature | 1 page, ms | 200 pages, ms |\n|---|---|---|")
        for name, work in ways.items():
            print(f"| {name} | {milliseconds(work, small):,.1f} | {milliseconds(work, large):,.0f} |", flush=True)


if __name__ == "__main__":
    main()
