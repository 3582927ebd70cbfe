"""The ways to act that a text only spells out: web addresses, mail addresses and telephone numbers."""

import re
import unicodedata
from collections.abc import Iterator

from pdfvet.endings import host_endings
from pdfvet.pages.phones import find_phones
from pdfvet.pages.seen import Phone
from pdfvet.urls import refang

_UNSEEN = re.compile("[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufeff]")
_DASHES = re.compile("[\u2010-\u2015\u2212]|(?<=\\d)\u30fc(?=\\d)")
_MASKED = re.compile(r"[\])}](?:(?<=[.:/].)|(?<=dot.)|(?<=DOT.))")
_WIDE = "[\u2e80-\ud7ff]+"  # scripts that set no space around an address; it is slow to compile, so only when needed
_DOT = re.compile(r"[.:](?:(?<=:)//|(?<=\w\.)(?=[^\W\d_]{2})|(?<=\d\.)\d++\.\d++\.\d++[:/])")
_TOKEN_END = re.compile(r'[\s<>"“”«»]|$')
_NAME = r"[^\W_]"
_HOST = f"(?:{_NAME}(?:{_NAME}|-){{0,62}}+\\.){{1,10}}(?P<ending>{_NAME}(?:{_NAME}|-){{1,62}}+)"
_ADDRESS = re.compile(
    f"(?P<scheme>(?:h[tx][tx]ps?|ftp)://\\S+|(?<![\\w.])(?:\\d{{1,3}}\\.){{3}}\\d{{1,3}}(?::\\d{{2,5}})?/[a-z]\\S*)"
    f"|(?<![\\w.%+/\\\\-])(?P<user>[\\w.%+-]{{1,64}}+@)?{_HOST}"
    r"(?P<rest>(?::\d{2,5})?[/?#]\S*)?",
    re.IGNORECASE,
)
_CONTINUATION = re.compile(r"\n(?=[^\s/=&%]*+[/=&%]|[a-z0-9._-]++(?:\n|$))[!-~]+")
_FILE_ENDINGS = {"py", "sh", "md", "ps", "rs", "so", "pm", "zip", "mov", "java", "map", "data", "name", "id", "run"}
_LONGEST_ADDRESS = 2000


def addresses(text: str) -> tuple[str, ...]:
    """Return the web addresses, with a scheme or without one."""
    return find(text)[0]


def emails(text: str) -> tuple[str, ...]:
    """Return the mail addresses."""
    return find(text)[1]


def phones(text: str) -> tuple[Phone, ...]:
    """Return the telephone numbers. One needs the shape of a number somewhere, or a word that announces it."""
    return find(text)[2]


def find(text: str) -> tuple[tuple[str, ...], tuple[str, ...], tuple[Phone, ...]]:
    """Return web addresses, mail addresses and telephone numbers at once."""
    if not text.isascii():
        text = _DASHES.sub("-", _UNSEEN.sub("", unicodedata.normalize("NFKC", text)))
    found = dict(_addresses(refang(text) if _MASKED.search(text) else text))
    web = tuple(address for address, is_mail in found.items() if not is_mail)
    mail = tuple(address for address, is_mail in found.items() if is_mail)
    return web, mail, tuple({phone.number: phone for phone in find_phones(text)}.values())


def _addresses(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each address, and whether it is one for mail. Only the words with a dot inside are looked at."""
    end = 0
    while dot := _DOT.search(text, end):
        earliest = max(end, dot.start() - 100)
        start = max(earliest, text.rfind(" ", earliest, dot.start()) + 1, text.rfind("\n", earliest, dot.start()) + 1)
        end = _TOKEN_END.search(text, dot.end(), dot.end() + _LONGEST_ADDRESS).start()  # type: ignore[union-attr]
        word = text[start:end]
        while word[-1] in "/-=&?_" and len(word) < _LONGEST_ADDRESS and (more := _CONTINUATION.match(text, end)):
            if "://" in more[0] or more[0].startswith("\nwww."):
                break
            word, end = word + more[0][1:], more.end()
        for match in _ADDRESS.finditer(word if word.isascii() else re.sub(_WIDE, " ", word)):
            if match["scheme"] or _is_host(match):
                yield match[0].rstrip(".,;:!?)]}'"), bool(match["user"]) and not match["rest"]


def _is_host(match: re.Match[str]) -> bool:
    ending, written = match["ending"], match[0]
    if written[:4].lower() == "www.":
        return written.count(".") > 1
    if ending.lower() not in host_endings():
        return False
    if match["user"] or match["rest"]:
        return True
    # A sentence that follows a full stop with no space begins with a capital.
    is_one_case = ending.islower() or written.isupper()
    return is_one_case and ending.lower() not in _FILE_ENDINGS and len(written.split(".")[-2]) > 1
