"""An HTTP connection with the bounds that uvicorn lacks: on a request's head, and on clients that idle."""

import asyncio
import re
from collections import deque

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from pdfvet.serve.admission import MAX_CONNECTIONS

_HEAD_BYTES = 64 * 1024
# Java and `curl --http2` offer HTTP/2 in this way, and the parser would then skip the body.
_UPGRADE = re.compile(rb"\r\n[Uu]pgrade: *h2c(?=\r\n)")
_FULL = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"


class BoundedConnection(HttpToolsProtocol):
    """Between requests, a client has the keep-alive time to take its answer and send the next whole head."""

    _head_bytes = 0  # read since the last piece of a body, so that trailers count too
    _idle_since: float | None = None  # None while a request is in hand
    _blocked_since: float | None = None  # while the client takes nothing of what is sent
    _in_body = False
    _half_closed = False
    _watch: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._unanswered: deque[RequestResponseCycle] = deque()
        self._idle_since = self.loop.time()
        self._check_idle()
        if len(self.connections) > MAX_CONNECTIONS:
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        for cycle in self._unanswered:  # uvicorn tells only the last of pipelined requests
            cycle.disconnected = True
            cycle.message_event.set()
        super().connection_lost(exc)

    def eof_received(self) -> bool:  # type: ignore[override]
        """A client may close its sending side and still await the replies to its whole requests."""
        self._half_closed = True
        if self._in_body and self._unanswered and self._unanswered[-1] is self.cycle:
            self._unanswered.pop().disconnected = True  # cut short
            self.cycle.message_event.set()
        return bool(self._unanswered)

    def data_received(self, data: bytes | memoryview) -> None:
        data = bytes(data)  # which copies only a view
        self._head_bytes += len(data)
        if not self._in_body and (offer := _UPGRADE.search(data, 0, data.find(b"\r\n\r\n") + 2)):
            data = data[: offer.start()] + data[offer.end() :]
        super().data_received(data)
        if self._head_bytes > _HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's head is too long.")

    def on_headers_complete(self) -> None:
        self._head_bytes, self._in_body = 0, True
        self._idle_since = None
        super().on_headers_complete()
        self._unanswered.append(self.cycle)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        if not self.cycle.body:
            self.cycle.body = b""  # type: ignore[assignment]  # uvicorn's bytearray would cost two copies
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes, self._in_body = 0, False
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._unanswered.popleft()
        self._idle_since = None if self._unanswered and not self.transport.is_closing() else self.loop.time()
        if self._half_closed and not self._unanswered:
            self.transport.close()
        super().on_response_complete()

    def pause_writing(self) -> None:
        self._blocked_since = self.loop.time()
        super().pause_writing()

    def resume_writing(self) -> None:
        self._blocked_since = None
        super().resume_writing()

    def _check_idle(self) -> None:
        now = self.loop.time()
        idle = now - (self._blocked_since or self._idle_since or now)
        self._watch = self.loop.call_later(max(0.1, self.timeout_keep_alive - idle), self._check_idle)
        if idle >= self.timeout_keep_alive:
            self.transport.abort()

    def _make_room(self) -> None:
        """Drop the connection that has idled longest, so that silent clients cannot lock others out."""
        idle = {
            other: other._idle_since
            for other in self.connections
            if isinstance(other, BoundedConnection) and other is not self and other._idle_since is not None
        }
        if idle:
            oldest = min(idle, key=idle.__getitem__)
            self.connections.discard(oldest)
            oldest.transport.abort()
        else:
            self.transport.write(_FULL)
            self.transport.close()
