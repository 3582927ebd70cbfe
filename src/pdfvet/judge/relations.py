"""How a target relates to its page: whom the page names, what the link's label shows, and who got the mail."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from urllib.parse import unquote

from pdfvet import hosts, letters, urls
from pdfvet.hosts import brands
from pdfvet.judge import targets
from pdfvet.models.lure.wording import WRITTEN_ADDRESS
from pdfvet.pages import written

_HEAD = 120  # the characters at the top of a page in which a sender names itself
_SHORTEST_NAME = 4
_MOST_LINES = 8  # that are compared for one beginning of a name
_BEFORE, _AFTER = 450, 250  # characters around a way to act, within which a brand speaks for it
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# How a label of a host can match a line's names, closest first: it is one on the first or last line, or on another; it
# is made of the line's words; it is one but for a letter; it is their initials; it is one with strange words added, on
# the first or last line, or on another.
_MATCHES = ("heads", "whole", "words", "misspelt", "initials", "extended", "partly")
_OWN = _MATCHES[:3]
_WORD = re.compile(r"[A-Za-z0-9]+")
_NAME_WITH_ENDING = re.compile(r"[A-Z][A-Za-z]+\.(?:com|ru)\W?")  # how firms such as Booking.com write their names
_SPELLINGS = (("ae", "a"), ("oe", "o"), ("ue", "u"), ("ss", "s"), ("kh", "h"), ("y", "i"), ("j", "i"), ("ou", "o"))


class Claims:
    """Whom a page's text says that it is from, and which domains it shows as its own."""

    def __init__(self, text: str, emails: Sequence[str], recipients: Sequence[str]) -> None:
        self._whole = text
        self._text = WRITTEN_ADDRESS.sub(lambda match: match[0] * bool(_NAME_WITH_ENDING.fullmatch(match[0])), text)
        self.recipients = {address.lower() for address in recipients}
        self._recipient_hosts = [_host_of(address) for address in self.recipients]
        self._emails = {address.lower() for address in emails}
        self._mail_hosts = [_host_of(address) for address in self._emails - self.recipients]
        mentions = sorted(brands.mentions(self._text, letters.fold(self._text)), key=lambda found: found.start)
        self._brands = {found.brand for found in mentions}
        self._leading_brand = mentions[0].brand if mentions and mentions[0].start < _HEAD else ""
        self._first_brand = mentions[0].brand if mentions else ""
        first_line = self._text.partition("\n")[0]
        self._is_brands_own = bool(mentions) and mentions[0].start < _SHORTEST_NAME and len(first_line) < _HEAD / 2
        self._namings: dict[str, str] = {}

    @property
    def sender(self) -> str:
        """The brand at the top of the page, or else a first line that may be a name, or else any brand."""
        first = re.split(r"\n|: |, | [|·-] ", self._text.strip()[:_HEAD])[0].strip()
        words = first.split()
        is_name = (
            self._text.count("\n") > 2
            and 0 < len(words) <= 4
            and all(word[0].isupper() or len(word) < 4 for word in words)
        )
        return self._leading_brand or self._first_brand or (first if is_name and first[-1] not in ".!?" else "")

    def page_traits(self) -> Iterator[str]:
        """Yield what holds for every way to act on the page."""
        if self._brands:
            yield "page-leads-with-brand" if self._leading_brand else "page-names-brand"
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
            if self._is_brands_own:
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
            if self._leading_brand or at is None or self._names_brand_near(at):
                yield "brand-differs"
            if any(brands.borrowed(label)[0] in self._brands for label in (*host.subdomains[-4:], host.owner)):
                yield "brand-in-foreign-host"

    def _names_brand_near(self, at: int) -> bool:
        near = WRITTEN_ADDRESS.sub("", self._whole[max(at - _BEFORE, 0) : at + _AFTER])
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
        keys = {"", *(name[start : start + size] for size in (2, 3) for start in range(len(name) - size + 1))}
        numbers = {number for key in keys & self._index.keys() for number in self._index[key][:_MOST_LINES]}
        found = {_match(name, label.split("-"), *self._lines[number]) for number in numbers if len(name) > 1}
        return next((kind for kind in _MATCHES if kind in found), "")

    @cached_property
    def _index(self) -> dict[str, list[int]]:
        """The lines that may match, by the beginnings and endings of their names. The outer ones always may."""
        count = len(self._lines)
        index = {"": [number for number in (0, 1, count - 1) if 0 <= number < count]}
        for number, (_, names, _) in enumerate(self._lines):
            for key in {*(name[:3] for name in names), *(name[-3:] for name in names)}:
                index.setdefault(key, []).append(number)
        return index

    @cached_property
    def _lines(self) -> list[tuple[list[str], list[str], bool]]:
        """Each line's words, those of them that begin with a capital, and whether it is the first or the last."""
        lines = [_WORD.findall(line) for line in _sound(_latin(self._text)).strip().split("\n")]
        capitals = ([word.lower() for word in words if not word[0].islower()] for words in lines)
        return [
            ([word.lower() for word in words], names, number in (0, len(lines) - 1))
            for number, (words, names) in enumerate(zip(lines, capitals, strict=True))
            if names
        ]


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
    shown = [urls.parse(urls.typed(address)) for address in written.addresses(label[:300])] if "." in label else []
    if shown := [each for each in shown if each.host]:
        brand = brands.owner_of(url.host)
        agrees = any(
            hosts.describe(each.host).site == host.site or (brand and brand == brands.owner_of(each.host))
            for each in shown
        )
        # A long address is broken over lines, and the label may hold only a part of it.
        is_part = "".join(label.split()).lower().strip(".,;:()<>") in url.text.lower()[: len(label) + 12]
        is_cut = is_part and not any(each.host != url.host and f"{each.host}." in url.host for each in shown)
        yield "label-agrees" if agrees or is_cut else "label-lies"


def _is_same(one: hosts.Host, other: hosts.Host) -> bool:
    is_reserved = one.site.endswith(hosts.RESERVED_ENDINGS) and other.site.endswith(hosts.RESERVED_ENDINGS)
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
