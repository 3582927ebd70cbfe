"""Reading, setting and destructuring variables."""

import re
from typing import TYPE_CHECKING

from pdfvet.javascript import escapes, members, stores
from pdfvet.javascript.choices import either
from pdfvet.javascript.conversions import outline
from pdfvet.javascript.known_calls import READER_OBJECTS, WATCHED
from pdfvet.javascript.machine import Machine
from pdfvet.javascript.syntax import bound_names, declared_names, name_of, parts_of, text_of
from pdfvet.javascript.values import (
    GLOBAL,
    HOLE,
    LOST,
    LOST_KEY,
    UNKNOWN,
    UNTRACKED,
    Array,
    Cells,
    Host,
    Scope,
    Unknown,
    Value,
    options,
)

if TYPE_CHECKING:
    from tree_sitter import Node

MEMBERS = ("member_expression", "subscript_expression")
_ARGUMENTS = re.compile(r"\barguments\b(\s*+\.\s*+(?:length|callee))?")
_CONSTANTS = {"undefined": None, "NaN": float("nan"), "Infinity": float("inf")}


def read(machine: Machine, name: str, scope: Scope) -> Value:
    """Return a variable's value."""
    if HOLE in name:  # in text with holes that is run
        return members.get(machine, GLOBAL, Unknown(0, name)) if name.strip(HOLE) else UNKNOWN
    while scope.parent is not None:
        if name in scope.variables:
            return scope.variables[name]
        if scope.subject is not None:
            return _read_within(machine, name, scope.subject, scope.parent)
        scope = scope.parent
    return _CONSTANTS[name] if name in _CONSTANTS else members.get(machine, GLOBAL, name)


def _read_within(machine: Machine, name: str, subject: Value, outer: Scope) -> Value:
    if _surely_has(subject, name):
        return members.get(machine, subject, name)
    outside = read(machine, name, outer)
    is_defined = type(outside) is not Host or outside.path != name
    inside = [
        value
        for value in options(members.get(machine, subject, name))
        if not (is_defined and type(value) is Host and value.name not in WATCHED and not value.marks)
    ]
    return either([outside, *inside])


def _surely_has(subject: Value, name: str) -> bool:
    return type(subject) is Cells and name in subject and None not in options(subject[name])


def assign(machine: Machine, name: str, value: Value, scope: Scope) -> None:
    """Set a variable where it is declared, or else a global one."""
    if not name.strip(HOLE):
        return
    while scope.parent is not None and name not in scope.variables:
        if scope.subject is not None:
            machine.perhaps(stores.put, machine, scope.subject, name, value)
            machine.perhaps(assign, machine, name, value, scope.parent)
            return
        scope = scope.parent
    machine.memory.write(scope.variables, name, value)
    if scope.variables.escaped:
        escapes.release(machine, value)


def hoist(machine: Machine, body: "Node", scope: Scope) -> None:
    """Declare the variables of a function's body, or of text that is run in a function."""
    while scope.is_block and scope.parent:
        scope = scope.parent
    if scope.parent:  # a `var app` at the top leaves the reader's own in place
        if (names := machine.declared.get(body.id)) is None:
            names = machine.declared[body.id] = declared_names(body)
        for name in names:
            scope.variables.setdefault(name, None)


def parameters(machine: Machine, function: "Node", listed: "Node | None") -> tuple[list[str], bool, int]:
    """Return a function's parameters, whether all are plain names, and whether it uses `arguments`: 2 for its items."""
    if (found := machine.parameters.get(function.id)) is None:
        is_simple = not listed or all(part.type == "identifier" for part in parts_of(listed))
        uses = _ARGUMENTS.findall(text_of(function))
        found = machine.parameters[function.id] = (bound_names(listed), is_simple, bool(uses) + ("" in uses))
    return found


def implied_this(scope: Scope) -> Value:
    """Return what `this` may be in a function that is called by its bare name."""
    subjects = []
    while scope.parent is not None:
        subjects += [] if scope.subject is None else [scope.subject]
        scope = scope.parent
    return either([GLOBAL, *subjects]) if subjects else GLOBAL


def member_parts(machine: Machine, node: "Node", scope: Scope) -> tuple[Value, Value]:
    """Return the object and the key of `a.b` or `a[b]`."""
    receiver = machine.fold(node.child_by_field_name("object"), scope)
    if (index := node.child_by_field_name("index")) is None:
        name = name_of(node.child_by_field_name("property"))
        return receiver, Unknown(0, name) if HOLE in name else name
    may_be_skipped = machine.has_optional_chains and b"?." in (node.text or b"")
    key = machine.perhaps(machine.fold, index, scope) if may_be_skipped else machine.fold(index, scope)
    if index.type not in ("string", "number") and not (machine.order_matters or machine.is_large):
        machine.order_matters = any(map(_may_offer_calls, options(receiver)))
    return receiver, key


def _may_offer_calls(value: Value) -> bool:
    if type(value) is Host:
        return value.name in READER_OBJECTS or not (value.owner or value.name.endswith(")"))
    return bool(value == UNTRACKED)


def key_of(machine: Machine, node: "Node", scope: Scope) -> Value:
    """Return the key of a property in an object or a pattern."""
    return name_of(node) if node.type.endswith(("identifier", "pattern")) else machine.fold(node, scope)


def bind(machine: Machine, target: "Node | None", value: Value, scope: Scope) -> None:
    """Assign to a variable, a member or a pattern."""
    if target is None:
        return
    kind = target.type
    if kind in ("identifier", "shorthand_property_identifier_pattern", "undefined"):
        assign(machine, name_of(target), value, scope)
    elif kind in MEMBERS:
        stores.put(machine, *member_parts(machine, target, scope), value)
    elif kind in ("assignment_pattern", "object_assignment_pattern"):
        bind(machine, target.child_by_field_name("left"), _or_default(machine, target, value, scope), scope)
    elif kind == "array_pattern":
        bind_all(machine, target, spread(machine, value), scope)
    elif kind == "object_pattern":
        for part in parts_of(target):
            key = part.child_by_field_name("key") or part.child_by_field_name("left") or part
            machine.order_matters |= key.type == "computed_property_name"
            if part.type == "rest_pattern":
                escapes.release(machine, value)
            inner = (
                UNTRACKED if part.type == "rest_pattern" else members.get(machine, value, key_of(machine, key, scope))
            )
            bind(machine, part.child_by_field_name("value") or part, inner, scope)
    else:  # in brackets, or the rest of a pattern
        for part in parts_of(target):
            bind(machine, part, value, scope)


def _or_default(machine: Machine, pattern: "Node", value: Value, scope: Scope) -> Value:
    default = pattern.child_by_field_name("right")
    if value is None:
        return machine.fold(default, scope)
    if any(option is None or type(option) in (Unknown, Host) for option in options(value)):
        return either([value, machine.perhaps(machine.fold, default, scope)])
    return value


def bind_all(machine: Machine, pattern: "Node", items: Array, scope: Scope) -> None:
    """Assign a list of values to an array pattern, or to a function's parameters."""
    index = 0
    for part in pattern.children:
        if part.type == ",":
            index += 1
        elif part.type == "rest_pattern":
            bind(machine, part, Array(items if items.vague else items[index:], vague=items.vague), scope)
        elif part.is_named and not part.is_extra:
            bind(machine, part, members.get(machine, items, float(index)), scope)


def spread(machine: Machine, value: Value) -> Array:
    """Return the values that iterating over a value gives."""
    if type(value) is Array and not (value.named.escaped or value.named.wild):
        machine.steps += len(value) // 16
        return Array(value, vague=value.vague)
    if isinstance(value, str) and value.isascii():
        return Array(map(type(value), value))
    if any(type(option) is Cells for option in options(value)):  # it brings its own iterator
        escapes.release(machine, value)
    return Array([members.get(machine, value, UNKNOWN)], vague=True)


def keys_of(value: Value) -> Array:
    """Return the keys that `for ... in` gives."""
    cells = value.named if type(value) is Array else value
    if type(cells) is Cells and not (cells.escaped or cells.wild or "__proto__" in cells):
        indexes = [str(index) for index in range(len(value))] if type(value) is Array else []
        if type(value) is Array and value.vague:
            return Array([UNKNOWN, *cells], vague=True)
        # Keys that are numbers come first, and a property that holds undefined may have been deleted.
        present = [*(value if type(value) is Array else ()), *cells.values()]
        is_exact = all(None not in options(item) for item in present) and not any(map(str.isdigit, cells))
        return Array([*indexes, *cells], vague=not is_exact)
    if isinstance(value, str):
        return Array(map(str, range(len(value))))
    found: list[Value] = []
    for option in options(value):
        holder = option.named if type(option) is Array else option
        if type(holder) is Cells and not (holder.escaped or "__proto__" in holder):
            found += [Unknown(LOST * key.endswith(LOST_KEY), key) if HOLE in key else key for key in holder] + [UNKNOWN]
        else:
            found.append(UNKNOWN if outline(option) != HOLE and type(option) is not Cells else UNTRACKED)
    return Array(found, vague=True)
