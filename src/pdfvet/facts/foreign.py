"""What other programs would find in a PDF's bytes."""

import html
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
# What a site's own page has no need of: a password box, a file that is built in the browser, or a way out of it.
_PAGE_ATTACK = (
    r"""(?i)type["']?\s*[=,:]\s*["']?\s*password|\bprompt\s*\([^)]*pass|showSaveFilePicker"""
    r"""|<script(?s:.*)<!--\s*(?:%PDF|$)"""  # no site hides the file in a comment by accident
    r"""|<a\s[^<>]*href\s*=\s*["']?data:[^<>]*\bdownload\b"""
    r"""|-webkit-text-security|<hta:|ActiveXObject|CreateObject\s*\(|=\s*["']?vbscript"""
    r"""|msSave(?:OrOpen)?Blob|createObjectURL|new\s+(?:Blob|File)\s*\(|\.download\s*=|["']download["']\s*[,\]]"""
    r"""|data:(?:application/(?:octet|x-|zip|hta|vnd|java)|text/html|;)|<a\s[^<>]*\bdownload\b[^<>]*data:"""
    r"""|\b(?:eval|Function|write(?:ln)?|innerHTML\s*=)\s*\(?\s*(?:\w+\.)?(?:atob|unescape|decodeURI\w*|fromCharCode)\b"""
    r"""\s*\(\s*(?:[^"'\s]|["'](?:[^%]|%[^3]|%3[^C]|%3C[^s]))"""
    r"""|\b(?:atob|fromCharCode)\b(?s:.*)\b(?:eval\s*\(|Uint8Array|\.click\s*\(\s*\)|document\.write)"""
)
# What only looks like those: a style for password boxes, a font, and old browsers' way to fetch.
_SITES_OWN = (
    r"""(?i)\[type\s*=\s*\\?["']?password\\?["']?\]|url\(\s*["']?data:application/(?:x-font|vnd\.ms-font|octet)"""
    r"""|ActiveXObject\s*\(\s*["'](?:Microsoft|Msxml2)\.XMLHTTP[.\d]*["']\s*\)|window\.ActiveXObject\s*[)?&|]"""
)
_PAGE_MARKS = frozenset({b"ript", b"hta:", b"nput"})
STORED_ZIP, POLYGLOT_ZIP = "stored.zip", "polyglot.zip"
_ZIP_START, _ZIP_TAIL = b"PK\x03\x04", 22
_PADDING = b"\0\t\n\f\r "


def find_foreign(document: Document) -> Iterator[Foreign]:
    """Yield the other kinds of file that stand around the PDF, or are mingled with it."""
    data, (first, last) = document.store.data, _bounds(document)
    pieces = {"before its header": data[:first], "after its end": data[last:].lstrip(_PADDING)}
    yield from (Foreign(kind_by_content(piece), place) for place, piece in pieces.items() if piece)
    marks = document.store.marks.ends["foreign"]
    outside = [
        end for end in marks[:1000] + marks[-1000:] if not first < end <= last or document.is_outside_objects(end)
    ]
    loose = {data[end - 4 : end].lower() for end in outside}
    in_stream = marks and not document.parts.attachments and holds_macro_data(data)
    if in_stream or (b"sion" in loose and (is_web_archive_with_macros(data) or re.search(_OFFICE_MARKUP, data))):
        yield Foreign("web-archive")
    elif not loose.isdisjoint(_PAGE_MARKS) or any(b"<" in piece for piece in pieces.values()):
        # A site leaves its page before or after a file by accident. Nothing puts a script between the objects so.
        is_mingled = any(first < end <= last and data[end - 4 : end].lower() in (b"ript", b"hta:") for end in outside)
        if (is_mingled and re.search(_SCRIPT_BLOCK, data)) or _attacks(data if loose else b"".join(pieces.values())):
            yield Foreign("web-page")


def _attacks(page: bytes) -> bool:
    import re2  # its time is linear in the size

    text = html.unescape(page.decode("ascii", "replace").replace("\0", ""))
    return bool(re2.search(_PAGE_ATTACK, re2.sub(_SITES_OWN, " ", text)))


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


def _bounds(document: Document) -> tuple[int, int]:
    """Return where the PDF proper starts and ends."""
    store = document.store
    last_object = max(store.file.starts[-1:], default=0)
    ends = store.marks.ends["eof"]
    return header_offset(store.data) or 0, ends[-1] if ends and ends[-1] > last_object else len(store.data)
