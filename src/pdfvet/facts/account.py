"""The types of the account. They hold no severities, and no PDF syntax."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from pdfvet.javascript.behaviour import Behaviour
from pdfvet.limits import Gap
from pdfvet.pages.seen import Pages
from pdfvet.pdf.parts import Action, Attachment, Oddity, Trigger
from pdfvet.report import Location


class Flaw(StrEnum):
    """A way in which data breaks its format. Each value completes "It has ..."."""

    TEXT_IN_MATRIX = "text where numbers belong"
    TOO_MANY_COLORS = "more than 2^24 colours"
    MANY_REFERENCES = "a segment that refers to thousands of others"
    IMPOSSIBLE_PAGE = "a segment for an impossible page"
    UNKNOWN_SEGMENT = "a segment of no known type"
    MANY_REFINEMENTS = "thousands of refinement segments"
    LONG_SEGMENT = "a segment that is longer than its data"
    NO_HEADER = "no file header"
    LONG_BLOCK = "a block that is longer than its data"
    BITMAP_JUMPS = "a bitmap that is a long run of jumps"
    LONG_DOT_RANGE = "a TIFF picture with an overlong DotRange"


@dataclass(frozen=True, slots=True)
class Content:
    """Data for a part of a reader that is seldom used, such as a 3D model or an XFA form."""

    kind: str  # FontMatrix, Colors, JBIG2, U3D, Flash, RichMedia or XFA
    where: Location
    flaw: Flaw | None = None
    excerpt: str = ""


@dataclass(frozen=True, slots=True)
class Foreign:
    """Something that another program would find in the same bytes."""

    kind: str  # a kind of file, "web-archive" or "web-page"
    place: str = ""  # "before its header", "after its end", or empty where it is mingled with the PDF


@dataclass(frozen=True, slots=True)
class Script:
    """A script, and what it would do."""

    source: str
    trigger: Trigger
    where: Location
    behaviour: Behaviour = field(repr=False)
    formcalc: bool = False

    @property
    def unpacked(self) -> tuple[str, ...]:
        """Each layer of code that it would decode and run."""
        return tuple(dict.fromkeys(layer.source for layer in self.behaviour.layers if layer.source))


@dataclass(frozen=True, slots=True)
class Facts:
    """What readers would find in one PDF, in any of its revisions."""

    actions: tuple[Action, ...] = ()  # all that leads out of the document
    attachments: tuple[Attachment, ...] = ()
    contents: tuple[Content, ...] = ()
    foreign: tuple[Foreign, ...] = ()
    oddities: tuple[Oddity, ...] = ()
    has_form_fields: bool | None = None  # other than signatures; None unless a policy or an explanation asked
    script_count: int = 0
    scripts: tuple[Script, ...] = ()  # each distinct one, those that need no click first
    pages: Pages | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)  # by lower-case key, such as "title"
    unread: tuple[Gap, ...] = ()
