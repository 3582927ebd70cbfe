"""MIME mail.

The standard library reads the header fields, but the parts are cut apart here. Its own parser gives up in silence at
faults that mail programs pass over, such as a stray header line or a space after "base64", and it is slow.
"""

import binascii
import re
import string
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import collapse_rfc2231_value
from functools import partial
from typing import NamedTuple

from pdfvet.limits import Budget, LimitError
from pdfvet.pdf import has_pdf_header, is_pdf
from pdfvet.report import Unread
from pdfvet.unpack.kinds import HEADERS_END, MAIL_START, kind_of
from pdfvet.unpack.members import Keyring, Member, UnreadError
from pdfvet.unpack.passwords import TEXT_BYTES

_FIELD = re.compile(
    rb"^(content-(?:type|transfer-encoding|disposition)|subject)[ \t]*:(.*(?:\n[ \t].*)*+)", re.I | re.MULTILINE
)
_MOST_FIELDS, _LONGEST_FIELD = 32, 16_384
_LIKELY_BOUNDARY = re.compile(rb"^--(\S[^\r\n]{0,200})\r?\n(?i:content-)", re.MULTILINE)
_NOT_BASE64 = bytes(set(range(256)) - set(f"{string.ascii_letters}{string.digits}+/".encode()))
_BASE64_PDF = re.compile(rb"JVBERi0(?<![^\n,]JVBERi0)[A-Za-z0-9+/\r\n]{100,}+")
_UUENCODED = re.compile(rb"begin (?<![^\n]begin )[0-7]{3,4} ([^\r\n]{1,255})\r?\n((?:[ -`]{1,90}\r?\n)++)")
_SEALED = {
    "application/pkcs7-mime": "It is wrapped in S/MIME, which pdfvet does not open.",
    "application/x-pkcs7-mime": "It is wrapped in S/MIME, which pdfvet does not open.",
    "application/pgp-encrypted": "The mail is encrypted with PGP.",
}


class _Part(NamedTuple):
    fields: Message
    start: int  # of its header
    body: int
    end: int


def members(data: bytes, budget: Budget, _: Keyring) -> Iterator[Member]:
    start = MAIL_START.match(data)
    message = _part(data, start.end() if start else 0, len(data))
    parts, failure = [], None
    try:
        for part in _leaves(data, message, budget, 0):
            parts.append(part)
            budget.check_count(len(parts))
    except (UnreadError, LimitError) as error:
        failure = error
    texts = [_header_text(message.fields.get("subject", ""))]
    texts += [_text(data, part) for part in parts if part.fields.get_content_maintype() == "text"][:20]
    names = [_file_name(part.fields) for part in parts]
    mail_text = (*texts, " ".join(names[:20]))
    for number, (part, name) in enumerate(zip(parts, names, strict=True), 1):
        for member in _contents(data, part, name or f"part-{number}", alone=part is message):
            is_body = not name and member.name == f"part-{number}"
            yield member._replace(mail_text=mail_text, role="body" if is_body else "file")
    if failure:
        raise failure


def _part(data: bytes, start: int, end: int) -> _Part:
    fields = Message()
    if data.startswith((b"\n", b"\r\n"), start, end):
        return _Part(fields, start, data.index(b"\n", start) + 1, end)
    blank = HEADERS_END.search(data, start, end)
    for field in _FIELD.finditer(data[start : blank.start() if blank else end]):
        if len(fields) == _MOST_FIELDS or len(field[2]) > _LONGEST_FIELD:
            raise UnreadError(Unread.LIMIT, "A part of the mail is described by too many or too long header fields.")
        fields[field[1].decode()] = field[2].translate(None, b"\r\n").strip().decode(errors="replace")
    return _Part(fields, start, blank.end() if blank else start, end)


def _leaves(data: bytes, part: _Part, budget: Budget, depth: int) -> Iterator[_Part]:
    budget.check_time()
    if depth > budget.limits.depth:
        raise UnreadError(Unread.LIMIT, f"Its parts nest deeper than the limit of {budget.limits.depth}.")
    split = False
    for boundary in _boundaries(data, part):
        delimiter = re.compile(rb"\n--%s(?:(?:--)?[ \t]*+\r?(?=\n|\Z)|.*+(?=\n(?i:content-)))" % re.escape(boundary))
        position, at_start = part.body, True
        for found in delimiter.finditer(data, max(0, part.body - 1), part.end):
            end = max(position, found.start() - data.startswith(b"\r", found.start() - 1))
            yield from _section(data, position, end, budget, depth, bare=at_start)
            position, at_start, split = min(found.end() + 1, part.end), False, True
        if not at_start:
            yield from _section(data, position, part.end, budget, depth, bare=False)
    if not split:
        yield part


def _section(data: bytes, start: int, end: int, budget: Budget, depth: int, *, bare: bool) -> Iterator[_Part]:
    if end - start > 2:
        part = _Part(Message(), start, start, end) if bare else _part(data, start, end)
        yield from _leaves(data, part, budget, depth + 1)


def _boundaries(data: bytes, part: _Part) -> list[bytes]:
    """Mail programs differ on which of two declarations counts, and some guess where there is none."""
    declared = []
    for value in part.fields.get_all("content-type", ()):
        if "multipart" in value.lower().partition(";")[0]:
            field = Message()
            field["content-type"] = value
            for key, boundary in _parameters(field):
                if key == "boundary" and boundary:
                    declared.append(collapse_rfc2231_value(boundary).rstrip().encode(errors="replace"))
    found = [boundary for boundary in dict.fromkeys(declared) if data.find(b"--" + boundary, part.body, part.end) >= 0]
    kind = part.fields.get_content_maintype()
    if found or not (kind == "multipart" or (kind == "text" and not _encodings(part.fields))):
        return found
    guess = _LIKELY_BOUNDARY.search(data, part.body, part.end)
    return [guess[1].rstrip()] if guess else []


def _parameters(field: Message) -> list[tuple[str, str]]:
    with suppress(ValueError, TypeError):
        return field.get_params([])
    return []


def _encodings(fields: Message) -> list[Callable[[bytes], bytes]]:
    declared = " ".join(fields.get_all("content-transfer-encoding", ())).lower()
    decoders: dict[str, Callable[[bytes], bytes]] = {"base64": _from_base64, "quoted-printable": binascii.a2b_qp}
    return [decode for name, decode in decoders.items() if name in declared]


def _contents(data: bytes, part: _Part, name: str, *, alone: bool) -> Iterator[Member]:
    kind, span = part.fields.get_content_type(), (part.body, part.end)
    if kind in _SEALED:
        yield Member.failed(name, UnreadError(Unread.PASSWORD, _SEALED[kind]))
        return
    if kind == "message/partial":
        yield Member.failed(name, UnreadError(Unread.DAMAGED, "It is one piece of a mail that was split."))
        return
    decoders = _encodings(part.fields)
    for decode in decoders or [bytes]:
        content = decode(data[part.body : part.end])
        # With nothing to declare it an attachment, this is a PDF behind a few lines of text, and is scanned whole.
        undeclared = alone and not decoders and kind == "text/plain" and not _file_name(part.fields)
        if not (undeclared and has_pdf_header(data) and is_pdf(content)):
            yield Member.of(name, content)._replace(span=span)
        if (not decoders or kind.startswith("text/")) and not kind_of(content) and not content.startswith(b"%PDF-"):
            yield from _inline(content, name)
    yield from _inline(data[part.start : part.body], name)


def _inline(text: bytes, name: str) -> Iterator[Member]:
    """Yield files that are written into text: uuencoded ones, and PDFs in undeclared base64 or data URIs."""
    for found in _UUENCODED.finditer(text):
        yield Member(found[1].decode("utf-8", "replace"), partial(_from_uuencoding, found[2]))
    for found in _BASE64_PDF.finditer(text):
        yield Member(f"{name}!(base64)", partial(_from_base64, found[0]))


def _from_base64(text: bytes) -> bytes:
    """Decode past padding and stray characters, as mail programs do."""
    pieces = (piece.translate(None, _NOT_BASE64) for piece in text.split(b"="))
    return b"".join(
        binascii.a2b_base64(piece[: -1 if len(piece) % 4 == 1 else None] + b"==") for piece in pieces if piece
    )


def _from_uuencoding(text: bytes) -> bytes:
    # Each line states its length; encoders differ in what follows that.
    return b"".join(binascii.a2b_uu(line[: (((line[0] - 32) & 63) * 4 + 5) // 3]) for line in text.splitlines())


def _text(data: bytes, part: _Part) -> str:
    decode = next(iter(_encodings(part.fields)), bytes)
    charset = dict(_parameters(part.fields)).get("charset")
    return _decode(decode(data[part.body : min(part.end, part.body + TEXT_BYTES)]), charset)


def _file_name(fields: Message) -> str:
    with suppress(ValueError, TypeError):
        return _header_text(fields.get_filename(""))
    return ""


def _header_text(value: str) -> str:
    with suppress(HeaderParseError, ValueError):
        return "".join(
            text if isinstance(text, str) else _decode(text, charset) for text, charset in decode_header(value)
        )
    return value


def _decode(text: bytes, charset: object) -> str:
    with suppress(LookupError, ValueError, TypeError):
        return text.decode(charset or "utf-8", "replace")  # type: ignore[arg-type]
    return text.decode("utf-8", "replace")
