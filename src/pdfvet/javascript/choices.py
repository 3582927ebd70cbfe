"""One value for several possible ones. Detail may be given up here, but never a possibility."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from pdfvet.javascript.conversions import outline
from pdfvet.javascript.known_calls import CODE_ARGUMENTS, READER_OBJECTS, WATCHED
from pdfvet.javascript.values import (
    DECODED,
    GLOBAL,
    GROWS,
    HOLE,
    LOST,
    PICKED,
    UNKNOWN,
    Array,
    Bound,
    Bulk,
    Cells,
    Choice,
    Closure,
    Host,
    Method,
    Unknown,
    Value,
    is_primitive,
    marks_of,
    options,
    unknown_from,
)

MOST_OPTIONS = 16
_KEY_NAMES = sorted({*WATCHED, *READER_OBJECTS, *CODE_ARGUMENTS, "constructor", "call", "apply", "bind"})
_ALL_KEY_NAMES = " ".join(_KEY_NAMES)
_PLAIN_WORDS = re.compile(r"[\w .,:\[\]-]*+")
_LETTERS = re.compile(r"[A-Za-z]{2,}+|^[A-Za-z]$")


def either(values: Iterable[Value]) -> Value:
    """Return a value that may be any of these."""
    distinct: dict[object, Value] = {}
    for value in values:
        if type(value) is Choice:
            for option in value.options:
                distinct[type(option), option] = option
        else:
            distinct[type(value), value] = value
    if len(distinct) < 2:
        return next(iter(distinct.values()), None)
    return Choice(tuple(distinct.values())) if len(distinct) <= MOST_OPTIONS else blur(distinct.values())


def each(function: Callable[[Value], Value], value: Value) -> Value:
    """Apply a function to all that a value may be."""
    return either(map(function, value.options)) if type(value) is Choice else function(value)


def is_reader_object(value: Value) -> bool:
    """Tell whether a value holds calls that matter."""
    return type(value) is Host and (value == GLOBAL or value.name in READER_OBJECTS)


def _is_data(value: Value) -> bool:
    if type(value) is Host:
        return not (is_reader_object(value) or value.name in WATCHED or HOLE in value.name)
    return value is not None and (is_primitive(value) or type(value) is Unknown)


def blur(values: Iterable[Value]) -> Value:
    """Merge all the data among these values into one unknown. Objects and functions are kept."""
    kept, data, marks = dict[Value, None](), [], 0
    for value in values:
        if _is_data(value):
            data.append(value)
            marks |= _marks_when_blurred(value)
        else:
            kept[value] = None
    if data:
        kept[Unknown(marks, _shared_start(data) + HOLE)] = None
    return Choice(tuple(kept)) if len(kept) > 1 else next(iter(kept), None)


def _shared_start(values: list[Value]) -> str:
    texts = [outline(value).partition(HOLE)[0] for value in values]
    first, last = min(texts), max(texts)
    return next((first[:index] for index, letter in enumerate(first) if letter != last[index]), first)


def stand_in(value: Value) -> Unknown:
    """Return an unknown that covers this value, and others of its kind."""
    marks = 0
    for option in options(value):
        marks |= _marks_when_blurred(option)
    return Unknown(marks) if marks else UNKNOWN


def _marks_when_blurred(value: Value) -> int:
    if type(value) is Host or (type(value) is Unknown and value.text == HOLE):
        return int(value.marks) & ~GROWS
    marks = unknown_from(value).marks
    if (
        marks & LOST
        and isinstance(value, str | Unknown)
        and not marks_of(value) & (LOST | DECODED)
        and _is_plain(outline(value))
    ):
        return marks & ~LOST | PICKED
    return marks


@lru_cache(maxsize=1024)
def _is_plain(text: str) -> bool:
    """Tell whether a text is mere words, of which no call's name could be put together."""
    if len(text) > 200 or not _PLAIN_WORDS.fullmatch(text):
        return False
    words = _LETTERS.findall(text)
    return not any(word in _ALL_KEY_NAMES or word.startswith(tuple(WATCHED)) for word in words)


def widen(old: Value, new: Value, *, may_grow: bool) -> Value:
    """Return what a variable may hold after any number of rounds, if one round took it from `old` to `new`."""
    if old is new or (type(old) is type(new) and old == new):
        return new
    if may_grow and all(isinstance(value, str | Unknown) for value in (old, new)):
        before, after = outline(old), outline(new)
        if after.startswith(before) and len(after) > len(before):
            return Unknown(marks_of(old) | marks_of(new) | GROWS, after + HOLE)
    return blur((*options(old), *options(new)))


def signature(value: Value) -> object:
    """Return what must stop changing before a loop has been followed far enough."""
    kind = type(value)
    if kind is Choice:
        return frozenset(map(signature, value.options))
    if kind is Closure:
        return Closure, value.node.id
    if kind is Unknown:
        return Unknown, value.marks
    if kind is Cells:
        return Cells, frozenset(value)
    return kind if kind in (Array, Bulk, Method, Bound) else (kind, repr(value) if kind is float else value)


def fits(key: str, name: str) -> bool:
    """Tell whether a key with holes may be this name."""
    first, *middle, last = key.split(HOLE)
    position = len(first)
    for piece in middle:
        if (position := name.find(piece, position)) < 0:
            return False
        position += len(piece)
    return name.startswith(first) and name.endswith(last) and position + len(last) <= len(name)


def key_names(key: str) -> list[str]:
    """Return the names that matter which a key with holes may be."""
    return [name for name in _KEY_NAMES if fits(key, name)]
