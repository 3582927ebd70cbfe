"""Read a page's text straight from its content, where its fonts keep the letters in their usual places."""

import re

from pdfvet.pdf.syntax import unescape_string

# A string; a gap in a run that is as wide as a space; the end of a run; or a hexadecimal string.
_PIECE = re.compile(rb"\(((?:[^()\\]++|\\.)*+)\)|-(?:[2-9]\d\d|\d{4})|(?:\]\s*+TJ|Tj|')|(<)[0-9A-Fa-f]", re.DOTALL)
_LIGATURES = {0x0B: "ff", 0x0C: "fi", 0x0D: "fl", 0x1B: "ff", 0x1C: "fi", 0x1D: "fl"}  # where TeX's fonts have them
_WORD = re.compile(r"\b[A-Za-z][a-z]{2,}+")
_FEWEST_LETTERS = 12


def plain_text(content: bytes) -> str | None:
    """Return None unless the text reads as words, since only the fonts can tell what other codes mean."""
    pieces = _PIECE.findall(content)
    if any(is_hex for _, is_hex in pieces):
        return None
    codes = unescape_string(b"".join(string or b" " for string, _ in pieces))
    text = " ".join(codes.decode("cp1252", "replace").translate(_LIGATURES).split())
    letters = sum(map(len, _WORD.findall(text)))
    vowels = sum(map(text.count, "aeiou"))
    return text if letters >= max(_FEWEST_LETTERS, len(text) * 0.55) and vowels >= letters / 4 else None
