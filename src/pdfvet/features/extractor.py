"""Count the columns in raw bytes, as Mimicus does: nothing is decompressed, and a match uses up its boundary bytes."""

import re
from functools import cache
from operator import sub

from pdfvet.features.columns import COLUMNS, KEYWORD_COLUMNS
from pdfvet.matching import Ends, PatternSet

_WORDS = {
    "endobj": rb"\sendobj\s",
    "stream": rb"\Wstream\s",
    "endstream": rb"\Wendstream\s",
    "xref": rb"\Wxref\W",
    "trailer": rb"\Wtrailer\W",
    "startxref": rb"\Wstartxref\W",
}
# Each name, and the columns that count it when it is written plainly and when it is escaped.
_NAMES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    **{name: ((name,), (name,)) for name in KEYWORD_COLUMNS},
    "Page": (("pages",), ()),
    "ObjStm": (("ObjStm",), ()),
    "JS": (("JS",), ("OBS_JS",)),
    "JavaScript": (("Javascript",), ("OBS_Javascript",)),
    "AcroForm": (("Acroform",), ("OBS_Acroform",)),
    "OpenAction": (("OpenAction",), ("OBS_OpenAction",)),
    "AA": (("OpenAction", "AA"), ("OBS_OpenAction", "AA")),
}
PATTERNS = {
    **{f"<{word}>": pattern for word, pattern in _WORDS.items()},
    **{f"/{name}": rb"/%s\W" % name.encode() for name in _NAMES},
    "<obj>": rb"\d\s+\d+\s+obj",
    "escape": rb"#[3-7][0-9A-Fa-f]",
    "title": rb"/Title\s*\(",
    "height": rb"/Height\s+\d",
}
_PATTERNS = PatternSet(PATTERNS)
_HAS_ESCAPE = re.compile(rb"/[A-Za-z0-9]*+#")
_TITLE_BODY = re.compile(rb"(?:[^\\)\n]++|\\[^\n])*+")
_TITLE_ESCAPE = re.compile(rb"\\[nrtbf()\\]")
_WIDTH = re.compile(rb"/Width\s+\d")
_DICTIONARY_OR_LINE_END = re.compile(rb">>|\n|\Z")
_NAME_REACH = 16


def extract(data: bytes) -> tuple[float, ...]:
    """Return the row for a PDF's bytes, in the order of COLUMNS. Time is linear in the size."""
    return count(data, _PATTERNS.ends(data))


def count(data: bytes, ends: Ends) -> tuple[float, ...]:
    """Return the row, given the matches of PATTERNS."""
    row: dict[str, float] = dict.fromkeys(COLUMNS, 0)
    row["pdfsize"] = len(data) / 1000
    row["obj"] = len(ends["<obj>"])
    row["title characters"] = _title_length(data, ends["title"])
    row["images"] = _count_images(data, ends["height"])
    for word in _WORDS:
        row[word] = _count_apart(ends[f"<{word}>"], len(word) + 2)
    for name, (columns, _) in _NAMES.items():
        if found := ends[f"/{name}"]:
            for column in columns:
                row[column] += _count_apart(found, len(name) + 2)
    for name in _escaped_names(data, ends["escape"]):
        for column in _NAMES[name][1]:
            row[column] += 1
    return tuple(row.values())


def _count_apart(ends: list[int], length: int) -> int:
    """Count the matches of one length that don't overlap an earlier counted one."""
    if len(ends) < 2 or min(map(sub, ends[1:], ends)) >= length:
        return len(ends)
    total = free_from = 0
    for end in ends:
        if end - length >= free_from:
            total, free_from = total + 1, end
    return total


@cache
def _any_spelling() -> re.Pattern[bytes]:
    spellings = (f"(?P<{name}>{''.join(f'(?:{letter}|#(?i:{ord(letter):x}))' for letter in name)})" for name in _NAMES)
    return re.compile(f"/(?:{'|'.join(spellings)})\\W".encode())


def _escaped_names(data: bytes, escape_ends: list[int]) -> list[str]:
    starts = {data.rfind(b"/", max(end - _NAME_REACH, 0), end) for end in escape_ends}
    matches = (_any_spelling().match(data, start) for start in starts if start >= 0 and _HAS_ESCAPE.match(data, start))
    return [match.lastgroup for match in matches if match and match.lastgroup and b"#" in match[match.lastgroup]]


def _title_length(data: bytes, starts: list[int]) -> int:
    title, read_to = b"", 0
    for start in starts:
        if start > read_to and (body := _TITLE_BODY.match(data, start)):
            read_to = body.end()
            if data.startswith(b")", read_to):
                title = body[0]
    return len(title) - len(_TITLE_ESCAPE.findall(title))


def _count_images(data: bytes, height_ends: list[int]) -> int:
    total = read_to = 0
    for end in height_ends:
        if end <= read_to:
            continue
        opening = data.rfind(b"<", read_to, end)
        key = data.rfind(b"/", 0, end)
        if opening < 1 or data[opening - 1 : opening] != b"<" or data.find(b"\n", opening, key) >= 0:
            read_to = end
        elif closing := _DICTIONARY_OR_LINE_END.search(data, end):
            read_to = closing.end()
            total += closing[0] == b">>" and _WIDTH.search(data, opening, read_to) is not None
    return total
