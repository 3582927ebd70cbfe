"""Ways to spoil words for a scanner and leave them readable for a person."""

from random import Random

from pdfvet import letters

_MISREAD = {
    "l": "I",
    "I": "l",
    "i": "l",
    "o": "0",
    "O": "0",
    "m": "rn",
    "e": "c",
    "t": "f",
    " ": "",
    ".": ",",
    "h": "b",
}
_CONVINCING = "aceijopsxy"


def with_twins(text: str, random: Random) -> str:
    """Replace some letters by their twins in another script."""
    share = random.uniform(0.2, 0.8)
    return "".join(letters.TWINS[char][0] if char in _CONVINCING and random.random() < share else char for char in text)


def misread(text: str, random: Random) -> str:
    """Make the mistakes that OCR makes."""
    share = random.uniform(0.01, 0.08)
    return "".join(_MISREAD.get(char, char) if random.random() < share else char for char in text)
