"""Files that come with a PDF: attached to it, or beside it in a mail or an archive."""

from collections.abc import Iterator, Sequence

from pdfvet.judge.catalog import finding
from pdfvet.report import Finding, Location
from pdfvet.unpack.extensions import DOCUMENTS, extension, kind_by_name
from pdfvet.unpack.filetypes import HARMFUL_KINDS

_NOUNS = {
    "program": "a program",
    "script": "a script",
    "shortcut": "a shortcut",
    "disk-image": "a disk image",
    "macro": "a document with macros",
    "active-document": "a document that fetches or runs something",
    "closed-archive": "locked, or an archive of a kind that cannot be opened",
}
_RUNNABLE = ("program", "script", "shortcut", "disk-image")
_SHOWN_NAME = 80
_DOT_COM = ("mail", "com")


def check_file(names: Sequence[str], kind: str, where: Location) -> Iterator[Finding]:
    """Judge a file by the kind that its content shows, and by each of its names."""
    path = where.attachment or ""
    if kind == "flash":
        yield finding("exploit.flash", "The file carries a Flash program.", where, path)
    # A forwarded mail is named after its subject, which may end in a domain.
    named = next((each for name in names if (each := kind_by_name(name)) and (kind, extension(name)) != _DOT_COM), None)
    if (harmful := kind if kind in HARMFUL_KINDS else named or kind) not in _NOUNS:
        return
    shown = (path or "".join(names[:1])).rpartition("!")[2][:_SHOWN_NAME]
    yield finding(f"attachment.{harmful}", f"The attachment {shown} is {_NOUNS[harmful]}.", where)
    if harmful in _RUNNABLE and any(map(_looks_like_document, names)):
        yield finding("evasion.disguised-file", "It is named like a document.", where, path)
    if "!" in path:
        yield finding("evasion.nested", "It is packed inside another attachment.", where)


def _looks_like_document(name: str) -> bool:
    return extension(name) in DOCUMENTS or extension(name.rpartition(".")[0]) in DOCUMENTS or "\u202e" in name
