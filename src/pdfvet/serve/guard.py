"""Who may call the HTTP server: its Host, Origin and token checks."""

import hmac
import ipaddress
import re
import socket
from collections.abc import Collection

from starlette.types import ASGIApp, Receive, Scope, Send

from pdfvet.serve.api import OPEN_PATHS
from pdfvet.serve.metrics import Metrics
from pdfvet.serve.options import is_loopback
from pdfvet.serve.refusal import Refusal

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")


class Guard:
    """Keeps other web pages out, also one whose name has been rebound to this address, and checks the token."""

    def __init__(self, app: ASGIApp, metrics: Metrics, host: str, names: Collection[str], token: str | None) -> None:
        self._app = app
        self._metrics = metrics
        self._public = not is_loopback(host)
        self._proxied = {_host_of(name.lower()) for name in names} - {""}
        own = {host.lower(), socket.gethostname().lower()} if self._public else set()
        self._names = {"localhost", "127.0.0.1", *own, *self._proxied}
        self._token = token.encode() if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if refusal := self._refusal(scope):
            status, cause, detail = refusal
            self._metrics.refusals.labels("http", cause).inc()
            app = Refusal(status, detail)
        await app(scope, receive, send)

    def _refusal(self, scope: Scope) -> tuple[int, str, str] | None:
        headers = dict(scope["headers"])
        authority = headers.get(b"host", b"").decode("latin-1").lower()
        is_probe = not authority and scope["path"] == "/health"  # load balancers send no Host; browsers always do
        if not (is_probe or self._answers_to(_host_of(authority))):
            return 403, "host", "the Host header is no name of this server: add it with --allow-host"
        if b"origin" in headers:
            origin = headers[b"origin"].decode("latin-1").lower().partition("://")[2]
            foreign = origin != authority and _host_of(origin) not in self._proxied
        else:  # browsers leave Origin out of a plain GET
            foreign = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site") and scope["path"] != "/"
        if foreign:
            return 403, "origin", "other web pages may not call this server"
        if self._token and scope["path"] not in OPEN_PATHS:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(given.strip(), self._token):
                return 401, "token", "send the server's token as `Authorization: Bearer TOKEN`"
        return None

    def _answers_to(self, host: str) -> bool:
        if host in self._names:
            return True
        address = _ip_address(host)  # which cannot be rebound
        return address is not None and (self._public or address.is_loopback)


def _host_of(authority: str) -> str:
    match = _AUTHORITY.fullmatch(authority)
    return (match[1] or match[2]) if match else ""


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
