"""The client for the real clamd that `--clamd-forward` names."""

import asyncio
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from pdfvet.errors import SettingsError
from pdfvet.serve import clamd_replies

_log = logging.getLogger(__name__)
_SECONDS = 150  # clamd gives up on a scan after 120
_CHUNK_BYTES = 256 * 1024
_REPLY = re.compile(rb"stream: OK|stream: [ -~]+ FOUND|[ -~]+ ERROR")


class Forward:
    def __init__(self, address: str) -> None:
        """`address` is HOST:PORT, or the path of a Unix socket."""
        self.address = address
        self._path = self._host = ""
        self._port = 0
        place = re.sub(r"^(tcp|unix):(//|(?=/))", "", address)
        if "/" in place:
            self._path = place
        elif (match := re.fullmatch(r"\[?(.+?)\]?:(\d{1,5})", place)) and 0 < int(match[2]) < 1 << 16:
            self._host, self._port = match[1], int(match[2])
        else:
            raise SettingsError(f"--clamd-forward takes HOST:PORT or a socket's path with a / in it, not {address!r}")

    async def check(self) -> None:
        """Refuse a pdfvet in clamd's place. A clamd that is down may only be loading its signatures."""
        try:
            version = await self._ask([b"zVERSION\0"], seconds=2)
        except OSError as error:
            _log.warning("no clamd answers at %s (%s): streams get ERROR until one does", self.address, _cause(error))
            return
        if b"pdfvet" in version:
            raise SettingsError(f"--clamd-forward needs a real clamd, and {self.address} is a pdfvet")

    async def scan(self, data: bytes) -> bytes:
        """Return clamd's reply, or an ERROR one."""
        try:
            reply = await self._ask(_instream(data), _SECONDS)
        except OSError as error:
            _log.error("no answer from the clamd at %s: %s", self.address, _cause(error))
            return clamd_replies.NO_CLAMD
        return reply if _REPLY.fullmatch(reply) else clamd_replies.NO_CLAMD

    async def _ask(self, pieces: Iterable[bytes], seconds: float) -> bytes:
        loop = asyncio.get_running_loop()
        async with asyncio.timeout(seconds):
            if self._path:
                transport, exchange = await loop.create_unix_connection(_Exchange, self._path)
            else:
                transport, exchange = await loop.create_connection(_Exchange, self._host, self._port)
            try:
                for piece in pieces:
                    if transport.is_closing() or exchange.reply.done():
                        break
                    transport.write(piece)
                    await exchange.writable.wait()
                return await exchange.reply
            finally:
                transport.abort()


class _Exchange(asyncio.Protocol):
    """Keeps a reply that comes before the request is whole, as the size-limit one does. A stream would lose it."""

    def __init__(self) -> None:
        self.reply: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self.writable = asyncio.Event()
        self.writable.set()
        self._received = b""

    def data_received(self, data: bytes) -> None:
        self._received += data
        if b"\0" in data or len(self._received) > 4096:
            self.connection_lost(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.writable.set()
        with suppress(asyncio.InvalidStateError):
            if self._received:
                self.reply.set_result(self._received.partition(b"\0")[0].strip())
            else:
                self.reply.set_exception(ConnectionError("it closed the connection; is its StreamMaxLength too low?"))

    def pause_writing(self) -> None:
        self.writable.clear()

    def resume_writing(self) -> None:
        self.writable.set()


def _instream(data: bytes) -> Iterator[bytes]:
    yield b"zINSTREAM\0"
    for start in range(0, len(data), _CHUNK_BYTES):
        chunk = data[start : start + _CHUNK_BYTES]
        yield len(chunk).to_bytes(4) + chunk
    yield bytes(4)


def _cause(error: OSError) -> str:
    return error.strerror or str(error) or "timed out"
