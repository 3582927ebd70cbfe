"""Folding calls of the reader, of JavaScript's own functions, and of text as code."""

import re
from dataclasses import replace
from functools import partial

from pdfvet.javascript import builtins, escapes, host, members, stores, variables
from pdfvet.javascript.behaviour import Call
from pdfvet.javascript.choices import either, is_reader_object
from pdfvet.javascript.conversions import outline, to_text, truth
from pdfvet.javascript.known_calls import (
    ALL_SECRETS,
    CODE_ARGUMENTS,
    LANGUAGE_METHODS,
    LANGUAGE_OBJECTS,
    PROMPTS,
    RUNNERS,
    WATCHED,
)
from pdfvet.javascript.machine import Machine, evidence
from pdfvet.javascript.sifting import could_matter
from pdfvet.javascript.syntax import parse, parts_of
from pdfvet.javascript.trace import Run, as_argument
from pdfvet.javascript.values import (
    DECODED,
    GLOBAL,
    HOLE,
    LOST,
    PICKED,
    UNIDENTIFIED,
    UNTRACKED,
    Array,
    Cells,
    Choice,
    Closure,
    Host,
    Scope,
    Unknown,
    Value,
    is_decoded,
    is_primitive,
    marks_of,
    options,
    unknown_from,
)

_MOST_LAYERS = 2000
_CLICKS = ("MouseUp", "MouseDown")
_REFLECTS = ("Reflect", "Object", "Proxy")
_PICKERS = ("get", "getOwnPropertyDescriptor")
_FORMATTERS = frozenset({"printf", "printd", "printx", "scand"})
_FORMAT = re.compile(rf"%[-+ #,.\d{HOLE}]*+[dfsx]|\b[mdyHhMstj]{{1,8}}+\b|[AX9?*<>=:()]")
_LITERALS = frozenset({"string", "number", "true", "false", "null"})
_STORES = frozenset({"push", "unshift", "splice", "fill"})


def call(machine: Machine, function: Host, arguments: list[Value]) -> Value:
    """Fold a call of something that no script defines."""
    name = function.name
    if (result := builtins.call_function(function, arguments)) is not NotImplemented:
        return result
    machine.host_calls += 1
    if name in WATCHED or name in PROMPTS or HOLE in name:
        _record(machine, function, arguments)
    if name in RUNNERS:
        return _call_runner(machine, name, arguments)
    is_language = function.path.partition(".")[0] in LANGUAGE_OBJECTS or name in LANGUAGE_OBJECTS
    if is_language and GLOBAL in arguments:
        machine.trace.reads[ALL_SECRETS, machine.circumstances] = None
    if is_language or name in LANGUAGE_METHODS or HOLE in name or (function.marks & LOST and name not in WATCHED):
        return call_unfollowed(machine, function, arguments, name)
    for argument in arguments:
        if type(argument) is not float:
            _run_named_code(machine, argument)
            escapes.release(machine, argument, Unknown(), may_change=False)
    if name in _FORMATTERS and arguments:
        return unknown_from(*(_without_format(item) for argument in arguments for item in options(argument)))
    if name == "split":
        return Array([unknown_from(function)], vague=True)
    return host.result(function, arguments, machine.stored, looks_up=machine.reads_stored_text)


def call_unfollowed(machine: Machine, subject: Value, arguments: list[Value], name: str = "") -> Value:
    """Fold a call that may do anything with what it is given."""
    given = [option for argument in arguments for option in options(argument)]
    is_host = type(subject) is Host
    if name in ("replace", "replaceAll") and is_host and all(isinstance(item, str | Unknown) for item in arguments[1:]):
        put_in = arguments[1] if arguments[1:] else ""  # stays in sight
        return Unknown(unknown_from(subject).marks | marks_of(put_in), HOLE + outline(put_in) + HOLE)
    functions_aside = [item for item in given if type(item) is not Closure]
    held = machine.given.get(members.ITEMS) if is_host else None
    result = unknown_from(subject, held, *functions_aside)
    if name in ("reverse", "charCodeAt"):
        result = Unknown(result.marks | DECODED | LOST)
    may_hold_calls = name in _PICKERS and not all(isinstance(key, str | float) for key in arguments[1:2])
    if (
        is_host
        and subject.path.partition(".")[0] in _REFLECTS
        and name != "keys"
        and (may_hold_calls or any(map(is_reader_object, given)))
    ):
        _record(machine, Host(subject.path, HOLE, "", LOST), arguments)  # it may pick out any of the reader's calls
    for item in given:
        if (
            isinstance(item, str)
            and item in WATCHED
            and ((is_host and subject.path.partition(".")[0] in _REFLECTS) or any(map(is_reader_object, given)))
        ):
            escapes.release(machine, Host(UNIDENTIFIED, item))
        elif isinstance(item, str) and (not name or HOLE in name) and _is_code(item):
            run(machine, item, machine.globals, strict=True)  # what can't be identified may be eval
        elif is_host and name in _STORES:
            stores.give(machine, subject, "0", item)
    if not is_host:
        escapes.release(machine, subject)
    argument = either([result, *filter(is_reader_object, given)])
    for item in given:
        if type(item) is Closure:
            returned = machine.call_at_any_time(machine, item, argument, escapes.ANY_THIS)
            result = unknown_from(result, returned, UNTRACKED if type(returned) is Choice else None)
        else:
            escapes.release(machine, item)
    return result if name or not is_primitive(subject) else UNTRACKED


def _without_format(value: Value) -> Value:
    """Leave out the letters that only say how to write a number or a date."""
    if type(value) is Unknown:
        return Unknown(value.marks, _FORMAT.sub("", value.text))
    return _FORMAT.sub("", value) if type(value) is str else value


def _is_code(text: str) -> bool:
    return "(" in text and bool(is_decoded(text) or escapes.NAMES_A_CALL.search(text)) and not parse(text).has_error


def _record(machine: Machine, function: Host, arguments: list[Value]) -> None:
    site, when = machine.site, machine.circumstances
    machine.uncalled -= function.name in WATCHED and not function.owner.endswith(UNIDENTIFIED)
    if function.name not in PROMPTS and not _is_written_out(machine, function.name):
        is_weighty = function.name not in RUNNERS and function.path != f"{UNIDENTIFIED}.{HOLE}"
        machine.weighty_calls += is_weighty
        machine.order_matters |= is_weighty or not machine.is_large
    firsts = options(arguments[0]) if arguments else ()
    plain = [option for option in firsts if type(option) is not Cells]
    forms = [(arguments, _named(machine, option)) for option in firsts if type(option) is Cells]
    for listed, named in [*forms, *([([either(plain), *arguments[1:]], None)] if plain or not forms else [])]:
        marks = function.marks
        for value in (*listed, *(named or {}).values()):
            marks |= marks_of(value)
        call = Call(
            function.path,
            as_argument(Unknown(function.marks) if HOLE in function.name else function.name)[0],
            tuple(map(as_argument, listed if named is None else [None, *listed[1:]])) if arguments else (),
            None if named is None else tuple((key, as_argument(value)) for key, value in named.items()),
            evidence(site) if site else function.path,
            when,
            concealed=function.name not in machine.text,
        )
        machine.trace.calls[call] = machine.trace.calls.get(call, marks) & marks


def _is_written_out(machine: Machine, name: str) -> bool:
    """Tell whether all that matters about the call being folded stands in its own text."""
    listed = machine.site.child_by_field_name("arguments") if machine.site else None
    if listed is None or name in RUNNERS or f"{name}(".encode() not in ((machine.site and machine.site.text) or b""):
        return False
    return all(part.type in _LITERALS for part in parts_of(listed)[: 1 if name in _FORMATTERS else None])


def _named(machine: Machine, cells: Cells) -> dict[str, Value]:
    """Return an object's properties as they are now. Under "" is what any other may hold."""
    names = {name for name in cells if name != "__proto__" and HOLE not in name}
    named = {name: members.get(machine, cells, name) for name in sorted(names)}
    if "description" in named and _has_password_box(cells):
        named["password"] = True
    is_open = (
        cells.escaped
        or cells.wild
        or "__proto__" in cells
        or any(key.startswith("prototype.") for key in machine.given)
    )
    return {**named, "": UNTRACKED} if is_open and (len(named) < len(cells) or cells.escaped or not named) else named


def _has_password_box(dialog: Cells) -> bool:
    pending: list[Cells | Array] = [dialog]
    seen = set(pending)
    for holder in pending:
        if isinstance(holder, Cells) and truth(holder.get("password")) is not False:
            return True
        held = (
            option for item in (holder.values() if isinstance(holder, Cells) else holder) for option in options(item)
        )
        pending += (inner := [item for item in held if type(item) in (Cells, Array) and item not in seen])
        seen.update(inner)
    return False


def _run_named_code(machine: Machine, argument: Value) -> None:
    for cells in options(argument):
        if type(cells) is Cells:
            for key in CODE_ARGUMENTS.keys() & cells.keys():
                is_click = CODE_ARGUMENTS[key] or cells.get("cTrigger") in _CLICKS
                _run_later(machine, members.get(machine, cells, key), is_click=is_click)


def _call_runner(machine: Machine, name: str, arguments: list[Value]) -> Value:
    if name == "Function":
        parameters = ",".join(map(outline, arguments[:-1]))
        for parameter in arguments[:-1]:
            if to_text(parameter) is None:
                run(machine, unknown_from(parameter), machine.globals, strict=True)
        body = arguments[-1] if arguments else ""
        return run(machine, body, machine.globals, strict=True, frame=(f"(function({parameters}){{", "\n})"))
    code = arguments[RUNNERS[name]] if RUNNERS[name] < len(arguments) else None
    if name == "eval":
        return run(machine, code, machine.globals, strict=True)
    if arguments and any(type(option) is Cells for option in options(arguments[0])):
        _run_named_code(machine, arguments[0])
    elif code is not None:
        _run_later(machine, code, is_click=RUNNERS[name] > 0 and arguments[RUNNERS[name] - 1] in _CLICKS)
    return Host("", f"{name}()")


def _run_later(machine: Machine, code: Value, *, is_click: bool) -> None:
    """Fold code that the reader keeps for later: after the script, and once more to allow for its repeating."""
    when = replace(machine.circumstances, clicked=machine.clicked or is_click)
    machine.order_matters |= not machine.is_large
    site = machine.site

    def work() -> Value:
        machine.site = site
        return run(machine, code, machine.globals, strict=False)

    machine.later[code, when] = (work, when)


def run(machine: Machine, code: Value, scope: Scope, *, strict: bool, frame: tuple[str, str] = ("", "")) -> Value:
    """Fold text that is to be run. Unless `strict`, the call ordinarily takes text that isn't known beforehand."""
    machine.order_matters |= not machine.is_large
    if type(code) is Choice:
        site, results = machine.site, []
        for option in code.options:
            machine.site = site
            results.append(machine.perhaps(partial(run, strict=strict, frame=frame), machine, option, scope))
        return either(results)
    if not isinstance(code, str | Unknown | Host) and to_text(code) is None:
        if not strict:
            escapes.release(machine, code)
        code = unknown_from(code) if strict or type(code) is not Closure else ""
    elif type(code) is Host and code.name in WATCHED:
        escapes.release(machine, code)
    elif not (isinstance(code, str) or frame[0] or to_text(code) is None) and strict:
        return code  # eval hands back what isn't text
    layers, shown = machine.trace.runs, evidence(machine.site) if machine.site else ""
    source, marks = str(outline(code)), marks_of(code) | (DECODED if is_decoded(code) else 0)
    if len(layers) >= _MOST_LAYERS or machine.is_deep:
        source, marks = HOLE, marks | LOST
    if HOLE in source and not isinstance(code, str):
        if strict or marks & LOST:
            layers[Run(None, marks, shown, machine.dormant)] = None
    elif marks & LOST:
        layers[Run(None, marks, shown, machine.dormant)] = None
    elif source:
        layers[Run(source, marks, shown, machine.dormant)] = None
    unknown = Unknown(marks & ~PICKED)
    if not source.strip(HOLE) or (machine.is_large and not could_matter(source, within_script=True) and HOLE in source):
        return unknown_from(code) if source or frame[0] else None
    if HOLE not in source:
        return fold_source(machine, source.join(frame), scope)
    # A hole can break the syntax, so that a `return` seems to end the whole script.
    result = machine.perhaps(fold_source, machine, source.join(frame), scope)
    if_empty = machine.perhaps(fold_source, machine, source.replace(HOLE, "").join(frame), scope)
    return either([result, if_empty, unknown])


def fold_source(machine: Machine, source: str, scope: Scope) -> Value:
    """Fold a script, or text that one runs."""
    machine.steps += 16
    if (root := machine.roots.get(source)) is None:
        machine.source_room -= len(source)
        if machine.source_room < 0:
            raise machine.budget.exceeded("script_bytes")
        root = machine.roots[source] = parse(source)
    if root.has_error:
        machine.trace.unparsed[source] = None
    variables.hoist(machine, root, scope)
    return machine.fold(root, scope)
