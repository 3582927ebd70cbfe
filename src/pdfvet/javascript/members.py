"""Reading and writing the members of a value."""

from pdfvet.javascript import host
from pdfvet.javascript.machine import Closure, Machine
from pdfvet.javascript.syntax import text_of
from pdfvet.javascript.trace import UNNAMED, UNNAMED_DECODED
from pdfvet.javascript.values import (
    GLOBAL,
    HIDDEN,
    MAX_LENGTH,
    UNKNOWN,
    Bulk,
    Decoded,
    Host,
    Method,
    Unknown,
    Value,
    character_of,
    is_decoded,
    to_text,
    unknown_from,
)

_CODE_LENGTH = 24  # a shorter field value is data


def get(machine: Machine, receiver: Value, key: Value) -> Value:
    if type(key) is float and isinstance(receiver, list | str):
        if not (key.is_integer() and 0 <= key < len(receiver)):
            return None
        return character_of(receiver, receiver[int(key)]) if isinstance(receiver, str) else receiver[int(key)]
    if type(receiver) is Unknown and not receiver.decoded:
        receiver = Host(UNNAMED)
    if (name := to_text(key)) is None:
        if type(receiver) is Host:
            return receiver.child(UNNAMED_DECODED if is_decoded(key) else UNNAMED)
        return unknown_from(character_of(receiver, "") if isinstance(receiver, str) else receiver, key)
    if type(receiver) is dict:
        return receiver.get(name, receiver["__proto__"].get(name) if type(receiver.get("__proto__")) is dict else None)
    if name == "constructor":
        return Host("String" if isinstance(receiver, str) else "Function")
    if type(receiver) is Host:
        return _of_host(machine, receiver, name)
    if type(receiver) is Closure:
        if name == "toString":  # a script that reads its own text does so to decode with it
            return Method("toString", Decoded(text_of(receiver.node)))
        return receiver.properties.setdefault(name, {}) if name == "prototype" else receiver.properties.get(name)
    if name == "length" and isinstance(receiver, str | list | Bulk):
        return receiver.length if isinstance(receiver, Bulk) else float(len(receiver))
    if name.isascii() and name.isdigit() and isinstance(receiver, str | list):
        return get(machine, receiver, float(name))
    if name in machine.watched:
        return _of_host(machine, Host(UNNAMED), name)
    if name == "callee" or (type(receiver) is Unknown and name != "length"):
        return HIDDEN
    extension = Host(f"{'Array' if type(receiver) is list else 'String'}.prototype.{name}")
    return machine.host_properties.get(extension) or (UNKNOWN if name == "length" else Method(name, receiver))


def _of_host(machine: Machine, receiver: Host, name: str) -> Value:
    if receiver == GLOBAL and name in machine.globals.variables:
        return machine.globals.variables[name]
    if (child := receiver.child(name)) in machine.host_properties:
        return machine.host_properties[child]
    if name in machine.watched:
        machine.trace.mentioned.add(child.path)
    if machine.reads_fields and (value := host.field_value(child, machine.stored)) is not None:
        return Decoded(value) if len(value) >= _CODE_LENGTH else value
    return host.member(receiver, name, machine.stored)


def put(machine: Machine, receiver: Value, key: Value, value: Value) -> None:
    machine.trace.blocks_kept += type(value) is Bulk
    name = to_text(key)
    if type(receiver) is list:
        if type(key) is float and key.is_integer() and 0 <= key < min(len(receiver) + 1024, MAX_LENGTH):
            receiver += [None] * (int(key) + 1 - len(receiver))
            receiver[int(key)] = value
        elif name is None:
            receiver.append(unknown_from(value))
    elif name is None:
        return
    elif receiver == GLOBAL:
        machine.assign(machine.globals.variables, name, value)
    elif type(receiver) is Host:
        machine.host_properties[receiver.child(name)] = value
    elif type(receiver) is dict:
        machine.assign(receiver, name, value)
    elif type(receiver) is Closure:
        receiver.properties[name] = value
