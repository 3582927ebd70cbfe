"""Find the flagged ways to act on a page, and paint them out: codes, written addresses and telephone numbers."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import TYPE_CHECKING, Self

from pdfvet import hosts, urls
from pdfvet.explanation import Explanation
from pdfvet.pages import written
from pdfvet.pages.seen import Box, Line, Page

if TYPE_CHECKING:
    from PIL.Image import Image

    from pdfvet.pages.render import Rendered

_SPELT_DOT = re.compile(r"[\[({]dot[\])}]")
_IGNORED = re.compile(r"[^\w.]+")
_SHORTEST = 4  # characters of a text that is worth a search
_LAST_DIGITS = 7  # a number is the same with and without its prefixes
_CODE_MARGIN, _WORD_MARGIN = 0.06, 0.2  # of the height
_PAINT = (128, 128, 128)  # not white, so that a reader sees that something is gone


@dataclass(frozen=True, slots=True)
class Blanks:
    """What must not show in the copy."""

    targets: frozenset[str] = frozenset()  # as findings name them
    hosts: frozenset[str] = frozenset()  # any address on these
    texts: frozenset[str] = frozenset()  # the targets as pages write them
    has_codes: bool = False
    boxes: Mapping[int, frozenset[tuple[str, Box]]] = field(default_factory=dict)  # by page, each with its noun

    def with_flagged(self, found: Explanation, *, whole_lines: bool = False) -> Self:
        """Add what a scan has flagged. `whole_lines` also takes each line in which its OCR read such a thing."""
        targets = self.targets | found.harmful_targets
        places = (url for target in targets for url in urls.hops(target) if url.host and not url.is_guard)
        # A flagged page on a site that anyone can use says nothing of the other addresses there.
        grown = replace(self, targets=targets, hosts=frozenset(url.host for url in places if _is_own_site(url.host)))
        texts, boxes, has_codes = set(self.texts), dict(self.boxes), self.has_codes
        for page in found.facts.pages.seen if found.facts and found.facts.pages and targets else ():
            shown = {*grown.flagged_in(page.text), *grown._labels(page)}
            marks = {("code", code.box) for code in page.codes if grown.flags_code(code.text)}
            has_codes |= bool(marks)
            if whole_lines:
                marks |= {("line", line.box) for run in _find(shown, page.lines) for line in run}
            if marks:
                boxes[page.number] = boxes.get(page.number, frozenset()) | marks
            texts |= shown
        return replace(grown, texts=frozenset(texts), has_codes=has_codes, boxes=boxes)

    def flagged_in(self, text: str) -> Iterator[str]:
        """Yield the flagged addresses and numbers in a text, as it writes them."""
        addresses, emails, phones = written.find(text)
        yield from (address for address in addresses if self._flags_address(urls.typed(address)))
        yield from (email for email in emails if self._flags_mail(email))
        numbers = {target[-_LAST_DIGITS:] for target in self.targets if target.lstrip("+").isdigit()}
        yield from (phone.written for phone in phones if phone.number[-_LAST_DIGITS:] in numbers)

    def flags_code(self, content: str) -> bool:
        """Tell whether a code holds something flagged."""
        return content in self.targets or self._flags_address(content) or any(self.flagged_in(content))

    def _flags_address(self, address: str) -> bool:
        return address in self.targets or any(url.host in self.hosts for url in urls.hops(address))

    def _flags_mail(self, address: str) -> bool:
        return not self.targets.isdisjoint((address, f"mailto:{address}")) or address.split("@")[-1] in self.hosts

    def _labels(self, page: Page) -> Iterator[str]:
        """Yield the labels that spell out their link's flagged target."""
        for link in page.links:
            label = _squeezed(link.label)
            if link.target in self.targets and "." in label.strip(".") and label in _squeezed(link.target or ""):
                yield link.label


def blank_out(page: "Rendered", blanks: Blanks) -> tuple[list[Line], dict[str, int]]:
    """Paint over the page's picture. Return the words that still show, and the count of what went."""
    if not blanks.targets:
        return list(page.words), {}
    marks = list(blanks.boxes.get(page.number, ()))
    if blanks.has_codes:  # also on the pages that the scan left out
        codes = _flagged_codes(page.picture, blanks)
        marks += [("code", box) for box in codes if not any(known.holds(box) for _, known in marks)]
    texts = {*blanks.texts, *blanks.flagged_in("\n".join(line.text for line in page.lines))}
    texts |= {re.sub(r"^\w+://", "", target) for target in blanks.targets if urls.parse(target).host}
    runs = _find(texts, page.words)
    removed = Counter(f"flagged {noun}" for noun, _ in marks)
    removed["flagged address or number"] = len({run[-1] for run in runs})
    marks += [("word", word.box) for run in runs for word in run]
    for noun, box in marks:
        _paint(page.picture, box, _CODE_MARGIN if noun == "code" else _WORD_MARGIN)
    gone = {word for run in runs for word in run}
    others = [box for noun, box in marks if noun != "word"]
    return [word for word in page.words if word not in gone and not any(b.holds(word.box) for b in others)], dict(
        +removed
    )


def _is_own_site(host: str) -> bool:
    return hosts.kind(host) != "shared"


def _squeezed(text: str) -> str:
    """Drop what differs between two ways to write an address or a number."""
    return _IGNORED.sub("", _SPELT_DOT.sub(".", unicodedata.normalize("NFKC", text).casefold()))


def _find(texts: set[str], words: Sequence[Line]) -> list[Sequence[Line]]:
    """Return each run of words or lines that spells one of the texts, however it is spaced or broken."""
    pieces = [_squeezed(word.text) for word in words]
    whole, ends, runs = "".join(pieces), list(accumulate(map(len, pieces))), []
    for text in {_squeezed(text) for text in texts}:
        for match in re.finditer(re.escape(text), whole) if len(text) >= _SHORTEST and text in whole else ():
            runs.append(words[bisect_right(ends, match.start()) : bisect_right(ends, match.end() - 1) + 1])
    return runs


def _flagged_codes(picture: "Image", blanks: Blanks) -> Iterator[Box]:
    import numpy as np

    from pdfvet.pages.codes import read_codes

    for code in read_codes(np.asarray(picture.convert("L"))):
        if blanks.flags_code(code.text):
            yield Box(*(at / side for at, side in zip(code.rect, picture.size * 2, strict=True)))


def _paint(picture: "Image", box: Box, margin: float) -> None:
    width, height = picture.size
    more = margin * min(box.height * height, box.width * width) + 1
    left, top, right, bottom = box.left * width, box.top * height, box.right * width, box.bottom * height
    picture.paste(_PAINT, (round(left - more), round(top - more), round(right + more), round(bottom + more)))
