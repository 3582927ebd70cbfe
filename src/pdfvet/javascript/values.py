"""The values that folding works with, and JavaScript's conversions between them.

Known values are `str`, `float`, `bool`, `None` (undefined or null), `list` and `dict`.
"""

import math
import re
from dataclasses import dataclass
from typing import Any

Value = Any
_PACKED_LENGTH = 24
_FIELD_PATH = re.compile(r"(?:[A-Za-z_$#][\w\[\]]{0,40}+\.){1,12}[\w\[\]]{1,40}+")
MAX_LENGTH = 1 << 22  # a longer string or array is kept only as its length


class Decoded(str):
    """Text that a script worked out from an encoded form, so that it can't be read in the source."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Unknown:
    """A value that only running the script would give."""

    decoded: bool = False
    prefix: str = ""  # what is known of its start, if it is text


UNKNOWN = Unknown()
HIDDEN = Unknown(decoded=True)


@dataclass(frozen=True, slots=True)
class Host:
    """Something that the reader provides, named by how the script reached it: `app.media.newPlayer`."""

    path: str
    detail: Value = None  # the argument of the call that returned it, such as a field's name

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    def child(self, name: str) -> "Host":
        return Host(f"{self.path[-80:]}.{name}" if self.path else name, self.detail)


GLOBAL = Host("")


@dataclass(frozen=True, slots=True)
class Bulk:
    """A large block of repeated data."""

    length: float
    binary: bool = False


@dataclass(frozen=True, slots=True)
class Pattern:
    source: str
    flags: str


@dataclass(frozen=True, slots=True)
class Method:
    """A function with its receiver, and any arguments that were bound to it."""

    function: Value  # a name, for a built-in method
    receiver: Value
    bound: tuple[Value, ...] = ()


def is_decoded(value: Value) -> bool:
    if type(value) is list:
        return any(type(item) is Decoded or (type(item) is Unknown and item.decoded) for item in value[:64])
    return type(value) is Decoded or (type(value) is Unknown and value.decoded)


def could_be_packed(value: Value) -> bool:
    """Tell whether a value is long enough to hold code, and reads as neither words, an address nor a field's name."""
    if not isinstance(value, str | list) or len(value) < _PACKED_LENGTH or " " in value or "://" in value:
        return False
    return isinstance(value, list) or not _FIELD_PATH.fullmatch(value)


def character_of(text: str, character: str) -> str:
    """Picking letters out of a short text, as forms do with names, hides nothing."""
    return Decoded(character) if len(text) >= _PACKED_LENGTH or type(text) is Decoded else character


def is_known(value: Value) -> bool:
    return value is None or isinstance(value, str | float | bool | list | dict)


def unknown_from(*sources: Value) -> Unknown:
    return HIDDEN if any(map(is_decoded, sources)) else UNKNOWN


def is_binary(value: Value) -> bool:
    """Tell whether a value looks like raw bytes written as %uXXXX."""
    if type(value) is Bulk:
        return value.binary
    return type(value) is Decoded and len(value) > 0 and (value[0] > "\xff" or not value[:8].isprintable())


def truth(value: Value) -> bool | None:
    if type(value) in (Unknown, Host):
        return None
    if type(value) is float:
        return value != 0 and not math.isnan(value)
    return bool(value) if value is None or isinstance(value, str | bool) else True


def to_text(value: Value, depth: int = 0) -> str | None:
    """Convert as JavaScript does, or return None if the value isn't known."""
    if isinstance(value, str):
        return value
    if type(value) is float:
        if value.is_integer() and abs(value) < 1e21:
            return str(int(value))
        return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(repr(value), repr(value))
    if type(value) is list:
        return join(value, ",", depth + 1) if depth < 3 else None
    if type(value) is Pattern:
        return f"/{value.source}/{value.flags}"
    if type(value) is Method and type(value.function) is str:
        return f"function {value.function}() {{\n    [native code]\n}}"
    if type(value) is dict:
        return None if "toString" in value or "valueOf" in value else "[object Object]"
    return "undefined" if value is None else str(value).lower() if type(value) is bool else None


def join(items: list[Value], separator: str, depth: int = 0) -> str | None:
    texts, length = [], 0
    for item in items:
        text = "" if item is None else to_text(item, depth)
        if text is None or (length := length + len(text) + max(len(separator), 1)) > 2 * MAX_LENGTH:
            return None
        texts.append(text)
    return separator.join(texts)


_DECIMAL = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?", re.ASCII)
_PREFIXED = re.compile(r"0(?:[xX][0-9a-fA-F]{1,200}|[bB][01]{1,200}|[oO][0-7]{1,200})")


def to_number(value: Value) -> float | None:
    if type(value) in (float, bool):
        return float(value)
    if (text := to_text(value)) is None:
        return None
    text = text.strip() or "0"
    if _PREFIXED.fullmatch(text):
        return float(int(text, 0))
    return float(text) if _DECIMAL.fullmatch(text) else math.nan


def to_integer(value: Value, default: int = 0) -> int:
    number = to_number(value) if value is not None else default
    return 0 if number is None or math.isnan(number) else int(max(min(number, 2.0**53), -(2.0**53)))
