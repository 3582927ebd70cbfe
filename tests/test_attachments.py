import gzip
import hashlib
import zipfile

import pytest
from container_helpers import zipped
from pdf_helpers import document, ids, scan

from pdfvet import Limits
from pdfvet.lab.inert import pages, wrap
from pdfvet.lab.inert.behaviours import PROGRAM
from pdfvet.lab.inert.raw import LAUNCH, on_open, raw_pdf, stream


def attached(name, data):
    return document(lambda pdf, _: pages.attach(pdf, name, data))


def office(members=None):
    return zipped({"[Content_Types].xml": "<Types/>", "word/document.xml": "<document/>"} | (members or {}))


def marked_as_locked(archive):
    at = archive.index(b"PK\x01\x02") + 8
    return archive[:at] + b"\1" + archive[at + 1 :]


TEMPLATE = '<Relationship Type="x/attachedTemplate" Target="https://example.net/a.dotm" TargetMode="External"/>'
WORD_ARCHIVE = b"MIME-Version: 1.0\nContent-Type: multipart/related; boundary=b\n\n--b\n"
WORD_ARCHIVE += b"Content-Transfer-Encoding: base64\n\nQWN0aXZl\nTWltZQAA\n--b--\n"


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        ("photo.jpg", PROGRAM, "program"),
        ("tool", b"\x7fELF" + bytes(60), "program"),
        ("a.EXE ", b"filler", "program"),
        ("a.zip", zipped({"b.zip": zipped({"c.txt": PROGRAM})}), "program"),
        ("a.txt.gz", gzip.compress(PROGRAM), "program"),
        ("a.docx", office({"word/embeddings/b.bin": PROGRAM}), "program"),
        ("a.js", b"filler", "script"),
        ("a.txt", b"@echo off\r\nrem filler", "script"),
        ("a.txt", b"#!/usr/bin/env bash\n", "script"),
        ("a.dat", 'Set s = CreateObject("WScript.Shell")'.encode("utf-16"), "script"),
        ("a.pdf", b"L\0\0\0\x01\x14\x02\0" + bytes(68), "shortcut"),
        ("a", b"[InternetShortcut]\nURL=https://example.com/", "shortcut"),
        ("a.bin", bytes(0x8001) + b"CD001", "disk-image"),
        ("a.docx", office({"word/vbaProject.bin": "filler"}), "macro"),
        ("a.xlsm", b"filler", "macro"),
        ("a.doc", WORD_ARCHIVE, "macro"),
        ("a.doc", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504) + "_VBA_PROJECT".encode("utf-16-le"), "macro"),
        ("a.docx", office({"word/_rels/settings.xml.rels": TEMPLATE}), "active-document"),
        ("a.rtf", rb"{\rtf1{\object\objupdate}}", "active-document"),
        ("a.html", b"<html><input type=password>", "active-document"),
        ("a.htm", b"Hello <script>location.href = 'https://example.net/'</script>", "active-document"),
        ("a.zip", marked_as_locked(zipped({"b.txt": "filler" * 9})), "closed-archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_harmful_attachments(name, data, kind):
    report = scan(attached(name, data))
    assert f"attachment.{kind}" in ids(report)
    assert report.verdict.flagged


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("factur-x.xml", b"<?xml version='1.0'?><invoice>eval(1)</invoice>"),
        ("content_credential.c2pa", b"\0\0\0\x20jumb\0\0\0\x18jumdc2pa"),
        ("data.csv", b"MZ,MY\n1,2\n"),
        ("notes.txt", b"From: the board\nTo: all\n\nHello"),
        ("formula.html", b"<html><math/></html>"),
        ("report.docx", office()),
        ("tables.zip", zipped({"a.csv": "1,2", "b.pdf": raw_pdf()}, zipfile.ZIP_STORED)),
        ("annex.pdf", raw_pdf()),
        ("empty", b""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ordinary_attachments(name, data):
    report = scan(attached(name, data))
    assert (report.verdict, report.evasive) == ("clean", False)
    listed = report.indicators.attachments[0]
    assert (listed.name, listed.sha256, listed.size) == (name, hashlib.sha256(data).hexdigest(), len(data))


@pytest.mark.parametrize(
    "data",
    [
        raw_pdf(stream(PROGRAM), page=b"/Annots [<< /Subtype /FileAttachment /FS << /EF << /F 4 0 R >> >> >>]"),
        raw_pdf(stream(PROGRAM), page=b"/AF [<< /EF << /Unix 4 0 R >> >>]"),
        raw_pdf(stream(PROGRAM), b"<< /RF << /F [(a) 4 0 R] >> >>"),
        raw_pdf(stream(PROGRAM, b"/Type /EmbeddedFile")),
        raw_pdf(stream(b"x"), b"<< /UF (a.txt) /F (a.exe) /EF << /F 4 0 R >> >>"),
    ],
)
def test_attachments_are_found_wherever_they_hang(data):
    assert "attachment.program" in ids(scan(data))


def test_pdfs_are_examined_in_turn():
    report = scan(attached("a.zip", zipped({"b.bin": attached("c.txt", b"junk" + on_open(LAUNCH))})))
    assert (report.verdict, report.evasive) == ("malicious", True)
    assert report.findings[0].where.attachment == "a.zip!b.bin!c.txt"
    assert report.reason.startswith("In the attachment a.zip!b.bin!c.txt: ")


def test_nesting_limit():
    data = wrap(on_open(LAUNCH), *["nesting"] * 3)
    assert scan(data, limits=Limits(nesting=3)).verdict == "malicious"
    assert ids(scan(data, limits=Limits(nesting=2))) == {"unread.limit", "attachment.present"}


def test_a_damaged_archive_is_not_clean():
    assert scan(attached("a.zip", zipped({"a.txt": "filler" * 99})[:50])).verdict == "unscannable"


@pytest.mark.parametrize(
    ("data", "finding"),
    [
        (raw_pdf() + WORD_ARCHIVE, "polyglot.office"),
        (
            raw_pdf().partition(b"xref")[0] + WORD_ARCHIVE.lower().replace(b"qwn0axzl", b"<w:WordDocument>"),
            "polyglot.office",
        ),
        (raw_pdf(stream(WORD_ARCHIVE)), "polyglot.office"),
        (WORD_ARCHIVE + raw_pdf(), "polyglot.office"),
        (raw_pdf() + zipped({"a.txt": "filler"}), "polyglot.zip"),
        (raw_pdf(stream(zipped({"A.class": "filler"}))), "attachment.program"),
        (PROGRAM + raw_pdf(), "polyglot.other"),
        (raw_pdf() + PROGRAM, "polyglot.other"),
        (raw_pdf() + b"<HTA:APPLICATION/>", "polyglot.other"),
        (b"<html><script>filler</script><!--" + raw_pdf(), "polyglot.other"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_polyglots(data, finding):
    assert finding in ids(scan(data))
    assert scan(data).evasive or finding == "attachment.program"


def test_a_source_document_in_a_stream_and_text_about_mime_are_no_polyglots():
    text = stream(b"BT (MIME-Version: 1.0 <script>a</script> <w:WordDocument>) Tj ET")
    assert scan(raw_pdf(stream(office()), text)).verdict == "clean"
