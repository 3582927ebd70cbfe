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
SEVEN_ZIP = Kind("7z", "sevenzip", "members")
RAR = Kind("rar", "rar", "members")
ENVELOPE = Kind("envelope", "envelopes", "members")
SEALED = Kind("envelope", "envelopes", "sealed")
CALENDAR = Kind("calendar", "embedded", "calendar_members")
XML = Kind("xml", "embedded", "xml_members")
RTF = Kind("rtf", "embedded", "rtf_members")
UNSUPPORTED = Kind("unsupported", "kinds", "unsupported")
_UNSUPPORTED_SIGNATURES = (
    *(rb"MSCF\0{4}", rb"ISc\(", rb"MSWIM\0", rb"SZDD\x88", rb"KWAJ\x88", rb"!BDN"),  # cabinets, WIM and .pst
    *(rb"\x28\xb5\x2f\xfd", rb"\x04\x22\x4d\x18", rb"LZIP\x01", rb"\x89LZO\0", rb"\x1f\x9d[\x89-\x90]"),  # zstd to .Z
    *(rb"\x5d\0\0[\x01-\xff]?\0{1,2}(?:\xff{8}|.{4}\0{4})\0", rb"7kSt", rb"zPQ[\1\2]"),  # lzma and zpaq
    *(rb"\x60\xea.[\0-\x0a]", rb".{7}\*\*ACE\*\*", rb"..-l[hz][\dds]-", rb"ZOO \d", rb"ALZ\x01", rb"EGGA\0"),  # ARJ on
    *(rb"07070[127][0-9A-Fa-f]{70}", rb"xar!\0", rb"!<arch>\n", rb"\xed\xab\xee\xdb", rb"hsqs"),  # cpio to SquashFS
    *(rb"SIT!\0", rb"StuffIt[ !]", rb"\(This file must be converted with BinHex"),
)
# RFC 5652: a sequence that begins with the id of a content type. It may be in base64, with or without armour.
_ENVELOPE_SIGNATURE = (
    rb"\x30(?:[\0-\x80]|\x81.|\x82..|\x83...|\x84....)\x06[\x09\x0b]\x2a\x86\x48\x86\xf7\x0d\x01(?:\x07|\x09\x10\x01)"
    rb"|\s{0,9}(?:-----BEGIN (?:PKCS7|CMS)-----|MI[\w+/]{1,8}(?:CSqGSIb3DQEH|kqhkiG9w0BB|JKoZIhvcNAQ))"
)
_BY_SIGNATURE = {
    rb"PK\x03\x04|PK\x05\x06|PK\x07\x08PK|PK00PK": ZIP,
    rb"7z\xbc\xaf\x27\x1c": SEVEN_ZIP,
    rb"Rar!\x1a\x07": RAR,
    rb"\x1f\x8b\x08|BZh[1-9]1AY&SY|\xfd7zXZ\0": Kind("compressed file", "tars", "decompress"),
    rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": COMPOUND,
    rb"\x78\x9f\x3e\x22": Kind("winmail.dat", "tnef", "members"),
    _ENVELOPE_SIGNATURE: ENVELOPE,
    rb"\s{0,9}-----BEGIN PGP MESSAGE-----|\x76\xe8\x04\x60\xc4\x11\xe3\x86": SEALED,
    rb"(?:\xef\xbb\xbf)?\s{0,99}(?i:BEGIN:V(?:CALENDAR|CARD|EVENT))": CALENDAR,
    rb"\{\\rt": RTF,
    b"|".join(_UNSUPPORTED_SIGNATURES): UNSUPPORTED,
}
# Archivers look for these anywhere, since a self-extracting program may come first.
_INNER_SIGNATURES = {b"7z\xbc\xaf\x27\x1c\0": SEVEN_ZIP, b"Rar!\x1a\x07\0": RAR, b"Rar!\x1a\x07\1\0": RAR}
_KINDS = list(_BY_SIGNATURE.values())
_SIGNATURE = re.compile(b"|".join(b"(%s)" % signature for signature in _BY_SIGNATURE), re.DOTALL)
_TAR_MAGIC_AT, _LONGEST_LINE, _HEADER_REACH = 257, 1000, 1 << 16
_LONE_CR = re.compile(rb"\r(?!\n)")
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
    if (kind := _mail_kind(data)) or data.startswith(b"%PDF-") or data.find(b"\r", 0, _LONGEST_LINE) < 0:
        return kind
    return _mail_kind(_LONE_CR.sub(b"\n", data[:_HEADER_REACH]))


def _mail_kind(data: bytes) -> Kind | None:
    if match := MAIL_START.match(data):
        if not match[1] and data.startswith(b"From ", match.end()) and MESSAGE_BREAK.search(data, match.end()):
            return MAILBOX
        end = HEADERS_END.search(data, match.end())
        headers = data[match.end() : end.start() if end else len(data)]
        names = {header[1].lower() for header in _MAIL_HEADER.finditer(headers)}
        if match[1]:  # an HTTP response or a form upload looks the same, but for these
            names -= {b"date", *(name for name in names if name.startswith(b"content-"))}
        if len(names) > 1 or not names.isdisjoint((b"content-type", b"content-transfer-encoding")):
            return MAIL
    return None


def with_line_feeds(data: bytes) -> bytes:
    """Old Mac programs end a line with CR alone."""
    start = data[:_LONGEST_LINE]
    return _LONE_CR.sub(b"\n", data) if start.count(b"\r") > 2 * start.count(b"\n") else data


def inner_archive(data: bytes) -> tuple[Kind, int] | None:
    """Return the kind and the start of a 7z or RAR file that has other data in front of it."""
    return next(((kind, at) for signature, kind in _INNER_SIGNATURES.items() if (at := data.find(signature)) > 0), None)


def _is_tar(data: bytes) -> bool:
    if data.startswith((b"ustar\0", b"ustar  \0"), _TAR_MAGIC_AT):
        return True
    old = _OLD_TAR.match(data)  # it has no magic number, but a checksum of its header
    return old is not None and int(old[1], 8) == sum(data[:148] + b" " * 8 + data[156:512])


def zip_span(data: bytes, *, anywhere: bool = False) -> tuple[int, int] | None:
    """Return where a zip begins and ends, if an archiver would find one by looking back from the end of the data."""
    record = data.rfind(_ZIP_END, 0 if anywhere else -_ZIP_END_BYTES - _LONGEST_ZIP_COMMENT)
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
    if kind in (CALENDAR, XML, RTF):
        return True
    if kind is COMPOUND:
        return "__substg1.0_".encode("utf-16-le") not in data
    marks = (b"[Content_Types].xml", b"META-INF/")
    return kind is ZIP and (data.startswith(b"MZ") or any(mark in data for mark in marks))


def unsupported(*_: object) -> None:
    raise ValueError("pdfvet does not read this kind of archive")
