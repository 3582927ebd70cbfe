"""Build pages, and look at them."""

import io
import zlib
from functools import cache
from pathlib import Path
from random import Random

import matplotlib
import pikepdf
from pdf_helpers import document
from PIL import Image, ImageDraw, ImageFont

from pdfvet import Limits
from pdfvet.lab.inert import pages
from pdfvet.limits import Budget
from pdfvet.pages.look import look
from pdfvet.pdf.reader import read_documents

PROSE = pages.prose(Random(0), 50)
TARGET = "https://portal.example.net/x?id=17"
MESSAGE = ("Your parcel is waiting at the depot", "Please call 1-800-555-0142 today")
FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


def look_at(data, is_odd=lambda _: False, *, thorough=False, passwords=(), **limits):
    """Return the pages, and the messages of the gaps."""
    budget = Budget(Limits(**limits))
    (opened,) = read_documents(data, passwords, budget)
    return look(opened, is_odd, thorough=thorough), [gap.message for gap in budget.gaps]


def first_page(edit, lines=(), **options):
    seen, gaps = look_at(document(edit, lines), **options)
    assert not gaps
    return seen.seen[0]


def of_pages(count, edit=lambda pdf: None):
    with pikepdf.new() as pdf:
        for number in range(1, count + 1):
            pages.add_page(pdf, [f"Sheet number {number}"])
        edit(pdf)
        return pages.save(pdf)


def adding(content):
    return lambda _pdf, page: page.contents_add(f" q {content} Q ".encode("cp1252"))


def writing(text, at=(72, 300), size=12):
    return f"BT /F1 {size} Tf {at[0]} {at[1]} Td ({text}) Tj ET"


def written(lines, size=(900, 240), ink=0, paper=255, height=30, font=FONT):
    picture = Image.new("RGB" if isinstance(paper, str) else "L", size, paper)
    for row, line in enumerate(lines):
        ImageDraw.Draw(picture).text((height, height * (0.6 + 1.5 * row)), line, ink, ImageFont.truetype(font, height))
    return picture


def pictured(picture, box=(72, 60, 360, 96), **options):
    return lambda pdf, page: pages.draw_picture(pdf, page, picture, box, **options)


@cache
def outlined(text, at=(72, 100), size=12):
    """Return content that draws the text as shapes."""
    from matplotlib.textpath import TextPath

    rings = TextPath((0, 0), text, 100).to_polygons()
    steps = (f"{x:.1f} {y:.1f} {'l' if index else 'm'}" for ring in rings for index, (x, y) in enumerate(ring))
    return f"q {size / 100} 0 0 {size / 100} {at[0]} {at[1]} cm {' '.join(steps)} f Q"


def as_form(pdf, edit):
    """Return a form of a page's size that shows what `edit` draws."""
    edit(pdf, pages.add_page(pdf, []))
    form = pdf.make_indirect(pdf.pages[-1].as_form_xobject())
    form.read_bytes()
    del pdf.pages[-1]
    return form


def through_pillow(picture, box):
    """Pillow writes a picture of one bit as a fax, and others with a palette or as JPEG."""

    def edit(pdf, page):
        picture.save(other := io.BytesIO(), "PDF")
        with pikepdf.open(other) as source:
            page.add_overlay(pdf.copy_foreign(source.pages[0].as_form_xobject()), pikepdf.Rectangle(*box))

    return edit


def image(pdf, picture, **entries):
    plain = {"ColorSpace": pikepdf.Name.DeviceGray, "BitsPerComponent": 8, "Filter": pikepdf.Name.FlateDecode}
    size = {"Subtype": pikepdf.Name.Image, "Width": picture.width, "Height": picture.height}
    return pdf.make_stream(zlib.compress(picture.tobytes()), **plain | size | entries)
