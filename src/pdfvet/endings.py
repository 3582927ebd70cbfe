"""The last labels that a host's name can have."""

from functools import cache
from importlib.resources import files

_RESERVED = {"example", "test", "invalid"}


@cache
def host_endings() -> frozenset[str]:
    """Return the top-level domains of the public suffix list, and those reserved for examples."""
    listed = files("publicsuffixlist").joinpath("public_suffix_list.dat").read_text("utf-8")
    names = listed.partition("===END ICANN")[0].splitlines()
    return frozenset({name.rpartition(".")[2] for name in names if name and name[0] != "/"} | _RESERVED)
