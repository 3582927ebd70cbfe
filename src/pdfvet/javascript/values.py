"""The values that folding works with.

Known values are `str`, `float`, `bool`, `None` (undefined), `NULL`, `Array` and `Cells`. A value is never guessed:
where a script could hold one of several it is a `Choice`, and where folding can't tell it is `Unknown`.
"""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from pdfvet.javascript.behaviour import HOLE as HOLE

if TYPE_CHECKING:
    from tree_sitter import Node

Value = Any
MAX_LENGTH = 1 << 22  # a longer string or array is kept only as its length
PACKED_LENGTH = 24  # text this long can hold code
LOST_KEY = HOLE * 3  # ends a key whose holes stand for the script's own text
CLOCK = itertools.count()  # tells which objects were made before a branch began

# Marks say what went into an unknown value. Without any, it comes from the reader or the user.
DECODED = 1  # the output of a decoder
LOST = 2  # the script's own text or objects, in a way that folding did not follow
PICKED = 4  # one of the script's own plain words, none of which is part of a call's name
LARGE = 8  # a number too large for a field's width
GROWS = 16  # a loop adds to it
UNREAD = 32  # a field or a note that has not been looked up yet
TYPED = 64  # a field that holds nothing until the user fills it
ANSWER = 128  # the answer to a prompt
ABSENT = 256  # a member of an object that neither a script nor the reader defines
_WIDEST_FIELD = 255
_WIDE = re.compile(r"\d{3}")
_SCHEME = re.compile(r"^(?:https?://|mailto:)")
_SAYS_SOMETHING = re.compile(rf"[^\d\s.,+*/%$'\"{HOLE}-]|[\d,\s%]{{{PACKED_LENGTH}}}")


class Decoded(str):
    """Text that a script worked out from an encoded form, so that it can't be read in the source."""

    __slots__ = ()


class Null:
    """The type of JavaScript's null."""


NULL = Null()


class Cells(dict[str, Value]):
    """An object's properties, or a scope's variables."""

    __slots__ = ("born", "escaped", "wild")
    __hash__, __eq__, __ne__ = object.__hash__, object.__eq__, object.__ne__  # type: ignore[assignment]

    def __init__(self) -> None:
        self.born = next(CLOCK)
        self.escaped = False  # code that folding doesn't follow may change it
        self.wild: tuple[str, ...] = ()  # the keys that have holes


class Array(list[Value]):
    """An array. Once it is `vague`, any of its items may be at any index."""

    __slots__ = ("born", "named", "vague")
    __hash__, __eq__, __ne__ = object.__hash__, object.__eq__, object.__ne__  # type: ignore[assignment]

    def __init__(self, items: Iterable[Value] = (), *, vague: bool = False) -> None:
        super().__init__(items)
        self.born, self.vague, self.named = next(CLOCK), vague, Cells()


class Unknown(NamedTuple):
    """A value that only running the script would give."""

    marks: int = 0
    text: str = HOLE  # what is known of it as text


UNKNOWN, UNTRACKED, HIDDEN = Unknown(), Unknown(LOST), Unknown(DECODED | LOST)


class Choice(NamedTuple):
    """One of several values, none of which is a choice itself."""

    options: tuple[Value, ...]


class Host(NamedTuple):
    """Something that the reader provides, named by how the script reached it: `app.media.newPlayer`."""

    owner: str
    name: str
    field: str = ""  # the name of the field that it belongs to
    marks: int = 0

    @property
    def path(self) -> str:
        """Its name, after those of its owners."""
        return f"{self.owner}.{self.name}" if self.owner else self.name

    def child(self, name: str, marks: int = 0) -> "Host":
        """Return one of its members."""
        return Host(self.path[-80:], name, self.field, self.marks | marks)


GLOBAL = Host("", "")
UNIDENTIFIED = "?"  # the owner of a member of an unknown value


@dataclass(frozen=True, slots=True)
class Bulk:
    """A large block of repeated data."""

    length: float
    binary: bool = False


@dataclass(frozen=True, slots=True)
class Pattern:
    """A regular expression."""

    source: str
    flags: str


@dataclass(frozen=True, slots=True)
class Method:
    """A built-in method, with the value that it was read from."""

    name: str
    receiver: Value


@dataclass(frozen=True, slots=True)
class Bound:
    """What `bind` returns."""

    function: Value
    this: Value
    arguments: tuple[Value, ...]


@dataclass(slots=True, eq=False)
class Scope:
    """The variables that code can see."""

    variables: Cells
    parent: "Scope | None" = None
    this: Value = GLOBAL
    is_block: bool = False  # `var` passes over it
    subject: Value = None  # of a `with` statement

    def block(self) -> "Scope":
        """Return a scope for a block inside this one."""
        return Scope(Cells(), self, self.this, is_block=True)


@dataclass(slots=True, eq=False)
class Closure:
    """One of the script's own functions."""

    node: "Node"
    scope: Scope
    named: Cells = field(default_factory=Cells)


def options(value: Value) -> tuple[Value, ...]:
    """Return all that a value may be."""
    return value.options if type(value) is Choice else (value,)


def is_primitive(value: Value) -> bool:
    """Tell whether a value is known, and is no object."""
    return value is None or value is NULL or isinstance(value, str | float | bool)


def marks_of(value: Value) -> int:
    """Return the marks of a value as it stands."""
    kind = type(value)
    if kind is Unknown or kind is Host:
        return int(value.marks)
    if kind is Choice:
        marks = 0
        for option in value.options:
            marks |= marks_of(option)
        return marks
    return DECODED if kind is Decoded else 0


def is_decoded(value: Value) -> bool:
    """Tell whether a value, or one of an array's first items, came from a decoder."""
    return any(marks_of(item) & DECODED for item in (value[:64] if type(value) is Array else (value,)))


def unknown_from(*sources: Value) -> Unknown:
    """Return the result of work on these values that folding can't do."""
    marks = 0
    for source in sources:
        marks |= _marks_passed_on(source)
    return Unknown(marks & ~GROWS) if marks else UNKNOWN


def _marks_passed_on(value: Value, *, nested: bool = False) -> int:
    kind = type(value)
    if kind is str or kind is Decoded:
        return marks_of(value) | _marks_of_text(value)
    if kind is float:
        return LARGE if abs(value) > _WIDEST_FIELD else 0
    if kind is Host:
        return int(value.marks)
    if kind is Unknown:
        shown = 0 if value.text == HOLE else _marks_of_text(_SCHEME.sub("", value.text))
        return int(value.marks) | shown | (LOST if value.marks & PICKED else 0)
    if kind is Choice or (kind is Array and not nested):
        marks = 0
        for item in value.options if kind is Choice else value:
            marks |= _marks_passed_on(item, nested=nested or kind is Array)
        return marks
    return 0 if value is None or value is NULL or kind is bool else LOST


def _marks_of_text(text: str) -> int:
    return LOST if _SAYS_SOMETHING.search(text) else LARGE if _WIDE.search(text) else 0


def character_of(text: str, character: str) -> str:
    """Picking letters out of a short text, as forms do with names, hides nothing."""
    return Decoded(character) if len(text) >= PACKED_LENGTH or type(text) is Decoded else character


def is_binary(value: Value) -> bool:
    """Tell whether a value looks like raw bytes written as %uXXXX."""
    if type(value) is Bulk:
        return value.binary
    return type(value) is Decoded and len(value) > 0 and (value[0] > "\xff" or not value[:8].isprintable())
