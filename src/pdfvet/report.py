"""The result of a scan. Every way in and out of pdfvet shares these types."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple, Self


class Verdict(StrEnum):
    """Declared from best to worst."""

    CLEAN = "clean"
    UNSCANNABLE = "unscannable"
    SUSPICIOUS = "suspicious"
    MALICIOUS = "malicious"

    @property
    def flagged(self) -> bool:
        return self in (Verdict.SUSPICIOUS, Verdict.MALICIOUS)

    @classmethod
    def worst(cls, verdicts: Iterable["Verdict"]) -> "Verdict":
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
    object: int | None = None
    revision: int | None = None  # 1 is the first
    attachment: str | None = None  # nested ones are joined with "!"

    def within(self, outer: str | None) -> Self:
        """Return this place as seen from the file that holds `outer`."""
        return replace(self, attachment="!".join(filter(None, (outer, self.attachment))) or None)


@dataclass(frozen=True, slots=True)
class Finding:
    id: str
    severity: Severity
    message: str
    where: Location = Location()
    evidence: str = ""  # an excerpt from the file: untrusted text


@dataclass(frozen=True, slots=True)
class AttachedFile:
    name: str
    sha256: str
    size: int
    kind: str


@dataclass(frozen=True, slots=True)
class Indicators:
    urls: tuple[str, ...] = ()
    qr_codes: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    attachments: tuple[AttachedFile, ...] = ()


@dataclass(frozen=True, slots=True)
class Scores:
    """The models' own answers, from 0 to 1, or None where there is none."""

    malicious: float | None = None
    evasive: float | None = None


class Thresholds(NamedTuple):
    """A score at or above its threshold is positive."""

    malicious: float
    evasive: float | None = None


@dataclass(frozen=True, slots=True)
class ModelInfo:
    name: str
    version: str


@dataclass(frozen=True, slots=True)
class Report:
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
    # The row behind `scores`, in the order of `pdfvet.features.COLUMNS`. Not part of the JSON form.
    features: tuple[float, ...] = field(default=(), repr=False)

    @classmethod
    def unscannable(
        cls, path: str, cause: Unread, reason: str, model: ModelInfo, sha256: str | None = None, size: int | None = None
    ) -> Self:
        finding = Finding(cause.value, Severity.UNREAD, reason)
        return cls(path, sha256, size, Verdict.UNSCANNABLE, reason, False, model, findings=(finding,))

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        indicators = self.indicators
        return {
            "path": self.path,
            "sha256": self.sha256,
            "size": self.size,
            "verdict": self.verdict.value,
            "reason": self.reason,
            "evasive": self.evasive,
            "scores": _plain(self.scores),
            "findings": [
                {**_plain(finding), "severity": finding.severity.value, "where": _plain(finding.where)}
                for finding in self.findings
            ],
            "indicators": {
                "urls": list(indicators.urls),
                "qr_codes": list(indicators.qr_codes),
                "commands": list(indicators.commands),
                "attachments": [_plain(attached) for attached in indicators.attachments],
            },
            "model": _plain(self.model),
        }


@dataclass(frozen=True, slots=True)
class ScriptView:
    where: Location
    trigger: str
    source: str
    unpacked: tuple[str, ...]  # each layer of code that the script would decode and run


@dataclass(frozen=True, slots=True)
class Explanation:
    """A report, with the material that an analyst needs to check it."""

    report: Report
    scripts: tuple[ScriptView, ...] = ()
    attachments: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # by SHA-256
    drivers: tuple[tuple[str, float, float], ...] = ()  # feature, value, push toward malicious; strongest first


def _plain(record: Any) -> dict[str, Any]:
    # dataclasses.asdict deep-copies, which costs more than scanning a small file.
    return {name: getattr(record, name) for name in record.__slots__}
