"""One pass over bytes that finds where objects start and where the names that matter stand."""

import re
from bisect import bisect
from dataclasses import dataclass

from pdfvet.matching import Ends, PatternSet
from pdfvet.pdf.syntax import REGULAR, SPACE, decode_name

# An object can make a reader act only if it holds one of these names, or is reached from one that does.
ACTIVE_NAMES = (
    *("JS", "JavaScript", "OpenAction", "AA", "XFA"),
    *("Launch", "URI", "GoToR", "GoToE", "SubmitForm", "ImportData", "FS", "Filespec"),
    *(
        "EF",
        "RF",
        "EmbeddedFile",
        "RichMediaContent",
        "Flash",
        "MCD",
        "OnInstantiate",
        "U3D",
        "JBIG2Decode",
        "FontMatrix",
        "Colors",
    ),
)
STRUCTURE_NAMES = ("Root", "Encrypt", "First")  # /First marks an object stream: not all readers ask for its /Type
_WATCHED = frozenset((*ACTIVE_NAMES, *STRUCTURE_NAMES, "F"))
_WATCHED_IN_OBJECT_STREAMS = _WATCHED.difference(STRUCTURE_NAMES)

_DELIMITERS = b"\0\t\n\f\r ()<>[]{}/%"
_NETWORK_PATH_START = rb"[\\/][\\/0-7\r\nfF]|[fF][iI\\]|\xfe\xff|\xff\xfe|\xef\xbb"
PATTERNS = {
    **{name: b"/" + name.encode() for name in (*ACTIVE_NAMES, *STRUCTURE_NAMES)},
    # The start of a file name that could be a network path. /F alone is far too common.
    "F": rb"/F[\s\x00]*(\((%s)|<[\s0-9A-Fa-f]{4}|\s\d+\s+\d+\s+R)" % _NETWORK_PATH_START,
    "escape": rb"#[3-7][0-9A-Fa-f]",
    "obj": rb"[\d\s\x00]obj",
    "trailer": rb"trailer",
    "stream": rb">>\s*stream",
    "endstream": rb"endstream",
    "eof": rb"%%EOF",
    "foreign": rb"(?i)mime-version|<script|<hta:|PK\x05\x06",
}
_PATTERNS = PatternSet(PATTERNS)
# What may follow a name without any need to look at its object.
_ORDINARY_VALUE = {
    # These are short enough to occur by chance in compressed data, but mean something only before a dictionary.
    **dict.fromkeys(("AA", "EF", "RF"), re.compile(SPACE + rb"*+(?!<<|[-+.\d%])")),
    "FontMatrix": re.compile(rb"\s*+\[[-+.\d\s]*+\]"),
    "Colors": re.compile(rb"\s++\d\s*+[/>]"),
}
_ESCAPED_NAME = re.compile(rb"/(\w*+#[\w#]++)(?!" + REGULAR + b")")
_NAME_REACH = 20
_HEADER = re.compile(rb"(?:[\r\n]|endobj ?)(\d{1,9}) (\d{1,5}) obj\Z")
_SEPARATOR = b"|<>|"
_SEPARATED_HEADER = re.compile(rb"[\r\n](\d{1,9}+) \d++ obj" + re.escape(_SEPARATOR))
_LOOSE_HEADER = re.compile(rb"(\d{1,18})(?:\.\d*)? [-+]?(\d{1,18})(?:\.\d*)? ?\Z")
_GAPS = re.compile(b"(?:" + SPACE + rb"++|%[^\r\n]*+[\r\n])++")
_SPACES = re.compile(SPACE + b"++")
_HEADER_REACH = 24
_FAR = 1 << 62


@dataclass(slots=True)
class Marks:
    ends: Ends
    names: list[int]  # an offset within each watched name
    escaped: set[str]  # the watched names that were written with #xx escapes

    @classmethod
    def of(cls, data: bytes, ends: Ends | None = None, *, is_file: bool = True) -> "Marks":
        """`ends` are the matches of PATTERNS, if a pass has found them already."""
        ends = ends or _PATTERNS.ends(data)
        names, escaped = [], set()
        for name in filter(ends.get, _WATCHED if is_file else _WATCHED_IN_OBJECT_STREAMS):
            if name != "F":
                ends[name] = [end for end in ends[name] if data[end : end + 1] in _DELIMITERS]
            ordinary = _ORDINARY_VALUE.get(name)
            names += [end - 1 for end in ends[name] if not (ordinary and ordinary.match(data, end))]
        for start in {data.rfind(b"/", max(end - _NAME_REACH, 0), end) for end in ends["escape"]} - {-1}:
            written = _ESCAPED_NAME.match(data, start)
            if written and (name := decode_name(written[1])) in _WATCHED:
                names.append(start + 1)
                escaped.add(name)
        return cls(ends, names, escaped)

    def streams_with_objects(self) -> list[int]:
        """Return where the streams start that seem to have an object header in their data."""
        objects, closings = self.ends["obj"], [*self.ends["endstream"], _FAR]
        return [
            start
            for start in self.ends["stream"]
            if (following := bisect(objects, start)) < len(objects)
            and objects[following] < closings[bisect(closings, start)]
        ]


def usual_object_numbers(data: bytes, ends: list[int]) -> list[int] | None:
    """Return the number before each `obj` in one step, if all headers are written in the usual way."""
    headers = _SEPARATOR.join([data[end - _HEADER_REACH if end > _HEADER_REACH else 0 : end] for end in ends] + [b""])
    numbers = _SEPARATED_HEADER.findall(headers)
    return list(map(int, numbers)) if len(numbers) == len(ends) == headers.count(_SEPARATOR) else None


def object_numbers(data: bytes, end: int, earliest: int) -> list[tuple[int, int]]:
    """Return the number and generation before the `obj` that ends at `end`, under each way of reading them."""
    if header := _HEADER.search(data, max(end - _HEADER_REACH, 0), end):
        return [(int(header[1]), int(header[2]))]
    before = data[earliest : end - 3]
    # An xref entry may point into what looks like a comment, so read the text both with and without comments.
    readings = (gaps.sub(b" ", before)[-80:] for gaps in (_SPACES, _GAPS))
    found = filter(None, map(_LOOSE_HEADER.search, readings))
    return list(dict.fromkeys((int(header[1]), int(header[2])) for header in found))


def may_be_in_comment(data: bytes, start: int, earliest: int) -> bool:
    percent = data.rfind(b"%", earliest, start)
    return percent >= 0 and data.find(b"\n", percent, start) < 0 and data.find(b"\r", percent, start) < 0
