import hashlib
import json

import pytest
from pdf_helpers import document, ids, scan

from pdfvet import PdfvetError, Settings
from pdfvet.lab.inert import build, pages, wrap
from pdfvet.lab.inert.raw import LAUNCH, object_stream, on_open, raw_pdf, with_script
from pdfvet.lab.inert.scripts import PACKERS
from pdfvet.pipeline import Pipeline


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def linking(target):
    return document(
        lambda pdf, page: pages.annotate(pdf, page, "Link", pages.WHOLE_PAGE, A=pages.uri(target)),
        ["Sign in with your mail password to view the protected document"],
    )


def test_ignoring_a_finding_or_a_group():
    assert scan(on_open(LAUNCH), ignore=("launch.program",)).verdict == "clean"
    assert scan(build("QR lure"), ignore=("lure",)).verdict == "clean"
    assert scan(wrap(on_open(LAUNCH), "encryption"), ignore=("evasion.encryption",)).evasive is False


@pytest.mark.parametrize(("name", "cause"), [("launch.programme", "no finding"), ("unread.limit", "never clean")])
def test_what_cannot_be_ignored(name, cause):
    with pytest.raises(PdfvetError, match=cause):
        Pipeline(Settings(ignore=(name,)))


def test_hash_lists():
    bad, good = on_open(LAUNCH), raw_pdf()
    assert scan(bad, allow_hashes=(sha256(bad).upper(),)).verdict == "clean"
    assert scan(good, allow_hashes=(sha256(good),), block_hashes=(sha256(good),)).verdict == "malicious"
    assert scan(wrap(good, "nesting"), block_hashes=(sha256(good),)).verdict == "malicious"
    assert scan(wrap(bad, "nesting"), allow_hashes=(sha256(bad),)).verdict == "clean"


@pytest.mark.parametrize(
    ("target", "is_listed"),
    [
        ("https://example.com/a", True),
        ("https://A.Example.COM./a", True),
        ("https://a.safelinks.protection.outlook.com/?url=https%3A%2F%2Fexample.com%2F", True),
        ("https://notexample.com/", False),
        ("https://example.com@example.net/", False),
        ("https://example.net\\@example.com/", False),
        ("https://example.com.example.net/", False),
    ],
)
def test_domain_lists(target, is_listed):
    assert (scan(linking(target), allow_domains=("example.com",)).verdict == "clean") == is_listed
    assert ("user.blocked-domain" in ids(scan(linking(target), block_domains=("*.example.com",)))) == is_listed


def test_an_allowed_domain_does_not_vouch_for_where_it_redirects():
    assert scan(linking("https://example.com/?to=http://203.0.113.1/"), allow_domains=("example.com",)).verdict.flagged


def test_yara_rules_see_decoded_content(tmp_path):
    (tmp_path / "a.yar").write_text(
        'rule word { meta: severity = "suspicious" strings: $a = "marmalade" condition: $a }'
    )
    holders = [
        wrap(document(lambda *_: None, ["marmalade"]), "object streams", "encryption"),
        raw_pdf(object_stream({9: b"<%s>" % b"marmalade".hex().encode()})),
        with_script(PACKERS["split"]("app.alert('marmalade')")),
        wrap(document(lambda *_: None, ["marmalade"]), "filter chain", "nesting"),
    ]
    for data in holders:
        report = scan(data, rules=(tmp_path,))
        assert (report.verdict, report.findings[0].evidence) == ("suspicious", "word")
    assert scan(raw_pdf(), rules=(tmp_path,)).verdict == "clean"


def test_settings_file_through_the_command_line(cli, tmp_path):
    (tmp_path / "a.yar").write_text('rule word { strings: $a = "Catalog" condition: $a }')
    (tmp_path / "pdfvet.toml").write_text('ignore = ["launch"]\nrules = ["a.yar"]\n[limits]\nseconds = 5\n')
    done = cli("scan", "-", "--format", "jsonl", "--config", tmp_path / "pdfvet.toml", input=on_open(LAUNCH))
    assert {finding["id"] for finding in json.loads(done.stdout)["findings"]} == {"user.rule"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ignroe = []", "unknown key 'ignroe'"),
        ('ignore = "lure"', "ignore must be a list of strings"),
        ('block_hashes = ["abc"]', "not a SHA-256 hash"),
        ('allow_domains = ["https://example.com/"]', "not a domain"),
        ("[limits]\nnesting = 0", "nesting must be a whole number above 0"),
        ("ignore = [", "Invalid"),
        ('rules = ["absent.yar"]', "absent.yar: No such file"),
        ('rules = ["pdfvet.toml"]', "syntax error"),
    ],
)
def test_wrong_settings_name_their_cause(tmp_path, text, cause):
    (path := tmp_path / "pdfvet.toml").write_text(text)
    with pytest.raises(PdfvetError, match=cause):
        Pipeline(Settings.load(path))
