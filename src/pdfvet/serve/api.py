"""The HTTP routes for scanning, the page and the server's state."""

import asyncio
import re
from collections.abc import Awaitable
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pdfvet import __version__
from pdfvet.errors import PdfvetError, TableError
from pdfvet.outcome import Outcome
from pdfvet.review.records import ConflictError, ReviewError, UnknownEntryError
from pdfvet.serve import schema
from pdfvet.serve.admission import BusyError, TooLargeError
from pdfvet.serve.disarm_api import disarm_routes
from pdfvet.serve.page_api import PAGE_FILES, page_routes
from pdfvet.serve.received import new_request_id
from pdfvet.serve.refusal import Refusal
from pdfvet.serve.review_api import review_routes
from pdfvet.serve.service import Service
from pdfvet.serve.uploads import BadRequestError, Member, json_response, pick_member, receive_file

_EXPLANATION_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"
}
OPEN_PATHS = (*PAGE_FILES, "/health", "/openapi.json")  # they need no token
_REQUEST_ID = re.compile(rb"[\w.:=/+-]{1,128}")
MemberPath = Annotated[str | None, Query(description="A member's `path`. No other member is scanned.")]
_REFUSALS = {
    TooLargeError: (413, "size"),
    BusyError: (503, "busy"),
    TimeoutError: (408, "slow"),
    ClientDisconnect: (400, "gone"),
    BadRequestError: (400, "request"),
    TableError: (400, "review"),
    UnknownEntryError: (404, "review"),
    ConflictError: (409, "review"),
    ReviewError: (400, "review"),
    PdfvetError: (500, "fault"),
}


def build_app(service: Service) -> ASGIApp:
    """Return the routes, for the options that the service has now."""
    token_required = bool(service.options.token)
    # FastAPI's own documentation pages load scripts from other sites.
    app = FastAPI(
        title="pdfvet",
        version=__version__,
        description="Tells whether a PDF is malicious, and whether it is trying to evade detection.",
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    admission = service.admission
    takes_file: dict[str, Any] = {"openapi_extra": schema.UPLOAD, "responses": schema.REFUSALS}

    @app.post("/v1/scan", response_model=schema.Report | schema.ContainerReport, **takes_file)
    async def scan(request: Request) -> Response:
        """Scan a PDF, a mail or an archive. Any verdict comes with status 200: let only `clean` through."""
        received = await receive_file(request, admission)
        with admission.scanning(len(received.data)):
            outcome = await service.scan(received)
        report = outcome.report.to_dict()
        if outcome.container:
            report["members"] = [member.to_dict() for member in outcome.reports]
        return json_response(report)

    @app.post("/v1/explain", response_class=HTMLResponse, **takes_file)
    async def explain(request: Request, member: Member = None, path: MemberPath = None) -> Response:
        """Return the page that `pdfvet explain --html` writes: of every flagged member, unless one is named."""
        received = await receive_file(request, admission)
        with admission.scanning(len(received.data)):
            outcome = await service.examine(received, explain=True, member=path)
            service.log(received, outcome.report, "explain")
            page = await asyncio.to_thread(_explained, service, outcome, member, path)
        return HTMLResponse(page.encode(errors="backslashreplace"), headers=_EXPLANATION_HEADERS)

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> schema.Health:
        """Answer while the server takes requests, and name its model and its workers' confinement."""
        scanner, collecting = service.scanner, bool(service.store)
        return schema.Health("ok", __version__, scanner.model_info, collecting, token_required, scanner.confinement)

    @app.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """Return the figures in Prometheus's text format."""
        return Response(service.metrics.exposition(service.scanner.model_info), media_type=CONTENT_TYPE_LATEST)

    async def refuse(_: Request, error: Exception) -> Response:
        status, cause = next(refusal for kind, refusal in _REFUSALS.items() if isinstance(error, kind))
        service.metrics.refusals.labels("http", cause).inc()
        return Refusal(status, str(error) or "the upload stalled")

    for kind in _REFUSALS:
        app.add_exception_handler(kind, refuse)
    app.include_router(disarm_routes(service))
    if service.store:
        app.include_router(review_routes(service, service.store))
    app.include_router(page_routes(service))
    if token_required:
        document = app.openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        document["paths"]["/health"]["get"]["security"] = []

    async def scan_first(scope: Scope, receive: Receive, send: Send) -> None:
        """Take scans past FastAPI's routing, which costs a tenth as much as a scan."""
        send = _with_request_id(scope, send)
        if (scope["method"], scope["path"]) != ("POST", "/v1/scan"):
            await app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            response = await scan(request)
        except tuple(_REFUSALS) as error:
            response = await refuse(request, error)
        await response(scope, receive, send)

    return scan_first


def _explained(service: Service, outcome: Outcome, member: int | None, path: str | None) -> str:
    from pdfvet.render import explain, explain_html

    try:
        chosen = (
            explain.choose(outcome, path) if member is None else [outcome.explanations[pick_member(outcome, member)]]
        )
    except PdfvetError as error:
        raise BadRequestError(str(error)) from None
    is_whole = outcome.container and member is None and path is None
    return explain_html.render_all(explain.illustrate(service.scanner, chosen), outcome if is_whole else None)


def _with_request_id(scope: Scope, send: Send) -> Send:
    """Give a request its id, which is the caller's own if that is plain text, and name it in the response."""
    given = dict(scope["headers"]).get(b"x-request-id", b"")
    scope["request_id"] = request_id = given.decode() if _REQUEST_ID.fullmatch(given) else new_request_id()

    def send_with_id(message: Message) -> Awaitable[None]:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
        return send(message)

    return send_with_id
