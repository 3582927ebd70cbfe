"""How a worker's messages travel. A hostile file may have taken the worker over, so they are JSON and not pickles.

What JSON lacks is written as `{tag: [parts]}`. The tag of a dataclass, NamedTuple, enum or `PdfvetError` is its name.
Reading fills in a record's fields without calling it, and knows only the classes of pdfvet and of trusted modules.
Bytes follow the JSON as they are.
"""

import json
import re
import struct
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, datetime
from enum import Enum
from functools import cache
from importlib import import_module
from numbers import Integral, Real
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from pdfvet.errors import PdfvetError

_HEAD = struct.Struct("=QQ")  # the lengths of the JSON and of the bytes after it
_PLAIN = frozenset({str, int, float, bool, type(None)})
_OWN_MODULE = re.compile(r"pdfvet(\.[a-z]\w*)*")
_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode

Blobs = dict[int, bytes | bytearray]  # by identity, so that each travels once
Parts = Callable[[Any], Iterable[Any]]
Build = Callable[[list[Any]], Any]

# For each tag: the type that gets it, how that is taken apart, and how it is put together. The first that fits counts.
_STANDARD: dict[str, tuple[Any, Parts, Build]] = {
    "tuple": (tuple, iter, tuple),
    "frozenset": (frozenset, iter, frozenset),
    "set": (set, iter, set),
    "counter": (Counter, lambda counts: counts.items(), lambda pairs: Counter(dict(pairs))),
    "dict": (Mapping, lambda mapping: mapping.items(), dict),
    "datetime": (datetime, lambda moment: [moment.isoformat()], lambda parts: datetime.fromisoformat(*parts)),
    "date": (date, lambda day: [day.isoformat()], lambda parts: date.fromisoformat(*parts)),
    "path": (PurePath, lambda path: [str(path)], lambda parts: Path(*parts)),
    # Subclasses, and NumPy's numbers
    "str": (str, lambda text: [str(text)], "".join),
    "int": (Integral, lambda number: [int(number)], lambda parts: int(*parts)),
    "float": (Real, lambda number: [float(number)], lambda parts: float(*parts)),
}


class BadReplyError(Exception):
    """A worker sent what no sound worker sends."""


def send(pipe: BinaryIO, message: object) -> None:
    """Write one message. A value of a type that cannot travel raises TypeError, and nothing is written."""
    blobs: Blobs = {}
    text = _to_json(_pack(message, blobs)).encode(errors="surrogatepass")
    pipe.writelines([_HEAD.pack(len(text), sum(map(len, blobs.values()))), text, *blobs.values()])
    pipe.flush()


class Reader:
    """Turns what comes down one pipe into messages."""

    def __init__(self, largest: int, trusted_modules: Collection[str] = ()) -> None:
        self._largest, self._trusted = largest, trusted_modules
        self._received = bytearray()
        self._blobs: dict[int, bytes] = {}
        self._position = 0  # of the next bytes after the JSON
        self._builders: dict[str, Build] = {tag: build for tag, (_, _, build) in _STANDARD.items()}
        self._builders["bytes"] = self._next_blob
        self._from_json = json.JSONDecoder(object_pairs_hook=self._build).decode

    def feed(self, chunk: bytes) -> list[Any]:
        """Return the messages that are now whole."""
        received, messages = self._received, []
        received += chunk
        while len(received) >= _HEAD.size:
            text_size, blob_size = _HEAD.unpack_from(received)
            if text_size + blob_size > self._largest:
                raise BadReplyError("it is too long")
            middle = _HEAD.size + text_size
            if len(received) < (end := middle + blob_size):
                break
            self._position = middle
            try:
                messages.append(self._from_json(received[_HEAD.size : middle].decode(errors="surrogatepass")))
            except Exception as error:
                raise BadReplyError(repr(error)[:200]) from None
            del received[:end]
            self._blobs.clear()
        return messages

    def _build(self, pairs: list[tuple[str, Any]]) -> Any:
        ((tag, parts),) = pairs
        if tag not in self._builders:
            self._builders[tag] = _builder(self._find_class(tag))
        return self._builders[tag](parts)

    def _next_blob(self, parts: list[int]) -> bytes:
        identity, size = parts[0], max(parts[1], 0)
        if identity not in self._blobs:
            self._blobs[identity] = bytes(memoryview(self._received)[self._position : self._position + size])
            self._position += len(self._blobs[identity])
        return self._blobs[identity]

    def _find_class(self, tag: str) -> type:
        module, _, name = tag.partition(":")
        if not (_OWN_MODULE.fullmatch(module) or module in self._trusted):
            raise TypeError(f"{tag} is no class of pdfvet")
        found: Any = import_module(module)
        for step in name.split("."):
            found = vars(found)[step]
        if not isinstance(found, type) or found.__module__ != module:
            raise TypeError(f"{tag} is no class of that module")
        return found


def _pack(value: Any, blobs: Blobs) -> Any:
    if isinstance(value, bytes | bytearray):
        blobs[id(value)] = value
        return {"bytes": [id(value), len(value)]}
    kind: type = type(value)
    if kind in _PLAIN:
        return value
    tag, parts = ("", iter) if kind is list else _packing(kind)
    packed = [part if type(part) in _PLAIN else _pack(part, blobs) for part in parts(value)]
    return {tag: packed} if tag else packed


@cache
def _packing(kind: type) -> tuple[str, Parts]:
    name = f"{kind.__module__}:{kind.__qualname__}"
    if issubclass(kind, PdfvetError):
        return name, lambda error: [str(error)]
    if issubclass(kind, Enum):
        return name, lambda member: [member.value]
    if is_dataclass(kind):
        names = [field.name for field in fields(kind)]
        return name, lambda record: [getattr(record, each) for each in names]
    if _is_named_tuple(kind):
        return name, iter
    for tag, (base, parts, _) in _STANDARD.items():
        if issubclass(kind, base):
            return tag, parts
    raise TypeError(f"a worker cannot send back a {kind.__qualname__}")


def _builder(kind: Any) -> Build:
    if issubclass(kind, PdfvetError):
        return lambda parts: Exception.__new__(kind, *parts)
    if issubclass(kind, Enum):
        return lambda parts: kind(parts[0])
    if _is_named_tuple(kind):
        return kind._make  # type: ignore[no-any-return]
    names = [field.name for field in fields(kind)]  # which refuses all but a dataclass

    def fill(parts: list[Any]) -> Any:
        record = object.__new__(kind)
        for name, part in zip(names, parts, strict=True):
            object.__setattr__(record, name, part)
        return record

    return fill


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_make")
