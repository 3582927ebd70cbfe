"""Folding literals: texts, numbers, lists, objects and functions."""

from functools import reduce
from typing import TYPE_CHECKING

from pdfvet.javascript import escapes, operators, stores, syntax, variables
from pdfvet.javascript.choices import either
from pdfvet.javascript.conversions import outline
from pdfvet.javascript.machine import Handler, Machine
from pdfvet.javascript.syntax import name_of, parts_of, text_of
from pdfvet.javascript.values import (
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
    options,
)

if TYPE_CHECKING:
    from tree_sitter import Node


def _items(machine: Machine, node: "Node | None", scope: Scope) -> Array:
    items, is_gap = Array(), True
    for part in node.children if node else ():
        if (kind := part.type) == ",":
            items += [None] if is_gap else []
            is_gap = True
        elif kind == "spread_element":
            items += (more := variables.spread(machine, last_value(machine, part, scope)))
            items.vague, is_gap = items.vague or more.vague, False
        elif part.is_named and kind != "comment":
            items.append(machine.fold(part, scope))
            is_gap = False
    return items


def arguments_of(machine: Machine, call: "Node", scope: Scope) -> Array:
    """Return the arguments of a call, or of a tagged template."""
    listed = call.child_by_field_name("arguments")
    if listed is None or listed.type != "template_string":
        return _items(machine, listed, scope)
    texts, values = Array([""]), []
    for part in parts_of(listed):
        if part.type == "template_substitution":
            values.append(last_value(machine, part, scope))
            texts.append("")
        else:
            texts[-1] += syntax.unescape(text_of(part))
    texts.named["raw"] = UNTRACKED
    return Array([texts, *values])


def _object(machine: Machine, node: "Node", scope: Scope) -> Value:
    made, accessors = Cells(), []
    for part in parts_of(node):
        if part.type == "spread_element":
            escapes.release(machine, last_value(machine, part, scope))
            stores.put(machine, made, UNKNOWN, UNTRACKED)
            continue
        key = part.child_by_field_name("key") or part.child_by_field_name("name") or part
        name = variables.key_of(machine, key, scope)
        value = machine.fold(part.child_by_field_name("value") or part, scope)
        # A getter or a setter is called without being named. So is a method whose name is a symbol.
        is_accessor = part.type == "method_definition" and part.children[0].type in ("get", "set")
        if is_accessor or any(type(option) is Host for option in options(name)):
            accessors.append(value)
            made[outline(name)] = UNTRACKED
        else:
            stores.put(machine, made, name, value)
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
        last_value(machine, part, scope) if part.type == "template_substitution" else _text(machine, text_of(part))
        for part in parts_of(node)
    )
    return reduce(operators.add, pieces, "")


def _text(machine: Machine, written: str) -> Value:
    machine.literals.add(text := syntax.unescape(written))
    return Unknown(0, text) if HOLE in text else text


def last_value(machine: Machine, node: "Node", scope: Scope) -> Value:
    """Fold the parts of a node, and return the value of the last."""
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


HANDLERS: dict[str, Handler] = {
    "string": lambda machine, node, _scope: _text(machine, text_of(node)[1:-1]),
    "number": _number,
    "true": lambda *_: True,
    "false": lambda *_: False,
    "null": lambda *_: NULL,
    "regex": _regex,
    "template_string": _template,
    "array": _items,
    "object": _object,
    **dict.fromkeys(("function_expression", "arrow_function", "generator_function", "method_definition"), closure),
}
