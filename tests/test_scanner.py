"""The Python interface, and the worker processes behind it."""

import gc
import hashlib
import io
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, repeat
from pathlib import Path

import psutil
import pytest
from container_helpers import BAD, GOOD, mailbox, mailed, make_pdf, zipped

import pdfvet
from pdfvet import Limits, PdfvetError, Report, Scanner, Settings
from pdfvet.jobs import Interim, ScanJob
from pdfvet.report import Unread
from pdfvet.workers.task import Task

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
SHIPPED = Path(pdfvet.__file__).parent / "models" / "shipped"


@pytest.fixture(scope="module")
def scanner():
    with Scanner(jobs=2) as scanner:
        yield scanner


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def run_script(tmp_path, text):
    (tmp_path / "a.pdf").write_bytes(BAD)
    (tmp_path / "script.py").write_text(text)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.stderr == ""
    return done.stdout.split()


def test_a_path_bytes_and_a_stream_get_the_same_report(scanner, tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(BAD)
    reports = [scanner.scan(source, "a") for source in (path, str(path), BAD, bytearray(BAD), io.BytesIO(BAD))]
    assert len({repr(report) for report in reports}) == 1
    assert (reports[0].verdict, reports[0].sha256) == ("malicious", hashlib.sha256(BAD).hexdigest())
    assert scanner.scan(path).path == str(path)


@pytest.mark.parametrize("path", ["absent.pdf", ".", "nul\0.pdf", "", os.devnull])
def test_an_unreadable_path_is_a_result(scanner, path):
    report = scanner.scan(path)
    assert (report.path, report.verdict, report.findings[0].id) == (path, "unscannable", "unread.io")


def test_a_text_stream_is_refused(scanner):
    with pytest.raises(TypeError, match="binary"):
        scanner.scan(io.StringIO("%PDF-"))


def test_relative_paths_follow_the_program(scanner, tmp_path, monkeypatch):
    (tmp_path / "a.pdf").write_bytes(GOOD)
    monkeypatch.chdir(tmp_path)
    assert scanner.scan("a.pdf").verdict == "clean"


def test_wrong_settings_raise_at_once(tmp_path):
    with pytest.raises(PdfvetError, match="nonesuch"):
        Scanner(Settings(system="nonesuch"))
    with pytest.raises(PdfvetError, match="jobs"):
        Scanner(jobs=0)


def test_a_batch_keeps_its_order_and_names_what_it_skips(scanner, tmp_path):
    for number in range(700):
        (tmp_path / f"{number:03}").write_bytes([GOOD, BAD, b"text"][number % 3])
    skipped = []
    reports = list(scanner.scan_all(tmp_path, skipped=skipped.append))
    expected = [(f"{number:03}", ["clean", "malicious"][number % 3]) for number in range(700) if number % 3 < 2]
    assert [(Path(report.path).name, report.verdict) for report in reports] == expected
    assert len(skipped) == 233


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_batch_is_lazy(scanner, tmp_path, in_memory):
    (path := tmp_path / "a.pdf").write_bytes(GOOD)
    assert len(list(islice(scanner.scan_all(repeat(GOOD if in_memory else path)), 30))) == 30


def test_threads_each_get_their_own_answer(scanner):
    files = [make_pdf(title=str(number)) for number in range(60)]
    with ThreadPoolExecutor(8) as threads:
        reports = list(threads.map(scanner.scan, files))
    assert [report.sha256 for report in reports] == [hashlib.sha256(data).hexdigest() for data in files]


def test_a_plain_script_needs_no_guard_and_its_process_stays_light(tmp_path):
    script = "import pdfvet, sys\nprint(pdfvet.scan('a.pdf').verdict, pdfvet.scan(b'').verdict, 'numpy' in sys.modules)"
    assert run_script(tmp_path, script) == ["malicious", "unscannable", "False"]


@posix_only
def test_a_scanner_still_works_after_a_fork(tmp_path):
    script = """
import os, warnings, pdfvet
warnings.simplefilter("ignore")
scanner = pdfvet.Scanner()
if os.fork():
    os.wait()
print(scanner.scan("a.pdf").verdict)
"""
    assert run_script(tmp_path, script) == ["malicious", "malicious"]


def test_workers_end_with_their_scanner():
    scanner = Scanner()
    (pid,), future = scanner.worker_pids, scanner.submit(GOOD)
    scanner.close()
    assert future.result(0).report.verdict == "clean"
    assert ended(pid)
    with pytest.raises(PdfvetError, match="closed"):
        scanner.scan(GOOD)
    (pid,) = Scanner().worker_pids
    gc.collect()
    wait_until(lambda: ended(pid))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a hung orphan ends only after the time limit")
def test_a_busy_worker_dies_with_a_killed_parent(tmp_path):
    script = """
import os, pdfvet, threading, time
scanner = pdfvet.Scanner()
print(*scanner.worker_pids, flush=True)
threading.Timer(0.2, os.kill, (os.getpid(), 9)).start()
scanner.call(time.sleep, 600)
"""
    (pid,) = run_script(tmp_path, script)
    wait_until(lambda: ended(int(pid)))


@posix_only
def test_a_hang_and_a_crash_each_cost_one_file():
    with Scanner(Settings(limits=Limits(seconds=0.5)), jobs=1) as scanner:
        os.kill(pid := scanner.worker_pids[0], signal.SIGSTOP)
        hung, following = scanner.scan_all([GOOD, BAD])
        assert (hung.verdict, hung.findings[0].id, following.verdict) == ("unscannable", "unread.limit", "malicious")
        assert hung.sha256 == hashlib.sha256(GOOD).hexdigest()
        assert ended(pid)

        os.kill(pid := scanner.worker_pids[0], signal.SIGSTOP)
        first, second = scanner.submit(GOOD), scanner.submit(BAD)
        wait_until(first.running)
        time.sleep(0.1)
        os.kill(pid, signal.SIGSEGV)
        os.kill(pid, signal.SIGCONT)
        assert first.result().report.findings[0].id == "unread.crash"
        assert "segmentation" in first.result().report.reason
        assert second.result().report.verdict == "malicious"


def test_an_idle_worker_that_dies_costs_nothing():
    with Scanner(jobs=1) as scanner:
        psutil.Process(pid := scanner.worker_pids[0]).kill()
        wait_until(lambda: ended(pid))
        assert scanner.scan(GOOD).verdict == "clean"


@pytest.mark.parametrize("kind", ["folder", "zip", "mailbox"])
def test_a_kill_midway_loses_and_doubles_nothing(tmp_path, kind):
    names = [f"{number:04}.pdf" for number in range(1500)]
    if kind == "folder":
        for name in names:
            (tmp_path / name).write_bytes(GOOD)
    elif kind == "zip":
        (tmp_path / "in").write_bytes(zipped(dict.fromkeys(names, GOOD)))
    else:
        (tmp_path / "in").write_bytes(mailbox([mailed({"a.pdf": GOOD})] * len(names)))
    with Scanner(Settings(limits=Limits(seconds=60)), jobs=1) as scanner:
        worker, stream = psutil.Process(scanner.worker_pids[0]), scanner.scan_all(tmp_path)
        reports = [next(stream)]
        worker.kill()
        reports += stream
    clean = [report.path for report in reports if report.verdict == "clean"]
    assert len(names) <= len(reports) <= len(names) + 1  # a kill between two members is laid to the first
    assert len(names) - 1 <= len(set(clean)) == len(clean)
    assert len(reports) - len(clean) <= 1


def test_findings_from_before_a_crash_stand(scanner):
    interim, task = scanner.scan(BAD), Task(ScanJob("-", BAD), lambda _: None, lambda: True)
    task.hear(Interim(interim))
    task.blame(Unread.CRASH, "It crashed.", 0, interim.model)
    report: Report = task.results[0]
    assert (report.verdict, report.reason) == ("malicious", interim.reason)
    assert [finding.id for finding in report.findings] == [*(each.id for each in interim.findings), "unread.crash"]


def test_memory_is_limited():
    with Scanner(Settings(limits=Limits(memory_bytes=300 << 20, seconds=50)), jobs=1) as scanner:
        with pytest.raises(PdfvetError, match="memory limit"):
            scanner.call(os.urandom, 400 << 20)
        # Shared pages escape the system's limit, as all memory does on macOS and Windows.
        hoard = "import mmap, time\npages = mmap.mmap(-1, 400 << 20)\npages[::4096] = bytes(400 << 8)\ntime.sleep(60)"
        with pytest.raises(PdfvetError, match="memory limit"):
            scanner.call(exec, hoard)
        assert scanner.scan(GOOD).verdict == "clean"


def test_a_file_leaves_its_memory_to_the_next():
    large = GOOD + b" " * (40 << 20)
    with Scanner(Settings(limits=Limits(memory_bytes=300 << 20, seconds=50)), jobs=1) as scanner:
        assert [report.verdict for report in scanner.scan_all([large] * 8)] == ["clean"] * 8


def test_size_is_limited(tmp_path):
    (tmp_path / "large").write_bytes(GOOD)
    (tmp_path / "film").write_bytes(bytes(len(GOOD)))
    with Scanner(Settings(limits=Limits(file_bytes=len(GOOD) - 1))) as scanner:
        reports = list(scanner.scan_all([tmp_path, GOOD, io.BytesIO(GOOD)]))
    assert [report.findings[0].id for report in reports] == ["unread.limit"] * 3


def test_a_worker_starts_no_threads(scanner):
    scanner.scan(BAD)
    assert psutil.Process(scanner.call(os.getpid)).num_threads() == 1 or sys.platform != "linux"


def test_reload_drops_no_scan_and_survives_a_bad_folder(tmp_path, monkeypatch):
    folder = shutil.copytree(SHIPPED / "baseline", tmp_path / "model")
    with Scanner(Settings(model=folder), jobs=1) as scanner:
        before = scanner.model_info
        shutil.rmtree(folder)
        with pytest.raises(PdfvetError):
            scanner.reload()
        assert scanner.scan(GOOD).model == before
        shutil.copytree(SHIPPED / "adversarial", folder)
        futures = [scanner.submit(BAD) for _ in range(300)]
        scanner.reload()
        assert all(future.result().report.verdict != "unscannable" for future in futures)
        assert scanner.scan(GOOD).model == scanner.model_info != before
        wait_until(lambda: len(scanner.worker_pids) == 1)

        monkeypatch.setattr("pdfvet.workers.process._START", "raise SystemExit")
        with pytest.raises(PdfvetError, match="crashed"):
            scanner.call(os.abort)
        assert "No worker could start" in scanner.scan(GOOD).reason


def test_a_replaced_worker_keeps_the_last_good_model_rules_and_feeds(tmp_path):
    rule, feed = tmp_path / "a.yar", tmp_path / "feed.txt"
    rule.write_text('rule word { strings: $a = "marmalade" condition: $a }')
    feed.write_text(hashlib.sha256(GOOD).hexdigest())
    model = shutil.copytree(SHIPPED / "hardened", tmp_path / "model")
    with Scanner(Settings(model=model, rules=(rule,), block_feeds=(feed,)), jobs=1) as scanner:
        for word in ("marmalade", "quince"):
            for path in (rule, feed, model / "model.json"):
                path.write_text("{ broken")
            with pytest.raises(PdfvetError):
                scanner.reload()
            with pytest.raises(PdfvetError, match="crashed"):
                scanner.call(os._exit, 1)
            verdicts = [scanner.scan(data).verdict for data in (make_pdf(title=word), GOOD, make_pdf(title="plum"))]
            assert verdicts == ["malicious", "malicious", "clean"]
            rule.write_text('rule word { strings: $a = "quince" condition: $a }')
            feed.write_text(hashlib.sha256(GOOD).hexdigest())
            shutil.copy(SHIPPED / "hardened" / "model.json", model)
            scanner.reload()
