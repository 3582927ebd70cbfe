"""Bring a folder of format 1 up to date. It has no stamps, and does not say which reports belong to which input."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from pathlib import Path

from pdfvet.atomic import replace_file
from pdfvet.outcome import identify
from pdfvet.results.parts import Part, Row, key_of
from pdfvet.settings import MIB, Limits, Settings

_SETTINGS = (
    *("system", "model", "model_only", "passwords", "ignore", "rules"),
    *("allow_hashes", "block_hashes", "allow_domains", "block_domains"),
)
_LIMITS = {
    **{"file_bytes": 256 * MIB, "decoded_bytes": 256 * MIB, "objects": 1_000_000, "nesting": 8, "depth": 150},
    **{"script_bytes": 2 * MIB, "image_pixels": 150_000_000, "members": 10_000, "seconds": 8},
    "memory_bytes": 900 * MIB,
}
_HASH, _TIME, _UNKNOWN = "sha256:", "before:", "unknown"


def fingerprints(settings: Settings, rule_files: bytes) -> Iterator[str]:
    """Yield what format 1 could have recorded for these settings. A limit may have stood at its default of then."""
    values = {name: getattr(settings, name) for name in _SETTINGS} | dict.fromkeys(("passwords", "model", "rules"))
    now, defaults = asdict(settings.limits), asdict(Limits())
    choices = [{now[name], then} if now[name] == defaults[name] else {now[name]} for name, then in _LIMITS.items()]
    for limits in product(*choices):
        text = repr({**values, "limits": dict(zip(_LIMITS, limits, strict=True))})
        yield hashlib.sha256(text.encode() + rule_files).hexdigest()[:16]


def add_stamps(part: Part) -> None:
    """Complete a part's list from its reports. Doing so twice does no harm."""
    listing, rows = part.listing(), part.rows()
    if "stamps" in listing:
        return
    keys, owned = set(listing["inputs"]), defaultdict[str | None, list[Row]](list)
    for row in rows:
        paths = (row["path"][: end.start()] for end in re.finditer(r"!|\Z", row["path"]))
        owned[next((key for key in map(key_of, list(paths)[::-1]) if key in keys), None)].append(row)
    # Relative paths were written in some folder that is not recorded. From another, no report can be placed.
    is_placed, written = None not in owned, part.path.stat().st_mtime_ns
    listing["stamps"] = [_stamp(key, owned[key], written) if is_placed else _UNKNOWN for key in listing["inputs"]]
    listing["reports"] = [len(owned[key]) if is_placed else 0 for key in listing["inputs"]]
    replace_file(part.listing_path, json.dumps(listing).encode())


def is_unchanged(path: str, stamp: str) -> bool:
    """Tell whether a file still fits a stamp that `add_stamps` made."""
    if "://" in path or stamp == _UNKNOWN:
        return stamp.startswith((_HASH, _TIME, _UNKNOWN))
    if stamp.startswith(_HASH):
        return identify(path)[0] == stamp.removeprefix(_HASH)
    is_there = stamp.startswith(_TIME) and Path(path).exists()
    return is_there and Path(path).stat().st_mtime_ns <= int(stamp.removeprefix(_TIME))


def _stamp(key: str, rows: list[Row], written: int) -> str:
    digest = next((row["sha256"] for row in rows if key_of(row["path"]) == key), None)
    return f"{_HASH}{digest}" if digest else f"{_TIME}{written}"
