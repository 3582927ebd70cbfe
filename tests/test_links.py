import pytest
from pdf_helpers import ids, scan

from pdfvet.lab.inert.raw import on_open, raw_pdf, stream
from pdfvet.pdf.syntax import serialize

SHARE = rb"\\files.example.net\in\a.pdf"


def clicked(action):
    return raw_pdf(action, page=b"/Annots [<< /Subtype /Link /Rect [9 9 99 20] /A 4 0 R >>]")


def launch(target, more=b""):
    return b"<< /S /Launch /F %s %s >>" % (serialize(target), more)


def uri(target):
    return b"<< /S /URI /URI %s >>" % serialize(target)


@pytest.mark.parametrize(
    "action",
    [
        launch(b"CMD"),
        launch(b"cmd /c rem a.pdf"),
        launch(rb"C:\Windows\System32\calc.EXE. "),
        launch(b"%comspec%"),
        launch(b"/C/Windows/System32/mshta"),
        launch(b"/usr/bin/xcalc"),
        launch(b"/Applications/Calculator.app"),
        launch(b"setup.bat\0.pdf"),
        launch(b"\xfe\xff" + "powershell.exe".encode("utf-16-be")),
        launch(b"a.pdf", b"/Win << /F (viewer) /P (-x) >>"),
        b"<< /S /Launch /Unix (/bin/bash) >>",
        b"<< /S /Launch /F << /F (a.pdf) /DOS (a.exe) >> >>",
        uri(b"file:///C:/Windows/System32/calc.exe"),
        uri(rb"..\..\run.hta"),
    ],
)
def test_programs(action):
    assert "launch.program" in ids(scan(clicked(action)))


def test_commands_are_indicators():
    report = scan(on_open(b"<< /S /Launch /Win << /F (cmd.exe) /P (/c rem filler) >> >>"))
    assert report.indicators.commands == ("cmd.exe /c rem filler",)
    assert report.reason == "The document starts cmd.exe when the document opens."


@pytest.mark.parametrize(
    "data",
    [
        *(
            clicked(b"<< /S /%s /F %s >>" % (kind, serialize(SHARE)))
            for kind in (b"GoToR", b"GoToE", b"Launch", b"Thread")
        ),
        on_open(b"<< /S /SubmitForm /F << /FS /URL /F (file://files.example.net/a) >> >>"),
        on_open(b"<< /S /GoToR /F (//203.0.113.4/a/b.pdf) >>"),
        on_open(b"<< /S /GoToR /F %s >>" % serialize(rb"\\server\a.pdf")),
        clicked(uri(SHARE)),
        clicked(uri(rb"\\files.example.net@SSL\a")),
        clicked(uri(b"file://///files.example.net/a")),
        raw_pdf(stream(b"", b"/F <%s>" % SHARE.hex().encode())),
        raw_pdf(stream(b'<?xml-stylesheet href="%s"?><xdp/>' % SHARE), catalog=b"/AcroForm << /XFA 4 0 R >>"),
        raw_pdf(uri(b"a"), catalog=b"/URI << /Base %s >>" % serialize(SHARE)),
    ],
)
def test_network_paths(data):
    assert "link.unc" in ids(scan(data))


@pytest.mark.parametrize(
    ("target", "finding"),
    [
        (b" JavaScript:location=filler", "link.script-uri"),
        (b"java\tscript:location=filler", "link.script-uri"),
        (b"vbscript:filler", "link.script-uri"),
        (b"data:text/html;base64,Zg==", "link.script-uri"),
        (b"MS-MSDT:/id filler", "link.abused-handler"),
        (b"search-ms:query=a", "link.abused-handler"),
        (b"ms-word:ofe|u|https://example.com/a.docx", "link.abused-handler"),
    ],
)
def test_dangerous_schemes(target, finding):
    report = scan(clicked(uri(target)))
    assert finding in ids(report)
    assert {found.target for found in report.findings if found.severity.harmful} == {target.decode()}


@pytest.mark.parametrize(
    "action",
    [
        *map(uri, (b"https://example.com/", b"mailto:a@example.com", b"tel:+1555", b"example.com", b"www.example.com")),
        *map(uri, (b"zoommtg://example.com/join", b"file:///C:/docs/a.pdf", b"#page=2", b"//example.com/a")),
        *map(uri, (rb"\\fileserver\team\a.docx", b"file://10.1.2.3/a.pdf", b"http://192.168.1.1/login")),
        *map(launch, (b"annex.pdf", b"../Open Day/photo.JPG", b"table.xlsx", b"https://example.com/")),
        b"<< /S /GoToR /F (part 2.pdf) /D [0 /Fit] >>",
        b"<< /S /SubmitForm /F (https://example.com/form) >>",
    ],
)
def test_ordinary_links_stay_clean(action):
    assert scan(clicked(action), system="baseline").verdict == "clean"


def test_an_unknown_handler_may_not_start_by_itself():
    assert ids(scan(on_open(uri(b"someapp:run")))) == {"link.automatic-handler"}
