"""Files to named columns of cells: CSV, zipped CSV and Parquet, as people save them. Knows no layout."""

import csv
import io
import lzma
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
from numpy.typing import NDArray

from pdfvet.errors import TableError, require_extra
from pdfvet.features.columns import column_key
from pdfvet.tables.cells import Column, decimal_mark

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 1 << 18
_MAX_TITLE_ROWS = 200
_MAX_CELL_CHARACTERS = 1 << 20
_BLOCK_ROWS = 1 << 12
_END = "\0end\0"  # read after the last line: a quote that is never closed swallows it
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
_RIT_PASSWORD = b"pdfmal"  # published with RIT-PDFMal-2026
_TOTALS = re.compile(r"\s*(grand |sub)?(totals?|sum):?\s*", re.IGNORECASE)
_DAMAGE = (
    csv.Error,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    NotImplementedError,
    OSError,
    UnicodeDecodeError,
)

HeaderTest = Callable[[set[str]], bool]


@dataclass(frozen=True)
class Block:
    """Consecutive rows of a sheet, less the empty ones."""

    columns: Sequence[Column]
    numbers: NDArray[np.int64]  # as a spreadsheet would number the rows
    ragged: dict[int, str]  # index to cause, for rows that hold no record: totals, or the wrong number of cells

    def __len__(self) -> int:
        return len(self.numbers)


@dataclass(frozen=True)
class Sheet:
    """One table. `blocks` can be read once, before the next sheet is asked for."""

    name: str
    header: Sequence[str]
    blocks: Iterator[Block]
    decimal: str | None = "."  # None where the cells don't show which mark they use

    def find(self, *names: str) -> int | None:
        """The position of the first of these columns that the sheet has."""
        keys = [column_key(title) for title in self.header]
        for name in names:
            copies = keys.count(column_key(name))
            if copies > 1:
                raise TableError(f"{self.name}: {copies} columns are called '{name}'. Remove or rename all but one.")
            if copies:
                return keys.index(column_key(name))
        return None


def tables_at(paths: Iterable[Path]) -> Iterator[Path]:
    """The paths, each folder replaced by the tables directly in it."""
    for path in paths:
        if not path.is_dir():
            yield path
        elif found := sorted(file for file in path.iterdir() if file.suffix.lower() in (*_TABLE_SUFFIXES, ".zip")):
            yield from found
        else:
            raise TableError(f"the folder {path} holds no table")


def read_sheets(
    source: Path | IO[bytes], is_header: HeaderTest, expected: str, *, member: str | None = None
) -> Iterator[Sheet]:
    """Every table in a file or a named, seekable stream, or only a zip's `member`. The path `-` is standard input.

    The header is the first row whose `column_key`s satisfy `is_header`; `expected` describes it in errors.
    """
    name = str(source if isinstance(source, Path) else source.name)
    name = "standard input" if name == "-" else name
    with _seekable(source) if isinstance(source, Path) else nullcontext(source) as stream, _naming_damage(name):
        zipped = stream.read(2) == b"PK" and stream.read(2) in (b"\x03\x04", b"\x05\x06")
        if not zipped:
            yield _sheet(stream, name, is_header, expected)
            return
        with zipfile.ZipFile(stream) as archive:
            for entry in _tables_in(archive, name, member):
                try:
                    opened = archive.open(entry, pwd=_RIT_PASSWORD)
                except RuntimeError as error:
                    raise TableError(f"{name}: cannot open {entry.filename}. Unpack it first. ({error})") from None
                with opened:
                    yield _sheet(opened, f"{name}:{entry.filename}", is_header, expected)


@contextmanager
def _seekable(path: Path) -> Iterator[IO[bytes]]:
    try:
        stream = sys.stdin.buffer if str(path) == "-" else path.open("rb")
    except OSError as error:
        raise TableError(f"{path}: {error.strerror}") from None
    with stream:
        if stream.seekable():
            yield stream
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            yield copy


@contextmanager
def _naming_damage(name: str, *further: type[Exception]) -> Iterator[None]:
    damage = _DAMAGE + further
    try:
        yield
    except damage as error:
        cause = "a cell is over 1 MB long, or a quote is never closed" if "field limit" in str(error) else error
        raise TableError(f"{name} is damaged: {cause}") from None


def _tables_in(archive: zipfile.ZipFile, name: str, member: str | None) -> list[zipfile.ZipInfo]:
    def wanted(path: PurePosixPath) -> bool:
        if member is not None:
            return path.name == member
        return path.suffix.lower() in _TABLE_SUFFIXES and not path.name.startswith(".")

    entries = [entry for entry in archive.infolist() if wanted(PurePosixPath(entry.filename))]
    if entries:
        return entries
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise TableError(f"{name} is an office document. Save the sheet as CSV.")
    raise TableError(f"{name} holds no {member or 'CSV or Parquet file'}")


def _sheet(stream: IO[bytes], name: str, is_header: HeaderTest, expected: str) -> Sheet:
    stream.seek(0)
    head = stream.read(_HEAD_BYTES)
    if head.startswith(b"PAR1"):
        sheet = _parquet_sheet(stream, name)
        if is_header(set(map(column_key, sheet.header))):
            return sheet
    elif not head.strip():
        raise TableError(f"{name} is empty")
    elif head.startswith(b"SQLite format"):
        raise TableError(f"{name} is a database, not a table: give it as --db")
    elif b"\0" in head[:100] or head.startswith(b"%PDF"):
        raise TableError(f"{name} is no table: expected CSV in UTF-8 (not UTF-16), zipped CSV or Parquet")
    else:
        end = 0
        for number, line in enumerate(head.splitlines(keepends=True)[:_MAX_TITLE_ROWS], 1):
            end += len(line)
            for separator in _SEPARATORS:
                header = _split(line, separator)
                if is_header(set(map(column_key, header))):
                    stream.seek(end)
                    blocks = _csv_blocks(stream, name, separator, len(header), number)
                    sample = (cell for row in head[end:].splitlines()[:300] for cell in _split(row, separator))
                    return Sheet(name, header, blocks, decimal_mark(sample))
    raise TableError(f"{name}: found no header row with {expected}")


def _split(line: bytes, separator: str) -> list[str]:
    text = line[: csv.field_size_limit()].decode("utf-8-sig", "replace").rstrip("\r\n")
    return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]


def _parquet_sheet(stream: IO[bytes], name: str) -> Sheet:
    require_extra("parquet")
    import pyarrow as pa
    import pyarrow.parquet

    def column(cells: pa.Array) -> Column:
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            return np.asarray(cells.to_numpy(zero_copy_only=False), float)
        return [
            cell.decode(errors="replace") if isinstance(cell, bytes) else "" if cell is None else str(cell)
            for cell in cells.to_pylist()
        ]

    def blocks() -> Iterator[Block]:
        first = 1
        with _naming_damage(name, pa.ArrowException):
            for cells in file.iter_batches(_BLOCK_ROWS, use_threads=False):
                yield Block(list(map(column, cells.columns)), np.arange(first, first + len(cells)), {})
                first += len(cells)
        if first == 1:
            yield Block([()] * len(header), np.arange(0), {})

    with _naming_damage(name, pa.ArrowException):
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        header = file.schema_arrow.names
    return Sheet(name, header, blocks())


def _csv_blocks(stream: IO[bytes], name: str, separator: str, width: int, header_row: int) -> Iterator[Block]:
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
    text = io.TextIOWrapper(stream, "utf-8", "replace", newline="")
    records, first = csv.reader(chain(text, [_END]), delimiter=separator), header_row + 1
    try:
        with _naming_damage(name):
            while rows := list(islice(records, _BLOCK_ROWS)):
                if rows[-1] == [_END]:
                    rows.pop()
                elif rows[-1] and rows[-1][-1].endswith(_END):
                    raise csv.Error(f"a quote in row {first + len(rows) - 1} is never closed")
                yield _csv_block(rows, width, first)
                first += len(rows)
    finally:
        if not text.closed:
            text.detach()  # the stream is the caller's to close


def _csv_block(rows: list[list[str]], width: int, first: int) -> Block:
    kept: list[list[str]] = []
    numbers, ragged = [], {}
    for number, row in enumerate(rows, first):
        if not any(cell.strip(" \t\r\n\x1a") for cell in row):
            continue
        if len(row) != width:
            ragged[len(kept)] = f"has {len(row)} cells where the header has {width}"
        elif _TOTALS.fullmatch(row[0]):
            ragged[len(kept)] = "is a row of totals: remove it"
        kept.append(row if len(row) == width else [""] * width)
        numbers.append(number)
    return Block(list(zip(*kept, strict=True)) or [()] * width, np.array(numbers, np.int64), ragged)
