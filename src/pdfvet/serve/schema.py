"""The shapes of the HTTP API, as OpenAPI shows them."""

from dataclasses import dataclass, is_dataclass, make_dataclass
from functools import cache
from types import GenericAlias, UnionType
from typing import Any, get_args, get_origin

from pdfvet import report
from pdfvet.report import ModelInfo
from pdfvet.schema import published, without_none
from pdfvet.serve.received import PASSWORD_HEADER
from pdfvet.workers.confinement import Confinement


@cache
def _as_published(kind: Any) -> Any:
    """Return a type of `pdfvet.report` without the fields that only Python shows."""
    if type(kind) is UnionType:
        return _as_published(without_none(kind)) | None
    if get_origin(kind) is tuple:
        return GenericAlias(list, _as_published(get_args(kind)[0]))
    if not is_dataclass(kind):
        return kind
    shown = [(name, _as_published(each)) for name, each in published(kind).items()]
    return make_dataclass(kind.__name__, shown, namespace={"__doc__": kind.__doc__})  # type: ignore[union-attr]


Report: Any = _as_published(report.Report)
ContainerReport: Any = make_dataclass("ContainerReport", [("members", list[Report])], bases=(Report,))
ContainerReport.__doc__ = "The worst verdict in a mail or an archive, with the report of each PDF and harmful member."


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
    confinement: Confinement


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
