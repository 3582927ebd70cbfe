"""Every change to a variable, object or array, so that code which may not have run can be allowed for."""

from collections.abc import Callable
from typing import NamedTuple

from pdfvet.javascript.choices import blur, either, fits, signature, stand_in, widen
from pdfvet.javascript.values import CLOCK, HOLE, LARGE, UNTRACKED, Array, Cells, Value, options, unknown_from

MISSING = object()


class Moment(NamedTuple):
    """A point in the folding."""

    changes: int
    clock: int


class Memory:
    """Writes take effect at once. Where they may not have happened, the values that they replaced are merged back."""

    def __init__(self, when_missing: Callable[[Cells, str], Value]) -> None:
        self._when_missing = when_missing
        self._changes: list[tuple[Cells | Array, str, Value]] = []
        self._volatile: dict[tuple[Cells | Array, str], Value] = {}

    def now(self) -> Moment:
        """Return this point, to compare later ones with."""
        return Moment(len(self._changes), next(CLOCK))

    def write(self, cells: Cells, name: str, value: Value) -> None:
        """Set a variable or a property. A name with holes may be any that fits, so it only gains a value."""
        old = cells.get(name, MISSING)
        if HOLE in name:
            if old is MISSING:
                cells.wild += (name,)
            else:
                value = either((old, value))
        if self._volatile and (cells, name) in self._volatile:
            value = either((value, self._volatile[cells, name]))
        if old is not value:
            self._changes.append((cells, name, old))
            cells[name] = value

    def rearrange(self, array: Array, removed: list[Value]) -> None:
        """Note that an array changes, and the items that it loses."""
        self._changes.append((array, "", removed))

    def replaced(self, since: Moment, *, new_too: bool = False) -> dict[tuple[Cells | Array, str], list[Value]]:
        """Return each place that has changed, with the values that it lost."""
        found: dict[tuple[Cells | Array, str], list[Value]] = {}
        for holder, name, old in self._changes[since.changes :]:
            if new_too or holder.born < since.clock:
                found.setdefault((holder, name), []).append(old)
        return found

    def merge(
        self, since: Moment, *, at_any_point: bool = False, older_than: Moment | None = None, once_defined: bool = False
    ) -> None:
        """Allow for the code since that moment not to have run, or to have stopped at any point."""
        if len(self._changes) == since.changes:
            return
        for (holder, name), olds in self.replaced(since, new_too=at_any_point).items():
            if older_than and holder.born > older_than.clock:
                continue
            if isinstance(holder, Array):
                _make_vague(holder, olds)
            elif name in holder:
                olds = olds if at_any_point else olds[:1]
                is_new = once_defined or holder.born > since.clock
                earlier = [self._value(holder, name, old) for old in olds if not (is_new and old is MISSING)]
                holder[name] = either((*earlier, holder[name]))

    def widen(self, since: Moment, *, may_grow: bool) -> bool:
        """Allow for the code since that moment to run any number of times. Tell whether that adds anything."""
        added = False
        for (holder, name), olds in self.replaced(since).items():
            if isinstance(holder, Array):
                added |= not holder.vague or _has_new_kinds(holder, len(olds))
                _make_vague(holder, olds)
            elif name in holder:
                old, new = olds[0], holder[name]
                holder[name] = (
                    either((self._value(holder, name, old), new))
                    if old is MISSING or old is None
                    else widen(old, new, may_grow=may_grow)
                )
                added |= signature(holder[name]) != signature(old)
        return added

    def forget_counts(self, since: Moment) -> None:
        """Allow for the numbers that changed since that moment to have gone on changing."""
        for holder, name in self.replaced(since, new_too=True):
            if isinstance(holder, Cells) and sum(type(item) is float for item in options(holder.get(name))) > 1:
                holder[name] = either(
                    unknown_from(item) if type(item) is float else item for item in holder[name].options
                )

    def signatures(self, before: Moment) -> dict[tuple[Cells | Array, str], object]:
        """Return what each place that has ever changed holds now, if it was there before that moment."""
        places = {(holder, name) for holder, name, _ in self._changes if holder.born < before.clock}
        return {(holder, name): signature(holder.get(name)) for holder, name in places if isinstance(holder, Cells)}

    def distrust_changed(self, before: dict[tuple[Cells | Array, str], object]) -> bool:
        """Allow for anything in the places that hold more now than `signatures` found. Tell whether there are any."""
        changed = False
        for (holder, name), old in before.items():
            if isinstance(holder, Cells) and name in holder and _gained(old, signature(holder[name])):
                holder[name], changed = blur(options(holder[name])), True
        return changed

    def keep_unsure(self, cells: Cells, names: list[str]) -> None:
        """Have these variables never hold only what is assigned to them."""
        self._volatile |= {(cells, name): UNTRACKED for name in names}

    def distrust(self, since: Moment, *, with_anything: bool = True) -> list[Value]:
        """Allow for the code since that moment to run again at any time, and overwrite what it wrote. Return that."""
        written: list[Value] = []
        for holder, name in self.replaced(since):
            if isinstance(holder, Array):
                holder.named.escaped = True
                written += holder
            elif name in holder:
                written.append(holder[name])
                like = stand_in(holder[name])
                self._volatile[holder, name] = UNTRACKED if with_anything and like.marks & ~LARGE else like
                holder[name] = either((holder[name], self._volatile[holder, name]))
        self.merge(since)
        return written

    def undo(self, since: Moment) -> None:
        """Take back what code wrote that would never run."""
        for (holder, name), olds in self.replaced(since).items():
            if isinstance(holder, Array):
                _make_vague(holder, olds)
            elif olds[0] is MISSING:
                holder.pop(name, None)
                holder.wild = tuple(key for key in holder.wild if key != name)
            else:
                holder[name] = olds[0]
        del self._changes[since.changes :]

    def _value(self, cells: Cells, name: str, old: Value) -> Value:
        return self._when_missing(cells, name) if old is MISSING else old


def unlisted(cells: Cells, name: str) -> list[Value]:
    """Return what a property may hold besides the value under its own name."""
    found = [cells[key] for key in cells.wild if HOLE in name or fits(key, name)]
    return [*found, UNTRACKED] if cells.escaped else found


def _gained(old: object, new: object) -> bool:
    before, after = (part if isinstance(part, frozenset) else {part} for part in (old, new))
    return not after <= before


def _make_vague(array: Array, removed: list[Value]) -> None:
    array.vague = True
    for items in removed:
        array += items
        items.clear()


def _has_new_kinds(array: Array, added: int) -> bool:
    return not set(map(signature, array[-added:])) <= set(map(signature, array[:-added]))
