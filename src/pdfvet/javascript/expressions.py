"""Folding expressions."""

from functools import reduce
from typing import TYPE_CHECKING

from pdfvet.javascript import calls, escapes, members, operators, reader_calls, syntax, variables
from pdfvet.javascript.choices import either
from pdfvet.javascript.conversions import truth
from pdfvet.javascript.machine import Handler, Machine
from pdfvet.javascript.syntax import name_of, parts_of, text_of
from pdfvet.javascript.values import (
    GLOBAL,
    HOLE,
    NULL,
    UNKNOWN,
    UNTRACKED,
    Array,
    Cells,
    Closure,
    Host,
    Pattern,
    Scope,
    Unknown,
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


def _items(machine: Machine, node: "Node | None", scope: Scope) -> Array:
    items, is_gap = Array(), True
    for part in node.children if node else ():
        if (kind := part.type) == ",":
            items += [None] if is_gap else []
            is_gap = True
        elif kind == "spread_element":
            items += (more := variables.spread(machine, _last(machine, part, scope)))
            items.vague, is_gap = items.vague or more.vague, False
        elif part.is_named and kind != "comment":
            items.append(machine.fold(part, scope))
            is_gap = False
    return items


def _arguments(machine: Machine, call: "Node", scope: Scope) -> Array:
    listed = call.child_by_field_name("arguments")
    if listed is None or listed.type != "template_string":
        return _items(machine, listed, scope)
    texts, values = Array([""]), []
    for part in parts_of(listed):
        if part.type == "template_substitution":
            values.append(_last(machine, part, scope))
            texts.append("")
        else:
            texts[-1] += syntax.unescape(text_of(part))
    texts.named["raw"] = UNTRACKED
    return Array([texts, *values])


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
        arguments = machine.perhaps(_arguments, machine, node, scope)
    else:
        arguments = _arguments(machine, node, scope)
    machine.site = node
    if type(function) is Host and function == _EVAL and key is None and arguments and not arguments.vague:
        is_direct = callee is not None and callee.text == b"eval"
        result = reader_calls.run(machine, arguments[0], scope if is_direct else machine.globals, strict=True)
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
    arguments = _arguments(machine, node, scope)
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
        members.delete(machine, *member_parts(machine, operand, scope))
    elif operand and operand.type == "identifier":
        members.delete(machine, GLOBAL, name_of(operand))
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
        members.put(machine, *place, value)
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
        members.put(machine, *place, new)
    else:
        bind(machine, target, new, scope)
    machine.note_result(new, node)
    return old if right is None and target and target.start_byte == node.start_byte else new


def _object(machine: Machine, node: "Node", scope: Scope) -> Value:
    made, accessors = Cells(), []
    for part in parts_of(node):
        if part.type == "spread_element":
            escapes.release(machine, _last(machine, part, scope))
            members.put(machine, made, UNKNOWN, UNTRACKED)
            continue
        key = part.child_by_field_name("key") or part.child_by_field_name("name") or part
        name = variables.key_of(machine, key, scope)
        value = machine.fold(part.child_by_field_name("value") or part, scope)
        is_accessor = part.type == "method_definition" and part.children[0].type in ("get", "set")
        if is_accessor or type(name) is Host:  # or its name is a symbol, such as the one for an iterator
            accessors.append(value)
        else:
            members.put(machine, made, name, value)
    if accessors:  # what is assigned to a setter is handed to it
        escapes.release(machine, made)
    for function in accessors:
        escapes.release_functions(machine, function, either([made, UNTRACKED]))
    return made


def closure(machine: Machine, node: "Node", scope: Scope) -> Closure:
    """Return a function as a value."""
    name = node.child_by_field_name("name") if node.type in ("function_expression", "generator_function") else None
    made = Closure(node, scope.block() if name else scope)
    if name:
        made.scope.variables[name_of(name)] = made
    machine.postpone(made, scope)
    return made


def _template(machine: Machine, node: "Node", scope: Scope) -> Value:
    pieces = (
        _last(machine, part, scope) if part.type == "template_substitution" else _text(machine, text_of(part))
        for part in parts_of(node)
    )
    return reduce(operators.add, pieces, "")


def _text(machine: Machine, written: str) -> Value:
    machine.literals.add(text := syntax.unescape(written))
    return Unknown(0, text) if HOLE in text else text


def _last(machine: Machine, node: "Node", scope: Scope) -> Value:
    value = None
    for part in parts_of(node):
        value = machine.fold(part, scope)
    return value


def _regex(_machine: Machine, node: "Node", _scope: Scope) -> Value:
    source, _, flags = text_of(node)[1:].rpartition("/")
    return Pattern(source, flags)


def _number(_machine: Machine, node: "Node", _scope: Scope) -> Value:
    number = syntax.number(text_of(node))
    return UNTRACKED if number is None else number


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
    "string": lambda machine, node, _scope: _text(machine, text_of(node)[1:-1]),
    "number": _number,
    "true": lambda *_: True,
    "false": lambda *_: False,
    "null": lambda *_: NULL,
    "undefined": lambda machine, _node, scope: variables.read(machine, "undefined", scope),
    "regex": _regex,
    "template_string": _template,
    "array": _items,
    "object": _object,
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
    **dict.fromkeys(("function_expression", "arrow_function", "generator_function", "method_definition"), closure),
    **dict.fromkeys(
        ("parenthesized_expression", "sequence_expression", "computed_property_name", "expression_statement"), _last
    ),
}
