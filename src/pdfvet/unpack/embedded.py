"""Files inside text formats: calendar invitations and contacts, XML such as e-invoices, and RTF."""

import re
import struct
from collections.abc import Iterator
from functools import partial
from typing import Any

from pdfvet.limits import Budget
from pdfvet.markup import parse_xml
from pdfvet.unpack.members import Keyring, Member
from pdfvet.unpack.transfer import from_base64

_FOLD = re.compile(rb"(?:\r\n|\n|\r)[ \t]")
# RFC 5545, 3.1: a name, its parameters, and a value that may itself be a data URI.
_CONTENT_LINE = re.compile(
    rb'^[\w.-]++((?:;(?:"[^"\n]*+"|[^";:\n])*+)*+):(data:[^,\n]*;base64,)?([^\n]*+)', re.I | re.M
)
_IS_BASE64 = re.compile(rb';\s*(?:encoding="?)?(?:base64|b)\b', re.IGNORECASE)
_FILE_NAME = re.compile(rb';[\w-]*(?:filename|label)=(?:"([^"]*+)"|([^;]*+))', re.IGNORECASE)

_SHORTEST_FILE = 64  # in base64
_BASE64_VALUE = re.compile(
    r"\s*+(?:data:[^,]{0,200},)?((?:[A-Za-z0-9+/]{20}[A-Za-z0-9+/=\s]*+|(?:[A-Za-z0-9+/=]|\s*?\n\s*+)*+))"
)
_NAME_KEY = re.compile(r"file_?name|dateiname|nomeattachment|^name$", re.IGNORECASE)

_OBJECT_DATA = re.compile(rb"\\(?:objdata|datastore)(?![a-zA-Z])")
_RTF_TOKEN = re.compile(rb"([^\\{}]++)|\\bin(\d{1,10}) ?|\\[a-zA-Z]++-?\d*+ ?|\\'..|\\.|([{}])", re.DOTALL)
_NOT_HEX = bytes(set(range(256)) - set(b"0123456789abcdefABCDEF"))


def calendar_members(data: bytes, budget: Budget, _: Keyring) -> Iterator[Member]:
    """Yield the files that an invitation or a contact embeds."""
    lines = _CONTENT_LINE.finditer(_FOLD.sub(b"", data).replace(b"\r", b"\n"))
    for number, line in enumerate((line for line in lines if line[2] or _IS_BASE64.search(line[1])), 1):
        names = [(quoted or bare).decode(errors="replace") for quoted, bare in _FILE_NAME.findall(line[1])]
        name, read = names[0] if names else f"attachment-{number}", partial(from_base64, line[3])
        yield Member(name, read, role="file" if names else "part", aliases=tuple(names[1:]))


def xml_members(data: bytes, budget: Budget, _: Keyring) -> Iterator[Member]:
    """Yield each value that is base64. Most are certificates or pictures, so only a named one counts as a file."""
    root, _is_broken = parse_xml(data.lstrip(b" \t\r\n"))
    number = 0
    for element in root.iter("{*}*") if root is not None else ():
        budget.check_time()
        for text in (element.text, *element.values()):
            if text and len(text) >= _SHORTEST_FILE and (value := _BASE64_VALUE.fullmatch(text)):
                number, name = number + 1, _xml_file_name(element)
                read = partial(from_base64, value[1].encode())
                yield Member(name or f"value-{number}", read, role="file" if name else "part")


def _xml_file_name(element: Any) -> str:
    parent = element.getparent()
    siblings = [(str(each.tag).rpartition("}")[2], each.text) for each in parent[:20]] if parent is not None else []
    named = (text for key, text in (*element.items(), *siblings) if _NAME_KEY.search(key) and text and "." in text[-8:])
    return next(named, "").strip()


def rtf_members(data: bytes, budget: Budget, _: Keyring) -> Iterator[Member]:
    """Yield the files that an RTF document embeds."""
    position, number = 0, 0
    while found := _OBJECT_DATA.search(data, position):
        content, position = _rtf_group(data, found.end(), budget)
        number += 1
        yield Member.of(f"object-{number}", _native_data(content))._replace(role="part")


def _rtf_group(data: bytes, start: int, budget: Budget) -> tuple[bytes, int]:
    """Return the bytes that a group holds in hexadecimal or binary, and its end. Word skips the groups marked `\\*`."""
    digits, depth, skipped, position = bytearray(), 1, 0, start
    while depth and (token := _RTF_TOKEN.match(data, position)):
        budget.check_time()
        position = token.end()
        if token[1] and not skipped:
            digits += token[1].translate(None, _NOT_HEX)
        elif token[2]:
            digits += b"" if skipped else data[position : position + int(token[2])].hex().encode()
            position += int(token[2])
        elif token[3] == b"{":
            depth += 1
            skipped = skipped or depth * data.startswith(b"\\*", position)
        elif token[3]:
            skipped, depth = 0 if skipped == depth else skipped, depth - 1
    return bytes.fromhex(digits[: len(digits) // 2 * 2].decode()), position


def _native_data(content: bytes) -> bytes:
    """Take off the header of an embedded object ([MS-OLEDS] 2.2.5): two numbers, three strings and a size."""
    position = 8
    try:
        for _ in range(3):
            position += 4 + struct.unpack_from("<I", content, position)[0]
    except struct.error:
        return content
    return content[position + 4 :] if content[4:8] == b"\2\0\0\0" and position < len(content) else content
