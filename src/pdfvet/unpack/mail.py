"""MIME mail, in two readings.

The first passes over faults as mail programs do. The second is that of Python's `email`, on which much mail software
is built: it gives up at some faults, but where it finds a file that the first did not, that is scanned too.
"""

import email
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import cast

from pdfvet.limits import Budget, LimitError
from pdfvet.pdf import has_pdf_header, is_pdf
from pdfvet.report import Unread
from pdfvet.unpack import headers, kinds, transfer
from pdfvet.unpack.filetypes import HARMFUL_KINDS, identify
from pdfvet.unpack.members import Keyring, Member, UnreadError
from pdfvet.unpack.mime import Part, leaves, read_part
from pdfvet.unpack.passwords import TEXT_BYTES

_DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "base64": transfer.from_base64,
    "quoted-printable": transfer.from_quoted_printable,
}
_ENVELOPES = ("application/pkcs7-mime", "application/x-pkcs7-mime")
_LONG_BASE64 = 4096
_BASE64_TEXT = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=\r\n"
_STAND_IN = b"Long0Base64Body"
_STAND_INS = re.compile(_STAND_IN + rb"(\d+)")


def members(data: bytes, budget: Budget, _: Keyring) -> Iterator[Member]:
    """Yield the parts of the first reading, and then those of the second."""
    lines = kinds.with_line_feeds(data)
    start = kinds.MAIL_START.match(lines)
    message = read_part(lines, start.end() if start else 0, len(lines))
    parts, failure = [], None
    try:
        for part in leaves(lines, message, budget):
            parts.append(part)
            budget.check_count(len(parts))
    except (UnreadError, LimitError) as error:
        failure = error
    mail = headers.read_header(lines[: message.body])
    texts = [(mail and mail.subject) or ""]
    texts += [_text(lines, part) for part in parts if part.fields.get_content_maintype() == "text"][:20]
    mail_text = (*texts, " ".join(name for part in parts[:20] for name in headers.file_names(part.fields)[:1]))
    for number, part in enumerate(parts, 1):
        for member in _contents(lines, part, f"part-{number}", alone=part is message):
            yield member._replace(mail_text=mail_text, mail=mail)
    if failure:
        raise failure
    for member in _as_python_reads_it(data, parts if lines is data else [], budget):
        yield member._replace(mail_text=mail_text, mail=mail, is_rereading=True)


def _contents(data: bytes, part: Part, fallback: str, *, alone: bool) -> Iterator[Member]:
    kind, body, names = part.fields.get_content_type(), data[part.body : part.end], headers.file_names(part.fields)
    name = names[0] if names else fallback
    yield from transfer.written_into(data[part.start : part.body], name)
    if not body or body.isspace():  # as in a delivery report, which returns only the header
        return
    if kind == "message/partial":
        yield Member.failed(name, UnreadError(Unread.DAMAGED, "It is one piece of a mail that was split."))
        return
    if kind == "application/pgp-encrypted":
        yield Member.failed(name, UnreadError(Unread.PASSWORD, "The mail is encrypted with PGP."))
        return
    is_body = not names and kind.startswith("text/") and part.fields.get_content_disposition() != "attachment"
    member = partial(Member, span=(part.body, part.end), role="body" if is_body else "file", aliases=tuple(names[1:]))
    decoders = [decode for encoding, decode in _DECODERS.items() if encoding in part.encoding]
    for decode in decoders or [bytes]:
        content = decode(body)
        container = (
            identify(content).container if kind in _ENVELOPES or kind.startswith("text/") or not decoders else None
        )
        if kind in _ENVELOPES and container is not kinds.ENVELOPE:
            yield Member.failed(name, UnreadError(Unread.DAMAGED, "Its S/MIME envelope cannot be read.", content))
        # With nothing to declare it an attachment, this is a PDF behind a few lines of text, and is scanned whole.
        elif not (alone and is_body and not decoders and has_pdf_header(data) and is_pdf(content)):
            yield member(name, partial(bytes, content))
        if (not decoders or kind.startswith("text/")) and not container and not content.startswith(b"%PDF-"):
            yield from transfer.written_into(content, name)
    if "base64" in part.encoding and transfer.has_inner_padding(body):  # some programs pass over every "="
        yield from _reread(name, transfer.from_base64(body.replace(b"=", b"")))


def _reread(name: str, content: bytes, *, is_raw: bool = False) -> Iterator[Member]:
    """Yield another reading of a part, if it could matter. The walk passes over it if it is nothing new."""
    found = identify(content, (name,))
    # What still looks like mail is a header that the parser gave up at.
    if (found.is_pdf or found.container or found.kind in HARMFUL_KINDS) and not (
        found.container is kinds.MAIL and is_raw
    ):
        yield Member.of(name, content)._replace(is_rereading=True)


def _as_python_reads_it(data: bytes, parts: list[Part], budget: Budget) -> Iterator[Member]:
    """The parser goes line by line, which is slow. So each long body of plain base64 is cut down to one line for it."""
    bodies, pieces, position = list[bytes](), [], 0
    for part in _with_forwarded(data, parts, budget) if _STAND_IN not in data else ():
        if part.end - part.body > _LONG_BASE64 and part.body >= position and "base64" in part.encoding:
            body = data[part.body : part.end].rstrip(b"\r\n")
            if (
                not body.translate(None, _BASE64_TEXT)
                and body[0] not in b"\r\n"
                and not transfer.has_inner_padding(body)
            ):
                pieces += [data[position : part.body], b"%s%d" % (_STAND_IN, len(bodies))]
                bodies.append(body)
                position = part.body + len(body)
    message = email.message_from_bytes(b"".join([*pieces, data[position:]]))
    for number, leaf in enumerate((each for each in message.walk() if not each.is_multipart()), 1):
        budget.check_time()
        encoding = str(leaf.get("content-transfer-encoding", "")).lower()
        del leaf["content-transfer-encoding"]
        if not isinstance(text := leaf.get_payload(decode=True), bytes):
            continue
        if bodies and encoding == "base64" and _STAND_INS.fullmatch(text.strip(b"\r\n")):
            continue
        text = _STAND_INS.sub(lambda found: bodies[int(found[1])], text) if bodies else text
        names = headers.file_names(leaf)
        leaf["content-transfer-encoding"] = encoding
        leaf.set_payload(text)
        content = cast(bytes, leaf.get_payload(decode=True))
        if not (leaf is message and content == text and has_pdf_header(data)):  # that is scanned whole
            yield from _reread(names[0] if names else f"part-{number}", content, is_raw=content == text)


def _with_forwarded(data: bytes, parts: Iterable[Part], budget: Budget, depth: int = 0) -> Iterator[Part]:
    """Yield the parts, with those of forwarded mail in its place."""
    for part in parts:
        is_mail = part.fields.get_content_type() == "message/rfc822" and depth < budget.limits.nesting
        if is_mail and kinds.kind_of(data[part.body : part.end]) is kinds.MAIL and "base64" not in part.encoding:
            inner = leaves(data, read_part(data, part.body, part.end), budget)
            yield from _with_forwarded(data, inner, budget, depth + 1)
        else:
            yield part


def _text(data: bytes, part: Part) -> str:
    decode = next((decode for encoding, decode in _DECODERS.items() if encoding in part.encoding), bytes)
    charset = next(iter(headers.parameters(part.fields, "content-type", "charset")), None)
    return headers.as_text(decode(data[part.body : min(part.end, part.body + TEXT_BYTES)]), charset)
