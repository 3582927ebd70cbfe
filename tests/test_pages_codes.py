"""A code is found however it is drawn."""

from random import Random

import pytest
import zxingcpp
from conftest import corpus_folder
from hypothesis import given, settings
from hypothesis import strategies as st
from page_helpers import PROSE, TARGET, adding, as_form, first_page, image, look_at, pictured, through_pillow, written
from pikepdf import Dictionary, Name
from PIL import Image, ImageDraw, ImageOps

from pdfvet.lab.inert import pages

BOX = (400, 20, 130, 130)
CODE = pages.qr_code(TARGET)
CELLS = pages.qr_code(TARGET, scale=1)
BARE = CELLS.crop(ImageOps.invert(CELLS).getbbox())
SIDE = BARE.width
DARK = [(x, y) for y in range(SIDE) for x in range(SIDE) if not BARE.getpixel((x, SIDE - 1 - y))]
NEAREST = Image.Resampling.NEAREST


def shapes(shape, before="", after="", matrix="3 0 0 3 400 20"):
    drawn = (shape.format(x=x, y=y, right=x + 1, top=y + 1, middle=y + 0.5, centre=x + 0.5) for x, y in DARK)
    return adding(f"{matrix} cm {before} {' '.join(drawn)} {after}")


def together(*edits):
    return lambda pdf, page: [edit(pdf, page) for edit in edits]


def runs():
    starts = [(x, y) for x, y in DARK if (x - 1, y) not in DARK]
    lengths = [next(n for n in range(1, SIDE + 2) if (x + n, y) not in DARK) for x, y in starts]
    return adding(
        "3 0 0 3 400 20 cm " + " ".join(f"{x} {y} {n} 1 re f" for (x, y), n in zip(starts, lengths, strict=True))
    )


def tiles(across, down, gap=0):
    def edit(pdf, page):
        code = BARE.resize((across * down * SIDE * 2,) * 2, NEAREST) if across * down < 10 else BARE
        wide, high = code.width // across, code.height // down
        for x in range(across):
            for y in range(down):
                piece = code.crop((x * wide, y * high, (x + 1) * wide, (y + 1) * high))
                box = (400 + x * (116 / across + gap), 136 - (y + 1) * 116 / down, 116 / across, 116 / down)
                pages.draw_picture(pdf, page, piece, box)

    return edit


def in_scan(code, side, at=(700, 1850)):
    scene = Image.new("L", (1700, 2200), 245)
    scene.paste(code.resize((side, side)), at)
    return pictured(scene, pages.WHOLE_PAGE, jpeg=True)


def styled(radius, round_eyes=False):
    picture = Image.new("L", ((SIDE + 8) * 12,) * 2, 255)
    draw = ImageDraw.Draw(picture)
    for x, y in DARK:
        draw.circle((12 * x + 54, 12 * (SIDE - 1 - y) + 54), radius, 0)
    for x, y in ((0, 0), (SIDE - 7, 0), (0, SIDE - 7)) if round_eyes else ():
        draw.rectangle((12 * x + 46, 12 * y + 46, 12 * x + 134, 12 * y + 134), 255)
        for ring, ink in ((42, 0), (30, 255), (18, 0)):
            draw.circle((12 * x + 90, 12 * y + 90), ring, ink)
    return picture


def with_logo():
    code = CODE.resize((444, 444), NEAREST)
    ImageDraw.Draw(code).circle((222, 222), 26, 120)
    return code


def masked(pdf, page):
    black = image(pdf, Image.new("L", (1, 1)), SMask=image(pdf, ImageOps.invert(CODE)))
    adding(f"130 0 0 130 400 20 cm {page.add_resource(black, Name.XObject)} Do")(pdf, page)


def patterned(pdf, page):
    resources = Dictionary(XObject=Dictionary(I=image(pdf, CODE)))
    entries = {"PatternType": 1, "PaintType": 1, "TilingType": 1, "XStep": 130, "YStep": 130, "Resources": resources}
    pattern = pdf.make_stream(b"130 0 0 130 0 0 cm /I Do", BBox=[0, 0, 130, 130], **entries)
    adding(f"/Pattern cs {page.add_resource(pattern, Name.Pattern)} scn 390 0 130 130 re f")(pdf, page)


def through_soft_mask(pdf, page):
    group = as_form(pdf, pictured(ImageOps.invert(CODE), BOX))
    group.Group = Dictionary(S=Name.Transparency, CS=Name.DeviceGray)
    state = page.add_resource(Dictionary(SMask=Dictionary(S=Name.Luminosity, G=group)), Name.ExtGState)
    adding(f"{state} gs 400 20 130 130 re f")(pdf, page)


def annotated(subtype, **entries):
    def edit(pdf, page):
        looks = Dictionary(N=as_form(pdf, pictured(CODE, BOX)))
        for _ in range(30):
            pages.annotate(pdf, page, "Link")
        pages.annotate(pdf, page, subtype, pages.WHOLE_PAGE, AP=looks, **entries)

    return edit


def in_characters(dark, light, font="Courier", size=3, step=3):
    def edit(pdf, page):
        name = page.add_resource(Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name(f"/{font}")), Name.Font)
        rows = ("".join(dark if (x, y) in DARK else light for x in range(SIDE)) for y in reversed(range(SIDE)))
        adding(f"BT {name} {size} Tf {step} TL 400 150 Td {' '.join(f'({row}) Tj T*' for row in rows)} ET")(pdf, page)

    return edit


def as_one_glyph(pdf, page):
    glyph = f"{SIDE} 0 0 0 {SIDE} {SIDE} d1 {' '.join(f'{x} {y} 1 1 re' for x, y in DARK)} f"
    font = Dictionary(Type=Name.Font, Subtype=Name.Type3, FontBBox=[0, 0, SIDE, SIDE], FirstChar=97, LastChar=97)
    font.FontMatrix, font.Widths = [1 / SIDE, 0, 0, 1 / SIDE, 0, 0], [SIDE]
    font.Encoding, font.CharProcs = Dictionary(Differences=[97, Name.a]), Dictionary(a=pdf.make_stream(glyph.encode()))
    adding(f"BT {page.add_resource(font, Name.Font)} 100 Tf 400 30 Td (a) Tj ET")(pdf, page)


def turned(edit, **entries):
    return lambda pdf, page: (edit(pdf, page), page.obj.update({f"/{key}": value for key, value in entries.items()}))


def clutter(pdf, page):
    random = Random(1)
    for _ in range(200):
        pages.draw_picture(pdf, page, Image.new("L", (3, 3), 9), (random.uniform(0, 380), random.uniform(0, 150), 4, 4))


INLINE = f"130 0 0 130 400 20 cm BI /W {SIDE} /H {SIDE} /BPC 8 /CS /G /F /AHx ID {BARE.tobytes().hex()}> EI"
WAYS = {
    "grey": ("picture", pictured(CODE, BOX)),
    "JPEG": ("picture", pictured(CODE.convert("RGB"), BOX, jpeg=True)),
    "one bit": ("picture", pictured(CODE.convert("1"), BOX)),
    "a pixel a module": ("picture", pictured(BARE, BOX)),
    "huge": ("picture", pictured(CODE.resize((3000, 3000), NEAREST), BOX)),
    "7 mm": ("picture", pictured(BARE.resize((290, 290), NEAREST), (400, 20, 20, 20))),
    "inverted": ("picture", pictured(ImageOps.invert(CODE), BOX)),
    "faint": ("picture", pictured(CODE.point(lambda level: max(level, 200)), BOX)),
    "coloured": ("picture", pictured(ImageOps.colorize(CODE, "yellow", "blue"), BOX)),
    "mirrored": ("picture", pictured(ImageOps.mirror(CODE), BOX)),
    "rotated": ("picture", pictured(CODE.resize((400, 400)).rotate(30, expand=True, fillcolor=255), BOX)),
    "stored stretched": ("picture", pictured(CELLS.resize((CELLS.width, 400), NEAREST), BOX)),
    "drawn stretched": ("picture", pictured(CODE, (200, 20, 330, 110))),
    "dots": ("picture", pictured(styled(4), BOX)),
    "round finders": ("picture", pictured(styled(5, round_eyes=True), BOX)),
    "with a logo": ("picture", pictured(with_logo(), BOX)),
    "12 mm in a scan": ("picture", in_scan(CODE, 120)),
    "in a scan's corner": ("picture", in_scan(ImageOps.invert(CODE), 200, (1490, 1990))),
    "fax": ("picture", through_pillow(CODE.convert("1"), (400, 20, 530, 150))),
    "palette": ("picture", through_pillow(CODE.convert("P"), (400, 20, 530, 150))),
    "CMYK": ("picture", through_pillow(CODE.convert("CMYK"), (400, 20, 530, 150))),
    "inline": ("picture", adding(INLINE)),
    "a picture's mask": ("picture", masked),
    "stamp": ("picture", annotated("Stamp")),
    "button": ("picture", annotated("Widget", FT=Name.Btn, T="b")),
    "after 200 pictures": ("picture", together(clutter, pictured(CODE, BOX))),
    "on a turned page": ("picture", turned(pictured(CODE, BOX), Rotate=270, CropBox=[30, 10, 600, 780])),
    "on a huge page": ("picture", turned(pictured(CODE, BOX), MediaBox=[0, 0, 2384, 3370])),
    "halves": ("pieces", tiles(2, 1)),
    "halves apart": ("pieces", tiles(2, 1, gap=0.5)),
    "nine tiles": ("pieces", tiles(3, 3)),
    "strips": ("pieces", tiles(1, SIDE)),
    "a picture a module": ("pieces", tiles(SIDE, SIDE)),
    "pattern": ("shapes", patterned),
    "soft mask": ("shapes", through_soft_mask),
    "rectangles": ("shapes", shapes("{x} {y} 1 1 re f")),
    "large rectangles": ("shapes", shapes("{x} {y} 1 1 re f", "1 g -2 -2 35 35 re f 0 g", matrix="17 0 0 17 50 50")),
    "slanted rectangles": ("shapes", shapes("{x} {y} 1 1 re f", matrix="2 2 -2 2 500 20")),
    "runs": ("shapes", runs()),
    "one path": ("shapes", shapes("{x} {y} 1 1 re", after="f")),
    "polygons": ("shapes", shapes("{x} {y} m {right} {y} l {right} {top} l {x} {top} l h f")),
    "strokes": ("shapes", shapes("{x} {middle} m {right} {middle} l S")),
    "round strokes": ("shapes", shapes("{centre} {middle} m {centre} {middle} l S", "1 J")),
    "moved squares": ("shapes", shapes("q 1 0 0 1 {x} {y} cm 0 0 1 1 re f Q")),
    "white shapes": ("shapes", shapes("{x} {y} 1 1 re f", "-3 -3 36 36 re f 1 g")),
    "clipping path": ("shapes", shapes("{x} {y} 1 1 re", after="W n 0 0 40 40 re f")),
    "number signs": ("characters", in_characters("##", "  ", "Courier-Bold", 3, 3.6)),
    "letters and dots": ("characters", in_characters("MM", "..", "Courier-Bold", 4, 3)),
    "one glyph": ("characters", as_one_glyph),
}


@pytest.mark.parametrize("lines", [(), PROSE[:40]], ids=["alone", "beside prose"])
@pytest.mark.parametrize("way", WAYS)
def test_a_code_is_found(way, lines):
    drawn, edit = WAYS[way]
    assert [(code.format, code.text, code.drawn) for code in first_page(edit, lines).codes] == [
        ("QR Code", TARGET, drawn)
    ]


@pytest.mark.parametrize("name", ["Data Matrix", "Aztec"])
@pytest.mark.parametrize("at", [None, (100, 1900), (1400, 130)])
def test_other_formats(name, at):
    code = zxingcpp.create_barcode(TARGET, zxingcpp.barcode_format_from_str(name)).to_image(scale=8)
    picture = ImageOps.expand(Image.frombytes("L", code.shape[::-1], bytes(memoryview(code))), 16, 255)
    (found,) = first_page(in_scan(picture, 200, at) if at else pictured(picture, BOX)).codes
    assert (found.format, found.text) == (name, TARGET)


def test_a_code_has_its_place():
    (code,) = first_page(pictured(BARE, (306, 594, 153, 99))).codes
    assert (code.box.left, code.box.top, code.box.right, code.box.bottom) == pytest.approx(
        (0.5, 0.125, 0.75, 0.25), abs=0.01
    )


def test_many_codes_on_a_page():
    texts = [f"https://example.com/{number}" for number in range(24)]
    edits = (
        pictured(pages.qr_code(text), (9 + at % 6 * 99, 9 + at // 6 * 99, 99, 99)) for at, text in enumerate(texts)
    )
    assert sorted(code.text for code in first_page(together(*edits)).codes) == sorted(texts)


def test_a_code_among_words_in_a_picture():
    scene = written(PROSE[:3], (1200, 500), height=22)
    scene.paste(CODE.resize((222, 222), NEAREST), (500, 200))
    page = first_page(pictured(scene, (50, 400, 500, 208)))
    assert [code.text for code in page.codes] == [TARGET]
    assert page.text.splitlines() == PROSE[:3]


@settings(max_examples=25)
@given(st.floats(1.2, 6), st.floats(0, 380), st.floats(0, 500), st.booleans())
def test_the_short_cut_finds_what_rendering_the_page_finds(module, x, y, is_picture):
    side, matrix = module * SIDE, f"{module:.2f} 0 0 {module:.2f} {x + 9:.1f} {y + 9:.1f}"
    edit = pictured(BARE, (x + 9, y + 9, side, side)) if is_picture else shapes("{x} {y} 1 1 re f", matrix=matrix)
    quick, full = ([code.text for code in first_page(edit, thorough=thorough).codes] for thorough in (False, True))
    assert quick == full == [TARGET]


def test_the_shared_cases():
    files = sorted(corpus_folder("cases").glob("qr-*.pdf"))
    assert files
    for file in files:
        seen, gaps = look_at(file.read_bytes())
        assert not gaps
        assert any(code.text.startswith("https://") for page in seen.seen for code in page.codes), file.name
