"""What a user can choose about a scan, and the TOML file that holds it."""

import math
import re
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from pdfvet.errors import SettingsError

MIB = 1 << 20


@dataclass(frozen=True, slots=True)
class Limits:
    """Bounds for one input, with all that is nested in it. What lies past one is reported as unread."""

    file_bytes: int = 256 * MIB
    decoded_bytes: int = 256 * MIB
    objects: int = 1_000_000
    nesting: int = 8  # files within files
    depth: int = 150  # arrays, dictionaries and script expressions within each other
    script_bytes: int = 2 * MIB
    image_pixels: int = 150_000_000
    members: int = 10_000  # files in one archive or mail
    seconds: float = 8
    memory_bytes: int = 900 * MIB

    def __post_init__(self) -> None:
        for limit in fields(self):
            value = getattr(self, limit.name)
            kinds = (int, float) if limit.type is float else (int,)
            if type(value) not in kinds or not 0 < value < math.inf:
                noun = "a number" if limit.type is float else "a whole number"
                raise SettingsError(f"the limit {limit.name} must be {noun} above 0, not {value!r}")


@dataclass(frozen=True, slots=True)
class Settings:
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

    def __post_init__(self) -> None:
        for name in _LISTS:
            if isinstance(getattr(self, name), str | Path):
                raise SettingsError(f"{name} must be a list, not a single value")
        for digest in (*self.allow_hashes, *self.block_hashes):
            if not re.fullmatch(r"[0-9a-fA-F]{64}", digest):
                raise SettingsError(f"{digest!r} is not a SHA-256 hash")
        for domain in (*self.allow_domains, *self.block_domains):
            if not re.fullmatch(r"(\*?\.)?[\w-]+(\.[\w-]+)*\.?", domain):
                raise SettingsError(f"{domain!r} is not a domain. Give the name alone, such as example.com")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a TOML file. Paths in it are relative to the file."""
        path = Path(path)
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            _check_keys(table, cls)
            _check_types(table)
            _check_keys(table.get("limits", {}), Limits)
            values: dict[str, Any] = {key: tuple(value) if key in _LISTS else value for key, value in table.items()}
            values["limits"] = Limits(**table.get("limits", {}))
            values["rules"] = tuple(path.parent / rule for rule in table.get("rules", ()))
            values["model"] = path.parent / table["model"] if "model" in table else None
            return cls(**values)
        except (OSError, ValueError, SettingsError) as error:
            raise SettingsError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


_LISTS = ("passwords", "ignore", "rules", "allow_hashes", "block_hashes", "allow_domains", "block_domains")
_SCALARS: dict[str, tuple[Any, str]] = {
    "system": (str, "a string"),
    "model": (str, "a string"),
    "model_only": (bool, "true or false"),
    "limits": (dict, "a table"),
}


def _check_keys(table: dict[str, Any], record: type) -> None:
    known = [entry.name for entry in fields(record)]
    if unknown := sorted(table.keys() - set(known)):
        raise SettingsError(f"unknown key {unknown[0]!r}; the keys are {', '.join(known)}")


def _check_types(table: dict[str, Any]) -> None:
    for key, value in table.items():
        kind, noun = _SCALARS.get(key, (list, "a list of strings"))
        if type(value) is not kind or (type(value) is list and not all(isinstance(item, str) for item in value)):
            raise SettingsError(f"{key} must be {noun}")
