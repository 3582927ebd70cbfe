"""What every container format yields, and the passwords that they share."""

import io
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple, Protocol, TypeVar

from pdfvet.limits import Budget, LimitError
from pdfvet.report import Mail, Unread

T = TypeVar("T")
# A file of its own; a piece of a document, such as an Office file's XML; or the text of a mail.
Role = Literal["file", "part", "body"]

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
        if isinstance(error, LimitError):
            return cls(Unread.LIMIT, str(error), partial)
        if isinstance(error, MemoryError | RecursionError):
            return cls(Unread.LIMIT, "Unpacking it needs more than the memory limit.", partial)
        detail = str(error)[:200].rstrip(".") or type(error).__name__
        return cls(Unread.DAMAGED, f"It could not be unpacked: {detail}.", partial)


class WrongPasswordError(Exception):
    """The password at hand does not open an archive."""


class Member(NamedTuple):
    """One file in a container, which is unpacked only when `read` is called."""

    name: str  # empty for a layer that adds nothing to the path, such as the tar in a .tar.gz
    read: Callable[[], bytes]
    span: tuple[int, int] | None = None  # where it is stored in the container
    mail_text: tuple[str, ...] = ()  # of the mail that it came with, which may give its password
    mail: Mail | None = None
    role: Role = "file"
    aliases: tuple[str, ...] = ()  # the names under which other programs would unpack it
    is_rereading: bool = False  # what some program makes of a part that was read already: it may well be garbled

    @classmethod
    def of(cls, name: str, data: bytes, mail_text: tuple[str, ...] = ()) -> "Member":
        return cls(name, lambda: data, mail_text=mail_text)

    @classmethod
    def failed(cls, name: str, error: UnreadError) -> "Member":
        """Return a member whose `read` raises this error."""

        def fail() -> bytes:
            raise error

        return cls(name, fail)


class Stream(Protocol):
    """What a decompressor offers."""

    def read1(self, size: int, /) -> bytes: ...


def read_within(budget: Budget, stream: Stream) -> bytes:
    """Decompress a stream as far as the budget allows."""
    output = io.BytesIO()
    try:
        while chunk := stream.read1(_CHUNK):
            output.write(chunk)
            budget.check_size(output.tell())
            budget.check_time()
    except Exception as error:
        failure = UnreadError.of(error)
        raise UnreadError(failure.cause, failure.reason, output.getvalue()) from error
    finally:
        budget.spend_bytes(output.tell())
    return output.getvalue()


class Keyring:
    """The passwords to try on one archive."""

    def __init__(self, passwords: Callable[[], Sequence[str]], budget: Budget) -> None:
        self._passwords, self._budget = passwords, budget
        self._last: list[str] = []
        self._failures = 0

    def unlock(self, attempt: Callable[[str], T]) -> T:
        """Call `attempt` with each password, until it raises no `WrongPasswordError`."""
        budget = self._budget
        for password in dict.fromkeys([*self._last, *self._passwords()]):
            # Guessing must leave time for the other attachments.
            owed = password in self._last or self._failures < _ATTEMPTS_OWED
            if not budget.seconds_left or (budget.guessing > budget.limits.seconds / 3 and not owed):
                break
            before = budget.spent
            try:
                result = attempt(password)
            except WrongPasswordError:
                self._failures += 1
                budget.guessing += budget.spent - before
                continue
            self._last = [password]
            return result
        raise UnreadError(Unread.PASSWORD, "It is locked, and none of the passwords tried opens it.")


Opener = Callable[[bytes, Budget, Keyring], Iterator[Member]]
