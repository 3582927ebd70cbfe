"""How the server runs: the options of `pdfvet serve`, which may also stand under `[serve]` in a settings file."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from pathlib import Path
from typing import Any, Self, get_args, get_origin

from pdfvet.errors import SettingsError
from pdfvet.settings import check_keys, reading


class Answer(StrEnum):
    """What a clamd client is told about a file that could not be read."""

    FOUND = "found"
    ERROR = "error"
    OK = "ok"


class Logging(StrEnum):
    """What the log says about each scan."""

    OFF = "off"
    SCANS = "scans"
    NAMES = "names"


@dataclass(frozen=True, kw_only=True)
class Options:
    """One field for each option of `pdfvet serve`, where they are explained."""

    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = field(default=None, repr=False)
    allow_host: tuple[str, ...] = ()
    clamd_host: str = "127.0.0.1"
    clamd_port: int | None = None
    clamd_socket: Path | None = None
    clamd_socket_mode: str = "660"
    clamd_forward: str | None = None
    pdf_only: bool = False
    clamd_folder: tuple[Path, ...] = ()
    clamd_locked: Answer = Answer.FOUND
    clamd_over_limit: Answer = Answer.FOUND
    clamd_damaged: Answer = Answer.FOUND
    clamd_crashed: Answer = Answer.FOUND
    collect: Path | None = None
    jobs: int | None = None
    queue: int = 128
    client_timeout: float = 30
    log: Logging = Logging.SCANS

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise SettingsError(f"{name} must be from {least} to {most}, not {value}")
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise SettingsError("the token must be one or more ASCII characters, without spaces")
        if not self.token and not is_loopback(self.host):
            raise SettingsError(f"HTTP on {self.host!r} needs a token: set PDFVET_TOKEN or give --token")
        for name in self.allow_host:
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

    @classmethod
    def load(cls, config: Path | None, given: Mapping[str, Any]) -> Self:
        """Read `[serve]` from a settings file. What is `given` replaces its single values and adds to its lists."""
        values = _read(config) if config else {}
        for name, value in given.items():
            if isinstance(value, list | tuple):
                values[name] = (*values.get(name, ()), *value)
            elif value is not None and value is not False:
                values[name] = value
        return cls(**values)


# What a reload cannot change.
FIXED = (
    *("host", "port", "collect", "jobs"),
    *("clamd_host", "clamd_port", "clamd_socket", "clamd_socket_mode", "clamd_forward", "pdf_only"),
)
_RANGES = {
    "port": (0, 65535),
    "clamd_port": (0, 65535),
    "jobs": (1, 4096),
    "queue": (1, 1_000_000),
    "client_timeout": (0.1, 3600),
}
_NOUNS = {str: "a string", Path: "a string", int: "a whole number", float: "a number", bool: "true or false"}


def is_loopback(host: str) -> bool:
    """Tell whether only this machine can reach an address."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _read(config: Path) -> dict[str, Any]:
    kinds = {option.name: option.type for option in fields(Options)}
    with reading(config) as table:
        section = table.get("serve", {})
        if not isinstance(section, dict):
            raise SettingsError("serve must be a table")
        section = {key.replace("-", "_"): value for key, value in section.items()}
        check_keys(section, kinds)
        return {key: _convert(key, value, kinds[key], config.parent) for key, value in section.items()}


def _convert(key: str, value: Any, kind: Any, folder: Path) -> Any:
    """Check a TOML value against its field's type."""
    if get_origin(kind) is tuple:
        if not isinstance(value, list):
            raise SettingsError(f"{key} must be a list of strings")
        return tuple(_convert(f"each of {key}", item, get_args(kind)[0], folder) for item in value)
    kind = next(iter(get_args(kind)), kind)  # without `| None`
    if issubclass(kind, StrEnum):
        if str(value).lower() not in list(kind):
            raise SettingsError(f"{key} must be one of {', '.join(kind)}")
        return kind(value.lower())
    if type(value) not in {Path: (str,), float: (int, float)}.get(kind, (kind,)):
        raise SettingsError(f"{key} must be {_NOUNS[kind]}")
    return folder / value if kind is Path else value
