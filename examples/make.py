"""Rebuild the example files: python examples/make.py"""

from pathlib import Path

from pdfvet.lab.inert import build

for name, behaviour in {"ticket.pdf": "ticket", "lure.pdf": "QR lure"}.items():
    Path(__file__).with_name(name).write_bytes(build(behaviour, seed=1))
