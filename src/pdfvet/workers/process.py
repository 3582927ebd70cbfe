"""Starting, hearing and ending one worker process."""

import os
import pickle
import signal
import sys
from contextlib import suppress
from typing import Any, BinaryIO, Protocol

from pdfvet.workers import worker
from pdfvet.workers.messages import take_messages

_READ_BYTES = 1 << 16
_PIPE_BYTES = 1 << 18
# A fresh interpreter that imports no part of the user's program, which therefore needs no `__main__` guard.
_START = "import sys; sys.path[:] = sys.argv[1:]; from pdfvet.workers.worker import main; main()"


class _Child(Protocol):
    pid: int

    def poll(self) -> int | None: ...
    def wait(self) -> int: ...
    def kill(self) -> None: ...


class WorkerProcess:
    """A spawned worker dies with the thread that started it, so that thread must outlive it."""

    def __init__(self, *, fork: bool) -> None:
        (their_jobs, jobs), (self._results, their_results) = os.pipe(), os.pipe()
        self._jobs: BinaryIO = os.fdopen(jobs, "wb")
        self._received = bytearray()
        # What native libraries print can quote the file, and must not reach a terminal.
        noise = os.dup(2) if os.environ.get("PDFVET_DEBUG") else os.open(os.devnull, os.O_WRONLY)
        try:
            self._child: _Child = (_Forked if fork else _spawn)(their_jobs, their_results, noise)
        except OSError:
            self._close_pipes()
            raise
        finally:
            for descriptor in (their_jobs, their_results, noise):
                os.close(descriptor)
        self.pid = self._child.pid
        self.roomy = _widen(self._results) and _widen(jobs)  # whether results can be left to pile up unread

    def send(self, message: object) -> None:
        pickle.dump(message, self._jobs, pickle.HIGHEST_PROTOCOL)
        self._jobs.flush()

    def receive(self) -> list[Any]:
        """Wait for at least one message. None at all means that the worker has died."""
        while chunk := os.read(self._results, _READ_BYTES):
            self._received += chunk
            if messages := take_messages(self._received):
                return messages
        return []

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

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

    def _close_pipes(self) -> None:
        results, self._results = self._results, -1
        for close in (self._jobs.close, lambda: os.close(results)):
            with suppress(OSError):
                close()


def _spawn(stdin: int, stdout: int, stderr: int) -> _Child:
    import subprocess

    # On Windows, a virtual environment's Python is only a launcher, whose memory says nothing of the worker's.
    python = getattr(sys, "_base_executable", sys.executable) if sys.platform == "win32" else sys.executable
    command = [python, "-P", "-c", _START, *(str(folder) for folder in sys.path)]
    return subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True)


class _Forked:
    """A copy of this process, which saves starting Python again. Only safe before any thread has started."""

    def __init__(self, *streams: int) -> None:
        self._code: int | None = None
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.setsid()
                for number, descriptor in enumerate([os.dup(stream) for stream in streams]):
                    os.dup2(descriptor, number)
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
