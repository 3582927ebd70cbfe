"""Rebuild and measure the lure model: `python -m tools.lures --help`."""
