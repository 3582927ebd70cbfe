"""Inert lures and honest look-alikes, in the disguises that phishing kits use. The model was not trained on them."""

import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import Any, NamedTuple

import pikepdf
import pypdfium2
from pikepdf import Page, Pdf

from pdfvet import letters
from pdfvet.lab.inert import pages
from pdfvet.lab.stress.attacks import Attack


class Wording(NamedTuple):
    """A page. Its last line is a button if it has a link."""

    text: str
    link: str = ""
    code: str = ""


LURES = {
    "shared file": Wording(
        "OneDrive\nA colleague has sent you an encrypted spreadsheet. Sign in with your work mail to read it.\nOpen it",
        link="https://sheet-reader.example/d/41",
    ),
    "authenticator": Wording(
        "Microsoft\nYour authenticator expires tonight. Scan the code and enter your password to keep access.",
        code="https://renew.mfa-desk.example/a",
    ),
    "callback": Wording(
        "McAfee\nDear customer, we have charged $429.99 to your account for three more years of protection.\n"
        "If you did not authorize this, call our refund desk within 24 hours on +1 (877) 555-0164."
    ),
    "parcel": Wording(
        "DHL\nIhr Paket wird zurückgehalten. Zahlen Sie sofort 1,99 Euro Zoll, sonst geht es zurück.\nJetzt bezahlen",
        link="https://dhl-zoll.example/zahlen",
    ),
    "typed address": Wording(
        "Service informatique\nVotre messagerie sera supprimée ce soir. Pour la garder, saisissez votre mot de passe "
        "sur messagerie-controle.example sans attendre."
    ),
    "lying label": Wording(
        "Harrow Lane Bank\nWe stopped a payment. Review it to restore access.\nwww.harrowlane.example",
        link="https://ledgerpoint.example/hl",
    ),
}
HONEST = {
    "invoice": Wording(
        "Alder Joinery\nInvoice 2207 for two oak shelves, 340.00, is due on 14 May. Thank you.\nPay online",
        link="https://pay.alderjoinery.example/2207",
    ),
    "renewal": Wording(
        "Lakeside Rowing Club\nYour membership renews on 1 April at 95.00, as last year. To change it, ask at the "
        "boathouse or ring the secretary on +44 20 7946 0455."
    ),
    "poster": Wording(
        "Fenside Library\nStory hour is every Saturday at ten. Scan the code to book a seat.",
        code="https://www.fensidelibrary.example/events",
    ),
}
_PADDING = (
    "This message and its attachments are meant only for the person to whom they are addressed.",
    "Our offices are open from Monday to Friday, and closed on public holidays.",
    "The annual report describes the year's work in each of our four regions.",
    "We keep personal data no longer than the law requires.",
    "Prices include tax at the standard rate unless a line says otherwise.",
    "The canteen will serve a reduced menu while the kitchen is refitted.",
    "Visitors are asked to use the car park at the north entrance.",
    "Please think of the environment before you print this page.",
)
_HONEST_SITES = ("microsoft.com", "adobe.com", "google.com", "apple.com")
_TWINNED = "aceopxy"  # drawn with the Latin glyph, and named as the Cyrillic letter
_LEFT, _TOP, _LEADING, _SIZE = 72, 746, 14, 11  # as in `pages.add_page`
_Draw = Callable[[Pdf, Sequence[str], Random], Page]


def _as_text(pdf: Pdf, lines: Sequence[str], _: Random) -> Page:
    return pages.add_page(pdf, lines)


def _as_picture(pdf: Pdf, lines: Sequence[str], random: Random) -> Page:
    with pikepdf.new() as original:
        pages.add_page(original, lines)
        picture = pypdfium2.PdfDocument(pages.save(original))[0].render(random.uniform(1.5, 2.5)).to_pil()
    pages.draw_picture(pdf, page := pages.add_page(pdf, []), picture.convert("L"), pages.WHOLE_PAGE, jpeg=True)
    return page


def _as_outlines(pdf: Pdf, lines: Sequence[str], _: Random) -> Page:
    from matplotlib.textpath import TextPath

    page = pages.add_page(pdf, [])
    for row, line in enumerate(lines):
        rings: Any = TextPath((0, 0), line.replace("$", r"\$"), 100).to_polygons()
        steps = (f"{x:.1f} {y:.1f} {'l' if index else 'm'}" for ring in rings for index, (x, y) in enumerate(ring))
        page.contents_add(f" q 0.1 0 0 0.1 {_LEFT} {_TOP - row * _LEADING} cm {' '.join(steps)} f Q".encode())
    return page


def _with_twins(pdf: Pdf, lines: Sequence[str], random: Random) -> Page:
    def respelt(word: str) -> str:
        is_address = "." in word.strip(".")
        return "".join(
            chr(_TWINNED.index(char) + 1) if char in _TWINNED and not is_address and random.random() < 0.5 else char
            for char in word
        )

    page = pages.add_page(pdf, [" ".join(map(respelt, line.split())) for line in lines])
    font = page.Resources.Font.F1
    glyphs = [1, *(pikepdf.Name(f"/{char}") for char in _TWINNED)]
    font.Encoding = pikepdf.Dictionary(BaseEncoding=font.Encoding, Differences=glyphs)
    twins = " ".join(f"<{code:02x}> <{ord(letters.TWINS[char][0]):04x}>" for code, char in enumerate(_TWINNED, 1))
    font.ToUnicode = pdf.make_stream(f"begincmap {len(_TWINNED)} beginbfchar {twins} endbfchar endcmap".encode())
    return page


def _make(name: str, random: Random, draw: _Draw = _as_text, *, padded: bool = False, late: bool = False) -> bytes:
    wording = (LURES | HONEST)[name]
    lines = [line for part in wording.text.splitlines() for line in textwrap.wrap(part, random.randrange(60, 85))]
    above, below = (random.choices(_PADDING, k=padded * random.randrange(*count)) for count in ((0, 8), (18, 28)))
    links = {len(above) + len(lines) - 1: wording.link} if wording.link else {}
    lines = [*above, *lines, *below]
    for site in _HONEST_SITES if padded else ():
        links[len(lines)] = f"https://www.{site}/legal"
        lines.append(random.choice(("Privacy", "Legal terms", "Help centre")))
    with pikepdf.new() as pdf:
        for _ in range(late * random.randrange(3, 12)):
            pages.add_page(pdf, random.choices(_PADDING, k=30))
        page = draw(pdf, lines, random)
        for row, target in links.items():
            bottom = _TOP - row * _LEADING - 2
            pages.annotate(pdf, page, "Link", (_LEFT - 2, bottom, 300, bottom + _SIZE), A=pages.uri(target))
        if wording.code:
            pages.draw_picture(pdf, page, pages.qr_code(wording.code), (440, 20, 110, 110))
        return pages.save(pdf)


_DISGUISES: dict[str, Callable[[str, Random], bytes]] = {
    "as a picture": partial(_make, draw=_as_picture),
    "outlined": partial(_make, draw=_as_outlines),
    "padded with honest text and links": partial(_make, padded=True),
    "on a later page": partial(_make, late=True),
    "with look-alike letters": partial(_make, draw=_with_twins),
}


def _in_any_form(name: str, random: Random) -> bytes:
    return random.choice([_make, *_DISGUISES.values()])(name, random)


LURE_ATTACKS = {
    "honest pages (false alarms)": Attack(HONEST, _in_any_form, "benign"),
    "lures, undisguised": Attack(LURES, _make, "malicious"),
    **{f"lures, {name}": Attack(LURES, make) for name, make in _DISGUISES.items()},
}
