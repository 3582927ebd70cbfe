"""Reading the members of a value."""

from pdfvet.javascript import escapes, host
from pdfvet.javascript.choices import each, either, fits, is_reader_object, key_names
from pdfvet.javascript.conversions import outline
from pdfvet.javascript.known_calls import ALL_SECRETS, READ_ONLY, SECRETS, WATCHED
from pdfvet.javascript.machine import Machine
from pdfvet.javascript.memory import unlisted
from pdfvet.javascript.syntax import text_of
from pdfvet.javascript.values import (
    GLOBAL,
    HOLE,
    LOST,
    NULL,
    PICKED,
    UNIDENTIFIED,
    UNKNOWN,
    UNTRACKED,
    Array,
    Bound,
    Bulk,
    Cells,
    Choice,
    Closure,
    Decoded,
    Host,
    Method,
    Unknown,
    Value,
    character_of,
    is_primitive,
    marks_of,
    options,
    unknown_from,
)

ITEMS = "[]"  # the name under which items of the reader's own arrays are given
_INHERITED = "prototype."
_LONGEST_CHAIN = 16
_OF_EVERY_OBJECT = frozenset({"toString", "valueOf", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable"})
_OF_EVERY_FUNCTION = frozenset({"call", "apply", "bind", "toSource", "name", "length", "arguments", "caller"})


def get(machine: Machine, receiver: Value, key: Value) -> Value:
    """Return `receiver[key]`."""
    kind = type(receiver)
    if kind is Choice or type(key) is Choice:
        # Reading from undefined throws, so no value comes of it.
        present = [option for option in options(receiver) if option is not None and option is not NULL] or [None]
        return either(get(machine, option, name) for option in present for name in options(key))
    if isinstance(receiver, str) and not receiver.isascii() and _is_astral(receiver) and not isinstance(key, str):
        return unknown_from(receiver)
    if type(key) is float and key.is_integer() and key >= 0:
        if isinstance(receiver, str):
            return character_of(receiver, receiver[int(key)]) if key < len(receiver) else None
        if kind is Array and not (receiver.vague or receiver.named.escaped):
            return receiver[int(key)] if key < len(receiver) else None
    name = key if type(key) is str else str(outline(key))
    if HOLE in name:
        return _by_unknown_key(
            machine, receiver, name, marks_of(key) if type(key) is Unknown else unknown_from(key).marks
        )
    if kind is Host:
        return _of_host(machine, receiver, name)
    if kind is Cells:
        return _of_object(machine, receiver, name)
    if kind is Unknown or receiver is None or receiver is NULL:
        return _of_host(machine, Host("", UNIDENTIFIED, "", unknown_from(receiver).marks), name)
    return _of_built_in(machine, receiver, name)


def items_of(machine: Machine, array: Array) -> Value:
    """Return what any one item of an array may be."""
    machine.steps += len(array) // 4
    return either([*array, *unlisted(array.named, "")])


def _of_object(machine: Machine, cells: Cells, name: str) -> Value:
    found, link = [], cells
    for _ in range(_LONGEST_CHAIN):
        if link.wild or link.escaped:
            found += unlisted(link, name)
        if name in link:
            own = _beside_untracked(link[name]) if link.escaped else link[name]
            return either([own, *found]) if found else own
        if (parent := link.get("__proto__")) is None:
            return either([*found, _inherited(machine, cells, name, is_method=name in _OF_EVERY_OBJECT)])
        if type(parent) is not Cells:
            break
        link = parent
    # What it inherits from is unknown, or one of several objects that may inherit from each other.
    escapes.release(machine, link.get("__proto__"))
    return either([*found, get(machine, UNTRACKED, name)])


def _beside_untracked(value: Value) -> Value:
    """Leave out the objects and functions of an escaped object. They have escaped too, and were folded then."""
    return either(item if is_primitive(item) or type(item) in (Host, Unknown) else UNTRACKED for item in options(value))


def _inherited(machine: Machine, receiver: Value, name: str, *, is_method: bool) -> Value:
    if name in ("constructor", "__proto__"):
        owner = "String" if isinstance(receiver, str) else "Function"
        return GLOBAL.child(owner) if name == "constructor" else GLOBAL.child(owner).child("prototype")
    if name in WATCHED:
        return Host(UNIDENTIFIED, name)
    value = Method(name, receiver) if is_method or name.startswith("__") else None
    added = [machine.given[key] for key in (_INHERITED + name, _INHERITED + HOLE) if key in machine.given]
    return either([value, *added]) if added else value


def _of_built_in(machine: Machine, receiver: Value, name: str) -> Value:
    kind, is_item = type(receiver), is_index(name)
    if kind is Array and (receiver.vague or receiver.named.escaped) and (is_item or name == "length"):
        return either([items_of(machine, receiver), None]) if is_item else UNKNOWN
    if isinstance(receiver, str) and name == "length":
        return float(len(receiver if receiver.isascii() else receiver.encode("utf-16-le", "surrogatepass")[::2]))
    if isinstance(receiver, Array | Bulk) and name == "length":
        return receiver.length if isinstance(receiver, Bulk) else float(len(receiver))
    if is_item and isinstance(receiver, str | Array):
        return get(machine, receiver, float(name))
    if kind is Closure or kind is Array:
        if name == "prototype" and kind is Closure and name not in receiver.named:
            receiver.named[name] = made = Cells()
            made["constructor"], made.born = receiver, receiver.named.born
        if name in receiver.named or receiver.named.wild or receiver.named.escaped:
            own = receiver.named.get(name, Method(name, receiver))
            return either([own, *unlisted(receiver.named, name)])
    if kind is Closure and name == "toString":  # a script that reads its own text does so to decode with it
        return Method(name, Decoded(text_of(receiver.node)))
    if kind is Closure and name in ("arguments", "caller"):
        escapes.release(machine, either([receiver, *machine.active]))
        return UNTRACKED
    is_method = kind not in (Closure, Method, Bound) or name in _OF_EVERY_FUNCTION
    return _inherited(machine, receiver, name, is_method=is_method)


def _is_astral(text: str) -> bool:
    """Tell whether a text has a character that JavaScript counts as two."""
    return max(text) > "\uffff"


def is_index(name: str) -> bool:
    """Tell whether a key is an array's index."""
    return name.isascii() and name.isdigit() and len(name) < 10 and (name[0] != "0" or name == "0")


def _of_host(machine: Machine, receiver: Host, name: str) -> Value:
    if not receiver.name:  # the document, whose properties are the global variables
        variables = machine.globals.variables
        if name not in variables:
            machine.trace.undefined.add(name)
            own = of_reader(machine, receiver, name)
        else:
            own = either([variables[name], receiver.child(name)]) if name in READ_ONLY else variables[name]
        return either([own, *unlisted(variables, name)]) if variables.wild or variables.escaped else own
    if name == "constructor":
        return GLOBAL.child("Function")
    if name == "length":
        return UNKNOWN
    if name in ("call", "apply", "bind") and receiver.name != "Reflect":
        return Method(name, receiver)
    value = of_reader(machine, receiver, name)
    # An XFA script object, or the document under another name, offers the scripts' own functions.
    if type(shared := machine.globals.variables.get(name)) is Closure and name not in WATCHED:
        return either([value, shared])
    return value


def of_reader(machine: Machine, receiver: Host, name: str) -> Value:
    """Return one of the reader's own members, or what a script has put in its place."""
    machine.uncalled += name in WATCHED
    if name in SECRETS:
        machine.trace.reads[name, machine.circumstances] = None
    value = host.member(receiver, name, machine.stored, looks_up=machine.reads_stored_text)
    if not machine.given:
        return value
    keys = [given_key(receiver, name), _INHERITED + name, HOLE if receiver.name else ""]
    if name in host.FIELD_VALUES:
        keys = (
            [keys[0], "value:"] if keys[0] != "value:" else [key for key in machine.given if key.startswith("value:")]
        )
    if not (given := [machine.given[key] for key in keys if key in machine.given]):
        return value
    if name in host.FIELD_VALUES:  # most likely it went into another field, and if it is code, it is folded anyway
        own = machine.given.get(keys[0]) if keys[0] != "value:" else None
        given = [item if item is own else each(_as_mere_text, item) for item in given]
    is_replaced = name not in WATCHED and receiver.child(name) in machine.given_to
    return either([*given, None if is_replaced else value])


def _as_mere_text(value: Value) -> Value:
    return Unknown(value.marks & ~LOST | PICKED, value.text) if type(value) is Unknown and value.marks & LOST else value


def given_key(receiver: Host, name: str) -> str:
    """The same object can be reached in many ways, so what is put on one may be read from any other."""
    if name in host.FIELD_VALUES:
        return "value:" + ("" if HOLE in receiver.field else host.field_name(receiver) if receiver.field else "")
    if receiver.name == "prototype":
        return _INHERITED + (HOLE if HOLE in name else name)
    return ITEMS if is_index(name) else HOLE if HOLE in name else name


def _by_unknown_key(machine: Machine, receiver: Value, key: str, marks: int) -> Value:
    if receiver == GLOBAL and not key.strip(HOLE):
        machine.trace.reads[ALL_SECRETS, machine.circumstances] = None
    kind, is_lost = type(receiver), bool(marks & (LOST | PICKED))
    found: list[Value]
    if isinstance(receiver, str | Bulk):
        found = [unknown_from(character_of(receiver, receiver) if isinstance(receiver, str) else receiver)]
    elif kind is Cells or kind is Array or kind is Closure:
        found = [None, *_fitting(machine, receiver if kind is Cells else receiver.named, key)]
        found += [items_of(machine, receiver)] if kind is Array else []
    elif kind is Host or kind is Unknown:
        return _of_reader_by_unknown_key(machine, receiver, key, marks)
    else:
        found = [unknown_from(receiver)]
    if kind is Cells and receiver.wild and UNTRACKED in options(receiver.get(HOLE)) and marks & LOST:
        found.append(Host(UNIDENTIFIED, HOLE, "", marks))  # it may be a copy of one of the reader's objects
    if key.strip(HOLE) and UNTRACKED in options(either(found)):
        found += [Host(UNIDENTIFIED, name) for name in key_names(key) if name in WATCHED]
    if kind in (Closure, Method, Bound):  # it may be the function's constructor, which runs text
        return either([*found, Host(UNIDENTIFIED, HOLE, "", marks) if marks & LOST else UNKNOWN])
    found += [value for name, value in machine.given.items() if is_lost and name.startswith(_INHERITED)]
    return either([*found, Method(HOLE, receiver)] if marks & LOST else found)


def _fitting(machine: Machine, cells: Cells, key: str) -> list[Value]:
    machine.steps += len(cells) // 4
    if cells.escaped:
        return [UNTRACKED, *(item for value in cells.values() for item in options(value) if is_reader_object(item))]
    found = [value for name, value in cells.items() if name != "__proto__" and (HOLE in name or fits(key, name))]
    parents = [parent for parent in options(cells.get("__proto__")) if type(parent) is Cells]
    for parent in parents:
        found += parent.values()
    if any("__proto__" in parent for parent in parents):
        escapes.release(machine, cells["__proto__"])
    return [*found, UNTRACKED] if any(parent.escaped for parent in parents) else found


def _of_reader_by_unknown_key(machine: Machine, receiver: Value, key: str, marks: int) -> Value:
    owner = receiver if type(receiver) is Host else Host("", UNIDENTIFIED, "", unknown_from(receiver).marks)
    found = _fitting(machine, machine.globals.variables, key) if owner == GLOBAL else []
    found += [machine.given[name] for name in (ITEMS, HOLE) if name in machine.given]
    if key.strip(HOLE):  # part of the name is known
        found += [_of_host(machine, owner, name) for name in key_names(key)]
        found += [value for name, value in machine.given.items() if fits(key, name)]
        return either([*found, Unknown(unknown_from(owner).marks)])
    if marks & LOST or (is_reader_object(owner) and not (owner == GLOBAL and marks & PICKED)):
        return either([*found, Host(owner.path, HOLE, owner.field, marks)])
    return either([*found, Unknown(unknown_from(owner).marks)])
