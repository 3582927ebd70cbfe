"""The state of a folding: variables, what has been visited, and how much work is left."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pdfvet.javascript.host import StoredText
from pdfvet.javascript.trace import Trace
from pdfvet.javascript.values import GLOBAL, UNKNOWN, Bulk, Decoded, Host, Value, is_decoded
from pdfvet.limits import Budget

if TYPE_CHECKING:
    from tree_sitter import Node

# Past this many steps, loops are no longer unrolled and calls no longer followed, so the rest takes linear time.
FUEL = 120_000
_EVIDENCE_LENGTH = 200


@dataclass(slots=True, eq=False)
class Scope:
    variables: dict[str, Value]
    parent: "Scope | None" = None
    this: Value = GLOBAL
    host: Host = GLOBAL  # where a name that no scope has is looked up

    def child(self, variables: dict[str, Value]) -> "Scope":
        return Scope(variables, self, self.this, self.host)

    def holder(self, name: str) -> dict[str, Value]:
        """Return the variables that have this name, or else the global ones."""
        scope = self
        while name not in scope.variables and scope.parent:
            scope = scope.parent
        return scope.variables


@dataclass(slots=True, eq=False)
class Closure:
    node: "Node"
    scope: Scope
    properties: dict[str, Value] = field(default_factory=dict)
    routine_calls: int = 0  # calls that reached the reader, and did nothing of note
    last_result: Value = UNKNOWN


class Jump(Exception):
    """A return, break, continue or throw."""

    def __init__(self, kind: str, value: Value = None) -> None:
        self.kind, self.value = kind, value


Handler = Callable[["Machine", "Node", Scope], Value]


class Machine:
    def __init__(self, handlers: Mapping[str, Handler], stored: StoredText, watched: frozenset[str], budget: Budget):
        self.stored, self.watched, self.budget = stored, watched, budget
        self.globals = Scope({})
        self.host_properties: dict[Host, Value] = {}
        self.trace = Trace()
        self.steps = self.depth = self.host_calls = 0
        self.dormant = False
        self.may_unpack = False  # without a decoder or a way to run its result, no long loop is worth unrolling
        self.conditions = 0  # around the code being folded, that may or may not hold
        self.reads_fields = False  # finding the fields means reading every object, so it waits until it is needed
        self.written: frozenset[str] = frozenset()  # the watched names that the scripts spell out
        self.source_room = 8 * budget.limits.script_bytes  # for the scripts and what they unpack
        self.active: list[Closure] = []
        self.roots: list[Node] = []  # node ids stay unique only while their trees live
        self.visited: set[int] = set()
        self.recorded: set[object] = set()
        self.postponed: deque[tuple[Node | Closure, Scope, Trace]] = deque()
        self.possible_jumps: list[Jump] = []  # from branches that may or may not be taken
        self._handlers = handlers
        self._notes: list[Value] | None = None
        self.names = re.compile("|".join(sorted(watched)))
        self._postponed_ids: set[int] = set()
        self._overwritten: list[tuple[dict[str, Value], str, Value]] = []
        self._recording = self._next_time_check = 0

    @property
    def has_fuel(self) -> bool:
        return self.steps < FUEL

    def notes(self) -> list[Value]:
        """Return the annotations as scripts see them. Like fields, they are read only once they are needed."""
        if self.reads_fields and self._notes is None:
            self._notes = [{key: Decoded(text) for key, text in texts.items()} for texts in self.stored.annotations]
        return self._notes or []

    def fold(self, node: "Node | None", scope: Scope) -> Value:
        if node is None:
            return None
        self.steps += 1
        if self.steps > self._next_time_check:
            self.budget.check_time()
            self._next_time_check = self.steps + 256
        if self.depth >= self.budget.limits.depth:
            raise self.budget.exceeded("depth")
        self.depth += 1
        try:
            if handler := self._handlers.get(node.type):
                return handler(self, node, scope)
            for child in node.named_children:
                self.fold(child, scope)
            return UNKNOWN
        finally:
            self.depth -= 1

    def fold_perhaps(self, node: "Node | None", scope: Scope) -> Value:
        """Fold code that may or may not be reached."""
        try:
            return self.fold(node, scope)
        except Jump as jump:
            self.possible_jumps.append(jump.with_traceback(None))  # its frames would keep the file in memory
            return UNKNOWN

    def postpone(self, skipped: "Node | Closure | None", scope: Scope) -> None:
        """Have code that was passed over folded at the end, unless it is reached before then."""
        if skipped is not None and (key := (skipped.node if isinstance(skipped, Closure) else skipped).id) not in (
            self._postponed_ids
        ):
            self._postponed_ids.add(key)
            self.postponed.append((skipped, scope, self.trace))

    def assign(self, variables: dict[str, Value], name: str, value: Value) -> None:
        if self._recording:
            self._overwritten.append((variables, name, variables.get(name)))
        variables[name] = value

    @contextmanager
    def recording(self) -> Iterator[list[tuple[dict[str, Value], str, Value]]]:
        """Collect, by the end of the block, each variable that was assigned in it and the value that it lost."""
        start, found = len(self._overwritten), list[tuple[dict[str, Value], str, Value]]()
        self._recording += 1
        try:
            yield found
        finally:
            self._recording -= 1
            found += self._overwritten[start:]
            if not self._recording:
                self._overwritten.clear()

    def concern(self, value: Value) -> int:
        """Rank the values that a variable may hold, so that a decoy in one branch doesn't hide the other."""
        kind = type(value)
        if kind is Host:
            return 2 * (value.name in self.watched)
        if (kind is str or kind is Decoded) and (value in self.watched or ("(" in value and self.names.search(value))):
            return 2
        return int(kind is Bulk or kind is Closure or is_decoded(value))

    def note_result(self, value: Value, node: "Node") -> None:
        """Charge for the work of building a long value, and note a block of repeated data."""
        if isinstance(value, str | list):
            self.steps += len(value) // (16 if type(value) is list else 1024)
        elif type(value) is Bulk:
            self.trace.binary_block |= value.binary
            if value.length > self.trace.largest_block:
                self.trace.largest_block, self.trace.block_evidence = value.length, evidence(node.parent or node)


def evidence(node: "Node") -> str:
    return (node.text or b"")[:_EVIDENCE_LENGTH].decode("utf-8", "ignore")


def parts_of(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if not child.is_extra or child.is_error]
