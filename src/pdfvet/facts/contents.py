"""Check seldom-used kinds of data against their formats."""

import base64
import re
from typing import Literal

from pdfvet.facts.account import Content, Flaw
from pdfvet.matching import PatternSet
from pdfvet.pdf.parts import RiskyData

_MOST_COLORS = 1 << 24
# ITU-T T.88, 7.3.
_JBIG2_TYPES = frozenset({0, 4, 6, 7, 16, 20, 22, 23, 36, 38, 39, 40, 42, 43, 48, 49, 50, 51, 52, 53, 62})
_JBIG2_REFINEMENTS = (40, 42, 43)
_JBIG2_MOST_REFINEMENTS = 1000
_JBIG2_MOST_REFERENCES = 10_000
_JBIG2_LAST_PAGE = 0xFFFF
_UNKNOWN_LENGTH = 0xFFFFFFFF
_U3D_HEADER = b"U3D\0"
_ENCODED_IMAGE = rb">\s*+((?:SUkq|TU0A|Qk[0-3M-Pw-z])[A-Za-z0-9+/\s]{40,}+)"
_IMAGE_STARTS = PatternSet({"image": rb">\s*(SUkq|TU0A|Qk[0-3M-Pw-z])"})  # far quicker, and most forms have none
_DOT_RANGE: dict[bytes, tuple[bytes, Literal["little", "big"]]] = {
    b"II": (b"\x50\x01\x03\x00", "little"),
    b"MM": (b"\x01\x50\x00\x03", "big"),
}
_RUN_LENGTH_JUMPS = b"\x00\x02\xff\x00" * 256


def describe(item: RiskyData) -> Content:
    """Return what the data is, and the first flaw in it."""
    match item.kind:
        case "FontMatrix":
            return Content(item.kind, item.where, Flaw.TEXT_IN_MATRIX, item.data[:200].decode("latin-1"))
        case "Colors":
            return Content(item.kind, item.where, Flaw.TOO_MANY_COLORS if float(item.data) > _MOST_COLORS else None)
    check = {"JBIG2": _jbig2_flaw, "U3D": _u3d_flaw, "XFA": _xfa_image_flaw}.get(item.kind)
    return Content(item.kind, item.where, check(item.data) if check else None)


def _jbig2_flaw(data: bytes) -> Flaw | None:
    """Walk the segment headers (ITU-T T.88, 7.2)."""
    position = refinements = 0

    def take(size: int) -> int:
        nonlocal position
        position += size
        return int.from_bytes(data[position - size : position])

    while position + 11 <= len(data) and data[position : position + 11].strip(b"\0\r\n"):
        number, flags, references = take(4), take(1), take(1) >> 5
        if references == 7:
            position -= 1
            references = take(4) & 0x1FFFFFFF
            position += (references + 8) // 8
        if references > _JBIG2_MOST_REFERENCES:
            return Flaw.MANY_REFERENCES
        position += references * (1 if number <= 256 else 2 if number <= 65536 else 4)
        page, length = take(4 if flags & 0x40 else 1), take(4)
        if page > _JBIG2_LAST_PAGE:
            return Flaw.IMPOSSIBLE_PAGE
        if flags & 0x3F not in _JBIG2_TYPES:
            return Flaw.UNKNOWN_SEGMENT
        refinements += flags & 0x3F in _JBIG2_REFINEMENTS
        if refinements > _JBIG2_MOST_REFINEMENTS:
            return Flaw.MANY_REFINEMENTS
        if length == _UNKNOWN_LENGTH:
            break
        if (position := position + length) > len(data) + 2:
            return Flaw.LONG_SEGMENT
    return None


def _u3d_flaw(data: bytes) -> Flaw | None:
    """Walk the blocks (ECMA-363, 9.2)."""
    if not data.startswith(_U3D_HEADER):
        return Flaw.NO_HEADER
    position = 0
    while position + 12 <= len(data):
        sizes = (int.from_bytes(data[at : at + 4], "little") for at in (position + 4, position + 8))
        position += 12 + sum((size + 3) & ~3 for size in sizes)
    return Flaw.LONG_BLOCK if position > len(data) + 3 else None


def _xfa_image_flaw(form: bytes) -> Flaw | None:
    for encoded in re.findall(_ENCODED_IMAGE, form) if _IMAGE_STARTS.ends(form)["image"] else ():
        digits = b"".join(encoded.split())
        image = base64.b64decode(digits[: len(digits) // 4 * 4])
        if image.startswith(b"BM") and _RUN_LENGTH_JUMPS in image:
            return Flaw.BITMAP_JUMPS
        if image[:2] in _DOT_RANGE:
            tag, order = _DOT_RANGE[image[:2]]
            directory = int.from_bytes(image[4:8], order)
            for entry in range(directory + 2, min(directory + 2 + 12 * 64, len(image)), 12):
                if image.startswith(tag, entry) and int.from_bytes(image[entry + 4 : entry + 8], order) > 8:
                    return Flaw.LONG_DOT_RANGE
    return None
