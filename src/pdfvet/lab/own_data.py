"""A user's labelled tables and folders of PDFs, as examples."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pdfvet.features import COLUMNS
from pdfvet.lab.examples import Examples, Say
from pdfvet.lab.metrics import auc
from pdfvet.lab.pdf_rows import pdf_table
from pdfvet.tables import Table, read_labelled, tables_at
from pdfvet.tables.reader import Further


@dataclass(frozen=True)
class OwnData:
    """The paths that a command was given."""

    tables: Sequence[Path] = ()
    benign: Sequence[Path] = ()
    malicious: Sequence[Path] = ()
    evasive: Sequence[Path] = ()  # malicious files that try to evade

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def read(
        self, source: str, required: Collection[str], say: Say, further: Further = ()
    ) -> tuple[Examples, list[dict[str, Any]]]:
        """Return the usable rows, and a record of each input. What was left out, and why, goes to `say`."""
        parts, provenance = [Examples.none()], []

        def add(path: Path, table: Table, malicious: Any, evasive: Any) -> None:
            rows = np.column_stack([table.rows, *table.further.values()])
            parts.append(replace(Examples.of(source, rows, malicious, evasive), further=tuple(table.further)))
            say(f"{path}: {len(table):,} rows ({table.layout}), {parts[-1].malicious.sum():,} malicious")
            for remark in table.remarks():
                say(remark)
            # A folder or a pipe has no bytes of its own to hash.
            content = path.read_bytes() if path.is_file() else table.rows.tobytes()
            digest = hashlib.sha256(content).hexdigest()
            provenance.append({"name": path.name, "rows": len(table), "sha256": {path.name: digest}})

        for path in tables_at(self.tables):
            table = read_labelled(path, required=required, further=further)
            add(path, table, table.malicious, table.evasive)
        # Naming the evasive files says that the others are not.
        plain = 0 if self.evasive else None
        if further == "all":  # PDFs get the tables' columns, or their lack would tell the rows apart
            further = Examples.join(parts).further
        for paths, malicious, evasive in ((self.benign, 0, plain), (self.malicious, 1, plain), (self.evasive, 1, 1)):
            for path in paths:
                add(path, pdf_table([path], further), malicious, evasive)
        return Examples.join(parts), provenance


def usable_further(own: Examples, say: Say) -> Examples:
    """Keep the further columns that vary, name them, and warn of any that gives the label away."""
    columns = dict(zip(own.further, own.rows[:, len(COLUMNS) :].T, strict=True))
    varying = tuple(name for name, values in columns.items() if len(np.unique(values)) > 1)
    if constant := [name for name in columns if name not in varying]:
        say(f"Not using further columns that are the same in every row: {', '.join(constant)}")
    if varying:
        say(f"Using further columns (--no-further-columns leaves them out): {', '.join(varying)}")
    for name in varying:
        if abs(auc(own.malicious, np.nan_to_num(columns[name], nan=-np.inf)) - 0.5) > 0.499:
            say(f"The column '{name}' alone gives the label away. Check that new files will have it too")
    return own.with_further(varying)
