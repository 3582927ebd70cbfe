"""What a reader would find in a document."""

from dataclasses import dataclass, field, replace
from typing import Any

from pdfvet.pdf.text import is_readable
from pdfvet.report import Location


@dataclass(frozen=True, slots=True)
class Trigger:
    """What sets an action off."""

    name: str  # completes "It runs ..."
    automatic: bool  # it needs no click
    conditional: bool = False  # but it waits for something, such as typing or an old reader


ON_CLICK = Trigger("on a click", automatic=False)
ON_OPEN = Trigger("when the document opens", automatic=True)


@dataclass(frozen=True, slots=True)
class Script:
    """A script, as some reader decodes it."""

    source: str
    trigger: Trigger
    where: Location
    formcalc: bool = False


@dataclass(frozen=True, slots=True)
class Action:
    """Something that leads out of the document."""

    kind: str  # the action's /S, "File" for any other reference to an outside file, or "Script" or "QR"
    target: str  # as a reader resolves it
    trigger: Trigger
    where: Location
    arguments: str = ""


@dataclass(frozen=True, slots=True)
class Attachment:
    """A file that the document carries."""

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
    """All the active content of a document."""

    scripts: list[Script] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    risky_data: list[RiskyData] = field(default_factory=list)
    oddities: list[Oddity] = field(default_factory=list)

    @property
    def is_active(self) -> bool:
        """Whether there is any."""
        return any(self._kinds())

    def add_new(self, other: "Parts") -> None:
        """Take over what only another reading shows. Its objects' numbers may mean nothing here."""
        for own, theirs in zip(self._kinds(), other._kinds(), strict=True):
            known = {replace(part, where=Location()) for part in own} if theirs else set()
            if new := [
                part for part in dict.fromkeys(replace(each, where=Location()) for each in theirs) if part not in known
            ]:
                own += new
                self.oddities.append(Oddity("ambiguous", "Readers find different content in the file."))

    def drop_noise(self) -> None:
        """Remove what a wrong key made of strings and streams."""
        self.scripts[:] = [script for script in self.scripts if _is_text(script.source)]
        self.actions[:] = [action for action in self.actions if _is_text(action.target)]
        self.attachments[:] = [file for file in self.attachments if file.data and all(map(_is_text, file.names))]
        self.risky_data[:] = [item for item in self.risky_data if item.kind not in ("JBIG2", "U3D")]

    def _kinds(self) -> list[list[Any]]:
        return [self.scripts, self.actions, self.attachments, self.risky_data]


def _is_text(text: str) -> bool:
    return (text.isascii() and text.isprintable()) or is_readable(text.encode("utf-8", "replace"))
