"""What folding learned about one script."""

from dataclasses import dataclass, field

from pdfvet.javascript.values import Host, Value

# The calls that run text as code, and which argument holds it.
RUNNERS = {
    "eval": 0,
    "Function": -1,
    "setTimeOut": 0,
    "setTimeout": 0,
    "setInterval": 0,
    "addScript": 1,
    "setAction": 1,
    "setPageAction": 2,
}
SCRIPT_KEYS = ("cExpr", "cScript", "cExec", "cEnable", "cMarked")  # named arguments that hold code
UNNAMED, UNNAMED_DECODED = "?", "??"  # stand for a member whose name could not be worked out
MANY_BLOCKS = 8


@dataclass(frozen=True, slots=True)
class HostCall:
    path: str  # ends with UNNAMED where the member's name could not be worked out
    arguments: tuple[Value, ...]
    evidence: str
    concealed: bool = False  # its name is not written out in the script
    dormant: bool = True  # it stands in a function that nothing is seen to call
    conditional: bool = True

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

    @property
    def has_unknowns(self) -> bool:
        unknown_call = any(UNNAMED in call.name or Host in map(type, call.arguments) for call in self.calls)
        return unknown_call or any(layer.source is None for layer in self.layers)

    def after(self, earlier: "Trace") -> "Trace":
        """Add what an earlier folding of the same script established, but not what it left open."""
        self.calls += [call for call in earlier.calls if UNNAMED not in call.name]
        self.layers += [layer for layer in earlier.layers if layer.source and layer not in self.layers]
        self.mentioned |= earlier.mentioned
        solved = {layer.evidence for layer in self.layers} | {call.evidence for call in self.calls}
        self.layers += [layer for layer in earlier.layers if layer.evidence not in solved]
        self.calls += [call for call in earlier.calls if call.evidence not in solved]
        if earlier.largest_block > self.largest_block:
            self.largest_block, self.block_evidence = earlier.largest_block, earlier.block_evidence
        self.binary_block |= earlier.binary_block
        self.blocks_kept = max(self.blocks_kept, earlier.blocks_kept)
        return self
