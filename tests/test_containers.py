import base64
import binascii
import bz2
import gzip
import hashlib
import io
import lzma
import os
import random
import tarfile
import zipfile
from functools import cache, partial

import pikepdf
import pytest
from container_helpers import (
    BAD,
    GOOD,
    aes_zipped,
    compound_file,
    crypto_zipped,
    mailbox,
    mailed,
    make_pdf,
    message_streams,
    outlook_message,
    rarred,
    seven_zipped,
    tarred,
    winmail,
    zipped,
)
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from pdfvet import Limits, Scanner, Settings
from pdfvet.lab.inert.raw import raw_pdf
from pdfvet.unpack.passwords import guess_passwords

stored = partial(zipped, method=zipfile.ZIP_STORED)
WRAPPERS = {
    "zip": zipped,
    "stored zip": stored,
    "lzma zip": partial(zipped, method=zipfile.ZIP_LZMA),
    "tar": tarred,
    "gnu tar": partial(tarred, format=tarfile.GNU_FORMAT),
    "git tar": partial(tarred, pax_headers={"comment": "0" * 40}),
    "tar.gz": partial(tarred, mode="w:gz"),
    "rar": rarred,
    "solid rar": partial(rarred, solid=True),
    "stored rar": partial(rarred, store=True),
    "rar 4": partial(rarred, format="rar40"),
    "7z": seven_zipped,
    "mail": mailed,
    "quoted-printable mail": partial(mailed, encoding="quoted-printable"),
    "winmail": winmail,
    "msg": outlook_message,
}
LOCKERS = {
    "zipcrypto": crypto_zipped,
    "aes": aes_zipped,
    "7z": seven_zipped,
    "7z with hidden names": partial(seven_zipped, header_encryption=True),
    "rar": rarred,
    "rar 4": partial(rarred, format="rar40"),
    "rar with hidden names": partial(rarred, encrypt_headers=True),
}
HEADERS = b"From: a@example.com\nTo: b@example.org\n"
BAD64 = base64.encodebytes(BAD)


@pytest.fixture(scope="module")
def scanner():
    with Scanner(jobs=1) as scanner:
        yield scanner


def verdicts(scanner, data, name="in"):
    return {report.path: report.verdict for report in scanner.submit(data, name).result().reports}


def causes(outcome):
    return [finding.id for finding in outcome.report.findings if finding.severity == "unread"]


@pytest.mark.parametrize("kind", WRAPPERS)
def test_pdfs_are_found_by_content_and_reported_as_they_are_alone(scanner, kind):
    outcome = scanner.submit(WRAPPERS[kind]({"a.pdf": GOOD, "note.txt": b"hello", "b.jpg": BAD}), "in").result()
    assert [(report.path, report.verdict) for report in outcome.reports] == [
        ("in!a.pdf", "clean"),
        ("in!b.jpg", "malicious"),
    ]
    assert outcome.reports[1].findings == scanner.scan(BAD).findings
    assert outcome.reports[1].sha256 == hashlib.sha256(BAD).hexdigest()
    assert (outcome.container, outcome.report.path, outcome.report.verdict) == (True, "in", "malicious")
    assert outcome.report.reason.startswith("b.jpg: ")


@pytest.mark.parametrize("kind", WRAPPERS)
def test_an_ordinary_container_is_no_displaced_pdf(scanner, kind):
    report = scanner.scan(WRAPPERS[kind]({"a.pdf": GOOD, "fragment.txt": b"1 0 obj << >> endobj"}))
    assert (report.verdict, report.evasive) == ("clean", False)


@pytest.mark.parametrize("kind", WRAPPERS)
def test_a_container_without_a_pdf_says_so(scanner, kind):
    outcome = scanner.submit(WRAPPERS[kind]({"note.txt": b"hello"}), "in").result()
    assert (outcome.reports, outcome.holds_pdf, outcome.report.verdict) == ((), False, "unscannable")


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_a_compressed_pdf(scanner, compress):
    assert verdicts(scanner, compress(BAD), "box/a.pdf.z") == {"box/a.pdf.z!a.pdf": "malicious"}


def test_nested_paths(scanner):
    data = mailbox([mailed({}), mailed({"files.zip": zipped({"dir/a.pdf": BAD})})])
    assert verdicts(scanner, data, "box") == {"box!2.eml!files.zip!dir/a.pdf": "malicious"}
    forwarded = outlook_message({"fw.msg": message_streams({"a.pdf": BAD})})
    assert verdicts(scanner, forwarded) == {"in!fw.msg!a.pdf": "malicious"}


@given(st.lists(st.sampled_from(["zip", "stored zip", "tar.gz", "rar", "mail", "winmail"]), min_size=1, max_size=4))
@examples(max_examples=30)
def test_no_nesting_changes_a_verdict(scanner, kinds):
    for data, verdict in ((BAD, "malicious"), (GOOD, "clean")):
        for kind in kinds:
            data = WRAPPERS[kind]({"x": data})
        assert verdicts(scanner, data) == {"in" + "!x" * len(kinds): verdict}


def test_members_of_one_name_are_told_apart(scanner):
    data = tarred({"a.pdf": BAD, "./a.pdf": GOOD})
    assert verdicts(scanner, data) == {"in!a.pdf": "malicious", "in!a.pdf (2)": "clean"}


def test_what_is_called_pdf_and_is_none_is_unscannable(scanner):
    files = {"a.pdf": b"<html>", "b.pdf": zipped({"x": b"x"}), "__MACOSX/._a.pdf": b"\0\5\x16\7" + bytes(40)}
    assert verdicts(scanner, zipped(files)) == {"in!a.pdf": "unscannable", "in!b.pdf": "unscannable"}
    assert verdicts(scanner, zipped({"x": b"x"}), "a.pdf") == {"a.pdf": "unscannable"}


def test_an_office_document_is_searched_but_not_vouched_for(scanner):
    assert verdicts(scanner, zipped({"[Content_Types].xml": b"<a/>"})) == {"in": "unscannable"}
    document = zipped({"[Content_Types].xml": b"<a/>", "embeddings/1.bin": compound_file({"CONTENTS": BAD})})
    assert verdicts(scanner, document) == {"in!embeddings/1.bin!CONTENTS": "malicious"}


def test_nothing_is_written_to_disk(cli, tmp_path):
    files = {f"{kind}.bin": wrap({"a.pdf": BAD}) for kind, wrap in WRAPPERS.items()}
    files["up.zip"] = zipped({"../../a.pdf": BAD})
    (work := tmp_path / "a" / "b").mkdir(parents=True)
    done = cli("scan", "-", input=zipped(files), cwd=work, env={**os.environ, "TMPDIR": str(work)})
    assert done.stdout.count("malicious ") == len(files)
    assert [path.name for path in tmp_path.rglob("*")] == ["a", "b"]


# Passwords


@pytest.mark.parametrize("kind", LOCKERS)
def test_locked_archives(scanner, kind):
    assert verdicts(scanner, LOCKERS[kind]({"a.pdf": BAD}, "infected")) == {"in!a.pdf": "malicious"}
    locked = LOCKERS[kind]({"a.pdf": BAD}, "Tr0ub4dor")
    outcome = scanner.submit(locked).result()
    assert (outcome.report.verdict, causes(outcome)) == ("unscannable", ["unread.password"])
    assert verdicts(scanner, mailed({"x": locked}, "The password is Tr0ub4dor.")) == {"in!x!a.pdf": "malicious"}


@pytest.mark.parametrize("wrap", [mailed, winmail, outlook_message])
def test_a_locked_pdf_is_opened_with_the_mails_password(scanner, wrap):
    files = {"x.zip": zipped({"a.pdf": make_pdf(launch=True, password="4471")})}
    assert scanner.scan(wrap(files, "Open it with PIN 4471")).verdict == "malicious"
    assert scanner.scan(wrap(files, "Call me.")).verdict == "unscannable"


def test_the_users_password_opens_archives():
    with Scanner(Settings(passwords=("sésame",))) as scanner:
        assert scanner.scan(aes_zipped({"a.pdf": BAD}, "sésame")).verdict == "malicious"


@pytest.mark.parametrize(
    ("text", "password"),
    [
        ("Password:hunter", "hunter"),
        ("The password for the attached archive is: sunshine.", "sunshine"),
        ('Use the passphrase "open sesame now" please', "open sesame now"),
        ("pw - S3cret!", "S3cret!"),
        ("Password: (a1b2!)", "a1b2!"),
        ("Use 90210 as the password.", "90210"),
        ("Das Kennwort lautet\n\n  Winter", "Winter"),
        ("解凍パスワードはab12CDです。", "ab12CD"),
        ("<style>p{}</style><p>Password: <b>x</b>&amp;y<span>7</span></p>", "x&y7"),
    ],
)
def test_a_password_is_among_the_first_guesses(text, password):
    filler = "Invoice 2026-001 for order A17 is due. " + " ".join(f"word{number}" for number in range(200))
    assert password in guess_passwords((filler + " and so on" * 9, text))[:10]


@given(st.text())
def test_any_text_gives_few_guesses(text):
    assert len(guess_passwords((f"password: {text}", text))) <= 60


# Mail that is not well formed


def multipart(part, content_type=b'multipart/mixed; boundary="b"', end=b"--b--\n"):
    return HEADERS + b"Content-Type: " + content_type + b"\n\n--b\n\nHello\n--b\n" + part + b"\n" + end


ZIP64 = base64.encodebytes(zipped({"a.pdf": BAD}))
PART = b"Content-Type: application/zip\nContent-Transfer-Encoding: base64\n\n" + ZIP64
UUENCODED = b"".join(binascii.b2a_uu(BAD[at : at + 45]) for at in range(0, len(BAD), 45))
ODD_MAIL = {
    "crlf": multipart(PART).replace(b"\n", b"\r\n"),
    "byte order mark": b"\xef\xbb\xbf" + multipart(PART),
    "envelope line": mailbox([multipart(PART)]),
    "apple mail": b"1234  \n" + multipart(PART),
    "broken first line": b"not\0a header\n" + multipart(PART),
    "no closing boundary": multipart(PART, end=b""),
    "part after the closing boundary": multipart(b"\nx\n--b--\n--b\n" + PART),
    "no boundary declared": multipart(PART, b"multipart/mixed"),
    "two boundaries": multipart(PART, b"multipart/mixed; boundary=a; boundary=b"),
    "boundary in pieces": multipart(PART, b"multipart/mixed;\n boundary*0=b"),
    "two types": multipart(PART, b"text/plain\nContent-Type: multipart/mixed; boundary=b"),
    "text after a boundary": multipart(PART).replace(b"--b\nContent", b"--b x\nContent"),
    "stray header line": multipart(b"X-A: b\nnot a header\n" + PART),
    "spelling of base64": multipart(PART.replace(b": base64", b" :\n BASE64 (comment) ")),
    "two encodings": multipart(b"Content-Transfer-Encoding: 7bit\n" + PART),
    "junk in base64": multipart(PART.replace(ZIP64, ZIP64.replace(b"\n", b" *\xff\n"))),
    "padding within base64": multipart(
        PART.replace(ZIP64, base64.encodebytes(BAD[:10]) + base64.encodebytes(BAD[10:]))
    ),
    "false message break": mailbox([multipart(b"\nx\nFrom here\nTo: there\n\n--b\n" + PART)]),
    "forwarded": multipart(b"Content-Type: message/rfc822\n\n" + mailed({"a.pdf": BAD})),
    "forwarded in base64": multipart(PART.replace(ZIP64, base64.encodebytes(mailed({"a.pdf": BAD})))),
    "undeclared base64": multipart(b"Content-Type: application/pdf\n\n" + BAD64),
    "data uri": mailed({}, f'<a href="data:application/pdf;base64,{base64.b64encode(BAD).decode()}">x</a>', "html"),
    "uuencoded": HEADERS + b"\nbegin 644 a.pdf\n" + UUENCODED + b"`\nend\n",
    "binary": multipart(b"Content-Type: application/pdf\nContent-Transfer-Encoding: binary\n\n" + BAD),
    "unknown charset": multipart(b"Content-Type: text/plain; charset=nope; name==?nope?b?YQ?=\n\nx\n--b\n" + PART),
}


@pytest.mark.parametrize("kind", ODD_MAIL)
def test_an_attachment_is_found_in_odd_mail(scanner, kind):
    assert list(verdicts(scanner, ODD_MAIL[kind]).values()) == ["malicious"]


def test_file_names_are_decoded(scanner):
    assert verdicts(scanner, mailed({"Счёт №1.pdf": GOOD})) == {"in!Счёт №1.pdf": "clean"}
    assert "in!é.zip!a.pdf" in verdicts(
        scanner, multipart(PART.replace(b"/zip", b'/zip; name="=?utf-8?q?=C3=A9.zip?="'))
    )


@pytest.mark.parametrize("kind", [b"application/pkcs7-mime", b"message/partial"])
def test_mail_that_cannot_be_opened_is_unscannable(scanner, kind):
    outcome = scanner.submit(HEADERS + b"Content-Type: " + kind + b"\n\nAAAA\n").result()
    assert (outcome.holds_pdf, outcome.report.verdict) == (True, "unscannable")


# Data that is both a container and a PDF


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(HEADERS + b"\n" + BAD, id="behind mail headers"),
        pytest.param(mailbox([HEADERS + b"\n" + BAD, mailed({"a.pdf": GOOD})]), id="in a mailbox"),
        pytest.param(BAD + zipped({"a.pdf": GOOD}), id="before a zip"),
        pytest.param(GOOD + zipped({"a.pdf": BAD}), id="zip after a PDF"),
        pytest.param(GOOD + zipped({"a.pdf": BAD}) + b"\nendstream", id="zip within a PDF"),
        pytest.param(b"MZ" + bytes(2000) + zipped({"a.pdf": BAD}), id="zip after other data"),
        pytest.param(zipped({"a.pdf": GOOD}, comment=BAD), id="in a zip's comment"),
        pytest.param(stored({"1": BAD[:15], "a.pdf": GOOD}) + BAD[15:], id="after a zip"),
        pytest.param(zipped({"a.pdf": BAD}) + zipped({"b.pdf": GOOD}), id="in the first of two zips"),
        pytest.param(b"PK\3\4" + BAD, id="behind a zip's signature"),
        pytest.param(b"\x1f\x8b\x08" + BAD, id="behind gzip's signature"),
        pytest.param(tarred({"%PDF-1.4": gzip.compress(BAD)}), id="tar that begins as a PDF"),
        pytest.param(b"%PDF-1.4: x\n" + mailed({"a.pdf": BAD}), id="mail that begins as a PDF"),
        pytest.param(mailed({"a.pdf": GOOD}) + BAD, id="after a mail"),
    ],
)
def test_neither_view_is_lost(scanner, data):
    assert scanner.scan(data).verdict == "malicious"


def test_a_pdf_behind_mail_headers_keeps_its_own_path_and_is_evasive(scanner):
    (report,) = scanner.submit(HEADERS + b"\n" + BAD, "in").result().reports
    assert (report.path, report.evasive) == ("in", True)


def test_a_zip_that_is_appended_to_a_pdf_is_covered_by_its_report(scanner):
    report = scanner.scan(GOOD + zipped({"a.pdf": BAD}))
    assert (report.verdict, report.findings[0].where.attachment) == ("malicious", "polyglot.zip!a.pdf")


def test_a_pdf_with_a_zip_attached_is_no_container(scanner):
    pdf, output = pikepdf.open(io.BytesIO(GOOD)), io.BytesIO()
    pdf.attachments["a.zip"] = zipped({"a.pdf": GOOD})
    pdf.save(output, compress_streams=False)
    outcome = scanner.submit(output.getvalue(), "in").result()
    assert ([report.path for report in outcome.reports], outcome.container) == (["in"], False)


def test_a_locked_pdf_outside_the_members_is_not_passed_over(scanner):
    assert scanner.scan(zipped({"a.pdf": GOOD}, comment=make_pdf(password="secret"))).verdict != "clean"


def test_a_tar_from_before_posix(scanner):
    header = bytearray(tarred({"a.pdf": BAD}, format=tarfile.USTAR_FORMAT))
    header[148:156], header[257:265] = b" " * 8, bytes(8)
    header[148:155] = b"%06o\0" % sum(header[:512])
    assert verdicts(scanner, header) == {"in!a.pdf": "malicious"}


# Damage and limits


@pytest.mark.parametrize("kind", ["zip", "stored zip", "tar", "tar.gz", "rar", "7z", "winmail", "msg"])
def test_a_truncated_container_is_never_clean(scanner, kind):
    data = WRAPPERS[kind]({"a.pdf": GOOD, "b": random.Random(0).randbytes(4000)})
    outcome = scanner.submit(data[: 4000 if kind != "msg" else 2500]).result()
    assert outcome.report.verdict == "unscannable"
    assert "unread.damaged" in causes(outcome)


def test_a_wrong_checksum_hides_nothing(scanner):
    data = stored({"a.pdf": GOOD, "b.pdf": BAD, "c.pdf": make_pdf(title="c")})
    for pdf in (GOOD, BAD):
        data = data.replace(binascii.crc32(pdf).to_bytes(4, "little"), bytes(4))
    assert list(verdicts(scanner, data).values()) == ["unscannable", "malicious", "clean"]


def test_an_unsupported_archive_is_unscannable(scanner):
    assert verdicts(scanner, mailed({"x.cab": b"MSCF" + bytes(60)})) == {"in!x.cab": "unscannable"}


@given(st.sampled_from(sorted(WRAPPERS)), st.integers())
@examples(max_examples=200)
def test_a_mutated_container_never_crashes_a_worker(scanner, kind, seed):
    data, chance = bytearray(wrapped(kind)), random.Random(seed)
    for _ in range(3):
        at = chance.randrange(len(data))
        data[at : at + chance.choice([1, 1, 4])] = chance.choice([b"\0", b"\xff\xff\xff\x7f", chance.randbytes(1)])
    assert "unread.crash" not in causes(scanner.submit(data).result())


@cache
def wrapped(kind):
    return WRAPPERS[kind]({"a.pdf": GOOD, "b": b"hello"})


@pytest.fixture(scope="module")
def strict():
    with Scanner(Settings(limits=Limits(file_bytes=200_000, decoded_bytes=300_000, nesting=3, members=5))) as scanner:
        yield scanner


@pytest.mark.parametrize("wrap", [zipped, rarred, seven_zipped])
def test_a_bomb_costs_only_itself(strict, wrap):
    assert verdicts(strict, wrap({"bomb": bytes(1_000_000), "a.pdf": BAD})) == {
        "in!bomb": "unscannable",
        "in!a.pdf": "malicious",
    }


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(gzip.compress(GOOD + bytes(1_000_000)), id="size"),
        pytest.param(zipped({f"{number}": bytes(190_000) for number in range(5)}), id="sum of sizes"),
        pytest.param(zipped({f"{number}": GOOD for number in range(6)}), id="members"),
        pytest.param(mailed({f"{number}": GOOD for number in range(6)}), id="parts"),
        pytest.param(multipart(b"Content-Disposition: inline\n" * 40 + PART), id="header fields"),
        pytest.param(zipped({"1": zipped({"2": zipped({"3": zipped({"4": GOOD})})})}), id="nesting"),
    ],
)
def test_what_lies_past_a_limit_is_unread(strict, data):
    outcome = strict.submit(data).result()
    assert outcome.report.verdict == "unscannable"
    assert "unread.limit" in causes(outcome)


def test_a_mailbox_streams_past_the_limits_on_one_input(strict, tmp_path):
    mails = [mailed({"a.pdf": GOOD})] * 20 + [mailed({"big": bytes(2_000_000)}), mailed({"a.pdf": BAD})]
    (tmp_path / "box").write_bytes(mailbox(mails))
    reports = list(strict.scan_all(tmp_path / "box"))
    assert [report.verdict for report in reports] == ["clean"] * 20 + ["unscannable", "malicious"]
    assert reports[-1].path.endswith("box!22.eml!a.pdf")


def test_a_message_that_takes_too_long_costs_only_itself(tmp_path):
    endless = raw_pdf(b"[" + b"()" * 2_000_000 + b"/JS]")
    (tmp_path / "box").write_bytes(mailbox(mailed({"x": data}) for data in (GOOD, endless, BAD)))
    with Scanner(Settings(limits=Limits(seconds=0.2))) as scanner:
        reports = list(scanner.scan_all(tmp_path / "box"))
    assert [report.verdict for report in reports if "2.eml" not in report.path] == ["clean", "malicious"]
    assert (reports[1].path[-7:], reports[1].findings[0].id) == ("2.eml!x", "unread.limit")


def test_each_member_can_be_explained(scanner):
    data = zipped({"a.pdf": GOOD, "b.pdf": BAD, "c.pdf": b""})
    outcome = scanner.submit(data, "in", explain=True).result()
    assert tuple(each.report for each in outcome.explanations) == outcome.reports
    assert scanner.explain(data, "in").report.path == "in!b.pdf"
