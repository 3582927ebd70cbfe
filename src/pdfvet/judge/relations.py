"""How a target relates to its page: whom the page names, what the link's label shows, and who got the mail."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from pdfvet import hosts, letters, urls
from pdfvet.endings import host_endings
from pdfvet.hosts import brands
from pdfvet.judge import targets
from pdfvet.models.lure.wording import replace_addresses
from pdfvet.pages import written

_HEAD = 120  # the characters at the top of a page in which a sender names itself
_SHORTEST_NAME = 4
_MOST_LINES = 8  # that are compared for one name, and names for one beginning or ending
_BEFORE, _AFTER = 450, 250  # characters around a way to act, within which a brand speaks for it
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# How a label of a host can match a line's names, closest first: it is one on the first or last line, or on another; it
# is made of the line's words; it is one but for a letter; it is their initials; it is one with strange words added, on
# the first or last line, or on another.
_MATCHES = ("heads", "whole", "words", "misspelt", "initials", "extended", "partly")
_OWN = _MATCHES[:3]
_WORD = re.compile(r"[A-Za-z0-9]+")
_CAPITALISED = re.compile(r"[A-Z0-9](?<![A-Za-z0-9].)[A-Za-z0-9]+")
_NAME_WITH_ENDING = re.compile(r"[A-Z][A-Za-z]+\.(?:com|ru)\W?")  # how firms such as Booking.com write their names
_ABBREVIATION = re.compile(r"[A-Z]{1,4}\.[A-Z]{2}")  # among other words, such as "ENG.SC", it is no address
_SPELLINGS = (("ae", "a"), ("oe", "o"), ("ue", "u"), ("ss", "s"), ("kh", "h"), ("y", "i"), ("j", "i"), ("ou", "o"))


class _Line(NamedTuple):
    words: list[str]
    capitals: list[str]  # the words that begin with one; all are in lower case here
    is_edge: bool  # the first line or the last


class Claims:
    """Whom a page's text says that it is from, and which domains it shows as its own."""

    def __init__(self, text: str, emails: Sequence[str], recipients: Sequence[str]) -> None:
        self._whole = text
        self._text = replace_addresses(text, lambda address: address * bool(_NAME_WITH_ENDING.fullmatch(address)))
        self.recipients = {address.lower() for address in recipients}
        self._recipient_hosts = [_host_of(address) for address in self.recipients]
        self._emails = {address.lower() for address in emails}
        self._mail_hosts = [_host_of(address) for address in self._emails - self.recipients]
        mentions = sorted(brands.mentions(self._text, letters.fold(self._text)), key=lambda found: found.start)
        self._brands = {found.brand for found in mentions}
        self._leads_with_brand = bool(mentions) and mentions[0].start < _HEAD
        self._first_brand = " ".join(self._text[mentions[0].start : mentions[0].end].split()) if mentions else ""
        self._letterhead = _letterhead(self._text, mentions[0]) if mentions else ""
        self._namings: dict[str, str] = {}
        self._lines: dict[int, _Line] = {}

    @property
    def sender(self) -> str:
        """The brand at the top of the page, or else a first line that may be a name, or else any brand."""
        first = re.split(r"\n|: |, | [|·-] ", self._text.strip()[:_HEAD])[0].strip()
        words = first.split()
        is_name = (
            self._text.count("\n") > 2
            and 0 < len(words) <= 4
            and first[0].isupper()
            and sum(map(str.isalpha, first)) > 2
            and all(word[0].isupper() or len(word) < 4 for word in words)
        )
        return first if is_name and first[-1] not in ".!?" and not self._leads_with_brand else self._first_brand

    def page_traits(self) -> Iterator[str]:
        """Yield what holds for every way to act on the page."""
        if self._brands:
            yield "page-leads-with-brand" if self._leads_with_brand else "page-names-brand"
        if self._letterhead:
            yield self._letterhead
        if any(host.kind == "mailbox" for host in self._mail_hosts):
            yield "page-has-free-mailbox"
        if any(self.is_issuer(host) for host in self._mail_hosts):
            yield "page-has-own-mailbox"

    def is_issuer(self, host: hosts.Host) -> bool:
        """Tell whether the host is the own domain of somebody whom the page names."""
        if brand := brands.owner_of(host.site):
            return brand in self._brands
        return not host.kind and self._naming(host.owner) in _OWN

    def traits(self, url: urls.Url, label: str, at: int | None) -> Iterator[str]:
        """Yield the ways in which a web address agrees or disagrees with the page."""
        host = hosts.describe(url.host)
        yield from self._brand_traits(url, host, at)
        yield from self._name_traits(url, host)
        is_known = host.kind not in ("", "free", "shortener") or brands.owner_of(url.host) or hosts.is_local(url.host)
        if not is_known and self._naming(host.owner) not in (*_OWN, "initials"):
            yield "stranger"
            if self._letterhead:
                yield "stranger-on-brands-page"
        yield from self._recipient_traits(url, host)
        yield from _label_traits(url, host, label)
        if any(other.site == host.site for other in self._mail_hosts):
            yield "same-as-mailbox"

    def _brand_traits(self, url: urls.Url, host: hosts.Host, at: int | None) -> Iterator[str]:
        owner = brands.owner_of(url.host)
        if owner in self._brands:
            yield "brand-agrees"
        elif self._brands:
            if self._leads_with_brand or at is None or self._names_brand_near(at):
                yield "brand-differs"
            if any(brands.borrowed(label)[0] in self._brands for label in (*host.subdomains[-4:], host.owner)):
                yield "brand-in-foreign-host"

    def _names_brand_near(self, at: int) -> bool:
        near = replace_addresses(self._whole[max(at - _BEFORE, 0) : at + _AFTER], lambda _: "")
        return any(brands.mentions(near, letters.fold(near)))

    def _name_traits(self, url: urls.Url, host: hosts.Host) -> Iterator[str]:
        if host.owner and (naming := self._naming(host.owner)):
            yield f"owner-{naming}"
        tenants = (label for label in host.subdomains[-3:] if len(label) > _SHORTEST_NAME)
        if any(self._naming(label) in _OWN for label in tenants):
            yield "subdomain-named"
        folders = [folder for folder in url.path.lower().split("/")[1:4] if _SHORTEST_NAME < len(folder) < 40]
        if host.kind and any(self._naming(folder) in ("heads", "words") for folder in folders):
            yield "path-named"

    def _recipient_traits(self, url: urls.Url, host: hosts.Host) -> Iterator[str]:
        tail = unquote(url.path[-2000:] + url.rest[-2000:])
        known = self.recipients | self._emails
        if known and not known.isdisjoint(targets.mail_addresses(tail)):
            yield "recipient-in-target"
        for theirs in self._recipient_hosts:
            if theirs.kind != "mailbox" and len(theirs.owner) >= _SHORTEST_NAME:
                if _is_same(theirs, host):
                    yield "recipients-own"
                elif theirs.owner in url.host:
                    yield "recipients-name-in-host"

    def _naming(self, label: str) -> str:
        if label not in self._namings:
            self._namings[label] = self._compare(_sound(_latin(label).lower()))
        return self._namings[label]

    def _compare(self, label: str) -> str:
        """Say how a label of a host matches the names on the page, by the closest match on any line."""
        name = "".join(_WORD.findall(label))
        if len(name) < 2:
            return ""
        text = self._spelt
        starts = {0, text.find("\n") + 1, text.rfind("\n") + 1}  # the outer lines may always match
        for word in self._akin(name):
            at = -1
            for _ in range(_MOST_LINES):
                if (at := text.find(word, at + 1)) < 0:
                    break
                starts.add(text.rfind("\n", 0, at) + 1)
        found = {_match(name, label.split("-"), *self._line(start)) for start in starts}
        return next((kind for kind in _MATCHES if kind in found), "")

    def _akin(self, name: str) -> Iterator[str]:
        """Yield the page's names that are a part of this one, or may be a misspelling of it."""
        for key in self._index.keys() & {name[start : start + 2] for start in range(len(name) - 1)}:
            yield from islice((word for word in self._index[key] if word.lower() in name), _MOST_LINES)
        for key in (name[:3], name[-3:]):
            yield from self._index.get(key, ())[:_MOST_LINES]

    @cached_property
    def _spelt(self) -> str:
        return _sound(_latin(self._text)).strip()

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        """The page's names, by their first two letters, and by their first and last three."""
        index: dict[str, list[str]] = {}
        for word in dict.fromkeys(_CAPITALISED.findall(self._spelt)):
            lower = word.lower()
            for key in (lower[:2], lower[:3], lower[-3:]):
                index.setdefault(key, []).append(word)
        return index

    def _line(self, start: int) -> _Line:
        if start not in self._lines:
            end = self._spelt.find("\n", start)
            words = _WORD.findall(self._spelt[start : end if end >= 0 else None])
            capitals = [word.lower() for word in words if not word[0].islower()]
            self._lines[start] = _Line([word.lower() for word in words], capitals, start == 0 or end < 0)
        return self._lines[start]


def _letterhead(text: str, first: brands.Mention) -> str:
    """Say how the first line poses as a brand's: by its name and little else, or as the start of a title."""
    line = text.partition("\n")[0]
    if first.start >= _SHORTEST_NAME or len(line) >= _HEAD / 2:
        return ""
    return "page-brand-alone" if len(line[first.end :].split()) < 2 else "page-brand-first"


def _match(name: str, parts: list[str], words: list[str], capitals: list[str], is_edge: bool) -> str:
    inside = [word for word in capitals if len(word) > 1 and word in name]
    for start in (number for number, word in enumerate(words) if word in inside) if inside else ():
        if any("".join(words[start:end]) == name for end in range(start + 1, start + 6)):
            return "heads" if is_edge else "whole"
    if longest := max((word for word in inside if len(word) >= _SHORTEST_NAME or word in parts), key=len, default=""):
        rest = name.replace(longest, " ", 1)
        for word in sorted(words, key=len, reverse=True):
            rest = rest.replace(word, " ") if len(word) > 2 else rest
        left = [piece for piece in rest.split() if len(piece) > 2 and not any(w.startswith(piece) for w in words)]
        if not left and len(longest) > 2:
            return "words"
    if len(name) > _SHORTEST_NAME and _is_misspelt(name, capitals):
        return "misspelt"
    if len(capitals) > 1 and len(parts[0]) in range(2, 6) and parts[0] in "".join(word[0] for word in capitals[:8]):
        return "initials" if len(parts) == 1 and (is_edge or len(name) > 2) else ""
    return "" if len(longest) < _SHORTEST_NAME else "extended" if is_edge else "partly"


def _is_misspelt(name: str, capitals: list[str]) -> bool:
    """Tell whether a name on the line is the same to a hasty reader, or but for one letter."""
    for candidate in (*capitals, *map(str.__add__, capitals, capitals[1:])):
        if abs(len(candidate) - len(name)) < 2 and (candidate[:2] == name[:2] or candidate[-2:] == name[-2:]):
            ours, theirs = letters.skeleton(name), letters.skeleton(candidate)
            if not _without_one(ours).isdisjoint(_without_one(theirs)):
                return True
    return False


def _without_one(word: str) -> set[str]:
    return {word[:index] + word[index + 1 :] for index in range(len(word) + 1)}


def _label_traits(url: urls.Url, host: hosts.Host, label: str) -> Iterator[str]:
    if "." not in label or hosts.is_local(url.host):
        return
    # A long address is broken over lines, so the label may hold it with a gap, or only a part of it.
    joined = "".join(label.split()).lower().strip(".,;:()<>")
    is_part = joined in url.text.lower()
    if is_part and joined.split("//")[-1].partition("/")[0] == url.host:
        yield "label-agrees"
        return
    addresses = (each for each in written.addresses(label[:300]) if each == label or not _ABBREVIATION.fullmatch(each))
    shown = [urls.parse(urls.typed(address)).host for address in addresses]
    if shown := [each for each in shown if each.rpartition(".")[2] in host_endings() or hosts.ip_address(each)]:
        brand = brands.owner_of(url.host)
        sites = [hosts.describe(each).site for each in shown]
        agrees = host.site in sites or bool(brand and brand in map(brands.owner_of, shown))
        agrees |= hosts.is_reserved(url.host) and url.is_under(tuple(sites))
        is_start = joined in url.text.lower()[: len(label) + 12]
        is_cut = is_start and not any(each != url.host and f"{each}." in url.host for each in shown)
        if agrees or is_cut:
            yield "label-agrees"
        elif not (is_part and url.is_under(tuple(shown))):  # the second half of an address that broke at a dot
            yield "label-lies"


def _is_same(one: hosts.Host, other: hosts.Host) -> bool:
    is_reserved = hosts.is_reserved(one.site) and hosts.is_reserved(other.site)
    return one.site == other.site or (is_reserved and one.owner == other.owner)


def _host_of(address: str) -> hosts.Host:
    return hosts.describe(urls.normal_host(address.rpartition("@")[2].strip("> ")))


def _latin(text: str) -> str:
    if text.isascii():
        return text
    from anyascii import anyascii

    return _NOT_ASCII.sub(lambda run: anyascii(run[0]), text)


def _sound(text: str) -> str:
    """Level the spellings in which a domain and a name in another alphabet differ."""
    for spelling, plain in _SPELLINGS:
        text = (
            text.replace(spelling, plain)
            .replace(spelling.capitalize(), plain.upper())
            .replace(spelling.upper(), plain.upper())
        )
    return text.replace("'", "")
