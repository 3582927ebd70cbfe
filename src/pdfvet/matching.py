"""Many byte patterns in one linear pass."""

import threading
from collections.abc import Mapping
from functools import cached_property

import hyperscan

Ends = dict[str, list[int]]


class PatternSet:
    """Named patterns, compiled at first use."""

    def __init__(self, patterns: Mapping[str, bytes]) -> None:
        self._names = tuple(patterns)
        self._expressions = list(patterns.values())
        self._lock = threading.Lock()  # a database has one scratch space

    @cached_property
    def _database(self) -> hyperscan.Database:
        database = hyperscan.Database()
        database.compile(expressions=self._expressions, ids=list(range(len(self._names))))
        return database

    def ends(self, data: bytes) -> Ends:
        """Return, for each pattern, the offsets at which a match ends. They ascend, and matches may overlap."""
        found: list[list[int]] = [[] for _ in self._names]
        with self._lock:
            self._database.scan(data, lambda index, _start, end, _flags, _context: found[index].append(end))
        return dict(zip(self._names, found, strict=True))
