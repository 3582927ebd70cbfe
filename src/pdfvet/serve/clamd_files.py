"""The files that a clamd client names by a path or passes as a descriptor. All that may block runs in a thread."""

import asyncio
import os
import stat
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from pdfvet.errors import PdfvetError
from pdfvet.serve.admission import Upload
from pdfvet.settings import MIB

_PIECE_BYTES = 4 * MIB
_READING = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOCTTY", 0)


class NotListedError(PdfvetError):
    """A path lies outside the folders that clients may name."""


def resolve(named: str, folders: Sequence[Path] | None) -> Path:
    """Return a path without its links. Unless `folders` is None, it must lie under one of them."""
    if "\0" in named or not Path(named).is_absolute():
        raise OSError("A full path is required")
    path = Path(os.path.realpath(named))
    if folders is not None and not any(path.is_relative_to(os.path.realpath(folder)) for folder in folders):
        raise NotListedError
    return path


def files_under(path: Path) -> Iterator[Path]:
    """Yield a file, or the regular files at every depth of a folder. As in clamd, links in it are passed over."""
    pending = [path]
    while pending:
        path = pending.pop()
        try:
            with os.scandir(path) as entries:
                kept = (each for each in entries if not each.is_symlink() and (each.is_file() or each.is_dir()))
                pending += sorted((Path(each) for each in kept), reverse=True)
        except OSError:
            yield path  # a file, or a folder whose fault shows when it is opened


def open_resolved(path: Path) -> int:
    """Open a path that `resolve` has passed. No link is followed, so none that was slipped in since can lead away."""
    if os.open not in os.supports_dir_fd:
        return os.open(path, _READING | getattr(os, "O_BINARY", 0))
    step = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
    folder = os.open(path.anchor, step)
    try:
        for name in path.parts[1:-1]:
            inner = os.open(name, step, dir_fd=folder)
            os.close(folder)
            folder = inner
        _check_regular(os.stat(path.name, dir_fd=folder, follow_symlinks=False))  # opening a device can set it off
        return os.open(path.name, _READING | os.O_NOFOLLOW, dir_fd=folder)
    finally:
        os.close(folder)


async def read_into(upload: Upload, descriptor: int) -> None:
    """Read a whole file from its start, wherever the descriptor stands."""
    size = _check_regular(await asyncio.to_thread(os.fstat, descriptor))
    upload.expect(size)
    read = partial(os.pread, descriptor) if hasattr(os, "pread") else lambda count, _: os.read(descriptor, count)
    while upload.size < size:
        await upload.wait_for_room()
        if not (piece := await asyncio.to_thread(read, min(size - upload.size, _PIECE_BYTES), upload.size)):
            break
        upload.add(piece)


def _check_regular(status: os.stat_result) -> int:
    if not stat.S_ISREG(status.st_mode):
        raise OSError("Not a regular file")
    return status.st_size
