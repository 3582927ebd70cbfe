"""winmail.dat, after [MS-OXTNEF]. The libraries for it drop in silence what they cannot read."""

import struct
from collections import defaultdict
from collections.abc import Iterator

from pdfvet.limits import Budget
from pdfvet.report import Unread
from pdfvet.unpack.members import Keyring, Member, UnreadError
from pdfvet.unpack.passwords import TEXT_BYTES

_HEADER_BYTES, _CHECKSUM_BYTES, _GUID_BYTES = 6, 2, 16
_RECORD = struct.Struct("<xHxxI")  # its level, id, type and length
# Records
_NEW_ATTACHMENT, _DATA, _TITLE = 0x9002, 0x800F, 0x8010
_TEXT_RECORDS, _PROPERTY_LISTS = (0x8004, 0x800C), (0x9003, 0x9005)
# Properties
_ATTACHED, _LONG_NAME, _SHORT_NAME, _FIRST_NAMED = 0x3701, 0x3707, 0x3704, 0x8000
_TEXT_PROPERTIES = (0x37, 0x1000, 0x1013)
# Their types
_OBJECT, _UNICODE, _MULTIPLE = 0x0D, 0x1F, 0x1000
_VARIABLE = (_OBJECT, 0x1E, _UNICODE, 0x102)
_PADDED_SIZES = dict.fromkeys((1, 2, 3, 4, 0x0A, 0x0B), 4) | dict.fromkeys((5, 6, 7, 0x14, 0x40), 8) | {0x48: 16}


def members(data: bytes, budget: Budget, _: Keyring) -> Iterator[Member]:
    """Yield the attachments of a winmail.dat."""
    texts: list[str] = []
    names: defaultdict[int, list[str]] = defaultdict(list)
    contents: list[tuple[int, bytes]] = []
    position, number, is_whole = _HEADER_BYTES, 0, True
    while position + _RECORD.size + _CHECKSUM_BYTES <= len(data):
        budget.check_time()
        record, length = _RECORD.unpack_from(data, position)
        value = data[position + _RECORD.size : position + _RECORD.size + length]
        position += _RECORD.size + length + _CHECKSUM_BYTES
        number += record == _NEW_ATTACHMENT
        if record == _DATA:
            contents.append((number, value))
        elif record == _TITLE or record in _TEXT_RECORDS:
            (names[number] if record == _TITLE else texts).append(_text(value))
        try:
            for key, kind, each in _properties(value, budget) if record in _PROPERTY_LISTS and value else ():
                if key == _ATTACHED:
                    contents.append((number, each[_GUID_BYTES:] if kind == _OBJECT else each))
                elif key in (_LONG_NAME, _SHORT_NAME):
                    names[number].insert(0 if key == _LONG_NAME else len(names[number]), _text(each, kind))
                elif key in _TEXT_PROPERTIES:
                    texts.append(_text(each, kind))
        except (struct.error, KeyError):
            is_whole = False
    for number, content in contents:
        name, *others = list(filter(None, names[number][:8])) or [f"attachment-{number}"]
        yield Member.of(name, content, tuple(texts[:20]))._replace(aliases=tuple(others))
    if not is_whole:
        raise UnreadError(Unread.DAMAGED, "One of its lists of properties is damaged.")
    if position - _CHECKSUM_BYTES > len(data) or data[position:].strip(b"\r\n\0"):
        raise UnreadError(Unread.DAMAGED, "The file ends in the middle of a record.")


def _properties(data: bytes, budget: Budget) -> Iterator[tuple[int, int, bytes]]:
    """Yield the id, type and value of each property of variable length (2.1.3.4)."""
    position = 0

    def number() -> int:
        nonlocal position
        position += 4
        return int(struct.unpack_from("<I", data, position - 4)[0])

    def sized() -> bytes:
        nonlocal position
        size = number()
        start, position = position, position + size + -size % 4
        if start + size > len(data):
            raise struct.error
        return data[start : start + size]

    for _ in range(number()):
        budget.check_time()
        name, declared = divmod(number(), 1 << 16)
        if name >= _FIRST_NAMED:
            position += _GUID_BYTES
            (sized if number() else number)()
        kind = declared & ~_MULTIPLE
        count = number() if declared & _MULTIPLE or kind in _VARIABLE else 1
        if kind in _VARIABLE:
            yield from ((name, kind, sized()) for _ in range(count))
        else:
            position += count * _PADDED_SIZES[kind]
    if data[position:].strip(b"\0"):
        raise struct.error


def _text(value: bytes, kind: int = 0) -> str:
    return value[:TEXT_BYTES].decode("utf-16-le" if kind == _UNICODE else "cp1252", "replace").rstrip("\0")
