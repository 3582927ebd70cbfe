"""Zip files, plain or locked with ZipCrypto or AES."""

import copy
import io
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import inflate64
import pyzipper
from pyzipper.zipfile import ZipInfo

from pdfvet.limits import Budget
from pdfvet.report import Unread
from pdfvet.unpack.kinds import zip_span
from pdfvet.unpack.members import Keyring, Member, Role, UnreadError, WrongPasswordError, read_within

_ENCRYPTED, _IN_UTF_8 = 1, 0x800
_PACKAGE_MARKS = frozenset({"[Content_Types].xml", "mimetype"})  # of Office, OpenDocument and EPUB files
_LOCAL_HEADER = struct.Struct("<4s2xHH8xIIHH")
_STORED, _DEFLATED, _DEFLATED_64, _AES = 0, 8, 9, 99
_UNKNOWN_SIZES = (0, 0xFFFFFFFF)  # where it follows the data, or stands in the Zip64 field
_UNICODE_PATH = 0x7075  # APPNOTE 4.6.9
_PIECE = 1024  # of Deflate64, whose library has no bound on its output: this can grow to 20 MB
# The format does not say how a password is encoded, so archivers use their system's code page.
_PASSWORD_ENCODINGS = ("utf-8", "cp437", "cp1252", "cp866", "cp932", "gbk")


class _Local(NamedTuple):
    """The header before a member's data. Some archivers follow it, and others the directory."""

    method: int
    size: int  # as stored
    names: list[str]
    start: int  # of the data

    @classmethod
    def of(cls, data: bytes, entry: ZipInfo) -> "_Local":
        at = max(0, entry.header_offset)
        if not data.startswith(b"PK\x03\x04", at) or at + _LOCAL_HEADER.size > len(data):
            return cls(-1, 0, [], min(at, len(data)))
        _, flags, method, size, _, name_bytes, extra_bytes = _LOCAL_HEADER.unpack_from(data, at)
        extra = at + _LOCAL_HEADER.size + name_bytes
        name = data[extra - name_bytes : extra].decode("utf-8" if flags & _IN_UTF_8 else "cp437", "replace")
        return cls(method, size, [name, *_unicode_paths(data[extra : extra + extra_bytes])], extra + extra_bytes)


def members(data: bytes, budget: Budget, keyring: Keyring) -> Iterator[Member]:
    """Yield the files of a zip archive."""
    # The library looks only so far back for the directory.
    span = zip_span(data, anywhere=True)
    with pyzipper.AESZipFile(io.BytesIO(data[: span[1]] if span else data)) as archive:
        spans = []
        role: Role = "file" if _PACKAGE_MARKS.isdisjoint(archive.namelist()) else "part"
        for entry in archive.infolist():
            local = _Local.of(data, entry)
            spans.append((local.start, local.start + entry.compress_size))
            names = dict.fromkeys([entry.filename, entry.orig_filename, *_unicode_paths(entry.extra), *local.names])
            if entry.compress_size or local.size not in _UNKNOWN_SIZES or not entry.filename.endswith("/"):
                read = partial(_read, data, archive, entry, local, budget, keyring)
                yield Member(entry.filename, read, spans[-1], role=role, aliases=tuple(names)[1:])
    if not data.startswith(b"MZ"):  # a program that unpacks itself has the signatures in its code
        yield from _unlisted(data, spans)


def _unicode_paths(extra: bytes) -> Iterator[str]:
    position = 0
    while position + 4 <= len(extra):
        kind, size = struct.unpack_from("<HH", extra, position)
        if kind == _UNICODE_PATH:
            yield extra[position + 9 : position + 4 + size].decode(errors="replace")
        position += 4 + size


def _unlisted(data: bytes, spans: list[tuple[int, int]]) -> Iterator[Member]:
    """Yield entries that the directory leaves out, as when two zips are joined. Some archivers show just those."""
    position = 0
    for start, end in [*sorted(spans), (len(data), 0)]:
        first, own = data.find(b"PK\x03\x04", position, start), data.rfind(b"PK\x03\x04", position, start)
        if first >= 0 and (first < own or not end):
            yield Member.of(f"(unlisted at {first})", data[first : own if end else start])
        position = max(position, end)


def _read(data: bytes, archive: Any, entry: ZipInfo, local: _Local, budget: Budget, keyring: Keyring) -> bytes:
    budget.check_size(entry.file_size)
    if local.method < 0:
        raise UnreadError(Unread.DAMAGED, "The archive's directory points at no member.")
    agrees = local.size in (*_UNKNOWN_SIZES, entry.compress_size) and local.method in (entry.compress_type, _AES)
    if not agrees:
        budget.record(Unread.DAMAGED, "The archive's directory and the member's own header disagree.")
    if entry.flag_bits & _ENCRYPTED:
        return keyring.unlock(partial(_decrypt, archive, entry, budget))
    # Archivers extract a member in spite of its checksum and sizes, so all of it is read before those are checked.
    if local.method in (_DEFLATED, _DEFLATED_64):
        content = read_within(budget, _Inflating(memoryview(data)[local.start :], local.method, entry.compress_size))
    elif local.method == _STORED:
        size = entry.compress_size if agrees else max(entry.compress_size, local.size)
        content = read_within(budget, io.BytesIO(data[local.start : local.start + size]))
    else:
        content = _through_library(archive, entry, budget)
    return _checked(content, entry)


def _checked(content: bytes, entry: ZipInfo) -> bytes:
    if zlib.crc32(content) != entry.CRC:
        raise UnreadError(Unread.DAMAGED, "It does not match its checksum in the archive.", content)
    return content


class _Inflating:
    """Compressed data, read to where it says that it ends."""

    def __init__(self, data: memoryview, method: int, declared: int) -> None:
        self._data = data if declared or not bytes(data[:2]).startswith(b"PK") else data[:0]  # an empty member
        self._inflater: Any = zlib.decompressobj(-15) if method == _DEFLATED else inflate64.Inflater()
        self._piece, step = (16 * _PIECE, "decompress") if method == _DEFLATED else (_PIECE, "inflate")
        self._inflate = getattr(self._inflater, step)

    def read1(self, _size: int, /) -> bytes:
        while self._data and not self._inflater.eof:
            piece, self._data = self._data[: self._piece], self._data[self._piece :]
            if output := self._inflate(bytes(piece)):
                return bytes(output)
        return b""


def _through_library(archive: Any, entry: ZipInfo, budget: Budget, key: bytes | None = None) -> bytes:
    """Read a member with no regard to its checksum. The library lacks Deflate64, so of that it only decrypts."""
    plain = copy.copy(entry)
    if entry.compress_type == _DEFLATED_64:
        plain.compress_type, plain.file_size = _STORED, entry.compress_size
    with archive.open(plain, pwd=key) as stream:
        stream._expected_crc = None
        content = read_within(budget, stream)
    if entry.compress_type == _DEFLATED_64:
        return read_within(budget, _Inflating(memoryview(content), _DEFLATED_64, len(content)))
    return content


def _decrypt(archive: Any, entry: ZipInfo, budget: Budget, password: str) -> bytes:
    for key in dict.fromkeys(password.encode(encoding, "replace") for encoding in _PASSWORD_ENCODINGS):
        try:
            if entry.compress_type == _DEFLATED_64:
                content = _through_library(archive, entry, budget, key)
                return _checked(content, entry) if entry.CRC else content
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
