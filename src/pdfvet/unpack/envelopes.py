"""S/MIME and CAdES envelopes (RFC 5652). A signature is unwrapped, and not checked.

The few steps into the BER are taken here: asn1crypto refuses content in pieces of a stated length, and joins other
pieces in quadratic time.
"""

import re
from collections.abc import Iterator

from pdfvet.limits import Budget
from pdfvet.report import Unread
from pdfvet.unpack.members import Keyring, Member, UnreadError
from pdfvet.unpack.transfer import from_base64

# The ends of the ids of content types.
_SIGNED, _TIME_STAMP = b"\x01\x07\x02", b"\x09\x10\x01\x04"
_ENCRYPTED = (b"\x01\x07\x03", b"\x01\x07\x04", b"\x01\x07\x06", b"\x09\x10\x01\x17")
_CONSTRUCTED, _INDEFINITE, _END, _EXPLICIT_0 = 0x20, 0x80, b"\0\0", b"\xa0"
_ARMOUR = re.compile(rb"-----[A-Z0-9 ]{1,40}-----")


class _Ber:
    """A place in BER data (ITU-T X.690, 8.1)."""

    def __init__(self, data: bytes, budget: Budget) -> None:
        self.data, self.position, self._budget = data, 0, budget

    def enter(self) -> int | None:
        """Go into a value, and return where it ends, or None if a mark ends it."""
        if self.position + 2 > len(self.data):
            raise UnreadError(Unread.DAMAGED, "The envelope is cut short.")
        size = self.data[self.position + 1]
        self.position += 2
        if size > _INDEFINITE:
            start, self.position = self.position, self.position + size - _INDEFINITE
            return self.position + int.from_bytes(self.data[start : self.position])
        return None if size == _INDEFINITE else self.position + size

    def pieces(self) -> Iterator[bytes]:
        """Go past a value, and yield the contents of the simple values in it."""
        self._budget.check_time()
        start, end = self.position, self.enter()
        if end is not None and not self.data[start] & _CONSTRUCTED:
            yield self.data[self.position : end]
        else:
            while self.position < end if end is not None else not self.data.startswith(_END, self.position):
                yield from self.pieces()
        self.position = self.position + len(_END) if end is None else end

    def take(self) -> bytes:
        return b"".join(self.pieces())


def members(data: bytes, budget: Budget, _: Keyring) -> Iterator[Member]:
    ber = _Ber(data if data.startswith(b"\x30") else from_base64(_ARMOUR.sub(b"", data)), budget)
    ber.enter()  # ContentInfo
    if (kind := ber.take()).endswith(_ENCRYPTED):
        sealed()
    if not kind.endswith(_SIGNED):
        raise ValueError("pdfvet does not read this kind of envelope")
    ber.enter(), ber.enter()  # SignedData, within its tag
    ber.take(), ber.take()  # its version and digest algorithms
    end = ber.enter()  # EncapsulatedContentInfo
    is_time_stamp = ber.take().endswith(_TIME_STAMP)
    if not is_time_stamp and ber.position != end and ber.data.startswith(_EXPLICIT_0, ber.position):  # else detached
        yield Member("", ber.take)


def sealed(*_: object) -> None:
    raise UnreadError(Unread.PASSWORD, "It is encrypted for a private key or a rights-management service.")
