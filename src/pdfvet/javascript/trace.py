"""What folding learned about one script."""

from dataclasses import dataclass, field

from pdfvet.javascript.values import Value


@dataclass(frozen=True, slots=True)
class HostCall:
    path: str  # ends with "?" where the member's name could not be worked out
    arguments: tuple[Value, ...]
    evidence: str
    concealed: bool  # its name is not written out in the script
    dormant: bool  # it stands in a function that nothing is seen to call

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]


@dataclass(frozen=True, slots=True)
class Layer:
    """Text that the script hands over to be run."""

    source: str | None  # None where it could not be worked out
    decoded: bool
    evidence: str


@dataclass(slots=True)
class Trace:
    calls: list[HostCall] = field(default_factory=list)
    layers: list[Layer] = field(default_factory=list)
    mentioned: set[str] = field(default_factory=set)  # watched members that it takes hold of, called or not
    largest_block: float = 0  # of repeated data
    binary_block: bool = False
    blocks_kept: int = 0  # how many such blocks go into arrays
    block_evidence: str = ""
    unparsed: list[str] = field(default_factory=list)  # layers, the script included, that are not valid JavaScript
