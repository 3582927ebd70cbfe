"""The hashes, domains, addresses and telephone numbers that the user blocks, from settings and from feed files."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from pdfvet import urls
from pdfvet.errors import SettingsError
from pdfvet.settings import Settings

_SHA256 = re.compile(r"[0-9a-fA-F]{64}")
_PLAIN_DOMAIN = re.compile(r"(?:[a-z0-9_-]++\.)++[a-z][a-z0-9-]++")
_PHONE = re.compile(r"(?:tel:)?\(?\+?[\d(][\d ()./-]{5,}\d", re.IGNORECASE)
_IPV4 = re.compile(r"(?:\d{1,3}\.){3}\d{1,3}")
_HOSTS_FILE = re.compile(r"(?:0\.0\.0\.0|127\.0\.0\.1|::1?)\s+")
_COMMENT = re.compile(r"^\s*(?:[#!;]|//).*|\s#.*")
_SEPARATORS = ",;\t"
_COLUMNS = (
    "url",
    "ioc",
    "ioc_value",
    "indicator",
    "domain",
    "host",
    "hostname",
    "phone",
    "sha256",
    "sha256_hash",
    "value",
)
_SHORTEST_NUMBER, _LONGEST_PREFIX = 7, 3  # digits; a country's prefix may be missing on either side
_MOST_LABELS = 20
_HEADER_LINES = 30  # a title or a licence may stand above a table's header


class BlockList:
    """Sets, so that the size of a feed does not change the time of a scan."""

    def __init__(self, settings: Settings) -> None:
        self.hashes = set(map(str.lower, settings.block_hashes))
        self._domains: set[str] = set()
        self._addresses: set[str] = set()
        self._numbers: set[str] = set()
        self._shortened: set[str] = set()  # each number as it may be written within its country
        for domain in settings.block_domains:
            self._domains.add(domain_of(domain))
        for number in settings.block_phones:
            if not self._add_number(number):
                raise SettingsError(f"{number!r} is not a telephone number")
        for path in settings.block_feeds:
            self._read(Path(path))

    @property
    def has_places(self) -> bool:
        """Whether any domain or address is blocked."""
        return bool(self._domains or self._addresses)

    @property
    def is_in_use(self) -> bool:
        """Whether anything but hashes is blocked."""
        return self.has_places or bool(self._numbers)

    def blocks_host(self, host: str) -> bool:
        """Tell whether a host is a blocked domain, or under one."""
        labels = host.split(".")[-_MOST_LABELS:]
        return not self._domains.isdisjoint(".".join(labels[start:]) for start in range(len(labels)))

    def blocks_address(self, url: urls.Url) -> bool:
        """Tell whether an address is blocked. An entry with no query also blocks the address with any query."""
        return bool(self._addresses) and not self._addresses.isdisjoint([_key(url), _key(url._replace(rest=""))])

    def blocks_number(self, number: str) -> bool:
        """Tell whether a number is blocked. It is digits, after a + where it has its country."""
        digits = _significant(number)
        if digits in self._numbers:
            return True
        return not self._numbers.isdisjoint(_without_prefix(digits)) if "+" in number else digits in self._shortened

    def _read(self, path: Path) -> None:
        try:
            with path.open(encoding="utf-8-sig") as file:
                for line, entry in _entries(file):
                    if not self._add(entry):
                        kinds = "a domain, an address, a telephone number or a SHA-256 hash"
                        raise SettingsError(f"{path}, line {line}: {entry[:80]!r} is not {kinds}")
        except (OSError, UnicodeError, csv.Error) as error:
            raise SettingsError(f"{path}: {getattr(error, 'strerror', None) or error}") from error

    def _add(self, entry: str) -> bool:
        if _PLAIN_DOMAIN.fullmatch(entry):  # most of a large feed
            self._domains.add(entry)
        elif _SHA256.fullmatch(entry):
            self.hashes.add(entry.lower())
        elif not self._add_number(entry):
            entry = urls.refang(entry).removeprefix("||").removesuffix("^").lstrip("*.")
            url = urls.parse(urls.typed(entry))
            if "." not in url.host and ":" not in url.host:
                return entry == "localhost"  # the first line of a hosts file
            if url.path == "/" and not url.rest:
                self._domains.add(url.host)
            else:
                self._addresses.add(_key(url))
        return True

    def _add_number(self, entry: str) -> bool:
        if not _PHONE.fullmatch(entry) or _IPV4.fullmatch(entry):
            return False
        digits = _significant(entry.replace("(0)", ""))
        self._numbers.add(digits)
        if "+" in entry or entry.startswith(("00", "1", "8")):  # 1 and 8 are dialled first in America and Russia
            self._shortened.update(_without_prefix(digits))
        return len(digits) >= _SHORTEST_NUMBER - 1


def domain_of(entry: str) -> str:
    """Return a list's entry, which may be defanged or begin with `*.`, as the host that a browser would look up."""
    return urls.normal_host(urls.refang(entry).lstrip("*."))


def _entries(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Yield each entry after its line's number, from a plain list, a hosts file or a table with a header."""
    top = list(islice(lines, _HEADER_LINES))
    for number, line in enumerate(top, 1):
        if header := _header(line):
            separator, columns = header
            rows = csv.reader(chain(top[number:], lines), delimiter=separator, skipinitialspace=True)
            for row in (row for row in rows if row and not row[0].startswith("#")):
                cells = (row[column].strip() for column in columns if column < len(row))
                yield from ((number + rows.line_num, cell) for cell in cells if cell)
            return
    for number, line in enumerate(chain(top, lines), 1):
        entry = line.strip()
        if not _PLAIN_DOMAIN.fullmatch(entry):
            entry = _COMMENT.sub("", entry).strip(f' "{_SEPARATORS}')
            if start := _HOSTS_FILE.match(entry):
                yield from ((number, name) for name in entry[start.end() :].split() if "." in name.strip("0."))
                continue
        if entry:
            yield number, entry


def _header(line: str) -> tuple[str, list[int]] | None:
    separator = max(_SEPARATORS, key=line.count)
    names = [name.strip(' "#\n').lower() for name in line.split(separator)]
    columns = [column for column, name in enumerate(names) if name.removesuffix("s") in _COLUMNS]
    # Some feeds put their header in a comment. A comment that is a sentence, or one word, is none.
    is_comment = line.startswith("#") and (len(names) < 3 or any(" " in name for name in names))
    return (separator, columns) if columns and not is_comment and not any("." in name for name in names) else None


def _key(url: urls.Url) -> str:
    return url.host.removeprefix("www.") + url.path.rstrip("/") + url.rest.partition("#")[0]


def _significant(number: str) -> str:
    return re.sub(r"\D", "", number).lstrip("0")


def _without_prefix(digits: str) -> list[str]:
    return [
        digits[size:].lstrip("0") for size in range(1, _LONGEST_PREFIX + 1) if len(digits) - size >= _SHORTEST_NUMBER
    ]
