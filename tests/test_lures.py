import csv
import io
import re
from email.message import EmailMessage
from random import Random

import pikepdf
import pytest
from pdf_helpers import document, ids, scan
from PIL import Image, ImageDraw, ImageFilter

from pdfvet.judge.pitches import make_pitches
from pdfvet.lab.inert import build, pages, wrap
from pdfvet.lab.lures.disguises import with_twins
from pdfvet.models.lure.model import LureModel
from pdfvet.render.formats import Format, report_writer
from tools.lures import corpus

PROSE = pages.prose(Random(0), 50)
BAIT = ("Your password is about to expire.", "Scan the code to keep your account.")
PLAIN, ADDRESSED = "https://portal.example.net/x", "https://portal.example.net/?u=me@example.com"
BUTTON, SMALL = (200, 400, 400, 440), (72, 600, 200, 612)
CALLBACK = (
    "Norton",
    "Dear customer, your plan has been renewed and $489.99 will be debited from your account today.",
    "If you did not authorize this charge, call our refund desk within 24 hours on +1 (888) 555-0142.",
)


def linked(lines, target, box=SMALL, picture=None):
    def edit(pdf, page):
        pages.annotate(pdf, page, "Link", box, A=pages.uri(target))
        if picture:
            pages.draw_picture(pdf, page, picture, (0, 0, 612, 792))

    return document(edit, lines)


def coded(lines, content):
    return document(lambda pdf, page: pages.draw_picture(pdf, page, pages.qr_code(content), (400, 20, 130, 130)), lines)


def written(lines):
    return document(lambda *_: None, lines)


def letter(blur=0):
    picture = Image.new("L", (600, 800), 255)
    for row, line in enumerate(PROSE[:25]):
        ImageDraw.Draw(picture).text((40, 40 + 28 * row), line, font_size=15)
    return picture.filter(ImageFilter.GaussianBlur(blur))


def pitches(markup, recipients=()):
    return list(make_pitches([corpus.Document("", False, "", "", markup).page()], recipients))


def score(markup):
    return LureModel().score(pitches(markup))


LURES = {
    "locked file": lambda: linked(["This file is encrypted.", "Tap here to unlock the file"], PLAIN),
    "archive": lambda: linked(["Ihre Rechnung ist bereit.", "Rechnung herunterladen"], "https://example.net/r.zip"),
    "addressed": lambda: linked(["Vérifiez votre compte"], ADDRESSED),
    "written": lambda: written(["Confirm your account at http://203.0.113.5/a."]),
    "program": lambda: linked(["Scan 0031"], "https://example.net/scan.exe"),
    "empty page": lambda: linked([], "http://203.0.113.5/", pages.WHOLE_PAGE),
    "blurred": lambda: linked([], PLAIN, pages.WHOLE_PAGE, letter(blur=5)),
    "padded": lambda: linked(["Please verify your account.", *PROSE], "http://203.0.113.5/"),
    "user name": lambda: linked(["Continue"], "https://www.example.com@example.net/", BUTTON),
    "unasked": lambda: document(
        lambda pdf, _: setattr(pdf.Root, "OpenAction", pages.uri("http://203.0.113.5/")), PROSE
    ),
    "by script": lambda: document(
        lambda pdf, _: pages.add_field(pdf, "go", box=BUTTON, A=pages.javascript(pdf, f"app.launchURL('{PLAIN}')")),
        ["Sign in with your mail password to view the protected document"],
    ),
}
ORDINARY = {
    "flyer": lambda: linked(["Summer fair", "Sunday from ten"], "https://example.com/", pages.WHOLE_PAGE),
    "shop": lambda: linked(
        ["Thank you for your order.", "Click here for our shop"], "https://example.com/shop", BUTTON
    ),
    "manual": lambda: linked(["Download the installer from our site.", *PROSE], "https://example.com/setup.exe"),
    "advice": lambda: linked(["Phishing often says that your password expires.", *PROSE], "https://example.com/advice"),
    "router": lambda: linked(["Router set-up", "Sign in with your password"], "http://192.168.0.1/"),
    "newsletter": lambda: linked(["Newsletter", *PROSE], "https://example.com/unsubscribe?e=me@example.com"),
    "invoice": lambda: linked(["Invoice 17: 40.00 due", "View invoice"], "https://pay.example.com/17", BUTTON),
    "no way to act": lambda: written(BAIT),
    "boarding pass": lambda: coded(("Boarding pass", "Scan at the gate"), "M1DOE/JO EABC123 AAABBB"),
    "ticket": lambda: coded(
        ("Your ticket", "Scan this code at the entrance"), "https://example.com/t?u=me@example.com"
    ),
    "bill": lambda: coded(("Invoice 17", "Scan the code to pay"), "https://pay.example.com/17"),
    "receipt": lambda: coded(("Scan the code to view your receipt",), "https://shop.example.com/r/17"),
    "gift card": lambda: coded(("Gift card", "This card expires in May"), "https://shop.example.com/g/17"),
    "network": lambda: coded(("Guest network",), "WIFI:S:guests;;"),
    "menu": lambda: coded(("Our menu",), "https://bit.ly/x"),
}


@pytest.mark.parametrize("name", LURES)
def test_link_lures(name):
    report = scan(LURES[name]())
    assert report.verdict == "suspicious"
    assert "lure.link" in ids(report)


@pytest.mark.parametrize("name", ORDINARY)
def test_look_alikes_stay_clean(name):
    assert scan(ORDINARY[name]()).verdict == "clean"


def test_the_reason_quotes_the_page_and_names_the_sender_and_the_target():
    target = "https://paypa1.github.io/a"
    report = scan(coded(("PayPal", "Hello.", "Confirm your password now or your account will be closed."), target))
    assert report.reason == (
        "Page 1 looks like a lure in the name of PayPal: it says “Confirm your password now or your account will be "
        "closed.”, and its code leads to paypa1.github.io, a host that imitates another."
    )
    found = report.findings[0]
    assert (found.id, found.target, found.where.page, report.evasive) == ("lure.qr", target, 1, False)
    assert report.to_dict()["indicators"]["codes"] == [{"text": target, "format": "QR Code", "page": 1}]
    assert report.indicators.qr_codes == (target,)


def test_a_callback_invoice_reaches_the_report_and_the_table():
    report = scan(written(CALLBACK))
    assert (ids(report), report.indicators.phones) == ({"lure.phone"}, ("+18885550142",))
    report_writer(table := io.StringIO(), Format.CSV)(report)
    (row,) = csv.DictReader(io.StringIO(table.getvalue()))
    assert float(row["lure_score"]) == report.scores.lure >= 0.5
    assert row["phones"].endswith("+18885550142")


def test_a_clean_file_keeps_its_pitches_unpublished():
    report = scan(linked(["Summer fair"], "https://example.com/", (60, 740, 300, 760)))
    assert [offer.target for pitch in report.pitches for offer in pitch.offers] == ["https://example.com/"]
    assert report.to_dict()["indicators"]["links"] == [
        {"label": "Summer fair", "target": "https://example.com/", "page": 1}
    ]
    assert "pitches" not in report.to_dict()
    assert scan(written(PROSE)).scores.lure is None


def test_the_recipient_comes_from_the_mail():
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "a@example.org", "Me <me@example.com>", "Notice"
    mail.add_attachment(coded(BAIT, ADDRESSED), "application", "pdf", filename="a.pdf")
    assert "recipient-in-target" in scan(mail.as_bytes()).pitches[0].offers[0].traits


@pytest.mark.parametrize(
    ("markup", "trait"),
    [
        ("Kestrel Marine Ltd\n[Pay](https://pay.kestrelmarine.example/)", "owner-heads"),
        ("Bäckerei Müller\n[Mehr](https://baeckerei-mueller.example/)", "owner-heads"),
        ("Волгамаш\n[Вход](https://volgamash.example/)", "owner-heads"),
        ("Kestrel Marine Ltd\n[Pay](https://kestrel-verify.example/)", "owner-extended"),
        ("Kestrel Marine Ltd\n[Pay](https://kestre1marine.example/)", "owner-misspelt"),
        ("Kestrel Marine Ltd\n[Pay](https://pay.kestrelmarine.example.org/)", "owner-heads"),
        ("PayPal\npaypal.com\n[Pay](https://other.example/)", "beside-brand"),
        ("[https://kestrel. example/a/b](https://kestrel.example/a/b)", "label-agrees"),
        ("Kestrel\nbills@kestrel.example\n[Pay](https://other.example/)", "page-has-own-mailbox"),
        ("Kestrel\nkestrel.example\n[Pay](https://other.example/)", "beside-issuer"),
        ("PayPal\n[Pay](https://www.paypal.de/)", "brand-agrees"),
        ("PayPal\n[Pay](https://paypal.top/)", "brand-in-foreign-host"),
        ("[www.kestrel.example/pay](https://other.example/)", "label-lies"),
        ("[kestrel.example](https://kestrel.example.other.test/)", "label-lies"),
        ("[kestrel.example](https://pay.kestrel.example/17)", "label-agrees"),
        ("[kestrel.example](https://urldefense.com/v3/__https://kestrel.example__;!!a$)", "label-agrees"),
    ],
)
def test_relations(markup, trait):
    assert trait in pitches(markup)[0].offers[0].traits


@pytest.mark.parametrize("label", ["the ENG.SC forum", "https://www.kestrel."])
def test_an_abbreviation_or_a_broken_address_is_no_lying_label(label):
    assert "label-lies" not in pitches(f"[{label}](https://www.kestrel.example/a)")[0].offers[0].traits


def test_the_end_of_an_address_that_broke_in_its_host_is_no_lying_label():
    assert "label-lies" not in pitches("[github.io/guide](https://kestrel.github.io/guide)")[0].offers[0].traits
    assert "label-lies" in pitches("[kestrel.example/a](https://b.test/kestrel.example/a)")[0].offers[0].traits


def test_the_same_words_are_judged_by_where_they_lead():
    page = "Microsoft\nYour password expires in three days. Change it now to keep access.\n[Change password](%s)"
    assert score(page % "https://account.microsoft.com/security") < 0.5
    assert score(page % "https://microsoft-365.s3.amazonaws.com/security") > 0.5
    assert score(page % "https://elsewhere.example/?next=https://account.microsoft.com/") > 0.5


def test_a_brands_real_links_excuse_no_other():
    padding = "".join(f"\n[Help](https://www.microsoft.com/{number})" for number in range(200))
    (pitch,) = pitches(f"Microsoft\nSign in to keep your mailbox.\n[Keep it](https://mail-keep.example/){padding}")
    scores = LureModel().judge(pitch).scores
    assert scores[0] > 0.5 > max(scores[1:])


@pytest.mark.parametrize(
    "markup",
    [
        "Fernlea Bakery\nWe now take PayPal and Apple Pay.\n[Order ahead](https://app.tillpoint.example/s/81)",
        "Norton Tennis Club\nCourts open in April.\n[Book a court](https://www.nortontennis.example/book)",
        "Fenside Library\nLearn Microsoft Word on Mondays.\n[Course notes](https://opennotes.example/word)",
        "Spring concert\nWith thanks to our sponsors\n[](https://brightwater.example/) [](https://kilnco.test/)",
    ],
)
def test_mentioning_a_brand_or_linking_to_a_stranger_is_no_lure(markup):
    assert score(markup) < 0.5


@pytest.mark.parametrize(
    ("lines", "claim"),
    [
        (("Geek Squad", *CALLBACK[1:]), "a lure in the name of Geek Squad:"),
        ((*CALLBACK[1:], "Paid with PayPal"), "a lure that names PayPal:"),
        (("Billing Desk", *CALLBACK[1:], "Paid with PayPal"), 'a lure headed "Billing Desk":'),
    ],
)
def test_the_reason_claims_no_more_about_the_sender_than_the_page(lines, claim):
    assert claim in scan(written(lines)).reason


@pytest.mark.parametrize("endings", [("test", "invalid", "example"), ("example.com", "example.net", "example.org")])
def test_reserved_endings_carry_no_signal(endings):
    swapped = dict(zip(("example", "test", "invalid"), endings, strict=True))
    for each in list(corpus.read("c"))[::4]:
        other = re.sub(r"(?<=\w\.)(example|test|invalid)\b(?!\.(com|net|org))", lambda old: swapped[old[1]], each.body)
        assert score(other) == pytest.approx(score(each.body), abs=1e-3), other


def test_layout_and_producer_carry_no_signal():
    lines = ["Kestrel Marine", "Your statement is ready."]
    with pikepdf.open(io.BytesIO(linked(lines, PLAIN, (500, 10, 520, 20)))) as pdf:
        pdf.docinfo["/Producer"] = "Another program"
        pdf.pages[0].MediaBox = [0, 0, 1200, 900]
        other = pages.save(pdf)
    assert scan(other).scores.lure == scan(linked(lines, PLAIN, (50, 100, 550, 400))).scores.lure


def test_look_alike_letters_change_no_score_and_are_evasive():
    text, link = "Your mailbox is full. Confirm your password to keep it.", "\nQR(https://mail-keep.example/)"
    model, (pitch,) = LureModel(), pitches(with_twins(text, Random(1)).replace("ll", "l\u200bl") + link)
    assert model.score([pitch]) == pytest.approx(score(text + link), abs=0.01)
    assert model.evasions(model.judge(pitch), 0) == ["letters"]


def test_a_risky_link_is_weighed_on_any_page():
    with pikepdf.open(io.BytesIO(wrap(build("greeting"), "padding", "padding"))) as pdf:
        pdf.pages.extend(pikepdf.open(io.BytesIO(LURES["archive"]())).pages)
        assert {"lure.link", "evasion.padding"} <= ids(scan(pages.save(pdf)))


def test_allowed_domains_and_ignored_findings():
    lure = coded(BAIT, ADDRESSED)
    assert ids(scan(lure, allow_domains=("example.net",))) == set()
    assert scan(lure, ignore=("lure",)).verdict == "clean"


@pytest.mark.parametrize("batch", sorted(path.name for path in corpus.FOLDER.iterdir() if path.is_dir()))
def test_the_corpus_names_only_reserved_hosts(batch):
    reserved = re.compile(
        r"(^|\.)(example|test|invalid|example\.(com|net|org))$|^(192\.0\.2|198\.51\.100|203\.0\.113)\."
    )
    named = {host for each in corpus.read(batch) for host in corpus.hosts_in(each)}
    assert len(named) > 50
    assert [host for host in named if not reserved.search(host)] == []
