"""Spread a batch over a Ray cluster. Each Ray worker runs a Scanner of its own, and so keeps the same limits."""

import logging
import os
import signal
import socket
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from pdfvet.errors import PdfvetError
from pdfvet.jobs import ScanJob
from pdfvet.report import ModelInfo, Report
from pdfvet.scanner import shared_scanner
from pdfvet.settings import MIB, Settings
from pdfvet.workers.remote import RemoteFile, fetch
from pdfvet.workers.sources import Event, Finished, Unreadable

Work = ScanJob | RemoteFile | Unreadable | Finished

LOCAL = "local"
_CHUNK_FILES, _CHUNK_BYTES = 128, 64 * MIB
_CHUNKS_PER_CORE = 4
_RETRIES = 10
_DOWNLOADS = 8


@contextmanager
def connect(address: str, cores: int) -> Iterator[str]:
    """Join a cluster, or start one with so many cores on loopback. Give its address."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == LOCAL:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on every system, this keeps Ray on loopback
    import ray

    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        try:
            if address == LOCAL:
                # Even with the dashboard and statistics off, Ray starts a process that asks cloud metadata services
                # where it is running, and no option prevents that. Looking for TPUs may do the same.
                with patch("ray._private.node.Node.start_api_server"):
                    small = {"num_gpus": 0, "resources": {"TPU": 0}, "object_store_memory": 512 * MIB}
                    cluster = ray.init(LOCAL, num_cpus=cores, include_dashboard=False, **small, **quiet)  # type: ignore[arg-type]
            else:
                _knock(address)
                cluster = ray.init(address, **quiet)
        except Exception as error:
            raise PdfvetError(f"cannot use the Ray cluster {address}: {error}") from error
        signal.signal(signal.SIGTERM, on_terminate)  # Ray puts in its own handler, which would lose results
        yield getattr(cluster, "address_info", {}).get("gcs_address", address)
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """Fail in seconds at a wrong address, where Ray would keep trying for many minutes."""
    place = urlsplit(address if "://" in address else f"//{address}")
    if place.port:
        socket.create_connection((place.hostname, place.port), timeout=5).close()


def run(work: Iterable[Work], settings: Settings, model: ModelInfo) -> Iterator[Event]:
    """Do as `Scanner.run` does, on the connected cluster. Ray gives the chunk of a worker that dies to another."""
    import ray

    scan_chunk = ray.remote(num_cpus=1, max_retries=_RETRIES)(_scan_chunk)
    chunks = _chunks(work)
    window: deque[Any] = deque()
    try:
        while True:
            room = _CHUNKS_PER_CORE * max(1, ray.cluster_resources().get("CPU", 1))
            while len(window) < room and (chunk := next(chunks, None)):
                window.append(scan_chunk.remote(chunk, settings, model))
            if not window:
                return
            while not ray.wait([window[0]], timeout=0.5)[0]:
                yield None
            yield from ray.get(window.popleft())
            yield None
    except ray.exceptions.RayError as error:
        raise PdfvetError(f"the cluster failed: {getattr(error, 'cause', error)}") from None


def _chunks(work: Iterable[Work]) -> Iterator[list[Work]]:
    chunk: list[Work] = []
    size = 0
    for item in work:
        chunk.append(item)
        if isinstance(item, RemoteFile):
            size += item.size
        elif isinstance(item, ScanJob) and isinstance(item.source, bytes):
            size += len(item.source)
        if len(chunk) == _CHUNK_FILES or size >= _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _scan_chunk(chunk: list[Work], settings: Settings, model: ModelInfo) -> list[Report | Finished]:
    scanner = shared_scanner(settings, jobs=1)
    if scanner.model_info != model:
        raise PdfvetError(f"a node has version {scanner.model_info.version} of the model, not {model.version}")
    with ThreadPoolExecutor(_DOWNLOADS) as downloads:
        started = [
            downloads.submit(fetch, item, settings.limits) if isinstance(item, RemoteFile) else item for item in chunk
        ]
        jobs = (item if isinstance(item, tuple) else item.result() for item in started)
        return [event for event in scanner.run(jobs) if event is not None]
