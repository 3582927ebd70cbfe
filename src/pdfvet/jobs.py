"""What the walk over one input is asked to do, and what it says as it goes."""

from typing import NamedTuple

from pdfvet.explanation import Explanation
from pdfvet.report import AttachedFile, Report

# Where a member lies in its input: its index in each enclosing container.
Position = tuple[int, ...]


class ScanJob(NamedTuple):
    """One input, as a worker is given it."""

    name: str
    source: bytes | str  # the data, or the absolute path of a file for the worker to read
    named: bool = True  # asked for by name, and so not skipped if it is no PDF
    explain: bool = False
    resume: Position = ()  # the member that killed the last worker: go on after it
    spent: float = 0  # the seconds that went by until then
    passwords: tuple[str, ...] = ()  # for this input alone, before those of the settings
    opened: int | OSError | None = None  # the descriptor of the file at `source`, if the scanner has opened it
    member: str | None = None  # the path of the one member to look at, as a report gives it


class Step(NamedTuple):
    """The walk turns to a part of its input. If the worker dies or overruns, this part is to blame."""

    position: Position
    path: str
    seconds: float  # the CPU time that the part may take
    spent: float


class Interim(NamedTuple):
    """The report that is to stand if the worker dies before it finishes this PDF."""

    report: Report


class Member(NamedTuple):
    """The result for one file in a container."""

    result: Report | Explanation


class Unjudged(NamedTuple):
    """A member that is no PDF."""

    file: AttachedFile


class Walked(NamedTuple):
    """The end of a walk."""

    result: Report | Explanation | None  # for an input that is itself a PDF, or could not be read
    kind: str | None = None
    container: bool = False
