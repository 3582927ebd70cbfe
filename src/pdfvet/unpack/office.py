"""Documents that run or fetch something when they are opened: Office files, packages and web pages."""

import re
from collections.abc import Sequence

from pdfvet.unpack.filetypes import FileType, is_page, letters

# Members that tell what their container is.
_TELLING_MEMBERS = (
    ("macro", r"vba(?:project|data)\.\w+$|(?:^|/)(?:_VBA_PROJECT|VBA/dir|macrosheets/)|^Basic/.+/(?!script-l)[^/]+$"),
    ("active-document", r"\x01Ole10Native$|(?:^|/)activeX/"),
    ("program", r"^(?:classes\.dex|AppxManifest\.xml)$|\.class$|^\u4840"),  # the last starts an installer's table
    ("closed-archive", r"^EncryptedPackage$"),
)
_VBA_NAMES = ("VBA", "Macros", "Attribute VB_")
_CONTENT_TYPES = "[Content_Types].xml"
_ACTIVE_CONTENT = {
    "rtf": r"\\obj(update|autlink)\b|\\\*\\template\s+(https?:|\\)|\\objclass\s+Package",
    "html": r"""type\s*=\s*["']?password|msSaveOrOpenBlob|createObjectURL|\b(atob|unescape|eval)\s*\("""
    r"""|\blocation(\.href\s*=|\s*=|\.(replace|assign)\s*\()|http-equiv\s*=\s*["']?refresh""",
    "xml": r"macrosPresent\s*=\s*.yes|<script\s[^>]*language\s*=\s*.(vb|j)script",
}
_RELATIONSHIP = r"<Relationship\b[^<>]*+>"
_FETCHED_RELATIONSHIP = r"/(?:attachedTemplate|oleObject|frame|subDocument)[\"']"
_REMOTE_TARGET = r"(?i)Target=[\"'](?:https?:|mhtml:|ms-|\\\\)"
_MIME = rb"(?i:mime-version)\s*+:"
# Macros in a web archive: "ActiveMime" in base64, in which Word allows white space, or the link to them.
_MACRO_DATA = rb"\s*+".join(b"%c" % letter for letter in b"QWN0aXZlTWltZ")
_MACRO_LINK = rb"(?i)rel=(?:3D)?[\"']?Edit-Time-Data|application/x-mso\b"


def holds_macro_data(data: bytes) -> bool:
    return bool((re.search(_MACRO_DATA, data) or b"ActiveMime\0" in data) and re.search(_MIME, data))


def is_web_archive_with_macros(data: bytes) -> bool:
    return holds_macro_data(data) or bool(re.search(_MIME, data) and re.search(_MACRO_LINK, data))


def kind_by_text(found: FileType, data: bytes, names: Sequence[str]) -> str | None:
    """Return the harmful kind that a file's text makes it, if any."""
    kind = "pdf" if found.is_pdf else found.kind
    for each in _ACTIVE_CONTENT.keys() & {found.kind, "html" if is_page(names) else None}:
        import re2  # many times faster than `re` on a large invoice

        if re2.search(f"(?i){_ACTIVE_CONTENT[each]}".encode(), letters(data)):
            return "active-document"
    if kind == "ole" and any(name.encode(coding) in data for name in _VBA_NAMES for coding in ("utf-16-le", "ascii")):
        return "macro"  # too damaged to list, but Office repairs more than a library does
    return "macro" if kind in ("text", "data", "html") and holds_macro_data(data) else None


def kind_by_member(name: str, content: bytes) -> str | None:
    """Return what a member shows its container to be, if anything."""
    for kind, pattern in _TELLING_MEMBERS:
        if re.search(pattern, name, re.IGNORECASE):
            return kind
    if name == _CONTENT_TYPES and re.search(rb"vbaProject|macroEnabled\.main", content):
        return "macro"
    links = re.findall(_RELATIONSHIP, letters(content).decode("latin-1")) if name.endswith(".rels") else ()
    is_fetched = any(re.search(_FETCHED_RELATIONSHIP, link) and re.search(_REMOTE_TARGET, link) for link in links)
    return "active-document" if is_fetched else None


def most_telling(kinds: set[str | None]) -> str | None:
    return next((kind for kind, _ in _TELLING_MEMBERS if kind in kinds), None)
