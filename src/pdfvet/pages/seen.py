"""What a person sees on a document's pages. These are facts: nothing here says whether they are bad."""

from dataclasses import dataclass
from typing import Literal

Lettering = Literal["text", "picture", "outlines"]
Drawn = Literal["picture", "shapes", "characters", "pieces"]


@dataclass(frozen=True, slots=True)
class Box:
    """A place on the page as it is shown, in shares of its width and height. The origin is at the top left."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        """The share of the page's width."""
        return self.right - self.left

    @property
    def height(self) -> float:
        """The share of the page's height."""
        return self.bottom - self.top

    @property
    def area(self) -> float:
        """The share of the page."""
        return self.width * self.height

    def holds(self, other: "Box") -> bool:
        """Tell whether the middle of the other box lies in this one."""
        x, y = (other.left + other.right) / 2, (other.top + other.bottom) / 2
        return self.left <= x <= self.right and self.top <= y <= self.bottom


@dataclass(frozen=True, slots=True)
class Line:
    """A line of words, or a single word, and where it stands."""

    text: str
    box: Box


@dataclass(frozen=True, slots=True)
class PageLink:
    """A place that leads out of the document when it is clicked: a link, a form's button or another annotation."""

    target: str | None  # resolved through the document's base address; None where a script decides
    label: str  # the words shown in the box, if any
    box: Box


@dataclass(frozen=True, slots=True)
class Code:
    """A QR, Data Matrix or Aztec code."""

    format: str  # "QR Code", "Data Matrix" or "Aztec"
    text: str
    box: Box
    drawn: Drawn = "picture"  # "pieces" is a code that is split over several pictures


@dataclass(frozen=True, slots=True)
class Phone:
    """A telephone number that a page shows or links to."""

    written: str  # as on the page, where letters may stand for digits
    number: str  # digits only, after a + where the page gives the country


@dataclass(frozen=True, slots=True)
class Page:
    """The words that one page shows, and the ways in which it lets a reader act."""

    number: int  # from 1
    text: str = ""  # as shown, with a line break after each line
    lines: tuple[Line, ...] = ()  # only where boxes were asked for, or the words came from OCR
    lettering: Lettering = "text"  # what most of the words are made of
    links: tuple[PageLink, ...] = ()
    codes: tuple[Code, ...] = ()
    addresses: tuple[str, ...] = ()  # web addresses as the text writes them, with or without a scheme
    phones: tuple[Phone, ...] = ()
    emails: tuple[str, ...] = ()  # mail addresses in the text
    blurred: bool = False  # it shows a picture of a document that is too smudged to read
    hidden_text: str = ""  # what it holds as text but does not show; a scan's true text layer is not counted
    picture_share: float = 0.0  # how much of the page its largest picture covers

    @property
    def offers_action(self) -> bool:
        """Whether there is something to click, scan, type or call."""
        return bool(self.links or self.codes or self.addresses or self.phones)


@dataclass(frozen=True, slots=True)
class Pages:
    """A document's pages, as far as they were looked at."""

    count: int = 0
    seen: tuple[Page, ...] = ()  # in order; a page that plainly offers no way to act may be left out
    scope: str = ""  # a sentence that says which pages were looked at; empty if all were
