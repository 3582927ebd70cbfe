"""How much time a worker has spent on the part in hand."""

# Only CPU time counts, so that a busy machine changes no verdict. The clock is a backstop for a worker that waits.
_WALL_TIMES_CPU = 50
_STALL_TIMES_CPU, _STALL_SECONDS = 2, 3


def longest_wait(cpu_seconds: float) -> float:
    """Return the wall-clock time after which even a part that is still within its CPU time is given up."""
    return _WALL_TIMES_CPU * cpu_seconds + _STALL_SECONDS


class Meter:
    """Fed by the watchdog, tick by tick."""

    __slots__ = ("_reading", "_stalled", "allowed", "cpu", "wall")

    def __init__(self, allowed: float) -> None:
        self.allowed = allowed
        self.cpu = self.wall = self._stalled = 0.0
        self._reading: float | None = None

    def advance(self, reading: float, passed: float) -> None:
        """Take a reading of the worker's CPU clock, `passed` seconds after the last."""
        used = 0 if self._reading is None else max(0, reading - self._reading)
        self._reading = reading
        self.cpu += used
        self.wall += passed
        self._stalled = 0 if used else self._stalled + passed

    @property
    def overrun(self) -> str | None:
        """Why the worker must be stopped, if it must."""
        if self.cpu > self.allowed:
            return f"The scan was stopped at the time limit, after {self.cpu:.1f} seconds of CPU time."
        if self._stalled > _STALL_TIMES_CPU * self.allowed + _STALL_SECONDS or self.wall > longest_wait(self.allowed):
            return f"The scan was stopped at the time limit, after it had hung for {self.wall:.0f} seconds."
        return None
