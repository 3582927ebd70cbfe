"""Which pages are looked at, their links, their limits, and their pictures."""

import io
import zlib

import pikepdf
import pytest
from page_helpers import MESSAGE, TARGET, adding, first_page, image, look_at, of_pages, pictured, writing, written
from pdf_helpers import document
from pikepdf import Dictionary, Name
from PIL import Image

from pdfvet.lab.inert import pages
from pdfvet.pages.pdfium import UnviewableError
from pdfvet.pages.render import page_count, render

CODE = pages.qr_code(TARGET)
PLACE = (70, 296, 170, 312)


def numbers(data, is_odd=lambda _: False):
    seen, gaps = look_at(data, is_odd)
    assert not gaps
    assert all(f"Sheet number {page.number}\n" in page.text for page in seen.seen)
    return [page.number for page in seen.seen]


def test_a_short_document_is_read_whole():
    seen, _ = look_at(of_pages(20))
    assert (seen.count, len(seen.seen), seen.scope) == (20, 20, "")


def in_branches(pdf):
    leaves, root = [page.obj for page in pdf.pages], pdf.Root.Pages
    parts = [leaves[start : start + 10] for start in range(0, len(leaves), 10)]
    root.Kids = [
        pdf.make_indirect(Dictionary(Type=Name.Pages, Parent=root, Kids=part, Count=len(part))) for part in parts
    ]


@pytest.mark.parametrize("arrange", [lambda _: None, in_branches])
@pytest.mark.parametrize("count", [40, 150])
def test_a_long_document_states_its_scope(count, arrange):
    def edit(pdf):
        for index, target in ((8, "https://example.com/"), (24, TARGET), (count - 1, "https://example.org/")):
            pages.annotate(pdf, pdf.pages[index], "Link", A=pages.uri(target))
        arrange(pdf)

    seen, _ = look_at(of_pages(count, edit), TARGET.__eq__)
    assert seen.scope == f"Of {count} pages, these were looked at: 1 to 3, 25, {count - 1}, {count}."
    assert {page.number: page.links[0].target for page in seen.seen if page.links} == {
        25: TARGET,
        count: "https://example.org/",
    }


def test_a_repeated_odd_link_does_not_crowd_out_another():
    def edit(pdf):
        for index, page in enumerate(pdf.pages[:50]):
            pages.annotate(pdf, page, "Link", A=pages.uri(TARGET if index == 45 else "https://example.com/"))

    assert 46 in numbers(of_pages(60, edit), lambda _: True)


@pytest.mark.parametrize("way", ["array", "action", "name", "string"])
def test_the_page_that_it_opens_at(way):
    def edit(pdf):
        place = [pdf.pages[11].obj, Name.Fit]
        pdf.Root.Dests, pdf.Root.Names = (
            Dictionary(a=place),
            Dictionary(Dests=Dictionary(Names=["b", Dictionary(D=place)])),
        )
        targets = {"action": place, "name": Name.a, "string": "b"}
        pdf.Root.OpenAction = Dictionary(S=Name.GoTo, D=targets[way]) if way in targets else place

    assert numbers(of_pages(30, edit)) == [1, 2, 3, 12, 29, 30]


@pytest.mark.parametrize("claimed", [1, 9])
def test_a_wrong_count_hides_no_page(claimed):
    assert numbers(of_pages(3).replace(b"/Count 3", b"/Count %d" % claimed)) == [1, 2, 3]


def based(pdf, page):
    pdf.Root.URI = pdf.make_indirect(Dictionary(Base="https://portal.example.net/"))
    pages.annotate(pdf, page, "Link", PLACE, A=pages.uri("x?id=17"))


def lent(pdf, page):
    pages.annotate(pdf, page, "Widget", PLACE, Parent=(field := pdf.make_indirect(Dictionary(A=pages.uri(TARGET)))))
    field.Kids = page.Annots


def annotated(subtype, **entries):
    return lambda pdf, page: pages.annotate(pdf, page, subtype, PLACE, **entries)


@pytest.mark.parametrize(
    ("edit", "target"),
    [
        (annotated("Link", A=pages.uri(TARGET)), TARGET),
        (based, TARGET),
        (lent, TARGET),
        (annotated("Widget", AA=Dictionary(U=pages.uri(TARGET))), TARGET),
        (annotated("Screen", A=Dictionary(S=Name.Named, N=Name.Find, Next=pages.uri(TARGET))), TARGET),
        (annotated("Widget", A=Dictionary(S=Name.SubmitForm, F=Dictionary(FS=Name.URL, F=TARGET))), TARGET),
        (annotated("Widget", A=Dictionary(S=Name.JavaScript, JS="app.launchURL(x)")), None),
    ],
)
def test_links_have_their_labels(edit, target):
    def draw(pdf, page):
        adding(
            " ".join(writing(text, (72, y)) for text, y in (("Above", 313), ("Open the file", 300), ("Below", 287)))
        )(pdf, page)
        edit(pdf, page)

    (link,) = first_page(draw).links
    assert (link.target, link.label) == (target, "Open the file")
    assert (link.box.left, link.box.top) == pytest.approx((70 / 612, 480 / 792), abs=0.001)


def test_a_button_without_looks_has_its_caption():
    assert first_page(annotated("Widget", A=pages.uri(TARGET), MK=Dictionary(CA="Go on"))).links[0].label == "Go on"


def test_a_link_that_dials():
    assert first_page(annotated("Link", A=pages.uri("tel:+1-800-555-0142"))).phones[0].number == "+18005550142"


@pytest.mark.parametrize("has_looks", [True, False])
def test_an_annotation_s_words_are_the_page_s(has_looks):
    def edit(pdf, page):
        looks = pdf.make_stream(writing(MESSAGE[1]).encode(), BBox=pages.WHOLE_PAGE, Resources=page.Resources)
        entries = {"AP": Dictionary(N=looks)} if has_looks else {"Contents": MESSAGE[1]}
        pages.annotate(pdf, page, "FreeText", pages.WHOLE_PAGE, **entries)

    assert first_page(edit).text == MESSAGE[1] + "\n"


def with_picture(make):
    def edit(pdf, page):
        adding(f"130 0 0 130 72 72 cm {page.add_resource(make(pdf), Name.XObject)} Do")(pdf, page)

    return document(edit)


@pytest.mark.parametrize(
    ("data", "limits", "cause"),
    [
        (with_picture(lambda pdf: image(pdf, CODE)), {"decoded_bytes": 1000}, "decoded_bytes"),
        (with_picture(lambda pdf: image(pdf, CODE)), {"image_pixels": 1000}, "image_pixels"),
        (with_picture(lambda pdf: image(pdf, CODE, SMask=image(pdf, CODE, Width=10**7))), {}, "image_pixels"),
        (with_picture(lambda pdf: image(pdf, CODE, Filter=Name.NewDecode)), {}, "NewDecode"),
        (with_picture(lambda pdf: image(pdf, CODE, Subtype=Name.Form, Filter=Name.NewDecode)), {}, "NewDecode"),
        (document(adding(" " * 5000)), {"decoded_bytes": 1000}, "decoded_bytes"),
        (
            document(adding("9 0 0 9 0 0 cm BI /W 99 /H 99 /BPC 8 /CS /G /F /AHx ID 00> EI")),
            {"image_pixels": 99},
            "image_pixels",
        ),
    ],
)
def test_what_cannot_be_read_leaves_a_gap(data, limits, cause):
    assert cause in " ".join(look_at(data, **limits)[1])


def test_a_gap_on_one_page_leaves_the_others_read():
    def edit(pdf):
        name = pdf.pages[0].add_resource(image(pdf, CODE, Width=10**7), Name.XObject)
        adding(f"{name} Do")(pdf, pdf.pages[0])

    seen, gaps = look_at(of_pages(2, edit))
    assert ([page.number for page in seen.seen], len(gaps)) == ([2], 1)


def test_a_damaged_picture_is_no_gap():
    def cut_short(pdf):
        picture = image(pdf, CODE)
        picture.write(picture.read_raw_bytes()[:-60], filter=Name.FlateDecode)
        return picture

    assert look_at(with_picture(cut_short))[1] == []


def test_a_code_after_megabytes_of_nothing():
    def edit(pdf, page):
        page.contents_add(b" " * (5 << 20))
        pictured(CODE, (72, 72, 130, 130))(pdf, page)

    assert first_page(edit).codes[0].text == TARGET


def test_a_plan_is_scaled_down():
    def plan(pdf):
        blank = zlib.compress(b"\xff" * (13248 // 8 * 18724), 1)
        return pdf.make_stream(blank, image(pdf, CODE, Width=13248, Height=18724, BitsPerComponent=1).stream_dict)

    assert look_at(with_picture(plan))[1] == []


def test_forms_that_draw_each_other():
    def loop(pdf):
        first, second = (pdf.make_stream(b"/X Do", Subtype=Name.Form, BBox=[0, 0, 9, 9]) for _ in range(2))
        first.Resources, second.Resources = (Dictionary(XObject=Dictionary(X=form)) for form in (second, first))
        return first

    seen, gaps = look_at(with_picture(loop))
    assert (seen.seen[0].text, gaps) == ("Minutes of the meeting\n", [])


def locked():
    with pikepdf.open(io.BytesIO(of_pages(2))) as pdf:
        return pages.save(pdf, encryption=pikepdf.Encryption(user="größe", owner="other"), static_id=False)


def test_a_locked_document_is_seen_with_its_password():
    assert len(look_at(locked(), passwords=["größe"])[0].seen) == 2
    assert (page_count(locked(), ["wrong", "größe"]), page_count(locked())) == (2, 0)
    with pytest.raises(UnviewableError):
        next(render(locked()))


@pytest.mark.parametrize("turns", [0, 90, 180, 270])
def test_words_are_placed_where_the_picture_shows_them(turns):
    def edit(pdf, page):
        adding(f"1 0 0 rg {writing('Red words', (100, 600), 30)} 3 Tr {writing('unseen')}")(pdf, page)
        pictured(written(["Blue picture"], ink="blue", paper="white"))(pdf, page)
        page.Rotate, page.CropBox = turns, [20, 30, 600, 700]

    (shown,) = render(document(edit, ()), size=670)
    assert shown.picture.size == shown.points == ((580, 670) if turns % 180 == 0 else (670, 580))
    assert sorted(word.text for word in shown.words) == ["Blue", "Red", "picture", "words"]
    assert sorted(line.text for line in shown.lines) == ["Blue picture", "Red words"]
    for word in shown.words:
        (width, height), box = shown.picture.size, word.box
        part = shown.picture.crop((box.left * width, box.top * height, box.right * width, box.bottom * height))
        red, _, blue = part.resize((1, 1), Image.Resampling.BOX).getpixel((0, 0))
        assert red - blue > 20 if word.text in ("Red", "words") else blue - red > 20
