"""The brands that lures pose as: which a text names, which owns a host, and which a host only imitates."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from pdfvet import letters
from pdfvet.hosts import DomainList, data_lines, describe, kind, sections

_SHORTEST_INSIDE = 6  # a shorter name turns up inside other words by chance
_SHORTEST_MISSPELT = 5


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
    ambiguous: set[str]  # those of them that honest hosts hold too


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
    brands = _brands()
    for name in _names_in(label):
        before, found, after = label.replace("-", "").partition(name)
        if not found or name not in brands.ambiguous or _is_bait(before, after):
            return brands.in_hosts[name], not found
    return "", False


def _names_in(label: str) -> Iterator[str]:
    """Yield the names that a label holds, or seems to."""
    words = label.split("-")
    for word in (*words, "".join(words)):
        yield from (name for name in (word, word.rstrip("0123456789")) if name in _brands().in_hosts)
        shape = letters.skeleton(word)
        yield from (name for skeleton, name in _by_beginning().get(shape[:_SHORTEST_MISSPELT], ()) if skeleton == shape)
    for start in range(len(shape) - _SHORTEST_INSIDE + 1):
        for skeleton, name in _by_beginning().get(shape[start : start + _SHORTEST_MISSPELT], ()):
            if len(skeleton) >= _SHORTEST_INSIDE and shape.startswith(skeleton, start):
                yield name


def _is_bait(before: str, after: str) -> bool:
    """Tell whether the rest of a label leaves a name in it meaning the brand."""
    rest = f"{before} {after}"
    is_alone = not rest.strip(" 0123456789")
    return is_alone or any(word in rest if len(word) > 3 else after.startswith(word) for word in sections()["bait"])


@cache
def _by_beginning() -> dict[str, list[tuple[str, str]]]:
    found: dict[str, list[tuple[str, str]]] = {}
    names = list(_brands().in_hosts)
    for name, skeleton in zip(names, letters.skeleton(" ".join(names)).split(), strict=True):
        if len(skeleton) >= _SHORTEST_MISSPELT:
            found.setdefault(skeleton[:_SHORTEST_MISSPELT], []).append((skeleton, name))
    return found


@cache
def _unspaced_pattern() -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(_brands().unspaced, key=len, reverse=True))))


@cache
def _brands() -> _Brands:
    owners: dict[str, str] = {}
    by_word: dict[str, list[tuple[str, str]]] = {}
    unspaced, in_hosts, ambiguous = {}, {}, set()
    for line in data_lines("brands.txt"):
        written, _, domains = line.partition(" = ")
        brand = written.partition(",")[0].rstrip("?")
        owners |= dict.fromkeys(domains.split(), brand)
        for name in written.split(", "):
            folded = letters.fold(name.rstrip("?"))
            if max(name) > "\u2e80":
                unspaced[folded] = brand
                continue
            by_word.setdefault(folded.split()[0], []).append((folded, brand))
            if (joined := folded.replace(" ", "")).isascii() and len(joined) > 2:
                in_hosts[joined] = brand
            if name.endswith("?"):
                ambiguous.add(joined)
    return _Brands(DomainList(owners), by_word, unspaced, in_hosts, ambiguous)
