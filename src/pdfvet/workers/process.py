"""Starting, hearing and ending one worker process."""

import logging
import os
import pickle
import select
import signal
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Protocol

from pdfvet.workers import worker
from pdfvet.workers.confinement import NEEDED_TO_START, Confinement
from pdfvet.workers.handover import Job, hand_over
from pdfvet.workers.messages import Confined, Logged, Start, Uncached
from pdfvet.workers.replies import Reader

_log = logging.getLogger(__name__)
_READ_BYTES = 1 << 16
_PIPE_BYTES = 1 << 18
_LONGEST_LOG_LINE = 2000
# A fresh interpreter that imports no part of the user's program, which therefore needs no `__main__` guard.
_START = "import sys; sys.path[:] = sys.argv[1:]; from pdfvet.workers.worker import main; main()"


class _Child(Protocol):
    pid: int

    def poll(self) -> int | None: ...
    def wait(self) -> int: ...
    def kill(self) -> None: ...


class _Launch(NamedTuple):
    """A process that waits to be greeted, and this side's ends of its pipes."""

    child: _Child
    jobs: int
    results: int
    channel: socket.socket | None
    their_channel: int | None


_ahead: list[_Launch] = []


def give_head_start() -> None:
    """Fork the first worker now, so that it loads its modules while this process loads its own."""
    if sys.platform == "linux":
        with suppress(OSError):  # the scanner will try again, and say what is wrong
            _ahead.append(_launch(fork=True))


def _launch(*, fork: bool) -> _Launch:
    (their_jobs, jobs), (results, their_results) = os.pipe(), os.pipe()
    # What native libraries print can quote the file, and must not reach a terminal.
    noise = os.dup(2) if os.environ.get("PDFVET_DEBUG") else os.open(os.devnull, os.O_WRONLY)
    channel, kept = None, []
    if sys.platform == "linux":
        channel, their_channel = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        kept.append(their_channel.detach())
    try:
        child = (_Forked if fork else _spawn)((their_jobs, their_results, noise), kept)
    except OSError:
        if channel:
            channel.close()
        kept += [jobs, results]
        raise
    finally:
        for descriptor in (their_jobs, their_results, noise, *kept):
            os.close(descriptor)
    return _Launch(child, jobs, results, channel, next(iter(kept), None))


class WorkerProcess:
    """A spawned worker dies with the thread that started it, so that thread must outlive it."""

    def __init__(self, start: Start, *, fork: bool) -> None:
        launch = _ahead.pop() if fork and _ahead else _launch(fork=fork)
        self._child, jobs, self._results, self._channel, their_channel = launch
        self._jobs: BinaryIO = os.fdopen(jobs, "wb")
        self._reader = Reader(start.settings.limits.memory_bytes, start.modules)
        self._confined: Confined | None = None
        self.is_heard_out = True  # the last `receive` left nothing in the pipe
        self._compiled: set[str] = set()
        self._start = start._replace(channel=their_channel if start.settings.confine else None)
        self.pid = self._child.pid
        self.roomy = _widen(self._results) and _widen(jobs)  # whether results can be left to pile up unread

    @property
    def confinement(self) -> Confinement:
        return self._confined.granted if self._confined else Confinement()

    def greet(self) -> None:
        self._send(self._start)

    def send(self, jobs: list[Job]) -> int:
        """Send a batch, or as much of its start as can be. Return how many jobs that was."""
        if self._channel and self._start.settings.confine:
            jobs = hand_over(jobs, self._channel)
        self._send(jobs)
        return len(jobs)

    def receive(self, seconds: float | None = None) -> list[Any] | None:
        """Wait for the worker to speak, and return any whole messages about jobs, or None if it has died.

        Only a `roomy` process can be given the most `seconds` to wait.
        """
        self.is_heard_out = True
        if seconds is not None:
            poll = select.poll()
            poll.register(self._results, select.POLLIN)
            if not poll.poll(seconds * 1000):
                return []
        if not (chunk := os.read(self._results, _READ_BYTES)):
            return None
        self.is_heard_out = len(chunk) < _READ_BYTES
        return [message for message in self._reader.feed(chunk) if not self._take_aside(message)]

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def cpu_seconds(self) -> float:
        """Return the CPU time of all the worker's threads, or 0 once it is gone."""
        if sys.platform == "linux":
            with suppress(OSError):
                return time.clock_gettime(~self.pid << 3 | 2)  # as clock_getcpuclockid(3) names a process's clock
        import psutil

        try:
            return float(sum(psutil.Process(self.pid).cpu_times()[:2]))
        except psutil.Error:
            return 0

    def resident_bytes(self) -> int:
        import psutil

        try:
            return int(psutil.Process(self.pid).memory_info().rss)
        except psutil.Error:
            return 0

    def kill(self) -> None:
        self._child.kill()

    def end(self) -> str:
        """Reap the worker, and say how it ended."""
        self.kill()
        code = self._child.wait()
        self._close_pipes()
        return (signal.strsignal(-code) or f"signal {-code}").lower() if code < 0 else f"exit code {code}"

    def _send(self, message: object) -> None:
        pickle.dump(message, self._jobs, pickle.HIGHEST_PROTOCOL)
        self._jobs.flush()

    def _take_aside(self, message: object) -> bool:
        """Deal with a message that is about the worker itself."""
        if isinstance(message, Logged):
            text = message.text[:_LONGEST_LOG_LINE]
            _log.debug("worker %d: %s", self.pid, text if text.isprintable() else repr(text)[1:-1])
        elif isinstance(message, Confined) and not self._confined:
            self._confined = message
            _log.debug("worker %d is ready. Confinement: %s", self.pid, message.granted)
        elif isinstance(message, Uncached) and self._confined:
            self._compile(Path(message.path).resolve(), self._confined.code)
        else:
            return False
        return True

    def _compile(self, source: Path, code: Sequence[str]) -> None:
        """Only installed code, so that a worker cannot have files made anywhere else."""
        installed = source.suffix == ".py" and any(map(source.is_relative_to, code))
        if installed and str(source) not in self._compiled and os.access(source.parent, os.W_OK):
            import py_compile

            self._compiled.add(str(source))
            with suppress(OSError):
                py_compile.compile(str(source), quiet=2)

    def _close_pipes(self) -> None:
        if self._channel:
            self._channel.close()
        results, self._results = self._results, -1
        for close in (self._jobs.close, lambda: os.close(results)):
            with suppress(OSError):
                close()


def _spawn(streams: Sequence[int], kept: Sequence[int]) -> _Child:
    import subprocess

    # On Windows, a virtual environment's Python is only a launcher, whose memory says nothing of the worker's.
    python = getattr(sys, "_base_executable", sys.executable) if sys.platform == "win32" else sys.executable
    command = [python, "-P", "-c", _START, *(str(folder) for folder in sys.path)]
    needed = {name: os.environ[name] for name in NEEDED_TO_START if name in os.environ}
    stdin, stdout, stderr = streams
    return subprocess.Popen(
        command,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        pass_fds=kept,
        env=None if sys.platform == "win32" else needed,
        start_new_session=True,
    )


class _Forked:
    """A copy of this process, which saves starting Python again. Only safe before any thread has started."""

    def __init__(self, streams: Sequence[int], kept: Sequence[int]) -> None:
        self._code: int | None = None
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.setsid()
                for number, descriptor in enumerate([os.dup(stream) for stream in streams]):
                    os.dup2(descriptor, number)
                for below, above in pairwise([2, *sorted(kept), os.sysconf("SC_OPEN_MAX")]):
                    os.closerange(below + 1, above)
                worker.main()
            finally:
                os._exit(1)

    def poll(self, options: int = getattr(os, "WNOHANG", 0)) -> int | None:
        if self._code is None:
            try:
                pid, status = os.waitpid(self.pid, options)
            except ChildProcessError:  # SIGCHLD is ignored, so the system has reaped it
                pid, status = self.pid, 0
            self._code = os.waitstatus_to_exitcode(status) if pid else None
        return self._code

    def wait(self) -> int:
        return self.poll(0) or 0

    def kill(self) -> None:
        if self._code is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


def _widen(pipe: int) -> bool:
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            return bool(fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES))
    return False
