"""The clamd protocol, as in clamd(8): its listeners, commands and sessions."""

import asyncio
import socket
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, NoReturn

from pdfvet import __version__
from pdfvet.serve import clamd_replies as replies
from pdfvet.serve.admission import MAX_CONNECTIONS, Admission, TooLargeError
from pdfvet.serve.clamd_forward import Forward
from pdfvet.serve.clamd_judge import Judge
from pdfvet.serve.clamd_wire import Command, Wire
from pdfvet.serve.service import Service

_VERSION = f"ClamAV-compatible pdfvet {__version__}".encode()
_SERVED = b"SCAN PING CONTSCAN VERSIONCOMMANDS VERSION END MULTISCAN FILDES IDSESSION INSTREAM ALLMATCHSCAN"
_ANSWERS = {b"PING": b"PONG", b"VERSION": _VERSION, b"VERSIONCOMMANDS": _VERSION + b"| COMMANDS: " + _SERVED}
_WITH_PATH = (b"SCAN", b"CONTSCAN", b"MULTISCAN", b"ALLMATCHSCAN")
_SCANS = (*_WITH_PATH, b"INSTREAM", b"FILDES")
_NEED_PREFIX = (b"VERSIONCOMMANDS", b"INSTREAM", b"IDSESSION", b"ALLMATCHSCAN")
_IN_SESSION = (*_ANSWERS, b"SCAN", b"INSTREAM", b"FILDES", b"END")
_REFUSED = (b"SHUTDOWN", b"QUIT", b"RELOAD", b"STATS", b"DETSTATS", b"DETSTATSCLEAR")
_UNFRAMED = Command(b"", None, b"\n", prefixed=False)
_SCANS_A_SESSION = 16  # at once; a session that sends more waits
_IDLE_SECONDS = 2  # a client that has been silent for less may be about to speak


class ClamdListener:
    """Serves clients on listening sockets until it is closed."""

    def __init__(self, service: Service, forward: Forward | None, listeners: list[socket.socket]) -> None:
        self.closing = False
        self._admission = service.admission
        self._judge = Judge(service, forward)
        self._clients: dict[_Client, asyncio.Task[None]] = {}  # the oldest first
        self._accepting = {listener: asyncio.create_task(self._accept(listener)) for listener in listeners}

    async def close(self, seconds: float) -> None:
        """Answer the files in hand, and take no more."""
        self.closing = True
        for listener, accepting in self._accepting.items():
            accepting.cancel()
            await asyncio.wait([accepting])
            with suppress(OSError):
                while True:  # those that have connected already
                    self._admit(*listener.accept())
            listener.close()
        await asyncio.sleep(0.1)  # for the command of a client that has just connected
        for client in self._clients:
            client.drop_if_idle(0)
        if self._clients:
            await asyncio.wait(self._clients.values(), timeout=seconds)

    async def _accept(self, listener: socket.socket) -> NoReturn:
        listener.setblocking(False)
        while True:
            try:
                if len(self._clients) >= MAX_CONNECTIONS:  # further clients wait in the system's queue
                    any(client.drop_if_idle(_IDLE_SECONDS) for client in self._clients)
                    await asyncio.sleep(0.005)
                else:
                    self._admit(*await _next_client(listener))
            except OSError:  # out of descriptors, or the client has left again
                await asyncio.sleep(0.05)

    def _admit(self, connection: socket.socket, peer: object) -> None:
        connection.setblocking(False)
        client = _Client(self, Wire(connection, peer, self._admission.patience), self._admission, self._judge)
        self._clients[client] = task = asyncio.create_task(client.serve())
        task.add_done_callback(lambda _: self._clients.pop(client))


async def _next_client(listener: socket.socket) -> tuple[socket.socket, object]:
    try:
        return listener.accept()
    except BlockingIOError:
        return await asyncio.get_running_loop().sock_accept(listener)


class _Client:
    def __init__(self, listener: ClamdListener, wire: Wire, admission: Admission, judge: Judge) -> None:
        self._listener, self._wire, self._admission, self._judge = listener, wire, admission, judge
        self._scans: set[asyncio.Task[None]] = set()
        self._idle: asyncio.Timeout | None = None  # while it waits for a command
        self._idle_since = 0.0
        self._dropped = False

    def drop_if_idle(self, seconds: float) -> bool:
        """Take no further command, if none has come for so long. Return whether that was so."""
        if not self._idle or self._idle.expired() or (self._scans and not self._listener.closing):
            return False
        if time.monotonic() - self._idle_since < seconds:
            return False
        self._dropped = True
        self._idle.reschedule(0)
        return True

    async def serve(self) -> None:
        try:
            with suppress(EOFError, OSError):
                await self._converse()
            await self._finish_scans()
        finally:
            self._wire.close()

    async def _converse(self) -> None:
        try:
            command = await self._next_command()
            if not _is_well_formed(command):
                await self._wire.send(b"UNKNOWN COMMAND", command)
            elif command.name == b"IDSESSION":
                await self._session()
            elif command.name in _SCANS:
                await (await self._receive(command))
            elif command.name in _REFUSED:
                self._judge.count_refusal("command")
                await self._wire.send(b"pdfvet: Command refused. ERROR", command)
            else:
                await self._wire.send(_ANSWERS.get(command.name, b"UNKNOWN COMMAND"), command)
        except TimeoutError:
            if not self._dropped:
                self._judge.count_refusal("slow")
                await self._finish_scans()
                await self._wire.send(b"COMMAND READ TIMED OUT", _UNFRAMED)

    async def _session(self) -> None:
        number = 0
        while self._wire.unread or not self._listener.closing:
            number += 1
            command = (await self._next_command())._replace(tag=b"%d: " % number)
            if not (command.prefixed and command.name in _IN_SESSION and _is_well_formed(command)):
                await self._wire.send(b"Command invalid inside IDSESSION. ERROR", command)
                return
            if command.name == b"END":
                return
            if command.name in _SCANS:
                scan = asyncio.create_task(await self._receive(command))
                self._scans.add(scan)
                scan.add_done_callback(self._scans.discard)
            else:
                await self._wire.send(_ANSWERS[command.name], command)
                await asyncio.sleep(0)  # a flood of these must not hold up other clients
            if len(self._scans) >= min(_SCANS_A_SESSION, self._admission.queue_length):
                await asyncio.wait(self._scans, return_when=asyncio.FIRST_COMPLETED)

    async def _next_command(self) -> Command:
        while True:
            awaits_replies, self._idle_since = bool(self._scans), time.monotonic()
            try:
                async with asyncio.timeout(self._admission.patience) as self._idle:
                    return await self._wire.read_command()
            except TimeoutError:
                if self._dropped or not awaits_replies:  # or else it is the client who is kept waiting
                    raise
            finally:
                self._idle = None

    async def _receive(self, command: Command) -> Coroutine[Any, Any, None]:
        """Read what follows a command. Return the work that answers it, which a session does not wait for."""
        if command.name == b"INSTREAM":
            return self._answer_stream(command, await self._read_stream(command))
        if command.name != b"FILDES":
            return self._answer_path(command)
        if (descriptor := await self._wire.read_descriptor()) is None:
            await self._wire.send(b"No file descriptor received. ERROR", command)
            raise EOFError
        return self._answer_descriptor(command, descriptor)

    async def _answer_stream(self, command: Command, data: bytes) -> None:
        await self._wire.send(await self._judge.data(data, self._wire.address), command)

    async def _answer_descriptor(self, command: Command, descriptor: int) -> None:
        reply = await self._judge.descriptor(descriptor, self._wire.address)
        await self._wire.send(replies.about(b"fd[%d]" % descriptor, reply), command)

    async def _answer_path(self, command: Command) -> None:
        faults = []
        async for reply in self._judge.path(command.argument or b"", self._wire.address, anywhere=self._wire.is_local):
            if not reply.endswith(b" FOUND"):
                faults.append(reply)  # last, since some clients read one line only
                continue
            await self._wire.send(reply, command)
            if command.name == b"SCAN":
                return
        for reply in faults:
            await self._wire.send(reply, command)

    async def _read_stream(self, command: Command) -> bytes:
        with suppress(TooLargeError):
            async with self._admission.upload(patient=True) as upload:
                await self._wire.read_stream(upload)
            return upload.take()
        del upload
        self._judge.count_refusal("size")
        await self._finish_scans()
        await self._wire.send(replies.TOO_LARGE, command)
        await self._wire.linger()
        raise EOFError

    async def _finish_scans(self) -> None:
        if self._scans:
            await asyncio.wait(self._scans)


def _is_well_formed(command: Command) -> bool:
    has_path = command.argument is not None
    return has_path == (command.name in _WITH_PATH) and (command.prefixed or command.name not in _NEED_PREFIX)
