"""Addresses and telephone numbers in text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdfvet.pages import written


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Go to https://example.com/a?b=1.", ["https://example.com/a?b=1"]),
        ("(see www.example.org/help)", ["www.example.org/help"]),
        ("Type portal.example.net or shop.example/x", ["portal.example.net", "shop.example/x"]),
        ("VISIT EXAMPLE.COM NOW", ["EXAMPLE.COM"]),
        ("at http://203.0.113.5/a, then", ["http://203.0.113.5/a"]),
        ("open 203.0.113.5/login today", ["203.0.113.5/login"]),
        ("portal[.]example[.]net/x", ["portal.example.net/x"]),
        ("portal (dot) example (dot) net", ["portal.example.net"]),
        ("por\u200btal.exam\xadple.net", ["portal.example.net"]),
        ("\uff45xample\uff0ecom", ["example.com"]),
        ("詳しくはexample.jp/aをご覧ください。", ["example.jp/a"]),
        ("сайт пример.рф", ["пример.рф"]),
        ("https://example.com/long/\npath?id=4\nNext line", ["https://example.com/long/path?id=4"]),
        ("https://example.com/\nThe next sentence", ["https://example.com/"]),
        ("https://example.com/?u=me@example.org", ["https://example.com/?u=me@example.org"]),
        ("report.pdf setup.py e.g. 3.14 and/or v1.2.3.4 the end.It goes on", []),
        ("me@example.com", []),
    ],
)
def test_addresses(text, found):
    assert list(written.addresses(text)) == found


def test_mail_addresses():
    assert written.emails("To: a.b+c@mail.example.com, <d@example.org>") == ("a.b+c@mail.example.com", "d@example.org")


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("(212) 555-0142", "2125550142"),
        ("on +1 (888) 555 0142.", "+18885550142"),
        ("call 1-800-555-0171 or write", "+18005550171"),
        ("Call1-888-555-0115or", "+18885550115"),
        ("1•805•555•0172", "+18055550172"),
        ("+1 (8 4 4) 5 5 5 - 0 1 3 3", "+18445550133"),
        ("au O1 99 OO 88 14", "0199008814"),
        ("0800 OOO 0017", "08000000017"),
        ("400-OOO-OO78", "4000000078"),
        ("8 8\u041e\u041e \u041e\u041e\u041e-\u041e\u041e-32", "88000000032"),
        ("138 0000 0000", "13800000000"),
        ("12345678로 전화", "12345678"),
        ("(080-0000-0000)", "08000000000"),
        ("32 000 00 00", "320000000"),
        ("4000-0028", "40000028"),
        ("212.555.0142", "2125550142"),
        ("1-8OO-555-O1O2", "+18005550102"),
        ("+I (888) 555-Ol42", "+18885550142"),
        ("1-800-EXAMPLE", "+18003926753"),
        ("1\u2011800\u2011555\u20110142", "+18005550142"),
        ("\U0001d7cf-\U0001d7d6\U0001d7ce\U0001d7ce-555-0142", "+18005550142"),
        ("1~800~555~0142", "+18005550142"),
        ("call 1 8 0 0 5 5 5 0 1 4 2", "18005550142"),
        ("on (212)\n555-0142 now", "2125550142"),
        ("+44 20 7946 0123\n2026", "+442079460123"),
        ("+44 (0)20 7946 0123", "+442079460123"),
        ("07700 900123", "07700900123"),
        ("030 / 23125 123", "03023125123"),
        ("le 01 99\n00 12 34 pour", "0199001234"),
        ("Teléfono: 9001234", "9001234"),
        ("en el 900 123 456", "900123456"),
        ("(11) 95555-0142", "11955550142"),
        ("8 (800) 555-01-42", "88005550142"),
        ("までお電話\uff10\uff13ー1234ー5678まで", "0312345678"),
        ("Tel. 0049 30 23125123", "+493023125123"),
    ],
)
def test_phones(text, number):
    assert [phone.number for phone in written.phones(text)] == [number]


@pytest.mark.parametrize(
    "text",
    [
        "Invoice 20260001234",
        "Call us before 01.02.2026",
        "2026-03-24 10:15",
        "1,234,567.89 and 1 234 567",
        "IBAN DE02 0120 3000 0000 2020 51",
        "Card 4111 1111 1111 1111",
        "ISBN 978-3-16-148410-0",
        "Order 112-5550142-1234567",
        "The belt is 12345678 long",
        "+ 12 345",
        "From 2001-2011, call it a decade",
        "Total 449 214 1999",
    ],
)
def test_other_figures_are_no_phones(text):
    assert written.phones(text) == ()


@given(
    st.lists(st.sampled_from([*"0189+()-./@: \nOlA中", "www.", "http://", ".com", "tel "]), max_size=60).map("".join)
)
def test_any_text_gives_plain_results(text):
    addresses, emails, phones = written.find(text)
    assert all(len(address.split()) == 1 for address in addresses + emails)
    assert all(phone.number.removeprefix("+").isdigit() for phone in phones)
