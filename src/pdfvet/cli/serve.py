"""`pdfvet serve`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pdfvet.cli import options
from pdfvet.errors import require_extra
from pdfvet.settings import Settings


def _http(metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="HTTP", **more)


def _clamd(name: str, metavar: str | None, text: str, **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="clamd protocol", **more)


@options.with_settings()
def command(
    settings: Settings,
    host: Annotated[str, _http("ADDRESS", "Listen here. Any but a loopback address needs a token.")] = "127.0.0.1",
    port: Annotated[int, _http("N", "0 takes a free port.", min=0, max=65535)] = 8000,
    token: Annotated[str | None, _http("TEXT", "Ask clients for this bearer token.", envvar="PDFVET_TOKEN")] = None,
    allow_host: Annotated[list[str] | None, _http("NAME", "Answer to this host name too. May be repeated.")] = None,
    clamd_port: Annotated[int | None, _clamd("--clamd-port", "N", "Listen on this port.", min=0, max=65535)] = None,
    clamd_host: Annotated[
        str, _clamd("--clamd-host", "ADDRESS", "The port's address. The protocol has no token.")
    ] = "127.0.0.1",
    clamd_socket: Annotated[Path | None, _clamd("--clamd-socket", "PATH", "Listen on this Unix socket.")] = None,
    clamd_socket_mode: Annotated[str, _clamd("--clamd-socket-mode", "OCTAL", "The socket's permissions.")] = "660",
    clamd_forward: Annotated[
        str | None,
        _clamd(
            "--clamd-forward",
            "ADDRESS",
            "The real clamd, as HOST:PORT or a socket's path. It sees every stream too, and the worse answer wins.",
        ),
    ] = None,
    pdf_only: Annotated[bool, _clamd("--pdf-only", None, "Use no antivirus: data that holds no PDF is OK.")] = False,
    collect: Annotated[
        Path | None, typer.Option(metavar="DB", help="Record the files worth a look, and offer them for review.")
    ] = None,
    jobs: options.Jobs = None,
    queue: Annotated[int, typer.Option(metavar="N", min=1, help="The most scans in hand. More are refused.")] = 128,
    client_timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, max=3600, help="How long a client may stall.")
    ] = 30,
) -> None:
    """Scan over HTTP, on a web page and by the clamd protocol.

    With `--model DIR`, a model that is promoted into that folder is taken up without a restart.
    """
    require_extra("serve")
    import logging

    from pdfvet.serve.server import Options, serve

    logging.basicConfig(format="pdfvet: %(message)s")
    logging.getLogger("pdfvet").setLevel(logging.INFO)
    listening = Options(
        host=host,
        port=port,
        token=token,
        allow_hosts=tuple(allow_host or ()),
        clamd_host=clamd_host,
        clamd_port=clamd_port,
        clamd_socket=clamd_socket,
        clamd_socket_mode=clamd_socket_mode,
        clamd_forward=clamd_forward,
        pdf_only=pdf_only,
        collect=collect,
        jobs=jobs,
        queue=queue,
        client_timeout=client_timeout,
    )
    serve(settings, listening)
