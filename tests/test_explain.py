import lxml.html
from pdf_helpers import document, pipeline

from pdfvet.lab.inert import pages
from pdfvet.lab.inert.behaviours import PROGRAM
from pdfvet.lab.inert.scripts import PACKERS
from pdfvet.render import explain_html

INJECTION = "</pre></td><img src=x onerror=a>\x1b[2J\u202e"


def hostile(pdf, page):
    pdf.Root.OpenAction = pages.javascript(pdf, PACKERS["escapes"]("Collab.getIcon(1)") + f"/*{INJECTION}*/")
    pages.attach(pdf, f"../../{INJECTION}.exe", PROGRAM)
    pages.annotate(pdf, page, "Link", A=pages.uri(f"https://example.com/a{INJECTION}"))


def test_explain_shows_the_evidence_and_saves_it_safely(cli, tmp_path):
    (source := tmp_path / "in.pdf").write_bytes(document(hostile))
    done = cli("explain", source, "--html", tmp_path / "page.html", "--save", tmp_path / "out")
    assert done.returncode == 1
    for shown in (
        "malicious, evasive",
        "script.vulnerable-call (object",
        "| Collab.getIcon(1)",
        "hxxps[://]example[.]",
    ):
        assert shown in done.stdout
    assert "toward malicious" in done.stdout
    assert not {"\x1b", "\u202e"} & set(done.stdout)
    assert "https://" not in done.stdout + (tmp_path / "page.html").read_text()
    saved = {path.suffix: path.read_bytes() for path in (tmp_path / "out").iterdir() if "script" not in path.name}
    assert saved == {".bin": PROGRAM, ".txt": b"Collab.getIcon(1)"}
    assert {path.name for path in tmp_path.iterdir()} == {"in.pdf", "page.html", "out"}


def test_the_page_is_self_contained_and_shows_file_text_as_text():
    page = lxml.html.fromstring(explain_html.render(pipeline().explain(document(hostile), INJECTION)))
    assert not page.xpath("//script | //img | //a | //link | //*[@src or @href or @onerror]")
    assert page.findtext(".//h1").startswith("</pre></td><img")


def test_explain_does_not_overwrite_its_input(cli, tmp_path):
    (source := tmp_path / "in.pdf").write_bytes(data := document(hostile))
    assert cli("explain", source, "--html", source).returncode == 2
    assert source.read_bytes() == data


def test_an_unreadable_file_is_explained_too(cli, tmp_path):
    done = cli("explain", tmp_path / "absent.pdf", "--html", tmp_path / "page.html")
    assert (done.returncode, "unscannable" in done.stdout) == (2, True)
    assert "unread.io" in (tmp_path / "page.html").read_text()
