"""The methods of arrays."""

from functools import reduce

from pdfvet.javascript import escapes, members
from pdfvet.javascript.builtins import FAULTS, inherit
from pdfvet.javascript.choices import either
from pdfvet.javascript.conversions import join, to_integer, to_text
from pdfvet.javascript.machine import Machine
from pdfvet.javascript.operators import BULK_LENGTH, add
from pdfvet.javascript.strings import CallBack
from pdfvet.javascript.values import (
    GLOBAL,
    MAX_LENGTH,
    NULL,
    UNKNOWN,
    Array,
    Bulk,
    Choice,
    Decoded,
    Host,
    Unknown,
    Value,
    is_binary,
    is_primitive,
    unknown_from,
)

_SHORT_JOIN = 64


def call_method(machine: Machine, items: Array, name: str, arguments: list[Value], call: CallBack) -> Value:
    """Fold a method of an array, or return NotImplemented."""
    if name in ("push", "unshift", "fill"):
        machine.trace.blocks_kept += sum(type(argument) is Bulk for argument in arguments)
    if name not in ("push", "pop"):
        machine.steps += len(items) // 16
    if name in ("indexOf", "lastIndexOf", "includes"):
        return UNKNOWN
    if name in ("push", "unshift") and len(items) < MAX_LENGTH:
        machine.memory.rearrange(items, [])
        position = len(items) if name == "push" else 0
        items[position:position] = arguments
        for argument in arguments if items.named.escaped else ():
            escapes.release(machine, argument)
        return UNKNOWN if items.vague or items.named.escaped else float(len(items))
    try:
        if items.vague or items.named.escaped:
            return _of_vague(machine, items, name, arguments)
        return _of_known(machine, items, name, arguments, call)
    except FAULTS:
        return NotImplemented


def _of_vague(machine: Machine, items: Array, name: str, arguments: list[Value]) -> Value:
    if name in ("pop", "shift"):
        return either([members.items_of(machine, items), None])
    if name == "slice":
        return Array([members.items_of(machine, items)], vague=True)
    return unknown_from(members.items_of(machine, items), *arguments) if name == "join" else NotImplemented


def _of_known(machine: Machine, items: Array, name: str, arguments: list[Value], call: CallBack) -> Value:
    first, second = [*arguments, None, None][:2]
    match name:
        case "join" | "toString":
            return _join(items, "," if first is None or name == "toString" else first)
        case "reverse":
            machine.memory.rearrange(items, [])
            items[:] = [Decoded(item) if type(item) is str else item for item in reversed(items)]
            return items
        case "pop" | "shift":
            removed = [items.pop(-1 if name == "pop" else 0)] if items else [None]
            machine.memory.rearrange(items, removed[:])
            return removed[0]
        case "slice":
            return Array(items[to_integer(first) : to_integer(second, len(items))])
        case "concat" if all(is_primitive(more) or type(more) is Array for more in arguments):
            lists = [more if type(more) is Array else Array([more]) for more in (items, *arguments)]
            if sum(map(len, lists)) <= MAX_LENGTH and not any(more.named.escaped for more in lists):
                return Array((item for more in lists for item in more), vague=any(more.vague for more in lists))
        case "fill" if len(arguments) == 1:
            machine.memory.rearrange(items, items[:])
            items[:] = [first] * len(items)
            return items
        case "map" | "forEach" if machine.has_fuel and None not in items:  # both skip an array's gaps
            before, this = items[:], GLOBAL if second is None else second
            results = Array(call(first, [item, float(index), items], this) for index, item in enumerate(before))
            if (
                not items.vague
                and len(items) == len(before)
                and all(a is b for a, b in zip(items, before, strict=True))
            ):
                return results if name == "map" else None
        case "reduce" if machine.has_fuel and None not in items:
            steps = list(enumerate(items))[0 if arguments[1:] else 1 :]
            start = second if arguments[1:] else items[0]
            return reduce(lambda total, step: call(first, [total, step[1], float(step[0]), items]), steps, start)
    return NotImplemented


def _join(items: Array, separator: Value) -> Value:
    if (between := to_text(separator)) is None:
        is_bulk = type(separator) is Bulk
        return Bulk(separator.length * len(items), separator.binary) if is_bulk else unknown_from(items, separator)
    if len(items) * len(between) >= BULK_LENGTH and all(item is None for item in items):
        return Bulk(float(len(items) * len(between)), is_binary(separator))
    if (text := join(items, between)) is not None:
        return inherit(text, items, separator)
    if len(items) > _SHORT_JOIN or not all(
        is_primitive(item) or type(item) in (Unknown, Host, Choice) for item in items
    ):
        return unknown_from(items, separator)
    texts = [_as_text(item) for item in items]
    return reduce(lambda left, right: add(add(left, between), right), texts[1:], add("", texts[0]))


def _as_text(item: Value) -> Value:
    if type(item) is Choice:
        return either(map(_as_text, item.options))
    return "" if item is None or item is NULL else item
