"""Fold all of a document's scripts, which share their global variables and may run in any order."""

import re
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

from pdfvet.javascript import calls, expressions, literals, loops, reader_calls, statements
from pdfvet.javascript.behaviour import Behaviour, Circumstances
from pdfvet.javascript.host import StoredText
from pdfvet.javascript.known_calls import OUTWARD, PROMPTS, RUNNERS
from pdfvet.javascript.machine import FUEL, Machine
from pdfvet.javascript.sifting import FORM_HELPER, could_be_harmful, could_matter, could_spell_a_call
from pdfvet.javascript.syntax import text_of
from pdfvet.javascript.trace import Trace
from pdfvet.javascript.values import DECODED, UNKNOWN, UNREAD, Array, Closure, Value
from pdfvet.limits import Budget

_HANDLERS = literals.HANDLERS | expressions.HANDLERS | statements.HANDLERS | loops.HANDLERS
# Without a decoder or a way to run its result, no long loop is worth unrolling.
_UNPACKING = re.compile(
    r"\]\s*+[(\[]|\\[ux]|unescape|fromCharCode|constructor|\b(?:this|app|util|Collab)\s*+\[|" + "|".join(RUNNERS)
)
_RUNS = re.compile("|".join(RUNNERS))
_RUNS_OR_LEAVES = re.compile("|".join((*RUNNERS, *OUTWARD)))
_LARGE_TEXT, _MANY_FUNCTIONS = 20_000, 25
_MOST_FOLDED = 32
_FOLDED: dict[object, dict[str, Behaviour]] = {}
_ALLOWANCE = 100  # steps
_could_matter = partial(could_matter, within_script=True)
_FEW_ROUNDS, _MOST_ROUNDS = 40, 20_000


def fold_scripts(scripts: Sequence[str], stored: StoredText, budget: Budget) -> dict[str, Behaviour]:
    """Return what each script would do. Those that need no click must come first."""
    # Authoring tools put the same few scripts, such as a version check, into every form.
    own = tuple(script for script in scripts if not FORM_HELPER.fullmatch(script))
    key = (own, budget.limits)
    if key in _FOLDED:
        return dict(_FOLDED[key])
    watched_text = _WatchedText(stored)
    text = cast(StoredText, watched_text)
    folding = _Folding(scripts, text, budget, reads_stored_text=False)
    traces = folding.run()
    if any(map(folding.lacks_stored_text, traces.values())):
        watched_text.was_read = True
        uninformed, traces = traces, _Folding(scripts, text, budget, reads_stored_text=True).run()
        for source, trace in uninformed.items():
            trace.drop_unread()
            traces[source].add(trace)
    found = {source: trace.behaviour() for source, trace in traces.items()}
    is_self_contained = not (watched_text.was_read or budget.gaps or folding.replaces_helpers)
    if is_self_contained and folding.is_brief:
        if len(_FOLDED) >= _MOST_FOLDED:
            del _FOLDED[next(iter(_FOLDED))]
        _FOLDED[key] = {source: found[source] for source in own}
    return found


class _WatchedText:
    """Tells whether a folding depended on its document, and not on the scripts alone."""

    def __init__(self, stored: StoredText) -> None:
        # Functions and their scopes form cycles, which must not keep the file in memory.
        self._stored, self.was_read = weakref.proxy(stored), False

    def __getattr__(self, name: str) -> object:
        self.was_read = True
        return getattr(self._stored, name)


class _Folding:
    def __init__(self, scripts: Sequence[str], stored: StoredText, budget: Budget, *, reads_stored_text: bool) -> None:
        self._scripts = scripts
        text = "\n".join(script for script in scripts if not FORM_HELPER.fullmatch(script))
        self._machine = machine = Machine(_HANDLERS, calls.call_at_any_time, stored, budget, text)
        machine.reads_stored_text = reads_stored_text
        machine.is_large = len(machine.text) > _LARGE_TEXT and machine.text.count("function") > _MANY_FUNCTIONS
        if machine.is_large or not _RUNS_OR_LEAVES.search(machine.text):
            machine.allowance = _ALLOWANCE
        machine.most_rounds = _MOST_ROUNDS if not machine.is_large and _UNPACKING.search(machine.text) else _FEW_ROUNDS

    @property
    def replaces_helpers(self) -> bool:
        """Tell whether the scripts define a name that one of Acrobat's formatting functions may have."""
        return any(name.startswith("AF") for name in self._machine.globals.variables)

    @property
    def is_brief(self) -> bool:
        """Tell whether the scripts are short and unpack nothing, so that their record takes little memory."""
        return (
            len(self._machine.text) < _LARGE_TEXT
            and not _RUNS.search(self._machine.text)
            and self._machine.steps < FUEL // 8
        )

    def run(self) -> dict[str, Trace]:
        """Fold each script as the file lists them. If order matters, fold each again as if any other may have run."""
        machine, traces = self._machine, self._fold_in_every_order()
        untraced = [trace for trace in traces.values() if trace.has_untraced_code]
        # A large form runs text and calls members in more ways than can be followed, and means no harm by it.
        if untraced and machine.is_large and not could_spell_a_call(machine.literals):
            for trace in untraced:
                trace.excuse_untraced_code()
        return traces

    def lacks_stored_text(self, trace: Trace) -> bool:
        """Tell whether something in a trace depends on a field or a note that has not been looked up."""
        if any(marks & UNREAD and call.name.value not in {*RUNNERS, *PROMPTS} for call, marks in trace.calls.items()):
            return True
        runs = [run for run in trace.runs if run.marks & UNREAD]
        if not runs or not self._machine.is_large or any(run.marks & DECODED for run in runs):
            return bool(runs)
        return any("(" in text and could_be_harmful(text) for text in self._machine.stored.fields.values())

    def _fold_in_every_order(self) -> dict[str, Trace]:
        machine, memory = self._machine, self._machine.memory
        start = memory.now()
        traces = self._fold_each(self._scripts, in_any_order=False)
        # A call that was picked up, or that nothing was seen to reach, may be made after another order of events.
        may_be_made = machine.uncalled > 0 or any(call.when.dormant for it in traces.values() for call in it.calls)
        # A large form is spared most of this, unless one event could leave a call's name for the next to run.
        is_suspect = machine.is_large and could_spell_a_call(machine.literals)
        if not (machine.order_matters or is_suspect or (may_be_made and not machine.is_large)):
            return traces
        memory.merge(start, at_any_point=True, once_defined=True)
        memory.forget_counts(start)
        middle = memory.now()
        before = memory.signatures(middle)
        later = self._fold_each(self._scripts, in_any_order=True)
        for source, trace in traces.items():
            if not trace.undefined.isdisjoint(machine.globals.variables):  # it needed a script that stands later
                trace.drop_solved(later[source])
            later[source].add(trace)
        if memory.distrust_changed(before):  # each further event may change them again
            is_any_wanted = is_suspect or not machine.is_large
            again = [source for source in self._scripts if is_any_wanted or later[source].leads_out]
            for source, trace in self._fold_each(again, in_any_order=True).items():
                later[source].add(trace)
        return later

    def _fold_each(self, scripts: Sequence[str], *, in_any_order: bool) -> dict[str, Trace]:
        machine, traces = self._machine, {}
        machine.fuel = machine.steps + FUEL
        machine.in_any_order = in_any_order
        machine.summaries.clear()
        for source in scripts:
            machine.trace = traces[source] = Trace()
            if (helper := FORM_HELPER.fullmatch(source)) and helper[1] not in machine.globals.variables:
                continue
            start = machine.memory.now()
            self._fold(partial(reader_calls.fold_source, machine, source, machine.globals), Circumstances())
            if in_any_order:
                machine.memory.merge(start, at_any_point=True, once_defined=True)
            self._fold_later_code(merges=in_any_order)
            machine.trace.undefined -= machine.globals.variables.keys()
        self._sweep()
        self._fold_given_code(traces)
        return traces

    def _fold_later_code(self, *, merges: bool) -> None:
        machine, done = self._machine, set[object]()
        while machine.later:
            key = next(iter(machine.later))
            work, when = machine.later.pop(key)
            if key not in done:
                done.add(key)
                start = machine.memory.now()
                self._fold(work, when)
                if merges:
                    machine.memory.merge(start, at_any_point=True, once_defined=True)

    def _sweep(self) -> None:
        """Fold the code that was passed over. It is folded only once, so what may run at any time runs again after."""
        machine = self._machine
        machine.in_any_order |= not machine.is_large
        while machine.postponed:
            skipped, scope, machine.trace, when = machine.postponed.popleft()
            node, start = skipped.node if isinstance(skipped, Closure) else skipped, machine.memory.now()
            if node.id in machine.visited or not (could_be_harmful if machine.is_large else _could_matter)(
                text_of(node)
            ):
                continue
            machine.sweep_start = start.clock
            if isinstance(skipped, Closure):
                work = partial(calls.enter, machine, skipped, Array([UNKNOWN], vague=True))
            else:
                work = partial(machine.fold, node, scope)
            self._fold(work, Circumstances(when.dormant or isinstance(skipped, Closure), True, when.clicked))
            self._fold_later_code(merges=False)
            machine.memory.undo(start)

    def _fold_given_code(self, traces: dict[str, Trace]) -> None:
        """Text that a script gave to the reader may be what another gets back, and runs."""
        machine = self._machine
        for trace in traces.values() if machine.given_code else ():
            if any(run.source is None and not run.dormant for run in trace.runs):
                machine.trace = trace
                for source in list(machine.given_code):
                    self._fold(
                        partial(reader_calls.run, machine, source, machine.globals, strict=True), Circumstances()
                    )
                return

    def _fold(self, work: Callable[[], Value], when: Circumstances) -> None:
        machine = self._machine
        machine.dormant, machine.clicked = when.dormant, when.clicked
        machine.conditions = when.conditional
        with machine.budget.part():
            machine.fold_to_the_end(work)
