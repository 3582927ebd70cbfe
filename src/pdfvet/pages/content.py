"""Go through a page's streams before PDFium does: it keeps to no limit, and does not say what it could not read."""

import re
from dataclasses import dataclass

from pdfvet.pdf import filters, streams
from pdfvet.pdf.objects import ObjectStore, Stream
from pdfvet.pdf.syntax import REGULAR, Dictionary, Value, decode_name
from pdfvet.report import Unread

_USE = re.compile(b"/(" + REGULAR + rb"{1,127}+)(?:[\s\x00]|%[^\r\n]*+)++(Do|scn|SCN|sh|gs)")
_TABLES = {b"Do": "XObject", b"scn": "Pattern", b"SCN": "Pattern", b"sh": "Shading", b"gs": "ExtGState"}
# With the numbers taken out, each letter of a path's operators becomes a "p".
_PATH_LETTERS, _OPERANDS = bytes.maketrans(b"mlcvyhre", b"p" * 8), b"0123456789.+- \t\r\n\f\0"
_INTRICATE_CLIP = b"p" * 100 + b"W"
# An operator follows its operands, so it is quicker to find from the end: "x y 1 0.5 re W".
_TINY_CLIP_BACKWARDS = re.compile(rb"W\s++er\s++(?:\S++\s++)?(?:\d*+\.[01]?|[01])-?\s")
_PLAIN_PAINT = 400  # bytes of content: enough for hatching or a shadow, and too few for words or a code
_GRADIENTS = (2, 3)
_KNOWN_FILTERS = {*filters.ABBREVIATIONS.values(), *filters.IMAGE_FILTERS, "Crypt"}
_LARGEST_RENDERING = 4 << 20  # bytes: a larger picture is scaled down as it is decoded


@dataclass(slots=True)
class Content:
    """What PDFium's list of a page's objects does not tell."""

    paints_figures: bool = False  # a pattern, mask or clipping path may make a plain shape show anything
    may_hide_text: bool = False  # by a layer that is switched off, or by clipping to next to nothing
    mask_pixels: float = 0  # of the largest mask that is finer than its picture


class ContentChecker:
    """Decodes each stream of a document once, within the budget, and enters there what cannot be read."""

    def __init__(self, store: ObjectStore) -> None:
        self._store, self._budget = store, store.budget
        self._decoded: dict[int, tuple[int, Content, set[tuple[bytes, bytes]]]] = {}
        self._pictures: dict[int, float] = {}

    def check(self, page: Dictionary, content: Content) -> None:
        """Check a page's own content, and add what was learnt to `content`."""
        store = self._store
        parts = [stream for item in store.elements(page.get("Contents")) for stream in store.streams(item)]
        self._follow([(stream, page.get("Resources"), False) for stream in parts], content)

    def check_annotations(self, page: Dictionary, positions: list[int], content: Content) -> None:
        """Check the looks of the annotations at these places in the page's list."""
        store = self._store
        listed = store.elements(store.latest(page.get("Annots")))
        annotations = (found for at in positions if at < len(listed) for found in store.dictionaries(listed[at]))
        looks = (looks for annotation in annotations for looks in store.dictionaries(annotation.get("AP")))
        drawn = (stream for found in looks for stream in store.streams(found.get("N")))
        self._follow([(stream, stream.get("Resources"), False) for stream in drawn], content)

    def _follow(self, pending: list[tuple[Stream, Value, bool]], content: Content) -> None:
        """Each pending stream comes with its resources, and with whether it is paint: a pattern or a mask."""
        store, seen = self._store, set()
        for stream, resources, is_paint in pending:
            if (id(stream), is_paint) in seen:
                continue
            seen.add((id(stream), is_paint))
            if "Image" in store.texts(stream.get("Subtype")):
                if id(stream) not in self._pictures:
                    self._pictures[id(stream)] = self._check_picture(stream)
                content.mask_pixels = max(content.mask_pixels, self._pictures[id(stream)])
                content.paints_figures |= is_paint
                continue
            size, found, uses = self._decode(stream)
            content.paints_figures |= found.paints_figures or (is_paint and size > _PLAIN_PAINT)
            content.may_hide_text |= found.may_hide_text or "OC" in stream
            for name, operator in uses:
                for used in self._look_up(resources, _TABLES[operator], decode_name(name)):
                    content.paints_figures |= self._is_free_shading(used)
                    masks = store.dictionaries(used.get("SMask")) if operator == b"gs" else ()
                    drawn = [group for mask in masks for group in store.streams(mask.get("G"))]
                    drawn += [used] if type(used) is Stream and operator != b"sh" else []
                    pending += [
                        (part, part.get("Resources", resources), is_paint or operator != b"Do") for part in drawn
                    ]

    def _look_up(self, resources: Value, kind: str, name: str) -> list[Dictionary]:
        store = self._store
        tables = (table for found in store.dictionaries(resources) for table in store.dictionaries(found.get(kind)))
        return [found for table in tables for found in store.dictionaries(table.get(name))]

    def _is_free_shading(self, used: Dictionary) -> bool:
        shadings = self._store.dictionaries(used["Shading"]) if "Shading" in used else [used]
        return any(self._store.number(found.get("ShadingType"), 2) not in _GRADIENTS for found in shadings)

    def _decode(self, stream: Stream) -> tuple[int, Content, set[tuple[bytes, bytes]]]:
        if id(stream) not in self._decoded:
            data = b"\n".join(self._data(stream, chain) for chain in streams.filter_chains(self._store, stream))
            has_clip = b"W" in data and _INTRICATE_CLIP in data.translate(_PATH_LETTERS, _OPERANDS)
            may_hide = b"/OC" in data or _TINY_CLIP_BACKWARDS.search(data[::-1]) is not None
            # An inline picture may be paint as well, however few its bytes.
            size = len(data) + (_PLAIN_PAINT if len(data) <= _PLAIN_PAINT and b"BI" in data else 0)
            self._decoded[id(stream)] = size, Content(has_clip, may_hide), set(_USE.findall(data))
        return self._decoded[id(stream)]

    def _data(self, stream: Stream, chain: streams.Chain) -> bytes:
        budget, number = self._budget, stream.owner.number
        room = min(budget.decoded_bytes, budget.limits.decoded_bytes)
        data, rest = streams.decode(self._store, stream, chain, is_drawn=True)
        if len(data) >= room:  # PDFium would decode all of it
            raise budget.exceeded("decoded_bytes", number)
        if rest:
            budget.record(Unread.DAMAGED, f"A page's content is encoded as a picture, with {rest[0][0]}.", number)
        return data

    def _check_picture(self, picture: Stream) -> float:
        """Return the pixels of the picture's mask, if it has more than the picture.

        Decoding is left to PDFium, which shows what it can of a damaged picture, as other readers do.
        """
        store, budget, sizes = self._store, self._budget, []
        for part in (picture, *store.streams(picture.get("SMask")), *store.streams(picture.get("Mask"))):
            pixels = store.number(part.get("Width")) * store.number(part.get("Height"))
            sizes.append(pixels)
            if pixels > budget.limits.image_pixels:
                raise budget.exceeded("image_pixels", part.owner.number)
            if (
                min(pixels * store.number(part.get("BitsPerComponent"), 1) / 8, _LARGEST_RENDERING)
                > budget.decoded_bytes
            ):
                raise budget.exceeded("decoded_bytes", part.owner.number)
            for name, _ in (step for chain in streams.filter_chains(store, part) for step in chain):
                if name not in _KNOWN_FILTERS:
                    message = f"A picture cannot be read: the filter {name[:40]} is unknown."
                    budget.record(Unread.DAMAGED, message, part.owner.number)
        return max(sizes) if max(sizes) > sizes[0] else 0
