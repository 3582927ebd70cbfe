"""Fold all of a document's scripts, which share their global variables."""

from collections.abc import Sequence

from pdfvet.document.budget import Budget, LimitError
from pdfvet.javascript import calls, expressions, statements
from pdfvet.javascript.host import StoredText
from pdfvet.javascript.machine import Closure, Machine
from pdfvet.javascript.trace import Trace
from pdfvet.javascript.values import UNKNOWN

_HANDLERS = expressions.HANDLERS | statements.HANDLERS


def fold_scripts(
    sources: Sequence[str], stored: StoredText, watched: frozenset[str], budget: Budget
) -> tuple[list[Trace], list[LimitError]]:
    """Return a trace for each script, and the limits that cut any short. Calls of the `watched` names are recorded."""
    machine, errors = Machine(_HANDLERS, stored, watched | set(calls.RUNNERS), budget), list[LimitError]()
    everything = "\n".join(sources)
    machine.written = frozenset(name for name in machine.watched if name in everything)
    traces = [_fold(machine, source, errors) for source in sources]
    for index, trace in enumerate(traces if len(sources) > 1 else ()):
        # What a script lacked may be defined by one that stands later in the file, but runs before it.
        if any(layer.source is None for layer in trace.layers) or any("?" in call.name for call in trace.calls):
            traces[index] = _fold(machine, sources[index], errors)
    while machine.postponed:
        skipped, scope, machine.trace = machine.postponed.popleft()
        machine.dormant = isinstance(skipped, Closure) or scope.parent is not None
        try:
            if isinstance(skipped, Closure) and skipped.node.id not in machine.visited:
                calls.enter(machine, skipped, [UNKNOWN] * 8)
            elif not isinstance(skipped, Closure) and skipped.id not in machine.visited:
                machine.fold_perhaps(skipped, scope)
        except (LimitError, RecursionError) as error:
            errors.append(error if isinstance(error, LimitError) else budget.exceeded("depth"))
    return traces, errors


def _fold(machine: Machine, source: str, errors: list[LimitError]) -> Trace:
    machine.trace = Trace()
    try:
        calls.fold_source(machine, source, machine.globals)
    except (LimitError, RecursionError) as error:
        errors.append(error if isinstance(error, LimitError) else machine.budget.exceeded("depth"))
    machine.possible_jumps.clear()
    return machine.trace
