"""Go through one container and all that is nested in it, and have each PDF scanned."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import BinaryIO, NamedTuple

from pdfvet.pdf import has_pdf_header, is_pdf
from pdfvet.report import Explanation, ModelInfo, Report, Unread
from pdfvet.settings import MIB, Settings
from pdfvet.unpack import kinds, mailbox
from pdfvet.unpack.kinds import Kind
from pdfvet.unpack.members import Allowance, Keyring, Member, UnreadError
from pdfvet.unpack.passwords import guess_passwords
from pdfvet.workers import messages
from pdfvet.workers.messages import GRACE_SECONDS, Position, ScanJob, Step
from pdfvet.workers.outcome import cut_short
from pdfvet.workers.sources import called_pdf

Result = Report | Explanation

DEFAULT_PASSWORD = "infected"
_LONGEST_NAME = 512
_SECONDS_AFTER_A_HANG = 0.4
_APPLE_DOUBLE = b"\0\x05\x16\x07"  # macOS stores a file's metadata beside it, under the same name
_PDF_OBJECT = re.compile(rb"obj(?<!endobj)[\s\0]*+[<%\[(/]")
_WHOLE_VIEW_BYTES = 16 * MIB
_UNKNOWN = (0, 0)  # the span of a member that is not stored as it is
# Any container, read as a PDF, earns these findings just by being a container.
_WRAPPING_FINDINGS = ("polyglot.",)


class _Place(NamedTuple):
    path: str
    position: Position = ()
    mail_text: tuple[str, ...] = ()
    stray: bool = False  # in what may be no archive at all, so that only harm is worth a report


class Walk:
    """Before each piece of work it announces a step, so that a crash or hang costs that piece alone."""

    def __init__(
        self,
        job: ScanJob,
        size: int,
        settings: Settings,
        model: ModelInfo,
        scan: Callable[[str, bytes, Sequence[str]], Result],
        emit: Callable[[object], None],
    ) -> None:
        self._job, self._settings, self._model, self._scan, self._emit = job, settings, model, scan, emit
        self._allowance = Allowance(settings.limits, size, job.spent)
        # A hang uses up all the time, but what comes after it is still owed a look.
        if job.resume and job.spent < self._allowance.seconds + GRACE_SECONDS + _SECONDS_AFTER_A_HANG:
            self._allowance.seconds = max(self._allowance.seconds, job.spent + _SECONDS_AFTER_A_HANG)
        self._findings: Counter[str] = Counter()
        self._reports = 0
        self._members_reported = False

    def container(self, data: bytes, kind: Kind) -> bool:
        """Return whether it turned out to be a container."""
        place = _Place(self._job.name)
        self._step(place)
        self._open(data, kind, place, called_pdf(place.path))
        # Mail or an archive with no PDF is a fine thing to be given. Anything else was expected to be a PDF.
        document = kinds.is_document(data, kind)
        expected = called_pdf(place.path) or (self._job.named and document)
        if expected and not self._reports and not self._job.resume:
            self._report(self._scan(place.path, data, ()), place)
        return not document or self._members_reported

    def mailbox(self, file: BinaryIO) -> None:
        place = _Place(self._job.name)
        self._step(place)
        found = mailbox.messages(file, self._settings.limits.file_bytes)
        if failure := self._members(found, kinds.MAILBOX, place, None)[1]:
            self._report(self._unread(place.path, failure), place)

    def _open(self, data: bytes, kind: Kind, place: _Place, named_pdf: bool) -> None:
        """Scan the members, and the container itself where a PDF reader would find something else in it."""
        readable, stray = is_pdf(data), kinds.is_stray_zip(data)
        as_pdf = place._replace(position=(*place.position, 0))
        plainly_pdf = readable and (named_pdf or data.startswith(b"%PDF-") or stray)
        if plainly_pdf and not self._done_before(as_pdf.position):
            self._report(self._scan_pdf(data, as_pdf), place)
            self._step(place)
        place = place._replace(stray=place.stray or stray)
        findings, reports = self._findings.copy(), self._reports
        keyring = Keyring(partial(self._archive_passwords, place), self._allowance)
        found = _lazily(lambda: kind.opener(data, self._allowance, keyring))
        spans, failure = self._members(found, kind, place, data if readable and not plainly_pdf else None)
        resumed = bool(self._job.resume) and self._job.resume[: len(place.position)] == place.position
        if readable and not plainly_pdf and not resumed:
            only_pdf = reports == self._reports and not failure and has_pdf_header(data)
            if only_pdf or _has_other_objects(data, spans):
                whole = self._scan_pdf(data, place)
                if only_pdf or _tells_more(whole, self._findings - findings, spans):
                    self._report(whole, place, failure)
                    return
        if failure:
            self._report(self._unread(f"{place.path}!({kind.name})" if plainly_pdf else place.path, failure), place)

    def _members(
        self, found: Iterable[Member], kind: Kind, place: _Place, data: bytes | None
    ) -> tuple[list[tuple[int, int]], UnreadError | None]:
        """Return where in `data` the members lie that got a report, and what ended the listing early."""
        spans: list[tuple[int, int]] = []
        names: Counter[str] = Counter()
        try:
            if len(place.position) >= self._settings.limits.nesting:
                raise UnreadError(Unread.LIMIT, f"It nests deeper than the limit of {self._settings.limits.nesting}.")
            for index, member in enumerate(found, 1):
                if kind is not kinds.MAILBOX:
                    self._allowance.check_count(index)
                    names[member.name] += 1
                if self._done_before(position := (*place.position, index)):
                    continue
                if kind is kinds.MAILBOX and not place.position and isinstance(self._job.source, str):
                    # A mailbox on disk is many inputs. One that was sent in is a single request, and is held to that.
                    start, end = member.span or (0, 0)
                    self._allowance = Allowance(self._settings.limits, end - start)
                self._allowance.check_time()
                name = member.name[-_LONGEST_NAME:] + (f" ({names[member.name]})" if names[member.name] > 1 else "")
                path = f"{place.path}!{name}" if name else place.path
                reports = self._reports
                content = self._member(
                    member, _Place(path, position, member.mail_text + place.mail_text, place.stray), kind
                )
                if data and self._reports > reports:
                    start = member.span[0] if member.span else data.find(content, spans[-1][1] if spans else 0)
                    spans.append(member.span or ((start, start + len(content)) if start >= 0 else _UNKNOWN))
                del content
        except Exception as error:
            return spans, UnreadError.of(error)
        return spans, None

    def _member(self, member: Member, place: _Place, parent: Kind) -> bytes:
        self._step(place)
        failure = None
        try:
            data = member.read()
        except Exception as error:
            failure = UnreadError.of(error)
            data = failure.partial
        kind = kinds.MAIL if parent is kinds.MAILBOX and data else kinds.kind_of(data)
        if not member.name and kind is not kinds.TAR:
            place = place._replace(path=f"{place.path}!{_without_suffix(place.path)}")
        reports, named_pdf = self._reports, called_pdf(place.path) and not data.startswith(_APPLE_DOUBLE)
        if is_container := bool(kind) or kinds.ends_in_zip(data):
            self._open(data, kind or kinds.ZIP, place, named_pdf)
        if (not is_container and is_pdf(data)) or (named_pdf and not failure and reports == self._reports):
            self._report(self._scan_pdf(data, place), place, failure)
            return data
        if failure:
            self._report(self._unread(place.path, failure), place)
        return data

    def _done_before(self, position: Position) -> bool:
        resume = self._job.resume
        return position <= resume and (position == resume or position != resume[: len(position)])

    def _archive_passwords(self, place: _Place) -> Sequence[str]:
        return (*self._settings.passwords, DEFAULT_PASSWORD, *guess_passwords(place.mail_text))

    def _scan_pdf(self, data: bytes, place: _Place) -> Result:
        self._step(place, self._settings.limits.seconds)
        return self._scan(place.path, data, guess_passwords(place.mail_text) if place.mail_text else ())

    def _step(self, place: _Place, seconds: float = float("inf")) -> None:
        spent = self._allowance.spent
        seconds = min(seconds, max(0, self._allowance.seconds - spent)) + GRACE_SECONDS
        self._emit(Step(place.position, place.path, seconds, spent))

    def _unread(self, path: str, failure: UnreadError) -> Report:
        return Report.unscannable(path, failure.cause, failure.reason, self._model)

    def _report(self, result: Result, place: _Place, failure: UnreadError | None = None) -> None:
        explanation = result if isinstance(result, Explanation) else Explanation(result)
        report = explanation.report
        if failure:
            report = cut_short(report, self._unread(report.path, failure))
        if place.stray and not report.verdict.flagged:
            return
        self._reports += 1
        self._members_reported |= bool(place.position)
        self._findings.update(finding.id for finding in report.findings)
        self._emit(messages.Member(replace(explanation, report=report) if self._job.explain else report))


def _lazily(start: Callable[[], Iterator[Member]]) -> Iterator[Member]:
    yield from start()


def _without_suffix(path: str) -> str:
    return PurePosixPath(path.replace("!", "/").replace("\\", "/")).stem or "-"


def _has_other_objects(data: bytes, spans: list[tuple[int, int]]) -> bool:
    """Tell whether PDF objects lie outside the members that were scanned."""
    # Compression leaves scraps of a member to be seen, which are no PDF unless a header makes them one.
    if (_UNKNOWN in spans or len(data) > _WHOLE_VIEW_BYTES) and not has_pdf_header(data):
        return False
    position = 0
    for start, end in [*sorted(spans), (len(data), 0)]:
        if _PDF_OBJECT.search(data, position, start):
            return True
        position = max(position, end)
    return False


def _tells_more(whole: Result, known: Counter[str], spans: list[tuple[int, int]]) -> bool:
    findings = (whole.report if isinstance(whole, Explanation) else whole).findings
    harmful = (finding.id for finding in findings if finding.severity.harmful)
    locked = (finding.id for finding in findings if finding.id == Unread.PASSWORD and _UNKNOWN not in spans)
    return any(name not in known and not name.startswith(_WRAPPING_FINDINGS) for name in (*harmful, *locked))
