"""What some reader finds, pdfvet finds. And what is odd by accident stays clean."""

import io
import zipfile
import zlib
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pdf_helpers import ids, scan

from pdfvet import Limits
from pdfvet.lab.inert.raw import CALL, LAUNCH, object_stream, on_open, raw_pdf, stream, with_script
from pdfvet.limits import Budget
from pdfvet.pdf import is_pdf, quick, reader
from pdfvet.pdf.addresses import resolve, share_host
from pdfvet.pdf.syntax import decode_text, parse, serialize
from pdfvet.pdf.text import is_readable
from tools.differential.encoding import FILE_ID, Lock

PROGRAM = b"MZ" + bytes(62)
SHARE = b"//files.example.net/in/a.pdf"


def script(value, *objects):
    return on_open(b"<< /S /JavaScript /JS %s >>" % value, *objects)


def encrypted(lock, *objects, catalog=b"/OpenAction 4 0 R"):
    entries = serialize({"Encrypt": lock.dictionary, "ID": [bytes(FILE_ID)] * 2})[2:-2]
    return raw_pdf(*objects, catalog=catalog, trailer=entries)


def encrypted_script(lock, entries=b"", source=CALL):
    return encrypted(lock, b"<< /S /JavaScript /JS 5 0 R >>", stream(lock.encrypt(5, source), entries))


def misstated(**entries):
    lock = Lock.make(4, 128, "V2")
    lock.dictionary |= entries
    return lock


def pointing_into_a_number():
    data = script(b"5 0 R", b"(1;)\nendobj\n15 0 obj (%s)" % CALL)
    return data.replace(b"%010d" % data.index(b"5 0 obj"), b"%010d" % (data.index(b"15 0 obj") + 1))


def form(text):
    return raw_pdf(stream(b"<xdp><event>%s</event></xdp>" % text), catalog=b"/AcroForm << /XFA 4 0 R >>")


def packed(data, entries):
    return stream(data.hex().encode(), b"/Filter /ASCIIHexDecode /Type /ObjStm /N 1 " + entries)


RC4 = Lock.make(4, 128, "V2")
HIDDEN = {
    "high byte as space": on_open(b"<< /S\x80/Launch /F\xff(cmd.exe) >>"),
    "name ends at NUL": on_open(b"<< /S /JavaScript /JS#00x (%s) >>" % CALL),
    "escape takes a space": on_open(b"<< /S /JavaScript /JS#0 (%s) >>" % CALL),
    "escape that is no hexadecimal": on_open(b"<< /S /L#5Hunch /F (cmd.exe) >>"),
    "minus in a reference": script(b"5- 0 R", stream(CALL)),
    "reference that overflows": script(b"4294967301 0 R", stream(CALL)),
    "reference with an exponent": raw_pdf(b"<< /EF << /F 50e-1 0 R >> >>", stream(PROGRAM)),
    "stray endobj before a stream": script(b"5 0 R", stream(CALL, b"/X [] endobj")),
    "needless escape in a byte order mark": on_open(
        b"<< /S /Thread /F (\\\xfe\xff%s) >>" % SHARE.decode().encode("utf-16-be")
    ),
    "stray stream": on_open(b"<< /X stream /S /Launch /F (cmd.exe) >>"),
    "stray stream after a dictionary": on_open(b"<< /X << /Y <<>> stream >> /S /Launch /F (cmd.exe) >>"),
    "string that opens in a hexadecimal one": on_open(b"<< /X <\n9 0 obj (> /S /Launch /F (cmd.exe) >> )"),
    "letter for a zero": script(b"<%s>" % b"/* */Collab.getIcon(0)".hex().replace("0", "z").encode()),
    "stream within a dictionary": script(stream(CALL)),
    "type in its own object": on_open(b"<< /S 5 0 R /F (cmd.exe) >>", b"/Launch"),
    "type as a string": raw_pdf(b"<< /S (Launch) /F (cmd.exe) >>"),
    "text after stream": with_script(CALL + b"//*/").replace(b"stream\n", b"stream /*\n", 1),
    "/F is no filter": script(b"5 0 R", stream(b"//>\n" + CALL, b"/F /AHx")),
    "filter gives nothing": script(b"5 0 R", stream(b"//>\n" + CALL, b"/Filter /AHx")),
    "unpaired parameters": script(
        b"5 0 R", stream(zlib.compress(CALL), b"/Filter [/Fl] /DecodeParms << /Predictor 2 /Columns 24 >>")
    ),
    "NUL in a script": with_script(b"Col\0" + CALL[3:]),
    "language escape": script(b"<%s>" % f"\ufeffCol\x1ben\x1b{CALL[3:].decode()}".encode("utf-16-be").hex().encode()),
    "broken UTF-16": on_open(b"<< /S /Launch /F <%sd8> >>" % "\ufeffa.exe".encode("utf-16-be").hex().encode()),
    "UTF-8 with no mark": with_script("//\u2028".encode() + CALL),
    "xref into a number": pointing_into_a_number(),
    "no /First": raw_pdf(packed(b"9 0 " + LAUNCH, b"")),
    "/First in another object stream": raw_pdf(
        packed(b"9 0 " + LAUNCH, b"/First 8 0 R"), object_stream({8: b"4" + b" " * 999})
    ),
    "/First in the same object stream": raw_pdf(packed(b"9 0 " + LAUNCH, b"/First 9 0 R")),
    "Identity ignored": encrypted_script(RC4, b"/Filter [/Crypt] /DecodeParms [<< /Name /Identity >>]"),
    "/EFF ignored": encrypted_script(misstated(EFF="Identity"), b"/Type /EmbeddedFile"),
    "cipher misstated": encrypted_script(misstated(CF={"StdCF": {"CFM": "None"}})),
    "no keyword before the trailer": encrypted_script(RC4).replace(b"trailer", b"tra,ler"),
    "a stream for a trailer": encrypted_script(RC4)
    .replace(b"trailer", b"9 0 bj")
    .replace(b"startxref", b"stream\n\nendstream\nstartxref"),
    "left unencrypted": encrypted(RC4, b"<< /S /JavaScript /JS (%s) >>" % CALL),
    "encrypted network path": encrypted(RC4, b"<< /S /Thread /F %s >>" % serialize(RC4.encrypt(4, SHARE))),
    "XML declaration in CDATA": form(b"<script><![CDATA[//<?xml \n%s//>\n]]></script>" % CALL),
    "XML comment in a call": form(b"<a:script>Col<!-- a -->%s</a:script>" % CALL[3:]),
    "/Base in its own object": raw_pdf(
        b"<< /S /URI /URI (xe) >>", b"<< /Base (file:///C:/a.e) >>", catalog=b"/URI 5 0 R"
    ),
    "/Base that no catalog uses": raw_pdf(b"<< /S /URI /URI (a.exe) >>", b"<< /Base (https://example.com/) >>"),
    "/AdditionalStreams": raw_pdf(
        stream(zlib.compress(PROGRAM), b"/Filter /FlateDecode"), trailer=b"/AdditionalStreams [/a 4 0 R]"
    ),
    "resource fork": raw_pdf(b"<< /Mac << /ResFork 5 0 R >> >>", stream(PROGRAM)),
    "media clip": raw_pdf(b"<< /S /MCD /CT (video/mp4) /D 5 0 R >>", stream(PROGRAM)),
}


@pytest.mark.parametrize("spelling", HIDDEN)
def test_our_own_readings_find_it(spelling, monkeypatch):
    monkeypatch.setattr(reader, "rewritten_copies", lambda *_: [])
    assert scan(HIDDEN[spelling]).verdict.flagged


def test_pdfium_and_qpdf_are_asked_only_where_there_is_doubt(monkeypatch):
    copies, rewrite = [], reader.rewritten_copies
    monkeypatch.setattr(reader, "rewritten_copies", lambda *file: copies.extend(rewrite(*file)) or copies)
    scan(on_open(LAUNCH))
    assert not copies
    scan(HIDDEN["high byte as space"])
    assert len(copies) == 2


def test_pdfium_finds_what_our_own_readings_miss(monkeypatch):
    monkeypatch.setattr("pdfvet.pdf.objects.LooseReader.read", lambda *_: [{"JS": None}])
    report = scan(HIDDEN["high byte as space"])
    assert (report.verdict, report.evasive) == ("malicious", True)


def test_a_stream_with_countless_readings_is_given_up_at_once():
    filters = b" ".join(b"/Filter [%s]" % (b"/AHx " * count) for count in range(1, 30))
    parameters = b" ".join(b"/DecodeParms << /Columns %d >>" % count for count in range(2000))
    report = scan(script(b"5 0 R", stream(b"31>", filters + parameters)))
    assert report.verdict != "clean"
    assert any("too many ways" in finding.message for finding in report.findings)


def test_a_file_that_pdfium_opens_is_a_pdf():
    assert is_pdf(b"\n" + raw_pdf().replace(b"obj\n<<", b"obj\x80<<"))


@given(
    st.lists(st.sampled_from([*b"<< >> [ ] /A /B#41 / 1 -2.5 0 R (a) (\\)) ( ) <41> <z> null x %".split(), b"\x80"]))
)
def test_the_quick_parser_agrees_with_the_careful_one(tokens):
    for text in (b" ".join(tokens), b"[%s]" % b"".join(tokens), b"<< /K [%s] >>" % b" ".join(tokens)):
        try:
            value = quick.parse_plain(text, 9)
        except quick.NotPlainError:
            continue
        careful = parse(text, 0, 9, lambda: None)
        assert (value, True) == (careful.value, careful.plain)


@pytest.mark.parametrize("bits", range(40, 129, 8))
def test_rc4_with_any_length_of_key(bits):
    lock = Lock.make(2, bits, "V2")
    assert scan(encrypted_script(lock)).verdict == "malicious"
    assert scan(encrypted_script(lock, source=b"1;")).verdict == "clean"


@pytest.mark.parametrize(("version", "written"), [(2, b"5\xa0"), (2, b"5\x80"), (2, "5€".encode()), (5, "5€".encode())])
def test_passwords_in_each_encoding(version, written):
    lock = Lock.make(version, *{2: (128, "V2"), 5: (256, "AESV3")}[version], password=written)
    assert scan(encrypted_script(lock), passwords=("5€",)).verdict == "malicious"


def test_a_locked_file_yields_no_noise():
    lock = Lock.make(2, 128, "V2", password=b"secret")
    link = b"<< /S /URI /URI %s >>" % serialize(lock.encrypt(4, b"https://example.com/a/long/address"))
    code = stream(lock.encrypt(6, zlib.compress(b"1;" * 99)), b"/Filter /FlateDecode")
    report = scan(encrypted(lock, link, b"<< /JS 6 0 R >>", code) + b"trailer << /Root 1 0 R >>\n%%EOF")
    assert (ids(report), report.indicators.urls) == ({"unread.password"}, ())


def test_long_noise_is_no_text_unless_it_could_be_a_script():
    noise = Random(0).randbytes(250_000)
    assert not is_readable(noise + b"twelve signs" + noise)
    assert is_readable(b"/*%s*/app.launchURL(u)//\x01" % noise.replace(b"*", b""))


def test_a_protocol_relative_link_under_a_web_base_is_no_launch():
    assert resolve("//example.net/a.exe", "https://example.com/")[0] == "https://example.net/a.exe"
    data = raw_pdf(b"<< /S /URI /URI (//example.net/a.exe) >>", catalog=b"/URI << /Base (https://example.com/) >>")
    assert "launch.program" not in ids(scan(data))


def test_text_is_in_pdf_doc_encoding():
    assert [decode_text(text) for text in (b"5\xa0 \x84", b"caf\xe9", b"\xfe\xff\x20\xac")] == ["5€ —", "café", "€"]


@pytest.mark.parametrize("key", [b"F", b"UF", b"DOS", b"Unix", b"Mac"])
@pytest.mark.parametrize(
    "path",
    [
        *(SHARE, SHARE[1:], b"/203.0.113.4/in/a", rb"\\?\UNC\files.example.net\a", rb"\??\UNC\files.example.net\a"),
        *(rb"file:///\\files.example.net\a", b"file://localhost//files.example.net/a", b"smb://me@files.example.net/a"),
    ],
)
def test_network_paths_in_every_spelling(key, path):
    assert "link.unc" in ids(scan(on_open(b"<< /S /Thread /F << /%s %s >> >>" % (key, serialize(path)))))


@pytest.mark.parametrize(
    "path",
    [
        "/C/a.pdf",
        "/Users/me/a.pdf",
        "/v1.2/a.pdf",
        "/a.pdf",
        "file:///home/a.pdf",
        "file://localhost/home/a",
        r"\\?\C:\a",
    ],
)
def test_local_paths_name_no_server(path):
    assert share_host(path, is_file_name=True) is None


def test_a_link_is_resolved_as_each_reader_does():
    folder = "https://example.com/a/"
    assert resolve("b.html", folder) == [f"{folder}b.html"]
    assert resolve("b", f"{folder}x") == [f"{folder}b", f"{folder}xb", f"{folder}x/b"]
    assert resolve("mailto:a@example.com", folder) == ["mailto:a@example.com"]


def test_an_installer_under_a_web_base_is_a_download():
    report = scan(raw_pdf(b"<< /S /URI /URI (setup.exe) >>", catalog=b"/URI << /Base (https://example.com/) >>"))
    assert (report.verdict, report.indicators.urls) == ("clean", ("https://example.com/setup.exe",))


def test_a_hybrid_file_lists_its_source_once():
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as source:
        source.writestr("mimetype", "application/vnd.oasis.opendocument.text")
    data = raw_pdf(stream(archive.getvalue()), trailer=b"/AdditionalStreams [/a 4 0 R]")
    (document,) = reader.read_documents(data, (), Budget(Limits()))
    assert ([file.data for file in document.parts.attachments], scan(data).verdict) == ([archive.getvalue()], "clean")


SITE = (
    b"<!DOCTYPE html><html><head><script src='/a.js'></script><script>document.write(unescape('%3Cscript%3E'));"
    b"function go() { location.href = '/cart'; }</script></head><body><input type='search'>"
    b"<style>input[type=password] {} @font-face { src: url(data:application/x-font-woff;base64,Zg==) }</style>"
    b"<script>r = new ActiveXObject('Microsoft.XMLHTTP')</script></body></html>"
)
ATTACKS = (
    b"<form action='https://example.net/'><input TYPE=&#112;assword></form>",
    b"<script>a.href = URL.createObjectURL(new Blob([filler]));</script>",
    b"<script>document.write(atob('Zg=='))</script>",
    b"<a download='a.iso' href='data:application/octet-stream;base64,Zg=='>a</a>",
    b"<script>new ActiveXObject('filler')</script>",
    b"<script>box.setAttribute('type', 'password')</script>",
    b"<script>send(prompt('Your password'))</script>",
    b"<a href='data:image/png;base64,Zg==' download='a.iso'>a</a>",
)


@pytest.mark.parametrize("place", [lambda page: page + b"\n" + raw_pdf(), lambda page: raw_pdf() + page])
def test_a_page_around_the_file_is_a_polyglot_only_if_it_attacks(place):
    assert scan(place(SITE)).verdict == "clean"
    for attack in ATTACKS:
        assert "polyglot.other" in ids(scan(place(b"<html>" + attack)))


def test_a_link_is_decrypted_under_the_number_that_the_xref_gives_its_object():
    lock = Lock.make(4, 128, "V2")
    target = b"".join(b"\\%03o" % byte for byte in lock.encrypt(4, b"ms-msdt:filler"))
    data = encrypted(lock, b"<< /A << /S /URI /URI (%s) >> >>" % target, catalog=b"/Outlines 4 0 R")
    assert scan(data).verdict.flagged
    assert scan(data.replace(b" >>\nendobj\n4 0 obj", b">>\nendobj\n14 0 obj")).verdict.flagged


@pytest.mark.parametrize("header", [b"5 0e0 obj", b"5e0 0 obj", b"0.5E1 0 obj"])
def test_an_object_header_with_an_exponent_replaces_a_decoy(header):
    data = script(b"5 0 R", b"(1;)\nendobj\n%s\n%s" % (header, stream(CALL)))
    assert scan(data).verdict.flagged


def test_a_stray_keyword_does_not_end_an_inner_dictionary():
    names = b"/Names << /EmbeddedFiles << /Names [(a) << /F (a.txt) /EF << /X [ endobj ] /F 4 0 R >> >>] >> >>"
    assert scan(raw_pdf(stream(PROGRAM), catalog=names).replace(b"/Root 1", b"/Root +\n1")).verdict == "malicious"


@pytest.mark.parametrize("value", [b"/No", b"false", b"0.4"])
def test_an_early_change_that_is_no_whole_number_may_be_zero(value):
    # Codes of one byte each, which widen after the 255th when the change is not early.
    source = b"/*" + b"x" * 300 + b"*/" + CALL
    bits = "".join(f"{code:0{9 if at < 256 else 10}b}" for at, code in enumerate([256, *source, 257]))
    data = int(bits + "0" * (-len(bits) % 8), 2).to_bytes(-(-len(bits) // 8))
    entries = b"/Filter /LZWDecode /DecodeParms << /EarlyChange %s >>" % value
    assert scan(script(b"5 0 R", stream(data, entries))).verdict == "malicious"
