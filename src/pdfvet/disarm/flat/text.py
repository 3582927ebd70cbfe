"""The unseen text that makes a picture of a page searchable.

Its fonts are Type 3 fonts with one empty glyph, so the copy holds no font program. Font number n spells the characters
from 256 n on, which covers every script.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from pikepdf import Array, Dictionary, Name, Object, Pdf

from pdfvet.pages.seen import Line

_ADVANCE, _DESCENT = 0.5, 0.2  # of the font's size
_LEFT_TO_RIGHT_RUN = re.compile(r"[\dA-Za-z]+(?:[.,:/-][\dA-Za-z]+)*")
_NOT_TEXT = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffd-\uffff]")
_UPRIGHT_SCRIPTS = "\u2e80"  # from here on, a column of characters is read downward


def layer(words: Sequence[Line], width: float, height: float) -> tuple[bytes, frozenset[int]]:
    """Return the operators that lay these words over a page, and the numbers of the fonts that they use."""
    operators, fonts, font = ["BT 3 Tr"], set(), None
    for row in _rows([part for word in words for part in _legible(word)]):
        top, bottom = min(word.box.top for word in row), max(word.box.bottom for word in row)
        for word in row:
            box, text = word.box, _in_visual_order(word.text)
            across, up = max(box.width * width, 0.1), max((bottom - top) * height, 1)
            left, low, length = box.left * width, (1 - bottom) * height, len(text) * _ADVANCE
            if len(row) > 1 or len(text) < 3 or up < 1.5 * across:
                matrix = (across / length, 0.0, 0.0, up, left, low + _DESCENT * up)
            elif text[0] >= _UPRIGHT_SCRIPTS:
                matrix = (0, -up / length, across, 0, left + _DESCENT * across, low + up)
            else:
                matrix = (0, up / length, -across, 0, left + (1 - _DESCENT) * across, low)
            operators.append(" ".join(f"{round(number, 2):g}" for number in matrix) + " Tm")
            for number, characters in groupby(map(ord, text + " " * (word is not row[-1])), lambda code: code >> 8):
                if number != font:
                    fonts.add(font := number)
                    operators.append(f"/U{number} 1 Tf")
                operators.append(f"<{bytes(code & 0xFF for code in characters).hex()}>Tj")
    return "\n".join([*operators, "ET"]).encode() if fonts else b"", frozenset(fonts)


def make_fonts(pdf: Pdf, numbers: set[int]) -> dict[int, Object]:
    """Add the fonts with these numbers to a document."""
    advance, box = round(1000 * _ADVANCE), (0, round(-1000 * _DESCENT), round(1000 * _ADVANCE), 800)
    shared: dict[str, Any] = {
        "Type": Name.Font,
        "Subtype": Name.Type3,
        "FontBBox": Array(box),
        "FontMatrix": Array([0.001, 0, 0, 0.001, 0, 0]),
        "FirstChar": 0,
        "LastChar": 255,
        "Widths": pdf.make_indirect(Array([advance] * 256)),
        "Encoding": pdf.make_indirect(Dictionary(Differences=Array([0, *[Name.blank] * 256]))),
        "CharProcs": pdf.make_indirect(Dictionary(blank=pdf.make_stream(b"%d 0 %d %d %d %d d1" % (advance, *box)))),
    }
    return {n: pdf.make_indirect(Dictionary(**shared, ToUnicode=pdf.make_stream(_character_map(n)))) for n in numbers}


def _character_map(number: int) -> bytes:
    """ISO 32000-2, 9.10.3. Some readers take no range that leads to a character beyond 16 bits."""
    pairs = [f"<{code:02x}> <{chr(number << 8 | code).encode('utf-16-be').hex()}>" for code in range(256)]
    blocks = (f"64 beginbfchar\n{' '.join(pairs[start : start + 64])}\nendbfchar\n" for start in range(0, 256, 64))
    return (
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap\n"
        "/CIDSystemInfo <</Registry (Adobe) /Ordering (UCS) /Supplement 0>> def\n"
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def\n"
        f"1 begincodespacerange <00> <ff> endcodespacerange\n{''.join(blocks)}"
        "endcmap CMapName currentdict /CMap defineresource pop end end"
    ).encode()


def _legible(word: Line) -> Iterator[Line]:
    """Yield a word without what is no text, unless nothing is left of it."""
    if text := _NOT_TEXT.sub("", " ".join(word.text.split())):
        yield Line(text, word.box)


def _rows(words: Sequence[Line]) -> Iterator[list[Line]]:
    """Group the words that follow each other on a line. With one height for all, readers find phrases."""
    row: list[Line] = []
    for word in words:
        if row:
            last, box = row[-1].box, word.box
            overlap = min(last.bottom, box.bottom) - max(last.top, box.top)
            is_level = overlap > 0.4 * min(last.height, box.height) or word.text in ",._"
            if not is_level or max(last.height, box.height) > 12 * max(min(last.height, box.height), 0.002):
                yield row
                row = []
        row.append(word)
    if row:
        yield row


def _in_visual_order(text: str) -> str:
    """A PDF holds Arabic and Hebrew from left to right, and readers turn them round."""
    if text.isascii() or not any(unicodedata.bidirectional(character) in ("R", "AL") for character in text):
        return text
    return _LEFT_TO_RIGHT_RUN.sub(lambda run: run[0][::-1], text[::-1])
