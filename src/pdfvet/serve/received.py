"""One file as a client sent it."""

import os
import time
from dataclasses import dataclass, field

PASSWORD_HEADER = "X-Pdfvet-Password"


def new_request_id() -> str:
    """Return an id for a request that brings none of its own."""
    return os.urandom(8).hex()


@dataclass(frozen=True, slots=True)
class Received:
    """A whole upload, and what the log may say about where it came from."""

    data: bytes = field(repr=False)
    name: str
    protocol: str  # "http" or "clamd"
    request_id: str
    client: str = ""  # the peer's address
    passwords: tuple[str, ...] = field(default=(), repr=False)  # for this scan alone
    arrived: float = field(default_factory=time.perf_counter)

    @property
    def age(self) -> float:
        """The seconds since the upload was whole."""
        return time.perf_counter() - self.arrived
