"""Folding calls: of the script's own functions, of pure built-ins, and of the reader."""

from functools import partial
from typing import TYPE_CHECKING

from pdfvet.javascript import builtins, host
from pdfvet.javascript.machine import Closure, Jump, Machine, Scope, evidence, parts_of
from pdfvet.javascript.syntax import parse, text_of
from pdfvet.javascript.trace import RUNNERS, SCRIPT_KEYS, UNNAMED, UNNAMED_DECODED, HostCall, Layer
from pdfvet.javascript.values import (
    GLOBAL,
    HIDDEN,
    UNKNOWN,
    Bulk,
    Decoded,
    Host,
    Method,
    Value,
    could_be_packed,
    is_decoded,
    is_known,
    to_text,
    unknown_from,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_WHOLE_VALUE_METHODS = ("replace", "replaceAll", "match", "join", "reverse", "toString")
_MAX_CALLS = 8  # within each other
_ROUTINE_CALLS = 2
_MAX_LAYERS = 200
_READER_OBJECTS: tuple[list[str], ...] = ([], ["app"], ["util"], ["Collab"], ["media"], ["spell"])


def call(
    machine: Machine, site: "Node", scope: Scope, function: Value, arguments: list[Value], this: Value = GLOBAL
) -> Value:
    if type(function) is Method and type(function.function) is not str:
        return call(machine, site, scope, function.function, [*function.bound, *arguments], function.receiver)
    if type(function) is Closure:
        return enter(machine, function, arguments, this)
    if type(function) is Host:
        return _call_host(machine, site, scope, function, arguments)
    if type(function) is Method:
        if function.function in _WHOLE_VALUE_METHODS and isinstance(function.receiver, str | list):
            machine.steps += len(function.receiver) // 4
        if function.function in ("push", "unshift", "fill"):
            machine.trace.blocks_kept += sum(type(argument) is Bulk for argument in arguments)
        return builtins.call_method(
            function.receiver, function.function, arguments, partial(call, machine, site, scope)
        )
    _run_if_code(machine, site, scope, arguments)
    return unknown_from(function, *arguments)


def redirect(machine: Machine, site: "Node", scope: Scope, function: Value, how: str, arguments: list[Value]) -> Value:
    """Fold `function.call`, `.apply` or `.bind`."""
    this, rest = (arguments or [None])[0], arguments[1:]
    if type(function) is Method and type(function.function) is str:
        function = Method(function.function, this)
    elif type(function) is Host and ".prototype." in function.path:
        function = Method(function.name, this)
    if how == "bind":
        return Method(function, this or GLOBAL, tuple(rest))
    if how == "apply" and rest:
        rest = rest[0] if type(rest[0]) is list else [unknown_from(rest[0])]
    return call(machine, site, scope, function, rest, GLOBAL if this is None else this)


def enter(machine: Machine, closure: Closure, arguments: list[Value], this: Value = GLOBAL) -> Value:
    node, is_new = closure.node, closure.node.id not in machine.visited
    too_deep = len(machine.active) >= _MAX_CALLS or machine.depth > machine.budget.limits.depth // 2
    if too_deep or machine.active.count(closure) > 1 or not (machine.has_fuel or is_new):
        return HIDDEN if any(map(could_be_packed, arguments)) else unknown_from(*arguments)
    if closure.routine_calls >= _ROUTINE_CALLS and not any(map(machine.concern, arguments)):
        return closure.last_result
    machine.visited.add(node.id)
    host_calls, noted = machine.host_calls, len(machine.trace.calls) + len(machine.trace.layers)
    scope = closure.scope.child({"arguments": arguments})
    if node.type != "arrow_function":
        scope.this = this
    single, listed = node.child_by_field_name("parameter"), node.child_by_field_name("parameters")
    for index, parameter in enumerate([single] if single else parts_of(listed) if listed else []):
        name = parameter.child_by_field_name("left") or parameter
        fallback = machine.fold(parameter.child_by_field_name("right"), scope)
        scope.variables[text_of(name)] = arguments[index] if index < len(arguments) else fallback
    outer_jumps, machine.possible_jumps = machine.possible_jumps, []
    machine.active.append(closure)
    try:
        result = machine.fold(node.child_by_field_name("body"), scope)
    except Jump as jump:
        result = jump.value
    finally:
        machine.active.pop()
        jumps, machine.possible_jumps = machine.possible_jumps, outer_jumps
    result = either(machine, [result, *(jump.value for jump in jumps if jump.kind == "return")])
    # A form's helpers are called again and again, and only talk to its fields.
    is_routine = machine.host_calls > host_calls or not (is_known(result) or any(map(is_known, arguments)))
    if is_routine and noted == len(machine.trace.calls) + len(machine.trace.layers):
        closure.routine_calls += machine.concern(result) < 2 and type(result) is not Decoded
        closure.last_result = UNKNOWN if is_known(result) else result
    return result


def either(machine: Machine, values: list[Value]) -> Value:
    """Return one value for several possible ones: the one of most concern, if any is."""
    worst = max(values, key=machine.concern) if len(values) > 1 else values[0]
    return worst if all(value is worst for value in values) or machine.concern(worst) else UNKNOWN


def _call_host(machine: Machine, site: "Node", scope: Scope, function: Host, arguments: list[Value]) -> Value:
    name = function.name
    if (result := builtins.call_function(name, arguments)) is not NotImplemented:
        return result
    machine.host_calls += 1
    is_unnamed = name == UNNAMED_DECODED or (name == UNNAMED and function.path.split(".")[-2:-1] in _READER_OBJECTS)
    if name in machine.watched or is_unnamed:
        _record(machine, site, function, arguments)
    named = arguments[0] if arguments and type(arguments[0]) is dict else {}
    for code in (named[key] for key in SCRIPT_KEYS if key in named):
        run(machine, site, machine.globals, code, strict=False)
    if name == "Function":
        body = to_text(arguments[-1]) if arguments else ""
        parameters = ",".join(to_text(argument) or "_" for argument in arguments[:-1])
        wrapped = f"(function({parameters}){{{body}\n}})"
        return run(machine, site, machine.globals, (arguments or [""])[-1], strict=True, wrapped=wrapped)
    if name in RUNNERS and RUNNERS[name] < len(arguments):
        return run(machine, site, scope, arguments[RUNNERS[name]], strict=name == "eval")
    if name in (UNNAMED, UNNAMED_DECODED):
        _run_if_code(machine, site, scope, arguments)
    return (
        HIDDEN if name in ("reverse", "charCodeAt") else host.result(function, arguments, machine.stored, machine.notes)
    )


def _record(machine: Machine, site: "Node", function: Host, arguments: list[Value]) -> None:
    shapes = tuple(argument if isinstance(argument, str | float) else type(argument) for argument in arguments[:4])
    key = (id(machine.trace), site.id, function.path, shapes, machine.dormant)
    if key not in machine.recorded or dict in shapes:
        machine.recorded.add(key)
        circumstances = (function.name not in machine.written, machine.dormant, machine.conditions > 0)
        machine.trace.calls.append(HostCall(function.path, tuple(arguments), evidence(site), *circumstances))


def _run_if_code(machine: Machine, site: "Node", scope: Scope, arguments: list[Value]) -> None:
    """A function that can't be identified may be eval, if what it is given is decoded code."""
    for text in arguments[:2]:
        if isinstance(text, str) and "(" in text and machine.concern(text) and not parse(text).has_error:
            run(machine, site, scope, text, strict=True)


def run(machine: Machine, site: "Node", scope: Scope, code: Value, *, strict: bool, wrapped: str = "") -> Value:
    """Fold text that is to be run. Unless `strict`, the call ordinarily takes text that isn't known beforehand."""
    if type(code) is Closure:
        return enter(machine, code, [])
    source, layers = to_text(code) if is_known(code) else None, machine.trace.layers
    if source is not None and (len(layers) >= _MAX_LAYERS or machine.depth > machine.budget.limits.depth // 2):
        source = None
    if source is None:
        if (strict or is_decoded(code)) and (layer := Layer(None, is_decoded(code), evidence(site))) not in layers:
            layers.append(layer)
        return unknown_from(code)
    if (layer := Layer(str(source), is_decoded(code), evidence(site))) not in layers:
        layers.append(layer)
    elif not machine.has_fuel:
        return unknown_from(code)
    return fold_source(machine, wrapped or source, scope)


def fold_source(machine: Machine, source: str, scope: Scope) -> Value:
    machine.source_room -= len(source)
    if machine.source_room < 0:
        raise machine.budget.exceeded("script_bytes")
    machine.steps += 16
    root = parse(source)
    machine.roots.append(root)
    if root.has_error:
        machine.trace.unparsed.append(source)
    return machine.fold_perhaps(root, scope)
