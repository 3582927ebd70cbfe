"""Folding expressions."""

from functools import reduce
from typing import TYPE_CHECKING

from pdfvet.javascript import calls, members, operators, syntax
from pdfvet.javascript.machine import Closure, Handler, Machine, Scope, parts_of
from pdfvet.javascript.syntax import text_of
from pdfvet.javascript.values import UNKNOWN, Pattern, Value, to_text, truth, unknown_from

if TYPE_CHECKING:
    from tree_sitter import Node

_MEMBERS = ("member_expression", "subscript_expression")
_REDIRECTS = ("call", "apply", "bind")


def name_of(node: "Node | None") -> str:
    return syntax.unescape(text_of(node)) if node else ""


def _identifier(machine: Machine, node: "Node", scope: Scope) -> Value:
    name = name_of(node)
    variables = scope.holder(name)
    return variables[name] if name in variables else members.get(machine, scope.host, name)


def _member_parts(machine: Machine, node: "Node", scope: Scope) -> tuple[Value, Value]:
    receiver = machine.fold(node.child_by_field_name("object"), scope)
    if node.type == "member_expression":
        return receiver, name_of(node.child_by_field_name("property"))
    return receiver, machine.fold(node.child_by_field_name("index"), scope)


def _member(machine: Machine, node: "Node", scope: Scope) -> Value:
    return members.get(machine, *_member_parts(machine, node, scope))


def _items(machine: Machine, node: "Node | None", scope: Scope) -> list[Value]:
    items: list[Value] = []
    for part in parts_of(node) if node else ():
        if part.type == "spread_element":
            spread = _last(machine, part, scope)
            items += spread if isinstance(spread, list | str) else [unknown_from(spread)]
        else:
            items.append(machine.fold(part, scope))
    return items


def _call(machine: Machine, node: "Node", scope: Scope) -> Value:
    callee, receiver, key = node.child_by_field_name("function"), machine.globals.this, None
    if callee and callee.type in _MEMBERS:
        receiver, key = _member_parts(machine, callee, scope)
        function = members.get(machine, receiver, key)
    else:
        function = machine.fold(callee, scope)
    arguments = _items(machine, node.child_by_field_name("arguments"), scope)
    if isinstance(key, str) and key in _REDIRECTS and type(receiver) is not dict:
        result = calls.redirect(machine, node, scope, receiver, key, arguments)
    else:
        result = calls.call(machine, node, scope, function, arguments, receiver)
    machine.note_result(result, node)
    return result


def _new(machine: Machine, node: "Node", scope: Scope) -> Value:
    function = machine.fold(node.child_by_field_name("constructor"), scope)
    made = {"__proto__": members.get(machine, function, "prototype")} if type(function) is Closure else None
    arguments = _items(machine, node.child_by_field_name("arguments"), scope)
    result = calls.call(machine, node, scope, function, arguments, made)
    machine.note_result(result, node)
    return result if made is None else made


def _binary(machine: Machine, node: "Node", scope: Scope) -> Value:
    chain, first = [], node  # a long run of additions nests to the left
    while first.type == "binary_expression" and (left := first.child_by_field_name("left")):
        chain.append(first)
        first = left
    value = machine.fold(first, scope) if chain else UNKNOWN
    for link in reversed(chain):
        symbol, right = _operator(link), link.child_by_field_name("right")
        if symbol not in ("&&", "||", "??"):
            value = operators.binary(symbol, value, machine.fold(right, scope))
        elif (known := truth(value)) is None:
            value = calls.either(machine, [value, machine.fold(right, scope)])
        elif known == (symbol == "&&"):
            value = machine.fold(right, scope)
        else:
            machine.postpone(right, scope)
    machine.note_result(value, node)
    return value


def _operator(node: "Node") -> str:
    operator = node.child_by_field_name("operator")
    return operator.type if operator else ""


def _unary(machine: Machine, node: "Node", scope: Scope) -> Value:
    return operators.unary(_operator(node), machine.fold(node.child_by_field_name("argument"), scope))


def _ternary(machine: Machine, node: "Node", scope: Scope) -> Value:
    known = truth(machine.fold(node.child_by_field_name("condition"), scope))
    branches = [node.child_by_field_name("consequence"), node.child_by_field_name("alternative")]
    if known is None:
        return calls.either(machine, [machine.fold(branch, scope) for branch in branches])
    machine.postpone(branches[known], scope)
    return machine.fold(branches[not known], scope)


def bind(machine: Machine, target: "Node | None", value: Value, scope: Scope, *, declare: bool = False) -> None:
    if target is None:
        return
    if target.type in _MEMBERS:
        members.put(machine, *_member_parts(machine, target, scope), value)
    elif target.type == "array_pattern":
        for index, part in enumerate(parts_of(target)):
            bind(machine, part, members.get(machine, value, float(index)), scope, declare=declare)
    elif target.type == "object_pattern":
        for part in parts_of(target):
            key = _key(machine, part.child_by_field_name("key") or part, scope)
            inner = part.child_by_field_name("value") or part
            bind(machine, inner, members.get(machine, value, key), scope, declare=declare)
    else:
        name = name_of(target)
        machine.assign(scope.variables if declare else scope.holder(name), name, value)


def _assignment(machine: Machine, node: "Node", scope: Scope) -> Value:
    value = machine.fold(node.child_by_field_name("right"), scope)
    bind(machine, node.child_by_field_name("left"), value, scope)
    return value


def _change(machine: Machine, target: "Node | None", scope: Scope, symbol: str, operand: Value) -> tuple[Value, Value]:
    """Apply an operator in place. The target's parts are folded once, since they may have effects."""
    if target and target.type in _MEMBERS:
        receiver, key = _member_parts(machine, target, scope)
        old = members.get(machine, receiver, key)
        members.put(machine, receiver, key, new := operators.binary(symbol, old, operand))
    else:
        old = machine.fold(target, scope)
        bind(machine, target, new := operators.binary(symbol, old, operand), scope)
    return old, new


def _augmented(machine: Machine, node: "Node", scope: Scope) -> Value:
    operand = machine.fold(node.child_by_field_name("right"), scope)
    _, value = _change(machine, node.child_by_field_name("left"), scope, _operator(node)[:-1], operand)
    machine.note_result(value, node)
    return value


def _update(machine: Machine, node: "Node", scope: Scope) -> Value:
    target = node.child_by_field_name("argument")
    old, new = _change(machine, target, scope, "-", -1.0 if _operator(node) == "++" else 1.0)
    return old if target and target.start_byte == node.start_byte else new


def _key(machine: Machine, node: "Node", scope: Scope) -> str:
    return name_of(node) if node.type.endswith(("identifier", "pattern")) else to_text(machine.fold(node, scope)) or ""


def _object(machine: Machine, node: "Node", scope: Scope) -> Value:
    made = {}
    for part in parts_of(node):
        key = part.child_by_field_name("key") or part.child_by_field_name("name") or part
        made[_key(machine, key, scope)] = machine.fold(part.child_by_field_name("value") or part, scope)
    return made


def closure(machine: Machine, node: "Node", scope: Scope) -> Closure:
    made = Closure(node, scope)
    machine.postpone(made, scope)
    return made


def _template(machine: Machine, node: "Node", scope: Scope) -> Value:
    pieces = (
        _last(machine, part, scope) if part.type == "template_substitution" else syntax.unescape(text_of(part))
        for part in parts_of(node)
    )
    return reduce(operators.add, pieces, "")


def _last(machine: Machine, node: "Node", scope: Scope) -> Value:
    value = None
    for part in parts_of(node):
        value = machine.fold(part, scope)
    return value


def _regex(_machine: Machine, node: "Node", _scope: Scope) -> Value:
    source, _, flags = text_of(node)[1:].rpartition("/")
    return Pattern(source, flags)


def _number(_machine: Machine, node: "Node", _scope: Scope) -> Value:
    return syntax.number(text_of(node))


HANDLERS: dict[str, Handler] = {
    "identifier": _identifier,
    "shorthand_property_identifier": _identifier,
    "this": lambda _machine, _node, scope: scope.this,
    "string": lambda _machine, node, _scope: syntax.unescape(text_of(node)[1:-1]),
    "number": _number,
    "true": lambda *_: True,
    "false": lambda *_: False,
    "null": lambda *_: None,
    "undefined": lambda *_: None,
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
    "augmented_assignment_expression": _augmented,
    "update_expression": _update,
    **dict.fromkeys(_MEMBERS, _member),
    **dict.fromkeys(("function_expression", "arrow_function", "generator_function", "method_definition"), closure),
    **dict.fromkeys(
        ("parenthesized_expression", "sequence_expression", "computed_property_name", "expression_statement"), _last
    ),
}
