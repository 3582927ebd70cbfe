"""The files inside an attachment: an archive, an Office document or a mail."""

import io
import re
from collections.abc import Callable, Iterator
from typing import IO

from pdfvet.document.budget import Budget

_CHUNK = 1 << 20


class BrokenError(Exception):
    """The container is damaged."""


def members(kind: str, name: str, data: bytes, budget: Budget) -> Iterator[tuple[str, bytes | None]]:
    """Yield each member's name and content, which is None where it is locked."""
    if kind not in _OPENERS:
        return
    import lzma
    import struct
    import tarfile
    import zipfile
    import zlib

    faults = (OSError, EOFError, ValueError, IndexError, struct.error, zlib.error, lzma.LZMAError)
    try:
        for member_name, stream in _OPENERS[kind](name, io.BytesIO(data)):
            budget.members -= 1
            if budget.members < 0:
                raise budget.exceeded("members")
            yield member_name, None if stream is None else _read(stream, budget)
    except (*faults, zipfile.BadZipFile, tarfile.TarError, NotImplementedError, OverflowError) as error:
        raise BrokenError from error


def _read(stream: IO[bytes], budget: Budget) -> bytes:
    chunks = []
    while chunk := stream.read(_CHUNK):
        budget.check_time()
        budget.decoded_bytes = max(budget.decoded_bytes - len(chunk), 0)
        if not budget.decoded_bytes:
            raise budget.exceeded("decoded_bytes")
        chunks.append(chunk)
    return b"".join(chunks)


Members = Iterator[tuple[str, IO[bytes] | None]]


def _zip(_name: str, source: IO[bytes]) -> Members:
    import zipfile

    with zipfile.ZipFile(source) as archive:
        for entry in archive.infolist():
            readable = not entry.flag_bits & 1 and entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            if not entry.is_dir():
                yield entry.filename, archive.open(entry) if readable else None


def _tar(_name: str, source: IO[bytes]) -> Members:
    import tarfile

    with tarfile.open(fileobj=source, mode="r:") as archive:
        yield from ((entry.name, archive.extractfile(entry)) for entry in archive if entry.isfile())


def _compressed(module: str) -> "Opener":
    def opener(name: str, source: IO[bytes]) -> Members:
        from importlib import import_module

        yield re.sub(r"(?i)\.(gz|xz|bz2)$", "", name), import_module(module).open(source)

    return opener


def _mail(_name: str, source: IO[bytes]) -> Members:
    from email import message_from_binary_file

    for part in message_from_binary_file(source).walk():
        is_body = part.get_content_maintype() == "text" and not part.get_filename()
        if not is_body and isinstance(content := part.get_payload(decode=True), bytes):
            yield part.get_filename() or "part", io.BytesIO(content)


def _ole(_name: str, source: IO[bytes]) -> Members:
    import olefile

    with olefile.OleFileIO(source) as storage:
        yield from (("/".join(path), storage.openstream(path)) for path in storage.listdir())


Opener = Callable[[str, IO[bytes]], Members]
_OPENERS: dict[str, Opener] = {
    "zip": _zip,
    "tar": _tar,
    "gzip": _compressed("gzip"),
    "xz": _compressed("lzma"),
    "bzip2": _compressed("bz2"),
    "mail": _mail,
    "ole": _ole,
}
