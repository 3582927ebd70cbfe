"""Outlook's formats: .msg, which is a compound file, and winmail.dat, which is TNEF."""

import io
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice

import olefile
from tnefparse import TNEF, properties
from tnefparse.mapi import IMESSAGE_SIG, SZMAPI_OBJECT, decode_mapi
from tnefparse.tnef import TNEFObject

from pdfvet.limits import Budget
from pdfvet.report import Unread
from pdfvet.unpack.members import Keyring, Member, Role, UnreadError
from pdfvet.unpack.passwords import TEXT_BYTES

# [MS-OXMSG] names a stream by its property's id and type.
_PROPERTY = "__substg1.0_"
_ATTACHMENT = "__attach_version1.0_"
_ATTACHED_DATA, _ATTACHED_OBJECT = f"{_PROPERTY}37010102", f"{_PROPERTY}3701000d"
_NAME_IDS = ("3707", "3704", "3001")  # long file name, short one, display name
_TEXT_IDS = ("0037", "1000", "1013")  # subject, body, HTML body
_TEXT_TYPES = {"001f": "utf-16-le", "001e": "cp1252", "0102": "utf-8"}

_TNEF_HEADER_BYTES, _TNEF_FRAME_BYTES, _TNEF_CHECKSUM_BYTES = 6, 11, 2
_TNEF_TEXTS = (properties.MAPI_BODY, properties.MAPI_BODY_HTML, properties.MAPI_SUBJECT)


def compound_members(data: bytes, budget: Budget, _: Keyring) -> Iterator[Member]:
    """Yield a message's attachments, those of attached messages too, or the streams of any other compound file."""
    with olefile.OleFileIO(io.BytesIO(data)) as compound:
        paths = compound.listdir()
        is_message = any(path[-1].lower().startswith(_PROPERTY) for path in paths)
        texts = (_property(compound, path[:-1], path[-1][-8:-4]) for path in paths if path[-1][-8:-4] in _TEXT_IDS)
        mail_text = tuple(islice(texts, 20))
        role: Role = "file" if is_message else "part"
        for path in paths:
            lower = [step.lower() for step in path]
            in_object = lower[-2:-1] == [_ATTACHED_OBJECT] and not lower[-1].startswith("__")
            if not is_message or lower[-1] == _ATTACHED_DATA or in_object:
                name = _attachment_name(compound, path) if is_message else "/".join(path)
                name += f"!{path[-1]}" if in_object else ""
                yield Member(name, partial(_read_stream, compound, path, budget), mail_text=mail_text, role=role)
        if compound.parsing_issues and is_message:
            raise ValueError(compound.parsing_issues[0][1])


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


def tnef_members(data: bytes, budget: Budget, _: Keyring) -> Iterator[Member]:
    """Go record by record, because the library's own reading gives up over a date or a code page."""
    texts: list[str] = []
    names: dict[int, str] = {}
    contents: defaultdict[int, list[bytes]] = defaultdict(list)
    position, number = _TNEF_HEADER_BYTES, 0
    while position + _TNEF_FRAME_BYTES <= len(data):
        budget.check_time()
        record = TNEFObject(memoryview(data)[position:])
        position += _TNEF_FRAME_BYTES + int.from_bytes(data[position + 5 : position + 9], "little")
        value = bytes(record.data)
        if record.name == TNEF.ATTATTACHRENDDATA:
            number += 1
        elif record.name == TNEF.ATTATTACHDATA:
            contents[number].append(value)
        elif record.name == TNEF.ATTATTACHTITLE:
            names.setdefault(number, _tnef_text(value))
        elif record.name in (TNEF.ATTBODY, TNEF.ATTSUBJECT):
            texts.append(_tnef_text(value))
        elif record.name in (TNEF.ATTATTACHMENT, TNEF.ATTMAPIPROPS) and len(value) >= 4:
            for each in decode_mapi(value, "latin-1"):
                first = each.raw_data[0] if isinstance(each.raw_data, list) and each.raw_data else b""
                if each.name == properties.MAPI_ATTACH_DATA_OBJ and isinstance(first, bytes):
                    contents[number].append(_attached_bytes(first, each.attr_type, value))
                elif each.name == properties.MAPI_ATTACH_LONG_FILENAME:
                    names[number] = _tnef_text(first)
                elif each.name in _TNEF_TEXTS:
                    texts.append(_tnef_text(first))
    for number, versions in contents.items():
        for content in versions:
            yield Member.of(names.get(number) or f"attachment-{number}", content, tuple(texts[:20]))
    if position - _TNEF_CHECKSUM_BYTES > len(data) or data[position:].strip(b"\r\n\0"):
        raise UnreadError(Unread.DAMAGED, "The file ends in the middle of a record.")


def _attached_bytes(padded: bytes, kind: int, record: bytes) -> bytes:
    """Take off the padding that the library leaves on, and the interface id with which an object begins."""
    at = record.find(padded)
    size = int.from_bytes(record[at - 4 : at], "little")
    return padded[len(IMESSAGE_SIG) if kind == SZMAPI_OBJECT else 0 : max(size, len(padded) - 3)]


def _tnef_text(value: bytes | str) -> str:
    return (value if isinstance(value, str) else value[:TEXT_BYTES].decode("cp1252", "replace")).rstrip("\0")
