"""The answer to an HTTP request that is turned away."""

import asyncio
import json
import time
from contextlib import suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}
_LINGER_SECONDS, _PAUSE_SECONDS = 5, 0.25


class Refusal(Response):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(json.dumps({"detail": detail}), status, _HEADERS.get(status), "application/json")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        # Closing on unread bytes resets the connection, and a client that is still sending would miss the answer.
        if scope["http_version"] == "1.0" or dict(scope["headers"]).get(b"connection", b"").lower() == b"close":
            until = time.monotonic() + _LINGER_SECONDS
            with suppress(TimeoutError):
                while time.monotonic() < until and (await asyncio.wait_for(receive(), _PAUSE_SECONDS)).get("more_body"):
                    pass
        await send({"type": "http.response.body"})
