"""What a worker cannot do, and what the scanner takes from it."""

import io
import logging
import os
import pickle
import re
import shutil
import socket
import struct
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import pytest
from container_helpers import BAD, GOOD
from hypothesis import given
from hypothesis import strategies as st

from pdfvet import Limits, PdfvetError, Scanner, Settings, Verdict
from pdfvet.errors import TableError
from pdfvet.report import Location, Thresholds
from pdfvet.workers import replies
from pdfvet.workers.meter import Meter

if sys.platform != "linux":
    pytest.skip("workers are confined on Linux only", allow_module_level=True)

from confinement_probes import PROBES, Targets, succeeds

from pdfvet.workers.confinement import seccomp


@pytest.fixture(scope="module")
def scanner():
    with Scanner(jobs=1) as scanner:
        if not scanner.confinement.complete:
            pytest.skip(f"this kernel grants only: {scanner.confinement}")
        yield scanner


@pytest.fixture
def targets(tmp_path):
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "spare").write_text("spare")
    with ExitStack() as stack:
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(server.getsockname())
        stack.enter_context(socket.create_server(str(tmp_path / "socket"), family=socket.AF_UNIX))
        process = stack.enter_context(subprocess.Popen(["sleep", "600"]))
        stack.callback(process.kill)
        yield Targets(tmp_path, server.getsockname()[1], process.pid)


def run_script(folder, text, **environment):
    (folder / "script.py").write_text(text)
    command = [sys.executable, "script.py"]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, env=os.environ | environment, timeout=120
    )
    assert done.stderr == ""
    return done.stdout.split()


def test_a_worker_fails_at_each_thing_that_an_unconfined_one_can_do(scanner, targets):
    assert [name for name in PROBES if scanner.call(succeeds, name, targets)] == []
    assert {path.name for path in targets.folder.iterdir()} == {"secret", "spare", "socket"}
    with Scanner(Settings(confine=False), jobs=1) as free:
        assert not free.confinement.landlock and not free.confinement.seccomp
        refused = {name for name in PROBES if not free.call(succeeds, name, targets)}
    assert refused <= {"trace a process"}  # many systems let only root do that


def test_a_worker_keeps_no_input_and_cannot_open_it_itself(scanner, tmp_path):
    for number in range(5):
        (tmp_path / f"{number}.pdf").write_bytes(BAD)
    assert [report.verdict for report in scanner.scan_all(tmp_path)] == ["malicious"] * 5
    held = Path(f"/proc/{scanner.call(os.getpid)}/fd").iterdir()
    assert not any(str(tmp_path) in str(link.readlink()) for link in held)
    with pytest.raises(PdfvetError, match="Permission"):
        scanner.call(open, tmp_path / "0.pdf")


@pytest.mark.parametrize("fork", [False, True])
def test_a_worker_has_none_of_the_programs_environment_files_or_folder(scanner, tmp_path, fork):
    (tmp_path / "secrets_of_the_site.py").write_text("KEY = 1")
    script = f"""
import os, pathlib, pdfvet
kept = open("secrets_of_the_site.py")
os.set_inheritable(kept.fileno(), True)
scanner = pdfvet.Scanner(jobs=1, fork={fork})
process = pathlib.Path(f"/proc/{{scanner.worker_pids[0]}}")
print(any("secrets" in str(link.readlink()) for link in (process / "fd").iterdir()))
found, secret = False, os.environb[b"SITE_KEY"]
with open(process / "mem", "rb", buffering=0) as memory:
    for span, mode, *_ in map(str.split, (process / "maps").read_text().splitlines()):
        start, end = (int(edge, 16) for edge in span.split("-"))
        if mode.startswith("rw") and end - start < 1 << 28:
            found |= secret in os.pread(memory.fileno(), end - start, start)
print(found, scanner.call(eval, "any(name in __import__('os').environ for name in ('SITE_KEY', 'HOME', 'PATH'))"))
for attempt in ("open('secrets_of_the_site.py')", "__import__('secrets_of_the_site')", "__import__('os').listdir()"):
    try:
        scanner.call(exec, attempt)
    except pdfvet.PdfvetError:
        print("refused")
"""
    output = run_script(tmp_path, script, SITE_KEY=os.urandom(20).hex(), HOME=str(tmp_path), LD_LIBRARY_PATH=".")
    assert output == ["False"] * 3 + ["refused"] * 3


def test_a_package_installed_beside_the_program_is_imported_and_cached(scanner, tmp_path):
    for name, text in {"lazy/__init__.py": "X = 7", "lazy-1.dist-info/RECORD": "lazy/__init__.py,,"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    script = "import pdfvet\nprint(pdfvet.Scanner().call(eval, '__import__(\"lazy\").X'))"
    assert run_script(tmp_path, script, PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX="") == ["7"]
    assert list((tmp_path / "lazy" / "__pycache__").glob("*.pyc"))


def test_a_thread_from_before_is_confined_too_or_that_is_not_claimed(scanner, tmp_path):
    script = """
import concurrent.futures, pdfvet.workers.confinement as confinement
pool = concurrent.futures.ThreadPoolExecutor(1)
pool.submit(int).result()
granted, _ = confinement.confine("")
print(bool(granted.landlock) == bool(pool.submit(open, "script.py").exception()))
"""
    assert run_script(tmp_path, script) == ["True"]


def test_system_fonts_stay_readable(scanner):
    if font := next(Path("/usr/share/fonts").rglob("*.ttf"), None):
        assert scanner.call(Path.read_bytes, font) == font.read_bytes()
    else:
        pytest.skip("no fonts are installed")


@pytest.mark.skipif(not shutil.which("cpp") or not Path("/usr/include/linux").is_dir(), reason="needs C headers")
def test_the_numbers_of_system_calls_are_the_kernels():
    calls = seccomp.allowed_calls()
    source = "#include <asm/unistd.h>\n" + "".join(f"__NR_{name}\n" for name in calls)
    assert subprocess.check_output(["cpp", "-P"], input=source, text=True).split() == list(map(str, calls.values()))


def test_a_batch_goes_on_with_few_descriptors(tmp_path):
    for number in range(200):
        (tmp_path / f"{number}.pdf").write_bytes(GOOD)
    script = """
import pdfvet, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
kept = [open(__file__) for _ in range(70)]
print(*(report.verdict for report in pdfvet.Scanner(jobs=1).scan_all(".")))
"""
    assert run_script(tmp_path, script) == ["clean"] * 200


def sent(message):
    replies.send(pipe := io.BytesIO(), message)
    return pipe.getvalue()


def framed(text):
    return struct.pack("=QQ", len(text), 0) + text


LEAVES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(st.characters(exclude_categories=())),
    st.binary(),
    st.sampled_from([*Verdict, Location(1), Thresholds(0.5), Path("a"), datetime(2020, 1, 2, tzinfo=UTC)]),
)
VALUES = st.recursive(
    LEAVES | st.frozensets(LEAVES, max_size=1) | st.lists(st.text()).map(Counter),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(LEAVES, inner),
    max_leaves=12,
)


@given(st.lists(VALUES, max_size=3), st.integers(1, 200))
def test_replies_arrive_as_they_were_sent(messages, step):
    data, reader = b"".join(map(sent, messages)), replies.Reader(1 << 20)
    arrived = [each for start in range(0, len(data), step) for each in reader.feed(data[start : start + step])]
    assert repr(arrived) == repr(messages)


def test_an_error_keeps_its_class():
    (error,) = replies.Reader(1 << 20).feed(sent(TableError("why")))
    assert (type(error), str(error)) == (TableError, "why")


@pytest.mark.parametrize(
    "data",
    [
        framed(pickle.dumps(print)),
        framed(b'{"builtins:print":["x"]}'),
        framed(b'{"pdfvet.scanner:Scanner":[]}'),  # a class, but no record
        framed(b'{"pdfvet.scanner:usable_cores":[]}'),
        framed(b'{"pdfvet.scanner:os.stat_result":[]}'),
        framed(b'{"pdfvet.scanner:Path":["a"]}'),
        framed(b'{"pdfvet.__main__:main":[]}'),
        framed(b'{"pdfvet.report:Location":[1]}'),
        pytest.param(framed(b"[" * 100_000), id="deep"),
        struct.pack("=QQ", 1 << 40, 0),
    ],
)
def test_a_reply_can_name_nothing_but_records(data):
    with pytest.raises(replies.BadReplyError):
        replies.Reader(1 << 20).feed(data)


@pytest.mark.parametrize("data", [framed(pickle.dumps(print)), sent("no message")], ids=["pickle", "stray value"])
def test_a_bad_reply_costs_one_job(scanner, data):
    forge = f"import os\nfor descriptor in range(3, 20):\n try: os.write(descriptor, {data!r})\n except OSError: pass"
    with pytest.raises(PdfvetError, match="reply could not be read"):
        scanner.call(exec, forge)
    assert scanner.scan(BAD).verdict == "malicious"


def test_a_result_that_cannot_travel_is_named(scanner):
    with pytest.raises(PdfvetError, match="cannot send back a range"):
        scanner.call(range, 3)


def test_cpu_time_counts_and_waiting_does_not():
    with Scanner(Settings(limits=Limits(seconds=0.1)), jobs=1) as scanner:
        assert scanner.call(time.sleep, 0.8) is None
        work = "import time\nend = time.process_time() + 0.7\nwhile time.process_time() < end: pass"
        assert scanner.call(exec, work, seconds=2) is None
        with pytest.raises(PdfvetError, match="CPU time"):
            scanner.call(exec, "while True: pass")


@pytest.mark.parametrize(("share_of_a_core", "seconds"), [(1, 8), (0.05, 160), (0.001, 403), (0, 19)])
def test_the_clock_is_only_a_backstop(share_of_a_core, seconds):
    meter = Meter(8)
    while not meter.overrun:
        meter.advance(meter.wall * share_of_a_core, 0.05)
    assert meter.wall == pytest.approx(seconds, abs=0.2)


def test_a_workers_records_reach_the_logger_as_safe_text(caplog):
    with caplog.at_level(logging.DEBUG, "pdfvet"), Scanner(jobs=1) as scanner:
        scanner.scan(GOOD, "a\x1b[2J\nb.pdf")
    assert any(r"a\x1b[2J\nb.pdf" in message for message in caplog.messages)
    assert all(message.isprintable() for message in caplog.messages)


@pytest.mark.parametrize("command", ["scan", "explain"])
def test_verbose_says_what_was_done_and_granted(cli, command):
    quiet, verbose = (cli(command, "-", *option, input=GOOD) for option in ([], ["--verbose"]))
    assert quiet.stdout == verbose.stdout
    assert "worker" not in quiet.stderr
    assert re.search(r"Confinement: .*Landlock.*seccomp.*\n(.*\n)*pdfvet: worker \d+: -: ", verbose.stderr)
