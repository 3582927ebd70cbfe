"""Where a file hangs in an input."""

from dataclasses import replace
from typing import NamedTuple

from pdfvet.facts import Attachment
from pdfvet.jobs import Position
from pdfvet.pipeline.dossier import Dossier, Subject
from pdfvet.report import Location, Mail
from pdfvet.unpack import FileType, Member
from pdfvet.unpack.extensions import kind_by_name
from pdfvet.unpack.members import Role

_PART_KINDS = frozenset({"data", "text", "xml", "html", "image", "rtf"})


class Place(NamedTuple):
    path: str
    names: tuple[str, ...]
    position: Position = ()
    nesting: int = 0
    role: Role = "file"
    is_rereading: bool = False
    mail: Mail | None = None
    mail_text: tuple[str, ...] = ()
    # These three are set inside a PDF: the report to come, the nearest PDF, and the way from that one to here.
    dossier: Dossier | None = None
    holder: Subject | None = None
    where: Location = Location()

    @property
    def within_dossier(self) -> str | None:
        return self.where.within(self.holder.case.name).attachment if self.holder else None

    def lists(self, kind: str) -> bool:
        """A document's own parts are no attachments, and neither is a mail's text. But they may embed files."""
        return self.role == "file" or kind not in _PART_KINDS or any(map(kind_by_name, self.names))

    def as_pdf(self, found: FileType) -> "Place":
        """In a file that is also a container, the PDF comes before the first member."""
        return self._replace(position=(*self.position, 0)) if found.container else self

    def member(self, member: Member, name: str, index: int) -> "Place":
        inner = Location(attachment=name).within(self.where.attachment).attachment
        return self._replace(
            path=f"{self.path}!{name}" if name else self.path,
            names=(member.name or name, *member.aliases),
            position=(*self.position, index),
            nesting=self.nesting + 1,
            role=member.role,
            is_rereading=member.is_rereading,
            mail=member.mail or self.mail,
            mail_text=member.mail_text + self.mail_text,
            where=replace(self.where, attachment=inner) if self.holder else self.where,
        )

    def attached(self, attachment: Attachment, dossier: Dossier, holder: Subject) -> "Place":
        name = attachment.names[0] if attachment.names else f"object-{attachment.where.object}"
        return self._replace(
            path=f"{self.path}!{name}",
            names=attachment.names,
            nesting=self.nesting + 1,
            role="file",
            is_rereading=False,
            dossier=dossier,
            holder=holder,
            where=replace(attachment.where, attachment=name),
        )
