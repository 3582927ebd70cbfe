"""Find pages by number, reading as little of the page tree as possible."""

from collections.abc import Iterator
from dataclasses import dataclass

from pdfvet.pdf.objects import ObjectStore
from pdfvet.pdf.syntax import Dictionary, Value

_INHERITED = ("Resources", "MediaBox", "CropBox")


@dataclass(frozen=True, slots=True)
class PageEntry:
    index: int
    entries: Dictionary  # with what the page inherits


def find_pages(store: ObjectStore, catalogs: list[Dictionary], wanted: int) -> Iterator[PageEntry]:
    """Yield the first pages. Where revisions define a page or a node differently, each version is yielded."""
    walk = _Walk(store, wanted)
    for catalog in catalogs:
        yield from walk.visit(catalog["Pages"], 0, {}, 0)


class _Walk:
    def __init__(self, store: ObjectStore, wanted: int) -> None:
        self._store, self._wanted = store, wanted
        self._sizes: dict[int, int] = {}  # the pages under each node that was visited, by its id()

    def visit(self, node: Value, index: int, inherited: Dictionary, depth: int) -> Iterator[PageEntry]:
        store, sizes = self._store, self._sizes
        for found in store.dictionaries(node):
            if id(found) in sizes:
                continue
            sizes[id(found)] = 0 if "Kids" in found else 1
            if "Kids" not in found:
                yield PageEntry(index, inherited | found)
                continue
            if depth >= store.budget.limits.depth:
                raise store.budget.exceeded("depth")
            passed_on = inherited | {key: found[key] for key in _INHERITED if key in found}
            for kids in store.values(found["Kids"]):
                size = 0
                for kid in kids if type(kids) is list else ():
                    if index + size >= self._wanted:
                        break
                    yield from self.visit(kid, index + size, passed_on, depth + 1)
                    size += min((sizes[id(version)] for version in store.dictionaries(kid)), default=0)
                sizes[id(found)] = size
