"""Scans on a real Ray cluster and S3 server, both on loopback."""

import socket
import subprocess
import sys

import psutil
import pytest
from container_helpers import BAD, GOOD, write
from test_results import FILES, SCAN, parse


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
