"""What other programs would find in a PDF's bytes."""

import re
from collections.abc import Iterator

from pdfvet.facts.account import Foreign
from pdfvet.pdf.parts import Attachment
from pdfvet.pdf.reader import Document
from pdfvet.pdf.sniff import header_offset
from pdfvet.report import Location
from pdfvet.unpack.filetypes import kind_by_content
from pdfvet.unpack.kinds import zip_span
from pdfvet.unpack.office import holds_macro_data, is_web_archive_with_macros

_OFFICE_MARKUP = rb"(?i)schemas-microsoft-com:office:(?:word|excel)|<[wx]:(?:WordDocument|ExcelWorkbook)"
_SCRIPT_BLOCK = rb"(?i)<hta:application|</script"
STORED_ZIP, POLYGLOT_ZIP = "stored.zip", "polyglot.zip"
_ZIP_START, _ZIP_TAIL = b"PK\x03\x04", 22
_PADDING = b"\0\t\n\f\r "


def find_foreign(document: Document) -> Iterator[Foreign]:
    data = document.store.data
    yield from (Foreign(kind_by_content(piece), place) for place, piece in _surroundings(document))
    marks = document.store.marks.ends["foreign"]
    loose = {data[end - 4 : end].lower() for end in marks[:1000] + marks[-1000:] if document.is_outside_objects(end)}
    in_stream = marks and not document.parts.attachments and holds_macro_data(data)
    if in_stream or (b"sion" in loose and (is_web_archive_with_macros(data) or re.search(_OFFICE_MARKUP, data))):
        yield Foreign("web-archive")
    elif not loose.isdisjoint({b"ript", b"hta:"}) and re.search(_SCRIPT_BLOCK, data):
        yield Foreign("web-page")


def shared_zip(document: Document) -> Iterator[Attachment]:
    """Yield the zip file that an archiver would find in the same bytes, unless it is an attachment anyway."""
    data = document.store.data
    span = zip_span(data) if document.store.marks.ends["foreign"] else None
    if span is None or any(data[span[1] - _ZIP_TAIL : span[1]] in file.data for file in document.parts.attachments):
        return
    # LibreOffice keeps a document's source in a stream. That is no trick, but its members are still checked.
    in_stream = data[span[1] : span[1] + 14].lstrip().startswith(b"endstream")
    archive = data[slice(*span)]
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
