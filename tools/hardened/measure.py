"""Measure the shipped rows of benign files: `python -m tools.hardened.measure FOLDER...`."""

from collections.abc import Iterator
from pathlib import Path

import typer

from pdfvet.features import COLUMNS, extract
from pdfvet.lab.hardened.corpus import BENIGN_ROWS, write_rows
from pdfvet.lab.pdf_rows import Measured, measure_pdfs
from pdfvet.limits import Budget, LimitError
from pdfvet.pdf.reader import read_documents
from pdfvet.settings import Limits


def measure(folders: list[Path], out: Path = BENIGN_ROWS) -> None:
    """Write numbers, and no names or text, for the PDFs in each folder. One folder is one collection."""
    rows = [(number, *row) for number, folder in enumerate(folders, 1) for row in _rows(folder)]
    write_rows(out, ["collection", "unmasked", *COLUMNS], rows)


def _rows(folder: Path) -> Iterator[tuple[float, ...]]:
    for path, row in sorted(found for found in measure_pdfs([folder]) if isinstance(found, Measured)):
        yield 0, *row
        # The scanner also scores a file with scripts unmasked, so the model must know how harmless ones look that way.
        try:
            documents = read_documents(Path(path).read_bytes(), (), Budget(Limits()))
            yield from ((1, *extract(document.unmasked())) for document in documents if document.parts.scripts)
        except LimitError:
            continue


if __name__ == "__main__":
    typer.run(measure)
