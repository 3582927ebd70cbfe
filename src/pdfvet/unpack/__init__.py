"""The members of mail and archives, one level deep and all in memory.

`kind_of(data).opener(data, allowance, keyring)` yields them. A format's library is imported when it is first needed.
Listing and reading raise the libraries' own errors, which `UnreadError.of` turns into a cause and a reason.
"""

from pdfvet.unpack.kinds import Kind, kind_of
from pdfvet.unpack.members import Allowance, Keyring, Member, UnreadError

__all__ = ["Allowance", "Keyring", "Kind", "Member", "UnreadError", "kind_of"]
