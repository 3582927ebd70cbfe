"""A report with the material behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pdfvet.facts import Facts
from pdfvet.pages.seen import Box, Pages
from pdfvet.report import Location, Report


@dataclass(frozen=True, slots=True)
class ScriptView:
    """A script as an analyst reads it."""

    where: Location
    trigger: str
    source: str
    unpacked: tuple[str, ...]  # each layer of code that the script would decode and run


@dataclass(frozen=True, slots=True)
class Picture:
    """A page as a reader sees it, with its codes smudged."""

    page: int
    jpeg: bytes = field(repr=False)
    size: tuple[int, int]  # in pixels
    quoted: tuple[Box, ...]  # the places of the words that findings quote
    text: str


@dataclass(frozen=True, slots=True)
class Original:
    """A PDF as it was scanned, out of any mail or archive around it."""

    name: str | None  # its path within the PDF that the report is about; None for that one itself
    data: bytes = field(repr=False)  # empty for the clean members past the first 64 MB of a file on disk
    password: str = field(default="", repr=False)  # the one that opened it
    pages: Pages | None = None  # None for an attached PDF with nothing notable
    pictures: tuple[Picture, ...] = ()  # `render.explain.illustrate` adds them
    problem: str = ""  # why it could not


@dataclass(frozen=True, slots=True)
class Explanation:
    """A report, with the material that an analyst needs to check it."""

    report: Report
    scripts: tuple[ScriptView, ...] = ()  # those of attached PDFs too
    attachments: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # by SHA-256
    drivers: tuple[tuple[str, float, float], ...] = ()  # feature, value, push toward malicious; strongest first
    facts: Facts | None = field(default=None, repr=False)  # None where no PDF was read
    harmful_targets: frozenset[str] = frozenset()  # all that were flagged, though a report lists only so many
    documents: tuple[Original, ...] = ()  # the PDF itself, then those that are attached to it
