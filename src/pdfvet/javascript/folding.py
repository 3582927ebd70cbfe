"""Fold all of a document's scripts, which share their global variables."""

import re
from collections.abc import Sequence

from pdfvet.javascript import calls, expressions, statements
from pdfvet.javascript.host import StoredText
from pdfvet.javascript.machine import Closure, Machine
from pdfvet.javascript.syntax import text_of
from pdfvet.javascript.trace import RUNNERS, Trace
from pdfvet.javascript.values import UNKNOWN
from pdfvet.limits import Budget

# A function that nothing calls is folded only if it names a watched call, or could compute a name or a block.
_INDIRECT = re.compile(r"\]\s*+\(|\\[ux]|\b(?:unescape|fromCharCode|constructor|repeat|while|\w+Array(?:Buffer)?)\b")
_UNPACKING = re.compile(r"\]\s*+[(\[]|\\[ux]|unescape|fromCharCode|constructor|\b(?:this|app|util|Collab)\s*+\[")
_HANDLERS = expressions.HANDLERS | statements.HANDLERS


def fold_scripts(sources: Sequence[str], stored: StoredText, watched: frozenset[str], budget: Budget) -> list[Trace]:
    """Return a trace for each script. Calls of the `watched` names are recorded."""
    machine = Machine(_HANDLERS, stored, watched | set(RUNNERS), budget)
    everything = "\n".join(sources)
    machine.written = frozenset(name for name in machine.watched if name in everything)
    machine.may_unpack = bool(_UNPACKING.search(everything) or not machine.written.isdisjoint(RUNNERS))
    traces = [_fold(machine, source) for source in sources]
    # What a script lacked may be kept in a field, or be defined by a script that stands later in the file.
    lacking = [index for index, trace in enumerate(traces) if trace.has_unknowns]
    _sweep(machine)
    machine.reads_fields = True
    for index in lacking if machine.has_fuel else ():
        machine.source_room += len(sources[index])
        again = _fold(machine, sources[index])
        _sweep(machine)
        traces[index] = again.after(traces[index])
    return traces


def _sweep(machine: Machine) -> None:
    """Fold the code that was passed over."""
    while machine.postponed:
        skipped, scope, machine.trace = machine.postponed.popleft()
        machine.conditions = 1
        machine.dormant = isinstance(skipped, Closure) or scope.parent is not None
        with machine.budget.part():
            if isinstance(skipped, Closure) and skipped.node.id not in machine.visited:
                if machine.names.search(source := text_of(skipped.node)) or _INDIRECT.search(source):
                    calls.enter(machine, skipped, [UNKNOWN] * 8)
            elif not isinstance(skipped, Closure) and skipped.id not in machine.visited:
                machine.fold_perhaps(skipped, scope)
    machine.dormant, machine.conditions = False, 0


def _fold(machine: Machine, source: str) -> Trace:
    machine.trace = Trace()
    with machine.budget.part():
        calls.fold_source(machine, source, machine.globals)
    machine.possible_jumps.clear()
    return machine.trace
