"""Write PDFs byte by byte, for spellings that no library would produce."""

import zlib

CALL = b'Collab.getIcon("filler")'
LAUNCH = b"<< /S /Launch /F (cmd.exe) >>"


def stream(data: bytes, entries: bytes = b"", length: int | None = None) -> bytes:
    return b"<< /Length %d %s >>\nstream\n%s\nendstream" % (len(data) if length is None else length, entries, data)


def object_stream(members: dict[int, bytes], entries: bytes = b"/Type /ObjStm", gap: bytes = b" ") -> bytes:
    table, body = b"", b""
    for number, value in members.items():
        table += b"%d %d " % (number, len(body))
        body += value + gap
    layout = b"%s /N %d /First %d /Filter /FlateDecode" % (entries, len(members), len(table))
    return stream(zlib.compress(table + body), layout)


def raw_pdf(*objects: bytes, catalog: bytes = b"", page: bytes = b"", trailer: bytes = b"") -> bytes:
    """The given objects are numbered from 4."""
    skeleton = [
        b"<< /Type /Catalog /Pages 2 0 R %s >>" % catalog,
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] %s >>" % page,
    ]
    pieces, rows, size = [b"%PDF-1.7\n"], [b"0000000000 65535 f \n"], 9
    for number, value in enumerate([*skeleton, *objects], 1):
        rows.append(b"%010d 00000 n \n" % size)
        pieces.append(b"%d 0 obj\n%s\nendobj\n" % (number, value))
        size += len(pieces[-1])
    ending = b"trailer\n<< /Root 1 0 R /Size %d %s >>\nstartxref\n%d\n%%%%EOF\n" % (len(rows), trailer, size)
    return b"".join([*pieces, b"xref\n0 %d\n" % len(rows), *rows, ending])


def on_open(action: bytes, *objects: bytes) -> bytes:
    """The action is object 4, and the others follow it."""
    return raw_pdf(action, *objects, catalog=b"/OpenAction 4 0 R")


def with_script(source: str | bytes, *objects: bytes, **parts: bytes) -> bytes:
    source = source.encode() if isinstance(source, str) else source
    return raw_pdf(b"<< /S /JavaScript /JS 5 0 R >>", stream(source), *objects, catalog=b"/OpenAction 4 0 R", **parts)
