"""Folding statements. Every branch is visited, whether or not the script would take it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pdfvet.javascript import operators
from pdfvet.javascript.expressions import bind, closure, name_of
from pdfvet.javascript.machine import Handler, Jump, Machine, Scope, parts_of
from pdfvet.javascript.syntax import text_of
from pdfvet.javascript.trace import MANY_BLOCKS
from pdfvet.javascript.values import (
    HIDDEN,
    UNKNOWN,
    Bulk,
    Host,
    Unknown,
    Value,
    is_binary,
    is_decoded,
    truth,
    unknown_from,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_DECLARATIONS = ("function_declaration", "generator_function_declaration")
_FEW_ROUNDS, _MOST_ROUNDS = 40, 20_000
_SHORT_LOOP = 2000  # bytes
_SPRAY_BLOCK = float(1 << 16)


def _block(machine: Machine, node: "Node", scope: Scope) -> Value:
    statements, value = parts_of(node), None
    for statement in statements:
        if statement.type in _DECLARATIONS:
            _function(machine, statement, scope)
    for index, statement in enumerate(statements):
        if statement.type not in _DECLARATIONS:
            try:
                value = _statement(machine, statement, scope)
            except Jump:
                for skipped in statements[index + 1 :]:
                    machine.postpone(skipped, scope)
                raise
    return value if node.type == "program" else None


def _statement(machine: Machine, node: "Node | None", scope: Scope) -> Value:
    if node:
        machine.visited.add(node.id)
    return machine.fold(node, scope)


def _function(machine: Machine, node: "Node", scope: Scope) -> None:
    scope.variables[name_of(node.child_by_field_name("name"))] = closure(machine, node, scope)


def _declarator(machine: Machine, node: "Node", scope: Scope) -> None:
    target, value = node.child_by_field_name("name"), node.child_by_field_name("value")
    if value:
        bind(machine, target, machine.fold(value, scope), scope, declare=True)
    elif scope.parent:  # a bare `var app` at the top leaves the reader's own in place
        scope.variables.setdefault(name_of(target), None)


@contextmanager
def _uncertain(machine: Machine) -> Iterator[None]:
    """After code that may not run, a variable keeps the value of most concern that it could have."""
    with machine.recording() as overwritten:
        yield
    for variables, name, old in overwritten:
        if machine.concern(old) > machine.concern(variables[name]):
            variables[name] = old


def _if(machine: Machine, node: "Node", scope: Scope) -> None:
    link: Node | None = node
    undecided = []
    while link and link.type == "if_statement":  # a run of else-ifs nests to the right
        known = truth(machine.fold(link.child_by_field_name("condition"), scope))
        taken, otherwise = link.child_by_field_name("consequence"), link.child_by_field_name("alternative")
        link = next(iter(parts_of(otherwise)), None) if otherwise else None
        if known:
            machine.postpone(link, scope)
            link = taken
            break
        if known is None:
            undecided.append(taken)
        else:
            machine.postpone(taken, scope)
    if not undecided:
        _statement(machine, link, scope)
        return
    machine.conditions += 1
    with _uncertain(machine):
        for branch in (*undecided, link):
            machine.fold_perhaps(branch, scope)
    machine.conditions -= 1


def _alternatives(machine: Machine, node: "Node", scope: Scope) -> None:
    """Fold a switch's cases, or a try's clauses."""
    jumps = len(machine.possible_jumps)
    with _uncertain(machine):
        for part in parts_of(node):
            machine.fold_perhaps(part, scope)
    if node.type == "switch_body":
        machine.possible_jumps[jumps:] = [jump for jump in machine.possible_jumps[jumps:] if jump.kind != "break"]


def _catch(machine: Machine, node: "Node", scope: Scope) -> None:
    thrown = [jump.value for jump in machine.possible_jumps[-4:] if jump.kind == "throw"]
    bind(machine, node.child_by_field_name("parameter"), (thrown or [UNKNOWN])[-1], scope, declare=True)
    machine.fold(node.child_by_field_name("body"), scope)


def _loop(machine: Machine, node: "Node", scope: Scope) -> None:
    condition, step = node.child_by_field_name("condition"), node.child_by_field_name("increment")
    machine.fold(node.child_by_field_name("initializer"), scope)

    def rounds() -> Iterator[bool | None]:
        if node.type == "do_statement":
            yield True
        while True:
            endless = condition is None or condition.type == "empty_statement"
            if (known := endless or truth(machine.fold(condition, scope))) is False:
                return
            yield known
            machine.fold(step, scope)

    _unroll(machine, node, scope, rounds())


def _for_in(machine: Machine, node: "Node", scope: Scope) -> None:
    target, collection = node.child_by_field_name("left"), machine.fold(node.child_by_field_name("right"), scope)
    operator = node.child_by_field_name("operator")

    def rounds() -> Iterator[bool | None]:
        if not isinstance(collection, list | dict | str):
            bind(machine, target, unknown_from(collection), scope)
            yield None
            return
        by_key = isinstance(collection, dict) or (operator is not None and operator.type == "in")
        keys = collection if isinstance(collection, dict) else map(str, range(len(collection)))
        for item in list(keys if by_key else collection):
            bind(machine, target, item, scope)
            yield True

    _unroll(machine, node, scope, rounds())


def _unroll(machine: Machine, node: "Node", scope: Scope, rounds: Iterator[bool | None]) -> None:
    """Go round while the loop is pure and its end is known. Otherwise go round once more, and forget its results."""
    body, jumps, host_calls = node.child_by_field_name("body"), len(machine.possible_jumps), machine.host_calls
    blocks = machine.trace.blocks_kept
    machine.postpone(body, scope)
    for done, known in enumerate(rounds):
        decided = known and all(jump.kind == "continue" for jump in machine.possible_jumps[jumps:][-4:])
        pure = machine.host_calls == host_calls or done < 4
        pure &= done < (_MOST_ROUNDS if machine.may_unpack else _FEW_ROUNDS)
        if not (decided and pure and machine.has_fuel and machine.trace.blocks_kept < blocks + MANY_BLOCKS):
            _last_round(machine, node, scope)
            break
        try:
            _statement(machine, body, scope)
        except Jump as jump:
            if jump.kind == "break":
                break
            if jump.kind != "continue":
                raise
    machine.possible_jumps[jumps:] = [jump for jump in machine.possible_jumps[jumps:] if jump.kind == "return"][:8]


def _last_round(machine: Machine, node: "Node", scope: Scope) -> None:
    body, blocks = node.child_by_field_name("body"), machine.trace.blocks_kept
    if body:
        machine.visited.add(body.id)
    with machine.recording() as overwritten:
        machine.fold_perhaps(body, scope)
        machine.fold(node.child_by_field_name("increment"), scope)
    if machine.trace.blocks_kept > blocks:
        machine.trace.blocks_kept += MANY_BLOCKS
    for variables, name, old in overwritten:
        value = variables[name]
        if body and _doubles(name, old, value, node):
            variables[name] = Bulk(_SPRAY_BLOCK, is_binary(old) or old == HIDDEN)
            machine.note_result(variables[name], body)
        elif type(value) is not Bulk and machine.concern(value) < 2 and not isinstance(value, list | dict):
            variables[name] = HIDDEN if is_decoded(value) else UNKNOWN


def _doubles(name: str, old: Value, new: Value, loop: "Node") -> bool:
    """Tell whether a loop with no known end keeps adding a text to itself."""
    if isinstance(old, str):
        return bool(old) and isinstance(new, str | Bulk) and new == operators.add(old, old)
    if type(old) not in (Unknown, Host) or loop.end_byte - loop.start_byte > _SHORT_LOOP:
        return False
    compact = "".join(text_of(loop).split())
    return f"{name}.length" in compact and bool(re.search(rf"\b({re.escape(name)})(\+=|=\1\+)\1\b", compact))


def _with(machine: Machine, node: "Node", scope: Scope) -> None:
    subject = machine.fold(node.child_by_field_name("object"), scope)
    if type(subject) is dict:
        scope = scope.child(subject)
    elif type(subject) is Host:
        scope = Scope(scope.variables, scope.parent, scope.this, subject)
    machine.fold(node.child_by_field_name("body"), scope)


def _jump(machine: Machine, node: "Node", scope: Scope) -> None:
    kind, parts = node.type.removesuffix("_statement"), parts_of(node)
    raise Jump(kind, machine.fold(parts[0], scope) if parts and kind in ("return", "throw") else None)


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("program", "statement_block", "switch_case", "switch_default", "ERROR"), _block),
    **dict.fromkeys(_DECLARATIONS, _function),
    "variable_declarator": _declarator,
    "if_statement": _if,
    **dict.fromkeys(("switch_body", "try_statement"), _alternatives),
    "catch_clause": _catch,
    **dict.fromkeys(("for_statement", "while_statement", "do_statement"), _loop),
    "for_in_statement": _for_in,
    "with_statement": _with,
    **dict.fromkeys(("return_statement", "break_statement", "continue_statement", "throw_statement"), _jump),
}
