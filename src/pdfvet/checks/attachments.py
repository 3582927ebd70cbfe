"""Attached files, typed by content and by name, and opened in turn."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from pdfvet.checks.catalog import finding
from pdfvet.checks.containers import BrokenError, members
from pdfvet.checks.extensions import DOCUMENTS, extension, kind_by_name
from pdfvet.checks.filetypes import HARMFUL_KINDS, as_text, kind_by_content
from pdfvet.checks.polyglots import is_word_archive
from pdfvet.document.budget import Budget, LimitError
from pdfvet.document.parts import Attachment
from pdfvet.document.sniff import is_pdf
from pdfvet.report import AttachedFile, Finding, Location, Unread

_NOUNS = {
    "program": "a program",
    "script": "a script",
    "shortcut": "a shortcut",
    "disk-image": "a disk image",
    "macro": "a document with macros",
    "active-document": "a document that fetches or runs something",
    "closed-archive": "an archive that cannot be opened",
}
# Members that tell what their container is.
_TELLING_MEMBERS = (
    ("macro", r"vba(?:project|data)\.\w+$|(?:^|/)(?:_VBA_PROJECT|VBA/dir|macrosheets/)|^Basic/.+/(?!script-l)[^/]+$"),
    ("active-document", r"\x01Ole10Native$|(?:^|/)activeX/"),
    ("program", r"^(?:classes\.dex|AppxManifest\.xml)$|\.class$|^\u4840"),  # the last starts an installer's table
)
_PACKAGE_MARKERS = frozenset({"[Content_Types].xml", "mimetype"})  # Office, OpenDocument and EPUB files
_ACTIVE_CONTENT = {
    "rtf": r"\\obj(?:update|autlink)\b|\\\*\\template\s++(?:https?:|\\)|\\objclass\s++Package",
    "html": r"""type\s*+=\s*+["']?password|msSaveOrOpenBlob|createObjectURL|\b(?:atob|unescape|eval)\s*+\("""
    r"""|\blocation(?:\.href\s*+=|\s*+=|\.(?:replace|assign)\s*+\()|http-equiv\s*+=\s*+["']?refresh""",
    "xml": r"macrosPresent\s*+=\s*+.yes|<script\s[^>]{0,200}language\s*+=\s*+.(?:vb|j)script",
}
_RELATIONSHIP = re.compile(r"<Relationship\b[^<>]*+>")
_FETCHED_RELATIONSHIP = re.compile(r"/(?:attachedTemplate|oleObject|frame|subDocument)[\"']")
_REMOTE_TARGET = re.compile(r"Target=[\"'](?:https?:|mhtml:|ms-|\\\\)", re.IGNORECASE)


@dataclass(slots=True)
class AttachmentResults:
    allowed: frozenset[str]  # hashes that the user vouches for
    findings: list[Finding] = field(default_factory=list)
    files: list[AttachedFile] = field(default_factory=list)
    contents: dict[str, bytes] = field(default_factory=dict)
    pdfs: list[tuple[Location, bytes, int]] = field(default_factory=list)  # with how deeply each is nested


def check_attachments(
    attachments: list[Attachment], budget: Budget, nesting: int, allowed: frozenset[str]
) -> AttachmentResults:
    results = AttachmentResults(allowed)
    for attachment in attachments:
        name = attachment.names[0] if attachment.names else f"object-{attachment.where.object}"
        where = replace(attachment.where, attachment=name)
        try:
            _check_file(results, attachment.names, attachment.data, where, budget, nesting + 1)
        except LimitError as error:
            results.findings.append(finding(Unread.LIMIT, str(error), where))
    return results


def _check_file(
    results: AttachmentResults, names: tuple[str, ...], data: bytes, where: Location, budget: Budget, nesting: int
) -> None:
    budget.check_time()
    name, digest, found = where.attachment or "", hashlib.sha256(data).hexdigest(), kind_by_content(data)
    named = next(filter(None, map(kind_by_name, names)), None)
    is_new = digest not in results.contents
    results.contents[digest] = data
    results.files.append(AttachedFile(name, digest, len(data), found))
    if digest in results.allowed:
        return
    if is_new and found not in ("data", "text", "image") and nesting > budget.limits.nesting:
        raise budget.exceeded("nesting")
    kind = (is_new and _look_inside(results, found, data, where, budget, nesting)) or found
    if is_new and (found == "pdf" or (found == "image" and is_pdf(data))):
        results.pdfs.append((where, data, nesting))
    if kind == "flash":
        results.findings.append(finding("exploit.flash", "The file carries a Flash program.", where, name))
    harmful = kind if kind in HARMFUL_KINDS else named or (kind if kind in _NOUNS else None)
    if harmful:
        shown = name.rpartition("!")[2][:80]
        results.findings.append(
            finding(f"attachment.{harmful}", f"The attachment {shown} is {_NOUNS[harmful]}.", where)
        )
        if harmful in ("program", "script", "shortcut", "disk-image") and any(map(_looks_like_document, names)):
            results.findings.append(finding("evasion.disguised-file", "It is named like a document.", where, name))
        if "!" in name:
            results.findings.append(finding("evasion.nested", "It is packed inside another attachment.", where))


def _looks_like_document(name: str) -> bool:
    return extension(name) in DOCUMENTS or extension(name.rpartition(".")[0]) in DOCUMENTS or "\u202e" in name


def _look_inside(
    results: AttachmentResults, kind: str, data: bytes, where: Location, budget: Budget, nesting: int
) -> str | None:
    """Check a container's members, and return what they show the container to be."""
    if kind in ("mail", "text", "data", "pdf") and not is_pdf(data) and is_word_archive(data):
        return "macro"
    if kind in _ACTIVE_CONTENT:
        return "active-document" if re.search(_ACTIVE_CONTENT[kind], as_text(data), re.IGNORECASE) else None
    inside: list[tuple[str, bytes | None]] = []
    try:
        for member in members(kind, (where.attachment or "").rpartition("!")[2], data, budget):
            inside.append(member)
    except BrokenError:
        results.findings.append(finding(Unread.DAMAGED, "An attached archive or document is damaged.", where))
    except LimitError as error:
        results.findings.append(finding(Unread.LIMIT, str(error), where))
    is_package = kind == "ole" or any(name in _PACKAGE_MARKERS for name, _ in inside)
    for name, content in inside:
        # A document's own parts are no attachments, but it may embed a file.
        is_part = is_package and not kind_by_name(name) and kind_by_content(content or b"") in _PART_KINDS
        if not is_part:
            member_where = replace(where, attachment=f"{where.attachment}!{name}")
            _check_file(results, (name,), content or b"", member_where, budget, nesting + 1)
    return next(_shown_kinds(inside), None)


_PART_KINDS = frozenset({"data", "text", "xml", "html", "image", "rtf"})


def _shown_kinds(inside: list[tuple[str, bytes | None]]) -> Iterator[str]:
    for kind, pattern in _TELLING_MEMBERS if inside else ():
        if any(re.search(pattern, name, re.IGNORECASE) for name, _ in inside):
            yield kind
    for name, content in inside:
        if content is None or name == "EncryptedPackage":
            yield "closed-archive"
        elif name == "[Content_Types].xml" and re.search(rb"vbaProject|macroEnabled\.main", content):
            yield "macro"
        elif name.endswith(".rels"):
            links = _RELATIONSHIP.findall(as_text(content))
            if any(_FETCHED_RELATIONSHIP.search(link) and _REMOTE_TARGET.search(link) for link in links):
                yield "active-document"
