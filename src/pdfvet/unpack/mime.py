"""Cut a mail into its parts, passing over the faults that mail programs pass over."""

import re
from collections.abc import Iterator
from email.message import Message
from typing import NamedTuple

from pdfvet.limits import Budget
from pdfvet.unpack import headers
from pdfvet.unpack.kinds import HEADERS_END

_FIELD_LINES = re.compile(rb"(?:(?:From |[!-9;-~]*+:|[ \t])[^\n]*+(?:\n|\Z))*+")
_LIKELY_BOUNDARY = re.compile(rb"^--(\S[^\r\n]{0,200})\r?\n(?i:content-)", re.MULTILINE)
_DECLARED_BOUNDARY = re.compile(rb'(?i:boundary)\s{0,9}=\s{0,9}"?([^";\r\n]{1,200})')


class Part(NamedTuple):
    fields: Message
    start: int  # of its header
    body: int
    end: int

    @property
    def encoding(self) -> str:
        return " ".join(self.fields.get_all("content-transfer-encoding", ())).lower()


def read_part(data: bytes, start: int, end: int) -> Part:
    """The header ends at the first blank line or, with none, where its fields do."""
    if data.startswith((b"\n", b"\r\n"), start, end):
        return Part(Message(), start, data.index(b"\n", start) + 1, end)
    found = HEADERS_END.search(data, start, end) or _FIELD_LINES.match(data, start, end)
    body = found.end() if found else start
    return Part(headers.content_fields(data[start:body]), start, body, end)


def leaves(data: bytes, part: Part, budget: Budget, depth: int = 0) -> Iterator[Part]:
    """Yield the parts that hold no others."""
    budget.check_time()
    if depth > budget.limits.depth:
        raise budget.exceeded("depth")
    sections = [section for boundary in _boundaries(data, part) for section in _sections(data, part, boundary)]
    for start, end, has_header in sections:
        if end - start > 2:
            inner = read_part(data, start, end) if has_header else Part(Message(), start, start, end)
            yield from leaves(data, inner, budget, depth + 1)
    if not sections:
        yield part


def _sections(data: bytes, part: Part, boundary: bytes) -> Iterator[tuple[int, int, bool]]:
    """Yield where each section lies, and whether it follows a delimiter."""
    delimiter = re.compile(rb"\n--(%s(?:(?:--)?[ \t]*+\r?(?=\n|\Z)|(.*+)(?=\n(?i:content-))))" % re.escape(boundary))
    position, others = part.body, None
    for found in delimiter.finditer(data, max(0, part.body - 1), part.end):
        # Some programs allow anything after a boundary. But it may be the start of an inner part's own boundary.
        if found[2] is not None:
            others = others or {name.rstrip() for name in _DECLARED_BOUNDARY.findall(data, part.body, part.end)} | {b""}
            if found[1].rstrip() in others:
                continue
        end = max(position, found.start() - data.startswith(b"\r", found.start() - 1))
        yield position, end, position > part.body
        position = min(found.end() + 1, part.end)
    if position > part.body:
        yield position, part.end, True


def _boundaries(data: bytes, part: Part) -> list[bytes]:
    """Mail programs differ on which of two declarations counts, and some guess where there is none."""
    is_multipart = any(
        "multipart" in each.lower().partition(";")[0] for each in part.fields.get_all("content-type", ())
    )
    declared = headers.parameters(part.fields, "content-type", "boundary") if is_multipart else ()
    names = dict.fromkeys(name.rstrip().encode(errors="replace") for name in declared)
    found = [name for name in names if data.find(b"--" + name, part.body, part.end) >= 0]
    is_plain_text = part.fields.get_content_maintype() == "text" and not re.search("base64|quoted", part.encoding)
    if found or not (is_multipart or is_plain_text):
        return found
    guess = _LIKELY_BOUNDARY.search(data, part.body, part.end)
    return [guess[1].rstrip()] if guess else []
