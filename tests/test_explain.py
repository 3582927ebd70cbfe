import io
import json
from dataclasses import replace

import lxml.html
import pikepdf
import zxingcpp
from conftest import ROOT
from container_helpers import zipped
from pdf_helpers import document, pipeline
from PIL import Image
from server_helpers import clean_pdf, link, mail_with, malicious_pdf, saved
from server_helpers import document as blank

from pdfvet import Scanner, Scores
from pdfvet.lab.inert import pages
from pdfvet.lab.inert.behaviours import PROGRAM
from pdfvet.lab.inert.scripts import PACKERS
from pdfvet.render import explain_html
from pdfvet.render.explain import choose, illustrate
from pdfvet.render.explain_pictures import draw
from pdfvet.render.explain_words import who_decided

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


def explained(data, name="a.pdf", **options):
    with Scanner(jobs=1) as scanner:
        return illustrate(scanner, choose(scanner.submit(data, name, explain=True, **options).result()))


def test_pages_are_pictured_with_their_links_text_and_metadata():
    pdf = blank("Minutes of the meeting")
    link(pdf, pikepdf.Dictionary(S=pikepdf.Name.URI, URI="https://example.com/minutes"), (70, 690, 306, 720))
    pdf.docinfo.Author = "Ann"
    [explanation] = explained(saved(pdf, encryption=pikepdf.Encryption(user="pä55", owner="o")), password="pä55")
    page = lxml.html.fromstring(explain_html.render(explanation))
    assert page.xpath("//img/@src")[0].startswith("data:image/jpeg;base64,")
    assert page.xpath("//*[@class='mark plain']/@style") == ["inset:9.09% 50.00% 87.12% 11.44%"]
    assert page.xpath("//li//q/text() | //li//code/text()") == [
        "Minutes of the meeting",
        "hxxps[://]example[.]com/minutes",
    ]
    assert page.xpath("//dt[.='Author']/following-sibling::dd")[0].text.strip() == "Ann"


def test_a_quoted_sentence_is_marked_line_by_line():
    data = document(lambda *_: None, ["Good day. Your ACCOUNT will", "be closed today. Regards", "The desk"])
    [picture] = draw(pipeline().explain(data, "").documents[0], ["Your account will be closed today…"], frozenset(), 1)
    first, second = picture.quoted
    assert first.left > second.left
    assert first.top < second.top


def test_a_pictured_code_cannot_be_scanned():
    [explanation] = explained((ROOT / "examples" / "lure.pdf").read_bytes())
    assert explanation.report.indicators.qr_codes
    assert not zxingcpp.read_barcodes(Image.open(io.BytesIO(explanation.documents[0].pictures[0].jpeg)))


def test_it_says_whether_a_model_decided():
    clean = replace(pipeline().scan(clean_pdf(), ""), scores=Scores(0.993))
    assert who_decided(clean).startswith("No model flagged this file.")
    assert "0.99" not in who_decided(clean)
    assert who_decided(pipeline().scan(malicious_pdf(), "")).startswith("No model decided")
    assert who_decided(pipeline(model_only=True).scan(clean_pdf(), "")).startswith("A model decided alone")


def test_every_flagged_member_is_explained_and_each_by_its_path(cli, tmp_path):
    inner = zipped({"deep!.pdf": malicious_pdf("second"), "notes.txt": b"Hello"})
    (tmp_path / "a!b.eml").write_bytes(mail_with(clean_pdf(), malicious_pdf("first"), inner))
    done = cli("explain", "a!b.eml", "--html", "all.html", cwd=tmp_path)
    for shown in (done.stdout, (tmp_path / "all.html").read_text()):
        assert all(text in shown for text in ("exe first", "exe second", "notes.txt", "file0"))
    for line in cli("scan", "a!b.eml", "--format", "jsonl", cwd=tmp_path).stdout.splitlines():
        member = json.loads(line)
        done = cli("explain", member["path"], cwd=tmp_path)
        assert done.stdout.startswith(f"{member['path']}: {member['verdict']}")
        assert done.returncode == (member["verdict"] != "clean")
    assert "no such PDF" in cli("explain", "a!b.eml!file", cwd=tmp_path).stderr


def test_a_harmful_member_is_not_also_listed_as_not_judged(cli, tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"a.pdf": saved(blank()), "setup.exe": PROGRAM, "notes.txt": b"Hello"}))
    done = cli("explain", "a.zip", cwd=tmp_path)
    assert "a.zip!setup.exe: malicious" in done.stdout
    assert [line.strip() for line in done.stdout.splitlines() if "not judged" in line] == [
        "not judged: notes.txt (text)"
    ]
