"""Folding calls of any value, and of the script's own functions."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING

from pdfvet.javascript import arrays, escapes, members, reader_calls, strings, variables
from pdfvet.javascript.choices import blur, either, is_reader_object, stand_in
from pdfvet.javascript.machine import Jump, Machine, Summary
from pdfvet.javascript.values import (
    GLOBAL,
    NULL,
    UNKNOWN,
    UNTRACKED,
    Array,
    Bound,
    Bulk,
    Cells,
    Choice,
    Closure,
    Host,
    Method,
    Scope,
    Unknown,
    Value,
    is_primitive,
    options,
    unknown_from,
)

if TYPE_CHECKING:
    from tree_sitter import Node

REDIRECTS = ("call", "apply", "bind")
_FEW_OBJECTS = 3
_CHEAP_CALL = 40  # steps
_MOST_ARGUMENTS = 4  # that any call of the reader is judged by


def call(machine: Machine, function: Value, arguments: Array, this: Value = GLOBAL) -> Value:
    """Fold a call, and return its result."""
    kind = type(function)
    if kind is Closure:
        return _call_own(machine, function, arguments, this)
    if kind is Host:
        return reader_calls.call(machine, function, _listed(machine, arguments))
    if kind is Choice:
        callable_ones = [option for option in function.options if not is_primitive(option)] or [None]
        if len(callable_ones) == 1:  # calling any other throws
            return call(machine, callable_ones[0], arguments, this)
        site = machine.site
        return either([machine.perhaps(_call_at, machine, site, each, arguments, this) for each in callable_ones])
    if kind is Bound:
        joined = Array([*function.arguments, *arguments], vague=arguments.vague)
        return call(machine, function.function, joined, function.this)
    if kind is Method:
        return _call_method(machine, function, _listed(machine, arguments))
    return reader_calls.call_unfollowed(machine, function, list(arguments))


def _call_at(machine: Machine, site: "Node | None", function: Value, arguments: Array, this: Value) -> Value:
    machine.site = site
    return call(machine, function, arguments, this)


def _listed(machine: Machine, arguments: Array) -> list[Value]:
    if not arguments.vague:
        return arguments
    anyone = blur(options(members.items_of(machine, arguments)))
    return [either([*arguments, anyone])] * _MOST_ARGUMENTS


def _call_method(machine: Machine, method: Method, arguments: list[Value]) -> Value:
    name, receiver = method.name, method.receiver
    if name in REDIRECTS:
        return redirect(machine, receiver, name, Array(arguments))
    if type(receiver) is Choice:
        return call(machine, either(Method(name, option) for option in receiver.options), Array(arguments))
    if name == "hasOwnProperty":
        return UNKNOWN
    back = partial(_call_back, machine)
    result = NotImplemented
    if type(receiver) is Array:
        result = arrays.call_method(machine, receiver, name, arguments, back)
    elif isinstance(receiver, str | float | Bulk):
        machine.steps += len(receiver) // 4 if name in strings.WHOLE_TEXT and isinstance(receiver, str) else 0
        result = strings.call_method(receiver, name, arguments, back)
    return reader_calls.call_unfollowed(machine, receiver, arguments, name) if result is NotImplemented else result


def _call_back(machine: Machine, function: Value, arguments: list[Value], this: Value = GLOBAL) -> Value:
    return call(machine, function, Array(arguments), this)


def redirect(machine: Machine, function: Value, how: str, arguments: Array) -> Value:
    """Fold `function.call`, `.apply` or `.bind`."""
    if type(function) is Choice:
        return either([machine.perhaps(redirect, machine, option, how, arguments) for option in function.options])
    this = members.get(machine, arguments, 0.0)
    rest = arguments if arguments.vague else Array(arguments[1:])
    if type(function) is Method or (type(function) is Host and function.owner.endswith("prototype")):
        function = Method(function.name, this)
    this = GLOBAL if this is None or this is NULL else this
    if how == "bind":
        return reader_calls.call_unfollowed(machine, function, rest) if rest.vague else Bound(function, this, (*rest,))
    if how == "apply" and rest:
        listed = members.get(machine, rest, 0.0)
        rest = Array() if listed is None or listed is NULL else variables.spread(machine, listed)
    return call(machine, function, rest, this)


def _call_own(machine: Machine, closure: Closure, arguments: Array, this: Value) -> Value:
    key = closure.node.id
    may_follow = key not in machine.visited or (machine.has_fuel and machine.spent.get(key, 0) < machine.allowance)
    if may_follow and not (machine.is_deep or machine.active.count(closure) > 1 or _is_suspended(closure.node)):
        steps, host_calls, outward = machine.steps, machine.host_calls, machine.weighty_calls
        result = enter(machine, closure, arguments, this)
        # A form's helpers are called again and again, and only talk to its fields.
        cost = machine.steps - steps
        is_routine = machine.is_large or machine.host_calls > host_calls
        if is_routine and machine.weighty_calls == outward and (cost > _CHEAP_CALL or not isinstance(result, str)):
            machine.spent[key] = machine.spent.get(key, 0) + cost
        return result
    # One folding with unknown arguments stands for this call, and for all like it.
    for option in (option for argument in arguments for option in options(argument)):
        if type(option) is not float and not is_reader_object(option):
            escapes.release(machine, option)
    vague = list(map(_vague, arguments))
    return _call_out_of_order(machine, closure, (_vague(either(vague)),) if arguments.vague else (*vague, None), this)


def _is_suspended(function: "Node") -> bool:
    """Tell whether a function is a generator, or is async: its code runs in pieces, between other code."""
    kind = function.type
    if kind.startswith("generator"):
        return True
    return any(part.type in ("async", "*") for part in function.children[:3])


def call_at_any_time(machine: Machine, function: Value, argument: Value, this: Value) -> Value:
    """Fold a function so that the outcome holds whenever, and however often, it is called."""
    return _call_out_of_order(machine, function, (_vague(argument),), this)


def _call_out_of_order(machine: Machine, function: Value, given: tuple[Value, ...], this: Value) -> Value:
    """`given` is a list of arguments that ends with None, or one value for every argument."""
    # Scripts that need no click are folded first, so an earlier summary never stands for a milder occasion.
    key = (function, machine.dormant, machine.clicked)
    if before := machine.summaries.get(key) or machine.summaries.get((function, False, False)):
        given, this = _cover(before.given, given), _cover_this(machine, before.this, this)
        if (given, this) == (before.given, before.this):
            return before.result
    machine.summaries[key] = summary = Summary(given, this, before.result if before else UNTRACKED)
    work = partial(_fold_out_of_order, machine, machine.site, function, given, this)
    if machine.is_deep or (machine.in_any_order and type(function) in (Closure, Bound)):
        machine.later[key] = (work, machine.circumstances)
    if not machine.is_deep:
        summary.result = work()
    return summary.result


def _cover(old: tuple[Value, ...], new: tuple[Value, ...]) -> tuple[Value, ...]:
    """Return arguments that stand for both lists."""
    if old == new:
        return old
    if old[-1] is None and new[-1] is None:
        return (
            *(
                one if one == other else _vague(either((one, other)))
                for one, other in zip_longest(old[:-1], new[:-1], fillvalue=UNKNOWN)
            ),
            None,
        )
    return (_vague(either((*old, *new))),)


def _cover_this(machine: Machine, old: Value, new: Value) -> Value:
    if old == new:
        return old
    objects = [option for option in options(new) if type(option) is not Host and option not in options(old)]
    if len(options(old)) > _FEW_OBJECTS:
        escapes.release(machine, either(objects))
        objects = [UNTRACKED]
    return either(
        [old, *objects, *(item if is_reader_object(item) else UNKNOWN for item in options(new) if type(item) is Host)]
    )


def _vague(value: Value) -> Value:
    """Return an unknown for a value, beside those of the reader's objects that it may be."""
    readers = [option for option in options(value) if type(option) is Host and is_reader_object(option)]
    return either([stand_in(value), *readers]) if readers else stand_in(value)


def _fold_out_of_order(
    machine: Machine, site: "Node | None", function: Value, given: tuple[Value, ...], this: Value
) -> Value:
    start, jumps, outer_site = machine.memory.now(), len(machine.possible_jumps), machine.site
    arguments = Array(given[:-1]) if given[-1] is None else Array(given, vague=True)
    fold: Callable[..., Value] = enter if type(function) is Closure else call
    machine.out_of_order += 1
    machine.site = site
    try:
        result = machine.perhaps(fold, machine, function, arguments, this)
    finally:
        machine.out_of_order -= 1
        machine.site = outer_site
    thrown = [jump.value for jump in machine.possible_jumps[jumps:]]
    del machine.possible_jumps[jumps:]
    if machine.dormant:  # what it writes is allowed for only if another order of events reaches it
        machine.order_matters |= not machine.is_large
    else:
        for value in machine.memory.distrust(start, with_anything=not machine.is_large):
            if machine.is_large:
                escapes.release_functions(machine, value, UNTRACKED)
            else:
                escapes.release(machine, value)
    for value in (result, *thrown):
        escapes.release(machine, value)
    is_suspended = type(function) is Closure and _is_suspended(function.node)
    return UNTRACKED if is_suspended else _vague(result)


def enter(machine: Machine, closure: Closure, arguments: Array, this: Value = GLOBAL) -> Value:
    """Fold a function's body."""
    node, jumps = closure.node, len(machine.possible_jumps)
    machine.visited.add(node.id)
    is_arrow, body = node.type == "arrow_function", node.child_by_field_name("body")
    scope = Scope(Cells(), closure.scope, closure.scope.this if is_arrow else this)
    machine.active.append(closure)
    try:
        if body:
            _take_arguments(machine, closure, body, arguments, scope)
        result = machine.fold(body, scope)
    except Jump as jump:
        if jump.kind == "throw":
            machine.pass_on(jump, jumps)
        result = None if jump.kind == "throw" else jump.value
    finally:
        machine.active.pop()
    returned = machine.land(jumps, lambda jump: jump.kind != "throw")
    return either([result, *(jump.value for jump in returned)]) if returned else result


def _take_arguments(machine: Machine, closure: Closure, body: "Node", arguments: Array, scope: Scope) -> None:
    node, cells = closure.node, scope.variables
    listed = node.child_by_field_name("parameters") or node.child_by_field_name("parameter")
    names, is_simple, uses_arguments = variables.parameters(machine, node, listed)
    variables.hoist(machine, body, scope)
    cells.update(dict.fromkeys(names))
    if uses_arguments and node.type != "arrow_function":
        cells["arguments"] = listing = Array(arguments, vague=arguments.vague)
        listing.named["callee"] = closure
    if is_simple and not arguments.vague:
        cells.update(zip(names, arguments, strict=False))
    elif is_simple:
        cells.update(dict.fromkeys(names, members.items_of(machine, arguments)))
    elif listed:
        variables.bind_all(machine, listed, arguments, scope)
    if uses_arguments > 1 and names and "arguments" in cells:  # a parameter and its item there are one and the same
        cells["arguments"].named.escaped = True
        cells.update({name: either([cells[name], UNTRACKED]) for name in names})
        machine.memory.keep_unsure(cells, names)
        cells.escaped = True


def construct(machine: Machine, function: Value, arguments: Array) -> Value:
    """Fold `new`."""
    if type(function) is Choice:
        return either([machine.perhaps(construct, machine, option, arguments) for option in function.options])
    if type(function) is Bound:
        return construct(machine, function.function, Array([*function.arguments, *arguments], vague=arguments.vague))
    if type(function) is not Closure:
        result = call(machine, function, arguments)
        return unknown_from(result) if is_primitive(result) and not (isinstance(result, str) and result) else result
    made = Cells()
    made["__proto__"] = members.get(machine, function, "prototype")
    returned = options(call(machine, function, arguments, made))
    maybe_plain = any(is_primitive(option) or type(option) in (Unknown, Host) for option in returned)
    objects = [option for option in returned if not is_primitive(option) and option != UNKNOWN]
    return either([*objects, made] if maybe_plain else objects)
