import hashlib

import pytest
from pdf_helpers import document, ids, scan
from test_lures import coded, linked, written

from pdfvet import Settings
from pdfvet.errors import SettingsError
from pdfvet.judge.blocklist import BlockList
from pdfvet.urls import parse

PLACES = {
    "link": lambda: linked(["Minutes"], "https://www.bad.example/a"),
    "other spelling": lambda: linked(["Minutes"], "https://ᵇad.example/"),
    "behind a decoy": lambda: linked(["Minutes"], "https://a.example/?x=https://good.example&u=https%3A//bad.example"),
    "label": lambda: linked(["bad.example"], "https://good.example/", (60, 740, 300, 760)),
    "code": lambda: coded(["Minutes"], "https://bad.example/"),
    "code with no scheme": lambda: coded(["Minutes"], "bad.example/minutes"),
    "written": lambda: written(["The minutes are at bad.example/minutes."]),
    "mailbox": lambda: written(["Write to clerk@bad.example."]),
    "mail link": lambda: linked(["Minutes"], "mailto:clerk@bad.example?subject=a"),
}


def feed(tmp_path, text):
    (path := tmp_path / "feed.txt").write_text(text, "utf-8")
    return (path,)


@pytest.mark.parametrize("place", PLACES)
def test_a_blocked_domain_is_found_wherever_it_stands(place):
    assert "user.blocked-domain" in ids(scan(PLACES[place](), block_domains=("bad[.]example",)))


@pytest.mark.parametrize(
    "text",
    [
        "# a comment\n\nother.example\nBAD.example  # why\n",
        "\ufeffhxxps[://]bad[.]example/\r\n",
        "127.0.0.1 localhost\n0.0.0.0 0.0.0.0\n0.0.0.0 other.example bad.example\n",
        "! title\n||bad.example^\n",
        "*.bad(dot)example\n",
        '# Feed of today\n# id,dateadded,url,reporter\n"1","2026-01-01","http://bad.example","good.example"\n',
        "Feed of today\n\nFirst seen;Domain\n2026-01-01;bad.example\n;\n",
    ],
)
def test_feeds_in_their_usual_forms(tmp_path, text):
    blocked = BlockList(Settings(block_feeds=feed(tmp_path, text)))
    assert blocked.blocks_host("www.bad.example")
    assert not any(map(blocked.blocks_host, ("good.example", "notbad.example", "0.0.0.0", "127.0.0.1")))


def test_an_address_is_blocked_with_www_too(tmp_path):
    blocked = BlockList(Settings(block_feeds=feed(tmp_path, "hxxps://forms[.]example/a")))
    assert blocked.blocks_address(parse("https://www.forms.example/a"))


def test_an_address_blocks_only_itself(tmp_path):
    blocked = BlockList(Settings(block_feeds=feed(tmp_path, "https://forms.example/d/1\nforms.example/view?id=2\n")))
    verdicts = {"d/1?u=a": True, "d/1/": True, "view?id=2#a": True, "view?id=3": False, "d/2": False, "": False}
    assert {path: blocked.blocks_address(parse(f"http://forms.example/{path}")) for path in verdicts} == verdicts
    assert not blocked.blocks_host("forms.example")


@pytest.mark.parametrize(
    ("entry", "shown", "is_blocked"),
    [
        ("+1 (888) 555-0142", "888-555-0142", True),
        ("888.555.0142", "+1 888 555 0142", True),
        ("1-888-555-0142", "(888) 555-0142", True),
        ("+44 (0)20 7946 0455", "020 7946 0455", True),
        ("020 7946 0455", "+44 20 7946 0455", True),
        ("+1 888 555 0142", "+1 877 555 0142", False),
    ],
)
def test_numbers_match_however_they_are_written(entry, shown, is_blocked):
    assert ("user.blocked-phone" in ids(scan(written([f"Telephone {shown}"]), block_phones=(entry,)))) == is_blocked


def test_a_feed_through_the_command_and_a_settings_file(cli, tmp_path):
    (tmp_path / "a.pdf").write_bytes(PLACES["written"]())
    (tmp_path / "b.pdf").write_bytes(other := written(["Minutes"]))
    feed(tmp_path, f"bad[.]example\n{hashlib.sha256(other).hexdigest()}\n")
    (tmp_path / "s.toml").write_text('block_feeds = ["feed.txt"]')
    for option in (("--block-feed", "feed.txt"), ("--config", "s.toml")):
        assert cli("scan", *option, "a.pdf", "b.pdf", cwd=tmp_path).stdout.count("malicious") == 2


def test_bad_feeds_are_named(tmp_path):
    with pytest.raises(SettingsError, match=r"feed\.txt, line 2: 'no such thing' is not a domain"):
        BlockList(Settings(block_feeds=feed(tmp_path, "bad.example\nno such thing\n")))
    with pytest.raises(SettingsError, match="No such file"):
        BlockList(Settings(block_feeds=(tmp_path / "absent",)))


def test_yara_rules_see_the_words_as_shown(tmp_path):
    (rule := tmp_path / "a.yar").write_text('rule word { strings: $a = "marmalade" condition: $a }')
    data = document(lambda _, page: page.contents_add(b" BT /F1 12 Tf 72 99 Td [(marma) 1 (lade)] TJ ET"), ["A"])
    assert [found.where.page for found in scan(data, rules=(rule,)).findings] == [1]
