"""From a stream, a descriptor or a path to the replies that a clamd client gets."""

import asyncio
import os
from collections.abc import AsyncIterator
from pathlib import Path

from pdfvet.errors import PdfvetError
from pdfvet.report import Unread
from pdfvet.serve import clamd_files
from pdfvet.serve import clamd_replies as replies
from pdfvet.serve.admission import TooLargeError
from pdfvet.serve.clamd_forward import Forward
from pdfvet.serve.received import Received, new_request_id
from pdfvet.serve.service import Service


class Judge:
    """Asks the scanner and, if there is one, the real clamd. When the queue is full it waits, as clamd does."""

    def __init__(self, service: Service, forward: Forward | None) -> None:
        self._service = service
        self._forward = forward

    async def data(self, data: bytes, client: str, name: str = "stream") -> bytes:
        """Judge one stream."""
        received = Received(data, name, "clamd", new_request_id(), client)
        async with self._service.admission.turn(len(data)):
            if self._forward is None:
                return await self._own_reply(received)
            theirs, ours = await asyncio.gather(self._forward.scan(data), self._own_reply(received))
        if theirs == replies.NO_CLAMD:
            self._service.metrics.failures.labels("clamd_forward").inc()
        return replies.worst(theirs, ours)

    async def descriptor(self, descriptor: int, client: str, name: str = "stream") -> bytes:
        """Judge an open file, and close it."""
        try:
            async with self._service.admission.upload(patient=True) as upload:
                await clamd_files.read_into(upload, descriptor)
        except TooLargeError:
            self.count_refusal("size")
            # The real clamd has not seen it either.
            theirs = replies.NOT_FORWARDED if self._forward else replies.OK
            return replies.worst(theirs, replies.reply_for_unread(Unread.LIMIT, self._service.options))
        except OSError as error:
            return replies.failure(error)
        finally:
            os.close(descriptor)
        return await self.data(upload.take(), client, name)

    async def path(self, named: bytes, client: str, *, anywhere: bool) -> AsyncIterator[bytes]:
        """Yield a reply for each file that is not OK, or else one OK for the whole path."""
        folders = None if anywhere else self._service.options.clamd_folder
        try:
            root = await asyncio.to_thread(clamd_files.resolve, os.fsdecode(named), folders)
        except clamd_files.NotListedError:
            self.count_refusal("path")
            yield replies.about(named, replies.NOT_LISTED)
            return
        except OSError as error:
            yield replies.about(named, replies.failure(error))
            return
        files, all_ok = clamd_files.files_under(root), True
        while file := await asyncio.to_thread(next, files, None):
            shown = named if file == root else named.rstrip(b"/") + b"/" + bytes(file.relative_to(root))
            if (reply := await self._file(file, client, os.fsdecode(shown))) != replies.OK:
                all_ok = False
                yield replies.about(shown, reply)
        if all_ok:
            yield replies.about(named.rstrip(b"/"), replies.OK)

    def count_refusal(self, cause: str) -> None:
        """Count a request that was not scanned."""
        self._service.metrics.refusals.labels("clamd", cause).inc()

    async def _file(self, path: Path, client: str, name: str) -> bytes:
        try:
            descriptor = await asyncio.to_thread(clamd_files.open_resolved, path)
        except OSError as error:
            return replies.failure(error, "File path check failure: ")
        return await self.descriptor(descriptor, client, name)

    async def _own_reply(self, received: Received) -> bytes:
        try:
            outcome = await self._service.scan(received)
        except PdfvetError:
            return replies.reply_for_unread(Unread.CRASH, self._service.options)
        return replies.reply_for(outcome.reports, self._service.options)
