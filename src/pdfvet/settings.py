"""What a user can choose about a scan, and the TOML file that holds it."""

import math
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from pdfvet.errors import SettingsError

MIB = 1 << 20
_UNITS = {"": 1, "k": 1000, "m": 1000**2, "g": 1000**3, "ki": 1 << 10, "mi": MIB, "gi": 1 << 30}
_DEFANGED_DOT = re.compile(r"[\[({](?:\.|dot)[\])}]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Limits:
    """Bounds for one input, with all that is nested in it. What lies past one is reported as unread."""

    file_bytes: int = 1024 * MIB
    decoded_bytes: int = 256 * MIB
    objects: int = 1_000_000
    nesting: int = 8  # files within files
    depth: int = 150  # arrays, dictionaries and script expressions within each other
    script_bytes: int = 2 * MIB
    image_pixels: int = 600_000_000  # an A0 plan at 600 dpi
    members: int = 10_000  # files in one archive or mail
    seconds: float = 20
    memory_bytes: int = 2048 * MIB

    def __post_init__(self) -> None:
        for limit in fields(self):
            value = getattr(self, limit.name)
            kinds = (int, float) if limit.type is float else (int,)
            if type(value) not in kinds or not 0 < value < math.inf:
                noun = "a number" if limit.type is float else "a whole number"
                raise SettingsError(f"the limit {limit.name} must be {noun} above 0, not {value!r}")


@dataclass(frozen=True, slots=True)
class Settings:
    """The choices for a scan, which docs/settings.md explains. Wrong ones raise `PdfvetError`."""

    system: str | None = None  # a shipped system; None is the default one
    model: Path | None = None  # a model folder, in place of a shipped system
    model_only: bool = False
    passwords: tuple[str, ...] = field(default=(), repr=False)
    ignore: tuple[str, ...] = ()
    rules: tuple[Path, ...] = ()
    allow_hashes: tuple[str, ...] = ()
    block_hashes: tuple[str, ...] = ()
    allow_domains: tuple[str, ...] = ()
    block_domains: tuple[str, ...] = ()
    limits: Limits = Limits()
    reject: tuple[str, ...] = ()  # findings, or groups of them, that flag a file
    confine: bool = True  # False leaves workers with the user's rights
    block_phones: tuple[str, ...] = ()
    block_feeds: tuple[Path, ...] = ()  # files of domains, addresses, telephone numbers and hashes

    def __post_init__(self) -> None:
        for name in _LISTS:
            if isinstance(getattr(self, name), str | Path):
                raise SettingsError(f"{name} must be a list, not a single value")
        for digest in (*self.allow_hashes, *self.block_hashes):
            if not re.fullmatch(r"[0-9a-fA-F]{64}", digest):
                raise SettingsError(f"{digest!r} is not a SHA-256 hash")
        for domain in (*self.allow_domains, *self.block_domains):
            if not re.fullmatch(r"(\*?\.)?[\w-]+(\.[\w-]+)*\.?", _DEFANGED_DOT.sub(".", domain)):
                raise SettingsError(f"{domain!r} is not a domain. Give the name alone, such as example.com")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a TOML file. Paths in it are relative to the file. Its table `[serve]` is left to the server."""
        path = Path(path)
        with reading(path) as table:
            check_keys(table, [*(entry.name for entry in fields(cls)), "serve"])
            _check_types(table)
            table.pop("serve", None)
            limits = table.get("limits", {})
            check_keys(limits, [entry.name for entry in fields(Limits)])
            values: dict[str, Any] = {key: tuple(value) if key in _LISTS else value for key, value in table.items()}
            values["limits"] = Limits(**{name: parse_limit(name, value) for name, value in limits.items()})
            values |= {
                key: tuple(path.parent / name for name in table.get(key, ())) for key in ("rules", "block_feeds")
            }
            values["model"] = path.parent / table["model"] if "model" in table else None
            return cls(**values)


_LISTS = (
    *("passwords", "ignore", "reject", "rules", "allow_hashes", "allow_domains"),
    *("block_hashes", "block_domains", "block_phones", "block_feeds"),
)
_SCALARS: dict[str, tuple[Any, str]] = {
    "system": (str, "a string"),
    "model": (str, "a string"),
    "model_only": (bool, "true or false"),
    "confine": (bool, "true or false"),
    "limits": (dict, "a table"),
    "serve": (dict, "a table"),
}


@contextmanager
def reading(path: Path) -> Iterator[dict[str, Any]]:
    """Give a TOML file's table. An error in the block is raised again with the file's name."""
    try:
        yield tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, SettingsError) as error:
        raise SettingsError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def check_keys(table: dict[str, Any], known: Collection[str]) -> None:
    """Refuse a key that means nothing, since it is likely a misspelt one."""
    if unknown := sorted(table.keys() - set(known)):
        raise SettingsError(f"unknown key {unknown[0]!r}; the keys are {', '.join(known)}")


def parse_limit(name: str, value: Any) -> Any:
    """Read text such as "500", "20MB" or "1 GiB" as a number. Other values stay as they are."""
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([kmg]i?)?b?", value.strip().lower().replace("_", ""))
    if not match:
        raise SettingsError(f"the limit {name} needs a number, such as 500, 20MB or 1GiB, not {value!r}")
    number = float(match[1]) * _UNITS[match[2] or ""]
    return int(number) if number.is_integer() or match[2] else number


def _check_types(table: dict[str, Any]) -> None:
    for key, value in table.items():
        kind, noun = _SCALARS.get(key, (list, "a list of strings"))
        if type(value) is not kind or (type(value) is list and not all(isinstance(item, str) for item in value)):
            raise SettingsError(f"{key} must be {noun}")
