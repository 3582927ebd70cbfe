"""What a script would do, as a plain record."""

from dataclasses import dataclass

HOLE = "\ua66e"  # stands for the unknown parts of a text. It is a letter, so code with holes still parses.


@dataclass(frozen=True, slots=True)
class Possibility:
    """One thing that an argument may be."""

    value: str | float | bool | None  # a text has a HOLE for each part that only running the script would give
    untraced: bool = False  # a hole is filled by the script's own text, in a way that could not be followed
    decoded: bool = False
    large: bool = False  # a hole may be filled by a large number
    answer: bool = False  # a hole is filled by the user's answer to a prompt
    bulk: bool = False  # it is a large block of repeated data

    @property
    def is_known(self) -> bool:
        """Tell whether it has no hole."""
        return not (isinstance(self.value, str) and HOLE in self.value)


Argument = tuple[Possibility, ...]
UNDEFINED: Argument = (Possibility(None),)


@dataclass(frozen=True, slots=True)
class Circumstances:
    """When a piece of code would run, if its script does."""

    dormant: bool = False  # never, as far as can be seen: it stands in a function that nothing calls
    conditional: bool = False
    clicked: bool = False  # the script hands it to a button or a menu


@dataclass(frozen=True, slots=True)
class Call:
    """A call of the reader."""

    path: str  # such as "app.launchURL"
    name: Possibility  # the last part of the path
    arguments: tuple[Argument, ...]
    named: tuple[tuple[str, Argument], ...] | None  # if they are given in an object. Under "" is what any other may be.
    evidence: str
    when: Circumstances
    concealed: bool = False  # its name is not written out in the script

    def argument(self, position: int, key: str) -> Argument:
        """Return an argument. Acrobat's calls take theirs in order, or by name in one object."""
        if self.named is not None:
            named = dict(self.named)
            return named.get(key) or named.get("", UNDEFINED)
        listed = self.arguments[position] if position < len(self.arguments) else UNDEFINED
        # A first argument that wasn't followed may be an object with all the others in it.
        whole = (
            (first for first in self.arguments[0] if first.untraced and first.value == HOLE)
            if position and self.arguments
            else ()
        )
        return (*listed, *whole)

    @property
    def given(self) -> Argument:
        """All that any of its arguments may be."""
        arguments = (*self.arguments, *(argument for _, argument in self.named or ()))
        return tuple(possibility for argument in arguments for possibility in argument)


@dataclass(frozen=True, slots=True)
class Layer:
    """Text that the script hands over to be run."""

    source: str | None  # None where it could not be worked out
    evidence: str
    decoded: bool = False
    untraced: bool = False
    dormant: bool = False


@dataclass(frozen=True, slots=True)
class Blocks:
    """The large blocks of repeated data that a script builds."""

    largest: float = 0
    binary: bool = False
    many_kept: bool = False
    evidence: str = ""


@dataclass(frozen=True, slots=True)
class Behaviour:
    """All that a script may do, on any path through it."""

    calls: tuple[Call, ...] = ()  # those that matter
    layers: tuple[Layer, ...] = ()
    reads: tuple[tuple[str, Circumstances], ...] = ()  # the private things that it looks at, such as "path"
    blocks: Blocks = Blocks()
    unparsed: tuple[str, ...] = ()  # layers, the script included, that are not valid JavaScript
