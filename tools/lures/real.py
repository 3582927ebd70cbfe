"""The pages of real, harmless PDFs."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from pdfvet.facts.reading import Reading
from pdfvet.limits import Budget
from pdfvet.pages.seen import Box, Code, Line, Page, PageLink, Phone
from pdfvet.settings import Limits


class RealFile(NamedTuple):
    """One PDF. Its collection is the folder that was given, and its source the one below that."""

    collection: str
    source: str
    pages: tuple[Page, ...]


def share_of(source: str, shares: int) -> int:
    """Deal a source to one of some shares, by its name alone."""
    return int.from_bytes(hashlib.sha256(source.encode()).digest()[:4]) % shares


def paths(folder: Path) -> list[Path]:
    """Return the PDFs in a folder."""
    return [path for path in sorted(folder.rglob("*.pdf")) if path.is_file() and not path.is_symlink()]


def read(folders: Iterable[Path], cache: Path) -> Iterator[RealFile]:
    """Yield each file. What its pages show is kept in `cache`."""
    cache.mkdir(parents=True, exist_ok=True)
    for folder in folders:
        for path in paths(folder):
            data = path.read_bytes()
            saved = cache / f"{hashlib.sha256(data).hexdigest()}.json"
            if not saved.exists():
                saved.write_text(json.dumps([asdict(page) for page in _look(data)]))
            pages = tuple(map(_page, json.loads(saved.read_text())))
            yield RealFile(folder.name, path.relative_to(folder).parts[0], pages)


def _look(data: bytes) -> tuple[Page, ...]:
    budget = Budget(Limits(seconds=30))
    with budget.part():
        pages = Reading(data, (), budget).add_pages(lambda _: False).pages
        return pages.seen if pages else ()
    return ()


def _page(fields: dict[str, Any]) -> Page:
    for name, kind in (("lines", Line), ("links", PageLink), ("codes", Code)):
        fields[name] = tuple(kind(**{**each, "box": Box(**each["box"])}) for each in fields[name])
    fields["phones"] = tuple(Phone(**each) for each in fields["phones"])
    return Page(**{**fields, "addresses": tuple(fields["addresses"]), "emails": tuple(fields["emails"])})
