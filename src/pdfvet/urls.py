"""Read a URL as a browser would, and find every other that it carries."""

import base64
import html
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

import ada_url

from pdfvet import hosts

WEB_SCHEMES = ("http", "https", "ftp")
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]{0,40}+):")
_IGNORED = dict.fromkeys((0, 9, 10, 13))
_CONTROLS_AND_SPACE = "".join(map(chr, range(33))) + "\ufeff"
_WRITTEN_URL = re.compile(r"""\bhttps?://[^\s"'<>\\\ufffe]{1,2000}+""", re.IGNORECASE)

# "http" in base64, at each of the three places where it can begin, in either case; and in hex.
_CODED = "aHR0[cU]|h0dH[AB]|odHRw|SFRUU|hUVF[AB]|IVFRQ|68747470"
_MAY_CARRY = re.compile(rf"(?i:http|ftp:)|[%=]|{_CODED}|/amp/|/[cv]/s/")
_START = re.compile(r"(?i:https?|ftp):(?=[/\\]|[^\W_][\w-]*+\.\w)|(?<==)[/\\]{2,}+(?=[\w-]++\.\w)")
# A host that a separator follows, as in a list. A browser would take the separator for a part of the name.
_LISTED_HOST = re.compile(r"""(?:\w++:)?[/\\]*+[^/\\?#@\s;,|+'"<>]++(?=[\s;,|+'<>])(?![^/\\?#]*@)""")
_WIDE_ESCAPE = re.compile(r"[%\\]u([0-9a-fA-F]{4})")
_HAS_CODED = re.compile(_CODED)
_CODED_WORD = re.compile(r"[A-Za-z0-9+/_-]{12,}+")
_BARE_HOST = re.compile(
    r"(?:\w*(?:url|uri|redir|redirect|goto|target|dest|destination|link)|u|r|to|next|continue|domain)="
    r"((?:[^\W_][\w-]*+\.)++(?!(?:php|html?|aspx?|jsp|cfm|pdf|png|jpg)\b)[^\W\d_]{2,}+(?:[/?#:].*)?)",
    re.IGNORECASE | re.DOTALL,
)
_AMP = re.compile(r"/(?:amp|[cv])/(?:s/)?((?:[\w-]++\.)++\w.*)")
_PROOFPOINT_2 = re.compile(r"(?i:https?://urldefense\.)[^/?#]++/v2/url\?(?:[^#]*?&)?u=([^&]++)")
_PROOFPOINT_3 = re.compile(r"(?i:https?://urldefense\.)[^/?#]++/v3/__(.+?)(?:__(?:;|%3[bB])([\w-]*+)|$)")
_CHECK_POINT = re.compile(r"(?i:https?://[\w.]{0,20}?(?:checkpoint|avanan))[^?#]{0,40}?/___(.+?)___\.")
_CARRY_NOTHING = ("", "mailto", "tel", "file", "data")
_BASE64_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
_RUN_LENGTHS = {digit: length for length, digit in enumerate(_BASE64_DIGITS, 2)}
_MAX_DEPTH = 12  # of URLs within URLs. Below it, each one is cut off where the next begins.
_MAX_ENCODINGS = 8
_LONGEST_HOST = 1000


class Url(NamedTuple):
    """The parts of an address. Only a web address that a browser would open has a host."""

    text: str
    scheme: str
    user: str = ""
    host: str = ""  # in lower case and in ASCII; an IP address is in its usual form
    path: str = ""
    rest: str = ""  # the query and the fragment
    port: str = ""  # empty if it is the scheme's own

    def is_under(self, domains: tuple[str, ...]) -> bool:
        """Tell whether the host is one of these, or a subdomain of one."""
        return any(self.host == domain or self.host.endswith(f".{domain}") for domain in domains)

    @property
    def is_guard(self) -> bool:
        """Whether it belongs to a mail filter that rewrites links."""
        return hosts.kind(self.host) == "filter"


def parse(text: str) -> Url:
    """Split an address by the WHATWG rules. One that begins with `www.` is a web address, as in every reader."""
    text = text.strip(_CONTROLS_AND_SPACE)
    text = text if text.isprintable() else text.translate(_IGNORED)
    whole = f"http://{text}" if text[:4].lower() == "www." else text
    start = _SCHEME.match(whole)
    scheme = start[1].lower() if start else ""
    if scheme in WEB_SCHEMES:
        with suppress(ValueError):
            url = ada_url.parse_url(_encodable(whole), ("username", "hostname", "pathname", "search", "hash", "port"))
            host, rest = url["hostname"].rstrip("."), url["search"] + url["hash"]
            return Url(text, scheme, url["username"], host, url["pathname"], rest, url["port"])
    return Url(text, scheme, path=whole[start.end() :] if start else text)


def typed(text: str) -> str:
    """Return the URL that a browser opens when a person types this, with or without a scheme."""
    text = refang(text)
    return text if "://" in text[:12] else f"https://{text}"


def resolve(base: str, reference: str) -> str | None:
    """Return a reference as a browser resolves it against a base, or None if no URL comes of it."""
    with suppress(ValueError):
        return ada_url.join_url(_encodable(base), _encodable(reference))
    return None


def refang(text: str) -> str:
    """Undo the ways in which reports and feeds make an address unclickable, such as `hxxp` and `[.]`."""
    if "[" in text or "(" in text or "{" in text or "\\." in text:
        text = re.sub(r" ?[\[({](?:\.|dot)[\])}] ?|\\\.", ".", text, flags=re.IGNORECASE)
        text = re.sub(r"\[(://|:|/|@)\]", r"\1", text)
    return re.sub(r"^h(?:xx|\*\*)p(?=s?:)", "http", text, flags=re.IGNORECASE) if ":" in text else text


def find_urls(text: str) -> list[str]:
    """Return the web addresses that a text spells out with their scheme."""
    return list(dict.fromkeys(url.rstrip(".,;)") for url in _WRITTEN_URL.findall(text))) if "://" in text else []


def normal_host(host: str) -> str:
    """Return a host's name as a browser would look it up. A name that no browser takes is only put in lower case."""
    with suppress(ValueError):
        return ada_url.parse_url(f"http://{_encodable(host)}/", ("hostname",))["hostname"].rstrip(".")
    return host.lower().rstrip(".")


def hops(text: str) -> list[Url]:
    """Return a URL, and then every one that it carries, outer ones first. A redirect may lead to any of them."""
    first = parse(text)
    found, level = {first.text: first}, [first]
    for depth in range(_MAX_DEPTH + 1):
        carriers = (url for url in level if url.host or url.scheme not in (*_CARRY_NOTHING, *WEB_SCHEMES))
        carried = (inner for url in carriers for inner in _carried(url, flatly=depth == _MAX_DEPTH))
        level = [found.setdefault(url.text, url) for url in map(parse, carried) if url.host and url.text not in found]
        if not level:
            break
    return list(found.values())


def from_base64(text: str) -> str:
    """Decode either alphabet, with or without padding."""
    digits = re.sub(r"[^\w+/-]", "", text, flags=re.ASCII)
    return base64.urlsafe_b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==").decode("utf-8", "replace")


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def _carried(url: Url, *, flatly: bool) -> Iterator[str]:
    if url.host.endswith(".translate.goog"):
        name = url.host.removesuffix(".translate.goog")
        yield "https://" + "-".join(part.replace("-", ".") for part in name.split("--")) + url.path
    tail = url.path + url.rest
    if not _MAY_CARRY.search(tail):
        return
    if flatly:
        plain = unescaped(tail)
        starts = [start.start() for start in _START.finditer(plain)]
        yield from (plain[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False))
    elif not url.host:  # such as microsoft-edge:https://example.com
        yield from _in_field(url.path) if url.scheme != "javascript" else find_urls(unquote(url.path))
    elif url.is_guard and (guarded := _behind_guard(url.text)):
        yield guarded
    else:
        if (amp := _AMP.match(url.path)) and re.search(r"(?:^|\.)(?:google|ampproject|bing-amp)\.", url.host):
            yield f"https://{unquote(amp[1])}{url.rest}"
        query, _, fragment = url.rest.partition("#")
        for field in (url.path, *query[1:].split("&"), *fragment.split("&")):
            yield from _in_field(field)


def _in_field(field: str) -> Iterator[str]:
    """Yield the URL in a path or a parameter. A server decodes it once, and a chain of servers more often."""
    for _ in range(_MAX_ENCODINGS):
        field, before = unescaped(field, 1), field
        if start := _START.search(field):
            yield from (inner if inner[0] not in "/\\" else f"https:{inner}" for inner in _listed(field))
            field = field[: start.start()]
            break
        if bare := _BARE_HOST.fullmatch(field):
            yield f"https://{bare[1]}"
            return
        if field == before:
            break
    for word in _CODED_WORD.findall(field) if _HAS_CODED.search(field) else ():
        yield from _in_coded(word)


def _listed(field: str) -> Iterator[str]:
    """Yield the URLs in a field. One runs to the field's end, unless a quote or a separator closes it."""
    end = 0
    while start := _START.search(field, end):
        at = start.start()
        if field.endswith('"', 0, at) and (end := field.find('"', at)) >= 0:
            yield field[at:end]
        else:
            end = host.end() if (host := _LISTED_HOST.match(field, at, at + _LONGEST_HOST)) else len(field)
            yield field[at:end]


def _in_coded(word: str) -> Iterator[str]:
    if digits := re.search(r"68747470(?:[0-9a-fA-F]{2})++", word):
        yield bytes.fromhex(digits[0]).decode("utf-8", "replace")
    # A prefix, such as Bing's "a1", may stand before the base64, and a path may go on after it.
    for part in dict.fromkeys((word, *word.split("/"))):
        for offset in range(4) if _HAS_CODED.search(part) else ():
            plain = unescaped(from_base64(part[offset:]), 1)
            yield from re.findall(r"""(?i:https?)://[^\s"'<>|\x00-\x1f\ufffd]++""", plain)


def unescaped(text: str, times: int = _MAX_ENCODINGS) -> str:
    """Undo so many layers of the escapes of URLs, JSON and HTML."""
    for _ in range(times):
        text = _WIDE_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), unquote(text)).replace("\\/", "/")
        text = re.sub(r"&#?\w++;", lambda entity: html.unescape(entity[0]), text) if ";" in text else text
    return text.translate(_IGNORED) if not text.isprintable() else text


def _behind_guard(text: str) -> str | None:
    """Undo the two formats of Proofpoint that have their own escapes, and Check Point's."""
    if third := _PROOFPOINT_3.match(text):
        # Characters are taken out and appended in base64. A * stands for one, and **X for a run of so many bytes.
        taken = iter(from_base64(third[2] or ""))
        return re.sub(r"\*(?:\*([\w-]))?", lambda run: _take(taken, _RUN_LENGTHS.get(run[1], 1)), third[1])
    if second := _PROOFPOINT_2.match(text):
        return unquote(second[1].replace("-", "%").replace("_", "/"))
    return wrapped[1] if (wrapped := _CHECK_POINT.match(text)) else None


def _take(characters: Iterator[str], size: int) -> str:
    run = ""
    while len(run.encode()) < size and (character := next(characters, "")):
        run += character
    return run
