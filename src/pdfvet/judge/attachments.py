"""Attached files, typed by content and by name, and opened in turn."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from pdfvet.judge import office
from pdfvet.judge.catalog import finding
from pdfvet.judge.extensions import DOCUMENTS, extension, kind_by_name
from pdfvet.judge.filetypes import CONTAINER_KINDS, HARMFUL_KINDS, kind_by_content
from pdfvet.limits import Budget, LimitError
from pdfvet.pdf.parts import Attachment
from pdfvet.pdf.sniff import has_pdf_header, is_pdf
from pdfvet.report import AttachedFile, Finding, Location, Unread
from pdfvet.unpack import Allowance, Keyring, UnreadError, kind_of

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
_PART_KINDS = frozenset({"data", "text", "xml", "html", "image", "rtf"})
_PAGE_EXTENSIONS = frozenset({"htm", "html", "xhtml", "shtml", "svg"})
_SHOWN_NAME = 80


class AttachmentCheck:
    def __init__(self, budget: Budget, passwords: Sequence[str], allowed_hashes: frozenset[str]) -> None:
        self.findings: list[Finding] = []
        self.files: list[AttachedFile] = []
        self.contents: dict[str, bytes] = {}
        self.pdfs: list[tuple[Location, bytes, int]] = []  # with how deeply each is nested
        self._budget, self._passwords, self._allowed = budget, passwords, allowed_hashes

    def add(self, attachment: Attachment, nesting: int) -> None:
        name = attachment.names[0] if attachment.names else f"object-{attachment.where.object}"
        self._check(attachment.names, attachment.data, replace(attachment.where, attachment=name), nesting + 1)

    def _check(self, names: tuple[str, ...], data: bytes, where: Location, nesting: int) -> None:
        self._budget.check_time()
        digest, kind = hashlib.sha256(data).hexdigest(), kind_by_content(data)
        if kind in ("text", "xml") and not _PAGE_EXTENSIONS.isdisjoint(map(extension, names)):
            kind = "html"
        is_new = digest not in self.contents
        self.contents[digest] = data
        self.files.append(AttachedFile(where.attachment or "", digest, len(data), kind))
        if digest in self._allowed:
            return
        try:
            kind = (is_new and self._look_inside(kind, data, where, nesting)) or kind
        except LimitError as error:
            self.findings.append(finding(Unread.LIMIT, str(error), where))
        self._judge(names, kind, where)

    def _judge(self, names: tuple[str, ...], kind: str, where: Location) -> None:
        path = where.attachment or ""
        if kind == "flash":
            self.findings.append(finding("exploit.flash", "The file carries a Flash program.", where, path))
        named = next(filter(None, map(kind_by_name, names)), None)
        if (harmful := kind if kind in HARMFUL_KINDS else named or kind) not in _NOUNS:
            return
        message = f"The attachment {path.rpartition('!')[2][:_SHOWN_NAME]} is {_NOUNS[harmful]}."
        self.findings.append(finding(f"attachment.{harmful}", message, where))
        if harmful in _RUNNABLE and any(map(_looks_like_document, names)):
            self.findings.append(finding("evasion.disguised-file", "It is named like a document.", where, path))
        if "!" in path:
            self.findings.append(finding("evasion.nested", "It is packed inside another attachment.", where))

    def _look_inside(self, kind: str, data: bytes, where: Location, nesting: int) -> str | None:
        """Check what a file holds, and return what that shows it to be."""
        is_also_pdf = kind == "pdf" or (has_pdf_header(data) and is_pdf(data))
        if (is_also_pdf or kind in CONTAINER_KINDS) and nesting > self._budget.limits.nesting:
            raise self._budget.exceeded("nesting")
        members, is_locked = self._unpack(data, where) if kind in CONTAINER_KINDS else ([], False)
        if is_also_pdf and not any(content.startswith(b"%PDF-") for _, content in members):
            self.pdfs.append((where, data, nesting))
        is_package = kind == "ole" or office.is_package(members)
        for name, content in members:
            # A document's own parts are no attachments, and neither is a mail's text. But they may embed files.
            is_part = is_package or (kind == "mail" and name.startswith("part-"))
            if not is_part or kind_by_name(name) or kind_by_content(content) not in _PART_KINDS:
                self._check((name,), content, replace(where, attachment=f"{where.attachment}!{name}"), nesting + 1)
        shown = office.kind_by_members(members) if members else None if is_also_pdf else office.kind_by_text(kind, data)
        return shown or ("closed-archive" if is_locked else None)

    def _unpack(self, data: bytes, where: Location) -> tuple[list[tuple[str, bytes]], bool]:
        """Return the members, with as much of each as can be read, and whether any is locked."""
        budget, members, faults = self._budget, [], []
        left = replace(budget.limits, decoded_bytes=max(budget.decoded_bytes, 1), seconds=budget.seconds_left)
        allowance, container = Allowance(left, 0), kind_of(data)
        own_stem = (where.attachment or "").rpartition("!")[2].rpartition(".")[0]
        try:
            for member in (
                container.opener(data, allowance, Keyring(lambda: self._passwords, allowance)) if container else ()
            ):
                budget.members -= 1
                allowance.check_count(budget.limits.members - budget.members)
                try:
                    content = member.read()
                except Exception as error:  # the format libraries raise all kinds
                    faults.append(UnreadError.of(error))
                    content = faults[-1].partial
                budget.decoded_bytes = max(budget.decoded_bytes - len(content), 0)
                members.append((member.name or own_stem, content))
        except Exception as error:
            faults.append(UnreadError.of(error))
        self.findings += [finding(fault.cause, fault.reason, where) for fault in faults]
        return members, any(fault.cause is Unread.PASSWORD for fault in faults)


def _looks_like_document(name: str) -> bool:
    return extension(name) in DOCUMENTS or extension(name.rpartition(".")[0]) in DOCUMENTS or "\u202e" in name
