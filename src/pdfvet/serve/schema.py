"""The shapes of the HTTP API, as OpenAPI shows them."""

from dataclasses import dataclass
from typing import Any

from pdfvet.report import Finding, Indicators, ModelInfo, Scores, Verdict
from pdfvet.review.store import Counts, Group
from pdfvet.serve.received import PASSWORD_HEADER


@dataclass
class Report:
    path: str
    sha256: str | None
    size: int | None
    verdict: Verdict
    reason: str
    evasive: bool | None
    scores: Scores
    findings: list[Finding]
    indicators: Indicators
    model: ModelInfo


@dataclass
class ContainerReport(Report):
    """The worst verdict among the PDFs in a mail or an archive, with the report of each."""

    members: list[Report]


@dataclass
class Message:
    detail: str


@dataclass
class Health:
    status: str
    version: str
    model: ModelInfo
    collecting: bool
    token_required: bool


@dataclass
class Queue:
    counts: Counts
    groups: list[Group]


_FILE, _TEXT = {"type": "string", "format": "binary"}, {"type": "string"}
_FORM = {"type": "object", "properties": {"file": _FILE, "password": _TEXT}, "required": ["file"]}
# The routes read their bodies themselves, so FastAPI cannot infer this.
UPLOAD: dict[str, Any] = {
    "parameters": [
        {"name": "name", "in": "query", "description": "What to call the file.", "schema": _TEXT},
        {"name": PASSWORD_HEADER, "in": "header", "description": "Opens a locked file or archive.", "schema": _TEXT},
        {"name": "X-Request-ID", "in": "header", "description": "The request's id in the log.", "schema": _TEXT},
    ],
    "requestBody": {
        "required": True,
        "content": {
            "application/octet-stream": {"schema": _FILE},
            "multipart/form-data": {"schema": _FORM},
        },
    },
}
REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Message, "description": description}
    for status, description in {
        400: "The request is wrong.",
        401: "The token is missing or wrong.",
        403: "The Host or Origin header is another site's.",
        408: "The upload was too slow.",
        413: "The upload is too large.",
        503: "The server is busy. Try again after `Retry-After` seconds.",
    }.items()
}
