"""Values that go where folding can't follow them.

A function that escapes may be called at any time with anything, so it is folded that way at once. An object that
escapes may hold anything from then on.
"""

import re

from pdfvet.javascript.choices import either
from pdfvet.javascript.conversions import outline
from pdfvet.javascript.known_calls import WATCHED
from pdfvet.javascript.machine import Machine
from pdfvet.javascript.values import (
    GLOBAL,
    HOLE,
    UNTRACKED,
    Array,
    Bound,
    Cells,
    Closure,
    Host,
    Method,
    Unknown,
    Value,
    options,
)

NAMES_A_CALL = re.compile("|".join(sorted(WATCHED)))
ANY_THIS = either([GLOBAL, UNTRACKED])


def release(machine: Machine, value: Value, argument: Value = UNTRACKED, *, may_change: bool = True) -> None:
    """Hand a value, and all that it holds, to code that may call its functions with `argument` and change it."""
    if type(value) in (str, Unknown):
        note_code(machine, value)
        return
    pending, seen = [(option, ANY_THIS) for option in options(value)], set()
    for item, this in pending:
        kind = type(item)
        if kind in (Closure, Bound, Method) or (
            kind is Host and (item.name in WATCHED or (may_change and HOLE in item.name))
        ):
            machine.call_at_any_time(machine, item, argument, this)
        elif (kind is Cells or kind is Array) and item not in seen:
            seen.add(item)
            cells = item.named if kind is Array else item
            if not cells.escaped:
                if may_change and (not machine.dormant or cells.born > machine.sweep_start):
                    cells.escaped = True
                machine.steps += len(item) // 4
                held = [*item, *cells.values()] if kind is Array else cells.values()
                holder = UNTRACKED if may_change else item
                pending += [(option, holder) for inner in held for option in options(inner)]
        else:
            note_code(machine, item)


def release_functions(machine: Machine, value: Value, this: Value) -> None:
    """Allow for a getter, or a method such as `toString`, which is called without being named."""
    for option in options(value):
        if type(option) in (Closure, Bound, Method) or (type(option) is Host and option.name in WATCHED):
            machine.call_at_any_time(machine, option, UNTRACKED, this)


def note_code(machine: Machine, value: Value) -> None:
    """Keep text that names a call that matters, in case the reader hands it back to be run."""
    for option in options(value):
        if isinstance(option, str | Unknown) and "(" in (text := outline(option)) and NAMES_A_CALL.search(text):
            machine.given_code[str(text)] = None
