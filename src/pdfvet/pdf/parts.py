"""What a reader would find in a document."""

from dataclasses import dataclass, field

from pdfvet.report import Location


@dataclass(frozen=True, slots=True)
class Trigger:
    name: str  # completes "It runs ..."
    automatic: bool  # it needs no click
    conditional: bool = False  # but it waits for something, such as typing or an old reader


ON_CLICK = Trigger("on a click", automatic=False)
ON_OPEN = Trigger("when the document opens", automatic=True)


@dataclass(frozen=True, slots=True)
class Script:
    source: str
    trigger: Trigger
    where: Location
    formcalc: bool = False


@dataclass(frozen=True, slots=True)
class Action:
    """Something that leads out of the document."""

    kind: str  # the action's /S, "File" for any other reference to an outside file, or "Script" or "QR"
    target: str
    trigger: Trigger
    where: Location
    arguments: str = ""


@dataclass(frozen=True, slots=True)
class Attachment:
    names: tuple[str, ...]  # a file can be named differently for each system
    data: bytes = field(repr=False)
    where: Location


@dataclass(frozen=True, slots=True)
class RiskyData:
    """Data of a kind that exploits are known to use."""

    kind: str  # FontMatrix, Colors, JBIG2, U3D, Flash or XFA
    data: bytes = field(repr=False)
    where: Location


@dataclass(frozen=True, slots=True)
class Oddity:
    """A way in which a file is written that can hide content from a scanner."""

    kind: str
    detail: str
    where: Location = field(default_factory=Location)


@dataclass(slots=True)
class Parts:
    scripts: list[Script] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    risky_data: list[RiskyData] = field(default_factory=list)
    oddities: list[Oddity] = field(default_factory=list)
