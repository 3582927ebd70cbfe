"""`pdfvet serve`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from pdfvet.cli import options
from pdfvet.cli.log import show_log
from pdfvet.errors import require_extra
from pdfvet.serve.options import Answer, Logging, Options
from pdfvet.settings import Settings


def _option(panel: str | None, name: str, metavar: str | None, text: str, **more: Any) -> Any:
    """No option has a default of its own, so that one which is not given leaves the settings file's value."""
    default = getattr(Options, name.replace("-", "_"))
    shown = str(default) if default else False
    return typer.Option(f"--{name}", metavar=metavar, help=text, rich_help_panel=panel, show_default=shown, **more)


_server, _http, _clamd = (partial(_option, panel) for panel in (None, "HTTP", "clamd protocol"))


def _answer(name: str, file: str) -> Any:
    return _clamd(name, "ANSWER", f"`found`, `error` or `ok`, for a file that {file}.", case_sensitive=False)


@options.with_settings()
def command(
    read_settings: "partial[Settings]",
    host: Annotated[str | None, _http("host", "ADDRESS", "Listen here. Off loopback it needs a token.")] = None,
    port: Annotated[int | None, _http("port", "N", "0 takes a free port.")] = None,
    token: Annotated[str | None, _http("token", "TEXT", "Ask for this bearer token.", envvar="PDFVET_TOKEN")] = None,
    allow_host: Annotated[
        list[str] | None, _http("allow-host", "NAME", "Answer to this host name too. May be repeated.")
    ] = None,
    clamd_port: Annotated[int | None, _clamd("clamd-port", "N", "Listen on this port.")] = None,
    clamd_host: Annotated[str | None, _clamd("clamd-host", "ADDRESS", "The port's address. It has no token.")] = None,
    clamd_socket: Annotated[Path | None, _clamd("clamd-socket", "PATH", "Listen on this Unix socket.")] = None,
    clamd_socket_mode: Annotated[str | None, _clamd("clamd-socket-mode", "OCTAL", "The socket's permissions.")] = None,
    clamd_forward: Annotated[
        str | None,
        _clamd(
            "clamd-forward",
            "ADDRESS",
            "The real clamd, as HOST:PORT or a socket's path. It sees every file too, and the worse answer wins.",
        ),
    ] = None,
    pdf_only: Annotated[bool, _clamd("pdf-only", None, "Use no antivirus: data that holds no PDF is OK.")] = False,
    clamd_folder: Annotated[
        list[Path] | None,
        _clamd("clamd-folder", "DIR", "Clients on the port may name paths under this folder. May be repeated."),
    ] = None,
    clamd_locked: Annotated[Answer | None, _answer("clamd-locked", "needs a password")] = None,
    clamd_over_limit: Annotated[Answer | None, _answer("clamd-over-limit", "is over a limit")] = None,
    clamd_damaged: Annotated[Answer | None, _answer("clamd-damaged", "is too damaged to read")] = None,
    clamd_crashed: Annotated[Answer | None, _answer("clamd-crashed", "crashes its worker")] = None,
    collect: Annotated[
        Path | None, _server("collect", "DB", "Record the files worth a look, and offer them for review.")
    ] = None,
    jobs: options.Jobs = None,
    queue: Annotated[
        int | None, _server("queue", "N", "The most scans in hand. Past it HTTP refuses, and clamd clients wait.")
    ] = None,
    client_timeout: Annotated[
        float | None, _server("client-timeout", "SECONDS", "How long a client may stall.")
    ] = None,
    log: Annotated[
        Logging | None,
        _server("log", "WHAT", "`scans`: a JSON line for each. `names`: with file names and clients. Or `off`."),
    ] = None,
) -> None:
    """Scan over HTTP, on a web page and by the clamd protocol.

    Each option can also stand under `[serve]` in the `--config` file. SIGHUP reads that file, the lists and the rules
    again. With `--model DIR`, a model that is promoted into that folder is taken up by itself.
    """
    given = {name: value for name, value in locals().items() if hasattr(Options, name)}
    require_extra("serve")
    from pdfvet.serve.server import serve

    show_log()
    serve(lambda: (read_settings(), Options.load(read_settings.keywords["config"], given)))
