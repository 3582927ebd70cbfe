"""The pages of real, harmless PDFs. A fixed share of their sources is kept for the reported false-alarm rate."""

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
    """One PDF. Its source is the folder below the one that was given: a repository or a package."""

    source: str
    path: Path
    pages: tuple[Page, ...]


def share_of(source: str, shares: int) -> int:
    """Deal a source to one of some shares, by its name alone."""
    return int.from_bytes(hashlib.sha256(source.encode()).digest()[:4]) % shares


def is_held_out(source: str) -> bool:
    """Tell whether a source is among the third that neither training nor the choice of a threshold may see."""
    return share_of(source, 3) == 0


def paths(folders: Iterable[Path]) -> Iterator[tuple[str, Path]]:
    """Yield each PDF after its source."""
    for folder in folders:
        for path in sorted(folder.rglob("*.pdf")):
            if path.is_file() and not path.is_symlink():
                yield path.relative_to(folder).parts[0], path


def read(folders: Iterable[Path], cache: Path, *, whole: bool = False) -> Iterator[RealFile]:
    """Yield the files that training may see, or with `whole` all. What their pages show is kept in `cache`."""
    cache.mkdir(parents=True, exist_ok=True)
    for source, path in paths(folders):
        if whole or not is_held_out(source):
            data = path.read_bytes()
            saved = cache / f"{hashlib.sha256(data).hexdigest()}.json"
            if not saved.exists():
                saved.write_text(json.dumps([asdict(page) for page in _look(data)]))
            yield RealFile(source, path, tuple(map(_page, json.loads(saved.read_text()))))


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
