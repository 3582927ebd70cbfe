"""The queue as a table to fill in, and the labels read back from one."""

import csv
import io
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from pdfvet.errors import TableError
from pdfvet.render.safe import spreadsheet_cell
from pdfvet.review.store import Group, Label
from pdfvet.tables import cells
from pdfvet.tables.layouts import LABEL_COLUMNS
from pdfvet.tables.sheets import Block, Sheet, read_sheets

_HASH_COLUMNS = ("sha256", "hash")


def write_queue(groups: Iterable[Group], output: IO[str]) -> None:
    """`malicious` and `evasive` hold only the user's labels, so that the scanner's guess never comes back as one."""
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["sha256", "malicious", "evasive", "group", "verdict", "why", "path", "reason"])
    for group in groups:
        for entry in group.entries:
            labels = (entry.label.malicious, entry.label.evasive) if entry.label else (None, None)
            texts = (entry.report["verdict"], entry.why, entry.report["path"], entry.report["reason"])
            numbers = ("" if label is None else int(label) for label in labels)
            writer.writerow([entry.sha256, *numbers, group.id, *map(spreadsheet_cell, texts)])


def read_labels(source: Path | IO[bytes]) -> list[tuple[str, Label]]:
    """Read hashes with their labels. Rows without a label are skipped; any other fault refuses the table."""

    def is_header(keys: set[str]) -> bool:
        return not (keys.isdisjoint(_HASH_COLUMNS) or keys.isdisjoint(LABEL_COLUMNS["malicious"]))

    sheets = read_sheets(source, is_header, "the columns sha256 and malicious")
    return [labelled for sheet in sheets for block in sheet.blocks for labelled in _labels_in(sheet, block)]


def labels_in_upload(data: bytes, name: str) -> list[tuple[str, Label]]:
    stream = io.BytesIO(data)
    stream.name = name
    return read_labels(stream)


def _labels_in(sheet: Sheet, block: Block) -> Iterator[tuple[str, Label]]:
    def column(*names: str) -> list[str]:
        position = sheet.find(*names)
        return [""] * len(block) if position is None else cells.texts(block.columns[position])

    rows = zip(column(*_HASH_COLUMNS), column(*LABEL_COLUMNS["malicious"]), column("evasive"), strict=True)
    for index, (digest, malicious_text, evasive_text) in enumerate(rows):
        try:
            if index in block.ragged:
                raise ValueError(block.ragged[index])
            malicious, evasive = _label(malicious_text, "malicious"), _label(evasive_text, "evasive")
            if malicious is None and evasive is not None:
                raise ValueError("has an evasive label, but none for malicious")
            if malicious is not None and not digest:
                raise ValueError("has a label, but no hash")
        except ValueError as error:
            raise TableError(f"{sheet.name}, row {block.numbers[index]}: {error}") from None
        if malicious is not None:
            yield digest, Label(malicious, evasive)


def _label(text: str, kind: str) -> bool | None:
    try:
        value = cells.parse_label(text, kind)
    except ValueError as error:
        raise ValueError(f"'{text[:40]}' {error}") from None
    return None if math.isnan(value) else bool(value)
