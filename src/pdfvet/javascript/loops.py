"""Folding loops: round by round while the end is known, and then until another round would add nothing."""

import itertools
import re
from typing import TYPE_CHECKING

from pdfvet.javascript import members, operators, variables
from pdfvet.javascript.conversions import truth
from pdfvet.javascript.machine import Handler, Jump, Machine, PossibleJump
from pdfvet.javascript.memory import Moment
from pdfvet.javascript.statements import visit
from pdfvet.javascript.syntax import bound_names, name_of, parts_of, text_of
from pdfvet.javascript.trace import MANY_BLOCKS
from pdfvet.javascript.values import HIDDEN, Array, Bulk, Cells, Host, Scope, Unknown, Value, is_binary

if TYPE_CHECKING:
    from tree_sitter import Node

_ROUNDS_WITH_THE_READER = 4
_ROUNDS_OF_GROWTH = 3  # after which a growing text keeps only its start
_SHORT_LOOP = 2000  # bytes
_SPRAY_BLOCK = float(1 << 16)


class _Loop:
    """A `for`, `while` or `do` loop."""

    def __init__(self, machine: Machine, node: "Node", scope: Scope) -> None:
        self.machine, self.node, self.scope = machine, node, scope
        self.body = node.child_by_field_name("body")
        self.labels: list[str | None] = [None]
        parent = node.parent
        while parent and parent.type == "labeled_statement":
            self.labels.append(name_of(parent.child_by_field_name("label")))
            parent = parent.parent
        self.own_variables: list[str] = []  # declared with `let`, and so new in each round
        self.rounds = 0

    def begin(self) -> None:
        initializer = self.node.child_by_field_name("initializer")
        if initializer and initializer.type == "lexical_declaration":
            self.declare(
                [name for part in parts_of(initializer) for name in bound_names(part.child_by_field_name("name"))]
            )
        self.machine.fold(initializer, self.scope)

    def declare(self, names: list[str]) -> None:
        self.scope, self.own_variables = self.scope.block(), names
        self.scope.variables.update(dict.fromkeys(names))

    def goes_on(self, *, exactly: bool) -> bool | None:
        """Prepare the next round, and tell whether there is one."""
        if exactly and self.own_variables and self.scope.parent:
            before, self.scope = self.scope, self.scope.parent.block()
            self.scope.variables.update(before.variables)
        if self.rounds:
            self.machine.fold(self.node.child_by_field_name("increment"), self.scope)
        elif self.node.type == "do_statement":
            return True
        condition = self.node.child_by_field_name("condition")
        return (
            condition is None or condition.type == "empty_statement" or truth(self.machine.fold(condition, self.scope))
        )

    def fold(self) -> None:
        machine, jumps = self.machine, len(self.machine.possible_jumps)
        machine.postpone(self.body, self.scope)
        try:
            if not self.unroll(jumps):
                self.settle()
        except Jump as jump:
            if (jump.kind, jump.value) != ("break", None):
                machine.pass_on(jump, jumps)
        machine.land(jumps, lambda jump: (jump.kind, jump.value) == ("break", None))

    def unroll(self, jumps: int) -> bool:
        """Go round while that is sure to happen and is cheap. Tell whether the loop has ended."""
        machine, host_calls, blocks = self.machine, self.machine.host_calls, self.machine.trace.blocks_kept
        while True:
            if (known := self.goes_on(exactly=True)) is False and not machine.out_of_order:
                return True
            is_cheap = self.rounds < (
                machine.most_rounds if machine.host_calls == host_calls else _ROUNDS_WITH_THE_READER
            )
            is_sure = known and len(machine.possible_jumps) == jumps and not machine.out_of_order
            if not (is_sure and is_cheap and machine.has_fuel and machine.trace.blocks_kept < blocks + MANY_BLOCKS):
                return False
            self.go_round()

    def go_round(self) -> None:
        machine, jumps = self.machine, len(self.machine.possible_jumps)
        self.rounds += 1
        try:
            visit(machine, self.body, self.scope)
        except Jump as jump:
            if not self.is_continued_by(jump):
                machine.pass_on(jump, jumps)
        machine.land(jumps, self.is_continued_by)

    def is_continued_by(self, jump: Jump | PossibleJump) -> bool:
        return jump.kind == "continue" and jump.value in self.labels

    def settle(self) -> None:
        """Go round with ever vaguer values, until they cover any number of rounds."""
        machine, blocks = self.machine, self.machine.trace.blocks_kept
        for done in itertools.count():
            start = machine.memory.now()
            machine.conditions += 1
            try:
                self.go_round()
                self.goes_on(exactly=False)
            except Jump as jump:
                machine.possible_jumps.append(PossibleJump(jump.kind, jump.value, start))
            finally:
                machine.conditions -= 1
            if not done:
                self.note_doubling(start)
            if not machine.memory.widen(start, may_grow=done < _ROUNDS_OF_GROWTH):
                break
        if machine.trace.blocks_kept > blocks:
            machine.trace.blocks_kept += MANY_BLOCKS

    def note_doubling(self, start: Moment) -> None:
        """A loop with no known end that keeps adding a text to itself makes a block."""
        for (cells, name), olds in self.machine.memory.replaced(start).items():
            if isinstance(cells, Cells) and self.body and _doubles(name, olds[0], cells.get(name), self.node):
                cells[name] = Bulk(_SPRAY_BLOCK, is_binary(olds[0]) or olds[0] == HIDDEN)
                self.machine.note_result(cells[name], self.body)


class _LoopOverItems(_Loop):
    """A `for ... in` or `for ... of` loop."""

    any_item: Value = None  # once the rounds are no longer followed one by one

    def begin(self) -> None:
        self.target, word = self.node.child_by_field_name("left"), self.node.child_by_field_name("kind")
        collection = self.machine.fold(self.node.child_by_field_name("right"), self.scope)
        if word and word.type != "var":
            self.declare(bound_names(self.target))
        operator = self.node.child_by_field_name("operator")
        if operator and operator.type == "in":
            self.items = variables.keys_of(collection)
        else:  # an array may change on the way
            self.items = collection if type(collection) is Array else variables.spread(self.machine, collection)

    def goes_on(self, *, exactly: bool) -> bool | None:
        if self.own_variables and exactly and self.scope.parent:
            self.scope = self.scope.parent
            self.declare(self.own_variables)
        if exactly and not (self.items.vague or self.items.named.escaped):
            if self.rounds < len(self.items):
                variables.bind(self.machine, self.target, self.items[self.rounds], self.scope)
            return self.rounds < len(self.items)
        item = members.items_of(self.machine, self.items)
        self.machine.perhaps(variables.bind, self.machine, self.target, item, self.scope)
        self.any_item = item
        return None

    def go_round(self) -> None:
        if self.any_item is not None:
            variables.bind(self.machine, self.target, self.any_item, self.scope)
        super().go_round()

    def settle(self) -> None:
        self.goes_on(exactly=False)
        super().settle()


def _doubles(name: str, old: Value, new: Value, loop: "Node") -> bool:
    if isinstance(old, str):
        return bool(old) and isinstance(new, str | Bulk) and new == operators.add(old, old)
    if type(old) not in (Unknown, Host) or loop.end_byte - loop.start_byte > _SHORT_LOOP:
        return False
    compact = "".join(text_of(loop).split())
    return f"{name}.length" in compact and bool(re.search(rf"\b({re.escape(name)})(\+=|=\1\+)\1\b", compact))


def _loop(machine: Machine, node: "Node", scope: Scope) -> None:
    loop = (_LoopOverItems if node.type == "for_in_statement" else _Loop)(machine, node, scope)
    loop.begin()
    loop.fold()


HANDLERS: dict[str, Handler] = dict.fromkeys(
    ("for_statement", "while_statement", "do_statement", "for_in_statement"), _loop
)
