"""An HTTP connection with the bounds that uvicorn lacks: on a request's head, and on clients that idle."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from pdfvet.serve.admission import MAX_CONNECTIONS

_HEAD_BYTES = 64 * 1024
_FULL = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"


class BoundedConnection(HttpToolsProtocol):
    """Between requests, a client has the keep-alive time to take its answer and send the next whole head."""

    _head_bytes = 0  # read since the last piece of a body, so that trailers count too
    _idle_since: float | None = None  # None while a request is in hand
    _watch: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._idle_since = self.loop.time()
        self._check_idle()
        if len(self.connections) > MAX_CONNECTIONS:
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > _HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's head is too long.")

    def on_headers_complete(self) -> None:
        self._head_bytes, self._idle_since = 0, None
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        if not self.cycle.body:
            self.cycle.body = b""  # type: ignore[assignment]  # uvicorn's bytearray would cost two copies
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._idle_since = self.loop.time()
        super().on_response_complete()

    def _check_idle(self) -> None:
        idle = 0 if self._idle_since is None else self.loop.time() - self._idle_since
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
