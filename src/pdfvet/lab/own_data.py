"""A user's labelled tables and folders of PDFs, as examples."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pdfvet.lab.examples import Examples, Say
from pdfvet.lab.pdf_rows import pdf_table
from pdfvet.tables import Table, read_labelled, tables_at


@dataclass(frozen=True)
class OwnData:
    tables: Sequence[Path] = ()
    benign: Sequence[Path] = ()
    malicious: Sequence[Path] = ()
    evasive: Sequence[Path] = ()  # malicious files that try to evade

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def read(self, source: str, required: Collection[str], say: Say) -> tuple[Examples, list[dict[str, Any]]]:
        """Return the usable rows, and a record of each input. What was left out, and why, goes to `say`."""
        parts, provenance = [Examples.none()], []

        def add(path: Path, table: Table, malicious: Any, evasive: Any) -> None:
            parts.append(Examples.of(source, table.rows, malicious, evasive))
            say(f"{path}: {len(table):,} rows ({table.layout}), {parts[-1].malicious.sum():,} malicious")
            for remark in table.remarks():
                say(remark)
            # A folder or a pipe has no bytes of its own to hash.
            content = path.read_bytes() if path.is_file() else table.rows.tobytes()
            digest = hashlib.sha256(content).hexdigest()
            provenance.append({"name": path.name, "rows": len(table), "sha256": {path.name: digest}})

        for path in tables_at(self.tables):
            table = read_labelled(path, required=required)
            add(path, table, table.malicious, table.evasive)
        # Naming the evasive files says that the others are not.
        plain = 0 if self.evasive else None
        for paths, malicious, evasive in ((self.benign, 0, plain), (self.malicious, 1, plain), (self.evasive, 1, 1)):
            for path in paths:
                add(path, pdf_table([path]), malicious, evasive)
        return Examples.join(parts), provenance
