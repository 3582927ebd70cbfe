"""Folding expressions."""

from typing import TYPE_CHECKING

from pdfvet.javascript import calls, escapes, members, operators, reader_calls, stores, variables
from pdfvet.javascript.choices import either
from pdfvet.javascript.conversions import truth
from pdfvet.javascript.literals import arguments_of, last_value
from pdfvet.javascript.machine import Handler, Machine
from pdfvet.javascript.syntax import name_of, parts_of
from pdfvet.javascript.values import (
    GLOBAL,
    NULL,
    UNKNOWN,
    UNTRACKED,
    Cells,
    Closure,
    Host,
    Scope,
    Value,
    is_primitive,
    options,
)
from pdfvet.javascript.variables import MEMBERS, bind, member_parts

if TYPE_CHECKING:
    from tree_sitter import Node

_LOGICAL = ("&&", "||", "??")
_REFLECT = GLOBAL.child("Reflect")
_EVAL = GLOBAL.child("eval")


def _identifier(machine: Machine, node: "Node", scope: Scope) -> Value:
    return variables.read(machine, name_of(node), scope)


def _member(machine: Machine, node: "Node", scope: Scope) -> Value:
    return members.get(machine, *member_parts(machine, node, scope))


def _call(machine: Machine, node: "Node", scope: Scope) -> Value:
    callee, receiver, key = node.child_by_field_name("function"), GLOBAL, None
    while callee and callee.type == "parenthesized_expression" and len(inner := parts_of(callee)) == 1:
        callee = inner[0]
    if callee and callee.type in MEMBERS:
        receiver, key = member_parts(machine, callee, scope)
        function = members.get(machine, receiver, key)
    else:
        function, receiver = machine.fold(callee, scope), variables.implied_this(scope)
    if machine.has_optional_chains and b"?." in (node.text or b""):  # which may skip the arguments
        arguments = machine.perhaps(arguments_of, machine, node, scope)
    else:
        arguments = arguments_of(machine, node, scope)
    machine.site = node
    if callee and key is None and callee.text == b"eval" and _EVAL in options(function) and not arguments.vague:
        result = reader_calls.run(machine, arguments[0] if arguments else None, scope, strict=True)
        if function != _EVAL:  # or the name has been given to something else
            others = either(option for option in options(function) if type(option) is not Host)
            result = either([result, machine.perhaps(calls.call, machine, others, arguments) if others else None])
    elif isinstance(key, str) and key in calls.REDIRECTS and not _has_own(receiver, key):
        result = calls.redirect(machine, receiver, key, arguments)
    else:
        result = calls.call(machine, function, arguments, receiver)
    machine.note_result(result, node)
    return result


def _has_own(value: Value, key: str) -> bool:
    return any(
        type(item) is Cells or item == _REFLECT or (type(item) is Closure and key in item.named)
        for item in options(value)
    )


def _new(machine: Machine, node: "Node", scope: Scope) -> Value:
    function = machine.fold(node.child_by_field_name("constructor"), scope)
    arguments = arguments_of(machine, node, scope)
    machine.site = node
    result = calls.construct(machine, function, arguments)
    machine.note_result(result, node)
    return result


def decide(machine: Machine, value: Value) -> bool | None:
    """Tell whether a condition holds, if that is known and will stay so."""
    return None if machine.out_of_order else truth(value)


def _binary(machine: Machine, node: "Node", scope: Scope) -> Value:
    chain, first = [], node  # a long run of additions nests to the left
    while first.type == "binary_expression" and (left := first.child_by_field_name("left")):
        chain.append(first)
        first = left
    value = machine.fold(first, scope) if chain else UNTRACKED
    for link in reversed(chain):
        symbol, right = _operator(link), link.child_by_field_name("right")
        if symbol in _LOGICAL:
            value = _logical(machine, symbol, value, right, scope)
        else:
            value = operators.binary(symbol, value, machine.fold(right, scope))
    machine.note_result(value, node)
    return value


def _logical(machine: Machine, symbol: str, left: Value, right: "Node | None", scope: Scope) -> Value:
    stops = [_stops_at(symbol, option) for option in options(left)]
    if all(stop is False for stop in stops):
        return machine.fold(right, scope)
    if all(stops) and not machine.out_of_order:
        machine.postpone(right, scope)
        return left
    # An unknown value that stops `&&` is empty, whatever it might have held.
    kept = [
        UNKNOWN if stop is None and symbol == "&&" else option
        for option, stop in zip(options(left), stops, strict=True)
        if stop is not False
    ]
    return either([*kept, machine.perhaps(machine.fold, right, scope)])


def _stops_at(symbol: str, value: Value) -> bool | None:
    known = truth(value)
    if known is None:
        return None
    return value is not None and value is not NULL if symbol == "??" else known == (symbol == "||")


def _operator(node: "Node") -> str:
    operator = node.child_by_field_name("operator")
    return operator.type if operator else ""


def _unary(machine: Machine, node: "Node", scope: Scope) -> Value:
    symbol, operand = _operator(node), node.child_by_field_name("argument")
    if symbol != "delete":
        return operators.unary(symbol, machine.fold(operand, scope))
    while operand and operand.type == "parenthesized_expression" and (inner := parts_of(operand)):
        operand = inner[-1]
    if operand and operand.type in MEMBERS:
        stores.delete(machine, *member_parts(machine, operand, scope))
    elif operand and operand.type == "identifier":
        stores.delete(machine, GLOBAL, name_of(operand))
    else:
        machine.fold(operand, scope)
    return UNKNOWN


def _ternary(machine: Machine, node: "Node", scope: Scope) -> Value:
    known = decide(machine, machine.fold(node.child_by_field_name("condition"), scope))
    branches = [node.child_by_field_name("consequence"), node.child_by_field_name("alternative")]
    if known is None:
        return either([machine.perhaps(machine.fold, branch, scope) for branch in branches])
    machine.postpone(branches[known], scope)
    return machine.fold(branches[not known], scope)


def _assignment(machine: Machine, node: "Node", scope: Scope) -> Value:
    target = node.child_by_field_name("left")
    place = member_parts(machine, target, scope) if target and target.type in MEMBERS else None
    value = machine.fold(node.child_by_field_name("right"), scope)
    if place:
        stores.put(machine, *place, value)
    else:
        bind(machine, target, value, scope)
    return value


def _change(machine: Machine, node: "Node", scope: Scope) -> Value:
    """Apply an operator in place. The target's parts are folded once, since they may have effects."""
    symbol, right = _operator(node), node.child_by_field_name("right")
    target = node.child_by_field_name("left") or node.child_by_field_name("argument")
    place = member_parts(machine, target, scope) if target and target.type in MEMBERS else None
    old = members.get(machine, *place) if place else machine.fold(target, scope)
    if right is None:
        old = operators.unary("+", old)
        new = operators.binary("-", old, -1.0 if symbol == "++" else 1.0)
    elif symbol[:-1] in _LOGICAL:
        new = _logical(machine, symbol[:-1], old, right, scope)
    else:
        new = operators.binary(symbol[:-1], old, machine.fold(right, scope))
    if place:
        stores.put(machine, *place, new)
    else:
        bind(machine, target, new, scope)
    machine.note_result(new, node)
    return old if right is None and target and target.start_byte == node.start_byte else new


def unfollowed(machine: Machine, node: "Node", scope: Scope) -> Value:
    """Fold syntax that has no handler, such as a class or `yield`. All that its parts give escapes."""
    for part in parts_of(node):
        if not is_primitive(value := machine.perhaps(machine.fold, part, scope)):
            escapes.release(machine, value)
    return UNTRACKED


HANDLERS: dict[str, Handler] = {
    "identifier": _identifier,
    "shorthand_property_identifier": _identifier,
    "this": lambda _machine, _node, scope: scope.this,
    "undefined": lambda machine, _node, scope: variables.read(machine, "undefined", scope),
    "call_expression": _call,
    "new_expression": _new,
    "binary_expression": _binary,
    "unary_expression": _unary,
    "ternary_expression": _ternary,
    "assignment_expression": _assignment,
    "augmented_assignment_expression": _change,
    "update_expression": _change,
    "other": unfollowed,
    **dict.fromkeys(MEMBERS, _member),
    **dict.fromkeys(
        ("parenthesized_expression", "sequence_expression", "computed_property_name", "expression_statement"),
        last_value,
    ),
}
