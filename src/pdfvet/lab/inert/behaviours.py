"""Each behaviour adds itself to an open PDF, in a spelling that a seed chooses."""

import io
import zipfile
from collections.abc import Callable
from html import escape
from random import Random

import pikepdf
from pikepdf import Dictionary, Name, Object, Pdf

from pdfvet.lab.inert import pages, scripts

Behaviour = Callable[[Pdf, Random], object]
PROGRAM = b"MZ" + bytes(62) + b"Only a signature: this is not a program."


def _hang(pdf: Pdf, random: Random, action: Object, *, automatic: bool = False) -> None:
    triggers = pages.AUTOMATIC_TRIGGERS if automatic else pages.TRIGGERS
    random.choice(list(triggers.values()))(pdf, pdf.make_indirect(action) if random.random() < 0.5 else action)


def _script(source: Callable[[Random], str]) -> Behaviour:
    return lambda pdf, random: _hang(pdf, random, pages.javascript(pdf, source(random)))


def _harmful_source(random: Random) -> str:
    return random.choice((scripts.SPRAY, *scripts.VULNERABLE_CALLS))


def _packed_source(random: Random) -> str:
    return random.choice(list(scripts.PACKERS.values()))(_harmful_source(random))


def _stored_script(pdf: Pdf, random: Random) -> None:
    text = scripts.percent(_harmful_source(random))
    if random.random() < 0.5:
        pdf.docinfo[Name.Keywords], fetch = text, "info.keywords"
    else:
        pages.add_field(pdf, "notes", V=text)
        fetch = "getField('notes').value"
    _hang(pdf, random, pages.javascript(pdf, f"eval(unescape(this.{fetch}));"))


def _dropper(pdf: Pdf, random: Random) -> None:
    pages.attach(pdf, "notes.txt", b"filler")
    _hang(pdf, random, pages.javascript(pdf, "exportDataObject({cName: 'notes.txt', nLaunch: 2});"), automatic=True)


def _launch(pdf: Pdf, random: Random) -> None:
    forms = ({"Win": Dictionary(F="cmd.exe", P="/c rem filler")}, {"F": "/bin/sh"}, {"F": Dictionary(UF="powershell")})
    _hang(pdf, random, Dictionary(S=Name.Launch, **random.choice(forms)))


def _xfa_script(pdf: Pdf, random: Random) -> None:
    event = (
        f'<event activity="initialize"><script contentType="application/x-javascript">{escape(_packed_source(random))}'
    )
    form = f'<xdp xmlns="http://ns.adobe.com/xdp/"><template><field>{event}</script></event></field></template></xdp>'
    cut = random.randrange(len(form))
    halves = ["preamble", pdf.make_stream(form[:cut].encode()), "postamble", pdf.make_stream(form[cut:].encode())]
    pdf.Root.AcroForm = Dictionary(Fields=[], XFA=halves)


def _font_matrix(pdf: Pdf, _random: Random) -> None:
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Filler, FontMatrix=[1, 0, 0, 1, 0, "filler"])
    pdf.pages[0].add_resource(pdf.make_indirect(font), Name.Font, Name.Filler)


def _attached_program(pdf: Pdf, random: Random) -> None:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr(zipfile.ZipInfo("order.scr"), PROGRAM, zipfile.ZIP_DEFLATED)
    files = (("order.exe", PROGRAM), ("order.jpg", PROGRAM), ("order.zip", archive.getvalue()), ("order.vbs", b"rem"))
    pages.attach(pdf, *random.choice(files))


def _network_path(pdf: Pdf, random: Random) -> None:
    kind = random.choice((Name.GoToR, Name.GoToE, Name.ImportData))
    _hang(pdf, random, Dictionary(S=kind, F=r"\\share.example.org\in\a.pdf", D=[0, Name.Fit]))


def _dangerous_uri(pdf: Pdf, random: Random) -> None:
    targets = ("javascript:open(0)", "data:text/html,filler", "ms-msdt:filler", "search-ms:query=filler")
    _hang(pdf, random, pages.uri(random.choice(targets)))


def _lure_page(pdf: Pdf, lines: tuple[str, ...]) -> pikepdf.Page:
    pages.add_page(pdf, lines)
    pdf.pages.insert(0, pdf.pages[-1])
    del pdf.pages[-1]
    return pdf.pages[0]


_LURE_TARGETS = (
    "http://198.51.100.9/view",
    "https://files.example.net/scan.exe",
    "https://www.example.com@files.example.net/",
    "https://portal.example.net/#reader@example.com",
)


def _link_lure(pdf: Pdf, random: Random) -> None:
    page = _lure_page(
        pdf, random.choice((("A secure file was shared with you",), ("Press here to open your invoice",)))
    )
    box = random.choice((pages.WHOLE_PAGE, (200, 400, 400, 440)))
    pages.annotate(pdf, page, "Link", box, A=pages.uri(random.choice(_LURE_TARGETS)))


def _qr_lure(pdf: Pdf, random: Random) -> None:
    page = _lure_page(pdf, ("Your mailbox will be suspended.", "Use your phone's camera to confirm your identity."))
    code = pages.qr_code(random.choice(_LURE_TARGETS))
    pages.draw_picture(pdf, page, code, (220, 400, 170, 170), jpeg=random.random() < 0.5)


def _ticket(pdf: Pdf, _random: Random) -> None:
    page = _lure_page(pdf, ("Evening train, coach 5, seat 31", "Have this code ready to be scanned."))
    pages.draw_picture(pdf, page, pages.qr_code("https://rail.example.com/t/7F3K9"), (72, 500, 120, 120))
    pages.annotate(pdf, page, "Link", A=pages.uri("https://rail.example.com/conditions"))


def _calculation(pdf: Pdf, _random: Random) -> None:
    source = "var sum = 0; for (var i = 1; i < 9; i++) sum += +getField('row' + i).value; event.value = sum;"
    pages.add_field(pdf, "sum", AA=Dictionary(C=pages.javascript(pdf, source)))


def _sibling_link(pdf: Pdf, random: Random) -> None:
    action = Dictionary(S=random.choice((Name.GoToR, Name.Launch)), F="annex.pdf", D=[0, Name.Fit])
    pages.annotate(pdf, pdf.pages[0], "Link", A=action)


LURES: dict[str, Behaviour] = {"link lure": _link_lure, "QR lure": _qr_lure}
HARMFUL: dict[str, Behaviour] = {
    "heap spray": _script(lambda _random: scripts.SPRAY),
    "vulnerable call": _script(lambda random: random.choice(scripts.VULNERABLE_CALLS)),
    "packed script": _script(_packed_source),
    "stored script": _stored_script,
    "dropper": _dropper,
    "launch": _launch,
    "XFA script": _xfa_script,
    "font matrix": _font_matrix,
    "attached program": _attached_program,
    "network path": _network_path,
    "dangerous URI": _dangerous_uri,
    **LURES,
}
HARMLESS: dict[str, Behaviour] = {
    "ticket": _ticket,
    "calculation": _calculation,
    "greeting": _script(lambda random: random.choice(("this.print();", "app.alert('Welcome');", "this.zoom = 120;"))),
    "destination": lambda pdf, _random: setattr(pdf.Root, "OpenAction", [pdf.pages[0].obj, Name.Fit]),
    "attached data": lambda pdf, _random: pages.attach(pdf, "invoice.xml", b"<invoice><due>12.50</due></invoice>"),
    "sibling link": _sibling_link,
    "text about scripts": lambda pdf, _random: pages.add_page(
        pdf, ["9 0 obj << /S /JavaScript /JS (eval(unescape(x))) >> endobj", "is how /OpenAction runs a script."]
    ),
}


def build(behaviour: str, seed: int = 0, host: bytes | None = None) -> bytes:
    """Return a PDF with the behaviour: a new one, or a copy of `host`."""
    random = Random(f"{behaviour} {seed}")
    with pikepdf.open(io.BytesIO(host)) if host else pikepdf.new() as pdf:
        if not pdf.pages:
            pages.add_page(pdf, pages.prose(random, 3))
        (HARMFUL | HARMLESS)[behaviour](pdf, random)
        return pages.save(pdf)
