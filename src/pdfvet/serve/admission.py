"""What the server holds at once, and how long it waits for a client."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from pdfvet.errors import PdfvetError
from pdfvet.settings import MIB

MAX_CONNECTIONS = 400  # for each protocol
HELD_BYTES = 1024 * MIB
_SLOWEST_BYTES_A_SECOND = 16 * 1024
_CRUMB_BYTES = 4096
_ROOM_POLL_SECONDS = 0.02


class TooLargeError(PdfvetError):
    """An upload is over the size limit."""


class BusyError(PdfvetError):
    """The server holds as much as it may."""


class Admission:
    """Counts the uploads in memory and the scans in hand, over all protocols. For the event loop's thread only."""

    def __init__(self, upload_bytes: int, queue_length: int, patience: float) -> None:
        self.scans = 0
        self.held_bytes = 0
        self._waiting: deque[asyncio.Future[None]] = deque()  # for a place in the queue
        self._patient: dict[Upload, None] = {}  # the oldest first
        self.set_bounds(upload_bytes, queue_length, patience)

    def set_bounds(self, upload_bytes: int, queue_length: int, patience: float) -> None:
        """Set the size of one upload, the most scans in hand, and the seconds for which a client may stall."""
        self.upload_bytes, self.queue_length, self.patience = upload_bytes, queue_length, patience
        self._give_places()

    def check(self, size: int = 0, more: int = 0) -> None:
        """Refuse an upload that would grow by `more` bytes to `size`."""
        if size > self.upload_bytes:
            raise TooLargeError(f"the upload is over the limit of {self.upload_bytes:,} bytes")
        if more and self.held_bytes + more > max(HELD_BYTES, self.upload_bytes):
            raise BusyError("the server holds too many uploads: try again shortly")

    def check_queue(self) -> None:
        if self.scans >= self.queue_length:
            raise BusyError("the queue is full: try again shortly")

    @contextmanager
    def scanning(self, size: int) -> Iterator[None]:
        """Take a place in the queue, or be refused. Only a whole upload gets one, so slow clients cannot fill it."""
        self.check_queue()
        self.scans += 1
        self.held_bytes += size
        try:
            yield
        finally:
            self.scans -= 1
            self.held_bytes -= size
            self._give_places()

    @asynccontextmanager
    async def turn(self, size: int) -> AsyncIterator[None]:
        """Wait for a place in the queue."""
        place = asyncio.get_running_loop().create_future()
        self._waiting.append(place)
        self.held_bytes += size
        self._give_places()
        try:
            await place
            yield
        finally:
            self.scans -= not place.cancelled()
            self.held_bytes -= size
            self._give_places()

    @asynccontextmanager
    async def upload(self, *, patient: bool = False) -> AsyncIterator["Upload"]:
        """Receive one file into memory. The block ends with TimeoutError if the client stalls or trickles.

        A `patient` upload is not refused when memory is short: it calls `wait_for_room` before each read.
        """
        async with asyncio.timeout(self.patience) as timeout:
            upload = Upload(self, timeout, patient)
            if patient:
                self._patient[upload] = None
            try:
                yield upload
            finally:
                self.held_bytes -= upload.size
                self._patient.pop(upload, None)

    def has_room_for(self, upload: "Upload") -> bool:
        """When no scan is in hand that would free memory, the oldest upload goes on, or all would wait for ever."""
        return self.held_bytes < HELD_BYTES or (not self.scans and upload is next(iter(self._patient)))

    def _give_places(self) -> None:
        while self._waiting and self.scans < self.queue_length:
            if not (place := self._waiting.popleft()).cancelled():
                self.scans += 1
                place.set_result(None)


class Upload:
    """A file on its way into memory."""

    def __init__(self, admission: Admission, timeout: asyncio.Timeout, patient: bool) -> None:
        self.size = 0
        self._pieces: list[bytes | memoryview] = []
        self._crumbs = bytearray()  # small pieces, which would each cost more than they hold
        self._admission = admission
        self._timeout = timeout
        self._patient = patient
        self._unrewarded = 0

    def expect(self, size: int) -> None:
        """Refuse now what could not take so many more bytes."""
        self._admission.check(self.size + size, 0 if self._patient else size)

    async def wait_for_room(self) -> None:
        """The wait does not count against the client's time."""
        if self._admission.has_room_for(self):
            return
        self._timeout.reschedule(None)
        while not self._admission.has_room_for(self):
            await asyncio.sleep(_ROOM_POLL_SECONDS)
        self._timeout.reschedule(asyncio.get_running_loop().time() + self._admission.patience)

    def add(self, piece: bytes | memoryview) -> None:
        self.expect(len(piece))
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
