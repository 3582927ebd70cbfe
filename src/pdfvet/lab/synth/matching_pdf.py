"""Write a valid, inert PDF whose features equal a given row.

Pages, streams, images, the title, a form and empty scripts are real objects, as far as the row's counts of objects,
streams and bytes allow. Whatever a row counts beyond that, such as an `endobj` with no `obj`, goes into comments.
"""

import math
import struct
from collections.abc import Sequence
from itertools import accumulate

from pdfvet.features import COLUMNS, KEYWORD_COLUMNS, extract
from pdfvet.settings import Limits

Counts = dict[str, int]

_HEADER = b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n"
_NAMES = {
    "JS": b"/JS",
    "OBS_JS": b"/J#53",
    "Javascript": b"/JavaScript",
    "OBS_Javascript": b"/Java#53cript",
    "OpenAction": b"/OpenAction",
    "OBS_OpenAction": b"/Open#41ction",
    "Acroform": b"/AcroForm",
    "OBS_Acroform": b"/Acro#46orm",
}
# Text that adds one to a column. The spaces are the boundary bytes that a match uses up.
_WORDS = {
    **{name: b"/%s " % name.encode() for name in (*KEYWORD_COLUMNS, "ObjStm")},
    **{word: b" %s " % word.encode() for word in ("endobj", "stream", "endstream", "xref", "trailer", "startxref")},
    **{column: name + b" " for column, name in _NAMES.items()},
    "pages": b"/Page ",
    "obj": b"0 0 obj ",
    "images": b"<</Height 1/Width 1>>",
}
_WORDS_A_LINE = 10
_PADDING_LINE = b"%" * 127 + b"\n"
_IMAGE = b"/Subtype/Image/Height 1/Width 1/ColorSpace/DeviceGray/BitsPerComponent 8"


class NoMatchError(Exception):
    """No valid PDF that we can write has these features. The message is the reason."""


_TOO_SMALL = "the size is too small to hold what the row counts"


def build(row: Sequence[float]) -> bytes:
    """The file's bytes. A column that is NaN may come out as anything."""
    wanted = {column: value for column, value in zip(COLUMNS, row, strict=True) if not math.isnan(value)}
    size = round(wanted.pop("pdfsize") * 1000)
    if any(value % 1 for value in wanted.values()):
        raise NoMatchError("a count is not a whole number")
    if size > Limits().file_bytes:
        raise NoMatchError("the size is past the scanner's limit")
    if sum(wanted.values()) > size:
        raise NoMatchError(_TOO_SMALL)
    counts = {column: int(value) for column, value in wanted.items()}
    for lean in (False, True):
        objects, trailer = _objects(counts, lean)
        comments = _comments(counts, _assemble(objects, trailer, b"", counts))
        spare = size - len(_assemble(objects, trailer, comments, counts))
        if spare >= 0:
            lines, rest = divmod(spare, len(_PADDING_LINE))
            data = _assemble(objects, trailer, comments + _PADDING_LINE * lines + b"\n" * rest, counts)
            if _comments(counts, data):
                raise NoMatchError("its counts contradict each other")
            return data
    raise NoMatchError(_TOO_SMALL)


def _has_xref_table(counts: Counts) -> bool:
    return counts.get("xref", 1) > 0 and counts.get("trailer", 1) > 0


def _stream(content: bytes, entries: bytes = b"") -> bytes:
    return b"<<%s/Length %d>>\nstream\n%s\nendstream\n" % (entries, len(content), content)


def _spellings(counts: Counts, column: str) -> list[bytes]:
    """Each occurrence of a name that the row counts, the plain ones first."""
    plain = counts.get(column, 0) - (counts.get("AA", 0) if column == "OpenAction" else 0)
    return [_NAMES[column]] * plain + [_NAMES[f"OBS_{column}"]] * counts.get(f"OBS_{column}", 0)


def _references(first: int, count: int) -> bytes:
    return b" ".join(b"%d 0 R" % number for number in range(first, first + count))


def _objects(counts: Counts, lean: bool) -> tuple[list[bytes], bytes]:
    """The objects' bodies, numbered from 1, and the trailer's entries. `lean` makes only the three that a PDF needs."""
    reserved = 0 if _has_xref_table(counts) else 1  # for the cross-reference stream
    room = 0 if lean else max(counts.get("obj", 3) - 3 - reserved, 0)

    def allot(wanted: int) -> int:
        nonlocal room
        granted = max(min(wanted, room), 0)
        room -= granted
        return granted

    pages = 1 + allot(counts.get("pages", 1) - 1)
    info = allot(min(counts.get("title characters", 0), 1))
    streams = allot(min(counts.get("stream", 0), counts.get("endstream", 0)) - reserved)
    images = min(streams, counts.get("images", 0))
    first_stream = 3 + pages

    scripts = zip(_spellings(counts, "Javascript"), _spellings(counts, "JS"), strict=False)
    actions = [b"<</S%s%s(//inert)>>" % names for names in scripts]
    catalog = b"".join(name + b"<</Fields[]>>" for name in _spellings(counts, "Acroform")[:1])
    for name in _spellings(counts, "OpenAction")[:1]:
        catalog += name + (actions.pop() if actions else b"[3 0 R/Fit]")
    links = b"" if lean else b"".join(b"<</Subtype/Link/Rect[0 0 9 9]/A%s>>" % action for action in actions)
    pictures = b"".join(b"/I%d %d 0 R" % (index, first_stream + index) for index in range(images))
    page = b"<</Type/%s/Parent 2 0 R/Resources<<%%s>>%%s>>" % (b"Page" if counts.get("pages", 1) else b"P#61ge")
    entries = b"/Annots[%s]" % links if links else b""
    if streams > images:
        entries += b"/Contents[%s]" % _references(first_stream + images, streams - images)

    objects = [
        b"<</Type/Catalog/Pages 2 0 R%s>>" % catalog,
        b"<</Type/Pages/MediaBox[0 0 612 792]/Count %d/Kids[%s]>>" % (pages, _references(3, pages)),
        page % (b"/XObject<<%s>>" % pictures if pictures else b"", entries),
        *[page % (b"", b"")] * (pages - 1),
        *[_stream(b"\xff", _IMAGE)] * images,
        *[_stream(b"q Q")] * (streams - images),
        *[b"<<>>"] * room,
        *[b"<<%s>>" % _title(counts)] * info,
    ]
    return objects, b"/Root 1 0 R" + (b"/Info %d 0 R" % len(objects) if info else b"")


def _title(counts: Counts) -> bytes:
    return b"/Title(%s)" % (b"x" * counts["title characters"])


def _comments(counts: Counts, data: bytes) -> bytes:
    """Comment lines that make up what `data` lacks."""
    found = dict(zip(COLUMNS, extract(data), strict=True))
    lacking = {column: count - int(found[column]) for column, count in counts.items()}
    if "OpenAction" in lacking:
        lacking["OpenAction"] -= lacking.get("AA", 0)  # /AA counts in both
    if surplus := [column for column, count in lacking.items() if count < 0]:
        raise NoMatchError(_why_not(surplus[0], counts))
    words = [_title(counts)] if lacking.pop("title characters", 0) else []
    words += [word for column, count in lacking.items() for word in [_WORDS[column]] * count]
    return b"".join(b"%%%s\n" % b"".join(words[at : at + _WORDS_A_LINE]) for at in range(0, len(words), _WORDS_A_LINE))


def _why_not(column: str, counts: Counts) -> str:
    if column == "startxref":
        return "a valid PDF has a startxref"
    if column == "obj":
        return "it has too few objects for a catalog, a page tree, a page and their index"
    if column in ("stream", "endstream") and not _has_xref_table(counts):
        return "a valid PDF has an xref table and a trailer, or else a stream in their place"
    return "its counts contradict each other"


def _assemble(objects: list[bytes], trailer: bytes, comments: bytes, counts: Counts) -> bytes:
    table = _has_xref_table(counts)
    # `endobj` counts only after white space, which the syntax doesn't ask for.
    counted = counts.get("endobj", len(objects) + 1)

    def wrapped(number: int, body: bytes) -> bytes:
        # A stream's last keyword does need it, so a comment sign follows instead.
        ending = b"\nendobj\n" if number <= counted else b"endobj%\n" if body.endswith(b"\n") else b"endobj\n"
        return b"%d 0 obj\n%s%s" % (number, body, ending)

    chunks = [wrapped(number, body) for number, body in enumerate(objects, 1)]
    *offsets, end = accumulate(map(len, chunks), initial=len(_HEADER))
    start = end + len(comments)
    if table:
        entries = b"".join(b"%010d 00000 n \n" % offset for offset in offsets)
        size = len(objects) + 1
        index = b"xref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %d%s>>\n" % (size, entries, size, trailer)
    else:
        entries = b"\0\0\0\0\0\xff\xff" + b"".join(struct.pack(">BIH", 1, offset, 0) for offset in (*offsets, start))
        size = len(objects) + 2
        index = wrapped(size - 1, _stream(entries, b"/Type/XRef/W[1 4 2]/Size %d%s" % (size, trailer)))
    # The offset has a fixed width, so that padding adds exactly its own length.
    return b"".join([_HEADER, *chunks, comments, index, b"startxref\n%010d\n%%%%EOF\n" % start])
