"""Landlock, as in landlock(7): all access to files is denied, but for reading beneath a list of paths."""

import ctypes
import os
import stat
import struct
from collections.abc import Iterable
from contextlib import suppress

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # on every processor that has wheels
_ASK_VERSION, _RULE_PATH_BENEATH, _ALL_THREADS = 1, 1, 8
_READ_FILE, _READ_DIR = 1 << 2, 1 << 3
_FILE_RIGHTS_SINCE = {1: 13, 2: 14, 3: 15, 5: 16}  # how many there are, from each version on
_TCP_SINCE, _SCOPES_SINCE = 4, 6
_BIND_AND_CONNECT = _SOCKETS_AND_SIGNALS = 0b11


def restrict(libc: ctypes.CDLL, readable: Iterable[str], listed: Iterable[str]) -> int:
    """Return Landlock's version, or 0 if it does not bind this whole process. `listed` folders show only names."""

    def call(*arguments: int | bytes) -> int:
        return int(libc.syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)))

    version = call(_CREATE_RULESET, 0, 0, _ASK_VERSION)
    if version < 1:
        return 0
    rights = max(count for since, count in _FILE_RIGHTS_SINCE.items() if since <= version)
    network = _BIND_AND_CONNECT if version >= _TCP_SINCE else 0
    scopes = _SOCKETS_AND_SIGNALS if version >= _SCOPES_SINCE else 0
    denied = struct.pack("=QQQ", (1 << rights) - 1, network, scopes)
    if (ruleset := call(_CREATE_RULESET, denied, len(denied), 0)) < 0:
        return 0
    for paths, access in ((readable, _READ_FILE | _READ_DIR), (listed, _READ_DIR)):
        for path in paths:
            with suppress(OSError):  # this system has no such path
                place = os.open(path, os.O_PATH)
                allowed = access if stat.S_ISDIR(os.fstat(place).st_mode) else _READ_FILE
                call(_ADD_RULE, ruleset, _RULE_PATH_BENEATH, struct.pack("=Qi", allowed, place), 0)
                os.close(place)
    alone = _is_only_thread()
    whole = call(_RESTRICT_SELF, ruleset, 0 if alone else _ALL_THREADS) == 0
    if not whole and not alone:  # an older kernel binds only the caller
        call(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    return version if whole else 0


def _is_only_thread() -> bool:
    try:
        return len(os.listdir("/proc/self/task")) == 1  # noqa: PTH208
    except OSError:
        return False
