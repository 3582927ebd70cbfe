"""Files to named columns of cells: CSV, zipped CSV and Parquet, as people save them. Knows no layout."""

import codecs
import csv
import io
import lzma
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from pdfvet.errors import TableError
from pdfvet.tables.cells import decimal_mark

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 1 << 18
_MAX_TITLE_ROWS = 200
_BLOCK_BYTES = 1 << 20  # also the longest row that is sure to be read
_PARQUET_ROWS = 1 << 14
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
_RIT_PASSWORD = b"pdfmal"  # published with RIT-PDFMal-2026
_NAME_NOISE = re.compile(r"[\s_\-\ufeff]+")
_TOTALS = r"(?i)^\s*(grand |sub)?(totals?|sum):?\s*$"
_DAMAGE = (
    pa.ArrowException,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    NotImplementedError,
    OSError,
    UnicodeDecodeError,
)

HeaderTest = Callable[[set[str]], bool]


def column_key(name: str) -> str:
    """A column's name without what people vary: letter case, spaces, `_` and `-`."""
    return _NAME_NOISE.sub("", name).casefold()


@dataclass(frozen=True)
class Block:
    """Consecutive rows of a sheet, less the empty ones."""

    cells: pa.RecordBatch
    numbers: NDArray[np.int64]  # as a spreadsheet would number the rows
    ragged: dict[int, str]  # index to cause, for rows that hold no record: totals, or the wrong number of cells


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
def _naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = "a row is over 1 MB long, or a quote is never closed" if "straddl" in str(error) else error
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
                    blocks = _csv_blocks(
                        stream if head[end:] else io.BytesIO(b"\n"), name, separator, len(header), number
                    )
                    sample = (cell for row in head[end:].splitlines()[:300] for cell in _split(row, separator))
                    return Sheet(name, header, blocks, decimal_mark(sample))
    raise TableError(f"{name}: found no header row with {expected}")


def _split(line: bytes, separator: str) -> list[str]:
    text = line[: csv.field_size_limit()].decode("utf-8-sig", "replace").rstrip("\r\n")
    return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]


def _parquet_sheet(stream: IO[bytes], name: str) -> Sheet:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(stream, buffer_size=_BLOCK_BYTES, pre_buffer=False)

    def blocks() -> Iterator[Block]:
        first = 1
        with _naming_damage(name):
            for cells in file.iter_batches(_PARQUET_ROWS, use_threads=False):
                yield Block(cells, np.arange(first, first + len(cells)), {})
                first += len(cells)
        if first == 1:
            yield Block(pa.RecordBatch.from_pylist([], file.schema_arrow), np.arange(0), {})

    return Sheet(name, file.schema_arrow.names, blocks())


def _csv_blocks(stream: IO[bytes], name: str, separator: str, width: int, header_row: int) -> Iterator[Block]:
    schema = pa.schema([(str(position), pa.string()) for position in range(width)])
    misfits: deque[tuple[int, str | None]] = deque()  # row number and cause; None for an empty row

    def note_misfit(row: pyarrow.csv.InvalidRow) -> str:
        cause = f"has {row.actual_columns} cells where the header has {width}"
        misfits.append((header_row + row.number, cause if row.text.strip(f'{separator} \t"\x1a') else None))
        return "skip"

    def batches() -> Iterable[pa.RecordBatch]:
        yield from pyarrow.csv.open_csv(
            codecs.EncodedFile(stream, "utf-8", errors="replace"),
            pyarrow.csv.ReadOptions(column_names=schema.names, block_size=_BLOCK_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=note_misfit
            ),
            pyarrow.csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True),
        )
        yield pa.RecordBatch.from_pylist([], schema)  # collects misfits at the very end

    first = header_row + 1
    with _naming_damage(name):
        for cells in batches():
            # The parser skips rows of the wrong length, and may be ahead of us. Put ours back in their places.
            causes: dict[int, str | None] = {}
            while misfits and misfits[0][0] <= first + len(cells) + len(causes):
                number, cause = misfits.popleft()
                causes[number - first] = cause
            if causes:
                gaps = np.zeros(len(cells) + len(causes), bool)
                gaps[list(causes)] = True
                cells = cells.take(pa.array(np.cumsum(~gaps) - 1, mask=gaps))
            ragged = {index: cause for index, cause in causes.items() if cause}
            for index in pc.indices_nonzero(pc.match_substring_regex(cells.column(0), _TOTALS)).to_pylist():
                ragged[index] = "is a row of totals: remove it"
            yield _without_empty_rows(Block(cells, np.arange(first, first + len(cells)), ragged))
            first += len(cells)


def _without_empty_rows(block: Block) -> Block:
    empty = np.ones(len(block.cells), bool)
    empty[list(block.ragged)] = False
    for column in block.cells.columns:
        empty &= pc.match_substring_regex(column, r"^\s*$").fill_null(True).to_numpy(zero_copy_only=False)
        if not empty.any():
            return block
    new_index = np.cumsum(~empty) - 1
    ragged = {int(new_index[index]): cause for index, cause in block.ragged.items()}
    return Block(block.cells.filter(~empty), block.numbers[~empty], ragged)
