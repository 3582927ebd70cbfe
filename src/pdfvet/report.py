"""The result of a scan. Every way in and out of pdfvet shares these types."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple, Self

from pdfvet.schema import UNPUBLISHED, plain
from pdfvet.version import __version__


class Verdict(StrEnum):
    """Declared from best to worst."""

    CLEAN = "clean"
    UNSCANNABLE = "unscannable"
    SUSPICIOUS = "suspicious"
    MALICIOUS = "malicious"

    @property
    def flagged(self) -> bool:
        """Whether it is suspicious or malicious."""
        return self in (Verdict.SUSPICIOUS, Verdict.MALICIOUS)

    @classmethod
    def worst(cls, verdicts: Iterable["Verdict"]) -> "Verdict":
        """Return the worst of them, or `CLEAN` if there is none."""
        return max(verdicts, key=list(cls).index, default=cls.CLEAN)


class Severity(StrEnum):
    """Declared from least to most severe."""

    NOTE = "note"  # ordinary, or a way of hiding that matters only beside something harmful
    ODD = "odd"  # active content with unusual traits: the model decides
    UNREAD = "unread"  # a part of the file was not examined
    SUSPICIOUS = "suspicious"
    MALICIOUS = "malicious"

    @property
    def harmful(self) -> bool:
        """Whether one finding of this severity flags a file."""
        return self in (Severity.SUSPICIOUS, Severity.MALICIOUS)


class Unread(StrEnum):
    """The ids of the findings that say why a file, or a part of it, was not examined."""

    PASSWORD = "unread.password"
    LIMIT = "unread.limit"
    DAMAGED = "unread.damaged"
    CRASH = "unread.crash"
    NOT_PDF = "unread.not-pdf"
    IO = "unread.io"


@dataclass(frozen=True, slots=True)
class Location:
    """Where in a PDF something stands."""

    object: int | None = None
    revision: int | None = None  # 1 is the first
    attachment: str | None = None  # nested ones are joined with "!"
    page: int | None = None  # 1 is the first

    def within(self, outer: str | None) -> Self:
        """Return this place as seen from the file that holds `outer`."""
        return replace(self, attachment="!".join(filter(None, (outer, self.attachment))) or None)


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that a check found. docs/findings.md lists the ids."""

    id: str
    severity: Severity
    message: str
    where: Location = Location()
    evidence: str = ""  # an excerpt from the file: untrusted text
    attack: str | None = None  # the MITRE ATT&CK technique
    target: str | None = field(default=None, metadata=UNPUBLISHED)  # of the action that it is about, as written


@dataclass(frozen=True, slots=True)
class AttachedFile:
    """A file inside another. Its name is the way to it, joined with "!"."""

    name: str
    sha256: str
    size: int
    kind: str


@dataclass(frozen=True, slots=True)
class LabelledLink:
    """A link on a page, with the words that it covers."""

    label: str
    target: str
    page: int


@dataclass(frozen=True, slots=True)
class PageCode:
    """What a QR, Data Matrix or Aztec code holds."""

    text: str
    format: str
    page: int


@dataclass(frozen=True, slots=True)
class Indicators:
    """What an analyst can block or look up."""

    urls: tuple[str, ...] = ()
    qr_codes: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    attachments: tuple[AttachedFile, ...] = ()
    phones: tuple[str, ...] = ()  # digits, after a + where the page gives the country
    links: tuple[LabelledLink, ...] = ()
    codes: tuple[PageCode, ...] = ()  # those of `qr_codes`, with their pages

    @classmethod
    def union(cls, many: Iterable["Indicators"]) -> Self:
        """Join several, with no repeats."""
        columns = zip(*map(attrgetter(*cls.__slots__), many), strict=True)
        return cls(*(tuple(dict.fromkeys(chain.from_iterable(column))) for column in columns))


@dataclass(frozen=True, slots=True)
class Offer:
    """One way to act that a page offers, as the lure model is given it."""

    kind: str  # "link", "code", "address" or "phone"
    target: str  # where it leads: one of the addresses that `written` carries, a code's content, or a number
    written: str  # the target as the document has it
    label: str = ""
    at: int | None = None  # its place in the text of its pitch, if that is known
    traits: tuple[str, ...] = ()  # of the target, and of how it relates to the page and the mail


@dataclass(frozen=True, slots=True)
class Pitch:
    """What one page says around the ways to act that it offers. Nothing in it depends on a model's weights."""

    page: int
    text: str
    offers: tuple[Offer, ...]
    sender: str = ""  # whom the page claims to be from
    disguises: tuple[str, ...] = ()  # signs that it is made to be hard for a scanner to read


@dataclass(frozen=True, slots=True)
class Mail:
    """The header of the mail that a file came with, as the sender wrote it."""

    sender: str | None = None
    recipients: tuple[str, ...] = ()
    subject: str | None = None
    date: str | None = None
    message_id: str | None = None


@dataclass(frozen=True, slots=True)
class Scores:
    """The models' own answers, from 0 to 1, or None where there is none."""

    malicious: float | None = None
    evasive: float | None = None
    lure: float | None = None  # of the worst way to act on any page; 0.5 or more is flagged


class Thresholds(NamedTuple):
    """A score at or above its threshold is positive."""

    malicious: float
    evasive: float | None = None


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """Which model gave the scores."""

    name: str
    version: str


@dataclass(frozen=True, slots=True)
class Report:
    """The verdict on one file, and the reasons for it."""

    path: str
    sha256: str | None  # None where the bytes could not be read
    size: int | None
    verdict: Verdict
    reason: str
    evasive: bool | None
    model: ModelInfo
    scores: Scores = Scores()
    findings: tuple[Finding, ...] = ()
    indicators: Indicators = Indicators()
    # The row behind `scores`, in the order of `pdfvet.features.COLUMNS`.
    features: tuple[float, ...] = field(default=(), repr=False, metadata=UNPUBLISHED)
    # In the order of `pdfvet.pipeline.deep.DEEP_COLUMNS`, where a model or `features --deep` asked for them.
    deep: tuple[float, ...] = field(default=(), repr=False, metadata=UNPUBLISHED, kw_only=True)
    kind: str | None = None  # "pdf", "mail", "zip", "program" and so on; None where the bytes could not be read
    mail: Mail | None = None
    unjudged: tuple[AttachedFile, ...] = ()  # of a whole mail or archive: the members that are no PDF
    version: str = __version__
    scope: str | None = None  # which pages were looked at, where that is not all
    # What the lure model was given about the pages, flagged or not, so that a label can teach it without the file.
    pitches: tuple[Pitch, ...] = field(default=(), repr=False, metadata=UNPUBLISHED)

    @classmethod
    def unscannable(
        cls, path: str, cause: Unread, reason: str, model: ModelInfo, sha256: str | None = None, size: int | None = None
    ) -> Self:
        """Return the report of a file that could not be examined at all."""
        finding = Finding(cause.value, Severity.UNREAD, reason)
        return cls(path, sha256, size, Verdict.UNSCANNABLE, reason, False, model, findings=(finding,))

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        return plain(self)
