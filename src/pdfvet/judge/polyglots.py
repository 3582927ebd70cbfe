"""Files that are a PDF to one program and something else to another."""

from collections.abc import Iterator

from pdfvet.facts import Facts
from pdfvet.facts.foreign import POLYGLOT_ZIP
from pdfvet.judge.catalog import finding
from pdfvet.report import Finding
from pdfvet.unpack.filetypes import HARMFUL_KINDS

_UNWELCOME = HARMFUL_KINDS | {"flash", "ole", "rtf", "7z", "rar", "closed-archive"}


def check_polyglots(facts: Facts) -> Iterator[Finding]:
    """Judge what other programs would find in the file."""
    for other in facts.foreign:
        if other.kind == "web-archive":
            yield finding("polyglot.office", "The file is also a web archive that Word or Excel would open.")
        elif other.kind == "web-page":
            yield finding("polyglot.other", "The file is also a web page that asks for a password or hides code.")
        elif other.kind in _UNWELCOME:
            message = f"The file is a PDF, with another kind of file {other.place}: {other.kind}."
            yield finding("polyglot.other", message)
    if any(POLYGLOT_ZIP in file.names for file in facts.attachments):
        yield finding("polyglot.zip", "The file is also a zip archive.")
