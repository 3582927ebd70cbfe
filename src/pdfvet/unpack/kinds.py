"""Recognise a container by its content."""

import re
from importlib import import_module
from typing import NamedTuple

from pdfvet.unpack.members import Opener


class Kind(NamedTuple):
    name: str
    module: str
    function: str

    @property
    def opener(self) -> Opener:
        opener: Opener = getattr(import_module(f"pdfvet.unpack.{self.module}"), self.function)
        return opener


ZIP = Kind("zip", "zips", "members")
TAR = Kind("tar", "tars", "members")
MAIL = Kind("mail", "mail", "members")
MAILBOX = Kind("mailbox", "mailbox", "members")
COMPOUND = Kind("compound file", "outlook", "compound_members")
_BY_SIGNATURE = {
    rb"PK\x03\x04|PK\x05\x06|PK\x07\x08PK|PK00PK": ZIP,
    rb"7z\xbc\xaf\x27\x1c": Kind("7z", "sevenzip", "members"),
    rb"Rar!\x1a\x07": Kind("rar", "rar", "members"),
    rb"\x1f\x8b\x08|BZh[1-9]1AY&SY|\xfd7zXZ\0": Kind("compressed file", "tars", "decompress"),
    rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": COMPOUND,
    rb"\x78\x9f\x3e\x22": Kind("winmail.dat", "outlook", "tnef_members"),
    rb"MSCF\0{4}|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|!BDN|LZIP\x01|.{7}\*\*ACE\*\*|..-lh\d-": Kind(
        "unsupported", "kinds", "unsupported"
    ),
}
_KINDS = list(_BY_SIGNATURE.values())
_SIGNATURE = re.compile(b"|".join(b"(%s)" % signature for signature in _BY_SIGNATURE), re.DOTALL)
_TAR_MAGIC_AT = 257
_OLD_TAR = re.compile(rb".{100}[0-7 \0]{48} *([0-7]{1,7})[ \0]", re.DOTALL)

# Exports put a byte order mark, blank lines or a line of their own (Apple Mail: a byte count) before the headers.
MAIL_START = re.compile(rb"(?:\xef\xbb\xbf)?(.{1,998}+\n)??[\r\n]{0,16}(?=>?From |[!-9;-~]{1,200}[ \t]{0,9}:)")
HEADERS_END = re.compile(rb"\n\r?\n")
MESSAGE_BREAK = re.compile(rb"\nFrom [^\n]{0,998}\n(?=[!-9;-~]{1,200}:)")
_MAIL_HEADER = re.compile(
    rb"^(from|to|cc|subject|date|received|return-path|delivered-to|message-id|mime-version|content-[a-z-]+)[ \t]*:",
    re.IGNORECASE | re.MULTILINE,
)
_ZIP_END, _ZIP_END_BYTES, _LONGEST_ZIP_COMMENT = b"PK\x05\x06\0\0\0\0", 22, 0xFFFF


def kind_of(data: bytes) -> Kind | None:
    if _is_tar(data):
        return TAR
    if match := _SIGNATURE.match(data):
        return _KINDS[(match.lastindex or 0) - 1]
    if match := MAIL_START.match(data):
        if not match[1] and data.startswith(b"From ", match.end()) and MESSAGE_BREAK.search(data, match.end()):
            return MAILBOX
        end = HEADERS_END.search(data, match.end())
        headers = data[match.end() : end.start() if end else len(data)]
        names = {header[1].lower() for header in _MAIL_HEADER.finditer(headers)}
        if match[1]:  # an HTTP response or a form upload looks the same, but for these
            names -= {b"date", *(name for name in names if name.startswith(b"content-"))}
        if len(names) > 1 or b"content-type" in names:
            return MAIL
    return None


def _is_tar(data: bytes) -> bool:
    if data.startswith((b"ustar\0", b"ustar  \0"), _TAR_MAGIC_AT):
        return True
    old = _OLD_TAR.match(data)  # it has no magic number, but a checksum of its header
    return old is not None and int(old[1], 8) == sum(data[:148] + b" " * 8 + data[156:512])


def zip_span(data: bytes) -> tuple[int, int] | None:
    """Return where a zip begins and ends, if an archiver would find one by looking back from the end of the data."""
    record = data.rfind(_ZIP_END, -_ZIP_END_BYTES - _LONGEST_ZIP_COMMENT)
    if record < 0:
        return None
    size, offset = (int.from_bytes(data[at : at + 4], "little") for at in (record + 12, record + 16))
    end = min(record + _ZIP_END_BYTES + int.from_bytes(data[record + 20 : record + 22], "little"), len(data))
    if 0 < size <= record and data.startswith(b"PK\x01\x02", record - size):
        return max(record - size - offset, 0), end
    is_zip64 = data.startswith(b"PK\x06\x07", max(record - 20, 0))
    return (
        (max(data.find(b"PK\x03\x04"), 0), end) if is_zip64 or (size and not data[end:].strip(b"\0\r\n\t ")) else None
    )


def is_document(data: bytes, kind: Kind) -> bool:
    """Tell a program or an office document, which a PDF scan does not vouch for, from mail or a plain archive."""
    if kind is COMPOUND:
        return "__substg1.0_".encode("utf-16-le") not in data
    marks = (b"[Content_Types].xml", b"META-INF/")
    return kind is ZIP and (not data.startswith(b"PK") or any(mark in data for mark in marks))


def unsupported(*_: object) -> None:
    raise ValueError("pdfvet does not read this kind of archive")
