"""The characters that the quick reader knows: Latin scripts, and Cyrillic, which the full reader lacks."""

import re

# The Cyrillic letters that look like Latin ones are read as those, and the word around them then decides.
TWINS, LATIN_TWINS = "аеорсухіёїАВЕКМНОРСТХІЁЇ", "aeopcyxiëïABEKMHOPCTXIËÏ"
CYRILLIC = "бвгджзийклмнптфцчшщъыьэюяєБГДЖЗИЙЛПУФЦЧШЩЪЫЬЭЮЯЄ"
ACCENTED = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýßœąćęłńśźżğışčěřšůžășțőűÀÁÂÃÄÅÇÈÉÊËÍÏÑÓÔÕÖØÚÜĄĆĘŁŃŚŹŻĞİŞČŠŽ"
FOREIGN = "\ufffd"  # a character of any other script
CHARACTERS = ("", FOREIGN, *map(chr, range(32, 127)), *ACCENTED, *CYRILLIC, *"«»№€£§°•©®¿¡")  # first, no character
_TO_CYRILLIC = str.maketrans(LATIN_TWINS, TWINS)
_OWN_LETTER = re.compile(f"[{CYRILLIC}]")
_WORD = re.compile(f"(?<![\\w./@-])[{LATIN_TWINS}]++(?![./@-]?\\w)|[^\\W\\d]*[{CYRILLIC}][^\\W\\d]*")


def is_cyrillic(text: str) -> bool:
    """Tell whether a reading has more than a stray Cyrillic letter."""
    return len(_OWN_LETTER.findall(text)) >= max(2, len(text) / 10)


def respelled(text: str) -> str:
    """Return a Cyrillic reading with its Cyrillic words in Cyrillic letters alone."""
    return _WORD.sub(_respelled, text)


def _respelled(match: re.Match[str]) -> str:
    """Many letters differ from their capitals only in size, so a word of both kinds is taken to be in small ones."""
    word = match[0].translate(_TO_CYRILLIC)
    return word.upper() if sum(map(str.isupper, word)) > 0.8 * len(word) else word[0] + word[1:].lower()
