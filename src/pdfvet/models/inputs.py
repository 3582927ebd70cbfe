"""What each system's trees see of a row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from pdfvet.features import COLUMNS, PAPER_COLUMNS
from pdfvet.models.trees import Matrix

ESCAPED = ("OBS_JS", "OBS_Javascript", "OBS_OpenAction", "OBS_Acroform")
_AS_COUNTED = tuple(name for name in COLUMNS if name not in ESCAPED)


@dataclass(frozen=True)
class Inputs:
    """How a row becomes the inputs of trees."""

    required: tuple[str, ...]
    # Takes the columns by name and gives the inputs by name. It is written with arithmetic alone, so that it serves
    # one row of floats and whole columns of a matrix alike.
    derive: Callable[[dict[str, Any]], dict[str, Any]]
    further: tuple[str, ...] = ()  # a user's own columns: they follow COLUMNS in a row, and are used as they are
    derived: int | None = None  # how many of the derived inputs are used, if not all

    @property
    def names(self) -> list[str]:
        """The inputs' names, in order."""
        return [*islice(self.derive(dict.fromkeys(COLUMNS, 0.0)), self.derived), *self.further]

    def of_row(self, row: Sequence[float]) -> list[float]:
        """Return the inputs for one row."""
        derived = self.derive(dict(zip(COLUMNS, row, strict=False)))
        return [*islice(derived.values(), self.derived), *row[len(COLUMNS) :]]

    def of_matrix(self, rows: Matrix) -> Matrix:
        """Return the inputs for each row."""
        return np.column_stack(self.of_row(list(rows.T)))


PAPER_INPUTS = Inputs(PAPER_COLUMNS, lambda row: {name: row[name] for name in PAPER_COLUMNS})


def _hardened(row: dict[str, Any]) -> dict[str, Any]:
    # Some tables give whole kilobytes only, so a fraction would tell a row's source.
    size = row["pdfsize"] - row["pdfsize"] % 1
    pages, objects, streams, links = row["pages"], row["obj"], row["stream"], row["URI"]
    # Where escaped names were not counted, fmax takes them as none.
    escaped_js, escaped_javascript, escaped_actions, escaped_forms = np.fmax([row[name] for name in ESCAPED], 0)
    js, javascript = row["JS"] + escaped_js, row["Javascript"] + escaped_javascript
    actions = row["OpenAction"] + escaped_actions
    return {
        **{name: row[name] for name in _AS_COUNTED},
        "pdfsize": size,
        "JS": js,
        "Javascript": javascript,
        "OpenAction": actions,
        "Acroform": row["Acroform"] + escaped_forms,
        "escaped names": escaped_js + escaped_javascript + escaped_actions + escaped_forms,
        "JS less Javascript": js - javascript,
        "OpenAction less AA": actions - row["AA"],
        "obj less endobj": objects - row["endobj"],
        "stream less endstream": streams - row["endstream"],
        "xref less trailer": row["xref"] - row["trailer"],
        "startxref less xref": row["startxref"] - row["xref"],
        "obj less stream": objects - streams,
        "size per obj": size / (objects + 1),
        "size per stream": size / (streams + 1),
        "size per page": size / (pages + 1),
        "obj per page": objects / (pages + 1),
        "stream per page": streams / (pages + 1),
        "stream per obj": streams / (objects + 1),
        "JS per obj": js / (objects + 1),
        "URI per page": links / (pages + 1),
        "URI per obj": links / (objects + 1),
        # Add new inputs only here, at the end: earlier models use the ones above.
        "obj beyond pages": objects - 2 * pages - streams,
        "stream less pages": streams - pages,
        "stream less images": streams - row["images"],
        "startxref less trailer": row["startxref"] - row["trailer"],
        "startxref less Acroform": row["startxref"] - row["Acroform"],
        "endobj less endstream": row["endobj"] - row["endstream"],
        "OpenAction less JS": actions - js,
        "Javascript per JS": javascript / (js + 0.5),
        "size per image": size / (row["images"] + 1),
        "obj per ObjStm": objects / (row["ObjStm"] + 1),
    }


HARDENED_INPUTS = Inputs(("pdfsize", "obj", "stream", "JS", "Javascript"), _hardened)
