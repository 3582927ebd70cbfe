"""Folding statements. Every branch is visited, whether or not the script would take it."""

import re
from typing import TYPE_CHECKING

from pdfvet.javascript import escapes, operators, variables
from pdfvet.javascript.choices import either
from pdfvet.javascript.expressions import decide, unfollowed
from pdfvet.javascript.literals import closure
from pdfvet.javascript.machine import Handler, Jump, Machine
from pdfvet.javascript.syntax import FUNCTION_DECLARATIONS, bound_names, name_of, parts_of, text_of
from pdfvet.javascript.values import GLOBAL, UNTRACKED, Cells, Scope, Value, options

if TYPE_CHECKING:
    from tree_sitter import Node

_LEXICAL = ("lexical_declaration", "class_declaration")
_IS_UNDEFINED = re.compile(rb"""\(\s*+typeof[\s(]++(?:this\.)?(\w++)[\s)]*+===?\s*+["']undefined["']\s*+\)""")
_NAME = re.compile(r"[A-Za-z_$][\w$]*+")


def _block(machine: Machine, node: "Node", scope: Scope) -> Value:
    statements = parts_of(node)
    scope = _declare(machine, statements, scope, is_top=node.type == "program" and not scope.parent)
    value = _run(machine, statements, scope)
    return value if node.type == "program" else None


def _declare(machine: Machine, statements: list["Node"], scope: Scope, *, is_top: bool = False) -> Scope:
    """Return a block's scope, with the functions and block-scoped variables that exist from its start."""
    functions, inner = [], scope
    for statement in statements:
        if (kind := statement.type) in FUNCTION_DECLARATIONS:
            functions.append(statement)
        elif kind in _LEXICAL and not is_top:
            inner = scope.block() if inner is scope else inner
            declarators = parts_of(statement) if kind == "lexical_declaration" else [statement]
            names = (name for part in declarators for name in bound_names(part.child_by_field_name("name")))
            inner.variables.update(dict.fromkeys(names))
    for function in functions:
        _function(machine, function, inner)
    return inner


def _run(machine: Machine, statements: list["Node"], scope: Scope) -> Value:
    value = None
    for index, statement in enumerate(statements):
        if (kind := statement.type) not in FUNCTION_DECLARATIONS:
            try:
                result = visit(machine, statement, scope)
            except Jump:
                for skipped in statements[index + 1 :]:
                    machine.postpone(skipped, scope)
                raise
            # What eval gives back is the last statement's value, which is followed only for an expression.
            value = result if kind == "expression_statement" else UNTRACKED if kind.endswith("statement") else value
    return value


def visit(machine: Machine, node: "Node | None", scope: Scope) -> Value:
    """Fold a statement, and note that it needs no other folding."""
    if node:
        machine.visited.add(node.id)
    return machine.fold(node, scope)


def _function(machine: Machine, node: "Node", scope: Scope) -> None:
    variables.assign(machine, name_of(node.child_by_field_name("name")), closure(machine, node, scope), scope)


def _class(machine: Machine, node: "Node", scope: Scope) -> Value:
    variables.assign(machine, name_of(node.child_by_field_name("name")), UNTRACKED, scope)
    return unfollowed(machine, node, scope)


def _field(machine: Machine, node: "Node", scope: Scope) -> Value:
    """Fold a class's field, which gets its value whenever an instance is made."""
    start = machine.memory.now()
    unfollowed(machine, node, Scope(Cells(), scope, UNTRACKED))
    machine.memory.distrust(start)
    return None


def _declaration(machine: Machine, node: "Node", scope: Scope) -> None:
    for declarator in parts_of(node):
        target, value = declarator.child_by_field_name("name"), declarator.child_by_field_name("value")
        if value:
            variables.bind(machine, target, machine.fold(value, scope), scope)
        elif declarator.is_error:
            machine.fold(declarator, scope)
        elif not scope.parent:  # undefined, unless it is the reader's own or another script's
            machine.declare(name_of(target))


def _if(machine: Machine, node: "Node", scope: Scope) -> None:
    link: Node | None = node
    is_undecided = False
    while link and link.type == "if_statement":  # a run of else-ifs nests to the right
        test = link.child_by_field_name("condition")
        value = machine.perhaps(machine.fold, test, scope) if is_undecided else machine.fold(test, scope)
        taken, otherwise = link.child_by_field_name("consequence"), link.child_by_field_name("alternative")
        link = next(iter(parts_of(otherwise)), None) if otherwise else None
        if known := decide(machine, value):
            machine.postpone(link, scope)
            link = taken
            break
        if known is None:
            is_undecided = True
            machine.perhaps(visit, machine, taken, scope)
            _note_guard(machine, test)
        else:
            machine.postpone(taken, scope)
    if link and is_undecided:
        machine.perhaps(visit, machine, link, scope)
    elif link:
        visit(machine, link, scope)


def _note_guard(machine: Machine, test: "Node | None") -> None:
    """After `if (typeof x == "undefined") x = {}`, x is defined either way."""
    if test and (guard := _IS_UNDEFINED.fullmatch(test.text or b"")):
        name, cells = guard[1].decode(), machine.globals.variables
        if any(type(option) is Cells for option in options(cells.get(name))):
            cells[name] = either(option for option in options(cells[name]) if option is not None)


def _switch(machine: Machine, node: "Node", scope: Scope) -> None:
    subject, body = machine.fold(node.child_by_field_name("value"), scope), node.child_by_field_name("body")
    cases = [(part.child_by_field_name("value"), part) for part in (parts_of(body) if body else ())]
    bodies = [[part] if part.is_error else part.children_by_field_name("body") for _, part in cases]
    scope = _declare(machine, [statement for statements in bodies for statement in statements], scope)
    start, is_undecided = next((index for index, (test, _) in enumerate(cases) if test is None), len(cases)), False
    for index, (test, _) in enumerate(cases):
        if test is not None:
            value = machine.perhaps(machine.fold, test, scope) if is_undecided else machine.fold(test, scope)
            known = decide(machine, operators.binary("===", subject, value))
            is_undecided |= known is None
            if known and not is_undecided:
                start = index
                break
    jumps = len(machine.possible_jumps)
    for statements in bodies:
        for statement in () if is_undecided else statements:
            machine.postpone(statement, scope)
    try:
        for statements in bodies if is_undecided else bodies[start:]:
            if is_undecided:
                machine.perhaps(_run, machine, statements, scope)
            else:
                _run(machine, statements, scope)
    except Jump as jump:
        if (jump.kind, jump.value) != ("break", None):
            machine.pass_on(jump, jumps)
    machine.land(jumps, lambda jump: (jump.kind, jump.value) == ("break", None))


def _try(machine: Machine, node: "Node", scope: Scope) -> None:
    """Any step of the body may throw, so every value that a variable had in it may remain."""
    start, jumps = machine.memory.now(), len(machine.possible_jumps)
    machine.conditions -= 1  # the body is reached for sure
    try:
        machine.perhaps(machine.fold, node.child_by_field_name("body"), scope)
    finally:
        machine.conditions += 1
    machine.memory.merge(start, at_any_point=True)
    if handler := node.child_by_field_name("handler"):
        thrown = [jump.value for jump in machine.land(jumps, lambda jump: jump.kind == "throw")]
        inner, parameter = scope.block(), handler.child_by_field_name("parameter")
        inner.variables.update(dict.fromkeys(bound_names(parameter)))
        variables.bind(machine, parameter, either([*thrown, UNTRACKED]), inner)
        machine.perhaps(machine.fold, handler.child_by_field_name("body"), inner)
    if finalizer := node.child_by_field_name("finalizer"):
        machine.memory.merge(start, at_any_point=True)
        machine.fold(finalizer.child_by_field_name("body"), scope)


def _labeled(machine: Machine, node: "Node", scope: Scope) -> None:
    leaves, jumps = ("break", name_of(node.child_by_field_name("label"))), len(machine.possible_jumps)
    try:
        machine.fold(node.child_by_field_name("body"), scope)
    except Jump as jump:
        if (jump.kind, jump.value) != leaves:
            machine.pass_on(jump, jumps)
    machine.land(jumps, lambda jump: (jump.kind, jump.value) == leaves)


def _with(machine: Machine, node: "Node", scope: Scope) -> None:
    subject = machine.fold(node.child_by_field_name("object"), scope)
    inner = scope if subject == GLOBAL and not scope.parent else Scope(Cells(), scope, scope.this, True, subject)
    machine.fold(node.child_by_field_name("body"), inner)


def _jump(machine: Machine, node: "Node", scope: Scope) -> None:
    kind, parts = node.type.removesuffix("_statement"), parts_of(node)
    if kind in ("break", "continue"):
        raise Jump(kind, name_of(parts[0]) if parts else None)
    value = machine.fold(parts[0], scope) if parts else None
    if kind == "throw":
        escapes.note_code(machine, value)
    raise Jump(kind, value)


def _error(machine: Machine, node: "Node", scope: Scope) -> Value:
    """Fold what the parser couldn't place. A reader may understand it, and set any variable that it names."""
    for part in parts_of(node):
        machine.perhaps(machine.fold, part, scope)
    for name in dict.fromkeys(_NAME.findall(text_of(node))):
        if isinstance(old := variables.read(machine, name, scope), str):
            variables.assign(machine, name, either([old, UNTRACKED]), scope)
    return UNTRACKED


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("program", "statement_block"), _block),
    **dict.fromkeys(FUNCTION_DECLARATIONS, _function),
    **dict.fromkeys(("variable_declaration", "lexical_declaration"), _declaration),
    **dict.fromkeys(("return_statement", "break_statement", "continue_statement", "throw_statement"), _jump),
    **dict.fromkeys(("empty_statement", "property_identifier", "comment", "html_comment"), lambda *_: None),
    **dict.fromkeys(("field_definition", "class_static_block"), _field),
    "class_declaration": _class,
    "if_statement": _if,
    "switch_statement": _switch,
    "try_statement": _try,
    "labeled_statement": _labeled,
    "with_statement": _with,
    "ERROR": _error,
}
