"""The one walk over an input and all that it holds: in a mail, an archive or a PDF, a file goes the same way."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from pathlib import PurePosixPath
from typing import BinaryIO

from pdfvet import unpack
from pdfvet.jobs import ScanJob, Walked
from pdfvet.limits import Budget
from pdfvet.pipeline.dossier import Bench, Dossier
from pdfvet.pipeline.overlap import Overlap
from pdfvet.pipeline.place import Place
from pdfvet.pipeline.results import Results
from pdfvet.report import AttachedFile, Unread
from pdfvet.unpack import FileType, Member, kinds, mailbox, office
from pdfvet.unpack.extensions import called_pdf
from pdfvet.unpack.filetypes import is_page
from pdfvet.unpack.passwords import guess_passwords

DEFAULT_PASSWORD = "infected"
_LONGEST_NAME = 512
_log = logging.getLogger(__name__)


class Walk:
    """Each PDF that is not inside another gets a report, which covers all that is attached to it."""

    def __init__(self, job: ScanJob, size: int, bench: Bench, emit: Callable[[object], None]) -> None:
        self._job, self._bench, self._limits = job, bench, bench.settings.limits
        self._budget = Budget(self._limits, size, job.spent)
        self._passwords = (*job.passwords, *bench.settings.passwords)
        self._mail_parts: set[bytes] = set()
        self._results = Results(job, bench, emit)

    def input(self, data: bytes) -> Walked:
        place = Place(self._job.name, (self._job.name,))
        found = unpack.identify(data, place.names)
        if len(data) > self._limits.file_bytes:
            self._budget.exceeded("file_bytes")
        elif found.container or found.is_pdf:
            self._look_inside(data, found, place)
        # Mail or an archive with no PDF is a fine thing to be given. Anything else was expected to be a PDF.
        is_bundle = found.container is not None and not kinds.is_document(data, found.container)
        expected = self._job.named and not is_bundle and not self._results.count and not self._job.resume
        self._conclude(data, found.kind, place, must_be_pdf=expected and not self._budget.gaps)
        return self._results.end(found.kind, is_bundle)

    def mailbox(self, file: BinaryIO) -> Walked:
        place = Place(self._job.name, (self._job.name,))
        self._results.step(place, self._budget)
        self._members(mailbox.messages(file, self._limits.file_bytes), kinds.MAILBOX, place, None)
        self._results.other(place, "mail", None, self._budget)
        return self._results.end("mail", is_bundle=True)

    def _visit(self, data: bytes, found: FileType, place: Place) -> None:
        """Take one member or attachment through all the steps."""
        kind, holder = found.kind, place.holder
        digest = hashlib.sha256(data).hexdigest() if holder or not found.opens_as_pdf else ""
        file, is_listed = AttachedFile(place.where.attachment or "", digest, len(data), kind), place.lists(kind)
        if holder and is_listed:
            holder.files[digest] = data
            holder.case.list_file(file, data)
        if digest in self._bench.rules.allowed_hashes:
            return
        seen = place.dossier.seen if place.dossier else {}
        key = digest, "html" if is_page(place.names) else kind
        if (shown := seen.get(key)) is None:
            seen[key] = kind  # a file can hold itself
            shown = seen[key] = self._look_inside(data, found, place)
        if holder:
            holder.case.judge_file(place.names, shown, place.where)
            return
        is_opened = found.is_pdf or (found.container and not kinds.is_document(data, found.container))
        if place.role == "file" and not is_opened and not place.is_rereading:
            self._results.unjudged(place, file, shown)
        self._conclude(data, shown, place, must_be_pdf=False)

    def _look_inside(self, data: bytes, found: FileType, place: Place) -> str:
        """Read what a file holds, and return the kind that this shows it to be."""
        _log.debug("%s: %s of %d bytes", place.path, found.kind, len(data))
        shown = None
        if place.nesting >= self._limits.nesting + found.opens_as_pdf and (found.container or found.is_pdf):
            self._budget.exceeded("nesting")
            return found.kind
        if found.opens_as_pdf and not self._results.done_before(as_pdf := place.as_pdf(found)):
            self._pdf(data, as_pdf, _is_not_just_garbled if place.is_rereading else None)
        if found.container:
            shown = self._container(data, found, found.container, place)
        if place.role != "body":
            shown = shown or office.kind_by_text(found, data, place.names)
        return shown or found.kind

    def _pdf(self, data: bytes, place: Place, keep: Callable[[list[str]], bool] | None = None) -> None:
        """Read a PDF. `keep` decides by the ids of its findings whether it counts, where that is in doubt."""
        budget, results = self._budget, self._results
        dossier = place.dossier or Dossier(data, place.path, place.mail, self._bench, budget)
        first = len(dossier.subjects)
        with nullcontext() if place.dossier else budget.share(len(data)):
            results.step(place, budget)
            known = budget.take_gaps()
            if place.dossier or not dossier.is_settled:
                self._read(data, place, dossier)
            if keep or not place.dossier:
                results.interim(dossier, is_last=True)
                dossier.finish(first)
            harm = (
                found.id for each in dossier.subjects[first:] for found in each.case.findings if found.severity.harmful
            )
            if keep and not keep([*harm, *(gap.cause.value for gap in budget.gaps)]):
                del dossier.subjects[first:]
                budget.gaps = known
                return
            budget.gaps += known
            results.pdf(dossier, place, first)

    def _read(self, data: bytes, place: Place, dossier: Dossier) -> None:
        passwords = (*self._passwords, *guess_passwords(place.mail_text))
        subject = dossier.open(data, place.within_dossier, passwords)
        for attachment in subject.reading.facts.attachments if subject.reading else ():
            inner = place.attached(attachment, dossier, subject)
            with self._budget.part(inner.where.attachment):
                self._budget.check_time()
                self._visit(attachment.data, unpack.identify(attachment.data, inner.names), inner)
        with self._budget.part():
            dossier.follow_scripts(subject, lambda: self._results.interim(dossier))

    def _container(self, data: bytes, found: FileType, kind: kinds.Kind, place: Place) -> str | None:
        """Go through the members, and read the container as a PDF too where a reader would find more in it."""
        budget, results = self._budget, self._results
        results.step(place, budget)
        before = results.harm.copy()
        overlap = Overlap(data) if found.is_pdf and not found.opens_as_pdf and not results.resumes_in(place) else None

        def passwords() -> tuple[str, ...]:
            return (*self._passwords, DEFAULT_PASSWORD, *guess_passwords(place.mail_text))

        shown = self._members(unpack.list_members(data, kind, budget, passwords), kind, place, overlap)
        is_locked = place.holder and any(gap.cause is Unread.PASSWORD for gap in budget.gaps)
        if overlap and overlap.is_only_pdf and not budget.gaps:
            self._pdf(data, place)
        elif overlap and overlap.has_other_objects:
            self._pdf(data, place, partial(overlap.tells_more, known=results.harm - before))
        return shown or ("closed-archive" if is_locked else None)

    def _members(
        self, members: Iterable[Member], kind: kinds.Kind, place: Place, overlap: Overlap | None
    ) -> str | None:
        """Visit each member, and return what they show their container to be, if anything."""
        names, shown = Counter[str](), set[str | None]()
        # A mailbox on disk is many inputs. One that was sent in is a single request, and is held to that.
        is_many = kind is kinds.MAILBOX and not place.nesting and isinstance(self._job.source, str)
        with self._budget.part():
            for index, member in enumerate(members, 1):
                if kind is not kinds.MAILBOX:
                    self._budget.check_count(index)
                names[member.name] += 1
                name = member.name[-_LONGEST_NAME:] + (f" ({names[member.name]})" if names[member.name] > 1 else "")
                inner = place.member(member, name, index)
                if self._results.done_before(inner) or self._results.is_unwanted(inner):
                    if kind is kinds.MAIL:
                        self._pass_over(member, place.nesting)
                    continue
                if is_many and member.span:
                    self._mail_parts.clear()
                    self._budget.renew(member.span[1] - member.span[0])
                self._budget.check_time()
                count = self._results.count
                content = self._member(member, inner, kind, place)
                shown.add(office.kind_by_member(member.name, content))
                if overlap and self._results.count > count:
                    overlap.add(member, content)
                del content
        return office.most_telling(shown)

    def _member(self, member: Member, place: Place, kind: kinds.Kind, outer: Place) -> bytes:
        self._results.step(place, self._budget)
        data = b""
        with self._budget.part(place.path[len(outer.path) + 1 :]):
            data = unpack.read(member, self._budget)
            if kind is kinds.MAIL and not self._is_new_in_mail(data) and member.is_rereading:
                return data
            found = unpack.identify(data, place.names, is_mail=kind is kinds.MAILBOX)
            if not member.name and found.container is not kinds.TAR:  # a compressed file is named after its wrapper
                stem = PurePosixPath(outer.path.replace("!", "/").replace("\\", "/")).stem or "-"
                place = outer.member(member, stem, place.position[-1])
                found = unpack.identify(data, place.names)
            self._visit(data, found, place)
        return data

    def _pass_over(self, part: Member, nesting: int) -> None:
        """Remember a part that this walk leaves out, or the mail's second reading would offer it as a new one."""
        self._budget.check_time()
        spare = Budget(self._limits)  # its gaps are for the walk that does visit it
        with spare.part():
            data = unpack.read(part, spare)
            self._is_new_in_mail(data)
            if nesting < self._limits.nesting and unpack.identify(data).container is kinds.MAIL:
                for inner in unpack.list_members(data, kinds.MAIL, spare, tuple):
                    self._pass_over(inner, nesting + 1)

    def _is_new_in_mail(self, data: bytes) -> bool:
        """A line break more or less at the end makes no new file."""
        digest = hashlib.sha256(data.rstrip(b"\r\n")).digest()
        is_new = digest not in self._mail_parts
        self._mail_parts.add(digest)
        return is_new

    def _conclude(self, data: bytes, kind: str, place: Place, *, must_be_pdf: bool) -> None:
        """Report on a file outside any PDF, if it is harmful, was not read whole, or is not the PDF that it claims."""
        budget, results = self._budget, self._results
        claims = any(map(called_pdf, place.names[:1])) and kind != "metadata" and not budget.gaps
        # A reader passes over a few header lines or a signature's envelope. An archive is more than the PDF in it.
        is_pdf = results.was_pdf(place) and kind not in ("zip", "tar", "7z", "rar", "ole")
        if place.is_rereading:
            budget.gaps = [gap for gap in budget.gaps if gap.cause is not Unread.DAMAGED]
        elif (must_be_pdf or claims) and not is_pdf and not results.resumes_in(place):
            budget.record(Unread.NOT_PDF, "The file is not a PDF." if data else "The file is empty.")
        results.other(place, kind, data, budget)


def _is_not_just_garbled(ids: list[str]) -> bool:
    return set(ids) != {Unread.DAMAGED}
