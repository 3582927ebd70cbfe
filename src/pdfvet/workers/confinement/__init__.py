"""What a worker gives up before it meets its first file. None of it needs root.

Landlock decides which files it can read, and seccomp which system calls it can make. Each is applied if the kernel
grants it.
"""

import ctypes
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# All that a new interpreter takes from its parent's environment. `forget_environment` then drops these too.
NEEDED_TO_START = (
    *("PYTHONHOME", "PYTHONPYCACHEPREFIX", "PYTHONDONTWRITEBYTECODE"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"),
)
_PR_SET_NO_NEW_PRIVS = 38
_ENVIRONMENT_FIELDS = slice(47, 49)  # env_start and env_end in /proc/self/stat, counted after the program's name


@dataclass(frozen=True, slots=True)
class Confinement:
    """What the kernel granted."""

    landlock: int = 0  # the kernel's version of it, or 0. With it a worker reads only code, fonts and its input
    seccomp: bool = False  # with it a worker cannot connect, start a program, write a file, signal or trace

    @property
    def complete(self) -> bool:
        return bool(self.landlock and self.seccomp)

    def __str__(self) -> str:
        files = f"Landlock {self.landlock}" if self.landlock else "no Landlock, so workers can read the user's files"
        calls = "seccomp" if self.seccomp else "no seccomp, so workers can use the network"
        return f"{files}; {calls}"


def confine(library_path: str) -> tuple[Confinement, tuple[str, ...]]:
    """Confine this process for good. Return what was granted, and the folders of Python code that stay readable."""
    if sys.platform != "linux":
        return Confinement(), ()
    from pdfvet.workers.confinement import landlock, readable, seccomp

    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    code, listed = readable.python_code()
    program = seccomp.build_filter()
    version = landlock.restrict(libc, [*code, *readable.system_files(library_path)], listed)
    return Confinement(version, seccomp.install(libc, program)), tuple(code)


def forget_environment() -> None:
    """Empty the environment. A forked worker has its parent's in memory, so the text is overwritten too."""
    if sys.platform == "win32":
        return
    values = list(os.environb.values())
    os.environ.clear()
    for value in values:
        if len(value) > 1:  # Python shares the shorter ones
            ctypes.memset(ctypes.c_char_p(value), 0, len(value))
    with suppress(OSError, ValueError):
        start, end = map(int, Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[_ENVIRONMENT_FIELDS])
        ctypes.CDLL(None).clearenv()
        ctypes.memset(start, 0, end - start)
