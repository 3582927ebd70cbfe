"""What the server holds at once, and how long it waits for a client."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from pdfvet.errors import PdfvetError
from pdfvet.settings import MIB

MAX_CONNECTIONS = 400  # for each protocol, which keeps the process under the usual 1,024 open files
HELD_BYTES = 1024 * MIB
_SLOWEST_BYTES_A_SECOND = 16 * 1024
_CRUMB_BYTES = 4096


class TooLargeError(PdfvetError):
    """An upload is over the size limit."""


class BusyError(PdfvetError):
    """The server holds as much as it may."""


class Admission:
    """Counts the uploads in memory and the scans in hand, over all protocols. For the event loop's thread only."""

    def __init__(self, upload_bytes: int, queue_length: int, patience: float) -> None:
        self.upload_bytes = upload_bytes
        self.queue_length = queue_length
        self.patience = patience
        self.scans = 0
        self.held_bytes = 0

    def check(self, size: int = 0, more: int = 0) -> None:
        """Refuse an upload that would grow by `more` bytes to `size`."""
        if size > self.upload_bytes:
            raise TooLargeError(f"the upload is over the limit of {self.upload_bytes:,} bytes")
        if self.held_bytes + more > max(HELD_BYTES, self.upload_bytes):
            raise BusyError("the server holds too many uploads: try again shortly")

    def check_queue(self) -> None:
        if self.scans >= self.queue_length:
            raise BusyError("the queue is full: try again shortly")

    @contextmanager
    def scanning(self, size: int) -> Iterator[None]:
        """Take a place in the queue. Only a whole upload gets one, so slow clients cannot fill it."""
        self.check_queue()
        self.scans += 1
        self.held_bytes += size
        try:
            yield
        finally:
            self.scans -= 1
            self.held_bytes -= size

    @asynccontextmanager
    async def upload(self) -> AsyncIterator["Upload"]:
        """Receive one file into memory. The block ends with TimeoutError if the client stalls or trickles."""
        async with asyncio.timeout(self.patience) as timeout:
            upload = Upload(self, timeout)
            try:
                yield upload
            finally:
                self.held_bytes -= upload.size


class Upload:
    def __init__(self, admission: Admission, timeout: asyncio.Timeout) -> None:
        self.size = 0
        self._pieces: list[bytes | memoryview] = []
        self._crumbs = bytearray()  # small pieces, which would each cost more than they hold
        self._admission = admission
        self._timeout = timeout
        self._unrewarded = 0

    def add(self, piece: bytes | memoryview) -> None:
        self._admission.check(self.size + len(piece), len(piece))
        self._admission.held_bytes += len(piece)
        self.size += len(piece)
        if len(piece) < _CRUMB_BYTES:
            self._crumbs += piece
        else:
            self._pieces += (bytes(self._crumbs), piece) if self._crumbs else (piece,)
            self._crumbs.clear()
        self._unrewarded += len(piece)
        if self._unrewarded >= _SLOWEST_BYTES_A_SECOND:
            self._extend_deadline()

    def take(self) -> bytes:
        """Give up the whole file. Joining only here saves a copy, and copies are most of the server's work."""
        pieces, self._pieces, self._crumbs = [*self._pieces, self._crumbs], [], bytearray()
        return b"".join(filter(None, pieces))

    def _extend_deadline(self) -> None:
        """Bytes buy time, but no more can be saved up than a client had at the start."""
        due = self._timeout.when() or 0.0
        latest = asyncio.get_running_loop().time() + self._admission.patience
        if latest - due > 0.1 and not self._timeout.expired():  # moving a timer is dear
            self._timeout.reschedule(min(latest, due + self._unrewarded / _SLOWEST_BYTES_A_SECOND))
        self._unrewarded = 0
