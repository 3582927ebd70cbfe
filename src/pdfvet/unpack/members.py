"""What every container format yields, and the limits that they share."""

import io
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

from pdfvet.report import Unread
from pdfvet.settings import MIB, Limits

T = TypeVar("T")

_BYTES_PER_TIME_LIMIT = 4 * MIB
_ORDINARY_EXPANSION = 10
_ATTEMPTS_OWED = 4
_CHUNK = 1 << 16


class UnreadError(Exception):
    """A container or member that cannot be read whole. `partial` is what was read of it."""

    def __init__(self, cause: Unread, reason: str, partial: bytes = b"") -> None:
        super().__init__(reason)
        self.cause, self.reason, self.partial = cause, reason, partial

    @classmethod
    def of(cls, error: Exception, partial: bytes = b"") -> "UnreadError":
        if isinstance(error, UnreadError):
            return error
        if isinstance(error, MemoryError | RecursionError):
            return cls(Unread.LIMIT, "Unpacking it needs more than the memory limit.", partial)
        detail = str(error)[:200].rstrip(".") or type(error).__name__
        return cls(Unread.DAMAGED, f"It could not be unpacked: {detail}.", partial)


class WrongPasswordError(Exception):
    pass


class Member(NamedTuple):
    name: str  # empty for a layer that adds nothing to the path, such as the tar in a .tar.gz
    read: Callable[[], bytes]
    span: tuple[int, int] | None = None  # where it is stored in the container
    mail_text: tuple[str, ...] = ()  # of the mail that it came with, which may give its password

    @classmethod
    def of(cls, name: str, data: bytes, mail_text: tuple[str, ...] = ()) -> "Member":
        return cls(name, lambda: data, mail_text=mail_text)

    @classmethod
    def failed(cls, name: str, error: UnreadError) -> "Member":
        def fail() -> bytes:
            raise error

        return cls(name, fail)


class Stream(Protocol):
    def read1(self, size: int, /) -> bytes: ...


class Allowance:
    """The time and bytes that are left for unpacking one input. A large input is given more of both."""

    def __init__(self, limits: Limits, size: int, spent: float = 0) -> None:
        self.limits = limits
        self.seconds = limits.seconds * max(1, size / _BYTES_PER_TIME_LIMIT)
        self.started = time.monotonic() - spent
        self.guessing = 0.0  # the seconds lost to wrong passwords
        self._bytes = max(limits.decoded_bytes, _ORDINARY_EXPANSION * size)

    @property
    def spent(self) -> float:
        return time.monotonic() - self.started

    @property
    def room(self) -> int:
        """The size of the largest member that may still be unpacked."""
        return max(0, min(self._bytes, self.limits.file_bytes))

    def check_time(self) -> None:
        if self.spent > self.seconds:
            raise UnreadError(Unread.LIMIT, f"Unpacking was stopped at the time limit of {self.seconds:.3g} seconds.")

    def check_size(self, size: int, partial: bytes = b"") -> None:
        if size > self.room:
            limit = "file_bytes" if size > self.limits.file_bytes else "decoded_bytes"
            raise UnreadError(Unread.LIMIT, f"It unpacks to more than the limit {limit} allows.", partial)

    def check_count(self, members: int) -> None:
        if members > self.limits.members:
            raise UnreadError(Unread.LIMIT, f"It has more members than the limit of {self.limits.members:,}.")

    def spend(self, size: int) -> None:
        self._bytes -= size

    def read(self, stream: Stream) -> bytes:
        """Decompress a stream as far as is allowed."""
        output = io.BytesIO()
        try:
            while chunk := stream.read1(_CHUNK):
                output.write(chunk)
                self.check_size(output.tell())
                self.check_time()
        except Exception as error:
            failure = UnreadError.of(error)
            raise UnreadError(failure.cause, failure.reason, output.getvalue()) from error
        finally:
            self.spend(output.tell())
        return output.getvalue()


class Keyring:
    """The passwords to try on one archive."""

    def __init__(self, passwords: Callable[[], Sequence[str]], allowance: Allowance) -> None:
        self._passwords, self._allowance = passwords, allowance
        self._last: list[str] = []
        self._failures = 0

    def unlock(self, attempt: Callable[[str], T]) -> T:
        allowance = self._allowance
        for password in dict.fromkeys([*self._last, *self._passwords()]):
            # Guessing must leave time for the other attachments.
            owed = password in self._last or self._failures < _ATTEMPTS_OWED
            if allowance.spent > allowance.seconds or (allowance.guessing > allowance.seconds / 3 and not owed):
                break
            before = time.monotonic()
            try:
                result = attempt(password)
            except WrongPasswordError:
                self._failures += 1
                allowance.guessing += time.monotonic() - before
                continue
            self._last = [password]
            return result
        raise UnreadError(Unread.PASSWORD, "It is locked, and none of the passwords tried opens it.")


Opener = Callable[[bytes, Allowance, Keyring], Iterator[Member]]
