"""A report with the material behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pdfvet.facts import Facts
from pdfvet.report import Location, Report


@dataclass(frozen=True, slots=True)
class ScriptView:
    """A script as an analyst reads it."""

    where: Location
    trigger: str
    source: str
    unpacked: tuple[str, ...]  # each layer of code that the script would decode and run


@dataclass(frozen=True, slots=True)
class Original:
    """A PDF as it was scanned, out of any mail or archive around it."""

    name: str | None  # its path within the PDF that the report is about; None for that one itself
    data: bytes = field(repr=False)
    password: str = field(default="", repr=False)  # the one that opened it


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
