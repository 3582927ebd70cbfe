"""One walk, one budget and one account of facts, wherever a file hangs."""

import gzip
import json
import logging
import time
from dataclasses import FrozenInstanceError, fields, replace

import pytest
from conftest import ROOT
from container_helpers import (
    BAD,
    GOOD,
    aes_zipped,
    mailed,
    make_pdf,
    outlook_message,
    seven_zipped,
    tarred,
    winmail,
    zipped,
)
from hypothesis import given
from hypothesis import strategies as st
from pdf_helpers import document, ids, pipeline, scan

from pdfvet import Limits, PdfvetError, Scanner, Settings
from pdfvet.jobs import Member, ScanJob, Step
from pdfvet.lab.inert import HARMFUL, WRAPPINGS, build, pages, wrap
from pdfvet.lab.inert.behaviours import PROGRAM
from pdfvet.lab.inert.raw import LAUNCH, on_open, raw_pdf, stream, with_script
from pdfvet.limits import Budget
from pdfvet.pipeline import Pipeline
from pdfvet.report import Unread


def in_pdf(files):
    return document(lambda pdf, _: [pages.attach(pdf, name, data) for name, data in files.items()])


CONTAINERS = {
    "zip": zipped,
    "locked zip": lambda files: aes_zipped(files, "infected"),
    "7z": seven_zipped,
    "tar.gz": lambda files: gzip.compress(tarred(files)),
    "mail": mailed,
    "msg": outlook_message,
    "winmail.dat": winmail,
    "pdf": in_pdf,
}
MACRO = zipped({"[Content_Types].xml": "<Types/>", "word/vbaProject.bin": "filler"})
NO_PDFS = {"setup.exe": PROGRAM, "run.vbs": b"filler", "open.lnk": b"filler", "letter.docx": MACRO}
WAYS = st.lists(st.sampled_from(list(CONTAINERS)), min_size=1, max_size=3)


def packed(files, way):
    for number, kind in enumerate(way):
        files = {f"layer-{number}": CONTAINERS[kind](files)}
    return next(iter(files.values()))


def harm(report):
    return {finding.id for finding in report.findings if finding.severity.harmful}


@given(st.sampled_from(list(HARMFUL)), WAYS)
def test_a_pdf_gets_the_same_findings_in_any_container(behaviour, way):
    alone = scan(data := build(behaviour))
    inside = pipeline().scan(packed({"a.pdf": data}, way), "in")
    assert (inside.verdict, harm(inside)) == (alone.verdict, harm(alone))


@given(st.sampled_from(list(NO_PDFS)), WAYS)
def test_another_file_gets_the_same_findings_in_any_container(name, way):
    files = {"a.pdf": GOOD, name: NO_PDFS[name]}
    assert harm(pipeline().scan(packed(files, way), "in")) == harm(scan(in_pdf(files))) != set()


@given(
    st.sampled_from(list(HARMFUL)),
    st.sampled_from(list(WRAPPINGS)),
    st.lists(st.sampled_from(list(CONTAINERS)), max_size=2),
    st.sampled_from([limit.name for limit in fields(Limits)]),
    st.integers(0, 14),
)
def test_lowering_a_limit_never_turns_a_flagged_file_clean(behaviour, wrapping, way, limit, power):
    data = packed({"a.pdf": wrap(build(behaviour), wrapping)}, way)
    value = 2**power / 1e6 if limit == "seconds" else 2**power
    assert Pipeline(Settings(limits=replace(Limits(), **{limit: value}))).scan(data, "in").verdict != "clean"


@pytest.mark.parametrize("size", [1, 100, 1000, 10_000])
def test_a_page_that_is_cut_short_is_not_clean(size):
    assert scan((ROOT / "examples" / "lure.pdf").read_bytes(), limits=Limits(decoded_bytes=size)).verdict != "clean"


def test_a_page_with_an_unknown_filter_is_not_clean():
    report = scan(raw_pdf(stream(b"BT (Hello) Tj ET", b"/Filter /NewDecode"), page=b"/Contents 4 0 R"))
    assert (report.verdict, ids(report)) == ("unscannable", {"unread.damaged"})


def test_a_whole_container_lists_what_was_not_judged():
    files = {"a.pdf": GOOD, "notes.txt": b"text", "more.zip": zipped({"setup.exe": PROGRAM})}
    outcome = pipeline().outcome(mailed(files), "m.eml")
    assert (outcome.report.kind, outcome.report.verdict) == ("mail", "malicious")
    assert [(file.name, file.kind) for file in outcome.report.unjudged] == [
        ("notes.txt", "text"),
        ("more.zip!setup.exe", "program"),
    ]
    assert [(each.path, each.kind) for each in outcome.reports] == [
        ("m.eml!a.pdf", "pdf"),
        ("m.eml!more.zip!setup.exe", "program"),
    ]


@pytest.mark.parametrize("kind", ["zip", "mail", "7z"])
def test_a_container_that_is_called_pdf_is_not_clean(kind):
    data = CONTAINERS[kind]({"a.pdf": GOOD})
    assert pipeline().scan(data, "cv").verdict == "clean"
    assert pipeline().scan(data, "cv.pdf").verdict != "clean"
    assert pipeline().scan(zipped({"cv.PDF": data}), "outer.zip").verdict != "clean"


def test_in_a_folder_a_program_counts_only_beside_a_pdf(cli, tmp_path):
    (tmp_path / "tools.zip").write_bytes(zipped({"setup.exe": PROGRAM}))
    (tmp_path / "with.zip").write_bytes(zipped({"setup.exe": PROGRAM, "a.pdf": GOOD}))
    reports = map(json.loads, cli("scan", "-f", "jsonl", ".", cwd=tmp_path).stdout.splitlines())
    assert [report["path"] for report in reports] == ["./with.zip!setup.exe", "./with.zip!a.pdf"]
    assert cli("scan", "tools.zip", cwd=tmp_path).returncode == 1


def test_the_same_bytes_are_judged_under_each_name():
    page = b"Sign in <input type=password>"
    assert harm(scan(in_pdf({"a.txt": page, "b.html": page}))) == {"attachment.active-document"}


def test_a_gap_rises_whatever_becomes_of_its_error():
    budget = Budget(Limits())
    with budget.part("a.zip"), budget.part("b.pdf"):
        budget.exceeded("depth", 7)  # neither raised nor returned
    assert [(gap.cause, gap.where.object, gap.where.attachment) for gap in budget.gaps] == [
        (Unread.LIMIT, 7, "a.zip!b.pdf")
    ]


def test_waiting_for_the_processor_costs_no_time():
    budget = Budget(Limits(seconds=0.05))
    time.sleep(0.15)
    budget.check_time()
    assert not budget.gaps


def test_facts_are_public_frozen_and_unjudged():
    with Scanner(jobs=1) as scanner:
        facts = scanner.facts(in_pdf({"a.txt": b"text"}))
        assert [(file.names, file.data) for file in facts.attachments] == [(("a.txt",), b"text")]
        (action,) = scanner.facts(on_open(LAUNCH)).actions
        assert (action.kind, action.target, action.trigger.automatic) == ("Launch", "cmd.exe", True)
        assert scanner.facts(with_script('eval("app.beep" + "(0)")')).scripts[0].unpacked == ("app.beep(0)",)
        with pytest.raises(FrozenInstanceError):
            facts.actions = ()
        with pytest.raises(PdfvetError, match="not a PDF"):
            scanner.facts(b"text")


def test_a_scan_logs_what_it_did(caplog):
    with caplog.at_level(logging.DEBUG, "pdfvet"):
        pipeline().scan(zipped({"a.pdf": BAD}), "in")
    assert "in!a.pdf: 1 actions, 0 scripts, 0 attachments" in caplog.messages
    assert caplog.messages[-1] == "in!a.pdf: malicious"


@pytest.mark.parametrize("is_forwarded", [False, True])
def test_a_walk_that_resumes_in_a_mail_reports_no_part_twice(is_forwarded):
    mail = mailed({f"{name}.pdf": make_pdf(title=name) for name in "abc"})
    if is_forwarded:
        mail = b"From: a@example.com\nSubject: Fwd\nMIME-Version: 1.0\nContent-Type: message/rfc822\n\n" + mail

    def walk(resume):
        pipeline().walk(ScanJob("m", mail, resume=resume), mail, (events := []).append)
        return events

    def reported(events):
        return [event.result.path for event in events if isinstance(event, Member)]

    whole = walk(())
    assert len(reported(whole)) == 3
    for step in (each for each in whole if isinstance(each, Step) and each.path in reported(whole)):
        assert reported(walk(step.position)) == reported(whole)[reported(whole).index(step.path) + 1 :]
