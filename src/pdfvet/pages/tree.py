"""Find pages in the file's own objects, reading as little of the page tree as possible."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from pdfvet.pdf.reader import Document
from pdfvet.pdf.syntax import Dictionary, Value

_COUNTED = 100  # a node that claims more pages than this is taken at its word


class PageTree:
    """Where revisions define a page or a node differently, each version is found."""

    def __init__(self, document: Document) -> None:
        self._store, self._catalogs = document.store, document.catalogs
        self._sizes: dict[int, int] = {}  # the pages under each node that was visited, by its id()
        self._wanted: Sequence[int] = ()

    def find(self, wanted: Sequence[int]) -> Iterator[tuple[int, Dictionary]]:
        """Yield the pages at these ascending indexes, each with the resources that it inherits."""
        self._sizes, self._wanted = {}, wanted
        for catalog in self._catalogs if wanted else ():
            yield from self._visit(catalog["Pages"], 0, None, 0)

    def opening_page(self) -> Dictionary | None:
        """Return the page that the document asks to be opened at."""
        store = self._store
        target = store.latest(self._catalogs[-1].get("OpenAction")) if self._catalogs else None
        for _ in range(4):  # an action, a name, what the name stands for, and its array
            if isinstance(target, dict):
                target = store.latest(target.get("D"))
            elif isinstance(target, str | bytes):
                target = self._destination(target)
        page = store.latest(target[0]) if type(target) is list and target else None
        return page if isinstance(page, dict) else None

    def _destination(self, name: str | bytes) -> Value:
        store, catalog = self._store, self._catalogs[-1]
        if isinstance(name, str):
            return store.latest(next((table.get(name) for table in store.dictionaries(catalog.get("Dests"))), None))
        pending, seen = [names.get("Dests") for names in store.dictionaries(catalog.get("Names"))], set()
        for node in (found for item in pending for found in store.dictionaries(item)):
            if id(node) not in seen:
                seen.add(id(node))
                pending += store.elements(node.get("Kids"))
                pairs = store.elements(node.get("Names"))
                for key, value in zip(pairs[::2], pairs[1::2], strict=False):
                    if store.latest(key) == name:
                        return store.latest(value)
        return None

    def _visit(self, node: Value, index: int, resources: Value, depth: int) -> Iterator[tuple[int, Dictionary]]:
        store, sizes = self._store, self._sizes
        for found in store.dictionaries(node):
            if "Kids" not in found:
                sizes[id(found)] = 1
                if self._wants(index, 1):
                    yield index, found if "Resources" in found else found | {"Resources": resources}
            elif id(found) not in sizes:
                if depth >= store.budget.limits.depth:
                    raise store.budget.exceeded("depth")
                sizes[id(found)] = 0
                yield from self._visit_kids(found, index, found.get("Resources", resources), depth)

    def _visit_kids(
        self, node: Dictionary, index: int, resources: Value, depth: int
    ) -> Iterator[tuple[int, Dictionary]]:
        store, sizes = self._store, self._sizes
        claimed = int(store.number(node.get("Count")))
        for kids in (value for value in store.values(node["Kids"]) if type(value) is list):
            size, is_flat = 0, len(kids) == claimed > _COUNTED
            for kid in kids:
                if index + size > self._wanted[-1]:
                    break
                if is_flat and not self._wants(index + size, 1):
                    size += 1
                    continue
                versions = store.dictionaries(kid)
                count = int(store.number(versions[-1].get("Count"))) if versions else 0
                if self._wanted[-1] > _COUNTED and count > 0 and not self._wants(index + size, count):
                    size += count
                    continue
                yield from self._visit(kid, index + size, resources, depth + 1)
                size += sizes[id(versions[-1])] if versions else 1
            sizes[id(node)] = size

    def _wants(self, start: int, count: int) -> bool:
        at = bisect_left(self._wanted, start)
        return at < len(self._wanted) and self._wanted[at] < start + count
