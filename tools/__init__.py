"""Maintainers' tools, which are not in the wheel. Run one in a clone: `python -m tools.NAME`."""
