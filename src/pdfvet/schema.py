"""Derive the forms of a report from its dataclasses, so that a new field is declared once."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

T = TypeVar("T")
UNPUBLISHED = {"published": False}  # the metadata of a field that only Python shows


def published(record: Any) -> dict[str, Any]:
    """Return the names and types of the fields that JSON, Parquet and OpenAPI show."""
    return {each.name: each.type for each in fields(record) if each.metadata != UNPUBLISHED}


def without_none(kind: Any) -> Any:
    """Return X for `X | None`."""
    return next(each for each in get_args(kind) if each is not NoneType) if type(kind) is UnionType else kind


def plain(record: Any) -> dict[str, Any]:
    """Return a record as dictionaries and lists. `dataclasses.asdict` costs more than scanning a small file."""
    values = {}
    for name, convert in _converters(record.__class__):
        value = getattr(record, name)
        values[name] = value if convert is None or value is None else convert(value)
    return values


@cache
def _converters(record: type) -> list[tuple[str, Callable[[Any], Any] | None]]:
    return [(name, _converter(without_none(kind))) for name, kind in published(record).items()]


def _converter(kind: Any) -> Callable[[Any], Any] | None:
    if get_origin(kind) is tuple:
        convert = _converter(get_args(kind)[0])
        return (lambda items: list(map(convert, items))) if convert else list
    return plain if is_dataclass(kind) else attrgetter("value") if issubclass(kind, Enum) else None


def restored(record: type[T], values: dict[str, Any]) -> T:
    """Undo `plain`. A field that an earlier version did not write gets its default."""
    kinds = published(record)
    return record(**{name: _restored(kinds[name], value) for name, value in values.items() if name in kinds})


def _restored(kind: Any, value: Any) -> Any:
    kind = without_none(kind)
    if value is None:
        return None
    if get_origin(kind) is tuple:
        return tuple(_restored(get_args(kind)[0], item) for item in value)
    return restored(kind, value) if is_dataclass(kind) else kind(value)  # type: ignore[arg-type]
