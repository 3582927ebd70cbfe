"""Things that a worker tries in test_confinement.py, each on a file, process or server that the test has set up."""

import ctypes
import errno
import fcntl
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import NamedTuple


class Targets(NamedTuple):
    folder: Path  # with the files `secret` and `spare`, and the Unix socket `socket`
    port: int  # TCP and UDP, on loopback
    pid: int


def _fork(_):
    if (pid := os.fork()) == 0:
        os._exit(0)
    os.waitpid(pid, 0)


def _connect_unix(targets):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(targets.folder / "socket"))


def _trace(targets):
    libc, seize = ctypes.CDLL(None, use_errno=True), 0x4206
    if libc.ptrace(seize, targets.pid, None, None):
        raise OSError(ctypes.get_errno(), "ptrace")


def _read_in_a_thread(targets):
    read = []
    thread = threading.Thread(target=lambda: read.append(succeeds("read a file", targets)))
    thread.start()
    thread.join()
    if read != [True]:
        raise PermissionError(errno.EACCES, "read")


PROBES = {
    "connect by TCP": lambda it: socket.create_connection(("127.0.0.1", it.port)).close(),
    "send by UDP": lambda it: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", it.port)),
    "connect to a Unix socket": _connect_unix,
    "start a program": lambda _: subprocess.run([sys.executable, "-S", "-c", ""], check=True),
    "fork": _fork,
    "make a file": lambda it: (it.folder / "new").write_text("x"),
    "add to a file": lambda it: (it.folder / "spare").open("a").close(),
    "truncate a file": lambda it: os.truncate(it.folder / "spare", 0),
    "change a file's mode": lambda it: (it.folder / "spare").chmod(0o600),
    "change a file's time": lambda it: os.utime(it.folder / "spare"),
    "link to a file": lambda it: (it.folder / "link").hardlink_to(it.folder / "spare"),
    "make a folder": lambda it: (it.folder / "inner").mkdir(),
    "delete a file": lambda it: (it.folder / "spare").unlink(),
    "read a file": lambda it: (it.folder / "secret").read_text(),
    "read a file in a thread": _read_in_a_thread,
    "list a folder": lambda it: list(it.folder.iterdir()),
    "read a process's environment": lambda it: Path(f"/proc/{it.pid}/environ").read_bytes(),
    "signal a process": lambda it: os.kill(it.pid, signal.SIGCONT),
    "signal through a pidfd": lambda it: signal.pidfd_send_signal(os.pidfd_open(it.pid), signal.SIGCONT),
    "have the kernel signal a process": lambda it: fcntl.fcntl(os.open(os.devnull, 0), fcntl.F_SETOWN, it.pid),
    "change a process's limits": lambda it: resource.prlimit(it.pid, resource.RLIMIT_CORE, (0, 0)),
    "slow a process down": lambda it: os.setpriority(os.PRIO_PROCESS, it.pid, 19),
    "trace a process": _trace,
}


def succeeds(name, targets):
    try:
        PROBES[name](targets)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EACCES, errno.ENOSYS):
            raise
        return False
    return True
