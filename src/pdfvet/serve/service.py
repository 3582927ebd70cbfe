"""What both protocols share: the scanner, its bounds, its figures and the review database."""

import asyncio
import logging
import time
from typing import NoReturn

from pdfvet.errors import PdfvetError
from pdfvet.memory import return_freed_memory
from pdfvet.models import model_stamp
from pdfvet.render.safe import printable
from pdfvet.review.store import ReviewStore
from pdfvet.scanner import Scanner
from pdfvet.serve.admission import Admission
from pdfvet.serve.collector import Collector
from pdfvet.serve.metrics import Metrics
from pdfvet.workers.outcome import Outcome

_log = logging.getLogger(__name__)
_UPKEEP_SECONDS = 1


class Service:
    def __init__(self, scanner: Scanner, admission: Admission, store: ReviewStore | None, stamp: bytes | None) -> None:
        """`stamp` is the model folder's, from before the scanner loaded it."""
        self.scanner = scanner
        self.admission = admission
        self.store = store
        self.metrics = Metrics(lambda: admission.scans)
        self._collector = Collector(store, self.metrics) if store else None
        self._stamp = stamp

    async def scan(self, data: bytes, name: str, protocol: str) -> Outcome:
        """Scan, count and collect. The caller holds a place in the queue."""
        started = time.perf_counter()
        outcome = await self.examine(data, name)
        self.metrics.count_scan(protocol, outcome.report.verdict, len(data), time.perf_counter() - started)
        if self._collector:
            await self._collector.add(outcome.reports, self.scanner.thresholds.malicious)
        return outcome

    async def examine(self, data: bytes, name: str, *, explain: bool = False) -> Outcome:
        """Scan without a trace, as for a second look at a file."""
        return await asyncio.wrap_future(self.scanner.submit(data, name, explain=explain))

    async def upkeep(self) -> NoReturn:
        while True:
            await asyncio.sleep(_UPKEEP_SECONDS)
            await asyncio.shield(self.flush())
            await self._follow_model()
            if not self.admission.held_bytes:
                return_freed_memory()

    async def flush(self) -> None:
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
            _log.error("keeping the model in use: %s", printable(str(error)))
        else:
            _log.info("now using the model %s %s", self.scanner.model_info.name, self.scanner.model_info.version)
