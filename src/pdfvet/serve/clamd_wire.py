"""A clamd client's connection. It is a bare socket, because asyncio's streams would drop a passed descriptor."""

import asyncio
import os
import socket
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from pdfvet.serve.admission import Upload

_ENDS = {b"z": b"\0", b"n": b"\n"}
_COMMAND_BYTES = 8192
_READ_BYTES = 256 * 1024
_READS_A_TURN = 8
_MOST_DESCRIPTORS = 4  # that have come ahead of their commands
_LINGER_SECONDS = 2


class Command(NamedTuple):
    """A request, and how its reply is framed."""

    name: bytes
    argument: bytes | None
    end: bytes
    prefixed: bool
    tag: bytes = b""  # its number in a session


class Wire:
    """Reads commands, streams and descriptors, and sends replies. The client's leaving raises EOFError or OSError."""

    def __init__(self, connection: socket.socket, peer: object, patience: float) -> None:
        self.is_local = not isinstance(peer, tuple)  # on the Unix socket
        self.address = str(peer[0]) if isinstance(peer, tuple) else "unix"
        self.unread = b""
        self._socket = connection
        self._patience = patience
        self._loop = asyncio.get_running_loop()
        self._descriptors: deque[int] = deque()
        self._sending = asyncio.Lock()
        self._reads = 0

    async def read_command(self) -> Command:
        """A command without a prefix ends with its line, or with what has arrived."""
        if not self.unread:
            await self._read_more()
        end = _ENDS.get(self.unread[:1])
        while end and end not in self.unread:
            if len(self.unread) > _COMMAND_BYTES:
                raise EOFError
            await self._read_more()
        line, _, self.unread = self.unread.partition(end or b"\n")
        name, space, argument = line[bool(end) :].rstrip(b"\r\0").partition(b" ")
        return Command(name, argument if space else None, end or b"\n", bool(end))

    async def read_stream(self, upload: Upload) -> None:
        """Feed the chunks of INSTREAM to an upload."""
        owed = 0  # of the current chunk
        while True:
            view, position = memoryview(self.unread), 0
            while len(view) - position >= (1 if owed else 4):
                if not owed:
                    owed = int.from_bytes(view[position : position + 4])
                    position += 4
                    if not owed:
                        self.unread = self.unread[position:]
                        return
                    upload.expect(owed)
                piece = view[position : position + owed]
                upload.add(piece)
                position += len(piece)
                owed -= len(piece)
            self.unread = self.unread[position:]
            await upload.wait_for_room()
            await self._read_more()

    async def read_descriptor(self) -> int | None:
        """Return what FILDES passes. It comes with one byte of no meaning, or with the command itself."""
        if not self.unread and not self._descriptors:
            async with asyncio.timeout(self._patience):
                await self._read_more()
        self.unread = self.unread[1:]
        return self._descriptors.popleft() if self._descriptors else None

    async def send(self, reply: bytes, command: Command) -> None:
        """A client that has left, or that takes no replies, is cut off."""
        line = command.tag + reply + command.end
        async with self._sending:
            try:
                with suppress(BlockingIOError):
                    line = line[self._socket.send(line) :]
                if line:
                    await asyncio.wait_for(self._loop.sock_sendall(self._socket, line), self._patience)
            except OSError:
                with suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)

    async def linger(self) -> None:
        """Closing on unread bytes resets the connection, and a client that is still sending would miss the reply."""
        with suppress(EOFError, OSError):
            self._socket.shutdown(socket.SHUT_WR)
            async with asyncio.timeout(_LINGER_SECONDS):
                while True:
                    self.unread = b""
                    await self._read_more()

    def close(self) -> None:
        self._socket.close()
        while self._descriptors:
            os.close(self._descriptors.pop())

    async def _read_more(self) -> None:
        self._reads += 1
        if self._reads % _READS_A_TURN == 0:
            await asyncio.sleep(0)  # a client that never pauses must not hold up the others
        if self.is_local:
            received = await self._receive_with_descriptors()
        else:
            try:
                received = self._socket.recv(_READ_BYTES)
            except BlockingIOError:
                received = await self._loop.sock_recv(self._socket, _READ_BYTES)
        if not received or len(self._descriptors) > _MOST_DESCRIPTORS:
            raise EOFError
        self.unread += received

    async def _receive_with_descriptors(self) -> bytes:
        while True:
            with suppress(BlockingIOError):
                received, descriptors, _, _ = socket.recv_fds(self._socket, _READ_BYTES, 1)
                self._descriptors += descriptors
                return received
            readable = asyncio.Event()
            self._loop.add_reader(self._socket.fileno(), readable.set)
            try:
                await readable.wait()
            finally:
                self._loop.remove_reader(self._socket.fileno())
