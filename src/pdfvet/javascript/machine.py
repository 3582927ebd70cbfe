"""The state of a folding: variables, what has been visited, and how much work is left."""

from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from pdfvet.javascript.behaviour import Circumstances
from pdfvet.javascript.host import StoredText
from pdfvet.javascript.known_calls import LANGUAGE_OBJECTS, READER_OBJECTS, WATCHED
from pdfvet.javascript.memory import Memory, Moment
from pdfvet.javascript.trace import Trace
from pdfvet.javascript.values import GLOBAL, UNKNOWN, Array, Bulk, Cells, Closure, Host, Scope, Value
from pdfvet.limits import Budget

if TYPE_CHECKING:
    from tree_sitter import Node

# Past this many steps, loops are no longer unrolled and calls no longer followed one by one. Their results are then
# unknown, so the cap costs detail and hides nothing.
FUEL = 120_000
_EVIDENCE_LENGTH = 200


class Jump(Exception):
    """A return, break, continue or throw. The value of a break or a continue is its label."""

    def __init__(self, kind: str, value: Value = None) -> None:
        self.kind, self.value = kind, value


class PossibleJump(NamedTuple):
    """A jump from a branch that may or may not be taken. What follows it may or may not run."""

    kind: str
    value: Value
    moment: Moment


@dataclass(slots=True)
class Summary:
    """What a function gives, for any call whose arguments these cover."""

    given: tuple[Value, ...]
    this: Value
    result: Value


Handler = Callable[["Machine", "Node", Scope], Value]
Caller = Callable[["Machine", Value, Value, Value], Value]  # takes a function, its every argument, and its `this`


class Machine:
    """Folds one document's scripts. The handlers, by kind of syntax, do the work."""

    def __init__(
        self, handlers: Mapping[str, Handler], caller: Caller, stored: StoredText, budget: Budget, text: str
    ) -> None:
        self.call_at_any_time, self.stored, self.budget = caller, stored, budget
        self.text = text  # of all the scripts
        self.has_optional_chains = "?." in text
        self.globals = Scope(Cells())
        self.memory = Memory(self._when_missing)
        self.trace = Trace()
        self.steps = self.depth = self.host_calls = self.weighty_calls = 0
        self.fuel = FUEL
        self.is_large = False  # the scripts make up a whole application
        self.allowance = FUEL  # of steps for each of a form's helpers, past which its calls are summarised
        self.spent: dict[int, int] = {}  # by the id of a function
        self.most_rounds = 0  # of one loop
        self.source_room = 8 * budget.limits.script_bytes  # for the scripts and what they unpack

        self.site: Node | None = None  # the latest call
        self.dormant = self.clicked = False
        self.sweep_start = 0  # by the clock. Code that would never run changes no object that is older.
        self.conditions = 0  # around the code being folded, that may or may not hold
        self.out_of_order = 0  # above 0, the code may run at any time, so no condition is taken as known
        self.active: list[Closure] = []
        self.possible_jumps: list[PossibleJump] = []

        self.reads_stored_text = False  # finding the fields means reading every object, so it waits until needed
        self.uncalled = 0  # how often a call that matters was picked up, and not made
        self.in_any_order = False
        self.order_matters = False  # something was seen that another order of events could make harmful
        self.given: dict[str, Value] = {}  # what scripts have stored on the reader's objects, by the property's name
        self.given_to: set[Host] = set()
        self.given_code: dict[str, None] = {}  # text handed to the reader that names a call that matters
        self.later: dict[
            object, tuple[Callable[[], Value], Circumstances]
        ] = {}  # code that the reader may run after the script
        self.literals: set[str] = set()
        self.summaries: dict[object, Summary] = {}

        self.roots: dict[str, Node] = {}  # node ids stay unique only while their trees live
        self.declared: dict[int, list[str]] = {}  # by the id of a function's body
        self.parameters: dict[int, tuple[list[str], bool, int]] = {}  # by the id of a function
        self.visited: set[int] = set()
        self.postponed: deque[tuple[Node | Closure, Scope, Trace, Circumstances]] = deque()
        self._handlers = handlers
        self._postponed_ids: set[int] = set()
        self._most_depth, self._next_time_check = budget.limits.depth, 0

    @property
    def has_fuel(self) -> bool:
        """Tell whether there is time left for following code step by step."""
        return self.steps < self.fuel

    @property
    def is_deep(self) -> bool:
        """Tell whether one more call could pass the limit on depth."""
        return self.depth > self._most_depth // 2

    @property
    def circumstances(self) -> Circumstances:
        """When the code being folded would run."""
        return Circumstances(self.dormant, self.conditions > 0, self.clicked)

    def fold(self, node: "Node | None", scope: Scope) -> Value:
        """Return a piece of code's value, and record what it does."""
        if node is None:
            return None
        self.steps += 1
        if self.steps > self._next_time_check:
            self.budget.check_time()
            self._next_time_check = self.steps + 256
        if self.depth >= self._most_depth:
            raise self.budget.exceeded("depth")
        self.depth += 1
        try:
            return (self._handlers.get(node.type) or self._handlers["other"])(self, node, scope)
        finally:
            self.depth -= 1

    def perhaps(self, work: Callable[..., Value], *arguments: Value) -> Value:
        """Fold code that may or may not be reached."""
        start, jump = self.memory.now(), None
        self.conditions += 1
        try:
            value = work(*arguments)
        except Jump as caught:
            value, jump = UNKNOWN, (caught.kind, caught.value)
        finally:
            self.conditions -= 1
        self.memory.merge(start)
        if jump:
            self.possible_jumps.append(PossibleJump(*jump, self.memory.now()))
        return value

    def pass_on(self, jump: Jump, first: int) -> None:
        """Let a jump go on outward. If a possible jump may have come before it, it is only possible itself."""
        if len(self.possible_jumps) == first:
            raise jump
        self.possible_jumps.append(PossibleJump(jump.kind, jump.value, self.memory.now()))

    def fold_to_the_end(self, work: Callable[[], Value]) -> None:
        """Fold code that the reader starts, and that no jump leads out of."""
        self.possible_jumps.clear()
        with suppress(Jump):
            work()
        self.land(0, lambda _: True)

    def declare(self, name: str) -> None:
        """Fold `var name` outside any function."""
        if name not in self.globals.variables:
            self.globals.variables[name] = self._when_missing(self.globals.variables, name)

    def land(self, first: int, ends_here: Callable[[PossibleJump], bool]) -> list[PossibleJump]:
        """Return the possible jumps, from the `first` on, that lead to this point. Each may have skipped some code."""
        if len(self.possible_jumps) <= first:
            return []
        jumps = self.possible_jumps[first:]
        if landed := [jump for jump in jumps if ends_here(jump)]:
            self.possible_jumps[first:] = [jump for jump in jumps if not ends_here(jump)]
            self.memory.merge(landed[0].moment, at_any_point=True, older_than=landed[-1].moment)
        return landed

    def postpone(self, skipped: "Node | Closure | None", scope: Scope) -> None:
        """Have code that was passed over folded at the end, unless it is reached before then."""
        if skipped is not None:
            key = (skipped.node if isinstance(skipped, Closure) else skipped).id
            if key not in self._postponed_ids:
                self._postponed_ids.add(key)
                self.postponed.append((skipped, scope, self.trace, self.circumstances))

    def note_result(self, value: Value, node: "Node") -> None:
        """Charge for the work of building a long value, and note a block of repeated data."""
        if isinstance(value, str | Array):
            self.steps += len(value) // (16 if type(value) is Array else 1024)
        elif type(value) is Bulk:
            self.trace.binary_block |= value.binary
            if value.length > self.trace.largest_block:
                self.trace.largest_block, self.trace.block_evidence = value.length, evidence(node.parent or node)

    def _when_missing(self, cells: Cells, name: str) -> Value:
        """Return what a name means if the code that defines it has not run."""
        if cells is self.globals.variables:
            return GLOBAL.child(name) if name in WATCHED or name in READER_OBJECTS or name in LANGUAGE_OBJECTS else None
        return Host("?", name) if name in WATCHED else cells["__proto__"].get(name) if _inherits(cells) else None


def _inherits(cells: Cells) -> bool:
    return type(cells.get("__proto__")) is Cells


def evidence(node: "Node") -> str:
    """Return the start of a piece of code, to show in a finding."""
    return (node.text or b"")[:_EVIDENCE_LENGTH].decode("utf-8", "ignore")
