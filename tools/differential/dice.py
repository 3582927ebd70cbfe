"""Random choices that can be switched off one by one, which is how a failing variant is shrunk."""

from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b
from typing import TypeVar

Option = TypeVar("Option")
Quirk = tuple[str, int]  # a kind of quirk, and which of the places that could have it


class Dice:
    """The choices for one variant. Each depends only on the seed and its own name, so the others stay as they are."""

    def __init__(self, seed: int, without: frozenset[Quirk] = frozenset()) -> None:
        self.seed, self.without = seed, without
        self.used: dict[Quirk, object] = {}
        self._places = Counter[str]()
        self._is_on: dict[str, bool] = {}
        self._density = (0.03, 0.06, 0.1, 0.16)[self.roll("density") % 4]

    def roll(self, name: str) -> int:
        """Return the random number of this name."""
        return int.from_bytes(blake2b(f"{self.seed} {name}".encode(), digest_size=6).digest())

    def pick(self, name: str, options: Sequence[Option]) -> Option:
        """Choose among options that are all ordinary."""
        return options[self.roll(name) % len(options)]

    def quirk(self, kind: str, options: Sequence[Option], share: float = 1, weight: float = 1) -> Option | None:
        """Return one of the odd options, or None. A variant has few kinds, each at this share of its places."""
        if kind not in self._is_on:
            self._is_on[kind] = self.roll(kind) % 1000 < 1000 * self._density * weight
        if not self._is_on[kind]:
            return None
        self._places[kind] += 1
        place = (kind, self._places[kind])
        choice, chance = divmod(self.roll(str(place)), 1000)
        if chance >= 1000 * share or place in self.without:
            return None
        self.used[place] = option = options[choice % len(options)]
        return option
