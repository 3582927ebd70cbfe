"""The one way to type and open a mail, an archive or an attachment: one level deep, and all in memory.

A format's library is imported when it is first needed. Its errors end here, in the budget's ledger.
"""

from collections.abc import Callable, Iterator, Sequence

from pdfvet.limits import Budget
from pdfvet.unpack.filetypes import FileType, identify
from pdfvet.unpack.kinds import COMPOUND, ENVELOPE, RAR, SEVEN_ZIP, Kind, zip_span
from pdfvet.unpack.members import Keyring, Member, UnreadError

__all__ = ["FileType", "Member", "identify", "list_members", "read"]


def list_members(data: bytes, kind: Kind, budget: Budget, passwords: Callable[[], Sequence[str]]) -> Iterator[Member]:
    """Yield a container's members, as far as they can be listed."""
    try:
        yield from kind.opener(data, budget, Keyring(passwords, budget))
        # These formats ignore what follows them, while a program that reads zips ignores what comes first.
        if kind in (SEVEN_ZIP, RAR, COMPOUND, ENVELOPE) and (span := zip_span(data)) and span[1] == len(data):
            yield Member.of("(zip)", data[span[0] :])._replace(is_rereading=True)
    except Exception as error:  # the libraries raise all kinds
        failure = UnreadError.of(error)
        budget.record(failure.cause, failure.reason)


def read(member: Member, budget: Budget) -> bytes:
    """Return a member's content, or as much of it as can be read."""
    try:
        return member.read()
    except Exception as error:
        failure = UnreadError.of(error)
        budget.record(failure.cause, failure.reason)
        return failure.partial
