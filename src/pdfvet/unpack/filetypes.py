"""The one way to type a file: by its content, and by its names where they decide what opens it."""

import re
from collections.abc import Sequence
from string import ascii_letters, digits
from typing import NamedTuple

from pdfvet.pdf.sniff import header_offset, is_pdf
from pdfvet.unpack import kinds
from pdfvet.unpack.extensions import ARCHIVES, called_pdf, extension
from pdfvet.unpack.kinds import Kind

# Each kind, the offset of its signature, and the signature.
_SIGNATURES = (
    ("program", 0, b"\x7fELF"),
    *(("program", 0, bytes.fromhex(magic)) for magic in ("feedface", "feedfacf", "cefaedfe", "cffaedfe", "cafebabe")),
    ("program", 0, b"dex\n0"),
    ("program", 0, b"ITSF\x03\0\0\0"),  # compiled help
    ("shortcut", 0, b"L\0\0\0\x01\x14\x02\0"),
    ("disk-image", 0, b"vhdxfile"),
    ("disk-image", 0, b"conectix"),
    ("disk-image", 0, b"KDMV"),
    ("disk-image", 0x8001, b"CD001"),
    ("disk-image", 0x8001, b"BEA01"),
    ("disk-image", -512, b"koly"),
    ("disk-image", -512, b"conectix"),
    ("disk-image", 54, b"FAT1"),
    ("disk-image", 82, b"FAT32"),
    ("disk-image", 3, b"NTFS    "),
    ("macro", 0, b"ActiveMime"),
    ("active-document", 0, b"\xe4\x52\x5c\x7b\x8c\xd8\xa7\x4d"),  # OneNote, which can carry programs
    *(("flash", 0, magic) for magic in (b"FWS", b"CWS", b"ZWS")),
    ("metadata", 0, b"\0\x05\x16\x07"),  # AppleDouble: macOS stores it beside a file, under the same name
    ("rtf", 0, b"{\\rt"),
    *(("image", 0, magic) for magic in (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*")),
)
# Tried in order, on the start of a text.
_TEXT_KINDS = (
    ("shortcut", r"\A\s*\[(?:InternetShortcut|Desktop Entry|Shell)\]|<DeepLink>|\AWEB\s+1\s+http"),
    (
        "script",
        r"\A\s*@echo\s+off|\A#!\s*/\S{0,30}(?:/|\s)(?:ba|z|da|k)?sh\b|<hta:application|\AWindows Registry Editor",
    ),
    (
        "html",
        r"\A\s*(?:<\?xml[^>]*>\s*)?(?:<!--.{0,2000}?-->\s*)?"
        r"<(?:!doctype (?:html|svg)|html|svg|script|head|body|meta)\b",
    ),
    ("script", r"(?:CreateObject|ActiveXObject)\s*\(\s*[\"'](?:WScript|Shell|Scripting|ADODB)\.|\A\s*powershell\b"),
    ("script", r"\A\s*(?:IEX|Invoke-Expression|Invoke-WebRequest|Start-Process)\b"),
    ("xml", r"\A\s*<"),
)
_TEXT_START = 4096
_CONTAINER_NAMES = {"compound file": "ole", "compressed file": "compressed", "unsupported": "closed-archive"}
_CONTAINER_NAMES |= dict.fromkeys(("mailbox", "winmail.dat"), "mail")
_PAGE_EXTENSIONS = frozenset({"htm", "html", "xhtml", "shtml", "shtm", "xht", "svg"})
_TEXT_FORMATS = (kinds.CALENDAR, kinds.RTF)
_BASE64_AS_A = bytes.maketrans(f"{ascii_letters}{digits}+/".encode(), b"a" * 64)
_XML_DETOURS = (b"&#", b"<![CDATA[", b"<!ENTITY", b"<!--")  # ways to break up a value
HARMFUL_KINDS = frozenset({"program", "script", "shortcut", "disk-image", "macro", "active-document"})


class FileType(NamedTuple):
    """A file can be several things at once."""

    kind: str
    container: Kind | None
    is_pdf: bool  # some reader would find a PDF in it
    opens_as_pdf: bool  # and that is what it first is, or is called


def identify(data: bytes, names: Sequence[str] = (), *, is_mail: bool = False) -> FileType:
    """`is_mail` says that the container which held it vouches for that."""
    container = kinds.MAIL if is_mail and data else kinds.kind_of(data)
    kind, readable = _kind(data, container), is_pdf(data)
    if kind == "pdf" and container is None and data.startswith(b"%PDF-"):
        return FileType(kind, None, True, True)
    if kind in ("text", "xml", "data") and is_page(names):
        kind = "html"
    is_plain = readable and (data.startswith(b"%PDF-") or any(map(called_pdf, names)))
    if not is_plain and (container is None or container in _TEXT_FORMATS):
        container = _hidden_container(data, kind, {*map(extension, names)}, readable) or container
        if container and kind in ("pdf", "data", "text"):
            kind = _CONTAINER_NAMES.get(container.name, container.name)
    return FileType(kind, container, readable, is_plain or (readable and container is None))


def _hidden_container(data: bytes, kind: str, extensions: set[str], readable: bool) -> Kind | None:
    """Return the container that no signature at the start gives away."""
    # An archiver opens a zip whatever is around it. Where a PDF comes first, the zip is among its attachments.
    header = header_offset(data) if readable else None
    if (span := kinds.zip_span(data, anywhere=True)) and (header is None or header > span[0]):
        return kinds.ZIP
    if (inner := kinds.inner_archive(data)) and (header is None or header > inner[1]):
        return inner[0]
    if kind == "disk-image" or (kind == "data" and not extensions.isdisjoint(ARCHIVES)):
        return kinds.UNSUPPORTED
    if kind == "data" and not extensions.isdisjoint({"pgp", "gpg"}):
        return kinds.SEALED
    if kind in ("text", "data", "pdf") and "eml" in extensions and header is None:
        return kinds.MAIL
    return kinds.XML if kind in ("xml", "html") and _may_hold_base64(data) else None


def _may_hold_base64(data: bytes) -> bool:
    return b"a" * 64 in data.translate(_BASE64_AS_A, b"\0\t\r\n ") or any(mark in data for mark in _XML_DETOURS)


def is_page(names: Sequence[str]) -> bool:
    """Tell whether a browser would open a file of these names as a web page, whatever is in it."""
    return not _PAGE_EXTENSIONS.isdisjoint(map(extension, names))


def kind_by_content(data: bytes) -> str:
    return _kind(data, kinds.kind_of(data))


def _kind(data: bytes, container: Kind | None) -> str:
    if _is_windows_program(data):
        return "program"
    for kind, offset, signature in _SIGNATURES:
        if data.startswith(signature, offset) and (kind != "flash" or data[3:4] < b"\x40"):
            return kind
    if data.startswith(b"%PDF-"):
        return "pdf"
    if container:
        return _CONTAINER_NAMES.get(container.name, container.name)
    start = letters(data[:_TEXT_START]).decode("latin-1")
    for kind, pattern in _TEXT_KINDS:
        if re.search(pattern, start, re.IGNORECASE):
            return kind
    is_binary = b"\0" in data[:_TEXT_START] and not data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return "pdf" if is_pdf(data) else "data" if is_binary else "text"


def letters(data: bytes) -> bytes:
    """Without NULs and a byte order mark, the ASCII of a text is the same in every encoding."""
    return data.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")


def _is_windows_program(data: bytes) -> bool:
    """A text may start with "MZ" too, but has no NUL in a DOS header's length."""
    return data.startswith(b"MZ") and b"\0" in data[:64]
