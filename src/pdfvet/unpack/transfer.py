"""The encodings in which mail carries files, read as leniently as mail programs do."""

import binascii
import re
import string
from collections.abc import Iterator
from functools import partial

from pdfvet.unpack.members import Member

_NOT_BASE64 = bytes(set(range(256)) - set(f"{string.ascii_letters}{string.digits}+/=".encode()))
_BASE64_PIECE = re.compile(rb"([^=]++)(=*+)")
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]++(?=[\r\n])")
_BASE64_PDF = re.compile(rb"JVBERi0(?<![^\n,]JVBERi0)[A-Za-z0-9+/\r\n]{100,}+")
_UUENCODED = re.compile(rb"begin (?<![^\n]begin )[0-7]{3,4} ([^\r\n]{1,255})\r?\n((?:[ -`]{1,90}\r?\n)++)")


def has_inner_padding(text: bytes) -> bool:
    """Tell whether base64 goes on after an "=", on which programs disagree."""
    return bool(text[text.find(b"=") :].strip(b"= \t\r\n")) if b"=" in text else False


def from_base64(text: bytes) -> bytes:
    """Pass over stray characters, and over an "=" where no padding can stand. After real padding, begin again."""
    digits = text.translate(None, _NOT_BASE64)
    if not has_inner_padding(digits):
        return _whole_groups(digits.rstrip(b"="))
    pieces, pending = [], bytearray()
    for piece in _BASE64_PIECE.finditer(digits):
        pending += piece[1]
        if len(pending) % 4 > 1 and len(pending) % 4 + len(piece[2]) >= 4:
            pieces.append(_whole_groups(bytes(pending)))
            pending.clear()
    return b"".join([*pieces, _whole_groups(bytes(pending))])


def _whole_groups(digits: bytes) -> bytes:
    return binascii.a2b_base64(digits[: -1 if len(digits) % 4 == 1 else None] + b"==")


def from_quoted_printable(text: bytes) -> bytes:
    """Gateways may add white space to a line, which RFC 2045, 6.7 says to remove."""
    return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=", text))


def written_into(text: bytes, name: str) -> Iterator[Member]:
    """Yield files that are written into text: uuencoded ones, and PDFs in undeclared base64 or data URIs."""
    for found in _UUENCODED.finditer(text):
        yield Member(found[1].decode("utf-8", "replace"), partial(_from_uuencoding, found[2]))
    for found in _BASE64_PDF.finditer(text):
        yield Member(f"{name}!(base64)", partial(from_base64, found[0]))


def _from_uuencoding(text: bytes) -> bytes:
    # Each line states its length; encoders differ in what follows that.
    return b"".join(binascii.a2b_uu(line[: (((line[0] - 32) & 63) * 4 + 5) // 3]) for line in text.splitlines())
