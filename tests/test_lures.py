import io
from random import Random

import pikepdf
import pytest
from pdf_helpers import document, ids, scan
from pikepdf import Name
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from pdfvet.lab.inert import build, pages, wrap
from pdfvet.pages import lettering

PROSE = pages.prose(Random(0), 50)
BAIT = ("Your password is about to expire.", "Scan the code to keep your account.")
PLAIN, ADDRESSED = "https://portal.example.net/x", "https://portal.example.net/?u=me@example.com"
BUTTON, SMALL = (200, 400, 400, 440), (72, 600, 200, 612)


def linked(lines, target, box, picture=None):
    def edit(pdf, page):
        pages.annotate(pdf, page, "Link", box, A=pages.uri(target))
        if picture:
            pages.draw_picture(pdf, page, picture, (0, 0, 612, 792))

    return document(edit, lines)


def letter(blur=0):
    picture = Image.new("L", (600, 800), 255)
    for row, line in enumerate(PROSE[:25]):
        ImageDraw.Draw(picture).text((40, 40 + 28 * row), line, font_size=15)
    return picture.filter(ImageFilter.GaussianBlur(blur))


LURES = [
    linked(["This file is encrypted.", "Tap here to unlock the file"], PLAIN, SMALL),
    linked(["VIEW DOCUMENT"], PLAIN, BUTTON),
    linked(["Ihre Rechnung ist bereit.", "Rechnung herunterladen"], "https://example.net/r.zip", SMALL),
    linked(["Vérifiez votre compte"], ADDRESSED, SMALL),
    document(lambda *_: None, ["Confirm your account at http://203.0.113.5/a."]),
    linked(["Scan 0031"], "https://example.net/scan.exe", SMALL),
    linked([], "http://203.0.113.5/", pages.WHOLE_PAGE),
    linked([], PLAIN, pages.WHOLE_PAGE, letter(blur=5)),
    linked(["Please verify your account.", *PROSE], "http://203.0.113.5/", SMALL),
    linked(["Continue"], "https://www.example.com@example.net/", BUTTON),
    document(lambda pdf, _: setattr(pdf.Root, "OpenAction", pages.uri("http://203.0.113.5/")), PROSE),
    document(
        lambda pdf, _: pages.add_field(pdf, "go", box=BUTTON, A=pages.javascript(pdf, f"app.launchURL('{PLAIN}')")),
        ["Click below to view the document"],
    ),
]
ORDINARY = [
    linked(["Summer fair", "Sunday from ten"], "https://example.com/", pages.WHOLE_PAGE),
    linked([], "https://example.com/", pages.WHOLE_PAGE, letter()),
    linked(["Thank you for your order.", "Click here for our shop"], "https://example.com/shop", BUTTON),
    linked(["Download the installer from our site.", *PROSE], "https://example.com/setup.exe", SMALL),
    linked(["Phishing often says that your password expires.", *PROSE], "https://example.com/advice", SMALL),
    linked(["Router set-up", "Sign in with your password"], "http://192.168.0.1/", SMALL),
    linked(["Newsletter", *PROSE], "https://example.com/unsubscribe?e=me@example.com", SMALL),
    linked(["Invoice 17: 40.00 due", "View invoice"], "https://pay.example.com/17", BUTTON),
    document(lambda *_: None, BAIT),
]


@pytest.mark.parametrize("index", range(len(LURES)))
def test_link_lures(index):
    report = scan(LURES[index])
    assert report.verdict == "suspicious"
    assert "lure.link" in ids(report)


@pytest.mark.parametrize("index", range(len(ORDINARY)))
def test_look_alikes_stay_clean(index):
    assert scan(ORDINARY[index]).verdict == "clean"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (rb"[(Please)-333(con\014rm)-333(y)28(our)]TJ (account)Tj", "Please confirm your account"),
        (b"(Ordinary words here)Tj <0012>Tj", None),
        (rb"(!#$%&*+,-./0123456789:;)Tj", None),
    ],
)
def test_text_is_read_without_fonts_only_where_it_reads_as_words(content, text):
    assert lettering.plain_text(content) == text


def test_a_risky_link_is_weighed_on_any_page():
    with pikepdf.open(io.BytesIO(wrap(build("greeting"), "padding", "padding"))) as pdf:
        pdf.pages.extend(pikepdf.open(io.BytesIO(LURES[2])).pages)
        assert "lure.link" in ids(scan(pages.save(pdf)))


def modules(text):
    code = pages.qr_code(text, scale=1)
    return [(x, code.height - y) for y in range(code.height) for x in range(code.width) if not code.getpixel((x, y))]


def drawn(shape):
    def draw(_pdf, page, text):
        shapes = " ".join(shape.format(x=x, y=y, right=x + 1, top=y + 1) for x, y in modules(text))
        page.contents_add(f" q 3 0 0 3 400 20 cm {shapes} Q".encode())

    return draw


def as_table(_pdf, page, text):
    dark, side = set(modules(text)), pages.qr_code(text, scale=1).width
    cells = (f"{int((x, y) not in dark)} g {x} {y} 1 1 re f" for x in range(side) for y in range(side))
    page.contents_add(f" q 3 0 0 3 400 20 cm {' '.join(cells)} Q".encode())


def pictured(change=lambda code: code, box=(400, 20, 130, 130), **options):
    return lambda pdf, page, text: pages.draw_picture(pdf, page, change(pages.qr_code(text)), box, **options)


def in_scene(code):
    scene = letter().resize((1700, 2200))
    scene.paste(code.resize((300, 300)), (700, 1850))
    return scene.convert("RGB")


def in_halves(pdf, page, text):
    code = pages.qr_code(text)
    half = code.width // 2
    pages.draw_picture(pdf, page, code.crop((0, 0, half, code.height)), (200, 200, 80, 160))
    pages.draw_picture(pdf, page, code.crop((half, 0, code.width, code.height)), (280, 200, 80, 160))


def inline(_pdf, page, text):
    code = pages.qr_code(text, scale=1)
    header = f" q 130 0 0 130 400 20 cm BI /W {code.width} /H {code.height} /BPC 8 /CS /G /F /AHx ID "
    page.contents_add(f"{header}{code.tobytes().hex()}> EI Q".encode())


def saved_by_pillow(mode):
    def draw(pdf, page, text):
        pages.qr_code(text).convert(mode).save(other := io.BytesIO(), "PDF")
        with pikepdf.open(other) as source:
            page.add_overlay(pdf.copy_foreign(source.pages[0].as_form_xobject()), pikepdf.Rectangle(400, 20, 530, 150))

    return draw


def as_mask(pdf, page, text):
    pictured(lambda code: Image.new("L", code.size))(pdf, page, text)
    pictured(ImageOps.invert, (0, 0, 0, 0))(pdf, pages.add_page(pdf, []), text)
    black, mask = (next(iter(each.Resources.XObject.values())) for each in pdf.pages)
    black.SMask = mask
    del pdf.pages[1]


def in_stamp(pdf, page, text):
    pictured()(pdf, pages.add_page(pdf, []), text)
    appearance = pdf.make_indirect(pdf.pages[1].as_form_xobject())
    pages.annotate(pdf, page, "Stamp", pages.WHOLE_PAGE, AP=pikepdf.Dictionary(N=appearance), Name=Name.Draft)
    appearance.read_bytes()
    del pdf.pages[1]


WAYS = {
    "grey": pictured(),
    "JPEG": pictured(lambda code: code.convert("RGB"), jpeg=True),
    "one bit": pictured(lambda code: code.convert("1")),
    "a pixel a module, no margin": pictured(
        lambda code: code.reduce(4).crop(ImageOps.invert(code.reduce(4)).getbbox())
    ),
    "huge": pictured(lambda code: code.resize((3000, 3000), Image.Resampling.NEAREST)),
    "inverted": pictured(ImageOps.invert),
    "rotated": pictured(lambda code: code.resize((400, 400)).rotate(30, expand=True, fillcolor=255)),
    "in a scan": pictured(in_scene, (0, 0, 612, 792), jpeg=True),
    "fax": saved_by_pillow("1"),
    "palette": saved_by_pillow("P"),
    "CMYK": saved_by_pillow("CMYK"),
    "soft mask": as_mask,
    "stamp": in_stamp,
    "inline": inline,
    "table": as_table,
    "rectangles": drawn("{x} {y} 1 1 re f"),
    "paths": drawn("{x} {y} m {right} {y} l {right} {top} l {x} {top} l h f"),
    "stepped squares": drawn("q 1 0 0 1 {x} 0 cm 1 0 0 1 0 {y} cm 0 0 1 1 re f Q"),
    "moved squares": drawn("q 1 0 0 1 {x} {y} cm 0 0 1 1 re f Q"),
}


@pytest.mark.parametrize("lines", [BAIT, PROSE[:40]], ids=["bait", "prose"])
@pytest.mark.parametrize("way", WAYS)
def test_qr_codes_are_read(way, lines):
    report = scan(document(lambda pdf, page: WAYS[way](pdf, page, PLAIN), lines))
    assert report.indicators.qr_codes == report.indicators.urls == (PLAIN,)
    assert ids(report) == ({"lure.qr"} if lines is BAIT else set())


def test_blurred_text_in_a_mask():
    def edit(pdf, page):
        pages.annotate(pdf, page, "Link", BUTTON, A=pages.uri(PLAIN))
        for picture in (Image.new("L", (600, 800)), ImageOps.invert(letter(blur=5))):
            pages.draw_picture(pdf, page, picture, (0, 0, 612, 792))
        black, mask = sorted(page.Resources.XObject.values(), key=lambda image: image.objgen)
        black.SMask = mask

    assert "a blurred picture" in scan(document(edit, ["Continue"])).reason


def test_a_code_cut_in_two():
    assert "lure.qr" in ids(scan(document(lambda pdf, page: in_halves(pdf, page, PLAIN), BAIT)))


def test_a_code_on_the_third_page_of_a_long_document():
    with pikepdf.new() as pdf:
        for lines in (PROSE, PROSE, (*BAIT, *PROSE[:35]), PROSE, PROSE):
            pages.add_page(pdf, lines)
        pictured()(pdf, pdf.pages[2], ADDRESSED)
        assert "lure.qr" in ids(scan(pages.save(pdf)))


def test_a_page_that_is_only_a_picture_of_a_lure():
    picture = pictured(in_scene, (0, 0, 612, 792))
    assert "lure.qr" in ids(scan(document(lambda pdf, page: picture(pdf, page, ADDRESSED), ())))


@pytest.mark.parametrize(
    ("lines", "content"),
    [
        (("Boarding pass", "Scan at the gate"), "M1DOE/JO EABC123 AAABBB"),
        (("Your ticket", "Scan this code at the entrance"), ADDRESSED),
        (("Invoice 17", "Scan the code to pay"), "https://pay.example.com/17"),
        (("Scan the code to view your receipt",), "https://shop.example.com/r/17"),
        (("Gift card", "This card expires in May"), "https://shop.example.com/g/17"),
        (("Guest network",), "WIFI:S:guests;;"),
        (("Our menu",), "https://bit.ly/x"),
    ],
)
def test_ordinary_codes_stay_clean(lines, content):
    report = scan(document(lambda pdf, page: pictured()(pdf, page, content), lines))
    assert (report.verdict, report.indicators.qr_codes) == ("clean", (content,))
