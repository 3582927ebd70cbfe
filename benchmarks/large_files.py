"""Ordinary files of any size, for the benchmarks."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from email.message import EmailMessage
from random import Random

from pdfvet.lab.inert.pages import prose
from pdfvet.lab.inert.raw import raw_pdf, stream

_FONT = b"/Font << /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"


def _with_pages(objects: Sequence[bytes], pages: Sequence[int]) -> bytes:
    """The objects are numbered from 5, and `pages` are numbers among them."""
    tree = b"<< /Type /Pages /Count %d /Kids [%s] >>" % (len(pages), b" ".join(b"%d 0 R" % page for page in pages))
    return raw_pdf(tree, *objects).replace(b"/Pages 2 0 R", b"/Pages 4 0 R", 1)


def _page(contents: int, more: bytes = b"", resources: bytes = b"") -> bytes:
    entries = b"/Type /Page /Parent 4 0 R /MediaBox [0 0 612 792] /Contents %d 0 R" % contents
    return b"<< %s /Resources << %s %s >> %s >>" % (entries, _FONT, resources, more)


def _text(random: Random, before: bytes = b"") -> bytes:
    lines = b" ".join(b"(%s) '" % line.encode() for line in prose(random, 40))
    return stream(zlib.compress(before + b"BT /F1 10 Tf 16 TL 72 740 Td %s ET" % lines), b"/Filter /FlateDecode")


def manual(pages: int, links_on_a_page: int = 0) -> bytes:
    """Running text, with a different address in each link."""
    random, objects, numbers = Random(pages), list[bytes](), []
    for page in range(pages):
        first = 5 + len(objects)
        for link in range(links_on_a_page):
            action = b"<< /S /URI /URI (https://docs.example.org/reference/%d.html#item-%d) >>" % (page, link)
            box = b"72 %d 200 %d" % (720 - link % 40 * 16, 732 - link % 40 * 16)
            objects.append(b"<< /Type /Annot /Subtype /Link /Rect [%s] /A %s >>" % (box, action))
        annotations = b" ".join(b"%d 0 R" % (first + link) for link in range(links_on_a_page))
        objects += [_text(random), _page(5 + len(objects), b"/Annots [%s]" % annotations)]
        numbers.append(4 + len(objects))
    return _with_pages(objects, numbers)


def tagged(objects: int) -> bytes:
    """One page, and many small objects, as a tagged document has."""
    tags = [b"<< /Type /StructElem /S /P /P 5 0 R /K %d >>" % number for number in range(objects)]
    return _with_pages([_text(Random(0)), _page(5), *tags], [6])


def print_file(megabytes: int) -> bytes:
    """Text, and an uncompressed photograph of 3 MB on each page."""
    random, objects = Random(0), list[bytes]()
    picture = b"/Subtype /Image /Width 1000 /Height 1000 /ColorSpace /DeviceRGB /BitsPerComponent 8"
    for _ in range(max(megabytes // 3, 1)):
        first = 5 + len(objects)
        pixels = bytes(100 + value % 32 for value in random.randbytes(3000)) * 1000
        objects += [stream(pixels, picture), _text(random, b"q 200 0 0 200 380 30 cm /I Do Q ")]
        objects.append(_page(first + 1, resources=b"/XObject << /I %d 0 R >>" % first))
    return _with_pages(objects, range(7, 5 + len(objects), 3))


def archive(members: int) -> bytes:
    output, letter = io.BytesIO(), manual(1, 2)
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as packed:
        for number in range(members):
            packed.writestr(f"{number}.pdf", letter + b"%%%d\n" % number)
    return output.getvalue()


def mail(attachment: bytes) -> bytes:
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "a@example.com", "b@example.org", "Papers"
    message.set_content("See the attachment.")
    message.add_attachment(attachment, "application", "pdf", filename="a.pdf")
    return message.as_bytes()
