"""The sockets that the server listens on."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pdfvet.errors import SettingsError

BACKLOG = 1024


def tcp_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SettingsError(f"cannot listen on {host} port {port}: {cause}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def unix_listener(path: Path, mode: int) -> Iterator[socket.socket]:
    """Replace only a dead socket. A live one may be the real clamd's."""
    if not hasattr(socket, "AF_UNIX"):
        raise SettingsError("this system has no Unix sockets: use --clamd-port")
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            if path.is_socket() and _is_dead(path):
                path.unlink()
            umask = os.umask(0o777 & ~mode)
            try:
                listener.bind(str(path))
            finally:
                os.umask(umask)
            listener.listen(BACKLOG)
            made = path.stat()
        except OSError as error:
            raise SettingsError(f"cannot listen on {path}: {error.strerror or error}") from error
        try:
            yield listener
        finally:
            with suppress(FileNotFoundError):
                if (path.stat().st_ino, path.stat().st_mtime_ns) == (made.st_ino, made.st_mtime_ns):
                    path.unlink()  # unless the server's successor has taken the name


def address_of(listener: socket.socket) -> str:
    name = listener.getsockname()
    if isinstance(name, str):
        return name
    return f"[{name[0]}]:{name[1]}" if ":" in name[0] else f"{name[0]}:{name[1]}"


def _is_dead(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(2)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            return True
    return False
