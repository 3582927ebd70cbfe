"""What folding has learned about one script so far."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pdfvet.javascript.behaviour import Argument, Behaviour, Blocks, Call, Circumstances, Layer, Possibility
from pdfvet.javascript.conversions import outline
from pdfvet.javascript.known_calls import OUTWARD
from pdfvet.javascript.values import (
    ABSENT,
    ANSWER,
    DECODED,
    HOLE,
    LARGE,
    LOST,
    NULL,
    PICKED,
    TYPED,
    UNIDENTIFIED,
    UNREAD,
    Bulk,
    Cells,
    Unknown,
    Value,
    is_primitive,
    marks_of,
    options,
    unknown_from,
)

MANY_BLOCKS = 8


class Run(NamedTuple):
    """Text that is handed over to be run."""

    source: str | None
    marks: int
    evidence: str
    dormant: bool


@dataclass(slots=True)
class Trace:
    """Grows while a script is folded."""

    calls: dict[Call, int] = field(default_factory=dict)  # with the marks of all that went into each
    runs: dict[Run, None] = field(default_factory=dict)
    reads: dict[tuple[str, Circumstances], None] = field(default_factory=dict)
    undefined: set[str] = field(default_factory=set)  # global names that it read before any script had set them
    largest_block: float = 0  # of repeated data
    binary_block: bool = False
    blocks_kept: int = 0  # how many such blocks go into arrays
    block_evidence: str = ""
    unparsed: dict[str, None] = field(default_factory=dict)

    @property
    def leads_out(self) -> bool:
        """Tell whether it makes a call with an address."""
        return any(call.name.value in OUTWARD and not call.when.dormant for call in self.calls)

    @property
    def has_untraced_code(self) -> bool:
        """Tell whether it runs text, or calls a member, that the script's own text may have gone into."""
        return any(run.marks & LOST for run in self.runs) or any(call.name.untraced for call in self.calls)

    def excuse_untraced_code(self) -> None:
        """Count such text as merely unknown, unless it is decoded or picks one of the reader's own members."""
        self.runs = {run if run.marks & DECODED else run._replace(marks=run.marks & ~LOST): None for run in self.runs}
        self.calls = {
            call: marks
            for call, marks in self.calls.items()
            if call.name.is_known or call.name.decoded or not call.path.startswith(UNIDENTIFIED)
        }

    def drop_unread(self) -> None:
        """Forget what was left open for want of stored text."""
        self.calls = {call: marks for call, marks in self.calls.items() if not marks & UNREAD}
        self.runs = {run: None for run in self.runs if not run.marks & UNREAD}

    def drop_solved(self, later: "Trace") -> None:
        """Forget what was left open here, and has been folded again since."""
        again = {call.evidence for call in later.calls} | {run.evidence for run in later.runs}
        self.runs = {run: None for run in self.runs if run.evidence not in again or run.source}
        self.calls = {
            call: marks
            for call, marks in self.calls.items()
            if call.evidence not in again or all(part.is_known for part in (call.name, *call.given))
        }

    def add(self, earlier: "Trace") -> None:
        """Add what an earlier folding of the same script found."""
        self.calls = earlier.calls | self.calls
        self.runs = earlier.runs | self.runs
        self.reads |= earlier.reads
        self.unparsed |= earlier.unparsed
        if earlier.largest_block > self.largest_block:
            self.largest_block, self.block_evidence = earlier.largest_block, earlier.block_evidence
        self.binary_block |= earlier.binary_block
        self.blocks_kept = max(self.blocks_kept, earlier.blocks_kept)

    def behaviour(self) -> Behaviour:
        """Return the finished record."""
        layers = (
            Layer(run.source, run.evidence, bool(run.marks & DECODED), bool(run.marks & LOST), run.dormant)
            for run in self.runs
            if run.source or run.marks != TYPED  # working out what the user types hides nothing
        )
        blocks = Blocks(self.largest_block, self.binary_block, self.blocks_kept >= MANY_BLOCKS, self.block_evidence)
        return Behaviour((*self.calls,), (*dict.fromkeys(layers),), (*self.reads,), blocks, (*self.unparsed,))


def as_argument(value: Value) -> Argument:
    """Return all that a value may be."""
    return tuple(map(_possibility, options(value)))


def _possibility(value: Value) -> Possibility:
    if is_primitive(value):
        plain = None if value is NULL else str(value) if isinstance(value, str) else value
        return Possibility(plain, decoded=bool(marks_of(value)))
    text = HOLE if type(value) is Cells else str(outline(value))
    marks = value.marks if type(value) is Unknown else unknown_from(value).marks if HOLE in text else 0
    if marks == ABSENT and text == HOLE:  # what is left of a version check whose settings were deleted
        return Possibility(None)
    flags = (bool(marks & mark) for mark in (LOST | PICKED, DECODED, LARGE, ANSWER))
    return Possibility(text, *flags, type(value) is Bulk)  # type: ignore[call-arg]
