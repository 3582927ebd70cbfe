"""The client for the real clamd that `--clamd-forward` names."""

import asyncio
import logging
import re
import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from pdfvet.errors import SettingsError
from pdfvet.serve import clamd_replies

_log = logging.getLogger(__name__)
_SECONDS = 150  # clamd gives up on a scan after 120
_CHUNK_BYTES = 256 * 1024
_REPLY_BYTES = 4096
_REPLY = re.compile(rb"stream: OK|stream: [ -~]+ FOUND|[ -~]+ ERROR")


class Forward:
    """The real clamd behind pdfvet."""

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
        # A bare socket, because a transport would lose a reply that comes early, as the size-limit one does.
        loop = asyncio.get_running_loop()
        async with asyncio.timeout(seconds):
            with await self._connect() as connection:
                with suppress(ConnectionError):
                    for piece in pieces:
                        await loop.sock_sendall(connection, piece)
                reply = b""
                while b"\0" not in reply and len(reply) < _REPLY_BYTES:
                    if not (received := await loop.sock_recv(connection, _REPLY_BYTES)):
                        break
                    reply += received
        return reply.partition(b"\0")[0].strip()

    async def _connect(self) -> socket.socket:
        loop = asyncio.get_running_loop()
        if self._path:
            return await _connected(socket.AF_UNIX, self._path)
        *first, last = await loop.getaddrinfo(self._host, self._port, type=socket.SOCK_STREAM)
        for family, *_, address in first:
            with suppress(OSError):
                return await _connected(family, address)
        return await _connected(last[0], last[-1])


async def _connected(family: socket.AddressFamily, address: Any) -> socket.socket:
    connection = socket.socket(family)
    try:
        connection.setblocking(False)
        if not isinstance(address, str):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await asyncio.get_running_loop().sock_connect(connection, address)
    except BaseException:
        connection.close()
        raise
    return connection


def _instream(data: bytes) -> Iterator[bytes]:
    yield b"zINSTREAM\0"
    for start in range(0, len(data), _CHUNK_BYTES):
        chunk = data[start : start + _CHUNK_BYTES]
        yield len(chunk).to_bytes(4) + chunk
    yield bytes(4)


def _cause(error: OSError) -> str:
    return error.strerror or str(error) or "timed out"
