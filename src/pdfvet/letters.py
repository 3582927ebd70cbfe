"""Read letters by their looks, so that accents, another script's twins and invisible characters hide no word."""
# ruff: noqa: RUF001

import re
import unicodedata

# Each plain letter, and the letters of other scripts and of phonetics that pass for it.
TWINS = {
    "a": "аαɑᴀΑ",
    "b": "вьΒβʙƄ",
    "c": "сϲᴄⅽ",
    "d": "ԁᴅđɗ",
    "e": "еεΕᴇҽє",
    "f": "ꜰϜƒ",
    "g": "ɡɢԍց",
    "h": "нһΗʜհħ",
    "i": "іιΙɪıɩ",
    "j": "јϳᴊȷ",
    "k": "кκΚᴋ",
    "l": "ӏʟłǀ",
    "m": "мΜᴍ",
    "n": "ΝηɴոŊ",
    "o": "оοΟᴏօøσ",
    "p": "рρΡᴘ",
    "q": "ԛզ",
    "r": "ʀ",
    "s": "ѕꜱßՏ",
    "t": "тτΤᴛ",
    "u": "υսᴜ",
    "v": "νѵᴠ",
    "w": "ԝѡωᴡ",
    "x": "хχΧ",
    "y": "уүγΥʏ",
    "z": "Ζᴢ",
}
_PLAIN = {twin: letter for letter, twins in TWINS.items() for twin in twins}
_MARKS = "\u0300-\u036f"
_INVISIBLE = "\xad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\ufffe\U000e0000-\U000e007f"
# These are slow to compile, and plain ASCII needs none of them.
_UNSEEN = f"[{_MARKS}{_INVISIBLE}]"
_OTHER_SCRIPT, _STYLE = "\u0250-\u02af\u0370-\u058f\u1d00-\u1d2b", "\U0001d400-\U0001d6a3\u24b6-\u24e9"
_MIXED = f"[A-Za-z][{_OTHER_SCRIPT}]|[{_OTHER_SCRIPT}][A-Za-z]"
_BREAKS = _INVISIBLE.removeprefix("\xad").replace("\ufffe", "")  # without the marks of hyphenation
_DISGUISES = (_MIXED, f"[A-Za-z][{_BREAKS}]+[A-Za-z]", f"[{_STYLE}]{{4}}")
_SKELETON = str.maketrans("01i53", "ollse")


class _Folding(dict[int, str]):
    """Works out each character's plain form when it is first met."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        parts = unicodedata.normalize("NFD", char)
        base = parts[0] if len(parts) > 1 and "\u0300" <= parts[1] <= "\u036f" else char
        lower = base.lower()[0]
        is_kept = lower.isalnum() or lower in "ー々"
        self[code] = plain = _PLAIN.get(base) or _PLAIN.get(lower) or (lower if is_kept else " ")
        return plain


_FOLDING = _Folding()


def tidy(text: str) -> str:
    """Return the text without invisible characters, and with wide, joined and styled letters as ordinary ones."""
    return text if text.isascii() else re.sub(_UNSEEN, "", unicodedata.normalize("NFKC", text))


def fold(text: str) -> str:
    """Return one plain lower-case character for each of a tidy text's, and a space for each that is no letter or digit.

    Russian comes out as a mix of scripts, which does no harm as long as both sides of a comparison are folded.
    """
    return text.translate(_FOLDING)


def skeleton(word: str) -> str:
    """Return what is left of a word when all that a hasty reader confuses is made the same."""
    return fold(word).translate(_SKELETON).replace("rn", "m").replace("vv", "w")


def mixes_scripts(word: str) -> bool:
    """Tell whether a Latin letter stands next to a look-alike from another script."""
    return not word.isascii() and re.search(_MIXED, word) is not None


def count_disguised(text: str) -> int:
    """Count the places where words are written so that a person reads them and a search does not."""
    if text.isascii() or not re.search(f"[{_OTHER_SCRIPT}{_BREAKS}{_STYLE}]", text):
        return 0
    return sum(len(re.findall(pattern, text)) for pattern in _DISGUISES)
