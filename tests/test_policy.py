"""`reject`, which flags what need not be harmful."""

import json

import pikepdf
import pytest
from container_helpers import zipped
from pdf_helpers import ids, pipeline
from pikepdf import Dictionary, Name
from server_helpers import clean_pdf, document, link, locked_pdf, mail_with, malicious_pdf, saved, scripted_pdf

from pdfvet import Limits, PdfvetError, Scanner, Settings
from pdfvet.pipeline import Pipeline


def scan(data, **settings):
    return pipeline(**settings).scan(data, "upload")


def attaching(data=b"Some notes", name="notes.txt"):
    pdf = document()
    pdf.attachments[name] = data
    return saved(pdf)


def linking(action):
    link(pdf := document(), action)
    return saved(pdf)


def with_form(xfa=None, **form):
    pdf = document()
    pdf.Root.AcroForm = Dictionary(**form)
    if xfa:
        pdf.Root.AcroForm.XFA = pdf.make_stream(xfa)
    return saved(pdf, object_stream_mode=pikepdf.ObjectStreamMode.generate)


ENCRYPTED = saved(document(), encryption=pikepdf.Encryption(owner="owner"))
HONEST = [
    ("script", "script.present", scripted_pdf()),
    ("script.present", "script.present", attaching(scripted_pdf(), "inner.pdf")),
    ("script.*", "script.present", mail_with(clean_pdf(), zipped({"a.pdf": scripted_pdf()}))),
    ("attachment", "attachment.present", attaching()),
    ("link", "link.present", linking(Dictionary(S=Name.URI, URI="https://example.com/"))),
    ("form", "form.present", with_form(Fields=[Dictionary(T="a", Kids=[Dictionary(T="b", FT=Name.Tx)])])),
    ("form", "form.submit", linking(Dictionary(S=Name.SubmitForm, F="https://example.com/"))),
    ("form", "form.xfa", with_form(b"<xdp><template/></xdp>")),
    ("encryption", "encryption.present", ENCRYPTED),
    ("evasion", "evasion.encryption", ENCRYPTED),
    ("evasion.displaced-header", "evasion.displaced-header", b" " * 100 + clean_pdf()),
    ("evasion.nested", "evasion.nested", attaching(clean_pdf(), "inner.pdf")),
]


@pytest.mark.parametrize(("name", "rule", "data"), HONEST, ids=[f"{name} {rule}" for name, rule, _ in HONEST])
def test_a_rejected_finding_flags_an_honest_file(name, rule, data):
    assert scan(data).verdict == "clean"
    report = scan(data, reject=(name,))
    assert (report.verdict, report.evasive) == ("suspicious", False)
    assert f"The policy rejects {rule}." in report.reason
    assert {rule, "policy.rejected"} <= ids(report)


def test_a_file_without_such_things_passes():
    groups = ("script", "attachment", "link", "launch", "form", "encryption", "evasion", "media", "user")
    signed = with_form(Fields=[Dictionary(T="a", FT=Name.Sig)])
    for data in (clean_pdf(), signed, with_form(Fields=[]), mail_with(clean_pdf(), b"text")):
        assert scan(data, reject=groups).verdict == "clean"


def test_a_harmful_file_keeps_its_verdict_and_reason():
    plain, rejected = scan(malicious_pdf()), scan(malicious_pdf(), reject=("launch",))
    assert (rejected.verdict, rejected.reason) == ("malicious", plain.reason)
    assert ids(rejected) == ids(plain) | {"policy.rejected"}


def test_an_id_wins_over_its_group():
    assert scan(scripted_pdf(), reject=("script",), ignore=("script.present",)).verdict == "clean"
    assert scan(scripted_pdf(), reject=("script.present",), ignore=("script",)).verdict == "suspicious"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"reject": ("scripts",)}, "no finding 'scripts' to reject. The groups are attachment, "),
        ({"reject": ("link",), "ignore": ("link",)}, "both ignored and rejected"),
        ({"reject": ("link",), "model_only": True}, "needs the checks"),
    ],
)
def test_a_policy_that_could_not_work_is_refused(settings, cause):
    with pytest.raises(PdfvetError, match=cause):
        Pipeline(Settings(**settings))


def test_what_is_unread_can_be_rejected(tmp_path):
    assert scan(locked_pdf(), reject=("encryption",)).verdict == "suspicious"
    (large := tmp_path / "a.pdf").write_bytes(clean_pdf() + bytes(9000))
    with Scanner(Settings(reject=("unread.limit",), limits=Limits(file_bytes=9000)), jobs=1) as scanner:
        reports = [scanner.scan(large), scanner.scan(large.read_bytes()), scanner.explain(large).report]
        assert {report.verdict for report in (*reports, *scanner.scan_all(tmp_path))} == {"suspicious"}
        assert scanner.scan(locked_pdf()).verdict == "unscannable"


def test_the_option_adds_to_the_settings_file(cli, tmp_path):
    (tmp_path / "pdfvet.toml").write_text('reject = ["script"]')
    data = zipped({"a.pdf": scripted_pdf(), "b.pdf": attaching(), "c.pdf": clean_pdf()})
    done = cli("scan", "-", "-f", "jsonl", "--config", tmp_path / "pdfvet.toml", "--reject", "attachment", input=data)
    assert [json.loads(line)["verdict"] for line in done.stdout.splitlines()] == ["suspicious", "suspicious", "clean"]
    assert done.returncode == 1
