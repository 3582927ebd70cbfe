"""The web page's files, and the routes that only it calls. They give text that is defanged and ready to show."""

import asyncio
from collections.abc import Mapping
from dataclasses import asdict
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from pdfvet.outcome import Outcome
from pdfvet.render.explain import from_report
from pdfvet.render.explain_words import passed_over
from pdfvet.render.safe import defang_within, printable
from pdfvet.report import Report, Unread
from pdfvet.review.records import Entry, Label
from pdfvet.review.store import ReviewStore
from pdfvet.serve.review_api import Limit, Number
from pdfvet.serve.service import Service
from pdfvet.serve.uploads import json_response, receive_file

_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
# An explanation becomes part of the page, with its inline styles and pictures. No inline script could run.
_POLICY = (
    "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; script-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache"}
PAGE_FILES = {
    "/" + file.name.removesuffix("index.html"): file
    for file in files("pdfvet.serve").joinpath("page").iterdir()
    if PurePath(file.name).suffix in _TYPES
}


def page_routes(service: Service) -> APIRouter:
    """Return the routes. They are no part of the published API."""
    routes, store = APIRouter(include_in_schema=False), service.store

    async def page_file(request: Request) -> Response:
        file = PAGE_FILES[request.scope["path"]]
        return Response(file.read_bytes(), headers=_HEADERS, media_type=_TYPES[PurePath(file.name).suffix])

    for path in PAGE_FILES:
        routes.add_api_route(path, page_file, methods=["GET", "HEAD"])

    @routes.get("/desk/state")
    def state() -> Response:
        queue = {"waiting": store.counts().waiting, "revision": store.revision()} if store else {}
        return json_response({"largest": service.scanner.settings.limits.file_bytes, **queue})

    @routes.post("/desk/scan")
    async def scan(request: Request) -> Response:
        received = await receive_file(request, service.admission)
        with service.admission.scanning(len(received.data)):
            outcome = await service.scan(received)
        return json_response(await asyncio.to_thread(_scanned, outcome, store))

    if store:
        _add_queue(routes, store)
    return routes


def _add_queue(routes: APIRouter, store: ReviewStore) -> None:
    @routes.get("/desk/queue")
    def queue(limit: Limit, labelled: bool, search: str = "") -> Response:
        listing = store.listing(limit, members=1, labelled=labelled, search=search)
        groups = [
            {
                "id": group.id,
                "size": group.size,
                "malicious": group.malicious,
                "first": _queued(group.entries[0], store),
            }
            for group in listing.groups
        ]
        return json_response(
            {"revision": listing.revision, "counts": asdict(listing.counts), "groups": groups, "more": listing.more}
        )

    @routes.get("/desk/groups/{group}")
    def members(group: int, labelled: bool, limit: Limit, seen: Number) -> Response:
        return json_response([_queued(entry, store) for entry in store.members(group, labelled, limit, seen=seen)])

    @routes.get("/desk/files/{sha256}")
    def evidence(sha256: str) -> Response:
        from pdfvet.render.explain_html import render

        return HTMLResponse(render(from_report(store.report(sha256))), headers=_HEADERS)


def _scanned(outcome: Outcome, store: ReviewStore | None) -> dict[str, Any]:
    whole = outcome.report
    revision = store.revision() if store else 0  # read first, so that a label in between counts as unseen
    labels = store.labels_of(report.sha256 for report in outcome.reports if report.sha256) if store else {}
    members = outcome.reports if outcome.container else ()
    return {
        **_result(whole, printable(whole.path), labels),
        "revision": revision,
        "holdsPdf": outcome.holds_pdf,
        "isContainer": outcome.container,
        "members": [
            _result(each, printable(each.path[len(whole.path) + 1 :] or each.path), labels) for each in members
        ],
        "unjudged": [
            {"name": printable(file.name), "kind": file.kind, "sha256": file.sha256} for file in passed_over(whole)
        ],
    }


def _result(report: Report, name: str, labels: Mapping[str, Label]) -> dict[str, Any]:
    label = labels.get(report.sha256 or "")
    return {
        "name": name,
        "path": report.path,
        "sha256": report.sha256,
        "verdict": report.verdict,
        "evasive": report.evasive,
        "reason": defang_within(report.reason),
        "isPdf": bool(report.features),
        "locks": [found.where.attachment or "" for found in report.findings if found.id == Unread.PASSWORD],
        "label": label and asdict(label),
    }


def _queued(entry: Entry, store: ReviewStore) -> dict[str, Any]:
    return {
        "name": printable(entry.report["path"]),
        "sha256": entry.sha256,
        "verdict": entry.report["verdict"],
        "reason": defang_within(entry.report["reason"]),
        "why": entry.why,
        "revision": entry.revision,
        "label": entry.label and asdict(entry.label),
        "history": [str(step) for step in reversed(store.history(entry.sha256))] if entry.revision else [],
    }
