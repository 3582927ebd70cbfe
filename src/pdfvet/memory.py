"""Make glibc's allocator suit a stream of files. With another C library this does nothing."""

import ctypes
import sys

from pdfvet.settings import MIB

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_GLIBC = _LIBC if hasattr(_LIBC, "gnu_get_libc_version") else None


def reuse_freed_memory() -> None:
    """Otherwise every file gets fresh pages from the kernel, which costs more than copying it."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 31 * MIB)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 64 * MIB)


def return_freed_memory() -> None:
    """Hand the allocator's free pages back to the system, where it can do so."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
