"""How much a link's target looks like a lure's."""

import ipaddress
import re
import socket
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from pdfvet.unpack.extensions import ARCHIVES, extension, kind_by_name
from pdfvet.urls import Url, from_base64

WEAK, TELLING, STRONG = 1, 2, 3

_BRANDS = frozenset(
    "microsoft microsoftonline office365 outlook onedrive sharepoint docusign adobe dropbox paypal amazon apple "  # noqa: SIM905
    "icloud google gmail netflix wetransfer linkedin facebook okta dhl fedex usps wellsfargo coinbase".split()
)
_BRAND_OWNED = frozenset({"office", "live", "windows", "azure", "amazonaws", "googleapis", "youtube", "github"})
# Where anyone gets an address in a minute, or where the real one can't be seen.
_THROWAWAY = tuple(
    "bit.ly tinyurl.com t.co t.ly is.gd rb.gy cutt.ly ow.ly rebrand.ly shorturl.at qrco.de me-qr.com workers.dev "  # noqa: SIM905
    "pages.dev r2.dev web.app firebaseapp.com firebasestorage.googleapis.com trycloudflare.com ngrok.io ngrok-free.app "
    "glitch.me weebly.com wixsite.com 000webhostapp.com netlify.app vercel.app ipfs.io dweb.link duckdns.org "
    "web.core.windows.net blob.core.windows.net cdn.discordapp.com".split()
)
_SECOND_LEVELS = frozenset({"co", "com", "org", "net", "gov", "ac", "edu", "ne", "or", "go", "gob"})
_LOCAL_SUFFIXES = (".local", ".lan", ".internal", ".corp", ".home.arpa", ".localhost")
_LOCAL_NETWORKS = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8", "169.254.0.0/16", "0.0.0.0/8")
_LOCAL_NETWORKS_6 = ("::1/128", "fc00::/7", "fe80::/10")
_LOOKALIKES = str.maketrans("01i5аеорсхуіѕԁο", "ollsaeopcxylsdo")  # noqa: RUF001
_ADDRESS = re.compile(r"[\w.+-]@[a-z0-9-]{1,63}+(?:\.[a-z0-9-]{1,63}+)*\.[a-z]{2}", re.IGNORECASE)
_SIGN_IN = re.compile(r"log-?[io]n|sign-?in|verif|passw|webmail|\bowa\b|\bmfa\b|\b2fa\b|\bsso\b|o365", re.IGNORECASE)
_NUMERIC_HOST = re.compile(r"(?:(?:0x[0-9a-f]*+|\d++)(?:\.|$)){1,4}")
_SERVED_NOT_RUN = frozenset({"com", "js", "dll", "app", "sh", "inf", "pkg", "sys", "ws", "vb", "img", "website"})


class Risk(NamedTuple):
    points: int
    reason: str  # completes "It leads to ..."


NO_RISK = Risk(0, "")


def assess(chain: list[Url]) -> Risk:
    """Return the worst trait of any hop, with a point more if it is a sign-in page as well."""
    risks = [risk for url in chain if url.host and not url.is_guard for risk in _risks(url)]
    worst, last = max(risks, default=NO_RISK), chain[-1]
    if last.host and _SIGN_IN.search(last.host + last.path):
        return Risk(min(worst.points + 1, STRONG), worst.reason or "a sign-in page")
    return worst


def ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(OSError, ValueError):
        if host.startswith("["):
            return ipaddress.ip_address(host.strip("[]"))
        if _NUMERIC_HOST.fullmatch(host):
            return ipaddress.ip_address(socket.inet_aton(host))  # reads hex, octal and short forms; no lookup
    return None


def is_local(host: str) -> bool:
    """Tell whether a host can only be on the user's own network."""
    if (address := ip_address(host)) is None:
        return "." not in host or host.endswith(_LOCAL_SUFFIXES)
    return any(address in ipaddress.ip_network(network) for network in _LOCAL_NETWORKS + _LOCAL_NETWORKS_6)


def _risks(url: Url) -> Iterator[Risk]:
    if "." in url.user or "%" in url.written_host:
        yield Risk(STRONG, "a disguised host")
    if ip_address(url.host) is None:
        yield from _host_risks(url)
    elif not is_local(url.host):
        yield Risk(STRONG, "a bare IP address")
    path, rest = unquote(url.path), unquote(url.rest)
    for name in (path, rest.rpartition("=")[2]):
        ending = extension(name) if "." in name else ""
        if kind_by_name(f".{ending}") and ending not in _SERVED_NOT_RUN:
            yield Risk(STRONG, "a program")
        elif ending in ARCHIVES or (name is path and ending in ("js", "img")):
            yield Risk(TELLING, "an archive or a script")
    if _holds_address(path + rest):
        yield Risk(TELLING, "a page made out to the recipient's address")


def _holds_address(text: str) -> bool:
    if "@" in text and _ADDRESS.search(text):
        return True
    coded = re.findall(r"(?<![A-Za-z0-9])[A-Za-z0-9]{14,120}+", text)[:8]
    decoded = (from_base64(word) for word in coded if not word.islower())
    return any(word.isascii() and word.isprintable() and _ADDRESS.search(word) for word in decoded)


def _host_risks(url: Url) -> Iterator[Risk]:
    labels = url.host.split(".")
    suffix = 2 if len(labels) > 2 and labels[-2] in _SECOND_LEVELS and len(labels[-1]) == 2 else 1
    owner, subdomains = (labels[:-suffix] or [""])[-1], labels[: -suffix - 1]
    if url.host.endswith(_THROWAWAY) and url.is_under(_THROWAWAY):
        yield Risk(WEAK, "a short link or a throwaway host")
    elif owner in _BRANDS or owner in _BRAND_OWNED:
        return
    words = [word for label in labels[:-suffix] for word in _shown(label).split("-")]
    imitated = {_skeleton(word) for word in words if word not in _BRANDS} & _BRAND_SKELETONS
    if imitated or any(map(_mixes_scripts, words)):
        yield Risk(STRONG, "a host that imitates another")
    has_inner_domain = any(label in ("com", "net", "org", "gov") for label in subdomains[1:])
    if has_inner_domain or not _BRANDS.isdisjoint(words):
        yield Risk(STRONG if has_inner_domain and not _BRANDS.isdisjoint(words) else TELLING, "a disguised host")


def _shown(label: str) -> str:
    with suppress(UnicodeError):
        return label[4:].encode().decode("punycode") if label.startswith("xn--") and len(label) < 64 else label
    return label


def _skeleton(word: str) -> str:
    if not word.isascii():
        word = "".join(char for char in unicodedata.normalize("NFKD", word) if not unicodedata.combining(char))
    return word.translate(_LOOKALIKES).replace("rn", "m").replace("vv", "w")


def _mixes_scripts(word: str) -> bool:
    if word.isascii():
        return False
    scripts = {unicodedata.name(char, "").partition(" ")[0] for char in word if char.isalpha()}
    return "LATIN" in scripts and not scripts.isdisjoint({"CYRILLIC", "GREEK"})


_BRAND_SKELETONS = frozenset(map(_skeleton, _BRANDS))
