"""The ways in which readers turn a string into text."""

import re
from contextlib import suppress

from pdfvet.pdf.syntax import decode_text

_UNUSUAL = re.compile(rb"[\0\x1b\x80-\xff]")
_LANGUAGE_ESCAPE = re.compile("\x1b[^\x1b]*+\x1b?")  # ISO 32000-2, 7.9.2.2.2
_READABLE = re.compile(rb"[\t\n\r -~]{12}|\A[ -~]{7,}+\Z")
_SURELY_READABLE = re.compile(rb"\A[\t\n\r -~]{10}|[\t\n\r -~]{28}")
_SHORT = 64  # longer noise spells twelve letters too often
# Control characters stand only in a script's strings, comments and patterns. A slash may or may not begin one of those.
_SCRIPT_TOKENS = (
    rb"""(?s)(?:[^\x01-\x08\x0e-\x17\x7f"'`]|"(?:[^"\\\r\n]|\\\r\n|\\.)*"|'(?:[^'\\\r\n]|\\\r\n|\\.)*'"""
    rb"|`(?:[^`\\]|\\.)*(?:`|\$\{.*)|/\*(?:[^*]|\*+[^*/])*\*+/|(?:/|<!--|-->|#!)[^\r\n]*)*"
)


def text_readings(string: bytes) -> list[str]:
    """Return each text that some reader makes of a script or a file name. The standard's comes first."""
    texts = [standard := decode_text(string)]
    if not _UNUSUAL.search(string):
        return texts
    if string.startswith((b"\xfe\xff", b"\xff\xfe", b"\xef\xbb\xbf")):
        if "\ufffd" in standard:  # pdf.js then ignores the mark
            texts.append(string.decode("latin-1"))
    else:
        texts += [string.decode("latin-1")] if b"\x1b" in string else []
        with suppress(UnicodeError):  # MuPDF and pdf.js look for UTF-8 with no mark
            texts.append(string.decode())
    texts += [_LANGUAGE_ESCAPE.sub("", text) for text in texts if "\x1b" in text]
    texts += [text.replace("\ufffd", "") for text in texts[:] if "\ufffd" in text]  # most readers skip what is broken
    # pdf.js drops NULs, and in C one ends the text.
    texts += [part for text in texts if "\0" in text for part in (text.replace("\0", ""), text.partition("\0")[0])]
    return list(dict.fromkeys(texts))


def address_readings(string: bytes) -> list[str]:
    """Do as `text_readings` for an address, which every reader takes for UTF-8 if it can."""
    with suppress(UnicodeError):
        if (text := string.decode("utf-8-sig")).isprintable():
            return [text]
    return text_readings(string)


def is_readable(data: bytes) -> bool:
    """Tell text from the noise that a wrong key or a wrong filter gives."""
    data = data.replace(b"\0", b"")
    if not _READABLE.search(data):
        return False
    return len(data) <= _SHORT or bool(_SURELY_READABLE.search(data)) or _could_be_script(data)


def _could_be_script(data: bytes) -> bool:
    import re2  # it tries all ways of splitting the text at once

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return bool(re2.fullmatch(_SCRIPT_TOKENS, data, options))
