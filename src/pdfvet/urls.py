"""Read a URL as a browser would, and undo the services that wrap it."""

import base64
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

_PARTS = re.compile(r"(?:([a-zA-Z][a-zA-Z0-9+.-]{0,40}+):)?(.*)", re.DOTALL)
_WEB_PARTS = re.compile(r"[/\\]*+(?:([^/\\?#]*)@)?(\[[^\]/]*+\]|[^/\\?#:]*+)[^/\\?#]*+([^?#]*+)(.*)", re.DOTALL)
_IGNORED = dict.fromkeys((0, 9, 10, 13))
_CONTROLS_AND_SPACE = "".join(map(chr, range(33))) + "\ufeff"
WEB_SCHEMES = ("http", "https", "ftp")
# Mail filters that rewrite links. They add the recipient's address themselves.
_GUARDS = (
    *("safelinks.protection.outlook.com", "safelinks.protection.office365.us", "urldefense.com"),
    *("urldefense.proofpoint.com", "linkprotect.cudasvc.com", "secure-web.cisco.com", "protection.sophos.com"),
    *("trendmicro.com", "clicktime.symantec.com", "protect.checkpoint.com", "url.avanan.click"),
)
_EMBEDDED_URL = re.compile(r"[?&/][\w-]{0,30}=?(https?(?::|%3A|%253A)[^&]++)", re.IGNORECASE)
_WRITTEN_URL = re.compile(r"""\bhttps?://[^\s"'<>\\\ufffe]{1,2000}+""", re.IGNORECASE)
_MAX_WRAPPERS = 6


class Url(NamedTuple):
    text: str
    scheme: str
    user: str = ""
    written_host: str = ""
    host: str = ""
    path: str = ""
    rest: str = ""  # the query and the fragment

    def is_under(self, domains: tuple[str, ...]) -> bool:
        return any(self.host == domain or self.host.endswith(f".{domain}") for domain in domains)

    @property
    def is_guard(self) -> bool:
        return self.host.endswith(_GUARDS) and self.is_under(_GUARDS)


def parse(text: str) -> Url:
    text = text.strip(_CONTROLS_AND_SPACE)
    text = text if text.isprintable() else text.translate(_IGNORED)
    scheme, rest = _PARTS.fullmatch(text).groups("")  # type: ignore[union-attr]
    if not scheme and text[:4].lower() == "www.":
        scheme = "http"
    if (scheme := scheme.lower()) not in WEB_SCHEMES:
        return Url(text, scheme, path=rest)
    user, host, path, rest = _WEB_PARTS.fullmatch(rest).groups("")  # type: ignore[union-attr]
    return Url(text, scheme, user, host, normal_host(unquote(host)), path, rest)


def find_urls(text: str) -> list[str]:
    return list(dict.fromkeys(url.rstrip(".,;)") for url in _WRITTEN_URL.findall(text))) if "://" in text else []


def normal_host(host: str) -> str:
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    return host.lower().rstrip(".")


def hops(text: str) -> list[Url]:
    """Return a URL, and each one that it passes the user on to."""
    chain = [parse(text)]
    while len(chain) <= _MAX_WRAPPERS and chain[-1].host and (inner := _unwrap(chain[-1])):
        chain.append(parse(inner))
    return chain


def _unwrap(url: Url) -> str | None:
    tail = url.path + url.rest
    if "urldefense" in url.host or url.is_under(("protect.checkpoint.com", "url.avanan.click")):
        return _unwrap_defended(tail)
    if url.path.startswith("/amp/s/") and ".google." in f".{url.host}":
        return "https://" + tail.removeprefix("/amp/s/")
    if url.is_under(("bing.com", "protection.sophos.com")) and (
        coded := re.search(r"[?&]u=(?:a1)?(aHR0[\w%=-]+)", tail)
    ):
        return from_base64(unquote(coded[1]))
    if "http" in tail.lower() and (embedded := _EMBEDDED_URL.search(tail)):
        inner = embedded[1] if embedded[1][4:6].count(":") else unquote(embedded[1])
        return inner if ":" in inner[:6] else unquote(inner)
    return None


def _unwrap_defended(tail: str) -> str | None:
    if second := re.search(r"[?&]u=([^&]++)", tail) if "/url?" in tail else None:
        return unquote(second[1].replace("-", "%").replace("_", "/") if "/v2/" in tail else second[1])
    if third := re.search(r"/___?(.{1,4000}?)__(?:_\.|;([\w-]*+)|$)", tail):
        # Version 3 takes some characters out, leaves a * for each, and appends them in base64.
        taken = iter(from_base64(third[2] or ""))
        return re.sub(r"\*", lambda star: next(taken, star[0]), third[1])
    return None


def from_base64(text: str) -> str:
    digits = re.sub(r"[^\w+/-]", "", text, flags=re.ASCII)
    return base64.urlsafe_b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==").decode("utf-8", "replace")
