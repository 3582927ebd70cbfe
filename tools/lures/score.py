"""Measure the whole scan on what the model has not seen: a batch printed as PDFs, and real files."""

import html
import io
import re
import shutil
from collections.abc import Iterator, Sequence
from email.message import EmailMessage
from pathlib import Path
from typing import Any

import pikepdf
import pypdfium2
import segno

from pdfvet import Settings
from pdfvet.lab.inert import pages
from pdfvet.pipeline import Pipeline
from tools.lures import card, corpus, real

_STYLE = "body { font: 11pt/1.45 sans-serif; margin: 2cm } p { margin: 0 0 .6em } img { display: block; width: 3.5cm }"
_MARKUP = re.compile(f"{corpus.LINK.pattern}|{corpus.CODE.pattern}")
_EVERY_PICTURE = 5  # of so many documents, one is a picture


def score_batch(batch: str, folder: Path = corpus.FOLDER) -> str:
    """Print each document in Chromium, scan it, and return the table."""
    documents, pipeline, outcomes = list(corpus.read(batch, folder)), Pipeline(Settings()), []
    for number, (document, data) in enumerate(zip(documents, _printed(documents), strict=True)):
        is_picture = number % _EVERY_PICTURE == 0
        data = _as_picture(data) if is_picture else data
        verdict = pipeline.scan(_mailed(data, document.recipients) if document.recipients else data, "a").verdict
        rows = ("All", "as a picture" if is_picture else "as text", _carrier(document), document.language)
        outcomes.append(
            card.Outcome(rows, document.is_lure, verdict.flagged if document.is_lure else verdict != "clean")
        )
    languages = sorted({document.language for document in documents})
    return card.table(outcomes, ["All", "as text", "as a picture", "link", "code", "address or phone", *languages])


def score_real(folders: Sequence[Path]) -> Iterator[str]:
    """Yield a line for each file that is taken for a lure, and then the rate."""
    pipeline = Pipeline(Settings())
    reports = [pipeline.scan(path.read_bytes(), str(path)) for folder in folders for path in real.paths(folder)]
    flagged = [report for report in reports if any(found.id.startswith("lure.") for found in report.findings)]
    yield from (f"{report.path}: {report.reason}" for report in flagged)
    offering = sum(report.scores.lure is not None for report in reports)
    yield f"{len(flagged)} of {len(reports)} files are flagged as lures. {offering} offer a way to act."


def _carrier(document: corpus.Document) -> str:
    return "code" if "QR(" in document.body else "link" if corpus.LINK.search(document.body) else "address or phone"


def _printed(documents: Sequence[corpus.Document]) -> Iterator[bytes]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        for document in documents:
            page.set_content(f'<html lang="{document.language}"><style>{_STYLE}</style>{_as_html(document.body)}')
            yield page.pdf(format="A4")


def _as_html(body: str) -> str:
    parts, end = ["<p>"], 0
    for match in _MARKUP.finditer(body):
        label, target, content = match.groups()
        parts.append(html.escape(body[end : match.start()]).replace("\n", "<p>"))
        if content is not None:
            parts.append(f'<img src="{segno.make_qr(content).png_data_uri(scale=6)}">')
        else:
            shown = html.escape(label) or '<span style="display: block; height: 3cm; background: #ccd"></span>'
            parts.append(f'<a href="{html.escape(target)}">{shown}</a>')
        end = match.end()
    return "".join(parts) + html.escape(body[end:]).replace("\n", "<p>")


def _as_picture(data: bytes) -> bytes:
    """Replace each page's content by a picture of it. Its links stay."""
    shown: Any = pypdfium2.PdfDocument(data)
    with pikepdf.open(io.BytesIO(data)) as pdf:
        for page, original in zip(pdf.pages, shown, strict=True):
            page.Contents, page.Resources = pdf.make_stream(b""), pikepdf.Dictionary()
            picture = original.render(2).to_pil().convert("RGB")
            pages.draw_picture(pdf, page, picture, (0, 0, *original.get_size()), jpeg=True)
        return pages.save(pdf)


def _mailed(data: bytes, recipients: Sequence[str]) -> bytes:
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "sender@example.org", ", ".join(recipients), "Document"
    mail.add_attachment(data, "application", "pdf", filename="document.pdf")
    return mail.as_bytes()
