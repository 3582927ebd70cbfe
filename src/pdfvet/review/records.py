"""What a review database takes and gives."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdfvet.errors import PdfvetError


class ReviewError(PdfvetError):
    """A review database cannot be used, or cannot take what it was given."""


class UnknownEntryError(ReviewError):
    """A call names a file or a group that is not in the database."""


class ConflictError(ReviewError):
    """A label would replace one that its giver has not seen. Nothing was changed."""


class OnConflict(StrEnum):
    """What to do with a file whose label is not the one that the user saw."""

    REFUSE = "refuse"
    KEEP = "keep"
    REPLACE = "replace"


class Source(StrEnum):
    """How a label was given. Each value completes "It was labelled ..."."""

    FILE = "on its own"
    GROUP = "with its group"
    TABLE = "from a table"
    ADDED = "as it was added"
    UNDO = "by an undo"
    MIGRATION = "before the history began"


@dataclass(frozen=True, slots=True)
class Label:
    """A user's answer about one file."""

    malicious: bool
    evasive: bool | None = None  # None where the user does not say, which keeps an earlier answer

    def __str__(self) -> str:
        hiding = {None: "", True: ", evasive", False: ", not evasive"}[self.evasive]
        return ("malicious" if self.malicious else "benign") + hiding

    @classmethod
    def stored(cls, malicious: int | None, evasive: int | None) -> "Label | None":
        """Read the two columns of a label."""
        return None if malicious is None else cls(bool(malicious), None if evasive is None else bool(evasive))


class Given(NamedTuple):
    """A label for the file with this hash. None takes a label back."""

    digest: str
    label: Label | None
    seen: int | None = None  # the revision that the user was looking at; None replaces whatever is there


@dataclass(frozen=True, slots=True)
class Change:
    """What one call did to the labels."""

    revision: int | None  # for `undo`; None if every label was so already
    files: int  # that now have the label
    replaced: int = 0  # of those, the ones that had a contrary label
    kept: int = 0  # further ones that were left with a conflicting label


@dataclass(frozen=True, slots=True)
class PastLabel:
    """One step in a file's history."""

    revision: int
    time: float
    source: Source
    label: Label | None

    def __str__(self) -> str:
        when = datetime.fromtimestamp(self.time, UTC).strftime("%Y-%m-%d %H:%M UTC")
        return f"{f'labelled {self.label}' if self.label else 'unlabelled'} {self.source} ({when})"


@dataclass(frozen=True, slots=True)
class Entry:
    """One collected file."""

    sha256: str
    group: int
    why: str
    times_seen: int
    label: Label | None
    report: dict[str, Any]  # the JSON form, from the latest scan
    revision: int = 0  # of the last change to its label


@dataclass(frozen=True, slots=True)
class Group:
    """Files that are alike: the waiting ones, or the labelled ones."""

    id: int
    size: int
    entries: tuple[Entry, ...]  # the most informative first; maybe fewer than `size`
    malicious: int = 0  # how many are labelled so


@dataclass(frozen=True, slots=True)
class Counts:
    """The size of the queue."""

    waiting: int
    groups: int  # of the waiting files
    labelled: int


@dataclass(frozen=True, slots=True)
class Listing:
    """A part of the queue, as it was at one revision."""

    revision: int
    counts: Counts
    groups: list[Group]
    more: int  # the groups after these


@dataclass(frozen=True, slots=True)
class LabelledRows:
    """What the model of counts learns from."""

    rows: NDArray[np.float64]
    malicious: NDArray[np.bool_]
    evasive: NDArray[np.float64]  # 1, 0, or NaN where the user gave none
    sha256: tuple[str, ...]


def searchable(report: dict[str, Any]) -> str:
    """Return the text that a search goes through: the name, and the mail's sender and subject."""
    mail = report.get("mail") or {}
    return folded("\n".join(filter(None, [report["path"], mail.get("sender"), mail.get("subject")])))


def folded(text: str) -> str:
    """Drop the letter case, and what SQLite cannot take as text."""
    return text.casefold().encode(errors="replace").decode().replace("\0", "?")
