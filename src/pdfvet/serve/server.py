"""Start the listeners, and end them without dropping a scan."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import uvicorn
from starlette.types import Receive, Scope, Send

from pdfvet.errors import SettingsError
from pdfvet.memory import reuse_freed_memory
from pdfvet.models import model_stamp
from pdfvet.review.store import ReviewStore
from pdfvet.scanner import Scanner, usable_cores
from pdfvet.serve.api import build_app
from pdfvet.serve.clamd import ClamdListener
from pdfvet.serve.clamd_forward import Forward
from pdfvet.serve.connection import BoundedConnection
from pdfvet.serve.guard import Guard
from pdfvet.serve.service import Configure, Service
from pdfvet.serve.sockets import BACKLOG, address_of, tcp_listener, unix_listener

_log = logging.getLogger(__name__)
_SHUTDOWN_SECONDS = 300
_SPARE_WORKERS = 2
_OPEN_FILES = 16_384  # for every connection, and the descriptors that clamd sessions pass
_HEADERS = [("X-Content-Type-Options", "nosniff"), ("Cache-Control", "no-store")]


def serve(configure: Configure) -> None:
    """Run until SIGTERM or SIGINT. `configure` gives the settings and options, at the start and on each SIGHUP."""
    hangups: list[int] = []
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda number, _: hangups.append(number))
    settings, options = configure()
    forward = None if options.clamd_forward is None else Forward(options.clamd_forward)
    for folder in options.clamd_folder:
        if not folder.is_dir():
            raise SettingsError(f"--clamd-folder: {folder} is not a folder")
    _allow_open_files()
    with ExitStack() as stack:
        http = stack.enter_context(tcp_listener(options.host, options.port))
        clamd = []
        if options.clamd_port is not None:
            clamd.append(stack.enter_context(tcp_listener(options.clamd_host, options.clamd_port)))
        if options.clamd_socket is not None:
            clamd.append(stack.enter_context(unix_listener(options.clamd_socket, int(options.clamd_socket_mode, 8))))
        stamp = model_stamp(settings.model) if settings.model else None
        scanner = Scanner(settings, jobs=options.jobs, warm=options.jobs or usable_cores(), spare=_SPARE_WORKERS)
        stack.callback(scanner.close, wait=False)  # by then, whoever still waits has had an answer
        store = stack.enter_context(ReviewStore(options.collect, create=True)) if options.collect else None
        server = _Server(Service(scanner, options, store, stamp), configure, hangups)
        gc.freeze()
        reuse_freed_memory()
        with asyncio.Runner(loop_factory=server.config.get_loop_factory()) as runner:
            runner.run(server.run_with(http, clamd, forward))


def _allow_open_files() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < _OPEN_FILES:
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (min(_OPEN_FILES, hard) if hard > 0 else _OPEN_FILES, hard))


class _Server(uvicorn.Server):
    """uvicorn's loop, which the clamd listeners start and end with."""

    def __init__(self, service: Service, configure: Configure, hangups: list[int]) -> None:
        self._service, self._configure, self._hangups = service, configure, hangups
        config = uvicorn.Config(
            self._answer,
            interface="asgi3",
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
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        super().__init__(config)
        self._apply_options()

    async def run_with(self, http: socket.socket, clamd: list[socket.socket], forward: Forward | None) -> None:
        self._clamd = ClamdListener(self._service, forward, clamd)
        if forward:
            await forward.check()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self.handle_exit)
        for listener in clamd:
            rest = f"forwarded to {forward.address}" if forward else "PDFs only"
            _log.info("clamd protocol on %s (%s)", address_of(listener), rest)
        confinement = self._service.scanner.confinement
        _log.log(logging.INFO if confinement.complete else logging.WARNING, "confinement: %s", confinement)
        _log.info("listening on http://%s", address_of(http))
        chores = [asyncio.create_task(chore) for chore in (self._service.upkeep(), self._reload_on_hangups())]
        await self.serve([http])
        for chore in chores:
            chore.cancel()
        await self._service.flush()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        closing = asyncio.create_task(self._clamd.close(_SHUTDOWN_SECONDS))
        await super().shutdown(sockets)
        while not (closing.done() or self.force_exit):
            await asyncio.wait([closing], timeout=0.1)
        logging.getLogger("uvicorn.error").disabled = True  # it would print a traceback for each request cut off

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)

    def _apply_options(self) -> None:
        service, options = self._service, self._service.options
        self._app = Guard(build_app(service), service.metrics, options.host, options.allow_host, options.token)
        self.config.timeout_keep_alive = options.client_timeout  # type: ignore[assignment]

    async def _reload_on_hangups(self) -> None:
        while True:
            await asyncio.sleep(0.1)
            if self._hangups:
                self._hangups.clear()
                if await self._service.reload(self._configure):
                    self._apply_options()
                    _log.info("reloaded the settings")

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # uvicorn would raise the signal again at the end, and a clean stop would look like a kill
