"""Files out of HTTP requests, and JSON back. All stays in memory: Starlette's form parser would spool to disk."""

import json
from collections.abc import Mapping
from typing import Annotated

from fastapi import Query, Request, Response
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from pdfvet.errors import PdfvetError
from pdfvet.outcome import Outcome
from pdfvet.serve.admission import Admission, Upload
from pdfvet.serve.received import PASSWORD_HEADER, Received

_DEFAULT_NAME = "upload"
_NAME_CHARACTERS = 1024
_FORM_OVERHEAD_BYTES = 64 * 1024  # boundaries, headers and the other fields
_FORM_PARTS = 100
_MOST_PASSWORDS = 20
_PASSWORD_HEADER = PASSWORD_HEADER.lower().encode()
_encode = json.JSONEncoder(check_circular=False).encode  # to ASCII, which also holds a name that is no valid Unicode

Member = Annotated[int | None, Query(ge=0, description="For a mail or an archive: the PDF's index in `members`.")]


class BadRequestError(PdfvetError):
    """A request does not carry one file, or names no PDF in it."""


def json_response(content: object) -> Response:
    return Response(_encode(content), media_type="application/json")


def pick_member(outcome: Outcome, member: int | None, *, guess: bool = True) -> int:
    """Return the index of the PDF that a request means. With `guess`, that is the worst one unless it says."""
    verdicts = [report.verdict for report in outcome.reports]
    if not verdicts:
        raise BadRequestError("the file holds no PDF")
    if member is None and (guess or len(verdicts) == 1):
        return verdicts.index(outcome.report.verdict)
    if member is None or member >= len(verdicts):
        raise BadRequestError(f"give `member` as a number from 0 to {len(verdicts) - 1}")
    return member


async def receive_file(request: Request, admission: Admission) -> Received:
    """Take the raw body, or the multipart field `file`, with its name and any passwords."""
    scope = request.scope
    headers = dict(scope["headers"])
    content_type = headers.get(b"content-type", b"")
    is_form = content_type.lower().startswith(b"multipart/form-data")
    size = max(0, int(headers.get(b"content-length", 0)) - is_form * _FORM_OVERHEAD_BYTES)
    admission.check(size, size)
    admission.check_queue()
    query: Mapping[str, str] = request.query_params if scope["query_string"] else {}
    if "password" in query:
        raise BadRequestError(
            f"proxies log the query: send a password as the form field `password` or the header {PASSWORD_HEADER}"
        )
    name = query.get("name")
    passwords = [value for header, value in scope["headers"] if header == _PASSWORD_HEADER]
    async with admission.upload() as upload:
        if is_form:
            form = _Form(content_type, upload)
            filename = await form.read(request)
            name = name or filename
            passwords += form.passwords
        else:
            async for piece in request.stream():
                upload.add(piece)
    client = (scope.get("client") or ("",))[0]
    name = (name or _DEFAULT_NAME)[:_NAME_CHARACTERS]
    return Received(upload.take(), name, "http", scope["request_id"], client, _decode_passwords(passwords))


def _decode_passwords(passwords: list[bytes]) -> tuple[str, ...]:
    if len(passwords) > _MOST_PASSWORDS:
        raise BadRequestError(f"send at most {_MOST_PASSWORDS} passwords")
    try:
        return tuple(password.decode() for password in passwords if password)
    except UnicodeDecodeError:
        raise BadRequestError("send the password in UTF-8") from None


class _Form:
    def __init__(self, content_type: bytes, upload: Upload) -> None:
        self.passwords: list[bytes] = []
        self._boundary = parse_options_header(content_type)[1].get(b"boundary", b"")
        self._upload = upload
        self._header, self._value = bytearray(), bytearray()
        self._disposition: dict[bytes, bytes] = {}
        self._filename: str | None = None
        self._parts = 0
        self._in_file = self._in_password = self._ended = False

    async def read(self, request: Request) -> str:
        """Feed the field `file` to the upload, and return its file name."""
        if not self._boundary:
            raise BadRequestError("the multipart Content-Type names no boundary")
        try:
            parser = MultipartParser(
                self._boundary,
                {
                    "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                    "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                    "on_header_end": self._end_header,
                    "on_headers_finished": self._begin_content,
                    "on_part_data": self._take_content,
                    "on_end": self._end,
                },
            )
            received = 0
            async for piece in request.stream():
                parser.write(piece)
                received += len(piece)
                if received - self._upload.size > _FORM_OVERHEAD_BYTES:
                    raise BadRequestError("the form holds too much beside the field `file`")
        except FormParserError as error:
            raise BadRequestError(f"the multipart body is damaged: {error}") from error
        if not self._ended:
            raise BadRequestError("the multipart body is cut short")
        if self._filename is None:
            raise BadRequestError("the form has no field `file`")
        return self._filename

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = parse_options_header(bytes(self._value))[1]
        self._header, self._value = bytearray(), bytearray()

    def _begin_content(self) -> None:
        disposition, self._disposition = self._disposition, {}
        self._parts += 1
        if self._parts > _FORM_PARTS:
            raise BadRequestError(f"the form has more than {_FORM_PARTS} fields")
        self._in_file = disposition.get(b"name") == b"file"
        self._in_password = disposition.get(b"name") == b"password"
        # One verdict must not seem to cover a second file that was never scanned.
        if self._in_file and self._filename is not None:
            raise BadRequestError("the form holds several files: send one a request")
        if self._in_file:
            self._filename = disposition.get(b"filename", b"").decode(errors="replace")
        elif self._in_password:
            self.passwords.append(b"")
        elif disposition.get(b"filename"):
            raise BadRequestError("send one file a request, in the field `file`")

    def _take_content(self, data: bytes, start: int, end: int) -> None:
        if self._in_file:
            self._upload.add(memoryview(data)[start:end])
        elif self._in_password:
            self.passwords[-1] += data[start:end]

    def _end(self) -> None:
        self._ended = True
