"""One pass over bytes that finds where objects start and where the names that matter stand."""

import re
from bisect import bisect
from dataclasses import dataclass

from pdfvet.document.syntax import REGULAR, SPACE, decode_name
from pdfvet.matching import PatternSet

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

_DELIMITER = rb"[\x00\t\n\f\r ()<>\[\]{}/%]"
_PATTERNS = PatternSet(
    {
        **{name: b"/" + name.encode() + _DELIMITER for name in (*ACTIVE_NAMES, *STRUCTURE_NAMES)},
        # A file name that could be a network path. /F alone is far too common.
        "F": rb"/F[\s\x00]*(\([\\/fF\xfe\xff\xef]|<\s*[0-9A-Fa-f]\s*[0-9A-Fa-f]|\s\d+\s+\d+\s+R)",
        "escape": rb"/[A-Za-z0-9]{0,15}#[3-7][0-9A-Fa-f]",
        "obj": rb"[\d\s\x00]obj",
        "trailer": rb"trailer",
        "stream": rb">>\s*stream",
        "endstream": rb"endstream",
        "eof": rb"%%EOF",
        "foreign": rb"(?i)mime-version|<script|<hta:|PK\x05\x06",
    }
)
# What may follow a name without any need to look at its object.
_ORDINARY_VALUE = {
    "FontMatrix": re.compile(rb"\s*+\[[-+.\d\s]*+\]"),
    "Colors": re.compile(rb"\s++\d\s*+[/>]"),
}
_NAME = re.compile(b"/(" + REGULAR + b"{1,48}+)")
_HEADER = re.compile(rb"(?:[\r\n]|endobj ?)(\d{1,9}) (\d{1,5}) obj\Z")
_LOOSE_HEADER = re.compile(rb"(\d{1,18})(?:\.\d*)? [-+]?(\d{1,18})(?:\.\d*)? ?\Z")
_GAPS = re.compile(b"(?:" + SPACE + rb"++|%[^\r\n]*+[\r\n])++")
_SPACES = re.compile(SPACE + b"++")
_HEADER_REACH = 24


@dataclass(slots=True)
class Marks:
    ends: dict[str, list[int]]
    names: list[int]  # an offset within each watched name
    escaped: set[str]  # the watched names that were written with #xx escapes

    @classmethod
    def of(cls, data: bytes) -> "Marks":
        ends = _PATTERNS.ends(data)
        names, escaped = [], set()
        for name in _WATCHED:
            if found := ends[name]:
                ordinary = _ORDINARY_VALUE.get(name)
                names += [end - 2 for end in found if not (ordinary and ordinary.match(data, end - 1))]
        for end in ends["escape"]:
            written = _NAME.match(data, data.rfind(b"/", 0, end))
            if written and (name := decode_name(written[1])) in _WATCHED:
                names.append(end - 1)
                escaped.add(name)
        return cls(ends, names, escaped)

    def has_objects_within_streams(self) -> bool:
        objects, closings = self.ends["obj"], self.ends["endstream"]
        for start in self.ends["stream"]:
            following, closing = bisect(objects, start), bisect(closings, start)
            if following < len(objects) and (closing == len(closings) or objects[following] < closings[closing]):
                return True
        return False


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
