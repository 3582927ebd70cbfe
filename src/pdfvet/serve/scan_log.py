"""One JSON line for each scan, on standard error."""

import json
import os
import select
import sys
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime

from pdfvet import __version__
from pdfvet.report import Report
from pdfvet.serve.received import Received

_STDERR = 2
_MOST_LINES_WAITING = 10_000
_encode = json.JSONEncoder(check_circular=False).encode  # to ASCII, so no name can break the line or steer a terminal


class ScanLog:
    """A reader that falls behind holds up no scan: lines wait for it, and past a bound the new ones are lost."""

    def __init__(self, count_loss: Callable[[], None]) -> None:
        self._waiting: deque[bytes] = deque()
        self._count_loss = count_loss

    def add(self, received: Received, report: Report, action: str, *, names: bool) -> None:
        """Log what holds no text from the file or its sender, unless `names` is set."""
        line = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "request_id": received.request_id,
            "protocol": received.protocol,
            "action": action,
            "sha256": report.sha256,
            "size": report.size,
            "verdict": report.verdict,
            "findings": list(dict.fromkeys(finding.id for finding in report.findings)),
            "duration_ms": round(received.age * 1000, 1),
            "version": __version__,
            "model": report.model.name,
            "model_version": report.model.version,
        }
        if names:
            line |= {"name": received.name, "client": received.client}
        if len(self._waiting) < _MOST_LINES_WAITING:
            self._waiting.append(_encode(line).encode() + b"\n")
        else:
            self._count_loss()
        self.flush()

    def flush(self) -> None:
        """Write as much as can be written without waiting."""
        while self._waiting and (sys.platform == "win32" or select.select((), (_STDERR,), (), 0)[1]):
            line = self._waiting.popleft()
            try:
                if rest := line[os.write(_STDERR, line) :]:
                    self._waiting.appendleft(rest)
            except OSError:  # a full disk must not stop the mail
                self._count_loss()
