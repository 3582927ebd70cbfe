"""The counts of a batch: as a progress bar while it runs, and as a closing line."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pdfvet.render.words import counted
from pdfvet.report import Report, Verdict
from pdfvet.workers.sources import Event

_REFRESH_SECONDS = 0.2


@dataclass
class Tally:
    """The counts behind a scan's progress bar and summary."""

    verdicts: Counter[Verdict] = field(default_factory=Counter)
    evasive: int = 0
    inputs: int = 0  # a container is one
    skipped: int = 0
    resumed: int = 0
    started: float = field(default_factory=time.monotonic)

    def add(self, event: Event) -> None:
        """Count a report, or the end of an input."""
        if isinstance(event, Report):
            self.verdicts[event.verdict] += 1
            self.evasive += bool(event.evasive)
        elif event is not None:
            self.inputs += 1
            self.skipped += not event.reports

    def resume(self, earlier: "Tally", sign: int = 1) -> None:
        """Add the counts of an earlier run, or take them away."""
        self.verdicts.update({verdict: sign * count for verdict, count in earlier.verdicts.items()})
        self.verdicts = +self.verdicts  # without the verdicts that are down to none
        self.evasive += sign * earlier.evasive
        self.skipped += sign * earlier.skipped
        self.inputs += sign * earlier.inputs
        self.resumed += sign * earlier.inputs

    def counts(self) -> str:
        """Spell out the verdicts, the worst first, as in "1 malicious, 2 clean"."""
        return ", ".join(f"{self.verdicts[each]:,} {each}" for each in reversed(Verdict) if self.verdicts[each])

    def summary(self) -> str:
        """Return the line that ends a scan."""
        line = f"Scanned {counted(self.verdicts.total(), 'file')} in {time.monotonic() - self.started:.2f} s"
        line += f": {self.counts()}" if self.verdicts else ""
        line += f"; {self.evasive:,} evasive." if self.evasive else "."
        line += f" Skipped {counted(self.skipped, 'file')} with no PDF." if self.skipped else ""
        return line + (f" This includes {counted(self.resumed, 'input')} from earlier runs." if self.resumed else "")


class ProgressBar:
    """One line at the foot of the terminal. It appears only once a scan has taken a moment."""

    def __init__(self, tally: Tally, inputs: Iterable[object]) -> None:
        self._tally, self._inputs = tally, inputs
        self._total: int | None = None
        self._shown = False
        self._screen, self._finished = threading.Lock(), threading.Event()

    def __enter__(self) -> "ProgressBar":
        threading.Thread(target=self._refresh, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        with self.hidden():
            pass

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Clear the line, so that a report can take its place."""
        with self._screen:
            if self._shown:
                self._shown = False
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            yield

    def _count(self) -> None:
        self._total = sum(1 for _ in self._inputs) or None

    def _refresh(self) -> None:
        if self._finished.wait(2 * _REFRESH_SECONDS):
            return
        threading.Thread(target=self._count, daemon=True).start()
        from rich.console import Console
        from rich.progress_bar import ProgressBar as Bar

        console = Console(stderr=True)
        while not self._finished.wait(_REFRESH_SECONDS):
            text = (
                f" {self._tally.inputs:,}/{'?' if self._total is None else f'{self._total:,}'}  {self._tally.counts()}"
            )
            with console.capture() as bar:
                console.print(Bar(self._total, self._tally.inputs, width=console.width // 4), end="")
            with self._screen:
                if not self._finished.is_set():
                    self._shown = True
                    line = bar.get() + text[: console.width * 3 // 4 - 1]
                    print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
