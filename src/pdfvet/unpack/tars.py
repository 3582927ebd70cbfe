"""Tar files, and single files compressed with gzip, bzip2 or xz."""

import bz2
import gzip
import io
import lzma
import tarfile
from collections.abc import Iterator
from functools import partial
from typing import Any

from pdfvet.limits import Budget
from pdfvet.report import Unread
from pdfvet.unpack.members import Keyring, Member, UnreadError, read_within

_DECOMPRESSORS: dict[int, Any] = {0x1F: gzip.open, ord("B"): bz2.open, 0xFD: lzma.open}


def decompress(data: bytes, budget: Budget, _: Keyring) -> Iterator[Member]:
    yield Member("", lambda: read_within(budget, _DECOMPRESSORS[data[0]](io.BytesIO(data))))


def members(data: bytes, budget: Budget, _: Keyring) -> Iterator[Member]:
    """Yield the files of a tar archive."""
    end = 0
    # Without ignore_zeros, the library stops in silence at an empty or damaged header.
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:", ignore_zeros=True, encoding="utf-8") as archive:
        skipped = False
        for entry in archive:
            skipped |= _holds_data(data, end, entry.offset)
            end = archive.offset
            if entry.isreg() or (entry.size and entry.type not in tarfile.SUPPORTED_TYPES):
                span = entry.offset_data, entry.offset_data + entry.size
                yield Member(entry.name.removeprefix("./"), partial(_read, data, archive, entry, budget), span)
    if skipped or _holds_data(data, end, len(data)):
        raise UnreadError(Unread.DAMAGED, "A part of the archive belongs to none of its members.")


def _holds_data(data: bytes, start: int, end: int) -> bool:
    # `git archive` begins with a global header, which the library reads but does not list.
    is_global = data.startswith(tarfile.XGLTYPE, start + 156)
    return end > start and not is_global and data.count(0, start, end) < end - start


def _read(data: bytes, archive: tarfile.TarFile, entry: tarfile.TarInfo, budget: Budget) -> bytes:
    if entry.issparse():
        budget.check_size(entry.size)
        return read_within(budget, archive.extractfile(entry))  # type: ignore[arg-type]
    content = data[entry.offset_data : entry.offset_data + entry.size]
    if len(content) < entry.size:
        raise UnreadError(Unread.DAMAGED, "The archive ends in the middle of it.", content)
    return content
