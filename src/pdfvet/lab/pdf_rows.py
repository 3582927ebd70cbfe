"""Files and folders of PDFs to rows of features."""

import os
import stat
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pdfvet.errors import PdfvetError
from pdfvet.features import COLUMNS, extract
from pdfvet.jobs import ScanJob
from pdfvet.pdf import is_pdf
from pdfvet.report import Unread, Verdict
from pdfvet.settings import MIB, Limits, Settings
from pdfvet.unpack.extensions import called_pdf
from pdfvet.workers.sources import Unreadable, jobs_for, open_without_waiting

if TYPE_CHECKING:
    from pdfvet.pipeline import Pipeline
    from pdfvet.scanner import Scanner
    from pdfvet.tables import Table


class Measured(NamedTuple):
    """One PDF's row."""

    path: str
    row: tuple[float, ...]


class _Pdf(NamedTuple):
    path: str
    data: bytes


Result = Measured | Unreadable | None


def measure_pdfs(
    paths: Iterable[str | Path], settings: Settings | None = None, *, deep: bool = False
) -> Iterator[Result]:
    """Find PDFs as `scan` does, but open no container. `-` is standard input. A skipped file gives None.

    A row has COLUMNS. With `deep`, each file is scanned in a worker, and DEEP_COLUMNS follow.
    """
    settings = settings or Settings()
    found = _find(paths, settings.limits)
    if deep:
        return _scan_all(found, settings)
    return (Measured(pdf.path, extract(pdf.data)) if isinstance(pdf, _Pdf) else pdf for pdf in found)


def _find(paths: Iterable[str | Path], limits: Limits) -> Iterator[_Pdf | Unreadable | None]:
    for path in paths:
        for job in jobs_for(sys.stdin.buffer if path == "-" else path, limits):
            if not isinstance(job, ScanJob):
                yield job if isinstance(job, Unreadable) else None
                continue
            try:
                yield _read(job, limits)
            except OSError as error:
                yield Unreadable.of(job.name, error)


def _read(job: ScanJob, limits: Limits) -> _Pdf | Unreadable | None:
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
    return _Pdf(job.name, data) if pdf else Unreadable(job.name, Unread.NOT_PDF, "It is not a PDF.")


def _scan_all(found: Iterable[_Pdf | Unreadable | None], settings: Settings) -> Iterator[Result]:
    from pdfvet.scanner import Scanner

    pending: deque[Future[Result]] = deque()
    with Scanner(settings) as scanner, ThreadPoolExecutor(scanner.jobs) as threads:
        for pdf in found:
            pending.append(threads.submit(_scan, scanner, pdf))
            if len(pending) > 2 * scanner.jobs:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)


def _scan(scanner: "Scanner", pdf: _Pdf | Unreadable | None) -> Result:
    if not isinstance(pdf, _Pdf):
        return pdf
    try:
        return Measured(pdf.path, scanner.call(_deep_row, pdf.data, scanner.settings))
    except PdfvetError as error:
        return Unreadable(pdf.path, Unread.DAMAGED, str(error))


def _deep_row(data: bytes, settings: Settings) -> tuple[float, ...]:
    """Run in a worker. Zeros for what could not be read would pass for a harmless file's."""
    report = _pipeline(settings).scan(data, "")
    if report.verdict is Verdict.UNSCANNABLE or not report.deep:
        raise PdfvetError(report.reason if report.kind == "pdf" else "It is a container, and not a PDF.")
    return report.features + report.deep


@cache
def _pipeline(settings: Settings) -> "Pipeline":
    from pdfvet.pipeline import Pipeline

    return Pipeline(settings, deep=True)


def pdf_table(paths: Iterable[str | Path], further: Sequence[str] = ()) -> "Table":
    """An unlabelled table with these deep columns, whose notes name the files that could not be read."""
    import numpy as np

    from pdfvet.pipeline.deep import deep_positions
    from pdfvet.tables import Table

    paths, positions = list(paths), deep_positions(further)
    results = list(measure_pdfs(paths, deep=bool(further)))
    rows = [result.row for result in results if isinstance(result, Measured)]
    notes = [f"Left out {result.name}: {result.reason}" for result in results if isinstance(result, Unreadable)]
    if not rows:
        raise PdfvetError("\n".join([f"found no PDF in {', '.join(map(str, paths))}", *notes[:5]]))
    counts, deep = np.hsplit(np.array(rows, float), [len(COLUMNS)])
    columns = {name: deep[:, at] for name, at in zip(further, positions, strict=True)}
    return Table(counts, layout="PDF files", notes=tuple(notes), further=columns)
