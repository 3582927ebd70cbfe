"""What one input may still spend, and what was left unread."""

import time
from dataclasses import dataclass

from pdfvet.report import Unread
from pdfvet.settings import Limits


class LimitError(Exception):
    """A limit ended a piece of work. What was found before it still counts."""


@dataclass(frozen=True, slots=True)
class Gap:
    """A part of a file that was not read."""

    cause: Unread
    message: str
    object: int | None = None


class Budget:
    """Shared by a file and everything nested in it."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.decoded_bytes = limits.decoded_bytes
        self.members = limits.members
        self._objects = limits.objects
        self._deadline = time.monotonic() + limits.seconds

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 1e-3)

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise self.exceeded("seconds")

    def spend_objects(self, count: int) -> None:
        self._objects -= count
        if self._objects < 0:
            raise self.exceeded("objects")

    def exceeded(self, limit: str) -> LimitError:
        return LimitError(f"The file exceeds the limit {limit} = {getattr(self.limits, limit):,}.")

    def gap(self, limit: str, number: int | None = None) -> Gap:
        return Gap(Unread.LIMIT, str(self.exceeded(limit)), number)
