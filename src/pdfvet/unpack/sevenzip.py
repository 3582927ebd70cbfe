"""7z files. They are mostly solid, so all members are unpacked in one go."""

import io
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath

import py7zr
from py7zr import compressor, helpers
from py7zr.exceptions import PasswordRequired, UnsupportedCompressionMethodError
from py7zr.io import WriterFactory

from pdfvet.limits import Budget, LimitError
from pdfvet.report import Unread
from pdfvet.unpack.members import Keyring, Member, UnreadError, WrongPasswordError

# The library derives the same key anew for each member that is not solid, at a tenth of a second each.
compressor.calculate_key = lru_cache(maxsize=4)(helpers.calculate_key)  # type: ignore[attr-defined]


class _Output(io.BytesIO):
    complete = False

    def __init__(self, budget: Budget) -> None:
        super().__init__()
        self._budget = budget

    def write(self, chunk: bytes) -> int:  # type: ignore[override]
        self._budget.check_time()
        self._budget.check_size(len(chunk))
        self._budget.spend_bytes(len(chunk))
        return super().write(chunk)

    def close(self) -> None:
        self.complete = True


class _Unpacked(WriterFactory):
    def __init__(self, data: bytes, budget: Budget, password: str | None) -> None:
        self._budget = budget
        self._names: list[str] = []
        self._outputs: dict[int, _Output] = {}
        self._oversized: list[Member] = []
        self.error: Exception | None = None
        try:
            with py7zr.SevenZipFile(io.BytesIO(data), password=password) as archive:
                if password is None and archive.needs_password():
                    raise PasswordRequired
                archive.extract(targets=self._choose(archive), factory=self)
        except Exception as error:
            self.error = error

    def _choose(self, archive: py7zr.SevenZipFile) -> list[str]:
        targets: list[str] = []
        room = self._budget.room
        for index, entry in enumerate(archive.files):
            self._names.append(entry.filename)
            entry.file_properties()["filename"] = str(index)  # the library gives up at a name such as ../a.pdf
            if entry.is_directory:
                continue
            if entry.uncompressed > room:
                error = UnreadError(Unread.LIMIT, "It unpacks to more than the limit decoded_bytes allows.")
                self._oversized.append(Member.failed(self._names[index], error))
            elif len(targets) + len(self._oversized) <= self._budget.limits.members:
                room -= entry.uncompressed
                targets.append(str(index))
        return targets

    def create(self, filename: str) -> _Output:  # type: ignore[override]
        output = self._outputs[int(PurePosixPath(filename).name)] = _Output(self._budget)
        return output

    @property
    def garbled(self) -> bool:
        """Whether it failed as it does under a wrong password: at once, and not for a limit."""
        if self.error is None or isinstance(self.error, LimitError | UnsupportedCompressionMethodError):
            return False
        return not any(output.complete and output.getvalue() for output in self._outputs.values())

    def members(self) -> Iterator[Member]:
        """Yield the files of a 7z archive."""
        for index in list(self._outputs):
            output = self._outputs.pop(index)
            if output.complete or self.error is None:
                yield Member.of(self._names[index], output.getvalue())
            else:
                failure = UnreadError.of(self.error)
                yield Member.failed(self._names[index], UnreadError(failure.cause, failure.reason, output.getvalue()))
        yield from self._oversized
        if self.error:
            raise self.error


def members(data: bytes, budget: Budget, keyring: Keyring) -> Iterator[Member]:
    """Yield the files of a 7z archive."""
    data = data[data.find(b"7z\xbc\xaf\x27\x1c") :]

    def attempt(password: str) -> _Unpacked:
        if (unpacked := _Unpacked(data, budget, password)).garbled:
            raise WrongPasswordError
        return unpacked

    unpacked = _Unpacked(data, budget, None)
    return (keyring.unlock(attempt) if isinstance(unpacked.error, PasswordRequired) else unpacked).members()
