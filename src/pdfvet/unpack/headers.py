"""What a mail's header fields say."""

import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import collapse_rfc2231_value, getaddresses

from pdfvet.report import Mail, Unread
from pdfvet.unpack.members import UnreadError

_CONTENT_FIELD = re.compile(
    rb"^(content-(?:type|transfer-encoding|disposition))[ \t]*:(.*(?:\n[ \t].*)*+)", re.I | re.M
)
_MAIL_FIELD = re.compile(rb"^(from|to|cc|delivered-to|subject|date|message-id)[ \t]*:(.*(?:\n[ \t].*)*+)", re.I | re.M)
_MOST_FIELDS, _LONGEST_FIELD = 32, 16_384
_MOST_RECIPIENTS, _LONGEST_VALUE = 100, 998
_QUOTED_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+"?)|\((?:[^()\\]|\\.)*+\)')
_COMMENT_DEPTH = 4


def content_fields(header: bytes) -> Message:
    """Return the fields that describe a part. One with comments stands twice, since only some programs drop them."""
    fields = Message()
    for number, field in enumerate(_CONTENT_FIELD.finditer(header)):
        if number == _MOST_FIELDS or len(field[2]) > _LONGEST_FIELD:
            raise UnreadError(Unread.LIMIT, "A part of the mail is described by too many or too long header fields.")
        bare = written = _unfolded(field[2])
        for _ in range(_COMMENT_DEPTH if "(" in written else 0):
            bare = _QUOTED_OR_COMMENT.sub(r"\1", bare).strip()
        # A file's name may hold brackets, so there the field as written comes first.
        for value in dict.fromkeys((written, bare) if "name" in written.lower().partition("(")[0] else (bare, written)):
            fields[field[1].decode()] = value
    return fields


def parameters(fields: Message, field: str, wanted: str) -> list[str]:
    """Return each value of a parameter, in each field of that name."""
    found = []
    for value in fields.get_all(field, ()):
        single = Message()
        single[field] = value
        with suppress(ValueError, TypeError):
            found += [collapse_rfc2231_value(each) for key, each in single.get_params([], field) if key == wanted]
    return list(dict.fromkeys(filter(None, found)))


def file_names(fields: Message) -> list[str]:
    """Return the names of a part, the one that most programs show first."""
    names = parameters(fields, "content-disposition", "filename") + parameters(fields, "content-type", "name")
    return list(dict.fromkeys(header_text(name.strip()) for name in names))


def read_header(header: bytes) -> Mail | None:
    values: dict[str, list[str]] = {}
    for field in _MAIL_FIELD.finditer(header):
        values.setdefault(field[1].decode().lower(), []).append(_unfolded(field[2][:_LONGEST_FIELD]))
    if not values:
        return None
    first = {name: header_text(texts[0])[:_LONGEST_VALUE] for name, texts in values.items()}
    lists = (text for name in ("to", "cc", "delivered-to") for text in values.get(name, ())[:_MOST_FIELDS])
    recipients: dict[str, None] = {}
    with suppress(RecursionError):
        recipients = {address: None for text in lists for _, address in getaddresses([text]) if address}
    sender, subject, date, message_id = map(first.get, ("from", "subject", "date", "message-id"))
    return Mail(sender, tuple(recipients)[:_MOST_RECIPIENTS], subject, date, message_id)


def header_text(value: str) -> str:
    """Decode the encoded words of RFC 2047."""
    with suppress(HeaderParseError, ValueError):
        return "".join(text if isinstance(text, str) else as_text(text, name) for text, name in decode_header(value))
    return value


def as_text(data: bytes, charset: str | None) -> str:
    """Decode in the character set that the mail declares, if there is such a one."""
    with suppress(LookupError, ValueError):
        return data.decode(charset or "utf-8", "replace")
    return data.decode("utf-8", "replace")


def _unfolded(value: bytes) -> str:
    return value.translate(None, b"\r\n").strip().decode(errors="replace")
