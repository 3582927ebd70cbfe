import base64
from urllib.parse import quote

import pytest
from pdf_helpers import ids, scan

from pdfvet import urls
from pdfvet.judge import targets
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
        (b" JavaScript:filler", "link.script-uri"),
        (b"java\tscript:filler", "link.script-uri"),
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


TARGET = "https://login.example.net/a?b=1&c=2"


@pytest.mark.parametrize(
    "wrapped",
    [
        f"https://eur01.safelinks.protection.outlook.com/?url={quote(TARGET, safe='')}&data=05%7Cme%40example.com",
        f"https://www.google.com/url?sa=t&q={quote(TARGET, safe='')}&usg=x",
        "https://www.google.com/amp/s/" + TARGET.removeprefix("https://"),
        "https://urldefense.proofpoint.com/v2/url?u=https-3A__login.example.net_a-3Fb-3D1-26c-3D2&d=x",
        "https://urldefense.com/v3/__https://login.example.net/a?b=1*c=2__;Jg!!x$",
        f"https://linkprotect.cudasvc.com/url?a={quote(TARGET, safe='')}&c=x",
        f"https://secure-web.cisco.com/1abc/{quote(TARGET, safe='')}",
        f"https://www.bing.com/ck/a?p=1&u=a1{base64.urlsafe_b64encode(TARGET.encode()).decode().rstrip('=')}&ntb=1",
        "https://a.example.com/?to=" + quote(f"https://b.example.com/?u={quote(TARGET, safe='')}", safe=""),
    ],
)
def test_wrappers_are_undone(wrapped):
    found = scan(clicked(uri(wrapped.encode()))).indicators.urls
    assert (found[0], found[-1]) == (wrapped, TARGET)
    assert targets.assess(urls.hops(wrapped)).points == targets.WEAK


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("http://203.0.113.9:8080/", "a bare IP address"),
        ("http://3405803785/", "a bare IP address"),
        ("http://0xcb.0.0x71.9/", "a bare IP address"),
        ("http://[2001:db8::1]/", "a bare IP address"),
        ("https://bank.example.com@other.example.net/", "a disguised host"),
        ("https://www.paypal.com.example.net/", "a disguised host"),
        ("https://micr0soft.example/", "a host that imitates another"),
        ("https://xn--exmple-4nf.test/", "a host that imitates another"),
        ("https://example.com/a%2EEXE?x=1", "a program"),
        ("https://example.com/get?name=a.iso", "a program"),
        ("https://example.com/a.zip", "an archive or a script"),
        ("https://example.com/#me%40example.org", "a page made out to the recipient's address"),
        ("https://example.com/?e=bWVAZXhhbXBsZS5vcmc=", "a page made out to the recipient's address"),
        ("https://example.com/@someone/post", ""),
        ("https://example.com/?site=example.com", ""),
        ("https://bücher.example/", ""),
        ("https://www.example.com.au/", ""),
        ("https://support.microsoft.com/", ""),
    ],
)
def test_targets(target, reason):
    assert targets.assess(urls.hops(target)).reason == reason
