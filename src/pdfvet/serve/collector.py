"""Write the server's reports to the review database, many to a transaction."""

import asyncio
import logging
from collections.abc import Sequence

from pdfvet.errors import PdfvetError
from pdfvet.report import Report
from pdfvet.review import triage
from pdfvet.review.store import ReviewStore
from pdfvet.serve.metrics import Metrics

_log = logging.getLogger(__name__)
_MAX_WAITING = 10_000


class Collector:
    """A file worth a look is on the disk before its answer is sent. Other scans' rows follow with the next flush."""

    def __init__(self, store: ReviewStore, metrics: Metrics) -> None:
        self._store = store
        self._metrics = metrics
        self._waiting: list[Report] = []
        self._writing = asyncio.Lock()
        self._batch = 0  # the number of the batch that is being filled

    async def add(self, reports: Sequence[Report], threshold: float) -> None:
        self._waiting += reports
        if len(self._waiting) > _MAX_WAITING or any(triage.reasons(report, threshold) for report in reports):
            await self.flush(threshold)

    async def flush(self, threshold: float) -> None:
        batch = self._batch
        async with self._writing:
            if batch != self._batch or not self._waiting:  # written while this call waited
                return
            reports, self._waiting = self._waiting, []
            self._batch += 1
            try:
                await asyncio.to_thread(self._store.collect, reports, threshold)
            except PdfvetError as error:  # a full disk must not stop the mail
                self._metrics.failures.labels("collect").inc()
                _log.error("%d reports were not collected: %s", len(reports), error)
