"""Tell a container that is also a PDF from one through which its PDFs merely show."""

import re
from collections.abc import Iterable

from pdfvet.pdf import has_pdf_header
from pdfvet.report import Unread
from pdfvet.settings import MIB
from pdfvet.unpack import Member

_PDF_OBJECT = re.compile(rb"obj(?<!endobj)[\s\0]*+[<%\[(/]")
_WHOLE_VIEW_BYTES = 16 * MIB
_UNKNOWN = (0, 0)  # the span of a member that is not stored as it is
_WRAPPING_FINDINGS = "polyglot."  # any container, read as a PDF, earns these just by being a container


class Overlap:
    """Where in a container the members lie that were read as PDFs, or could not be read."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._spans: list[tuple[int, int]] = []

    def add(self, member: Member, content: bytes) -> None:
        start = member.span[0] if member.span else self._data.find(content, self._spans[-1][1] if self._spans else 0)
        self._spans.append(member.span or ((start, start + len(content)) if start >= 0 else _UNKNOWN))

    @property
    def is_only_pdf(self) -> bool:
        """Whether it has a PDF's header, and no member accounts for that."""
        return not self._spans and has_pdf_header(self._data)

    @property
    def has_other_objects(self) -> bool:
        """Whether PDF objects lie outside those members."""
        data = self._data
        # Compression leaves scraps of a member to be seen, which are no PDF unless a header makes them one.
        if (_UNKNOWN in self._spans or len(data) > _WHOLE_VIEW_BYTES) and not has_pdf_header(data):
            return False
        position = 0
        for start, end in [*sorted(self._spans), (len(data), 0)]:
            if _PDF_OBJECT.search(data, position, start):
                return True
            position = max(position, end)
        return False

    def tells_more(self, ids: Iterable[str], known: Iterable[str]) -> bool:
        """Tell whether the whole, read as a PDF, shows harm or a barrier that its members did not."""
        passed_over = {Unread.DAMAGED.value, *([Unread.PASSWORD.value] if _UNKNOWN in self._spans else []), *known}
        return any(name not in passed_over and not name.startswith(_WRAPPING_FINDINGS) for name in ids)
