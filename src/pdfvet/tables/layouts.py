"""The published tables' columns, and how each becomes one of ours."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from pdfvet.features.columns import COLUMNS, KEYWORD_COLUMNS, column_key
from pdfvet.tables.cells import parse_number

LABEL_COLUMNS = {"malicious": ("class", "label", "malicious"), "evasive": ("evasive",)}

_STRUCTURE = ("obj", "endobj", "stream", "endstream", "xref", "trailer", "startxref")
_ESCAPED = ("OBS_JS", "OBS_Javascript", "OBS_OpenAction", "OBS_Acroform")
_PDFID_COUNT = re.compile(r"(\d+)\((\d+)\)")


@dataclass(frozen=True)
class Layout:
    """One published form of table."""

    name: str
    sources: Mapping[str, tuple[str, ...]]  # our column is the sum of these columns of theirs
    other_columns: tuple[str, ...] = ()  # unused, but they tell similar layouts apart
    unused: str = ""  # a pattern for the keys of its remaining columns, which are not a user's own
    units_per_kb: int = 1
    pdfid_cells: bool = False
    uncounted: tuple[str, ...] = ()  # unknown; taken as 0, with a note, for a model that needs them

    def matches(self, keys: set[str]) -> int:
        """How many of these column keys are the layout's."""
        names = {name for source in self.sources.values() for name in source}.union(self.other_columns)
        return len(keys.intersection(map(column_key, names)))

    def has(self, key: str) -> bool:
        """Whether a column is one that the layout is published with."""
        return bool(self.matches({key}) or re.fullmatch(self.unused, key))


def _same(*columns: str) -> dict[str, tuple[str, ...]]:
    return {column: (column,) for column in columns}


PAPER = Layout("paper", _same(*COLUMNS))
PDFRATE = Layout(
    "PDFrate",
    {
        "pdfsize": ("size",),
        "pages": ("count_page",),
        "title characters": ("title_len",),
        "images": ("count_image_total",),
        **{name: (f"count_{name.lower()}",) for name in (*_STRUCTURE, "ObjStm", "JS", "Javascript", "Acroform")},
        **{f"OBS_{name}": (f"count_{name.lower()}_obs",) for name in ("JS", "Javascript", "Acroform")},
        "OpenAction": ("count_action",),
        "OBS_OpenAction": ("count_action_obs",),
    },
    unused="version|(author|box|company|count|createdate|creator|delta|image|keywords|len|moddate|pdfid|pos|producer"
    "|ratio|subject|title).+",
    units_per_kb=1000,
)
EVASIVE_PDFMAL = Layout(
    "Evasive-PDFMal2022",
    {
        **_same("pdfsize", "title characters", "images", *_STRUCTURE, "ObjStm", "JS", "Javascript", "Acroform"),
        **_same(*(name for name in KEYWORD_COLUMNS if name != "URI")),
        **{f"OBS_{name}": (name,) for name in ("JS", "Javascript", "Acroform")},
        "pages": ("pageno",),
        "OpenAction": ("OpenAction", "AA"),
        "OBS_OpenAction": ("OpenAction", "AA"),
    },
    other_columns=("pages", "metadata size", "xref length", "isEncrypted", "embedded files", "text", "header"),
    unused="colors",
    pdfid_cells=True,
)
RIT_PDFMAL = Layout(
    "RIT-PDFMal-2026",
    {
        **_same("pdfsize", "images", *_STRUCTURE, "ObjStm", "JS", "Javascript", *KEYWORD_COLUMNS),
        "pages": ("page_command",),
        "title characters": ("title length",),
        "OpenAction": ("OpenAction", "AA"),
    },
    other_columns=("pages", "metadata size", "xref length", "isEncrypted", "embedded files", "pdf_ver", "Acroform"),
    unused="containstext|colors|(base)?encoding|procset|registry|resources|www|server|root|bitspercomponent",
    uncounted=(*_ESCAPED, "Acroform"),  # its Acroform column is 0 for every file, forms included
)
SUSJECT = Layout(
    "SUSject",
    {
        **{name: (f"/{name}",) for name in ("ObjStm", "JS", "Javascript", "Acroform", *KEYWORD_COLUMNS)},
        "pdfsize": ("size",),
        "pages": ("/Page",),
        "OpenAction": ("/OpenAction", "/AA"),
    },
    unused="source|ispdf|error|/colors.*|has(mz|pk)|(obj|stream|xref)diff",
    units_per_kb=1000,
)
LAYOUTS = (PAPER, PDFRATE, EVASIVE_PDFMAL, RIT_PDFMAL, SUSJECT)


def closest_layout(keys: set[str]) -> Layout:
    """The layout that has most of these column keys."""
    return max(LAYOUTS, key=lambda layout: layout.matches(keys))


def is_feature_header(keys: set[str]) -> bool:
    """Whether a row with these keys is the header of a feature table."""
    return closest_layout(keys).matches(keys) >= 3


def parse_pdfid_count(text: str, column: str, decimal: str | None) -> float:
    """pdfid's `3(1)` is 3 in all, 1 of them escaped, and -1 is a count that failed. Give the part for our column."""
    if text in ("-1", "-1.0"):
        return math.nan
    match = _PDFID_COUNT.fullmatch(text)
    total, escaped = (float(match[1]), float(match[2])) if match else (parse_number(text, decimal), 0.0)
    if escaped > total:
        raise ValueError("has more escaped names than names")
    if column in KEYWORD_COLUMNS or math.isnan(total):
        return total
    return escaped if column in _ESCAPED else total - escaped
