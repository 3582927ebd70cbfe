"""The HTTP routes of the review queue. Those that are not `async` run in a thread, as SQLite blocks."""

import asyncio
import io
from dataclasses import asdict, dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from pdfvet.errors import PdfvetError, TableError
from pdfvet.outcome import Outcome
from pdfvet.report import Report
from pdfvet.review.records import Change, Entry, Given, Label, Listing, OnConflict, PastLabel, Source
from pdfvet.review.store import ReviewStore
from pdfvet.review.text import summary
from pdfvet.serve import schema
from pdfvet.serve.service import Service
from pdfvet.serve.uploads import BadRequestError, Member, json_response, pick_member, receive_file

_MEMBERS_SHOWN = 20
_LARGEST_NUMBER = 2**62


@dataclass
class Changed:
    """What a request did, and the number by which it can be undone."""

    detail: str
    files: int
    revision: int | None


async def _label(malicious: bool, evasive: bool | None = None) -> Label:
    return Label(malicious, evasive)


GivenLabel = Annotated[Label, Depends(_label)]
Limit = Annotated[int, Query(ge=1, le=100_000)]
Number = Annotated[int, Query(ge=0, le=_LARGEST_NUMBER)]
Seen = Annotated[
    int | None,
    Query(
        ge=0, le=_LARGEST_NUMBER, description="The `revision` of the list that the user saw. Later changes conflict."
    ),
]


def review_routes(service: Service, store: ReviewStore) -> APIRouter:
    """Return the routes under /v1/review."""
    conflict = {409: {"model": schema.Message, "description": "A label conflicts with a later one. See `on_conflict`."}}
    routes = APIRouter(prefix="/v1/review", tags=["review"], responses={**schema.REFUSALS, **conflict})  # type: ignore[dict-item]
    admission = service.admission

    @routes.get("", response_model=Listing)
    def queue(limit: Limit = 50, labelled: bool = False, search: str = "") -> Response:
        """List groups of files that are alike, the most informative first, with up to 20 files of each."""
        return json_response(asdict(store.listing(limit, members=_MEMBERS_SHOWN, labelled=labelled, search=search)))

    @routes.get("/groups/{group}", response_model=list[Entry])
    def members(group: int, labelled: bool | None = None, limit: Limit = 100, offset: Number = 0) -> Response:
        """List a group's files."""
        return json_response([asdict(entry) for entry in store.members(group, labelled, limit, offset)])

    @routes.get("/files/{sha256}/history")
    def history(sha256: str) -> list[PastLabel]:
        """List each label that a file has had, oldest first."""
        return store.history(sha256)

    @routes.put("/files/{sha256}/label")
    def label_file(
        sha256: str, label: GivenLabel, seen: Seen = None, on_conflict: OnConflict = OnConflict.REFUSE
    ) -> Changed:
        """Label one file. Without `evasive`, its earlier answer to that stays."""
        return _done("Labelled", store.label([Given(sha256, label, seen)], on_conflict=on_conflict))

    @routes.delete("/files/{sha256}/label")
    def remove_label(sha256: str, seen: Seen = None, on_conflict: OnConflict = OnConflict.REFUSE) -> Changed:
        """Put a file back in the queue."""
        return _done("Removed the label of", store.label([Given(sha256, None, seen)], on_conflict=on_conflict))

    @routes.put("/groups/{group}/label")
    def label_group(
        group: int,
        label: GivenLabel,
        labelled: bool = False,
        seen: Seen = None,
        on_conflict: OnConflict = OnConflict.REFUSE,
    ) -> Changed:
        """Label a group's waiting files, or its `labelled` ones, as the list with the revision `seen` showed them."""
        seen = store.revision() if seen is None else seen
        return _done("Labelled", store.label_group(group, label, labelled, seen, on_conflict))

    @routes.post("/undo")
    def undo(revision: Number) -> Changed:
        """Take back the change that was answered with this `revision`."""
        return _done("Restored the label of", store.undo(revision))

    @routes.delete("/files/{sha256}")
    def purge(sha256: str) -> schema.Message:
        """Erase a file's report, label and history."""
        store.purge([sha256])
        return schema.Message("Erased 1 file.")

    @routes.post("/files", openapi_extra=schema.UPLOAD)
    async def add_file(
        request: Request,
        label: GivenLabel,
        member: Member = None,
        sha256: str | None = None,
        seen: Seen = None,
        on_conflict: OnConflict = OnConflict.REFUSE,
    ) -> Changed:
        """Scan a file that was missed or wrongly flagged, and record it with its label. `sha256` picks the PDF."""
        received = await receive_file(request, admission)
        with admission.scanning(len(received.data)):
            outcome = await service.examine(received)
        report = _with_hash(outcome, sha256) if sha256 else outcome.reports[pick_member(outcome, member, guess=False)]
        return _done("Added", await asyncio.to_thread(store.add, [report], label, seen, on_conflict))

    @routes.get("/labels", response_class=Response)
    def export_labels(labelled: bool = False, search: str = "") -> Response:
        """Return the waiting files, or the labelled ones, as a CSV table to fill in and import."""
        from pdfvet.review.sheet import write_queue

        write_queue(store.listing(labelled=labelled, search=search).groups, table := io.StringIO())
        return Response(table.getvalue().encode("utf-8-sig"), media_type="text/csv")  # Excel needs the mark

    @routes.post("/labels", openapi_extra=schema.UPLOAD)
    async def import_labels(request: Request, on_conflict: OnConflict = OnConflict.REFUSE) -> Changed:
        """Take labels from a table with the columns `sha256`, `malicious` and, if wanted, `evasive`."""
        received = await receive_file(request, admission)
        with admission.scanning(len(received.data)):
            given = await asyncio.to_thread(_read_in_worker, service, received.data, received.name)
        return _done("Labelled", await asyncio.to_thread(store.label, given, Source.TABLE, on_conflict))

    return routes


def _with_hash(outcome: Outcome, sha256: str) -> Report:
    for report in outcome.reports:
        if report.sha256 == sha256.lower():
            return report
    raise BadRequestError("the file holds no PDF with that hash. If it has changed, scan it again")


def _read_in_worker(service: Service, data: bytes, name: str) -> list[Given]:
    from pdfvet.review.sheet import labels_in_upload

    try:
        return service.scanner.call(labels_in_upload, data, name)
    except PdfvetError as error:
        raise TableError(str(error)) from error


def _done(verb: str, change: Change) -> Changed:
    return Changed(summary(verb, change), change.files, change.revision)
