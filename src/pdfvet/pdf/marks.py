"""One pass over bytes that finds where objects start and where the names that matter stand."""

import re
from bisect import bisect
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pdfvet.matching import Ends, PatternSet
from pdfvet.pdf.loose import NAME, NUMBER, WITH_EXPONENT, integer_readings, name_readings
from pdfvet.pdf.syntax import ANY_SPACE, GAP

# An object can make a reader act only if it holds one of these names, or is reached from one that does.
ACTIVE_NAMES = (
    *("JS", "JavaScript", "OpenAction", "AA", "XFA"),
    *("Launch", "URI", "GoToR", "GoToE", "SubmitForm", "ImportData", "FS", "Filespec"),
    *("EF", "RF", "EmbeddedFile", "EmbeddedFiles", "AdditionalStreams", "ResFork"),
    *("RichMediaContent", "Flash", "MCD", "OnInstantiate", "U3D", "JBIG2Decode", "FontMatrix", "Colors"),
)
STRUCTURE_NAMES = ("Root", "Encrypt", "First", "ObjStm", "XRef")  # not all readers ask an object stream for its /Type
FILE_KEYS = ("UF", "F", "DOS", "Unix", "Mac")
_WATCHED = frozenset((*ACTIVE_NAMES, *STRUCTURE_NAMES))
_WATCHED_IN_OBJECT_STREAMS = frozenset(ACTIVE_NAMES)
_WATCHED_IF_ESCAPED = _WATCHED.union(FILE_KEYS, ("S", "Base"))

_NAME_ENDS = b"\0\t\n\v\f\r ()<>[]{}/%\x80\xff"
# A string that could be a network path, or in disguise. Others are too likely to occur by chance in compressed data.
_ODD_VALUE = re.compile(
    rb"\((?:[\\/][\\/\w\r\n?]|[fF][iI\\]|[sScCaAnNdD]\w{2,3}:|[LGSI][a-z\\]{2}|[\s\"\0\x1b]++[\\/fFe]|\xfe\xff|\xff\xfe|\xef\xbb"
    rb"|\\[\s\"\0\x1b\xfe\xff\xef]|[\xfe\xff\xef]\\|[ -~]{0,3}[\0\x1b\\][ -~]{2})|<(?!<)[!-~\s]{6}|%[ -~]*+[\r\n]"
)
_KEY = rb"/(U?F|DOS|Unix|Mac|S)"
PATTERNS = {
    **{name: b"/" + name.encode() for name in (*ACTIVE_NAMES, *STRUCTURE_NAMES)},
    # These keys alone are far too common. /S matters where a string or another object holds the type of action.
    "key": _KEY + ANY_SPACE + rb"*[(<%]",
    "referring key": _KEY + rb"%s+[-+.\d][-+.\d%s*[R%%]" % (ANY_SPACE, ANY_SPACE[1:]),
    "base": rb"/Base[^A-Za-z]",  # not /BaseFont
    "hash": rb"/(?:[A-Z][A-Za-z0-9]*)?#",  # every watched name begins with a capital
    "obj": rb"[-+.\d\s\x00\x80\xff]obj",
    "trailer": rb"trailer",
    "xref": rb"xref",
    "stream": rb">>\s*stream",
    "endstream": rb"endstream",
    "eof": rb"%%EOF",
    "foreign": rb"(?i)mime-version|<script|<hta:|<input|PK\x05\x06",
}
_PATTERNS = PatternSet(PATTERNS)
_IN_OBJECT_STREAMS = PatternSet(
    {name: PATTERNS[name] for name in (*ACTIVE_NAMES, "key", "referring key", "base", "hash")}
)
# What may follow a name without any need to look at its object.
_ORDINARY_VALUE = {
    # These are short enough to occur by chance in compressed data, but mean something only before a dictionary.
    **dict.fromkeys(("AA", "EF", "RF"), re.compile(ANY_SPACE + rb"*+(?!<<|[-+.\d%])")),
    "FontMatrix": re.compile(rb"\s*+\[[-+.\d\s]*+\]"),
    "Colors": re.compile(rb"\s++\d\s*+[/>]"),
    "First": re.compile(rb" \d++ 0 R\s*+/Last "),  # of an outline
}
_LINK_FOLLOWS = re.compile(rb"\s*+[(/>]").match
_VALUE_FOLLOWS = re.compile(ANY_SPACE + rb"*+(?:[-+.\d(<\[/%]|BI)").match
_SHORT_NAME = 2  # so short that compressed data spells it by chance
_NAME_REACH = 20
_HEADER = re.compile(rb"(?:[\r\n]|endobj ?)(\d{1,9}) (\d{1,5}) obj\Z")
NO_NUMBER = -1
IS_LINE_END = np.isin(np.arange(256), list(b"\r\n"))
_USUAL_END = b" 0 obj"[::-1]
_PLACE_VALUES = np.tri(8, k=-1, dtype=np.int32) * 10 ** np.arange(8, dtype=np.int32)  # by the length of a number
_BACKWARDS = np.arange(1, len(_USUAL_END) + len(_PLACE_VALUES) + 1)
_LOOSE_HEADER = re.compile(rb"(?<![-+.\d])(?=(" + NUMBER + rb"))[-+.\d]+?(?: |(?=[-+]))([-+.\d]++) ?\Z")
_GAPS = re.compile(GAP + b"++")
_SPACES = re.compile(ANY_SPACE + b"++")
_HEADER_REACH, _COMMENT_REACH = 24, 512
_FAR = 1 << 62


@dataclass(slots=True)
class Marks:
    """What the pass found."""

    ends: Ends
    names: list[int]  # an offset within each watched name
    active: list[int]  # those that are not just structure, or a link whose address is written out beside it
    escaped: set[str]  # the watched names that were written with #xx escapes

    @classmethod
    def of(cls, data: bytes, ends: Ends | None = None, *, is_file: bool = True) -> "Marks":
        """`ends` are the matches of PATTERNS, if a pass has found them already."""
        ends = ends or (_PATTERNS if is_file else _IN_OBJECT_STREAMS).ends(data)
        names, active, escaped = list[int](), [end - 1 for end in ends["referring key"] + ends["base"]], set[str]()
        active += [end - 1 for end in ends["key"] if _ODD_VALUE.match(data, end - 1)]
        for name in filter(ends.get, _WATCHED if is_file else _WATCHED_IN_OBJECT_STREAMS):
            ends[name] = found = [end for end in ends[name] if data[end : end + 1] in _NAME_ENDS]
            if ordinary := _ORDINARY_VALUE.get(name):
                found = [end for end in found if not ordinary.match(data, end)]
            is_quiet = name in STRUCTURE_NAMES or (name == "URI" and all(_LINK_FOLLOWS(data, end) for end in found))
            (names if is_quiet else active).extend([end - 1 for end in found])
        for end in ends["hash"]:
            start = data.rfind(b"/", max(end - _NAME_REACH, 0), end)
            written = NAME.match(data, start) if start >= 0 else None
            for name, length in _watched_readings(written[1]) if written else ():
                if len(name) > _SHORT_NAME or _VALUE_FOLLOWS(data, start + 1 + length):
                    active.append(start + 1)
                    escaped |= {name} & _WATCHED
        return cls(ends, names + active, active, escaped)

    def add_encrypted_strings(self, data: bytes) -> None:
        """Mark every file name, since in an encrypted file their first letters tell nothing."""
        found = [end - 1 for end in self.ends["key"] if data[end - 1] in b"(<" and data[end : end + 1] != b"<"]
        self.names += found
        self.active += found

    def streams_with_objects(self) -> list[int]:
        """Return where the streams start that seem to have an object header in their data."""
        objects, closings = self.ends["obj"], [*self.ends["endstream"], _FAR]
        return [
            start
            for start in self.ends["stream"]
            if (following := bisect(objects, start)) < len(objects)
            and objects[following] < closings[bisect(closings, start)]
        ]


@lru_cache(maxsize=4096)
def _watched_readings(name: bytes) -> list[tuple[str, int]]:
    return [reading for reading in name_readings(name).items() if reading[0] in _WATCHED_IF_ESCAPED]


def usual_object_numbers(data: bytes, ends: list[int]) -> list[int]:
    """Return the number before each `obj` in one step, or NO_NUMBER where the header is not `N 0 obj` on a new line."""
    before = np.frombuffer(data, np.uint8).take(np.array(ends, np.int64)[:, None] - _BACKWARDS, mode="clip")
    digits = before[:, len(_USUAL_END) :] - 48  # any other byte wraps round to more than 9
    lengths = (digits > 9).argmax(1)
    is_on_new_line = IS_LINE_END[before[np.arange(len(ends)), lengths + len(_USUAL_END)]]
    is_usual = is_on_new_line & (lengths > 0) & (before[:, : len(_USUAL_END)].view("S6")[:, 0] == _USUAL_END)
    numbers: list[int] = np.where(is_usual, np.vecdot(digits, _PLACE_VALUES[lengths]), NO_NUMBER).tolist()
    return numbers


def object_numbers(data: bytes, end: int, earliest: int) -> list[tuple[int, int]]:
    """Return the number and generation before the `obj` that ends at `end`, under each way of reading them."""
    if header := _HEADER.search(data, max(end - _HEADER_REACH, 0), end):
        return [(int(header[1]), int(header[2]))]
    before = data[max(min(earliest, end - _COMMENT_REACH), 0) : end - 3]  # the last `obj` may be in a comment
    # An xref entry may point into what looks like a comment, so read the text both with and without comments.
    readings = [gaps.sub(b" ", before)[-80:] for gaps in (_SPACES, _GAPS)]
    readings += [WITH_EXPONENT.sub(lambda power: b"%.0f" % float(power[0]), text)[-80:] for text in readings]
    found = filter(None, map(_LOOSE_HEADER.search, readings))
    pairs = (
        (number, integer_readings(header[2])[-1]) for header in found for number in integer_readings(header[1])[::-1]
    )
    return list(dict.fromkeys(pair for pair in pairs if pair[0] >= 0))


def may_be_in_comment(data: bytes, start: int, earliest: int) -> bool:
    """Tell whether a percent sign stands before `start` on its line."""
    percent = data.rfind(b"%", earliest, start)
    return percent >= 0 and data.find(b"\n", percent, start) < 0 and data.find(b"\r", percent, start) < 0
