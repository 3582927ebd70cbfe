"""What both protocols share: the scanner, its bounds, its figures, the log and the review database."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

from pdfvet.errors import PdfvetError
from pdfvet.memory import return_freed_memory
from pdfvet.models import model_stamp
from pdfvet.outcome import Outcome
from pdfvet.report import Report
from pdfvet.review.store import ReviewStore
from pdfvet.scanner import Scanner
from pdfvet.serve.admission import Admission
from pdfvet.serve.collector import Collector
from pdfvet.serve.metrics import Metrics
from pdfvet.serve.options import FIXED, Logging, Options
from pdfvet.serve.received import Received
from pdfvet.serve.scan_log import ScanLog
from pdfvet.settings import Settings

Configure = Callable[[], tuple[Settings, Options]]

_log = logging.getLogger(__name__)
_UPKEEP_SECONDS = 1


class Service:
    """Used from the event loop's thread only."""

    def __init__(self, scanner: Scanner, options: Options, store: ReviewStore | None, stamp: bytes | None) -> None:
        """`stamp` is the model folder's, from before the scanner loaded it."""
        self.scanner = scanner
        self.options = options
        self.admission = Admission(scanner.settings.limits.file_bytes, options.queue, options.client_timeout)
        self.store = store
        self.metrics = Metrics(lambda: self.admission.scans)
        self._collector = Collector(store, self.metrics) if store else None
        self._scan_log = ScanLog(lambda: self.metrics.failures.labels("log").inc())
        self._stamp = stamp
        self._reloading = asyncio.Lock()

    async def scan(self, received: Received) -> Outcome:
        """Scan, log, count and collect. The caller holds a place in the queue."""
        outcome = await self.examine(received)
        self.log(received, outcome.report, "scan")
        self.metrics.count_scan(received.protocol, outcome.report.verdict, len(received.data), received.age)
        if self._collector:
            await self._collector.add(outcome.reports, self.scanner.thresholds.malicious)
        return outcome

    async def examine(self, received: Received, *, explain: bool = False, member: str | None = None) -> Outcome:
        """Scan without a trace, as for a second look at a file."""
        future = self.scanner.submit(
            received.data, received.name, explain=explain, password=received.passwords, member=member
        )
        return await asyncio.wrap_future(future)

    def log(self, received: Received, report: Report, action: str) -> None:
        """Write the log's line for a request: `action` is "scan", "explain" or "disarm"."""
        if self.options.log is not Logging.OFF:
            self._scan_log.add(received, report, action, names=self.options.log is Logging.NAMES)

    async def reload(self, configure: Configure) -> bool:
        """Take up new settings, lists, rules and options: all of them or, if one is wrong, none."""
        async with self._reloading:
            try:
                settings, options = await asyncio.to_thread(configure)
                fixed = {name: getattr(self.options, name) for name in FIXED}
                changed = [name for name, value in fixed.items() if getattr(options, name) != value]
                options = replace(options, **fixed)
                stamp = model_stamp(settings.model) if settings.model else None
                await asyncio.to_thread(self.scanner.reload, settings)
            except PdfvetError as error:
                self.metrics.failures.labels("reload").inc()
                _log.error("keeping the settings in use: %s", error)
                return False
            self.options, self._stamp = options, stamp
            self.admission.set_bounds(settings.limits.file_bytes, options.queue, options.client_timeout)
        if changed:
            _log.warning("a change of %s needs a restart", ", ".join(changed))
        return True

    async def upkeep(self) -> NoReturn:
        """Once a second: write what is buffered, follow a promoted model, and free memory when idle."""
        while True:
            await asyncio.sleep(_UPKEEP_SECONDS)
            await asyncio.shield(self.flush())
            async with self._reloading:
                await self._follow_model()
            if not self.admission.held_bytes:
                return_freed_memory()

    async def flush(self) -> None:
        """Write the waiting log lines and review entries."""
        self._scan_log.flush()
        if self._collector:
            await self._collector.flush(self.scanner.thresholds.malicious)

    async def _follow_model(self) -> None:
        folder = self.scanner.settings.model
        if folder is None or (stamp := model_stamp(folder)) == self._stamp:
            return
        self._stamp = stamp
        try:
            await asyncio.to_thread(self.scanner.reload)
        except PdfvetError as error:
            self.metrics.failures.labels("reload").inc()
            _log.error("keeping the model in use: %s", error)
        else:
            _log.info("now using the model %s %s", self.scanner.model_info.name, self.scanner.model_info.version)
