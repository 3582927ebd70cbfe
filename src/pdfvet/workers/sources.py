"""Paths, folders, pipes and streams to jobs."""

import os
import select
import stat
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from pdfvet.jobs import ScanJob
from pdfvet.report import Report, Unread
from pdfvet.settings import Limits
from pdfvet.unpack.extensions import called_pdf

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO

_CHUNK = 1 << 20
_OWN_DESCRIPTORS = ("/dev/stdin", "/dev/fd/", "/proc/self/")  # these would mean something else in a worker


class Unreadable(NamedTuple):
    """An input that gets its report without a worker."""

    name: str
    cause: Unread
    reason: str
    size: int | None = None

    @classmethod
    def of(cls, name: str, error: OSError | ValueError) -> "Unreadable":
        return cls(name, Unread.IO, f"It could not be read: {getattr(error, 'strerror', None) or error}.")

    @classmethod
    def too_large(cls, name: str, limits: Limits, size: int | None = None) -> "Unreadable":
        return cls(name, Unread.LIMIT, f"It is larger than the limit of {limits.file_bytes:,} bytes.", size)


class Finished(NamedTuple):
    """The end of one input. One with no reports holds no PDF, and counts as skipped."""

    path: str
    reports: int = 0


# What a batch yields: an input's reports, then its end, and None before any wait.
Event = Report | Finished | None


def job_for(source: Source, name: str | None, limits: Limits) -> ScanJob | Unreadable:
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        return _path_job(path, name or path, limits)
    if isinstance(source, bytes | bytearray | memoryview):
        return _data_job(bytes(source), name or "-", limits)
    own_name = getattr(source, "name", None)
    name = name or (own_name if isinstance(own_name, str) and own_name != "<stdin>" else "-")
    try:
        return _data_job(_read_and_rewind(source, limits), name, limits)
    except OSError as error:
        return Unreadable.of(name, error)


def jobs_for(source: Source, limits: Limits) -> Iterator[ScanJob | Unreadable | Finished]:
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112
        yield from walk(os.fspath(source))
    else:
        yield job_for(source, None, limits)


def walk(folder: str) -> Iterator[ScanJob | Unreadable | Finished]:
    """Go through a folder in the order of names. Links to files are followed, and links to folders are not."""
    levels = [_entries(folder)]
    while levels:
        for entry in levels[-1]:
            if isinstance(entry, str):
                levels.append(_entries(entry))
                break
            yield entry
        else:
            levels.pop()


def _entries(folder: str) -> Iterator[ScanJob | Unreadable | Finished | str]:
    """Yield what is in one folder, its subfolders as paths. This is a hot path, and pathlib is too slow for it."""
    names, subfolders, special = [], set(), set()
    try:
        absolute = os.path.join(_absolute(folder), "")  # noqa: PTH118
        with os.scandir(folder) as entries:
            for entry in entries:
                names.append(entry.name)
                if entry.is_dir(follow_symlinks=False):
                    subfolders.add(entry.name)
                elif not entry.is_file(follow_symlinks=False) and not os.path.isfile(entry):  # noqa: PTH113
                    special.add(entry.name)
    except OSError as error:
        yield Unreadable.of(folder, error)
    if not names:
        return
    names.sort(reverse=True)
    prefix = os.path.join(folder, "")  # noqa: PTH118
    while names:
        name = names.pop()
        if name in subfolders:
            yield prefix + name
        elif name in special and not called_pdf(name):
            yield Finished(prefix + name)
        else:
            yield ScanJob(prefix + name, absolute + name, named=False)


def _absolute(path: str) -> str:
    # Not abspath, which would resolve ".." without regard to links.
    return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)  # noqa: PTH109, PTH117, PTH118


def _path_job(path: str, name: str, limits: Limits) -> ScanJob | Unreadable:
    try:
        mode = os.stat(path).st_mode  # noqa: PTH116
        if not stat.S_ISFIFO(mode) and not path.startswith(_OWN_DESCRIPTORS):
            return ScanJob(name, _absolute(path))
        with open(path, "rb", buffering=0, opener=open_without_waiting) as pipe:
            return _data_job(_read(pipe, limits, wait=True), name, limits)
    except (OSError, ValueError) as error:
        return Unreadable.of(name, error)


def open_input(job: ScanJob) -> BinaryIO:
    """In a worker: open the file that a job names."""
    if isinstance(job.opened, OSError):
        raise job.opened
    if job.opened is None:
        return open(job.source, "rb", buffering=0, opener=open_without_waiting)
    return open(job.opened, "rb", buffering=0, closefd=False)


def open_without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe would otherwise block until someone writes to it."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _read_and_rewind(stream: BinaryIO, limits: Limits) -> bytes:
    """Leave a stream where it stood, if it can seek, so that the caller can still store the upload."""
    start = stream.tell() if getattr(stream, "seekable", bool)() else None
    data = _read(stream, limits)
    if start is not None:
        stream.seek(start)
    return data


def _read(stream: BinaryIO, limits: Limits, *, wait: bool = False) -> bytes:
    """Read to the end, or to just past the size limit."""
    chunks, size = [], 0
    while size <= limits.file_bytes:
        if wait and not select.select([stream], [], [], limits.seconds)[0]:
            raise TimeoutError(f"the pipe was silent for {limits.seconds:g} seconds")
        chunk = stream.read(_CHUNK)
        if isinstance(chunk, str):
            raise TypeError("the stream must be opened in binary mode")
        if not chunk:
            break
        chunks.append(chunk)
        size += len(chunk)
    return b"".join(chunks)


def _data_job(data: bytes, name: str, limits: Limits) -> ScanJob | Unreadable:
    return Unreadable.too_large(name, limits) if len(data) > limits.file_bytes else ScanJob(name, data)
