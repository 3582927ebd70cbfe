"""Fold all of a document's scripts, which share their global variables."""

import re
from collections.abc import Sequence

from pdfvet.javascript import calls, expressions, statements
from pdfvet.javascript.host import StoredText
from pdfvet.javascript.machine import Closure, Machine
from pdfvet.javascript.syntax import text_of
from pdfvet.javascript.trace import RUNNERS, Trace
from pdfvet.javascript.values import UNKNOWN
from pdfvet.limits import Budget, LimitError

# A function that nothing calls is folded only if it names a watched call, or could compute a name or a block.
_INDIRECT = re.compile(r"\]\s*+\(|\\[ux]|\b(?:unescape|fromCharCode|constructor|repeat|while|\w+Array(?:Buffer)?)\b")
_UNPACKING = re.compile(r"\]\s*+[(\[]|\\[ux]|unescape|fromCharCode|constructor|\b(?:this|app|util|Collab)\s*+\[")
_HANDLERS = expressions.HANDLERS | statements.HANDLERS


def fold_scripts(
    sources: Sequence[str], stored: StoredText, watched: frozenset[str], budget: Budget
) -> tuple[list[Trace], list[str]]:
    """Return a trace for each script, and the limits that cut any short. Calls of the `watched` names are recorded."""
    machine, errors = Machine(_HANDLERS, stored, watched | set(RUNNERS), budget), list[str]()
    everything = "\n".join(sources)
    machine.written = frozenset(name for name in machine.watched if name in everything)
    machine.may_unpack = bool(_UNPACKING.search(everything) or not machine.written.isdisjoint(RUNNERS))
    traces = [_fold(machine, source, errors) for source in sources]
    # What a script lacked may be kept in a field, or be defined by a script that stands later in the file.
    lacking = [index for index, trace in enumerate(traces) if trace.has_unknowns]
    _sweep(machine, errors)
    machine.reads_fields = True
    for index in lacking if machine.has_fuel else ():
        machine.source_room += len(sources[index])
        again = _fold(machine, sources[index], errors)
        _sweep(machine, errors)
        traces[index] = again.after(traces[index])
    return traces, errors


def _sweep(machine: Machine, errors: list[str]) -> None:
    """Fold the code that was passed over."""
    while machine.postponed:
        skipped, scope, machine.trace = machine.postponed.popleft()
        machine.conditions = 1
        machine.dormant = isinstance(skipped, Closure) or scope.parent is not None
        try:
            if isinstance(skipped, Closure) and skipped.node.id not in machine.visited:
                if machine.names.search(source := text_of(skipped.node)) or _INDIRECT.search(source):
                    calls.enter(machine, skipped, [UNKNOWN] * 8)
            elif not isinstance(skipped, Closure) and skipped.id not in machine.visited:
                machine.fold_perhaps(skipped, scope)
        except (LimitError, RecursionError) as error:
            errors.append(str(error if isinstance(error, LimitError) else machine.budget.exceeded("depth")))
    machine.dormant, machine.conditions = False, 0


def _fold(machine: Machine, source: str, errors: list[str]) -> Trace:
    machine.trace = Trace()
    try:
        calls.fold_source(machine, source, machine.globals)
    except (LimitError, RecursionError) as error:
        errors.append(str(error if isinstance(error, LimitError) else machine.budget.exceeded("depth")))
    machine.possible_jumps.clear()
    return machine.trace
