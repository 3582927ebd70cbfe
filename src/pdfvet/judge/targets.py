"""What a web address gives away by itself, whatever the page says."""

import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from pdfvet import hosts, letters
from pdfvet.hosts import brands
from pdfvet.unpack.extensions import ARCHIVES, DOCUMENTS, extension, kind_by_name
from pdfvet.urls import Url, from_base64

# The traits that are worth a note by themselves, worst first. Each text completes "It leads to ...".
RISKS = {
    "program": "a program",
    "disguised": "a disguised host",
    "imitation": "a host that imitates another",
    "ip": "a bare IP address",
    "borrowed-name": "a host that borrows a brand's name",
    "archive": "an archive or a script",
    "addressed": "a page made out to the recipient's address",
}
_ADDRESS = re.compile(r"[\w.+-]{1,64}+@[a-z0-9-]{1,63}+(?:\.[a-z0-9-]{1,63}+)*\.[a-z]{2,}", re.IGNORECASE)
_CODED_WORD = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]{14,160}+")
_SERVED_NOT_RUN = frozenset({"com", "js", "dll", "app", "sh", "inf", "pkg", "sys", "ws", "vb", "img", "website"})
_COMMON_ENDINGS = frozenset({"com", "net", "org", "gov", "gouv", "gob", *hosts.RESERVED_ENDINGS})
_LONGEST = 4000  # characters of a path or query that are searched


def risk(hops: list[Url]) -> str:
    """Return the worst thing about any hop, from `RISKS`, or an empty string."""
    found = {trait for url in hops if url.host and not url.is_guard for trait in traits(url)}
    return next((text for trait, text in RISKS.items() if trait in found), "") if found else ""


def is_throwaway(hops: list[Url]) -> bool:
    """Tell whether any hop is a short link or on a free host."""
    return any(url.host and hosts.describe(url.host).kind in ("free", "shortener") for url in hops)


def traits(url: Url) -> Iterator[str]:
    """Yield the names of an address's traits."""
    yield from _host_traits(url.host)
    if "." in url.user or len(url.user) > 12 or ("%" in url.text and "%" in url.text.split("/", 3)[:3][-1]):
        yield "disguised"
    if url.port:
        yield "port"
    path, rest = unquote(url.path[-_LONGEST:]), unquote(url.rest[-_LONGEST:])
    for name in (path, rest.rpartition("=")[2]):
        if "." in name[-12:] and "@" not in name and (kind := _file_kind(extension(name), is_path=name is path)):
            yield kind
    if mail_addresses(path + rest):
        yield "addressed"
        if "@" not in path + rest.partition("#")[0]:
            yield "addressed-covertly"  # encoded, or after the #, which kits prefer


def mail_addresses(text: str) -> list[str]:
    """Return the mail addresses in a decoded path or query, also those in base64 or hex."""
    words = _CODED_WORD.findall(text)[:16]
    decoded = [from_base64(word) for word in words if not word.islower()]
    decoded += [bytes.fromhex(word).decode("latin-1") for word in words if re.fullmatch("(?:[2-7][0-9a-f])+", word)]
    return [found.lower() for each in (text, *decoded) if "@" in each for found in _ADDRESS.findall(each)]


@lru_cache(1024)
def _file_kind(ending: str, *, is_path: bool) -> str:
    if kind_by_name(f".{ending}") and ending not in _SERVED_NOT_RUN:
        return "program"
    if ending in ARCHIVES or (is_path and ending in ("js", "img")):
        return "archive"
    return "document" if ending in DOCUMENTS and ending not in ("htm", "html") else ""


@lru_cache(4096)
def _host_traits(name: str) -> tuple[str, ...]:
    if hosts.is_local(name):
        return ("local",)
    if hosts.ip_address(name):
        return ("ip",)
    host = hosts.describe(name)
    found = [host.kind] if host.kind else []
    if brands.owner_of(name):
        return ("shared" if host.kind == "free" else host.kind, "brand") if host.kind else ("brand",)
    if host.kind not in ("", "free"):
        return tuple(found)
    # On a free host, only the labels that its user chose say anything.
    is_providers = host.kind == "free" and hosts.kind(host.site) == "free" and host.subdomains
    labels = host.subdomains if is_providers else (*host.subdomains, host.owner)
    borrowed = [brands.borrowed(label) for label in labels[-8:]]
    if any(is_misspelt for _, is_misspelt in borrowed) or any(map(letters.mixes_scripts, labels)):
        found.append("imitation")
    elif any(brand for brand, _ in borrowed):
        found.append("borrowed-name")
    # A familiar ending stands where it ends nothing: bank.com.other.net, bank.com-login.net or paypal.com.xyz.
    is_ending = host.owner.partition("-")[0] in _COMMON_ENDINGS
    is_false_ending = is_ending and ("-" in host.owner or (host.owner == "com" and any(brand for brand, _ in borrowed)))
    if is_false_ending or not _COMMON_ENDINGS.isdisjoint(host.subdomains[1:]):
        found.append("disguised")
    return tuple(found)
