"""A page's text is what it shows, whatever it holds."""

import os
import subprocess
import sys
from pathlib import Path
from random import Random

import numpy as np
import pytest
from page_helpers import (
    FONT,
    MESSAGE,
    PROSE,
    TARGET,
    adding,
    as_form,
    first_page,
    look_at,
    of_pages,
    outlined,
    pictured,
    through_pillow,
    writing,
    written,
)
from pdf_helpers import document
from pikepdf import Dictionary, Name
from PIL import Image, ImageDraw, ImageFilter

from pdfvet.lab.inert import pages
from pdfvet.pages import viewing

NUMBER = "+18005550142"
CJK = Path("/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc")


def over_a_photograph():
    noise = np.random.default_rng(0).integers(0, 110, (40, 150), np.uint8)
    photograph = Image.fromarray(noise).resize((900, 240), Image.Resampling.BICUBIC)
    return Image.composite(Image.new("L", photograph.size, 255), photograph, written(MESSAGE, ink=255, paper=0))


def a_picture_a_word(pdf, page):
    for row, line in enumerate(MESSAGE):
        left = 72
        for word in line.split():
            picture = written([word], (400, 80))
            picture = picture.crop((22, 12, picture.point(lambda level: 255 - level).getbbox()[2] + 5, 60))
            pages.draw_picture(pdf, page, picture, (left, 120 - 20 * row, picture.width * 0.4, 19.2))
            left += picture.width * 0.4


PICTURED = {
    "plain": pictured(written(MESSAGE)),
    "JPEG": pictured(written(MESSAGE), jpeg=True),
    "fax": through_pillow(written(MESSAGE).convert("1", dither=Image.Dither.NONE), (72, 60, 432, 156)),
    "white on blue": pictured(written(MESSAGE, ink="white", paper="#0a66c2")),
    "grey on grey": pictured(written(MESSAGE, ink=170, paper=215)),
    "small": pictured(written(MESSAGE), (72, 150, 210, 56)),
    "large": pictured(written(MESSAGE, (660, 130)), (6, 40, 600, 118)),
    "askew": pictured(written(MESSAGE).rotate(3, Image.Resampling.BICUBIC, fillcolor=255)),
    "upside down": pictured(written(MESSAGE).rotate(180), (72, 90, 360, 96)),
    "on its side": pictured(written(MESSAGE).rotate(90, expand=True), (510, 200, 96, 360)),
    "over a photograph": pictured(over_a_photograph()),
    "a picture a word": a_picture_a_word,
    "outlines": adding(outlined(MESSAGE[0], (72, 150)) + " " + outlined(MESSAGE[1], (72, 130))),
}


@pytest.mark.parametrize("lines", [(), ("Notice",), PROSE[:38]], ids=["alone", "beside a word", "beside prose"])
@pytest.mark.parametrize("way", PICTURED)
def test_words_that_are_no_text_are_read(way, lines):
    page = first_page(PICTURED[way], lines)
    assert MESSAGE[0].replace(" ", "") in "".join(page.text.split())
    assert [phone.number for phone in page.phones] == [NUMBER]
    assert page.lettering == ("text" if len(lines) > 1 else "outlines" if way == "outlines" else "picture")


@pytest.mark.parametrize("bottom", [300, 20], ids=["in the text", "in the margin"])
def test_a_number_that_is_a_picture_beside_text(bottom):
    page = first_page(
        pictured(written(["1-800-555-0142"], (310, 70)), (300, bottom, 110, 25)), [*PROSE[:25], "Call us"]
    )
    assert [phone.number for phone in page.phones] == [NUMBER]


@pytest.mark.parametrize(
    "line",
    ["Grüße aus München, schön", "Dziękujemy za zgłoszenie", "Informação básica já está aqui", "Çağrı için teşekkür"],  # noqa: RUF001
)
def test_accents(line):
    assert first_page(pictured(written([line]))).text == line + "\n"


@pytest.mark.parametrize("line", ["Ваша посылка ожидает в отделении", "Подробнее на сайте post.example.com"])
@pytest.mark.parametrize("turn", [0, 180])
def test_cyrillic(line, turn):
    assert first_page(pictured(written([line]).rotate(turn))).text == line + "\n"


@pytest.mark.skipif(not CJK.exists(), reason="needs fonts-noto-cjk")
@pytest.mark.parametrize("line", ["来週の会議はオンラインで行います", "下周的会议将在网上举行"])
def test_japanese_and_chinese(line):
    assert first_page(pictured(written([line], font=CJK))).text == line + "\n"


@pytest.mark.parametrize("way", ["small", "grey on grey", "outlines"])
def test_the_short_cuts_read_what_the_whole_page_gives(way):
    quick, full = (first_page(PICTURED[way], PROSE[:20], thorough=thorough) for thorough in (False, True))
    assert (quick.text, quick.phones, quick.lettering) == (full.text, full.phones, full.lettering)


@pytest.mark.parametrize("height", [20, 44, 90])
@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 70)], ids=["dark", "light"])
@pytest.mark.parametrize("face", ["DejaVuSans-Bold", "STIXGeneralItalic", "DejaVuSansMono"])
def test_the_quick_networks_lose_no_address_that_the_full_ones_read(face, ink, paper, height):
    picture = written(["pay.example.com"], (12 * height, 3 * height), ink, paper, height, FONT.with_stem(face))
    edit = pictured(picture, (20, 40, 6 * height, 1.5 * height))
    quick, full = (first_page(edit, thorough=thorough).addresses for thorough in (False, True))
    assert quick == full == ("pay.example.com",)


def test_a_pictured_button_labels_its_link():
    def edit(pdf, page):
        pages.draw_picture(pdf, page, written(["Open"], (140, 72), "white", "#c00000"), (250, 200, 70, 36))
        pages.annotate(pdf, page, "Link", (250, 200, 320, 236), A=pages.uri(TARGET))

    assert [(link.target, link.label) for link in first_page(edit, PROSE[:30]).links] == [(TARGET, "Open")]


SECRET = "Nobody sees this sentence"


def switched_off(pdf, page):
    layer = pdf.make_indirect(Dictionary(Type=Name.OCG, Name="Notes"))
    pdf.Root.OCProperties = Dictionary(OCGs=[layer], D=Dictionary(OFF=[layer]))
    adding(f"/OC {page.add_resource(layer, Name.Properties)} BDC {writing(SECRET)} EMC")(pdf, page)


def in_a_shrunken_form(pdf, page):
    name = page.add_resource(as_form(pdf, adding(writing(SECRET))), Name.XObject)
    adding(f"0.05 0 0 0.05 0 0 cm {name} Do")(pdf, page)


HIDDEN = {
    "invisible": adding(f"3 Tr {writing(SECRET)}"),
    "white": adding(f"1 g {writing(SECRET)}"),
    "blue on blue": adding(f"0 0 1 rg 60 280 300 50 re f {writing(SECRET)}"),
    "white on a white picture": lambda pdf, page: (
        pictured(Image.new("L", (50, 50), 255), (60, 280, 300, 50))(pdf, page),
        adding(f"1 g {writing(SECRET)}")(pdf, page),
    ),
    "clear": lambda pdf, page: adding(f"{page.add_resource(Dictionary(ca=0), Name.ExtGState)} gs {writing(SECRET)}")(
        pdf, page
    ),
    "tiny": adding(writing(SECRET, size=0.8)),
    "shrunken": in_a_shrunken_form,
    "off the page": adding(writing(SECRET, (700, 300))),
    "under a box": adding(f"{writing(SECRET)} 1 g 60 280 300 50 re f"),
    "under a picture": lambda pdf, page: (
        adding(writing(SECRET))(pdf, page),
        pictured(Image.new("L", (50, 50), 99), (60, 280, 300, 50))(pdf, page),
    ),
    "clipped away": adding(f"0 0 1 1 re W n {writing(SECRET)}"),
    "in a layer that is off": switched_off,
}
SHOWN = {
    "white on blue": adding(f"0 0 1 rg 60 280 300 50 re f 1 g {writing(SECRET)}"),
    "red on green": adding(f"0 0.5 0 rg 60 280 300 50 re f 1 0 0 rg {writing(SECRET)}"),
    "in a frame": adding(f"{writing(SECRET)} 60 280 300 50 re S"),
    "small print": adding(writing(SECRET, size=4)),
    "stroked in black": adding(f"1 g 1 Tr {writing(SECRET)}"),
    "clipped to its cell": adding(f"60 280 300 50 re W n {writing(SECRET)}"),
    "highlighted": lambda pdf, page: adding(
        f"{writing(SECRET)} {page.add_resource(Dictionary(ca=0.4), Name.ExtGState)} gs 1 1 0 rg 60 280 300 50 re f"
    )(pdf, page),
}


@pytest.mark.parametrize("thorough", [False, True])
@pytest.mark.parametrize("way", HIDDEN)
def test_hidden_text_is_set_apart(way, thorough):
    page = first_page(HIDDEN[way], MESSAGE, thorough=thorough)
    assert (page.text.splitlines(), page.hidden_text) == (list(MESSAGE), SECRET + "\n")


@pytest.mark.parametrize("way", SHOWN)
def test_shown_text_is_kept(way):
    page = first_page(SHOWN[way], MESSAGE)
    assert (page.text.splitlines(), page.hidden_text) == ([*MESSAGE, SECRET], "")


def test_unseen_letters_do_not_break_up_a_number():
    broken = "BT /F1 12 Tf 72 300 Td (Call 1-800-5) Tj /F1 0.1 Tf (zz) Tj /F1 12 Tf (55-0142) Tj ET"
    assert [phone.number for phone in first_page(adding(broken)).phones] == [NUMBER]


@pytest.mark.parametrize(("layer", "is_hidden"), [(PROSE[:3], True), (MESSAGE, False)], ids=["decoy", "true"])
def test_a_text_layer_over_a_picture(layer, is_hidden):
    def edit(pdf, page):
        pictured(written(MESSAGE))(pdf, page)
        adding("3 Tr " + " ".join(writing(line, (80, 130 - 18 * row)) for row, line in enumerate(layer)))(pdf, page)

    page = first_page(edit)
    assert (page.text.splitlines(), page.lettering, bool(page.hidden_text)) == (list(MESSAGE), "picture", is_hidden)


def renamed(rename):
    def edit(pdf, page):
        pairs = " ".join(f"<{code:02x}> <{ord(rename(chr(code))):04x}>" for code in range(33, 127))
        names = f"begincmap 1 begincodespacerange <00> <ff> endcodespacerange 94 beginbfchar {pairs} endbfchar endcmap"
        font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
        font.ToUnicode = pdf.make_stream(names.encode())
        lines = " ".join(f"({line}) Tj T*" for line in MESSAGE)
        adding(f"BT {page.add_resource(font, Name.Font)} 12 Tf 16 TL 72 200 Td {lines} ET")(pdf, page)

    return edit


LIES = {
    "other letters": renamed(lambda letter: chr(97 + (ord(letter) * 7 + 3) % 26)),
    "capitals": renamed(lambda letter: chr(65 + ord(letter) % 26)),
    "one letter": renamed(lambda _: "a"),
    "digits": renamed(lambda letter: str(ord(letter) % 10)),
    "spaces": renamed(lambda _: " "),
    "private codes": renamed(lambda letter: chr(0xE000 + ord(letter))),
    "Chinese": renamed(lambda letter: chr(0x5000 + ord(letter))),
    "Greek": renamed(lambda letter: chr(0x3B1 + ord(letter) % 24)),
    "replacement text": adding(
        " ".join(
            f"/Span <</ActualText ({PROSE[row][:30]})>> BDC {writing(line, (72, 200 - 16 * row))} EMC"
            for row, line in enumerate(MESSAGE)
        )
    ),
}


@pytest.mark.parametrize("lines", [(), PROSE[:4]], ids=["alone", "beside honest text"])
@pytest.mark.parametrize("way", LIES)
def test_a_font_that_names_other_letters(way, lines):
    assert first_page(LIES[way], lines).text.splitlines() == [*lines, *MESSAGE]


@pytest.mark.parametrize("matrix", ["1 0 0 1 72 300", "0 1 -1 0 300 72"], ids=["level", "upright"])
@pytest.mark.parametrize("count", [1, 2])
def test_letters_that_are_set_one_by_one_make_lines(count, matrix):
    """Browsers print so, and PDFium takes a sparse page of it for vertical writing."""
    lines = ["a tiny little list: lit.example.com/it", "or call 1-800-555-0142"][:count]

    def edit(pdf, page):
        font = page.add_resource(Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Courier), Name.Font)
        for row, line in enumerate(lines):
            letters = " 7.2 0 Td ".join(f"({letter}) Tj" for letter in line)
            adding(f"BT {font} 12 Tf {matrix} Tm 0 {-13 * row} Td {letters} ET")(pdf, page)

    page = first_page(edit)
    assert (page.text.split(), page.addresses) == (" ".join(lines).split(), ("lit.example.com/it",))


def test_text_that_is_drawn_twice_to_look_bold_is_no_lie():
    page = first_page(adding(writing(SECRET) + " " + writing(SECRET, (72.2, 300))))
    assert (page.text, page.lettering, page.hidden_text) == (SECRET + "\n", "text", "")


def test_plain_text_needs_no_ocr(tmp_path):
    (file := tmp_path / "plain.pdf").write_bytes(
        document(pictured(pages.qr_code(TARGET), (72, 20, 99, 99)), PROSE[:40])
    )
    program = "import sys; from page_helpers import *; look_at(Path(sys.argv[1]).read_bytes()); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", program, file], cwd=Path(__file__).parent, capture_output=True, check=True
    )
    assert b"pdfvet.pages.codes" in done.stdout and b"onnxruntime" not in done.stdout


def test_ocr_leaves_nothing_behind(tmp_path):
    """Its runtime would store a device id, and report to its makers."""
    program = "import PIL.Image; from pdfvet.pages.ocr import engine; engine.read_line(PIL.Image.new('L', (96, 48)))"
    names = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    subprocess.run([sys.executable, "-c", program], env=names | {"HOME": str(tmp_path)}, cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())


def letter(blur=0, size=15):
    picture = Image.new("L", (600, 800), 255)
    for row, line in enumerate(PROSE[: 8 if not blur else 25]):
        ImageDraw.Draw(picture).text((40, 40 + 28 * row), line, font_size=size)
    return picture.filter(ImageFilter.GaussianBlur(blur))


def with_dialog(picture):
    picture.paste(written(["Open"], (200, 90), 255, 60), (200, 350))
    return picture


@pytest.mark.parametrize(
    ("picture", "is_blurred"),
    [
        (letter(3), True),
        (letter(6), True),
        (with_dialog(letter(5)), True),
        (letter(4).point(lambda level: level * 0.6), True),
        (letter(), False),
        (Image.fromarray(np.random.default_rng(0).integers(230, 248, (800, 600), np.uint8)), False),
        (Image.linear_gradient("L"), False),
        (Image.frombytes("L", (30, 40), Random(0).randbytes(1200)).resize((600, 800), Image.Resampling.BICUBIC), False),
    ],
)
def test_blurred_documents(picture, is_blurred):
    def edit(pdf, page):
        pages.draw_picture(pdf, page, picture, pages.WHOLE_PAGE)
        pages.annotate(pdf, page, "Link", A=pages.uri(TARGET))

    assert first_page(edit).blurred is is_blurred


def test_a_long_scan_is_skimmed_and_says_so(monkeypatch):
    monkeypatch.setattr(viewing, "_ALLOWANCE", 40)
    monkeypatch.setattr(viewing, "_LEAST_ALLOWANCE", 40)
    scan = written([*PROSE[:12], "", "", *MESSAGE], (1224, 600), height=22)
    seen, gaps = look_at(of_pages(2, lambda pdf: pictured(scan, (0, 200, 612, 300))(pdf, pdf.pages[1])))
    assert (gaps, seen.scope) == ([], "On the scanned page 2, only the most prominent lines were read.")
    assert set(MESSAGE) < set(seen.seen[1].text.splitlines()) and PROSE[11] not in seen.seen[1].text
