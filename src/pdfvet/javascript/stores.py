"""Writing the members of a value."""

from pdfvet.javascript import escapes, host
from pdfvet.javascript.choices import each, either, is_reader_object
from pdfvet.javascript.conversions import outline
from pdfvet.javascript.known_calls import WATCHED
from pdfvet.javascript.machine import Machine
from pdfvet.javascript.members import get, given_key, is_index
from pdfvet.javascript.memory import MISSING
from pdfvet.javascript.values import (
    ANSWER,
    DECODED,
    GLOBAL,
    HOLE,
    LARGE,
    LOST,
    LOST_KEY,
    MAX_LENGTH,
    PICKED,
    UNIDENTIFIED,
    UNTRACKED,
    Array,
    Bulk,
    Cells,
    Choice,
    Closure,
    Decoded,
    Host,
    Unknown,
    Value,
    is_primitive,
    marks_of,
    options,
    unknown_from,
)

# Methods that are called without being named.
_CONVERTERS = frozenset({"toString", "valueOf", "toJSON", "toLocaleString", "then", "join", "exec"})


def put(machine: Machine, receiver: Value, key: Value, value: Value) -> None:
    """Fold `receiver[key] = value`."""
    if type(receiver) is Choice or type(key) is Choice:
        holders = [option for option in options(receiver) if not is_primitive(option)]
        if len(holders) == 1 and type(key) is not Choice:
            put(machine, holders[0], key, value)
            return
        for holder in holders:
            for name in options(key):
                machine.perhaps(put, machine, holder, name, value)
        return
    kind, name = type(receiver), str(outline(key))
    machine.trace.blocks_kept += type(value) is Bulk
    if HOLE in name and marks_of(key) & (LOST | PICKED):
        name += LOST_KEY
    is_symbol = type(key) is Host and "Symbol" in key.path
    if name in _CONVERTERS or is_symbol or (HOLE in name and marks_of(key) & LOST):
        escapes.release_functions(machine, value, either([receiver, UNTRACKED]))
    if kind is Array and (is_index(name) or name == "length" or HOLE in name):
        _put_item(machine, receiver, name, value)
    if kind is Cells or kind is Closure or (kind is Array and not (is_index(name) or name == "length")):
        _put_property(machine, receiver if kind is Cells else receiver.named, name, value)
    elif kind is Host and not receiver.name:
        _put_property(machine, machine.globals.variables, name, value)
    elif kind is not Array and not is_primitive(receiver):
        if marks_of(receiver) & LOST:  # it may be any object that has escaped
            escapes.release(machine, value)
        give(machine, receiver if kind is Host else Host("", UNIDENTIFIED), name, value)


def delete(machine: Machine, receiver: Value, key: Value) -> None:
    """Fold `delete receiver[key]`, which may fail, or uncover what is inherited."""
    for holder in options(receiver):
        for name in map(outline, options(key)):
            if holder == GLOBAL:
                machine.perhaps(put, machine, holder, name, either([None, GLOBAL.child(name)]))
            elif type(holder) is Cells and "__proto__" in holder:
                machine.perhaps(put, machine, holder, name, either([None, get(machine, holder["__proto__"], name)]))
            elif type(holder) is not Host:
                machine.perhaps(put, machine, holder, name, None)


def _put_property(machine: Machine, cells: Cells, name: str, value: Value) -> None:
    machine.memory.write(cells, name, value)
    if cells.escaped:
        escapes.release(machine, value)


def _put_item(machine: Machine, array: Array, name: str, value: Value) -> None:
    index = int(name) if is_index(name) else MAX_LENGTH
    if array.vague or index >= min(len(array) + 1024, MAX_LENGTH):
        machine.memory.rearrange(array, [])
        array.append(value)
        array.vague = True
    else:
        machine.memory.rearrange(array, array[index : index + 1])
        array += [None] * (index + 1 - len(array))
        array[index] = value
    if array.named.escaped:
        escapes.release(machine, value)


def give(machine: Machine, receiver: Host, name: str, value: Value) -> None:
    """Store a value on one of the reader's objects."""
    if receiver.name == "global":  # the one object on which the reader keeps just what it is given
        machine.given_to.add(receiver.child(name))
    elif receiver.name != "prototype" and not any(_is_worth_keeping(option, name) for option in options(value)):
        return
    escapes.note_code(machine, value)
    if type(value) is not Decoded:  # it is read back under many names, where it must not pass for packing
        value = each(lambda item: Unknown(item.marks & ~DECODED, item.text) if type(item) is Unknown else item, value)
    key = given_key(receiver, name)
    old = machine.given.get(key, MISSING)
    machine.given[key] = value if old is MISSING else either([old, value])


def _is_worth_keeping(value: Value, name: str) -> bool:
    """Tell whether a value holds something that the reader's own couldn't."""
    if type(value) is Host and (value.name in WATCHED or is_reader_object(value)):
        return True
    return bool(unknown_from(value).marks & (LOST | ANSWER | (0 if name in host.FIELD_VALUES else LARGE)))
