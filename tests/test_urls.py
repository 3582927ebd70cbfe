import base64
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from publicsuffixlist import PSLFILE, PublicSuffixList

from pdfvet import hosts, urls
from pdfvet.hosts import brands
from pdfvet.judge import targets
from pdfvet.judge.reach import hosts_reached

TARGET = "https://login.example.net/a?b=1&c=2"
QUOTED = quote(TARGET, safe="")


def in_base64(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


@pytest.mark.parametrize(
    ("text", "host"),
    [
        ("https://ᵇad.example/", "bad.example"),
        ("https://b\u00adad。example./", "bad.example"),
        (" HTTPS:\\\\good.example@%62ad.example\\x", "bad.example"),
        ("https:bad.example", "bad.example"),
        ("https://bad.example\\@good.example/", "bad.example"),
        ("ht\ttp://0xc0.0.513/", "192.0.2.1"),
        ("www.bücher.example/a", "www.xn--bcher-kva.example"),
        ("https://faß.example/", "xn--fa-hia.example"),
        ("https://a b.example/", ""),
        ("mailto:a@example.com", ""),
    ],
)
def test_hosts_are_those_that_a_browser_opens(text, host):
    assert urls.parse(text).host == host


@pytest.mark.parametrize(
    "wrapped",
    [
        f"https://eur01.safelinks.protection.outlook.com/?url={QUOTED}&data=05%7Cme%40example.com",
        f"https://www.google.com/url?sa=t&q={QUOTED}&usg=x",
        "https://www.google.com/amp/s/" + TARGET.removeprefix("https://"),
        "https://urldefense.proofpoint.com/v2/url?u=https-3A__login.example.net_a-3Fb-3D1-26c-3D2&d=x",
        "https://urldefense.com/v3/__https://login.example.net/a?b=1*c=2__;Jg!!x$",
        f"https://urldefense.com/v3/__https://login.example.net/a**B1*c=2__;{in_base64('?b=&')}!!x$",
        f"https://protect.checkpoint.com/v2/___{TARGET}___.YzJ1",
        f"https://secure-web.cisco.com/1abc/{QUOTED}",
        f"https://www.bing.com/ck/a?p=1&u=a1{in_base64(TARGET)}&ntb=1",
        "https://a.example.com/?to=" + quote(f"https://b.example.com/?u={QUOTED}", safe=""),
        "https://a.example.com/?to=https://login.example.net/a%3Fb%3D1%26c%3D2&x=1",
        "https://a.example.com/?to=" + "".join(f"%25{byte:02x}" for byte in TARGET.encode()),
        f"https://a.example.com/c/{in_base64(TARGET)}/open",
        f"https://a.example.com/#{TARGET.encode().hex()}",
        "https://a.example.com/?p=" + in_base64(f'{{"id":1,"url":"{TARGET}"}}'),
    ],
)
def test_wrappers_are_undone(wrapped):
    found = urls.hops(wrapped)
    assert (found[0].text, found[-1].text) == (wrapped, TARGET)
    assert not targets.risk(found)


@pytest.mark.parametrize(
    "wrapped",
    [
        "https://a.example/?x=https://good.example/&url=https://bad.example/&y=https://good.example/b",
        "https://a.example/?" + "".join(f"x=https://good.example/{n}&" for n in range(500)) + "u=//bad.example",
        "https://a.example/?u=" * 200 + "https://bad.example/",
        "https://a.example/?next=%2F%5Cbad.example",
        "https://a.example/?next=HTTPS:%E1%B5%87ad.example",
        "https://a.example/?redirect_uri=bad.example/a",
        "https://a.example/?u=ht%09tps://bad.example",
        "https://url.uk.m.mimecastprotect.com/s/AbCd?domain=bad.example",
        "https://bad-example.translate.goog/a",
        "https://a.example/?a=https://good.example;b=https://bad.example;c=1",
        "https://a.example/?j=" + quote(r'{"a":"https://good.example","b":"https:\u002f\u002fbad.example"}'),
        "https://eur01.safelinks.protection.outlook.com/?x=/v3/__https://good.example__;&url=https://bad.example",
        f"https://urldefense.com/v3/__https://**Bad*example/__;{in_base64('ᵇ.')}!!x$",
        "microsoft-edge:https://bad.example/",
    ],
    ids=lambda text: text[:60],
)
def test_no_decoy_or_spelling_hides_a_carried_host(wrapped):
    assert "bad.example" in {url.host for url in urls.hops(wrapped)}


@pytest.mark.parametrize(
    ("address", "is_reached"),
    [
        *(("bad.example/a", True), ("webcal://bad.example/a", True), ("https://a.example/?q=www.bad.example", True)),
        *(("mailto:a%40bad.example,b@good.example", True), ("mailto:a@good.example?bcc=a@bad.example", True)),
        (f"https://a.example/?x={in_base64(in_base64('//bad.example/'))}", True),
        *(("https://a.example/search?q=bad.example", False), ("mailto:a@good.example?body=a@bad.example", False)),
    ],
)
def test_a_block_list_is_given_every_host_that_could_be_reached(address, is_reached):
    assert any(host.endswith("bad.example") for host in hosts_reached(urls.parse(address))) == is_reached


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"/?#&=%@*.[]\\\ud800é", "http://", "xn--", "a.b", "aHR0c", "68747470", "%25"])))
def test_any_text_can_be_read(parts):
    for start in ("https://", "https://urldefense.com/v3/__"):
        found = urls.hops(start + "".join(parts))
        assert all(url.host for url in found[1:])
        assert targets.risk(found) in ("", *targets.RISKS.values())


@pytest.mark.parametrize(
    ("target", "trait"),
    [
        ("http://203.0.113.9:8080/", "ip"),
        ("http://3405803785/", "ip"),
        ("http://[2001:db8::1]/", "ip"),
        ("https://bank.example.com@other.example.net/", "disguised"),
        ("https://www.paypal.com.example.net/", "disguised"),
        ("https://micr0soft.example/", "imitation"),
        ("https://paypa1.github.io/", "imitation"),
        ("https://xn--exmple-4nf.test/", "imitation"),
        ("https://paypal.top/", "borrowed-name"),
        ("https://microsoft-365.s3.amazonaws.com/", "borrowed-name"),
        ("https://mydocusignportal.example/", "borrowed-name"),
        ("https://example.com/a%2EEXE?x=1", "program"),
        ("https://example.com/get?name=a.iso", "program"),
        ("https://example.com/a.zip", "archive"),
        ("https://example.com/#me%40example.org", "addressed"),
        ("https://example.com/?e=bWVAZXhhbXBsZS5vcmc=", "addressed"),
        ("https://example.com/@someone/post", ""),
        ("https://example.com/?site=example.com", ""),
        ("https://bücher.example/", ""),
        ("https://www.example.com.au/", ""),
        ("https://www2.gov.bc.ca/", ""),
        ("https://www.paypal.co.uk/", ""),
        ("https://support.microsoft.com/", ""),
    ],
)
def test_risks(target, trait):
    assert targets.risk(urls.hops(target)) == targets.RISKS.get(trait, "")


def test_sites_follow_the_public_suffix_list():
    assert hosts.describe("a.b.example.co.uk") == ("example.co.uk", "example", ("a", "b"), "")
    assert hosts.describe("shop.github.io") == ("shop.github.io", "shop", (), "free")
    assert hosts.describe("www.impots.gouv.fr").kind == "public"
    assert [brands.owner_of(host) for host in ("www.amazon.co.jp", "amazon.top")] == ["Amazon", ""]


def test_the_suffix_rules_of_one_ending_agree_with_the_whole_list():
    whole, rules = PublicSuffixList(), Path(PSLFILE).read_text("utf-8").splitlines()
    plain = [rule.lstrip("!").replace("*", "any") for rule in rules if rule and rule[0] != "/" and rule.isascii()]
    for host in (f"a.b.{rule}" for rule in plain[::3]):
        assert hosts.describe(host).site == whole.privatesuffix(host)


@pytest.mark.parametrize(
    ("label", "brand"),
    [
        ("chase-farm", ""),
        ("amazonia", ""),
        ("sparkasse-mitteltal", ""),
        ("chase", "Chase"),
        ("chase-secure", "Chase"),
        ("amaz0n-farm", "Amazon"),
        ("paypal-farm", "PayPal"),
    ],
)
def test_a_brand_that_is_also_a_word_is_borrowed_only_alone_or_with_bait(label, brand):
    assert brands.borrowed(label)[0] == brand
