import csv
import io
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import psutil
import pytest
from container_helpers import BAD, GOOD, mailed, write

from pdfvet import Limits, PdfvetError
from pdfvet.cli.options import build_settings
from pdfvet.review.store import ReviewStore

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file names, pipes and terminals")
SCAN = [sys.executable, "-m", "pdfvet", "scan"]


def verdicts(done):
    return [(report["path"], report["verdict"]) for report in map(json.loads, done.stdout.splitlines())]


@pytest.mark.parametrize(
    ("contents", "code"), [([GOOD], 0), ([GOOD, b"text"], 2), ([b"text", BAD], 1), ([mailed({})], 0), ([b""], 2)]
)
def test_exit_codes(cli, tmp_path, contents, code):
    write(tmp_path, {str(number): data for number, data in enumerate(contents)})
    assert cli("scan", *tmp_path.iterdir()).returncode == code


@linux_only
def test_a_folder_is_scanned_by_content_in_order(cli, tmp_path):
    write(tmp_path, {"in/b/x.dat": BAD, "in/a.pdf": GOOD, "in/c.PDF": b"text", "in/d.txt": b"text"})
    done = cli("scan", "--format", "jsonl", "./in/", "absent", "-", cwd=tmp_path, input=GOOD)
    assert verdicts(done) == [
        ("./in/a.pdf", "clean"),
        ("./in/b/x.dat", "malicious"),
        ("./in/c.PDF", "unscannable"),
        ("absent", "unscannable"),
        ("-", "clean"),
    ]
    assert "1 malicious, 2 unscannable, 2 clean" in done.stderr
    assert "Skipped 1 file " in done.stderr


@linux_only
def test_pipes_and_links(cli, tmp_path):
    folder = write(tmp_path / "in", {"a.pdf": GOOD})
    for name, target in {"link": "a.pdf", "loop.pdf": "loop.pdf", "up": "..", "zero.pdf": "/dev/zero"}.items():
        (folder / name).symlink_to(target)
    for name in ("in/pipe", "in/pipe.pdf", "silent", "fed"):
        os.mkfifo(tmp_path / name)
    threading.Thread(target=(tmp_path / "fed").write_bytes, args=(BAD,), daemon=True).start()
    done = cli("scan", "-f", "jsonl", "--timeout", 1, "in", "silent", "fed", "/dev/stdin", cwd=tmp_path, input=BAD)
    assert dict(verdicts(done)) == {
        **dict.fromkeys(["in/a.pdf", "in/link"], "clean"),
        **dict.fromkeys(["in/loop.pdf", "in/pipe.pdf", "in/zero.pdf", "silent"], "unscannable"),
        **dict.fromkeys(["fed", "/dev/stdin"], "malicious"),
    }


@linux_only
@pytest.mark.parametrize("form", ["text", "jsonl", "csv"])
def test_a_file_name_stays_text(cli, tmp_path, form):
    names = ["=1+1", "a\nclean b", "\x1b[2J\x9b\u202e", os.fsdecode(b"\xff.pdf"), "é"]
    write(tmp_path, dict.fromkeys(names, BAD))
    done = cli("scan", "--format", form, *names, cwd=tmp_path, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    lines = done.stdout.split("\n")[:-1]
    assert len(lines) == len(names) + (form == "csv")
    assert all(line.isprintable() for line in lines)
    if form == "jsonl":
        assert verdicts(done) == [(name, "malicious") for name in names]
    if form == "csv":
        row = next(csv.DictReader(io.StringIO(done.stdout)))
        assert (row["path"], row["verdict"]) == ("'=1+1", "malicious")


def test_quiet_and_collect(cli, tmp_path):
    write(tmp_path, {"in/good": GOOD, "in/bad": b"junk\n" + BAD})
    done = cli("scan", "in", "--quiet", "--collect", "review.db", cwd=tmp_path)
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["malicious"]
    with ReviewStore(tmp_path / "review.db") as store:
        assert len(store.recent_rows()) == 2


@pytest.mark.parametrize("wrong", [["--system", "nonesuch"], ["--limit", "nonesuch=1"], ["--config", "nonesuch"]])
def test_a_wrong_call_names_its_cause(cli, wrong):
    done = cli("scan", "-f", "csv", "-", *wrong, input=GOOD)
    assert (done.returncode, done.stdout) == (2, "")
    assert "nonesuch" in done.stderr
    assert "Traceback" not in done.stderr


def test_options_go_over_the_settings_file(tmp_path):
    (config := tmp_path / "a.toml").write_text('model = "m"\npasswords = ["a"]\n[limits]\nnesting = 2\nobjects = 5')
    limit = ["file-bytes=1.5MiB", "script_bytes=2 kB", "objects=1_000"]
    settings = build_settings(config=config, system="baseline", password=["b"], timeout=2.5, limit=limit)
    assert (settings.system, settings.model, settings.passwords) == ("baseline", None, ("a", "b"))
    assert settings.limits == Limits(file_bytes=3 << 19, script_bytes=2000, objects=1000, nesting=2, seconds=2.5)
    for wrong in ("nesting", "nesting=0", "nesting=1.5", "nesting=many"):
        with pytest.raises(PdfvetError, match="nesting"):
            build_settings(limit=[wrong])


def test_a_scan_imports_nothing_heavy(cli):
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1", "PDFVET_DEBUG": "1"}
    imported = {
        line.rpartition("|")[2].strip() for line in cli("scan", "-", input=GOOD, env=environment).stderr.split("\n")
    }
    assert "pdfvet.pipeline" in imported
    assert not imported & {"pandas", "sklearn", "scipy", "rich", "jinja2", "pyarrow", "py7zr", "pyzipper", "ray"}


def test_modules_in_the_scanned_folder_are_not_imported(tmp_path):
    write(tmp_path, {"a.pdf": GOOD, "numpy.py": b"raise SystemExit", "pickle.py": b"raise SystemExit"})
    script = "import pdfvet; print(pdfvet.scan('a.pdf').verdict)"
    done = subprocess.run([sys.executable, "-P", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "clean\n"


@linux_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_the_results_and_leaves_no_worker(tmp_path, stop):
    write(tmp_path, {f"in/{number}": GOOD for number in range(300)})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    scan = subprocess.Popen([*SCAN, "-f", "jsonl", *["in"] * 5000], cwd=tmp_path, bufsize=0, **pipes)
    first = scan.stdout.readline()
    workers = psutil.Process(scan.pid).children()
    scan.send_signal(stop)
    rest, errors = scan.communicate(timeout=30)
    assert {json.loads(line)["verdict"] for line in (first + rest).splitlines()} == {"clean"}
    assert (scan.returncode, errors.split()[0]) == (130, b"Interrupted.")
    assert workers
    assert not any(worker.is_running() for worker in workers)


@linux_only
def test_a_terminal_gets_a_progress_bar(tmp_path):
    write(tmp_path, {f"in/{number}": GOOD for number in range(100)})
    ours, theirs = os.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "80"}
    scan = subprocess.Popen(
        [*SCAN, "-q", "-j1", *["in"] * 300], cwd=tmp_path, stdout=theirs, stderr=theirs, env=environment
    )
    os.close(theirs)
    screen = b""
    with suppress(OSError):
        while b"/30,000" not in screen:
            screen += os.read(ours, 4096)
    scan.terminate()
    scan.wait()
    os.close(ours)
    assert b"/30,000" in screen
