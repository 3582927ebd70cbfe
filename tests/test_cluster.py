"""Result folders that resume, and scans on a real Ray cluster and S3 server, both on loopback."""

import json
import signal
import socket
import subprocess
import sys
import time

import psutil
import pyarrow.parquet as pq
import pytest
from container_helpers import BAD, GOOD, mailed, write, zipped

from pdfvet import PdfvetError, Settings
from pdfvet.render.formats import Format
from pdfvet.render.result_folder import ResultFolder
from pdfvet.report import ModelInfo

FILES = {"a.pdf": GOOD, "b/c *::d": BAD, "b.zip": zipped({"1": GOOD, "2": BAD}), "e.txt": b"text", "f.eml": mailed({})}
SCAN = [sys.executable, "-m", "pdfvet", "scan"]


def parse(text):
    return [json.loads(line) for line in text.splitlines()]


def saved(folder):
    return [report for part in sorted(folder.glob("part-*")) for report in parse(part.read_text())]


def test_a_stopped_scan_resumes_without_rescanning(cli, tmp_path):
    write(tmp_path / "in", FILES)
    arguments = ["--out", "out", "in"]
    assert cli("scan", *arguments, cwd=tmp_path).returncode == 1
    first = saved(tmp_path / "out")
    assert first == parse(cli("scan", "-f", "jsonl", "in", cwd=tmp_path).stdout)

    write(tmp_path / "in", {"a.pdf": BAD, "e.txt": BAD, "new.pdf": GOOD})
    # A kill between the list of inputs and its part.
    (tmp_path / "out" / "_inputs-000002.json").write_text("{")
    done = cli("scan", *arguments, cwd=tmp_path)
    assert [report["path"] for report in saved(tmp_path / "out")[len(first) :]] == ["in/new.pdf"]
    assert done.returncode == 1
    assert "2 malicious, 3 clean" in done.stderr
    assert "5 inputs from earlier runs" in done.stderr


def test_an_interrupt_neither_loses_nor_doubles_an_input(cli, tmp_path):
    write(tmp_path / "in", {f"{number:04}": zipped({"1": GOOD, "2": GOOD}) for number in range(1000)})
    scan = subprocess.Popen([*SCAN, "--out", "out", "-j1", "in"], cwd=tmp_path, stderr=subprocess.DEVNULL)
    while not (tmp_path / "out" / "_scan.json").exists():
        assert scan.poll() is None
        time.sleep(0.01)
    time.sleep(0.3)
    scan.send_signal(signal.SIGINT)
    scan.wait()
    assert cli("scan", "--out", "out", "in", cwd=tmp_path).returncode == 0
    paths = [report["path"] for report in saved(tmp_path / "out")]
    assert paths == [f"in/{number:04}!{member}" for number in range(1000) for member in (1, 2)]


def test_parquet_holds_the_json_form(cli, tmp_path):
    write(tmp_path / "in", FILES)
    cli("scan", "--out", "out", "-f", "parquet", "in", cwd=tmp_path)
    assert pq.read_table(tmp_path / "out").to_pylist() == parse(cli("scan", "-f", "jsonl", "in", cwd=tmp_path).stdout)


def test_a_folder_that_does_not_fit_is_refused(tmp_path):
    def refuse(cause, folder=tmp_path / "out", form=Format.JSONL, version="1", **settings):
        other = ResultFolder(folder, form, Settings(**settings), ModelInfo("m", version))
        with pytest.raises(PdfvetError, match=cause), other:
            pass

    with ResultFolder(tmp_path / "out", Format.JSONL, Settings(), ModelInfo("m", "1")):
        refuse("another scan")
    refuse("neither empty", folder=tmp_path)
    refuse("format jsonl", form=Format.PARQUET)
    refuse("model m 1", version="2")
    refuse("other settings", model_only=True)
    (tmp_path / "out" / "_scan.json").write_text('{"format_version": 2}')
    refuse("format version 2")
    (tmp_path / "out" / "_scan.json").write_text("[")
    refuse("damaged")


@pytest.fixture
def s3(tmp_path):
    """A server with FILES under s3://mail/in, and the environment that leads Ray and S3 clients nowhere else."""
    for module in ("ray", "s3fs", "moto.server"):
        pytest.importorskip(module)
    import s3fs
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
        "HOME": str(tmp_path),
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        store = s3fs.S3FileSystem(skip_instance_cache=True)
        store.mkdir("mail")
        for name, data in FILES.items():
            store.pipe_file(f"mail/in/{name}", data)
        yield
    server.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="finds Ray's workers by their Linux process names")
def test_a_cluster_gives_the_same_reports_with_a_worker_killed_midway(cli, tmp_path, s3):
    write(tmp_path / "in", FILES)
    write(tmp_path / "many", {f"{number:04}": GOOD if number % 7 else BAD for number in range(1500)})
    command = [*SCAN, "--cluster", "local", "-j2", "-f", "jsonl", "many", "s3://mail/in", "s3://mail/absent.pdf"]
    scan = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, bufsize=0)
    output, killed = scan.stdout.readline(), None
    family = psutil.Process(scan.pid).children(recursive=True)
    addresses = {
        address.ip
        for each in family
        for link in each.net_connections()
        for address in (link.laddr, link.raddr)
        if address
    }
    commands = [" ".join(each.cmdline()) for each in family]
    for each in sorted(family, key=lambda each: "_scan_chunk" not in each.name()):
        if not killed and each.name().startswith("ray::") and each.children():
            (killed := each).kill()
    output += scan.communicate(timeout=300)[0]

    assert killed
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not any("dashboard/dashboard.py" in line for line in commands)
    *reports, absent = parse(output.decode().replace("s3://mail/", ""))
    assert reports == parse(cli("scan", "-f", "jsonl", "many", "in", cwd=tmp_path).stdout)
    assert (absent["path"], absent["verdict"], scan.returncode) == ("absent.pdf", "unscannable", 1)


def test_a_wrong_address_is_refused(cli):
    pytest.importorskip("ray")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = cli("scan", "--cluster", f"127.0.0.1:{deaf.getsockname()[1]}", "a.pdf")
    assert done.returncode == 2
    assert "cannot use the Ray cluster" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["s3://mail"], "--cluster"), (["-f", "parquet", "x"], "--out"), (["--out", "out", "."], "being scanned")],
)
def test_a_wrong_call_names_its_cause(cli, tmp_path, arguments, cause):
    done = cli("scan", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr
