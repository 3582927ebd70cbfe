"""A payload is found however the file spells it."""

import base64
import io
import zlib

import brotli
import pikepdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pdf_helpers import ids, scan
from PIL import Image

from pdfvet import Limits
from pdfvet.lab.inert import HARMFUL, HARMLESS, WRAPPINGS, build, pages, wrap
from pdfvet.lab.inert.raw import CALL, LAUNCH, object_stream, on_open, raw_pdf, stream, with_script
from pdfvet.limits import Budget
from pdfvet.pdf import filters, is_pdf
from pdfvet.pdf.reader import read_documents
from pdfvet.pdf.syntax import Ref, parse, serialize

FLATE = zlib.compress(CALL)
SCRIPT = b"<< /S /JavaScript /JS (%s) >>" % CALL


def lzw(data):
    """TIFF uses the same LZW as PDF."""
    encoded = io.BytesIO()
    Image.frombytes("L", (len(data), 1), data).save(encoded, "TIFF", compression="tiff_lzw")
    tags = Image.open(encoded).tag_v2
    return encoded.getvalue()[tags[273][0] :][: tags[279][0]]


def script_stream(*arguments, **options):
    return on_open(b"<< /S /JavaScript /JS 5 0 R >>", stream(*arguments, **options))


def script_string(string):
    return on_open(b"<< /S /JavaScript /JS %s >>" % string)


HIDDEN = {
    "octal string": script_string(b"(%s)" % b"".join(b"\\%o" % byte for byte in CALL)),
    "hex string with spaces": script_string(b"<%s>" % CALL.hex(" ", 3).encode()),
    "UTF-16 string": script_string(b"<feff%s>" % CALL.decode().encode("utf-16-be").hex().encode()),
    "UTF-16 stream": script_stream(CALL.decode().encode("utf-16")),
    "continued lines": script_string(b"(Collab.get\\\nIc\\\r\non(1))"),
    "needless escapes": script_string(b"(\\Co\\l\\la\\142.\\get\\Icon(1))"),
    "indirect string": on_open(b"<< /S /JavaScript /JS 5 0 R >>", b"6 0 R", b"(%s)" % CALL),
    "indirect action type": on_open(b"<< /S 5 0 R /F 6 0 R >>", b"/Launch", b"(cmd.exe)"),
    "comments everywhere": on_open(b"<<%a\n/S%b\n/JavaScript/JS%c\n5%d\n0%e\nR>>", stream(CALL)),
    "NUL as white space": on_open(b"<<\0/S\0/Launch\0/F\0(cmd.exe)>>").replace(b"4 0 obj", b"4\x000\0obj"),
    "comment in the header": script_stream(CALL).replace(b"5 0 obj", b"5 %9\n0 %8 7\nobj"),
    "padded header": script_stream(CALL).replace(b"5 0 obj", b"0005" + b" " * 300 + b"0obj"),
    "no endobj": script_stream(CALL).replace(b"endobj", b""),
    "no header": script_stream(CALL)[9:],
    "very late header": b"\0" * 5000 + script_stream(CALL),
    "only in the trailer": b"%PDF-\ntrailer <</Root <</Pages <<>> /OpenAction " + SCRIPT + b">>>>",
    "duplicate key, first": on_open(b"<< /S /JavaScript /JS (%s) /JS (1) >>" % CALL),
    "duplicate key, last": on_open(b"<< /S /URI /S /Launch /F (a.pdf) /F (cmd.exe) >>"),
    "stray token": on_open(b"<< /S /JavaScript ) 7 /JS (%s) >>" % CALL),
    "false header in a string": on_open(b"<< /F (cmd.exe) /X (\n9 0 obj << /F (a.pdf) %)\n/S /Launch >>"),
    "false header in a comment": on_open(b"<< /F (cmd.exe) %9 0 obj << /F (a.pdf)\n/S /Launch >>"),
    "false stream in a string": on_open(
        b"<< /X (\n9 0 obj <</Length 50>> stream\n) /S /Launch /F (cmd.exe) /Y (%s\nendstream) >>" % (b" " * 20)
    ),
    "unreferenced": raw_pdf(LAUNCH),
    "object stream": raw_pdf(object_stream({8: b"1", 9: LAUNCH})),
    "object stream without a type": raw_pdf(object_stream({9: SCRIPT}, entries=b"")),
    "object stream without gaps": raw_pdf(object_stream({8: b"(%s)" % CALL, 9: b"<</JS 8 0 R>>"}, gap=b"")),
    "escapes in an object stream": raw_pdf(object_stream({9: b"<< /#53 /L#61unch /#46 (cmd.exe) >>"})),
    "object stream with wrong offsets": raw_pdf(stream(b"8 0 9 0 (a) " + LAUNCH, b"/N 2 /First 8")),
    "LZW": script_stream(lzw(CALL + bytes(range(32, 127)).join([b"/*", b"*/"]) * 40), b"/Filter /LZW"),
    "run length": script_stream(b"\xfe %c%s\x80" % (len(CALL) - 1, CALL), b"/Filter /RL"),
    "ASCII85": script_stream(base64.a85encode(CALL, wrapcol=7) + b"~>", b"/Filter [/A85]"),
    "Brotli": script_stream(brotli.compress(CALL), b"/Filter /BrotliDecode"),
    "inline-image key": script_stream(FLATE, b"/F /Fl"),
    "escaped filter": script_stream(FLATE, b"/Filt#65r /F#6cateDecode"),
    "predictor": script_stream(
        zlib.compress(b"\1" + bytes((byte - before) % 256 for byte, before in zip(CALL, b"\0" + CALL, strict=False))),
        b"/Filter /FlateDecode /DecodeParms << /Predictor 11 /Columns %d >>" % len(CALL),
    ),
    "wrong checksum": script_stream(FLATE[:-4] + b"xxxx", b"/Filter /FlateDecode"),
    "damage after the payload": script_stream(
        (packer := zlib.compressobj()).compress(CALL) + packer.flush(zlib.Z_FULL_FLUSH) + b"\xff" * 9, b"/Filter /Fl"
    ),
    "length too short": script_stream(CALL, length=3),
    "length too long": script_stream(FLATE, b"/Filter /Fl", length=99999),
    "no length": script_stream(CALL).replace(b"/Length", b"/Filler"),
    "endstream in the data": script_stream(b"/*\nendstream\nendobj\n*/" + CALL),
    "no endstream": script_stream(CALL).replace(b"endstream", b""),
    "decoy encryption": script_stream(CALL).replace(
        b"\nxref",
        b"\ntrailer << /Root 1 0 R /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O (x) /U (y) >> >>\nxref",
        1,
    ),
}


@pytest.mark.parametrize("spelling", HIDDEN)
def test_payload_is_found(spelling):
    assert scan(HIDDEN[spelling]).verdict == "malicious"


def test_object_inside_a_stream_counts_only_if_a_reader_would_load_it():
    data = on_open(stream(b"\n5 0 obj\n%s\nendobj\n" % LAUNCH), b"null")
    assert scan(data).verdict == "clean"
    pointed_at = data.replace(b"%010d" % data.rindex(b"5 0 obj"), b"%010d" % data.index(b"5 0 obj"))
    assert "evasion.ambiguous" in ids(scan(pointed_at))
    assert scan(data.replace(b"startxref\n", b"startxref\n1")).verdict == "malicious"


def test_a_replaced_object_is_found_with_its_revision():
    update = b"4 0 obj\n<< /S /GoTo >>\nendobj\ntrailer << /Root 1 0 R >>\n%%EOF\n"
    report = scan(on_open(LAUNCH) + update)
    assert (report.findings[0].where.object, report.findings[0].where.revision) == (4, 1)
    assert "evasion.earlier-revision" in ids(report)


@pytest.mark.parametrize(("revision", "aes"), [(2, False), (3, False), (4, False), (4, True), (6, True)])
def test_passwords(revision, aes):
    with pikepdf.open(io.BytesIO(with_script(CALL))) as pdf:
        encryption = pikepdf.Encryption(user="sésame", owner="boss", R=revision, aes=aes, metadata=aes)
        data = pages.save(pdf, encryption=encryption, object_stream_mode=pikepdf.ObjectStreamMode.generate)
    assert (scan(data).verdict, ids(scan(data))) == ("unscannable", {"unread.password"})
    for password in ("sésame", "boss"):
        assert scan(data, passwords=("wrong", password)).verdict == "malicious"
    assert scan(data[: data.rindex(b"startxref")], passwords=("boss",)).verdict == "malicious"


UNREAD = {
    "unknown filter": script_stream(CALL, b"/Filter /Rot13Decode"),
    "image filter": script_stream(b"\0" * 40, b"/Filter /CCITTFaxDecode"),
    "damaged script": script_stream(FLATE[:6], b"/Filter /FlateDecode"),
    "damaged object stream": raw_pdf(stream(b"\x78\x9c\xff\xff\xff", b"/N 1 /First 4 /Filter /FlateDecode")),
    "missing script": on_open(b"<< /S /JavaScript /JS 77 0 R >>"),
    "missing attachment": raw_pdf(b"<< /F (a.txt) /EF << /F 77 0 R >> >>"),
    "cut before the action": on_open(LAUNCH).partition(b"4 0 obj")[0],
    "cut within the action": on_open(LAUNCH).partition(b"/Launch")[0],
    "header alone": b"%PDF-1.4\n",
}


@pytest.mark.parametrize("fault", UNREAD)
def test_what_cannot_be_read_is_not_clean(fault):
    assert ids(scan(UNREAD[fault])) >= {"unread.damaged"}
    assert scan(UNREAD[fault]).verdict != "clean"


@pytest.mark.parametrize(
    "data",
    [
        raw_pdf().partition(b"xref")[0],
        raw_pdf(stream(b"\x9f\x03/JS (eval(unescape(x)))\xff/OpenAction \x80")),
        raw_pdf(b"<< /Title (Why /JS (%s) is bad) >>" % CALL),
        raw_pdf(b"<< /JSON (%s) /Launcher (cmd.exe) >>" % CALL),
        raw_pdf(page=b"/Annots [99 0 R]"),
        b"\xef\xbb\xbf" + raw_pdf() + b"\0" * 500,
    ],
)
def test_repairable_damage_and_chance_keywords_are_clean(data):
    assert scan(data).verdict == "clean"


def test_pdfs_are_recognised_by_content():
    assert all(map(is_pdf, [b"%PDF-", b"junk" + raw_pdf(), raw_pdf()[9:]]))
    assert not any(map(is_pdf, [b"", b"A PDF starts with %PDF-1.7, they say.", b"\x89PNG" + bytes(99)]))


def assert_both_paths_agree(data):
    quick, full = (read_documents(data, (), Budget(Limits()), thorough=way) for way in (False, True))
    assert [document.parts for document in quick] == [document.parts for document in full]


@given(st.sampled_from([*HARMFUL, *HARMLESS]), st.sampled_from(list(WRAPPINGS)), st.integers(0, 99))
def test_short_cut_agrees_with_reading_every_object(behaviour, wrapping, seed):
    assert_both_paths_agree(wrap(build(behaviour, seed), wrapping, seed=seed))


def test_short_cut_agrees_on_odd_spellings():
    for data in [*HIDDEN.values(), *UNREAD.values()]:
        assert_both_paths_agree(data)


def test_short_cut_agrees_on_real_files(benign_dir):
    for path in benign_dir.rglob("*.pdf"):
        assert_both_paths_agree(path.read_bytes())


NAMES = st.text(st.characters(max_codepoint=255), max_size=6)
SCALARS = st.one_of(NAMES, st.binary(max_size=12), st.integers(-999, 999), st.integers(1, 99).map(Ref), st.booleans())
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(NAMES, inner, max_size=4))


@given(VALUES)
def test_syntax_round_trip(value):
    assert parse(serialize(value) + b" endobj", 0, 100, lambda: None).value == value


@given(st.binary(max_size=40), st.binary(max_size=9))
def test_ascii85_agrees_with_the_standard_library(start, end):
    data = start + bytes(8) + end
    assert filters.decode("ASCII85Decode", base64.a85encode(data, wrapcol=9, adobe=True), {}, 99) == data


@given(st.binary(min_size=1, max_size=40), st.integers(1, 400))
def test_lzw_agrees_with_libtiff(piece, times):
    data = b"".join(piece + bytes([index % 251]) for index in range(times))
    assert filters.decode("LZWDecode", lzw(data), {}, 1 << 20) == data
