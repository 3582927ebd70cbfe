"""The brands that lures pose as: which a text names, which owns a host, and which a host only imitates."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from pdfvet import letters
from pdfvet.hosts import DomainList, data_lines, describe, kind

_SHORTEST_INSIDE = 6  # a shorter name turns up inside other words by chance


class Mention(NamedTuple):
    """A brand's name in a text."""

    brand: str
    start: int
    end: int


class _Brands(NamedTuple):
    owners: DomainList
    by_word: dict[str, list[tuple[str, str]]]  # each name and its brand, by the name's first word
    unspaced: dict[str, str]  # names in scripts that set no spaces
    in_hosts: dict[str, str]  # the names as a host would spell them
    by_skeleton: dict[str, str]


@lru_cache(4096)
def owner_of(host: str) -> str:
    """Return the brand whose domain a host is under, or an empty string."""
    is_tenant = kind(host) == "free" and describe(host).subdomains
    return "" if is_tenant else _brands().owners.get(host)


def mentions(text: str, folded: str) -> Iterator[Mention]:
    """Yield each brand that a text names. `folded` is the text after `letters.fold`."""
    brands, spaced = _brands(), f" {folded} "
    for word in brands.by_word.keys() & folded.split():
        for name, brand in brands.by_word[word]:
            start = spaced.find(f" {name} ")
            # Many names are ordinary words too, so one in lower case counts only as a line's first word.
            while start > 0 and text[start : start + len(name)].islower() and text[start - 1] != "\n":
                start = spaced.find(f" {name} ", start + 1)
            if start >= 0:
                yield Mention(brand, start, start + len(name))
    if not folded.isascii():
        for match in _unspaced_pattern().finditer(folded):
            yield Mention(brands.unspaced[match[0]], *match.span())


@lru_cache(4096)
def borrowed(label: str) -> tuple[str, bool]:
    """Return the brand whose name a label of a host holds, if any, and whether it is misspelt to look the same."""
    brands, words = _brands(), label.split("-")
    for word in (*words, "".join(words)):
        if brand := brands.in_hosts.get(word) or brands.in_hosts.get(word.rstrip("0123456789")):
            return brand, False
        if brand := brands.by_skeleton.get(letters.skeleton(word)):
            return brand, True
    shape = letters.skeleton("".join(words))
    for start in range(len(shape) - _SHORTEST_INSIDE + 1):
        for skeleton, name in _by_beginning().get(shape[start : start + _SHORTEST_INSIDE], ()):
            if shape.startswith(skeleton, start):
                return brands.in_hosts[name], name not in "".join(words)
    return "", False


@cache
def _by_beginning() -> dict[str, list[tuple[str, str]]]:
    found: dict[str, list[tuple[str, str]]] = {}
    for name in _brands().in_hosts:
        if len(skeleton := letters.skeleton(name)) >= _SHORTEST_INSIDE:
            found.setdefault(skeleton[:_SHORTEST_INSIDE], []).append((skeleton, name))
    return found


@cache
def _unspaced_pattern() -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(_brands().unspaced, key=len, reverse=True))))


@cache
def _brands() -> _Brands:
    owners: dict[str, str] = {}
    by_word: dict[str, list[tuple[str, str]]] = {}
    unspaced, in_hosts = {}, {}
    for line in data_lines("brands.txt"):
        written, _, domains = line.partition(" = ")
        brand = written.partition(",")[0]
        owners |= dict.fromkeys(domains.split(), brand)
        for name in written.split(", "):
            folded = letters.fold(name)
            if max(name) > "\u2e80":
                unspaced[folded] = brand
                continue
            by_word.setdefault(folded.split()[0], []).append((folded, brand))
            if (joined := folded.replace(" ", "")).isascii() and len(joined) > 2:
                in_hosts[joined] = brand
    by_skeleton = {letters.skeleton(name): brand for name, brand in in_hosts.items() if len(name) > 4}
    return _Brands(DomainList(owners), by_word, unspaced, in_hosts, by_skeleton)
