"""The clamd protocol, as in clamd(8), for the commands that send the file along."""

import asyncio
import re
from contextlib import suppress

from pdfvet import __version__
from pdfvet.errors import PdfvetError
from pdfvet.serve import clamd_replies
from pdfvet.serve.admission import MAX_CONNECTIONS, BusyError, TooLargeError, Upload
from pdfvet.serve.clamd_forward import Forward
from pdfvet.serve.service import Service

_VERSION = f"ClamAV-compatible pdfvet {__version__}".encode()
_ANSWERS = {
    b"PING": b"PONG",
    b"VERSION": _VERSION,
    b"VERSIONCOMMANDS": _VERSION + b"| COMMANDS: PING VERSIONCOMMANDS VERSION END IDSESSION INSTREAM",
}
_NEED_PREFIX = (b"VERSIONCOMMANDS", b"INSTREAM", b"IDSESSION")
_REFUSED = re.compile(
    rb"(?:CONT|MULTI|ALLMATCH)?SCAN(?: .*)?|FILDES|SHUTDOWN|QUIT|RELOAD|(?:DET)?STATS(?:CLEAR)?", re.S
)
_REFUSAL = b"pdfvet: Command refused, send files with INSTREAM. ERROR"
_ENDS = {b"z": b"\0", b"n": b"\n"}
_COMMAND_BYTES = 8192
_READ_BYTES = 256 * 1024
_SCANS_A_SESSION = 16  # at once; a session that sends more waits
_LINGER_SECONDS = 2


class ClamdListener:
    def __init__(self, service: Service, forward: Forward | None) -> None:
        self.service = service
        self.closing = False
        self._forward = forward
        self._clients: dict[_Client, asyncio.Task[None]] = {}  # the oldest first

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._clients) >= MAX_CONNECTIONS and not any(client.drop_if_idle() for client in self._clients):
            self.count_refusal("busy")
            writer.close()
            return
        client = _Client(self, reader, writer)
        self._clients[client] = task = asyncio.create_task(client.serve())
        task.add_done_callback(lambda _: self._clients.pop(client))

    async def close(self, seconds: float) -> None:
        """Answer the streams in hand, and take no more."""
        self.closing = True
        await asyncio.sleep(0.1)  # for the command of a client that has just connected
        for client in self._clients:
            client.drop_if_idle()
        if self._clients:
            await asyncio.wait(self._clients.values(), timeout=seconds)

    async def judge(self, data: bytes) -> bytes:
        try:
            with self.service.admission.scanning(len(data)):
                if self._forward is None:
                    return await self._own_reply(data)
                theirs, ours = await asyncio.gather(self._forward.scan(data), self._own_reply(data))
        except BusyError:
            self.count_refusal("busy")
            return clamd_replies.BUSY
        if theirs == clamd_replies.NO_CLAMD:
            self.service.metrics.failures.labels("clamd_forward").inc()
        return clamd_replies.worst(theirs, ours)

    def count_refusal(self, cause: str) -> None:
        self.service.metrics.refusals.labels("clamd", cause).inc()

    async def _own_reply(self, data: bytes) -> bytes:
        try:
            outcome = await self.service.scan(data, "stream", "clamd")
        except PdfvetError:
            return clamd_replies.CRASHED
        return clamd_replies.reply_for(outcome.reports)


class _Client:
    def __init__(self, listener: ClamdListener, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._listener = listener
        self._admission = listener.service.admission
        self._reader, self._writer = reader, writer
        self._unread = b""
        self._scans: set[asyncio.Task[None]] = set()
        self._between_commands = True

    def drop_if_idle(self) -> bool:
        """Take no further command. Return whether that frees the connection at once."""
        if not self._between_commands or (self._scans and not self._listener.closing):
            return False
        self._between_commands = False
        self._writer.transport.pause_reading()  # type: ignore[attr-defined]
        self._reader.feed_eof()
        return True

    async def serve(self) -> None:
        try:
            with suppress(EOFError, OSError):
                await self._converse()
            if self._scans:
                await asyncio.wait(self._scans)
            self._between_commands = False
            self._writer.close()
            if self._writer.transport.get_write_buffer_size():
                with suppress(OSError):
                    await asyncio.wait_for(self._writer.wait_closed(), self._admission.patience)
        finally:
            self._writer.transport.abort()

    async def _converse(self) -> None:
        try:
            command, end, prefixed = await self._read_command()
            if not prefixed and command in _NEED_PREFIX:
                self._send(b"UNKNOWN COMMAND", end)
            elif command == b"IDSESSION":
                await self._session()
            elif command == b"INSTREAM":
                await self._answer(await self._read_stream(b"", end), b"", end)
            elif _REFUSED.fullmatch(command):
                self._listener.count_refusal("command")
                self._send(_REFUSAL, end)
            else:
                self._send(_ANSWERS.get(command, b"UNKNOWN COMMAND"), end)
        except TimeoutError:
            self._listener.count_refusal("slow")
            if self._scans:
                await asyncio.wait(self._scans)
            self._send(b"COMMAND READ TIMED OUT", b"\n")

    async def _session(self) -> None:
        number = 0
        while self._unread or not self._listener.closing:
            command, end, prefixed = await self._read_command()
            number += 1
            tag = b"%d: " % number
            if command == b"END":
                return
            if not prefixed or command not in (b"INSTREAM", *_ANSWERS):
                self._send(tag + b"Command invalid inside IDSESSION. ERROR", end)
                return
            if command == b"INSTREAM":
                scan = asyncio.create_task(self._answer(await self._read_stream(tag, end), tag, end))
                self._scans.add(scan)
                scan.add_done_callback(self._scans.discard)
            else:
                self._send(tag + _ANSWERS[command], end)
                await asyncio.sleep(0)  # a flood of these must not hold up other clients
            if len(self._scans) >= min(_SCANS_A_SESSION, self._admission.queue_length):
                await asyncio.wait(self._scans, return_when=asyncio.FIRST_COMPLETED)
            if self._writer.transport.get_write_buffer_size():
                await asyncio.wait_for(self._writer.drain(), self._admission.patience)

    async def _answer(self, data: bytes, tag: bytes, end: bytes) -> None:
        self._send(tag + await self._listener.judge(data), end)

    def _send(self, reply: bytes, end: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(reply + end)

    async def _read_more(self) -> None:
        received = await self._reader.read(_READ_BYTES)
        if not received:
            raise EOFError
        self._unread += received

    async def _read_command(self) -> tuple[bytes, bytes, bool]:
        """Return a command, the end that its reply gets, and whether it had a prefix."""
        self._between_commands = True
        async with asyncio.timeout(self._admission.patience):
            if not self._unread:
                await self._read_more()
            end = _ENDS.get(self._unread[:1])
            while end and end not in self._unread:
                if len(self._unread) > _COMMAND_BYTES:
                    raise EOFError
                await self._read_more()
        self._between_commands = False
        line, _, self._unread = self._unread.partition(end or b"\n")
        return line[bool(end) :].rstrip(b"\r"), end or b"\n", bool(end)

    async def _read_stream(self, tag: bytes, end: bytes) -> bytes:
        try:
            async with self._admission.upload() as upload:
                await self._read_chunks(upload)
        except (TooLargeError, BusyError) as error:
            too_large = isinstance(error, TooLargeError)
            self._listener.count_refusal("size" if too_large else "busy")
            self._send(tag + (clamd_replies.TOO_LARGE if too_large else clamd_replies.BUSY), end)
        else:
            return upload.take()
        del upload
        # Closing on unread bytes resets the connection, and a client that is still sending would miss the reply.
        if not (self._scans or self._writer.is_closing()):
            self._writer.write_eof()
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while await self._reader.read(_READ_BYTES):
                    pass
        raise EOFError

    async def _read_chunks(self, upload: Upload) -> None:
        owed = 0  # of the current chunk
        while True:
            view, position = memoryview(self._unread), 0
            while len(view) - position >= (1 if owed else 4):
                if not owed:
                    owed = int.from_bytes(view[position : position + 4])
                    position += 4
                    if not owed:
                        self._unread = self._unread[position:]
                        return
                    self._admission.check(upload.size + owed)
                piece = view[position : position + owed]
                upload.add(piece)
                position += len(piece)
                owed -= len(piece)
            self._unread = self._unread[position:]
            await self._read_more()
