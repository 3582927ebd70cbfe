"""Every host that a link could reach. A block list needs them all, where a report lists only the likely ones."""

import re
from collections.abc import Iterator

from pdfvet import urls
from pdfvet.pdf.addresses import share_host

_NAME = r"(?:[\w-]++\.)++[\w-]++"
# A name alone is only a mention, as in a search. With two slashes, www or a path, a redirect would take it.
_ADDRESS = re.compile(rf"[/\\]{{2}}(?:[^/\\?#@]{{0,200}}@)?({_NAME})|(?:^|[=?])(www\.{_NAME}|{_NAME}(?=/))")
_MAIL_HOST = re.compile(r"@([^\s,;?&<>@]++)")
_MAIL_TEXT = re.compile(r"[?&](?:subject|body)=[^&]*+", re.IGNORECASE)
_BARE_HOST = re.compile(r"[^/\\?#]++")
_CODED_WORD = re.compile(r"[A-Za-z0-9+_-]{12,}+")
_TEXT = re.compile(r"[!-~]{10,}+")
_CODINGS = 2


def hosts_reached(url: urls.Url) -> set[str]:
    """Return the address's own host, a mail's recipients', and those that its path or query holds in any coding."""
    if url.scheme == "mailto":
        names = _MAIL_HOST.findall(urls.unescaped(_MAIL_TEXT.sub("", url.path)))
    else:
        names = list(_hosts_in(url.path + url.rest, _CODINGS)) if url.scheme != "data" else []
        if not url.scheme and (bare := _BARE_HOST.match(url.path)):  # some readers put http:// before it
            names.append(bare[0])
    own = url.host or share_host(url.text, is_file_name=True)
    return {*filter(None, [own, *map(urls.normal_host, set(names))])}


def _hosts_in(text: str, codings: int) -> Iterator[str]:
    text = urls.unescaped(text)
    yield from (found[1] or found[2] for found in _ADDRESS.finditer(text))
    for word in _CODED_WORD.findall(text) if codings else ():
        for offset in range(4):  # a prefix may stand before the base64
            for plain in _TEXT.findall(urls.from_base64(word[offset:])):
                yield from _hosts_in(plain, codings - 1)
