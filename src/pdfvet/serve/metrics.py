"""The server's figures, for Prometheus. No label holds text from a file or a client."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector, generate_latest

from pdfvet import __version__
from pdfvet.report import ModelInfo, Verdict

_PROTOCOLS = ("http", "clamd")
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    """The server's counters, for Prometheus."""

    def __init__(self, scans_in_hand: Callable[[], float]) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Gauge("pdfvet_scans_in_hand", "Uploads queued or being scanned.", registry=registry).set_function(scans_in_hand)
        scans = Counter("pdfvet_scans", "Uploads scanned.", ["protocol", "verdict"], registry=registry)
        self._scans = {(way, verdict): scans.labels(way, verdict) for way in _PROTOCOLS for verdict in Verdict}
        self._bytes = Counter("pdfvet_scanned_bytes", "Bytes of the uploads scanned.", registry=registry)
        self._seconds = Histogram(
            "pdfvet_scan_seconds", "From a whole upload to its verdict.", buckets=_SECONDS, registry=registry
        )
        self._model = Info("pdfvet", "The versions in use.", registry=registry)
        self.refusals = Counter("pdfvet_refusals", "Requests turned away.", ["protocol", "cause"], registry=registry)
        self.failures = Counter("pdfvet_failures", "Faults on the server's side.", ["part"], registry=registry)

    def count_scan(self, protocol: str, verdict: Verdict, size: int, seconds: float) -> None:
        """Count one finished scan."""
        self._scans[protocol, verdict].inc()
        self._bytes.inc(size)
        self._seconds.observe(seconds)

    def exposition(self, model: ModelInfo) -> bytes:
        """Return all counters in Prometheus's text format."""
        self._model.info({"version": __version__, "model": model.name, "model_version": model.version})
        return generate_latest(self._registry)
