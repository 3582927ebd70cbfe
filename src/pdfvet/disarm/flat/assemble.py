"""Write a new PDF of pictures and unseen text. Nothing in it says how it was made, since anyone could say the same."""

import io
from collections.abc import Sequence

import pikepdf
from pikepdf import Array, Dictionary, Name, Object, Pdf, String

from pdfvet.disarm.flat.draw import FlatPage
from pdfvet.disarm.flat.pictures import Picture
from pdfvet.disarm.flat.text import make_fonts


def assemble(pages: Sequence[FlatPage], password: str) -> bytes:
    """Return the document, which is locked with the password if there is one."""
    with pikepdf.new() as pdf:
        fonts = make_fonts(pdf, {number for page in pages for number in page.fonts})
        for page in pages:
            written = Dictionary(Type=Name.Page, MediaBox=Array([0, 0, *page.points]), Resources=Dictionary())
            if page.picture:
                written.Resources.XObject = Dictionary(Page=_image(pdf, page.picture))
                written.Resources.Font = Dictionary({f"/U{number}": fonts[number] for number in page.fonts})
                written.Contents = pdf.make_stream(page.content, Filter=Name.FlateDecode)
            pdf.pages.append(pikepdf.Page(pdf.make_indirect(written)))
        output = io.BytesIO()
        pdf.save(output, encryption=pikepdf.Encryption(user=password, owner=password) if password else None)
    return output.getvalue()


def _image(pdf: Pdf, picture: Picture) -> Object:
    image = pdf.make_stream(picture.data, Type=Name.XObject, Subtype=Name.Image, BitsPerComponent=picture.bits)
    image.Width, image.Height = picture.size
    if picture.palette is None:
        image.Filter, image.ColorSpace = Name.DCTDecode, Name.DeviceGray if picture.is_grey else Name.DeviceRGB
    else:
        image.Filter = Name.FlateDecode
        image.ColorSpace = Array([Name.Indexed, Name.DeviceRGB, len(picture.palette) // 3 - 1, String(picture.palette)])
    return image
