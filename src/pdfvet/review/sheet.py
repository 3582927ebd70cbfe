"""The queue as a table to fill in, and the labels read back from one."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from pdfvet.errors import TableError
from pdfvet.render.safe import defang_within, spreadsheet_cell
from pdfvet.review.records import Given, Group, Label
from pdfvet.tables import cells
from pdfvet.tables.layouts import LABEL_COLUMNS
from pdfvet.tables.sheets import Block, Sheet, read_sheets

_HASH_COLUMNS = ("sha256", "hash")
_WHOLE_NUMBER = re.compile(r"(\d{1,18}|\d{1,3}(?:[.,'\s]\d{3}){1,5})(?:[.,]00?)?")


def write_queue(groups: Iterable[Group], output: IO[str]) -> None:
    """`malicious` and `evasive` hold only the user's labels, so that the scanner's guess never comes back as one."""
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["sha256", "malicious", "evasive", "group", "verdict", "why", "path", "reason", "label_revision"])
    for entry in (entry for group in groups for entry in group.entries):
        report = entry.report
        labels = (entry.label.malicious, entry.label.evasive) if entry.label else (None, None)
        texts = (report["verdict"], entry.why, report["path"], defang_within(report["reason"]))
        numbers = ("" if label is None else int(label) for label in labels)
        writer.writerow([entry.sha256, *numbers, entry.group, *map(spreadsheet_cell, texts), entry.revision])


def read_labels(source: Path | IO[bytes]) -> list[Given]:
    """Read hashes with their labels. Rows without a label are skipped; any other fault refuses the table.

    A row's `label_revision` tells which label its author saw. A row without one has seen none.
    """

    def is_header(keys: set[str]) -> bool:
        return not (keys.isdisjoint(_HASH_COLUMNS) or keys.isdisjoint(LABEL_COLUMNS["malicious"]))

    sheets = read_sheets(source, is_header, "the columns sha256 and malicious")
    return [given for sheet in sheets for block in sheet.blocks for given in _labels_in(sheet, block)]


def labels_in_upload(data: bytes, name: str) -> list[Given]:
    """Do as `read_labels`, for a table in memory."""
    stream = io.BytesIO(data)
    stream.name = name
    return read_labels(stream)


def _labels_in(sheet: Sheet, block: Block) -> Iterator[Given]:
    def column(*names: str) -> list[str]:
        position = sheet.find(*names)
        return [""] * len(block) if position is None else cells.texts(block.columns[position])

    answers = {name: column(name) for name in LABEL_COLUMNS["malicious"] if sheet.find(name) is not None}
    rows = zip(column(*_HASH_COLUMNS), column("evasive"), column("label_revision"), strict=True)
    for index, (digest, evasive_text, revision) in enumerate(rows):
        try:
            if index in block.ragged:
                raise ValueError(block.ragged[index])
            malicious = _agreed({name: texts[index] for name, texts in answers.items()})
            evasive = _label(evasive_text, "evasive")
            if malicious is None and evasive is not None:
                raise ValueError("has an evasive label, but none for malicious")
            if malicious is not None and not digest:
                raise ValueError("has a label, but no hash")
            if malicious is not None:
                yield Given(digest, Label(malicious, evasive), _revision(revision))
        except ValueError as error:
            raise TableError(f"{sheet.name}, row {block.numbers[index]}: {error}") from None


def _agreed(answers: dict[str, str]) -> bool | None:
    """Join the columns that can hold the label. Beside `malicious`, the others may mean something else."""
    said = {}
    for name, text in answers.items():
        try:
            if (label := _label(text, "malicious")) is not None:
                said[label] = name
        except ValueError:
            if name == "malicious" or "malicious" not in answers:
                raise
    if len(said) > 1:
        raise ValueError(f"the column '{said[True]}' says malicious, but '{said[False]}' says benign. Remove one")
    return next(iter(said), None)


def _label(text: str, kind: str) -> bool | None:
    try:
        value = cells.parse_label(text, kind)
    except ValueError as error:
        raise ValueError(f"'{text[:40]}' {error}") from None
    return None if math.isnan(value) else bool(value)


def _revision(text: str) -> int:
    """A spreadsheet may write 1200 as 1,200 or 1200.0. Anything else counts as empty, and so may report a conflict."""
    found = _WHOLE_NUMBER.fullmatch(text)
    return int(re.sub(r"\D", "", found[1])) if found else 0
