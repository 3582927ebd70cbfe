"""Make glibc's allocator suit a stream of uploads. With another C library this does nothing."""

import ctypes
import platform

from pdfvet.settings import MIB

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def reuse_freed_memory() -> None:
    """Otherwise every upload gets fresh pages from the kernel, which costs more than copying it."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 8 * MIB)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 64 * MIB)


def return_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
