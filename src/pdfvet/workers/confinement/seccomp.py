"""A seccomp filter, as in seccomp(2): a system call fails unless system_calls.tsv lists it."""

import ctypes
import errno
import os
import struct
import sys
from pathlib import Path
from typing import NamedTuple


class _Processor(NamedTuple):
    column: int  # in system_calls.tsv
    audit_code: int
    seccomp_call: int


_PROCESSORS = {"x86_64": _Processor(1, 0xC000003E, 317), "aarch64": _Processor(2, 0xC00000B7, 277)}
_PROCESSOR = _PROCESSORS.get(os.uname().machine) if sys.maxsize > 1 << 32 else None

# Instructions of classic BPF, and where the kernel puts a call's details.
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_SET_FILTER, _ALL_THREADS = 1, 1
_FIRST_RECENT_CALL = 424  # told that these don't exist, the C library falls back to older ones: clone3 to clone

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CLONE_THREAD = 0x10000
_IOCTLS = (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)  # TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIO(N)CLEX
_FCNTLS = (0, 1, 2, 3, 4, 1030)  # F_DUPFD, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD_CLOEXEC; F_SETOWN would signal
_PRCTLS = (15, 16, 0x53564D41)  # the names of threads and of memory


class _Condition(NamedTuple):
    """Half of a 64-bit argument must, under a mask, have one of some values."""

    argument: int
    values: tuple[int, ...]
    mask: int = 0xFFFFFFFF
    upper_half: bool = False


def _conditions() -> dict[str, list[_Condition]]:
    itself = (os.getpid(),)
    return {
        "open": [_Condition(1, (0,), _WRITING)],
        "openat": [_Condition(2, (0,), _WRITING)],
        "clone": [_Condition(0, (_CLONE_THREAD,), _CLONE_THREAD)],  # a thread, not a process
        "kill": [_Condition(0, itself)],
        "tgkill": [_Condition(0, itself)],
        "ioctl": [_Condition(1, _IOCTLS)],
        "fcntl": [_Condition(1, _FCNTLS)],
        "prctl": [_Condition(0, _PRCTLS)],
        "prlimit64": [_Condition(2, (0,)), _Condition(2, (0,), upper_half=True)],  # no new limit
    }


def allowed_calls() -> dict[str, int]:
    """Return the numbers of the listed system calls on this processor."""
    lines = Path(__file__).with_name("system_calls.tsv").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if line and not line.startswith("#"))
    return {row[0]: int(row[_PROCESSOR.column]) for row in rows if _PROCESSOR and row[_PROCESSOR.column] != "-"}


def build_filter() -> bytes:
    """Return the filter's program, or nothing on a processor whose calls are not listed."""
    if _PROCESSOR is None:
        return b""
    refuse = _op(_RETURN, _FAIL | errno.EPERM)
    program = [_op(_LOAD, _ARCHITECTURE), _op(_IF_EQUAL, _PROCESSOR.audit_code, yes=1), refuse, _op(_LOAD, _NUMBER)]
    conditions = _conditions()
    for name, number in allowed_calls().items():
        block = []
        for argument, values, mask, upper_half in conditions.get(name, ()):
            block += [_op(_LOAD, _ARGUMENTS + 8 * argument + 4 * upper_half), _op(_AND, mask)]
            block += [_op(_IF_EQUAL, value, yes=len(values) - index) for index, value in enumerate(values)]
            block.append(refuse)
        program += [_op(_IF_EQUAL, number, no=len(block) + 1), *block, _op(_RETURN, _ALLOW)]
    program += [_op(_IF_AT_LEAST, _FIRST_RECENT_CALL, no=1), _op(_RETURN, _FAIL | errno.ENOSYS), refuse]
    return b"".join(program)


def install(libc: ctypes.CDLL, program: bytes) -> bool:
    """Put the filter on every thread. Return whether the kernel took it."""
    if _PROCESSOR is None:
        return False
    buffer = ctypes.create_string_buffer(program)
    description = struct.pack("@HP", len(program) // 8, ctypes.addressof(buffer))
    call = map(ctypes.c_long, (_PROCESSOR.seccomp_call, _SET_FILTER, _ALL_THREADS))
    return bool(libc.syscall(*call, description) == 0)


def _op(code: int, value: int, *, yes: int = 0, no: int = 0) -> bytes:
    """One instruction. `yes` and `no` are how many to skip after a comparison."""
    return struct.pack("=HBBI", code, yes, no, value)
