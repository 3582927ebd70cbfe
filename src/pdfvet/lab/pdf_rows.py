"""Files and folders of PDFs to rows of features."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pdfvet.errors import PdfvetError
from pdfvet.features import extract
from pdfvet.jobs import ScanJob
from pdfvet.pdf import is_pdf
from pdfvet.report import Unread
from pdfvet.settings import MIB, Limits
from pdfvet.unpack.extensions import called_pdf
from pdfvet.workers.sources import Unreadable, jobs_for, open_without_waiting

if TYPE_CHECKING:
    from pdfvet.tables import Table


class Measured(NamedTuple):
    path: str
    row: tuple[float, ...]


def measure_pdfs(paths: Iterable[str | Path], limits: Limits | None = None) -> Iterator[Measured | Unreadable | None]:
    """Find PDFs as `scan` does, but open no container. `-` is standard input. A skipped file gives None."""
    limits = limits or Limits()
    for path in paths:
        for job in jobs_for(sys.stdin.buffer if path == "-" else path, limits):
            if not isinstance(job, ScanJob):
                yield job if isinstance(job, Unreadable) else None
                continue
            try:
                yield _measure(job, limits)
            except OSError as error:
                yield Unreadable.of(job.name, error)


def _measure(job: ScanJob, limits: Limits) -> Measured | Unreadable | None:
    if isinstance(job.source, bytes):
        data, size = job.source, len(job.source)
    else:
        with open(job.source, "rb", opener=open_without_waiting) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise OSError("it is not a regular file")
            size = status.st_size
            data = file.read(size if size <= limits.file_bytes else MIB)
    pdf = is_pdf(data)
    if not (pdf or job.named or called_pdf(job.name)):
        return None
    if size > limits.file_bytes:
        return Unreadable.too_large(job.name, limits, size)
    return Measured(job.name, extract(data)) if pdf else Unreadable(job.name, Unread.NOT_PDF, "It is not a PDF.")


def pdf_table(paths: Iterable[str | Path]) -> "Table":
    """An unlabelled table, whose notes name the files that could not be read."""
    import numpy as np

    from pdfvet.tables import Table

    paths = list(paths)
    results = list(measure_pdfs(paths))
    rows = [result.row for result in results if isinstance(result, Measured)]
    notes = [f"Left out {result.name}: {result.reason}" for result in results if isinstance(result, Unreadable)]
    if not rows:
        raise PdfvetError("\n".join([f"found no PDF in {', '.join(map(str, paths))}", *notes[:5]]))
    return Table(np.array(rows, float), layout="PDF files", notes=tuple(notes))
