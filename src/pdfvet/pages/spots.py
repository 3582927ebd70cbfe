"""The places on a page that lead out of the document when they are clicked."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pdfvet.pdf.addresses import resolve
from pdfvet.pdf.reader import Document
from pdfvet.pdf.syntax import Dictionary, Ref, Value
from pdfvet.pdf.triggers import action_chain

_ON_CLICK = ("D", "U", "Fo")  # the pointer goes down or up, or the field takes the focus


@dataclass(frozen=True, slots=True)
class Spot:
    """An annotation's target and place."""

    target: str | None  # None where a script decides
    rect: tuple[float, float, float, float]  # left, bottom, right and top, in the page's own coordinates
    caption: str  # of a form's button


class SpotFinder:
    """Finds links, buttons and other annotations with an outward action, in any of a page's versions."""

    def __init__(self, document: Document) -> None:
        self._document, self._store = document, document.store
        self._has_any = bool(document.parts.actions or document.parts.scripts)

    def find(self, page: Dictionary) -> Iterator[Spot]:
        """Yield a page's spots."""
        store = self._store
        for item in store.elements(page.get("Annots")) if self._has_any else ():
            if self._holders is None or type(item) is not Ref or item in self._holders:
                for annotation in store.dictionaries(item):
                    yield from self._spots(annotation)

    def _spots(self, annotation: Dictionary) -> Iterator[Spot]:
        store = self._store
        if not (targets := dict.fromkeys(self._targets(annotation))):
            return
        corners = [store.number(item) for item in store.elements(store.latest(annotation.get("Rect")))]
        if len(corners) >= 4:
            (left, right), (bottom, top) = sorted(corners[0:3:2]), sorted(corners[1:4:2])
            looks = store.dictionaries(annotation.get("MK"))
            caption = next((text for found in looks for text in store.texts(found.get("CA"))), "")
            yield from (Spot(target, (left, bottom, right, top), caption) for target in targets)

    def _targets(self, annotation: Dictionary) -> Iterator[str | None]:
        store = self._store
        starts: list[Value] = []
        for holder in (annotation, *store.dictionaries(annotation.get("Parent"))):  # a field lends its actions
            starts.append(holder.get("A"))
            starts += [events.get(event) for events in store.dictionaries(holder.get("AA")) for event in _ON_CLICK]
        for action in action_chain(store, starts, set()):
            for uri in store.texts(action.get("URI")):
                yield from resolve(uri, self._base)
            if "JS" in action:
                yield None
            for name in store.values(action.get("F")):  # what a form is sent to, or a file to open
                yield from store.texts(name.get("UF", name.get("F")) if isinstance(name, dict) else name)

    @cached_property
    def _holders(self) -> set[int] | None:
        lends = any(type(item.value) is dict and "Kids" in item.value for item in self._document.candidates)
        return None if lends else self._document.link_holders()

    @cached_property
    def _base(self) -> str:
        store = self._store
        tables = (table for catalog in self._document.catalogs for table in store.dictionaries(catalog.get("URI")))
        return ["", *(base for table in tables for base in store.texts(table.get("Base")))][-1]
