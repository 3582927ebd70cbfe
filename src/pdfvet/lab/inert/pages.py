"""Building blocks: pages, pictures, links, attachments, and the places that an action can hang."""

import io
import warnings
import zlib
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import pikepdf
import zxingcpp
from pikepdf import Array, Dictionary, Name, Object, Page, Pdf
from PIL import Image

WHOLE_PAGE = (0, 0, 612, 792)
_WORDS = "the quarter closed with steady orders while costs in each region fell and planning for spring began".split()  # noqa: SIM905


def add_page(pdf: Pdf, lines: Sequence[str]) -> Page:
    page = pdf.add_blank_page(page_size=WHOLE_PAGE[2:])
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica, Encoding=Name.WinAnsiEncoding)
    page.Resources = Dictionary(Font=Dictionary(F1=pdf.make_indirect(font)))
    text = b" ".join(pikepdf.String(line.encode("cp1252")).unparse() + b" '" for line in lines)
    page.Contents = pdf.make_stream(b"BT /F1 11 Tf 14 TL 72 760 Td %s ET" % text)
    return page


def prose(random: Random, lines: int) -> list[str]:
    return [" ".join(random.choices(_WORDS, k=12)) for _ in range(lines)]


def save(pdf: Pdf, **options: Any) -> bytes:
    output = io.BytesIO()
    plain = {"compress_streams": False, "object_stream_mode": pikepdf.ObjectStreamMode.disable, "static_id": True}
    with warnings.catch_warnings(action="ignore"):  # about a host's own fields, which need not work
        pdf.save(output, **plain | options)
    return output.getvalue()


def qr_code(text: str, scale: int = 4) -> Image.Image:
    code: Any = zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.QRCode).to_image(scale=scale)
    return Image.frombytes("L", code.shape[::-1], bytes(memoryview(code)))


def draw_picture(pdf: Pdf, page: Page, picture: Image.Image, box: Sequence[float], *, jpeg: bool = False) -> None:
    """`box` is left, bottom, width and height."""
    encoded = io.BytesIO()
    if jpeg:
        picture.save(encoded, "JPEG")
    image = pdf.make_stream(
        encoded.getvalue() or zlib.compress(picture.tobytes()),
        Subtype=Name.Image,
        Width=picture.width,
        Height=picture.height,
        ColorSpace=Name.DeviceRGB if picture.mode == "RGB" else Name.DeviceGray,
        BitsPerComponent=1 if picture.mode == "1" else 8,
        Filter=Name.DCTDecode if jpeg else Name.FlateDecode,
    )
    name = page.add_resource(image, Name.XObject, Name(f"/Im{image.objgen[0]}"))
    page.contents_add(f" q {box[2]} 0 0 {box[3]} {box[0]} {box[1]} cm {name} Do Q".encode())


def uri(target: str) -> Dictionary:
    return Dictionary(S=Name.URI, URI=target)


def javascript(pdf: Pdf, source: str) -> Dictionary:
    return Dictionary(S=Name.JavaScript, JS=pdf.make_stream(source.encode()))


def annotate(pdf: Pdf, page: Page, subtype: str, box: Sequence[float] = (72, 600, 260, 614), **entries: Any) -> Object:
    annotation = pdf.make_indirect(Dictionary(Type=Name.Annot, Subtype=Name(f"/{subtype}"), Rect=box, **entries))
    page.Annots = Array([*page.get(Name.Annots, ()), annotation])
    return annotation


def attach(pdf: Pdf, name: str, data: bytes) -> None:
    pdf.attachments[name] = pikepdf.AttachedFileSpec(pdf, data, filename=name)


def add_field(pdf: Pdf, name: str, **entries: Any) -> None:
    field = annotate(pdf, pdf.pages[0], "Widget", FT=Name.Tx, T=name, **entries)
    pdf.Root.AcroForm = Dictionary(Fields=[*pdf.Root.get(Name.AcroForm, Dictionary()).get("/Fields", ()), field])


def _document_script(pdf: Pdf, action: Object) -> None:
    if action.get(Name.S) != Name.JavaScript:
        action = Dictionary(S=Name.JavaScript, JS="var ready = 1;", Next=action)
    names = pdf.Root.get(Name.Names, Dictionary())
    names.JavaScript = Dictionary(Kids=[pdf.make_indirect(Dictionary(Limits=["a", "a"], Names=["a", action]))])
    pdf.Root.Names = names


def _outline(pdf: Pdf, action: Object) -> None:
    item = pdf.make_indirect(Dictionary(Title="Contents", A=action))
    pdf.Root.Outlines = item.Parent = pdf.make_indirect(Dictionary(First=item, Last=item, Count=1))


def _after_going_to_page(pdf: Pdf, action: Object) -> None:
    pdf.Root.OpenAction = Dictionary(S=Name.GoTo, D=[pdf.pages[0].obj, Name.Fit], Next=[action])


AUTOMATIC_TRIGGERS: dict[str, Callable[[Pdf, Object], object]] = {
    "open": lambda pdf, action: setattr(pdf.Root, "OpenAction", action),
    "next": _after_going_to_page,
    "document script": _document_script,
    "document event": lambda pdf, action: setattr(pdf.Root, "AA", Dictionary(WC=action)),
    "page event": lambda pdf, action: setattr(pdf.pages[-1], "AA", Dictionary(O=action)),
    "annotation event": lambda pdf, action: annotate(pdf, pdf.pages[0], "Screen", AA=Dictionary(PV=action)),
    "field event": lambda pdf, action: add_field(pdf, "total", AA=Dictionary(F=action)),
}
TRIGGERS = AUTOMATIC_TRIGGERS | {
    "link": lambda pdf, action: annotate(pdf, pdf.pages[0], "Link", A=action),
    "outline": _outline,
}
