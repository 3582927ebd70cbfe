"""Compound files: Outlook's .msg, and older Office documents."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import cache, partial
from itertools import islice

import olefile

from pdfvet.limits import Budget
from pdfvet.report import Mail, Unread
from pdfvet.unpack.headers import read_header
from pdfvet.unpack.members import Keyring, Member, Role, UnreadError
from pdfvet.unpack.passwords import TEXT_BYTES

# [MS-OXMSG] names a stream by its property's id and type.
_PROPERTY = "__substg1.0_"
_ATTACHMENT = "__attach_version1.0_"
_ATTACHED_DATA, _ATTACHED_OBJECT = f"{_PROPERTY}37010102", f"{_PROPERTY}3701000d"
_NAME_IDS = ("3707", "3704", "3001")  # long file name, short one, display name
_TEXT_IDS = ("0037", "1000", "1013")  # subject, body, HTML body
_TEXT_TYPES = {"001f": "utf-16-le", "001e": "cp1252", "0102": "utf-8"}

_RECIPIENT, _RECEIVED_HEADER = "__recip_version1.0_", "007d"
# What olefile objects to in a header or a size field, though it reads all the same. Its other objections can mean loss.
_HARMLESS_ISSUE = re.compile("OLE header|storage with size|incorrect OLE stream size|for empty stream|name length")


def compound_members(data: bytes, budget: Budget, _: Keyring) -> Iterator[Member]:
    """Yield a message's attachments, those of attached messages too, or the streams of any other compound file."""
    with olefile.OleFileIO(io.BytesIO(data)) as compound:
        paths = compound.listdir()
        is_message = any(path[-1].lower().startswith(_PROPERTY) for path in paths)
        texts = (_property(compound, path[:-1], path[-1][-8:-4]) for path in paths if path[-1][-8:-4] in _TEXT_IDS)
        mail_text = tuple(islice(texts, 20))
        role: Role = "file" if is_message else "part"
        read_mail = cache(lambda storage: _read_mail(compound, list(storage)))
        for path in paths:
            lower = [step.lower() for step in path]
            in_object = lower[-2:-1] == [_ATTACHED_OBJECT] and not lower[-1].startswith("__")
            if not is_message or lower[-1] == _ATTACHED_DATA or in_object:
                name = _attachment_name(compound, path) if is_message else "/".join(path)
                name += f"!{path[-1]}" if in_object else ""
                mail = read_mail(tuple(path[: -2 - in_object])) if is_message else None
                aliases = tuple(_property(compound, path[:-1], each) for each in _NAME_IDS[:2]) if is_message else ()
                yield Member(name, partial(_read_stream, compound, path, budget), None, mail_text, mail, role, aliases)
        if is_message and (issues := [text for _, text in compound.parsing_issues if not _HARMLESS_ISSUE.search(text)]):
            raise ValueError(issues[0])


def _read_stream(compound: olefile.OleFileIO, path: list[str], budget: Budget) -> bytes:
    budget.check_size(size := compound.get_size(path))
    budget.spend_bytes(size)  # streams can share their sectors
    content: bytes = compound.openstream(path).read()
    if len(content) < size:
        raise UnreadError(Unread.DAMAGED, "The file ends in the middle of it.", content)
    return content


def _attachment_name(compound: olefile.OleFileIO, path: list[str]) -> str:
    names = []
    for depth, step in enumerate(path, 1):
        if step.lower().startswith(_ATTACHMENT):
            given = (_property(compound, path[:depth], name_id) for name_id in _NAME_IDS)
            names.append(next(filter(None, given), f"attachment-{step[-4:]}"))
    return "!".join(names) or "attachment"


def _property(compound: olefile.OleFileIO, storage: list[str], property_id: str) -> str:
    for kind, encoding in _TEXT_TYPES.items():
        if compound.get_type(path := [*storage, f"{_PROPERTY}{property_id}{kind}"]) == olefile.STGTY_STREAM:
            return str(compound.openstream(path).read(TEXT_BYTES).decode(encoding, "replace").rstrip("\0"))
    return ""


def _read_mail(compound: olefile.OleFileIO, storage: list[str]) -> Mail:
    """Take the header as it was received, if the message has kept that, and else Outlook's own properties."""

    def first(*ids: str, of: list[str] = storage) -> str | None:
        return next(filter(None, (_property(compound, of, each) for each in ids)), None)

    if mail := read_header((first(_RECEIVED_HEADER) or "").encode()):
        return mail
    folders = (path for path in compound.listdir(streams=False, storages=True) if path[:-1] == storage)
    people = islice((path for path in folders if path[-1].lower().startswith(_RECIPIENT)), 100)
    recipients = tuple(filter(None, (first("39fe", "3003", of=person) for person in people)))
    return Mail(first("5d01", "0c1f", "0c1a"), recipients, first("0037"), _sent_at(compound, storage), first("1035"))


def _sent_at(compound: olefile.OleFileIO, storage: list[str]) -> str | None:
    """A time is a fixed property: its tag, its flags, and tenths of microseconds since 1601."""
    if compound.get_type(path := [*storage, "__properties_version1.0"]) != olefile.STGTY_STREAM:
        return None
    found = re.search(rb"\x40\0\x39\0....(.{8})", compound.openstream(path).read(TEXT_BYTES), re.DOTALL)
    with suppress(OverflowError):
        since = timedelta(microseconds=int.from_bytes(found[1], "little") // 10) if found else None
        return format_datetime(datetime(1601, 1, 1, tzinfo=UTC) + since) if since else None
    return None
