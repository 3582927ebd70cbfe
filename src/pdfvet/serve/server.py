"""Start the listeners, and end them without dropping a scan."""

import asyncio
import gc
import logging
import re
import signal
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import uvicorn

from pdfvet.errors import SettingsError
from pdfvet.memory import reuse_freed_memory
from pdfvet.models import model_stamp
from pdfvet.review.store import ReviewStore
from pdfvet.scanner import Scanner, usable_cores
from pdfvet.serve.admission import Admission
from pdfvet.serve.api import build_app
from pdfvet.serve.clamd import ClamdListener
from pdfvet.serve.clamd_forward import Forward
from pdfvet.serve.connection import BoundedConnection
from pdfvet.serve.guard import Guard, is_loopback
from pdfvet.serve.service import Service
from pdfvet.serve.sockets import BACKLOG, address_of, tcp_listener, unix_listener
from pdfvet.settings import Settings

_log = logging.getLogger(__name__)
_SHUTDOWN_SECONDS = 300
_HEADERS = [("X-Content-Type-Options", "nosniff"), ("Cache-Control", "no-store")]


@dataclass(frozen=True, kw_only=True)
class Options:
    """One for each option of `pdfvet serve`, where they are explained."""

    host: str
    port: int
    token: str | None = field(repr=False)
    allow_hosts: tuple[str, ...]
    clamd_host: str
    clamd_port: int | None
    clamd_socket: Path | None
    clamd_socket_mode: str
    clamd_forward: str | None
    pdf_only: bool
    collect: Path | None
    jobs: int | None
    queue: int
    client_timeout: float

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise SettingsError("the token must be one or more ASCII characters, without spaces")
        if not self.token and not is_loopback(self.host):
            raise SettingsError(f"HTTP on {self.host!r} needs a token: set PDFVET_TOKEN or give --token")
        for name in self.allow_hosts:
            if not re.fullmatch(r"([\w.-]+|\[[\da-fA-F:.]+\])(:\d+)?", name):
                raise SettingsError(f"--allow-host takes a name alone, such as scan.example.com, not {name!r}")
        if not re.fullmatch(r"0?[0-7]{3}", self.clamd_socket_mode):
            raise SettingsError(f"--clamd-socket-mode takes octal digits such as 660, not {self.clamd_socket_mode!r}")
        listens = self.clamd_port is not None or self.clamd_socket is not None
        choices = (self.clamd_forward is not None) + self.pdf_only
        if listens and choices != 1:
            raise SettingsError(
                "pdfvet is no general antivirus, so the clamd listener needs exactly one of --clamd-forward ADDRESS "
                "(your clamd sees every stream too) and --pdf-only (data that holds no PDF is OK)"
            )
        if choices and not listens:
            raise SettingsError("--clamd-forward and --pdf-only need --clamd-port or --clamd-socket")


def serve(settings: Settings, options: Options) -> None:
    """Run until SIGTERM or SIGINT."""
    forward = None if options.clamd_forward is None else Forward(options.clamd_forward)
    with ExitStack() as stack:
        http = stack.enter_context(tcp_listener(options.host, options.port))
        clamd = []
        if options.clamd_port is not None:
            clamd.append(stack.enter_context(tcp_listener(options.clamd_host, options.clamd_port)))
        if options.clamd_socket is not None:
            clamd.append(stack.enter_context(unix_listener(options.clamd_socket, int(options.clamd_socket_mode, 8))))
        stamp = model_stamp(settings.model) if settings.model else None
        scanner = Scanner(settings, jobs=options.jobs, warm=options.jobs or usable_cores())
        stack.callback(scanner.close, wait=False)  # by then, whoever still waits has had an answer
        store = stack.enter_context(ReviewStore(options.collect, create=True)) if options.collect else None
        admission = Admission(settings.limits.file_bytes, options.queue, options.client_timeout)
        service = Service(scanner, admission, store, stamp)
        server = _Server(_configure(service, options))
        gc.freeze()
        reuse_freed_memory()
        with asyncio.Runner(loop_factory=server.config.get_loop_factory()) as runner:
            runner.run(server.run_with(service, http, clamd, forward))


def _configure(service: Service, options: Options) -> uvicorn.Config:
    app = build_app(service, token_required=bool(options.token))
    return uvicorn.Config(
        Guard(app, service.metrics, options.host, options.allow_hosts, options.token),
        http=BoundedConnection,
        ws="none",
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        headers=_HEADERS,
        log_config=None,
        log_level=logging.ERROR,
        access_log=False,
        backlog=BACKLOG,
        timeout_keep_alive=options.client_timeout,  # type: ignore[arg-type]
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )


class _Server(uvicorn.Server):
    """uvicorn's loop, which the clamd listeners start and end with."""

    async def run_with(
        self, service: Service, http: socket.socket, clamd: list[socket.socket], forward: Forward | None
    ) -> None:
        self._clamd = ClamdListener(service, forward)
        self._clamd_servers = [await _start(self._clamd, listener) for listener in clamd]
        if forward:
            await forward.check()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self.handle_exit)
        for listener in clamd:
            rest = f"forwarded to {forward.address}" if forward else "PDFs only"
            _log.info("clamd protocol on %s (%s)", address_of(listener), rest)
        _log.info("listening on http://%s", address_of(http))
        upkeep = asyncio.create_task(service.upkeep())
        await self.serve([http])
        upkeep.cancel()
        await service.flush()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self._clamd_servers:
            server.close()
        closing = asyncio.create_task(self._clamd.close(_SHUTDOWN_SECONDS))
        await super().shutdown(sockets)
        while not (closing.done() or self.force_exit):
            await asyncio.wait([closing], timeout=0.1)
        logging.getLogger("uvicorn.error").disabled = True  # it would print a traceback for each request cut off

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # uvicorn would raise the signal again at the end, and a clean stop would look like a kill


async def _start(clamd: ClamdListener, listener: socket.socket) -> asyncio.Server:
    start = asyncio.start_unix_server if isinstance(listener.getsockname(), str) else asyncio.start_server
    return await start(clamd.accept, sock=listener, backlog=BACKLOG, limit=1 << 18)
