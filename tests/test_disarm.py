import csv
import io
import json
import os
import stat
import subprocess
import sys

import pikepdf
import pypdfium2
import pytest
from container_helpers import zipped
from hypothesis import given, settings
from hypothesis import strategies as st
from pikepdf import Array, Dictionary, Name
from server_helpers import NASTY, clean_pdf, document, launch, link, locked_pdf, lure, malicious_pdf, nasty_pdf, saved

from pdfvet import PdfvetError, Scanner, Settings
from pdfvet.disarm import disarm
from pdfvet.disarm.rewrite.strip import Plan, strip
from pdfvet.lab import inert

ALL_FILES = os.environ.get("PDFVET_ALL_FILES")  # else the tests on the corpus take a sample
MARK = "inertmark"
XFA = """<xdp:xdp xmlns:xdp="http://ns.adobe.com/xdp/"><template xmlns="http://www.xfa.org/schema/xfa-template/3.3/">
<subform name="layout">{}</subform></template></xdp:xdp>"""


@pytest.fixture(scope="module")
def scanner():
    with Scanner(jobs=1) as scanner:
        yield scanner


def everything_in(data, password=""):
    with pikepdf.open(io.BytesIO(data), password=password) as pdf:
        streams = [item.read_bytes() for item in pdf.objects if isinstance(item, pikepdf.Stream)]
        return b"".join(streams) + saved(pdf, object_stream_mode=pikepdf.ObjectStreamMode.disable)


def pictures(data):
    with pypdfium2.PdfDocument(data) as pdf:
        pdf.init_forms()
        return len(pdf), [pdf[number].render(scale=0.5).to_pil().tobytes() for number in range(min(len(pdf), 3))]


def go_to(pdf, **more):
    return Dictionary(S=Name.GoTo, D=Array([pdf.pages[0].obj, Name.Fit]), **more)


def with_xfa(xml):
    pdf = document()
    parts = [pdf.make_stream(part.encode(), Type=Name.EmbeddedFile) for part in (xml[:150], xml[150:])]
    pdf.Root.AcroForm = Dictionary(Fields=Array(), XFA=Array(["preamble", parts[0], "template", parts[1]]))
    return saved(pdf)


ACTIONS = [
    lambda pdf: Dictionary(S=Name.JavaScript, JS=f"app.alert('{MARK}')"),
    lambda pdf: Dictionary(S=Name.JavaScript, JS=pdf.make_stream(MARK.encode())),
    lambda pdf: Dictionary(JS=pdf.make_stream(MARK.encode()), S=Name.Rendition),
    lambda pdf: launch(MARK),
    lambda pdf: Dictionary(S="Launch", F=pdf.make_indirect(Dictionary(F=f"{MARK}.exe"))),
    lambda pdf: Dictionary(S=Name.ImportData, F=MARK),
    lambda pdf: Dictionary(S=Name.GoToR, F=Dictionary(F=f"\\\\{MARK}.example\\a.pdf"), D=Array([0, Name.Fit])),
    lambda pdf: Dictionary(S=Name.URI, URI=f" JavaScript:{MARK}"),
    lambda pdf: Dictionary(S=Name.URI, URI=f"file://{MARK}.example/a"),
]
PLACES = [
    lambda pdf, action: setattr(pdf.Root, "OpenAction", action),
    lambda pdf, action: setattr(pdf.Root, "OpenAction", go_to(pdf, Next=action)),
    lambda pdf, action: setattr(pdf.Root, "AA", Dictionary(WC=action)),
    lambda pdf, action: setattr(pdf.Root.Pages, "AA", Dictionary(O=action)),
    lambda pdf, action: setattr(pdf.Root, "Names", Dictionary(JavaScript=Dictionary(Names=Array(["a", action])))),
    lambda pdf, action: setattr(pdf.Root, "Outlines", Dictionary(First=Dictionary(Title="a", A=action))),
    lambda pdf, action: setattr(pdf.Root, "AcroForm", Dictionary(Fields=Array([Dictionary(AA=Dictionary(K=action))]))),
    lambda pdf, action: setattr(pdf.Root, "Unheard", Array([Array([action])])),
    link,
    lambda pdf, action: link(pdf, go_to(pdf, Next=Array([go_to(pdf, Next=action), action]))),
]


@given(st.lists(st.tuples(st.sampled_from(ACTIONS), st.sampled_from(PLACES), st.booleans()), min_size=1, max_size=3))
def test_no_harmful_action_survives_wherever_it_hangs(scanner, plantings):
    pdf = document()
    for make, place, indirect in plantings:
        place(pdf, pdf.make_indirect(make(pdf)) if indirect else make(pdf))
    data = saved(pdf)
    result = disarm(data, scanner)
    assert MARK.encode() in everything_in(data)
    assert MARK.encode() not in everything_in(result.data)
    assert result.after.verdict == "clean"
    assert pictures(result.data) == pictures(data)


@settings(max_examples=30)
@given(
    st.sampled_from(sorted(inert.HARMFUL.keys() - {"QR lure"})),
    st.sampled_from(sorted(inert.WRAPPINGS)),
    st.integers(0, 50),
)
def test_every_harmful_behaviour_but_a_qr_lure_is_clean_once_disarmed(scanner, behaviour, wrapping, seed):
    result = disarm(inert.wrap(inert.build(behaviour, seed=seed), wrapping), scanner)
    assert result.before.verdict.flagged
    assert result.after.verdict == "clean"


def test_payloads_go_and_are_counted(scanner):
    pdf = document()
    pdf.attachments["a.exe"] = b"MZ" + MARK.encode()
    pdf.Root.Unheard = pdf.attachments["a.exe"].obj.EF.F
    pdf.pages[0].Resources.Font.F1.FontMatrix = Array([1, 0, 0, 1, 0, f"0); {MARK}("])
    media = link(pdf, go_to(pdf))
    media.Subtype, media.RichMediaContent = Name.RichMedia, Dictionary(Assets=pdf.make_stream(MARK.encode()))
    pdf.Root.Picture = pdf.make_stream(b"", F=f"\\\\{MARK}.example\\a")
    result = disarm(b"x" * 2000 + saved(pdf) + MARK.encode(), scanner)
    assert result.removed == {
        "leading byte": 2000,
        "trailing byte": len(MARK),
        "attachment": 1,
        "media object": 1,
        "remote file name": 1,
        "non-numeric font matrix value": 1,
    }
    assert result.data.startswith(b"%PDF")
    assert MARK.encode() not in result.data + everything_in(result.data)
    assert (result.before.verdict, result.after.verdict) == ("malicious", "clean")


def test_earlier_revisions_and_unreferenced_objects_go(scanner):
    first = clean_pdf()
    previous = int(first.split()[-2])
    hidden = b"9 0 obj\n<</S/Launch/F(%s.exe)>>\nendobj\n" % MARK.encode()
    table = b"xref\n9 1\n%010d 00000 n \ntrailer\n<</Root 1 0 R/Size 10/Prev %d>>\n" % (len(first), previous)
    result = disarm(first + hidden + table + b"startxref\n%d\n%%%%EOF\n" % len(first + hidden), scanner)
    assert result.removed == {"earlier revision": 1, "unreferenced object": 1}
    assert result.data.count(b"%%EOF") == 1
    assert MARK.encode() not in everything_in(result.data)


def test_flagged_links_go_and_ordinary_things_stay(scanner):
    result = disarm(saved(lure()), scanner)
    assert (result.removed, result.after.verdict, result.after.indicators.urls) == ({"flagged link": 1}, "clean", ())

    pdf = document()
    pdf.Root.OpenAction = go_to(pdf)
    fonts = pdf.pages[0].Resources.Font
    fonts.AA = fonts.JS = fonts.A = fonts.EF = fonts.XFA = fonts.FontMatrix = pdf.make_indirect(fonts.F1)
    link(pdf, Dictionary(S=Name.URI, URI="https://example.org/minutes"))
    link(pdf, Dictionary(S=Name.GoToR, F="part2.pdf", D=Array([0, Name.Fit])))
    result = disarm(saved(pdf), scanner)
    assert not result.removed
    with pikepdf.open(io.BytesIO(result.data)) as copy:
        assert copy.Root.OpenAction.S == "/GoTo"
        assert [annotation.A.S for annotation in copy.pages[0].Annots] == ["/URI", "/GoToR"]
        assert len(copy.pages[0].Resources.Font.keys()) == 7


def test_clean_attachments_stay_beside_harmful_ones(scanner):
    pdf, invoice = document(), b"<invoice><due>12.50</due></invoice>"
    for name, data in {"factur-x.xml": invoice, "a.exe": b"MZ" + MARK.encode(), "b.pdf": clean_pdf()}.items():
        pdf.attachments[name] = data
    pdf.Root.AF = Array(file.obj for file in pdf.attachments.values())
    with pikepdf.open(io.BytesIO(disarm(saved(pdf), scanner).data)) as copy:
        kept = {name: file.get_file().read_bytes() for name, file in copy.attachments.items()}
        assert kept == {"factur-x.xml": invoice, "b.pdf": clean_pdf()}
        assert sorted(str(file.UF) for file in copy.Root.AF) == ["b.pdf", "factur-x.xml"]


def test_a_button_keeps_its_page_jump_and_loses_its_script(scanner):
    pdf = document()
    script = Dictionary(S=Name.JavaScript, JS=MARK, Next=go_to(pdf))
    button = link(pdf, go_to(pdf))
    button.Subtype, button.FT, button.AA = Name.Widget, Name.Btn, Dictionary(U=script, Fo=script)
    pdf.Root.AcroForm = Dictionary(Fields=Array([button]))
    with pikepdf.open(io.BytesIO(data := disarm(saved(pdf), scanner).data)) as copy:
        (button,) = copy.pages[0].Annots
        assert (button.A.S, button.AA.keys(), button.AA.U.S) == ("/GoTo", {"/U"}, "/GoTo")
    assert MARK.encode() not in everything_in(data)


def test_a_macro_in_the_trailer_and_a_link_through_a_base_go(scanner):
    pdf, media_type = document(), "application/vnd.oasis.opendocument.text"
    source = zipped(
        {"mimetype": media_type.encode(), "Basic/Standard/Module1.xml": b"<module/>"}, comment=MARK.encode()
    )
    pdf.trailer.AdditionalStreams = Array([Name("/" + media_type), pdf.make_stream(source)])
    pdf.Root.URI = pdf.make_indirect(Dictionary(Base=pdf.make_indirect(pikepdf.String(f"file://{MARK}.example/"))))
    link(pdf, Dictionary(S=Name.URI, URI="share/a.pdf"))
    result = disarm(saved(pdf), scanner)
    assert {"attachment.macro", "link.unc"} <= {finding.id for finding in result.before.findings}
    assert MARK.encode() not in everything_in(result.data)


def test_a_pipe_gets_only_a_clean_copy(scanner):
    def piped(data, *options):
        return subprocess.run(
            [sys.executable, "-m", "pdfvet", "disarm", "-", *options], input=data, capture_output=True
        )

    done = piped(malicious_pdf())
    assert (done.returncode, scanner.scan(done.stdout).verdict) == (0, "clean")
    assert b"1 launch action" in done.stderr
    withheld = piped(inert.build("QR lure", seed=1))
    assert (withheld.returncode, withheld.stdout, b"--flatten" in withheld.stderr) == (1, b"", True)


def test_every_link_to_a_blocked_domain_goes():
    pdf = document()
    for number in range(300):
        link(pdf, Dictionary(S=Name.URI, URI=f"https://blocked.example/{number}/" + "é" * number))
    link(pdf, Dictionary(S=Name.URI, URI="https://example.org/"))
    with Scanner(Settings(block_domains=("blocked.example",)), jobs=1) as scanner:
        result = disarm(saved(pdf), scanner)
    assert (result.removed, result.after.indicators.urls) == ({"flagged link": 300}, ("https://example.org/",))


@pytest.mark.parametrize(
    ("xml", "keeps_layout"),
    [
        (XFA.format(f'<event activity="click"><script>xfa.host.messageBox("{MARK}")</script></event>'), True),
        (XFA.format(f'<calculate><x:script xmlns:x="urn:x">{MARK}</x:script></calculate>'), True),
        (XFA.format(f'<image href="\\\\{MARK}.example\\a"/>'), True),
        (f'<?xml-stylesheet href="\\\\{MARK}.example\\a"?>' + XFA.format(""), True),
        (f'<!DOCTYPE x [<!ENTITY e "<script>{MARK}</script>">]>' + XFA.format("&e;"), False),
        (XFA.format(f"<script>{MARK}"), False),
    ],
)
def test_an_xfa_form_keeps_its_layout_where_it_is_well_formed(xml, keeps_layout):
    content = everything_in(strip(with_xfa(xml), (), Plan(keeps_xfa=True)).data)
    assert MARK.encode() not in content
    assert (b'name="layout"' in content) == keeps_layout


def test_a_password_stays_on_the_copy():
    data = malicious_pdf(MARK, encryption=pikepdf.Encryption(user="secret", owner="owner"))
    with Scanner(Settings(passwords=("wrong", "secret")), jobs=1) as scanner:
        result = disarm(data, scanner)
    assert (result.before.verdict, result.after.verdict) == ("malicious", "clean")
    assert MARK.encode() not in everything_in(result.data, "secret")
    with pytest.raises(pikepdf.PasswordError):
        everything_in(result.data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(locked_pdf(), "needs a password"), (b"text", "not a PDF"), (b"%PDF-1.7\n1 0 obj <<", "cannot be rewritten")],
    ids=["locked", "text", "damaged"],
)
def test_what_cannot_be_rewritten_is_refused(scanner, data, cause):
    with pytest.raises(PdfvetError, match=cause):
        disarm(data, scanner)


def test_the_command_says_what_went_and_that_a_signature_was_lost(cli, tmp_path):
    pdf = document()
    pdf.Root.OpenAction = launch()
    signature = Dictionary(Type=Name.Sig, ByteRange=Array([0, 1, 2, 3]), Contents=b"\0")
    pdf.Root.AcroForm = Dictionary(Fields=Array([pdf.make_indirect(Dictionary(FT=Name.Sig, V=signature))]))
    (tmp_path / "in.pdf").write_bytes(saved(pdf))
    (tmp_path / "in.pdf").chmod(0o600)
    done = cli("disarm", "in.pdf", "-o", "out.pdf", cwd=tmp_path)
    assert done.returncode == 0
    assert done.stdout.splitlines()[1:] == [
        "Removed 1 automatic action, 1 launch action.",
        "Its digital signature was lost.",
        "clean       out.pdf",
    ]
    assert stat.S_IMODE((tmp_path / "out.pdf").stat().st_mode) == 0o600
    told = json.loads(cli("disarm", "out.pdf", "-o", "again.pdf", "--json", cwd=tmp_path).stdout)
    assert (told["removed"], told["signature_lost"], told["after"]["verdict"]) == ({}, False, "clean")


def test_the_command_says_what_remains(cli, tmp_path):
    (tmp_path / "rule.yar").write_text('rule minutes { strings: $a = "Helvetica" condition: $a }')
    name = NASTY.replace("/", "")
    (tmp_path / name).write_bytes(nasty_pdf())
    done = cli("disarm", name, "-o", name + "2", "--rules", "rule.yar", cwd=tmp_path)
    assert done.returncode == 1
    assert "minutes" in done.stdout.partition("\nRemains: ")[2]
    assert all(line.isprintable() and not line.startswith("stream") for line in done.stdout.split("\n"))


def test_neither_the_input_nor_another_file_is_overwritten(cli, tmp_path):
    source = tmp_path / "in.pdf"
    source.write_bytes(malicious_pdf())
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for name in ("in.pdf", "soft", "hard"):
        assert "is the input" in cli("disarm", source, "-o", name, "--force", cwd=tmp_path).stderr
    assert source.read_bytes() == malicious_pdf()
    (tmp_path / "other").write_text("mine")
    assert "--force" in cli("disarm", source, "-o", tmp_path / "other").stderr
    assert (tmp_path / "other").read_text() == "mine"
    assert cli("disarm", source, "-o", tmp_path / "other", "--force").returncode == 0


def test_every_specimen_but_the_qr_lures_is_clean_once_disarmed(scanner, specimens_dir):
    with (specimens_dir / "expected.tsv").open() as table:
        names = [row["file"] for row in csv.DictReader(table, delimiter="\t")][:: 1 if ALL_FILES else 7]
    left = {name for name in names if disarm((specimens_dir / name).read_bytes(), scanner).after.verdict != "clean"}
    assert left == {name for name in names if name.startswith("lure-qr")}


def test_benign_files_render_as_before(scanner, benign_dir):
    same, changed, refused = 0, [], []
    for path in sorted(benign_dir.rglob("*.pdf"))[:: 1 if ALL_FILES else 30]:
        data = path.read_bytes()
        try:
            before = pictures(data)
        except pypdfium2.PdfiumError:
            continue
        try:
            result = disarm(data, scanner)
        except PdfvetError:
            refused.append(path.name)
            continue
        if pictures(result.data) in (before, pictures(data)):  # PDFium's font cache can change a second rendering
            same += 1
        else:
            changed.append(path.name)
    print(f"{same} render as before; changed: {changed}; refused: {refused}")
    assert not changed
    assert len(refused) <= same // 100
