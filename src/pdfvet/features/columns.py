"""The columns of a row, declared once."""

import re

PAPER_COLUMNS = (
    "pdfsize",
    "pages",
    "title characters",
    "images",
    "obj",
    "endobj",
    "stream",
    "endstream",
    "xref",
    "trailer",
    "startxref",
    "ObjStm",
    "JS",
    "OBS_JS",
    "Javascript",
    "OBS_Javascript",
    "OpenAction",  # /OpenAction and /AA together
    "OBS_OpenAction",
    "Acroform",
    "OBS_Acroform",
)

# Further names that the public tables share. Each counts the whole name, escaped or not.
KEYWORD_COLUMNS = ("AA", "URI", "Launch", "EmbeddedFile", "XFA", "JBIG2Decode", "RichMedia", "Encrypt")

COLUMNS = PAPER_COLUMNS + KEYWORD_COLUMNS


def column_key(name: str) -> str:
    """A column's name without what people vary: letter case, spaces, `_` and `-`."""
    return re.sub(r"[\s_\-\ufeff]+", "", name).casefold()
