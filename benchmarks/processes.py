"""Time a whole process on chosen cores, and watch its memory. Linux only."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

CORES = sorted(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # the peaks of the process and of its children, added up
    line_times: list[float]  # when each line of output came


def measure(command: Sequence[object], cores: int = 1, *, watch_memory: bool = True) -> Measured:
    peaks: dict[int, int] = {}
    ended = threading.Event()
    os.sched_setaffinity(0, CORES[-cores:])
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    os.sched_setaffinity(0, CORES[:-cores] or CORES)  # the measuring keeps out of the way, if it can
    if watch_memory:
        threading.Thread(target=_watch, args=(process.pid, peaks, ended)).start()
    line_times = [time.perf_counter() for _ in process.stdout or ()]
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    ended.set()
    os.sched_setaffinity(0, CORES)
    return Measured(seconds, usage.ru_utime + usage.ru_stime, sum(peaks.values()), line_times)


def _watch(pid: int, peaks: dict[int, int], ended: threading.Event) -> None:
    while not ended.wait(0.1):
        with suppress(psutil.Error, OSError):
            for each in (pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))):
                if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{each}/status").read_text()):
                    peaks[each] = int(peak[1]) << 10
