"""The HTTP routes of the review queue. Those that are not `async` run in a thread, as SQLite blocks."""

import asyncio
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from pdfvet.errors import PdfvetError, TableError
from pdfvet.render.words import counted
from pdfvet.review.store import Label, ReviewStore
from pdfvet.serve import schema
from pdfvet.serve.service import Service
from pdfvet.serve.uploads import Member, json_response, pick_member, receive_file

_MEMBERS_SHOWN = 20


async def _label(malicious: bool, evasive: bool | None = None) -> Label:
    return Label(malicious, evasive)


GivenLabel = Annotated[Label, Depends(_label)]


def review_routes(service: Service, store: ReviewStore) -> APIRouter:
    routes = APIRouter(prefix="/v1/review", tags=["review"], responses=schema.REFUSALS)
    admission = service.admission

    @routes.get("", response_model=schema.Queue)
    def queue(limit: Annotated[int, Query(ge=1, le=10_000)] = 50, labelled: bool = False) -> Response:
        """List groups of near-identical files, the most informative first, with up to 20 files of each."""
        groups = store.queue(limit, members=_MEMBERS_SHOWN, labelled=labelled)
        return json_response(asdict(schema.Queue(store.counts(), groups)))

    @routes.put("/files/{sha256}/label")
    def label_file(sha256: str, label: GivenLabel) -> schema.Message:
        return _done("Labelled", store.label([(sha256, label)]))

    @routes.delete("/files/{sha256}/label")
    def remove_label(sha256: str) -> schema.Message:
        return _done("Removed the label of", store.label([(sha256, None)]))

    @routes.put("/groups/{group}/label")
    def label_group(group: int, label: GivenLabel) -> schema.Message:
        """Label a group's files, but for those that have a label of their own."""
        return _done("Labelled", store.label_group(group, label))

    @routes.delete("/files/{sha256}")
    def purge(sha256: str) -> schema.Message:
        return _done("Erased", store.purge([sha256]))

    @routes.post("/files", openapi_extra=schema.UPLOAD)
    async def add_file(request: Request, label: GivenLabel, member: Member = None) -> schema.Message:
        """Scan a file that was missed or wrongly flagged, and record it with its label."""
        received = await receive_file(request, admission)
        with admission.scanning(len(received.data)):
            outcome = await service.examine(received)
        await asyncio.to_thread(store.add, [outcome.reports[pick_member(outcome, member, guess=False)]], label)
        return _done("Added", 1)

    @routes.post("/labels", openapi_extra=schema.UPLOAD)
    async def import_labels(request: Request) -> schema.Message:
        """Take labels from a table with the columns `sha256`, `malicious` and, if wanted, `evasive`."""
        received = await receive_file(request, admission)
        with admission.scanning(len(received.data)):
            labels = await asyncio.to_thread(_read_in_worker, service, received.data, received.name)
        return _done("Labelled", await asyncio.to_thread(store.label, labels))

    return routes


def _read_in_worker(service: Service, data: bytes, name: str) -> list[tuple[str, Label]]:
    from pdfvet.review.sheet import labels_in_upload

    try:
        return service.scanner.call(labels_in_upload, data, name)
    except PdfvetError as error:
        raise TableError(str(error)) from error


def _done(verb: str, count: int) -> schema.Message:
    return schema.Message(f"{verb} {counted(count, 'file')}.")
