"""One budget for an input and all inside it, with the one ledger of what went unread."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pdfvet.report import Location, Unread
from pdfvet.settings import MIB, Limits

_BYTES_PER_SHARE = 4 * MIB
_SHARES_OF_AN_INPUT = 2  # so that one bomb in an archive leaves as much again for the other members
_MOST_GAPS_OF_A_PART = 50


class LimitError(Exception):
    """A limit ended a piece of work. The ledger has it already, and what was found before still counts."""


@dataclass(frozen=True, slots=True)
class Gap:
    """A part of a file that was not read."""

    cause: Unread
    message: str
    where: Location


def shares(size: int) -> float:
    """Return how many times the limits a file of this size is given."""
    return max(1, size / _BYTES_PER_SHARE)


class Budget:
    """What an input may still spend.

    Code that cuts a read short calls `record` or `exceeded` on the spot. A gap then rises from part to part until a
    report takes it, so no caller has to pass it on, and none can forget to.
    """

    def __init__(self, limits: Limits, size: int = 0, spent: float = 0) -> None:
        self.limits = limits
        self.gaps: list[Gap] = []  # of the part in hand
        self.renew(size, spent)

    def renew(self, size: int, spent: float = 0) -> None:
        """Begin an input of this size, which has taken so many seconds already."""
        limits, scale = self.limits, _SHARES_OF_AN_INPUT * shares(size)
        self.decoded_bytes = int(limits.decoded_bytes * scale)
        self.guessing = 0.0  # the seconds lost to wrong passwords
        self._objects = int(limits.objects * scale)
        # CPU time, so that a busy machine changes no verdict.
        self._started = time.thread_time() - spent
        self._deadline = self._started + limits.seconds * scale
        self._next_look = 0.0
        self._longest_step = limits.seconds * shares(size)

    def record(self, cause: Unread, message: str, number: int | None = None) -> None:
        """Enter something that was not read, with the number of its object if it has one."""
        self._enter(Gap(cause, message, Location(number)))

    def exceeded(self, limit: str, number: int | None = None) -> LimitError:
        """Enter that the limit of this name was reached. Raise the result if the work cannot go on."""
        return self.stopped(f"The file exceeds the limit {limit} = {getattr(self.limits, limit):,}.", number)

    def stopped(self, message: str, number: int | None = None) -> LimitError:
        """Do as `exceeded`, for a bound that is no setting."""
        self.record(Unread.LIMIT, message, number)
        return LimitError(message)

    def take_gaps(self) -> list[Gap]:
        """Hand the gaps of the part in hand to its report."""
        gaps, self.gaps = self.gaps, []
        return gaps

    @contextmanager
    def part(self, name: str | None = None) -> Iterator[None]:
        """Work on one part. A limit ends only that part, and the gaps that nothing took rise under its name."""
        outer, self.gaps = self.gaps, []
        try:
            yield
        except LimitError as error:
            if not self.gaps:
                self.record(Unread.LIMIT, str(error))
        except (MemoryError, RecursionError) as error:
            self.exceeded("memory_bytes" if isinstance(error, MemoryError) else "depth")
        finally:
            inner, self.gaps = self.gaps, outer
            for gap in inner:
                self._enter(Gap(gap.cause, gap.message, gap.where.within(name)))

    @contextmanager
    def share(self, size: int) -> Iterator[None]:
        """Hold one PDF, with all that is attached to it, to its share of what the input has left."""
        deadline, limits = self._deadline, self.limits
        held_bytes = max(self.decoded_bytes - limits.decoded_bytes, 0)
        held_objects = max(self._objects - limits.objects, 0)
        self.decoded_bytes -= held_bytes
        self._objects -= held_objects
        self._deadline, self._next_look = min(deadline, time.thread_time() + limits.seconds * shares(size)), 0
        try:
            yield
        finally:
            self.decoded_bytes += held_bytes
            self._objects = max(self._objects, 0) + held_objects
            self._deadline = deadline

    @property
    def spent(self) -> float:
        """The seconds that the input has taken."""
        return time.thread_time() - self._started

    @property
    def seconds_left(self) -> float:
        """The CPU time that the part in hand may still take."""
        return max(self._deadline - time.thread_time(), 0)

    @property
    def seconds_for_a_step(self) -> float:
        """The time after which one piece of work, such as unpacking a member, counts as hanging."""
        return min(self.seconds_left, self._longest_step)

    @property
    def room(self) -> int:
        """The size of the largest member that may still be unpacked."""
        return min(self.decoded_bytes, self.limits.file_bytes)

    def check_time(self) -> None:
        """Raise `LimitError` if the time is up."""
        # The wall clock is far cheaper to read, and CPU time cannot outrun it.
        if time.monotonic() > self._next_look:
            if not (left := self.seconds_left):
                raise self.exceeded("seconds")
            self._next_look = time.monotonic() + left

    def check_size(self, size: int) -> None:
        """Refuse a member that would unpack to this size."""
        if size > self.room:
            raise self.exceeded("file_bytes" if size > self.limits.file_bytes else "decoded_bytes")

    def check_count(self, members: int) -> None:
        """Refuse a container of so many members."""
        if members > self.limits.members:
            raise self.exceeded("members")

    def spend_bytes(self, size: int) -> None:
        """Count bytes that were decompressed."""
        self.decoded_bytes = max(self.decoded_bytes - size, 0)

    def spend_objects(self, count: int) -> None:
        """Count objects that were parsed, and raise `LimitError` past the limit."""
        self._objects -= count
        if self._objects < 0:
            raise self.exceeded("objects")

    def _enter(self, gap: Gap) -> None:
        is_full = len(self.gaps) >= _MOST_GAPS_OF_A_PART and any(gap.cause is known.cause for known in self.gaps)
        if not is_full and gap not in self.gaps:
            self.gaps.append(gap)
