"""Files that other mail programs and archivers find, pdfvet finds too; and ordinary mail is no cause for alarm."""

import base64
import email
import email.policy
import hashlib
import shutil
import struct
import subprocess
import zipfile
from email.message import EmailMessage
from random import Random

import pytest
from container_helpers import (
    BAD,
    GOOD,
    compound_file,
    mailed,
    message_streams,
    outlook_message,
    rarred,
    seven_zipped,
    winmail,
    zipped,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from pdf_helpers import pipeline
from test_walk import harm, in_pdf

from pdfvet.lab.inert.behaviours import PROGRAM
from pdfvet.lab.inert.raw import on_open
from pdfvet.report import Mail, Verdict
from tools.mutations import mutate_container

HEADER = b"From: a@example.com\nTo: b@example.org\nSubject: Papers\n"
PAGE = b"<html><form><input type=password></form></html>"


def outcome(data, name="in"):
    return pipeline().outcome(data, name)


def verdicts(data, name="in"):
    return [report.verdict for report in outcome(data, name).reports]


def multipart(*parts, boundary=b"b"):
    body = b"".join(b"--%s\n%s\n" % (boundary, part) for part in parts)
    return b'Content-Type: multipart/mixed; boundary="%s"\n\n%s--%s--\n' % (boundary, body, boundary)


def part(data, kind=b"application/pdf; name=a.pdf"):
    return b"Content-Type: %s\nContent-Transfer-Encoding: base64\n\n%s" % (kind, base64.encodebytes(data))


def ber(tag, *values, indefinite=False):
    body = b"".join(values)
    return bytes([tag]) + (b"\x80" + body + b"\0\0" if indefinite else b"\x84" + len(body).to_bytes(4) + body)


def envelope(content, kind=2, pieces=False, indefinite=False):
    """A CMS envelope with no signer."""

    def wrapped(tag, *values):
        return ber(tag, *values, indefinite=indefinite)

    def content_type(number):
        return bytes.fromhex("06092a864886f70d0107") + bytes([number])

    chunks = [ber(4, content[at : at + 100]) for at in range(0, len(content), 100)]
    inner = wrapped(0xA0, wrapped(0x24, *chunks) if pieces else ber(4, content)) if content else b""
    signed = wrapped(0x30, b"\2\1\1", wrapped(0x31), wrapped(0x30, content_type(1), inner), wrapped(0x31))
    return wrapped(0x30, content_type(kind), wrapped(0xA0, signed))


def smime(data):
    return HEADER + part(data, b"application/pkcs7-mime; name=smime.p7m")


def tnef_properties(*properties):
    body = struct.pack("<I", len(properties)) + b"".join(properties)
    return winmail({}) + struct.pack("<BII", 2, 0x00069005, len(body)) + body + b"\0\0"


def tnef_file(data):
    return struct.pack("<HHII", 0x102, 0x3701, 1, len(data)) + data + bytes(-len(data) % 4)


def folded(line):
    return b"\r\n ".join(line[at : at + 70] for at in range(0, len(line), 70))


def rtf(data):
    native = struct.pack("<III4sIII", 0x501, 2, 4, b"Doc\0", 0, 0, len(data)) + data
    digits = native.hex().encode()
    return b"{\\rtf1{\\object\\objemb{\\*\\objdata %s{\\*\\note ab}\\b\n%s}}}" % (digits[:71], digits[71:])


def invoice(data):
    return b'<Invoice><Object filename="a.pdf">%s</Object></Invoice>' % base64.encodebytes(data).replace(
        b"\n", b"&#13;\n"
    )


def quoted(data):
    return b"Content-Type: application/pdf\nContent-Transfer-Encoding: quoted-printable\n\n" + b"=\n".join(
        b"".join(b"=%02X" % byte for byte in data[at : at + 20]) for at in range(0, len(data), 20)
    )


WAYS = {
    "CAdES": envelope,
    "CAdES in pieces": lambda pdf: envelope(pdf, pieces=True),
    "CAdES streamed": lambda pdf: envelope(pdf, pieces=True, indefinite=True),
    "CAdES in base64": lambda pdf: base64.encodebytes(envelope(pdf, pieces=True, indefinite=True)),
    "signed twice": lambda pdf: envelope(envelope(pdf)),
    "opaque S/MIME": lambda pdf: smime(envelope(multipart(part(pdf)), pieces=True, indefinite=True)),
    "clear S/MIME": lambda pdf: HEADER + multipart(part(pdf), part(envelope(b""), b"application/pkcs7-signature")),
    "opaque .msg": lambda pdf: outlook_message({"smime.p7m": envelope(multipart(part(pdf)))}),
    "clear .msg": lambda pdf: outlook_message({"smime.p7m": multipart(part(pdf))}),
    ".msg with a transaction number": lambda pdf: (data := outlook_message({"a.pdf": pdf}))[:52] + b"\7" + data[53:],
    "boundaries with one start": lambda pdf: HEADER + multipart(multipart(part(pdf), boundary=b"b_alt")),
    "beside a returned header": lambda pdf: (
        HEADER + multipart(b"Content-Type: text/rfc822-headers\n\n" + HEADER + part(b"")[:-1], part(pdf))
    ),
    "beside a bare header": lambda pdf: HEADER + multipart(b"Content-Type: message/rfc822\n" + HEADER, part(pdf)),
    "no blank line": lambda pdf: HEADER + multipart(part(pdf).replace(b"\n\n", b"\n")),
    "CR alone": lambda pdf: (HEADER + multipart(part(pdf))).replace(b"\n", b"\r"),
    "comments": lambda pdf: (HEADER + multipart(part(pdf))).replace(
        b'multipart/mixed; boundary="b"', b"(a (b;)) multipart/mixed; boundary=b (c)"
    ),
    "stray padding": lambda pdf: HEADER + part(pdf).replace(b"JVBERi0x", b"JVBE=R=i0x"),
    "padded soft breaks": lambda pdf: HEADER + quoted(pdf).replace(b"=\n", b"= \t\n"),
    "empty TNEF property": lambda pdf: tnef_properties(struct.pack("<HHI", 0x101E, 0x1234, 0), tnef_file(pdf)),
    "invitation": lambda pdf: (
        b"BEGIN:VCALENDAR\r\n%s\r\nEND:VCALENDAR\r\n"
        % folded(b'ATTACH;X-FILENAME="a:b.pdf";ENCODING=BASE64;VALUE=BINARY:' + base64.b64encode(pdf))
    ),
    "e-invoice": invoice,
    "e-invoice in UTF-16": lambda pdf: invoice(pdf).decode().encode("utf-16"),
    "RTF": rtf,
    "bytes around a zip": lambda pdf: b"x" + zipped({"a.pdf": pdf}) + b"y" * 70_000,
    "a byte before a 7z": lambda pdf: b"x" + seven_zipped({"a.pdf": pdf}),
    "a picture before a rar": lambda pdf: b"GIF89a" + bytes(99) + rarred({"a.pdf": pdf}),
    "a zip after a 7z": lambda pdf: seven_zipped({"a.txt": b"text"}) + zipped({"a.pdf": pdf}),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("around", [bytes, lambda data: mailed({"file": data}), lambda data: in_pdf({"file": data})])
def test_a_pdf_is_found_and_judged_for_itself(way, around):
    assert "launch.program" in harm(outcome(around(WAYS[way](BAD))).report)
    assert outcome(around(WAYS[way](GOOD))).report.verdict == "clean"


@pytest.mark.parametrize(
    "data",
    [
        smime(envelope(b"filler", kind=3)),
        outlook_message({"smime.p7m": envelope(b"filler", kind=3, indefinite=True)}),
        outlook_message({"a.pdf.asc": b"-----BEGIN PGP MESSAGE-----\n\nfiller"}),
    ],
)
def test_what_is_really_encrypted_is_unscannable(data):
    assert [finding.id for finding in outcome(data).report.findings] == ["unread.password"]


@pytest.mark.parametrize(
    ("name", "data"),
    [("a", b"\x60\xea\x28\0" + bytes(60)), ("a", b"\x1f\x9d\x90abc"), ("a.arj", b"\0unknown"), ("a", b"MSWIM\0\0\0")],
)
def test_an_archive_that_cannot_be_opened_is_not_skipped(name, data):
    assert verdicts(mailed({name: data})) == ["unscannable"]
    assert verdicts(in_pdf({name: data})) == ["suspicious"]


def test_a_damaged_list_of_tnef_properties_is_not_passed_over():
    assert verdicts(tnef_properties(struct.pack("<HHI", 0x777, 1, 0), tnef_file(b"filler"))) == ["unscannable"]


@pytest.mark.skipif(not shutil.which("7z"), reason="7-Zip is absent")
@pytest.mark.parametrize("lock", [[], ["-pinfected"], ["-pinfected", "-mem=AES256"]])
def test_deflate64_as_7_zip_writes_it(tmp_path, lock):
    (tmp_path / "a.pdf").write_bytes(pdf := BAD + b"% filler\n" * 20_000)
    subprocess.run(["7z", "a", "-mm=Deflate64", *lock, "a.zip", "a.pdf"], cwd=tmp_path, check=True, capture_output=True)
    (report,) = outcome((tmp_path / "a.zip").read_bytes()).reports
    assert (report.verdict, report.sha256) == ("malicious", hashlib.sha256(pdf).hexdigest())


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_directory_that_understates_a_size_hides_nothing(method):
    whole, start = (zipped({"a": data}, method) for data in (GOOD + BAD, GOOD))
    at, other = whole.rindex(b"PK\1\2") + 16, start.rindex(b"PK\1\2") + 16
    assert verdicts(whole[:at] + start[other : other + 12] + whole[at + 12 :])[0] == "malicious"


def test_each_name_of_a_member_counts():
    entry = zipfile.ZipInfo("a.txt")
    entry.extra = struct.pack("<HHBI5s", 0x7075, 10, 1, 0, b"a.bat")
    local = zipped({"a.txt": b"filler"}).replace(b"a.txt", b"a.bat", 1)
    typed = HEADER + part(b"filler", b"text/plain; name=a.bat\nContent-Disposition: attachment; filename=a.txt")
    for data in (zipped({entry: b"filler"}), local, typed):
        assert harm(outcome(in_pdf({"file": data})).report) == {"attachment.script"}


@pytest.mark.parametrize(
    "files",
    [
        {"a.html": b"\0" + PAGE},
        {"a.html": b"GIF89a" + PAGE},
        {"a.html": GOOD + PAGE},
        {"a": PAGE.replace(b"<form>", b"\0<form>")},
        {"a": PAGE.decode().encode("utf-16-be")},
        {"a.zip": zipped({"mimetype": b"text", "a.html": PAGE})},
        {"a.png": b"\x89PNG" + zipped({"a": PROGRAM})},
    ],
)
def test_no_position_or_neighbour_excuses_an_attachment(files):
    assert outcome(in_pdf(files)).report.verdict.flagged


def test_a_mails_own_text_and_a_forwarded_subject_are_no_attachments():
    assert verdicts(mailed({"a.pdf": GOOD, "Welcome to example.com": mailed({})}, PAGE.decode(), "html")) == ["clean"]


def test_a_pdf_carries_the_header_of_its_mail():
    header = b"From: =?utf-8?q?B=C3=BCro?= <a@example.com>\nTo: B <b@example.org>,\n c@example.org\nSubject: Papers\n"
    header += b"Date: Thu, 01 Jan 2026 00:00:00 +0000\nMessage-ID: <1@example.com>\n"
    people = ("b@example.org", "c@example.org")
    expected = Mail("Büro <a@example.com>", people, "Papers", "Thu, 01 Jan 2026 00:00:00 +0000", "<1@example.com>")
    received = message_streams({"a.pdf": GOOD}) | {"__substg1.0_007D001F": header.decode().encode("utf-16-le")}
    texts = {"5D01": expected.sender, "0037": "Papers", "1035": "<1@example.com>"}
    own = message_streams({"a.pdf": GOOD}) | {
        f"__substg1.0_{key}001F": text.encode("utf-16-le") for key, text in texts.items()
    }
    own["__properties_version1.0"] = bytes(32) + struct.pack("<HHIQ", 0x40, 0x39, 6, 134116992000000000)
    for number, address in enumerate(people):
        own[f"__recip_version1.0_#{number:08X}"] = {"__substg1.0_39FE001F": address.encode("utf-16-le")}
    signed = header + part(envelope(part(zipped({"a.pdf": GOOD}), b"application/zip")), b"application/pkcs7-mime")
    for data in (header + part(GOOD), signed, compound_file(received), compound_file(own)):
        assert [report.mail for report in outcome(data).reports] == [expected]


def generated_mail(random):
    def build(depth):
        message = EmailMessage()
        message.set_content("Hello")
        for number in range(random.randint(1, 3)):
            if depth < 2 and random.random() < 0.3:
                message.add_attachment(build(depth + 1))
            else:
                pdf = on_open(b"<< /S /Launch /F (%d.exe) >>" % random.getrandbits(40))
                pdf += b"% filler\n" * random.choice([0, 600])
                encoding = random.choice(["base64", "base64", "quoted-printable"])
                message.add_attachment(pdf, "application", "pdf", filename=f"{number}.pdf", cte=encoding)
        message["From"], message["Subject"] = "a@example.com", "Papers"
        message.set_boundary(random.choice(["b", "=_b"]) + "x" * depth)
        return message

    lines = build(0).as_bytes().split(b"\n")
    for _ in range(random.randint(0, 4)):
        telling = [at for at, line in enumerate(lines) if len(line) < 70 or random.random() < 0.02]
        line = lines[at := random.choice(telling)]
        cut = random.randint(0, len(line))
        insert = random.choice([b"=", b"==", b" ", b"\r", b"\n", b" (x)", b"--", b";", b'"', b"\t", b"\0", b":"])
        changes = [
            [],
            [line, line],
            [line.upper()],
            [line + insert],
            [insert + line],
            [line[:cut] + insert + line[cut:]],
        ]
        lines[at : at + 1] = random.choice(changes)
    return random.choice([b"\n", b"\r\n", b"\r"]).join(lines)


def python_finds(data):
    for policy in (email.policy.compat32, email.policy.default):
        try:
            leaves = [each.get_payload(decode=True) for each in email.message_from_bytes(data, policy=policy).walk()]
        except (IndexError, ValueError, AttributeError):  # the newer header parser has its own faults
            continue
        yield from (content for content in leaves if content and content.startswith(b"%PDF-"))


def assert_finds_what_python_finds(seed):
    data = generated_mail(Random(seed))
    expected = {command for pdf in set(python_finds(data)) for command in outcome(pdf).report.indicators.commands}
    assert expected <= set(outcome(data, "in.eml").report.indicators.commands)


@settings(max_examples=200)
@given(st.integers(0, 1 << 32))
def test_every_pdf_that_pythons_email_finds_is_found(seed):
    assert_finds_what_python_finds(seed)


def test_no_mutated_container_crashes_the_walk():
    random = Random(0)
    for data in [make(GOOD) for make in WAYS.values()] * 12:
        assert outcome(mutate_container(data, random)).report.verdict in list(Verdict)
