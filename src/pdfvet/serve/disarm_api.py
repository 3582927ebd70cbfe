"""The HTTP route for safe copies."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from pdfvet.disarm import Disarmed, DisarmError, choose, disarm_scanned
from pdfvet.render.safe import printable
from pdfvet.report import Report, Verdict
from pdfvet.serve import schema
from pdfvet.serve.service import Service
from pdfvet.serve.uploads import Member, receive_file

Flatten = Annotated[bool, Query(description="Rebuild the pages from pixels.")]

_LONGEST_STEM = 100
_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"description": "The copy, which scans clean.", "content": {"application/pdf": {}}},
    422: {"model": schema.Message, "description": "No clean copy was made. `before` and `after` are the reports."},
    **schema.REFUSALS,
}


def disarm_routes(service: Service) -> APIRouter:
    """Return the route `POST /v1/disarm`."""
    routes = APIRouter()
    # These threads only wait for workers. More copies at once would be no faster, and would crowd scans out.
    threads = ThreadPoolExecutor(service.scanner.jobs, "disarm")

    @routes.post("/v1/disarm", response_class=Response, openapi_extra=schema.UPLOAD, responses=_RESPONSES)
    async def disarm(request: Request, flatten: Flatten = False, member: Member = None) -> Response:
        """Return a copy of the PDF without active content, but only if that copy scans clean."""
        received = await receive_file(request, service.admission)
        with service.admission.scanning(len(received.data)):
            outcome = await service.examine(received, explain=True)
            service.log(received, outcome.report, "disarm")
            try:
                found = choose(outcome, received.data, member)
                name = _name_of_copy(found.report.path)
                work = partial(
                    disarm_scanned, found, service.scanner, name, flatten=flatten, passwords=received.passwords
                )
                result = await asyncio.wrap_future(threads.submit(work))
            except DisarmError as error:
                return _no_copy(f"cannot disarm the file: {error}", outcome.report, None)
        if result.after.verdict is not Verdict.CLEAN:
            advice = "" if flatten else " Try flatten=true."
            detail = f"the copy is still {result.after.verdict}: {result.after.reason}{advice}"
            return _no_copy(detail, result.before, result.after)
        return Response(result.data, headers=_headers(result, name), media_type="application/pdf")

    return routes


def _name_of_copy(path: str) -> str:
    stem = re.sub(r"(?i)\.pdf$", "", re.split(r"[!/\\]", path)[-1])
    return printable(stem)[:_LONGEST_STEM] + "-safe.pdf"


def _headers(result: Disarmed, name: str) -> dict[str, str]:
    return {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}",
        "X-Content-Type-Options": "nosniff",
        "X-Pdfvet-Original-Verdict": result.before.verdict,
        "X-Pdfvet-Removed": json.dumps(result.removed),
        "X-Pdfvet-Signature-Lost": json.dumps(result.signature_lost),
    }


def _no_copy(detail: str, before: Report, after: Report | None) -> Response:
    body = {"detail": detail, "before": before.to_dict(), "after": after and after.to_dict()}
    return Response(json.dumps(body), 422, media_type="application/json")
