"""Files made to break the scanner. benchmarks/hostile.py measures their time and memory."""

import gc
import sys
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pdf_helpers import ids, scan
from test_scripts import ORDINARY, PACKED, SPRAYS, VULNERABLE

from pdfvet import Limits, Scanner, Settings, Verdict
from pdfvet.lab.inert import HARMFUL, HARMLESS, WRAPPINGS, build, wrap
from pdfvet.lab.inert.raw import CALL, LAUNCH, on_open, raw_pdf, stream, with_script
from tools.hostile import ARMED, UNARMED
from tools.mutations import mutate_pdf, mutate_script


@pytest.fixture(scope="module")
def scanner():
    with Scanner(Settings(limits=Limits(seconds=1.5)), jobs=1) as scanner:
        yield scanner


@pytest.mark.parametrize("name", ARMED)
def test_unread_content_is_never_clean(scanner, name):
    report = scanner.scan(ARMED[name]())
    assert report.verdict != "clean"
    assert "unread.crash" not in ids(report)


@pytest.mark.parametrize("name", UNARMED)
def test_loops_and_bombs_in_pages_end(scanner, name):
    assert ids(scanner.scan(UNARMED[name]())) <= {"unread.limit"}


@pytest.mark.parametrize(
    ("limit", "value", "extra"),
    [
        ("decoded_bytes", 1000, stream(b"x" * 2000, b"/Type /EmbeddedFile")),
        ("script_bytes", 100, b"<< /JS (%s) >>" % (b"a;" * 99)),
        ("depth", 20, b"<< /AA << /O %s >> >>" % (b"[" * 30)),
    ],
    ids=["decoded_bytes", "script_bytes", "depth"],
)
def test_findings_before_a_limit_still_count(limit, value, extra):
    limits = Limits(**{limit: value})
    assert f"{limit} = {value:,}" in scan(raw_pdf(extra), limits=limits).reason
    assert {"launch.program", "unread.limit"} <= ids(scan(on_open(LAUNCH, extra), limits=limits))


@pytest.mark.parametrize(
    ("limit", "value"), [("objects", 2), ("file_bytes", 99), ("image_pixels", 99), ("seconds", 1e-9)]
)
def test_other_limits(limit, value):
    assert limit in scan(build("ticket"), limits=Limits(**{limit: value})).reason


def test_the_start_of_an_overlong_script_is_still_read():
    assert scan(with_script(CALL + b";" * 500), limits=Limits(script_bytes=100)).verdict == "malicious"


@pytest.mark.parametrize("behaviour", [*HARMFUL, *HARMLESS])
def test_a_file_is_let_go_without_the_cycle_collector(behaviour):
    data = wrap(build(behaviour), "object streams")
    gc.disable()
    try:
        before = sys.getrefcount(data)
        scan(data)
        assert sys.getrefcount(data) == before
    finally:
        gc.enable()


# The pipeline is called directly, so that a fault is an exception here and not a report of a crash.
def test_mutated_files():
    random = Random(0)
    for behaviour in (*HARMFUL, *HARMLESS):
        for wrapping in random.sample(list(WRAPPINGS), 4):
            data = wrap(build(behaviour), wrapping)
            for _ in range(4):
                assert isinstance(scan(mutate_pdf(data, random)).verdict, Verdict)


def test_mutated_scripts():
    random = Random(0)
    for source in (*VULNERABLE, *PACKED, *SPRAYS, *ORDINARY[:-2]):
        for _ in range(4):
            assert isinstance(scan(with_script(mutate_script(source.encode(), random))).verdict, Verdict)


@given(st.binary(max_size=200))
def test_any_bytes_as_an_object(value):
    assert scan(raw_pdf(LAUNCH, value)).verdict != "clean"
