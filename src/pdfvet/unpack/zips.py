"""Zip files, plain or locked with ZipCrypto or AES."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import pyzipper
from pyzipper.zipfile import ZipInfo

from pdfvet.limits import Budget
from pdfvet.report import Unread
from pdfvet.unpack.members import Keyring, Member, Role, UnreadError, WrongPasswordError, read_within

_ENCRYPTED = 1
_PACKAGE_MARKS = frozenset({"[Content_Types].xml", "mimetype"})  # of Office, OpenDocument and EPUB files
_LOCAL_HEADER = struct.Struct("<26xHH")
# The format does not say how a password is encoded, so archivers use their system's code page.
_PASSWORD_ENCODINGS = ("utf-8", "cp437", "cp1252", "cp866", "cp932", "gbk")


def members(data: bytes, budget: Budget, keyring: Keyring) -> Iterator[Member]:
    with pyzipper.AESZipFile(io.BytesIO(data)) as archive:
        spans = []
        role: Role = "file" if _PACKAGE_MARKS.isdisjoint(archive.namelist()) else "part"
        for entry in archive.infolist():
            spans.append(_span(data, entry))
            if entry.compress_size or not entry.filename.endswith("/"):
                yield Member(entry.filename, partial(_read, archive, entry, budget, keyring), spans[-1], role=role)
    if data.startswith(b"PK"):
        yield from _unlisted(data, spans)


def _span(data: bytes, entry: ZipInfo) -> tuple[int, int]:
    start = max(0, entry.header_offset)
    with suppress(struct.error, OverflowError):
        start += _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack_from(data, start))
    return start, start + entry.compress_size


def _unlisted(data: bytes, spans: list[tuple[int, int]]) -> Iterator[Member]:
    """Yield entries that the directory leaves out, as when two zips are joined. Some archivers show just those."""
    position = 0
    for start, end in [*sorted(spans), (len(data), 0)]:
        first, own = data.find(b"PK\x03\x04", position, start), data.rfind(b"PK\x03\x04", position, start)
        if first >= 0 and (first < own or not end):
            yield Member.of(f"(unlisted at {first})", data[first : own if end else start])
        position = max(position, end)


def _read(archive: pyzipper.AESZipFile, entry: ZipInfo, budget: Budget, keyring: Keyring) -> bytes:
    budget.check_size(entry.file_size)
    if entry.flag_bits & _ENCRYPTED:
        return keyring.unlock(partial(_decrypt, archive, entry, budget))
    # Archivers extract a member in spite of its checksum, so all of it must be read before that is checked.
    checksum = entry.CRC
    del entry.CRC
    with archive.open(entry) as stream:
        content = read_within(budget, stream)
    if zlib.crc32(content) != checksum:
        raise UnreadError(Unread.DAMAGED, "It does not match its checksum in the archive.", content)
    return content


def _decrypt(archive: pyzipper.AESZipFile, entry: ZipInfo, budget: Budget, password: str) -> bytes:
    for key in dict.fromkeys(password.encode(encoding, "replace") for encoding in _PASSWORD_ENCODINGS):
        try:
            with archive.open(entry, pwd=key) as stream:
                return read_within(budget, stream)
        except NotImplementedError:
            raise
        except RuntimeError:
            continue
        except UnreadError as error:
            # One wrong password in 256 passes ZipCrypto's check, and then gives garbage.
            if error.cause is not Unread.DAMAGED:
                raise
    raise WrongPasswordError
