"""Who stands behind a host: by the public suffix list, and by the lists of services and brands in this folder."""

import ipaddress
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import ada_url
from publicsuffixlist import PSLFILE, PublicSuffixList

# Tests and training text use these in place of real endings, so each stands for whichever ending a list knows.
RESERVED_ENDINGS = ("example", "test", "invalid")
_RESERVED_DOMAINS = (".example.com", ".example.net", ".example.org")  # and these stand for .example
_JOBS = ("www", "mail", "shop", "cloud", "file", "web")  # but mail.example.com is a host of example.com, not mail.ru
_LOCAL_SUFFIXES = (".local", ".lan", ".internal", ".corp", ".home.arpa", ".localhost")
_LOCAL_NETWORKS = (
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8", "169.254.0.0/16", "0.0.0.0/8"),
    *("::1/128", "fc00::/7", "fe80::/10"),
)
_PUBLIC_LABELS = frozenset({"gov", "gouv", "gob", "go", "gv", "govt", "mil", "edu", "ac", "lg", "int", "nhs", "jus"})
_MOST_LABELS = 12


class Host(NamedTuple):
    """A host's name in its parts, as a person reads them."""

    site: str  # the domain that somebody registered, or got from a free host, such as example.co.uk
    owner: str  # its first label
    subdomains: tuple[str, ...]
    kind: str  # a section of services.txt, or empty


class DomainList:
    """Values by domain. A domain includes its subdomains, and the longest one that fits decides."""

    def __init__(self, entries: dict[str, str]) -> None:
        self._entries = entries
        self._by_stem: dict[str, str] = {}
        for domain, value in entries.items():
            if domain.count(".") > 1 and domain.split(".")[-2] in ("co", "com", "or", "org", "ne", "net", "go", "gov"):
                domain = domain.rpartition(".")[0]
            self._by_stem.setdefault(domain.rpartition(".")[0], value)

    def get(self, host: str) -> str:
        """Return the value for a host, or an empty string."""
        labels = _shortened(host).split(".")[-_MOST_LABELS:]
        if labels[-1] in RESERVED_ENDINGS:
            return _longest(self._by_stem, labels[:-1])
        if found := _longest(self._entries, labels):
            return found
        for size in (2, 1):
            if ".".join(labels[-size:]) in _country_endings():
                return _longest(self._entries, [*labels[:-size], "*"])
        return ""


def _longest(entries: dict[str, str], labels: list[str]) -> str:
    for start in range(len(labels)):
        if found := entries.get(".".join(labels[start:])):
            return found
    return ""


@lru_cache(4096)
def describe(host: str) -> Host:
    """Split a host's name, which is in the form that `urls.parse` gives."""
    if ip_address(host):
        return Host(host, "", (), "")
    if (short := _shortened(host)) != host:
        return (same := describe(short))._replace(site=same.site + host[len(short) :])
    shown = ada_url.idna_to_unicode(host) if "xn--" in host else host
    ending = shown.rpartition(".")[2]
    site = _suffixes(ending).privatesuffix(shown) or shown
    owner, _, suffix = site.partition(".")
    listed = kind(host)
    if not listed and "." in suffix and _suffixes(ending, only_icann=True).publicsuffix(shown) != suffix:
        listed = "free"  # the list's private part names those who hand out subdomains
    if not listed and not _PUBLIC_LABELS.isdisjoint(_public_part(site)):
        listed = "public"
    return Host(site, owner, tuple(shown.split(".")[: -site.count(".") - 1]), listed)


def is_reserved(host: str) -> bool:
    """Tell whether a host has one of the endings that stand for a real one."""
    return _shortened(host).rpartition(".")[2] in RESERVED_ENDINGS


def _shortened(host: str) -> str:
    return host[:-4] if host.endswith(_RESERVED_DOMAINS) and host[:-12] not in _JOBS else host


def _public_part(site: str) -> list[str]:
    labels = site.split(".")
    return labels if labels[-1] in RESERVED_ENDINGS else labels[1:]


@lru_cache(4096)
def kind(host: str) -> str:
    """Return the section of services.txt that lists a host, or an empty string."""
    return _services().get(host)


def ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Return the address if the host is one. It is in the form that `urls.parse` gives."""
    if host[-1:].isdigit() or host.startswith("["):
        with suppress(ValueError):
            return ipaddress.ip_address(host.strip("[]"))
    return None


def is_local(host: str) -> bool:
    """Tell whether a host can only be on the user's own network."""
    if (address := ip_address(host)) is None:
        return "." not in host or host.endswith(_LOCAL_SUFFIXES)
    return any(address in network for network in _local_networks())


def data_lines(name: str) -> Iterator[str]:
    """Yield the lines of one of this folder's lists, without comments."""
    lines = (Path(__file__).parent / name).read_text("utf-8").splitlines()
    return (line for line in lines if line and not line.startswith("#"))


@cache
def sections() -> dict[str, list[str]]:
    """Return the entries of services.txt, by section."""
    found: dict[str, list[str]] = {}
    for line in data_lines("services.txt"):
        if line.startswith("["):
            section = found[line.strip("[]")] = []
        else:
            section += line.split()
    return found


@cache
def _services() -> DomainList:
    kinds = (name for name in sections() if name not in ("*", "bait"))
    return DomainList({domain: name for name in kinds for domain in sections()[name]})


@cache
def _country_endings() -> frozenset[str]:
    return frozenset(sections()["*"])


@cache
def _local_networks() -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    return [ipaddress.ip_network(network) for network in _LOCAL_NETWORKS]


@lru_cache(2048)
def _suffixes(ending: str, *, only_icann: bool = False) -> PublicSuffixList:
    """Return the rules under one top-level domain, in Unicode. Parsing the whole list takes longer than ten scans."""
    listed, tail = _suffix_list(), f".{ending}\n".encode("utf-8", "replace")
    parts = (listed.partition(b"===END ICANN")[0] if only_icann else listed).split(tail)[:-1]
    return PublicSuffixList([part[part.rfind(b"\n") + 1 :] + tail for part in parts], accept_encoded_idn=False)


@cache
def _suffix_list() -> bytes:
    return Path(PSLFILE).read_bytes().replace(b"\r", b"")
