"""Make untrusted text harmless where it is shown."""

import re

_FORMULA_STARTS = ("=", "+", "-", "@")
_SCHEME = re.compile(r"^(?:h(tt)(ps?)|f(t)(ps?)):", re.IGNORECASE)
_URL = re.compile(r"""(?:(?:https?|ftps?|file|smb)://|\bwww\.)[^\s"'<>]++""", re.IGNORECASE)


def printable(text: str) -> str:
    """Spell out control, direction and line-break characters, so that a terminal shows one inert line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def spreadsheet_cell(text: str) -> str:
    """Keep a CSV cell from being read as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def defang(url: str) -> str:
    """Write a URL so that no terminal or mail program turns it into a link."""
    url = _SCHEME.sub(lambda match: f"hxx{match[2]}:" if match[1] else f"fx{match[4]}:", url)
    return printable(url).replace(".", "[.]").replace("://", "[://]")


def defang_within(text: str) -> str:
    """Defang each URL in a line of text."""
    return printable(_URL.sub(lambda match: defang(match[0]), text))
