"""mbox files, a message at a time."""

import io
from collections.abc import Iterator
from itertools import count
from typing import BinaryIO

from pdfvet.limits import Budget
from pdfvet.report import Unread
from pdfvet.settings import MIB
from pdfvet.unpack.kinds import MESSAGE_BREAK
from pdfvet.unpack.members import Keyring, Member, UnreadError

_LONGEST_BREAK = 1300


def members(data: bytes, budget: Budget, _: Keyring) -> Iterator[Member]:
    return messages(io.BytesIO(data), budget.limits.file_bytes)


def messages(file: BinaryIO, largest: int) -> Iterator[Member]:
    pending, start = bytearray(), 0
    for number in count(1):
        searched = dropped = 0
        while not (found := MESSAGE_BREAK.search(pending, searched)) and (chunk := file.read(MIB)):
            if len(pending) > largest + _LONGEST_BREAK:
                dropped += len(pending) - _LONGEST_BREAK
                del pending[:-_LONGEST_BREAK]
                searched = 0
            searched = max(searched, len(pending) - _LONGEST_BREAK)
            pending += chunk
        size = found.start() + 1 if found else len(pending)
        if dropped or size > largest:
            error = UnreadError(Unread.LIMIT, f"It is larger than the limit of {largest:,} bytes.")
            message = Member.failed(f"{number}.eml", error)
        else:
            message = Member.of(f"{number}.eml", bytes(memoryview(pending)[:size]))
        del pending[:size]
        yield message._replace(span=(start, start + dropped + size))
        start += dropped + size
        if not found:
            return
