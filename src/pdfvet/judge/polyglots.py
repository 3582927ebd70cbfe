"""Files that are a PDF to one program and something else to another."""

import re
from collections.abc import Iterator

from pdfvet.judge.catalog import finding
from pdfvet.judge.filetypes import HARMFUL_KINDS, kind_by_content
from pdfvet.judge.office import holds_macro_data, is_web_archive_with_macros
from pdfvet.pdf.parts import Attachment
from pdfvet.pdf.reader import Document
from pdfvet.pdf.sniff import header_offset
from pdfvet.report import Finding, Location

_OFFICE_MARKUP = rb"(?i)schemas-microsoft-com:office:(?:word|excel)|<[wx]:(?:WordDocument|ExcelWorkbook)"
_SCRIPT_BLOCK = rb"(?i)<hta:application|</script"
STORED_ZIP, POLYGLOT_ZIP = "stored.zip", "polyglot.zip"
_ZIP_START, _ZIP_END = b"PK\x03\x04", b"PK\x05\x06"
_ZIP_END_REACH = (1 << 16) + 22
_PADDING = b"\0\t\n\f\r "


def check_polyglots(document: Document) -> Iterator[Finding]:
    data = document.store.data
    for where, piece in _surroundings(document):
        if (kind := kind_by_content(piece)) in HARMFUL_KINDS or kind in (
            "flash",
            "ole",
            "rtf",
            "7z",
            "rar",
            "closed-archive",
        ):
            yield finding("polyglot.other", f"The file is a PDF, with another kind of file {where}: {kind}.")
    marks = document.store.marks.ends["foreign"]
    loose = {data[end - 4 : end].lower() for end in marks[:1000] + marks[-1000:] if document.is_outside_objects(end)}
    in_stream = marks and not document.parts.attachments and holds_macro_data(data)
    if in_stream or (b"sion" in loose and (is_web_archive_with_macros(data) or re.search(_OFFICE_MARKUP, data))):
        yield finding("polyglot.office", "The file is also a web archive that Word or Excel would open.")
    elif not loose.isdisjoint({b"ript", b"hta:"}) and re.search(_SCRIPT_BLOCK, data):
        yield finding("polyglot.other", "The file is also a web page with a script.")


def shared_zip(document: Document) -> Iterator[Attachment]:
    """Yield the zip file that an archiver would find in the same bytes, unless it is an attachment anyway."""
    data = document.store.data
    end = data.rfind(_ZIP_END, max(len(data) - _ZIP_END_REACH, 0)) if document.store.marks.ends["foreign"] else -1
    if end < 0 or any(data[end : end + 22] in file.data for file in document.parts.attachments):
        return
    size, offset = (int.from_bytes(data[at : at + 4], "little") for at in (end + 12, end + 16))
    if 0 < size <= end and data.startswith(b"PK\x01\x02", end - size):
        # LibreOffice keeps a document's source in a stream. That is no trick, but its members are still checked.
        in_stream = data[end + 22 : end + 36].lstrip().startswith(b"endstream")
        archive = data[max(end - size - offset, 0) :]
        archive = archive if archive.startswith(_ZIP_START) else _ZIP_START + archive
        yield Attachment((STORED_ZIP if in_stream else POLYGLOT_ZIP,), archive, Location())


def _surroundings(document: Document) -> Iterator[tuple[str, bytes]]:
    data, ends = document.store.data, document.store.marks.ends["eof"]
    if offset := header_offset(data):
        yield "before its header", data[:offset]
    if (
        ends
        and ends[-1] > max(document.store.file.starts[-1:], default=0)
        and (tail := data[ends[-1] :].lstrip(_PADDING))
    ):
        yield "after its end", tail
