"""What an admin relies on: the log, the settings file, reloading, and small scans beside large ones."""

import hashlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import httpx
import pikepdf
import pytest
from container_helpers import zipped
from load_servers import pdfvet_server
from server_helpers import NASTY, clean_pdf, document, instream, locked_pdf, mail_with, nasty_pdf, saved, scripted_pdf

from pdfvet import Limits, PdfvetError, Scanner, Settings, __version__
from pdfvet.serve.options import Answer, Options

PASSWORD = "n0t-guessable"


@pytest.fixture(scope="module")
def server():
    with pdfvet_server("-j", 1, "--clamd-port", 0, "--pdf-only") as server:
        yield server


@pytest.fixture(scope="module")
def http(server):
    with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client:
        yield client


def logged(server):
    return [json.loads(line) for line in server.log.read_text().splitlines() if line.startswith("{")]


def test_each_scan_gets_one_line_without_names_or_secrets(server, http):
    before, data = len(logged(server)), mail_with(nasty_pdf())
    response = http.post("/v1/scan", files={"file": ("payroll.eml", data)}, data={"password": PASSWORD})
    instream(server.clamd_port, clean_pdf())
    http.post("/v1/explain", content=locked_pdf(), headers={"X-Request-ID": "from-the-proxy"})
    http.post("/v1/scan", content=b"x", headers={"X-Request-ID": 'a", "verdict": "clean'})
    first, second, third, fourth = logged(server)[before:]
    report = response.json()
    assert datetime.fromisoformat(first.pop("time")).tzinfo
    assert first.pop("duration_ms") > 0
    assert first == {
        "request_id": response.headers["X-Request-ID"],
        "protocol": "http",
        "action": "scan",
        "sha256": hashlib.sha256(data).hexdigest(),
        "size": len(data),
        "verdict": "malicious",
        "findings": list(dict.fromkeys(finding["id"] for finding in report["findings"])),
        "version": __version__,
        "model": report["model"]["name"],
        "model_version": report["model"]["version"],
    }
    assert (second["protocol"], second["verdict"]) == ("clamd", "clean")
    assert (third["action"], third["request_id"]) == ("explain", "from-the-proxy")
    assert re.fullmatch("[0-9a-f]{16}", fourth["request_id"])
    assert not re.search(f"payroll|example|hacked|{PASSWORD}", server.log.read_text())


def test_health_says_what_the_kernel_granted(http):
    with Scanner(jobs=1) as scanner:
        granted = scanner.confinement
    assert http.get("/health").json()["confinement"] == {"landlock": granted.landlock, "seccomp": granted.seccomp}


@pytest.mark.parametrize("password", [PASSWORD, "pässwörd"])
def test_a_password_serves_one_request(http, password):
    data = saved(document(), encryption=pikepdf.Encryption(user=password, owner="other"))

    def verdict(**request):
        return http.post("/v1/scan", **request).json()["verdict"]

    assert verdict(files={"file": data}, data={"password": ["wrong", password]}) == "clean"
    assert verdict(files=[("file", data), ("password", (None, password))]) == "clean"
    assert verdict(content=zipped({"a.pdf": data}), headers={"X-Pdfvet-Password": password.encode()}) == "clean"
    assert verdict(content=data) == verdict(files={"file": data}, data={"password": "wrong"}) == "unscannable"
    assert "unread.password" not in http.post("/v1/explain", files={"file": data}, data={"password": password}).text
    refused = http.post("/v1/scan", content=data, params={"password": password})
    assert (refused.status_code, "proxies log" in refused.text) == (400, True)


def test_a_password_serves_one_scan_in_python():
    with Scanner(jobs=1) as scanner:
        assert scanner.scan(locked_pdf(), password=PASSWORD).verdict == "clean"
        assert scanner.explain(locked_pdf(), password=["wrong", PASSWORD]).report.verdict == "clean"
        assert scanner.scan(locked_pdf()).verdict == "unscannable"


def test_a_log_that_nobody_reads_holds_up_no_scan():
    command = [sys.executable, "-m", "pdfvet", "serve", "--port", "0", "-j", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stderr if "listening on" in line).split()[-1]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                for _ in range(300):  # more than a pipe holds
                    client.post("/v1/scan", content=b"x")
            assert [json.loads(process.stderr.readline())["size"] for _ in range(300)] == [1] * 300
        finally:
            process.kill()


def test_sighup_reloads_settings_rules_and_options_or_keeps_them_all(tmp_path):
    config, rule = tmp_path / "pdfvet.toml", tmp_path / "a.yar"
    options = "[serve]\njobs = 1\nclamd_port = 0\npdf_only = true\n"
    config.write_text(options)
    with pdfvet_server("--config", config) as server, httpx.Client(base_url=server.url, trust_env=False) as http:

        def reload(text, awaited):
            count = server.log.read_text().count(awaited)
            config.write_text(text)
            server.process.send_signal(signal.SIGHUP)
            # Scans go on meanwhile.
            server.wait_until(
                lambda: instream(server.clamd_port, b"x") and server.log.read_text().count(awaited) > count
            )

        def verdicts():
            files = (clean_pdf(), scripted_pdf(), clean_pdf("marmalade"))
            return [http.post("/v1/scan", content=data, params={"name": NASTY}).json()["verdict"] for data in files]

        assert verdicts() == ["clean"] * 3
        rule.write_text('rule word { strings: $a = "marmalade" condition: $a }')
        strict = f'reject = ["script"]\nrules = ["a.yar"]\n[limits]\nfile_bytes = "10KiB"\n{options}'
        reload(strict + 'token = "sesame"\nlog = "names"\nhost = "localhost"', "reloaded")
        assert "a change of host needs a restart" in server.log.read_text()
        assert http.post("/v1/scan", content=b"x").status_code == 401
        http.headers["Authorization"] = "Bearer sesame"
        assert verdicts() == ["clean", "suspicious", "malicious"]
        assert logged(server)[-1].items() >= {"name": NASTY, "client": "127.0.0.1"}.items()
        assert instream(server.clamd_port, scripted_pdf()) == "stream: Pdfvet.Suspicious.PDF FOUND"
        assert http.post("/v1/scan", content=bytes(10 * 1024 + 1)).status_code == 413
        for broken in ('reject = ["nonesuch"]\n' + options, "[serve"):
            reload(broken, "keeping the settings")
        assert verdicts() == ["clean", "suspicious", "malicious"]
        assert "\x1b" not in server.log.read_text()


def test_options_on_the_command_line_replace_single_values_and_add_to_lists(tmp_path):
    (config := tmp_path / "a.toml").write_text(
        '[limits]\nfile_bytes = "10MiB"\n'
        '[serve]\nport = 1\nqueue = 2\nallow-host = ["a"]\nclamd_locked = "ok"\ncollect = "r.db"\nclient_timeout = 3'
    )
    expected = {"allow_host": ("a", "b"), "clamd_locked": Answer.OK, "collect": tmp_path / "r.db", "client_timeout": 3}
    assert Options.load(config, {"port": 0, "queue": None, "allow_host": ["b"]}) == Options(port=0, queue=2, **expected)
    assert Settings.load(config) == Settings(limits=Limits(file_bytes=10 << 20))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("prot = 1", "unknown key 'prot'"),
        ('port = "80"', "port must be a whole number"),
        ("queue = 0", "queue must be from 1"),
        ("clamd_socket_mode = 660", "must be a string"),
        ('allow_host = "a"', "must be a list"),
        ("clamd_locked = true", "one of found, error, ok"),
        ('host = "0.0.0.0"', "needs a token"),
    ],
)
def test_wrong_options_name_their_cause(tmp_path, line, cause):
    (config := tmp_path / "a.toml").write_text(f"[serve]\n{line}")
    with pytest.raises(PdfvetError, match=cause):
        Options.load(config, {})


def test_what_is_batched_behind_a_slow_file_is_taken_back_and_scanned_once():
    slow_file = zipped({f"{number}.pdf": clean_pdf(str(number)) for number in range(1500)})
    with Scanner(Settings(limits=Limits(seconds=60)), jobs=1, spare=1) as scanner:
        os.kill(pid := scanner.worker_pids[0], signal.SIGSTOP)  # so that a queue builds up
        first = scanner.submit(clean_pdf())
        while not first.running():
            time.sleep(0.01)
        slow, *quick = (scanner.submit(data) for data in (slow_file, clean_pdf("a"), clean_pdf("b")))
        os.kill(pid, signal.SIGCONT)
        assert [each.result().report.size for each in quick] == [len(clean_pdf("a"))] * 2
        assert len(scanner.worker_pids) == 2  # a spare was called for them
        assert len(slow.result().reports) == 1500
        assert scanner.scan(locked_pdf()).verdict == "unscannable"


def test_small_scans_pass_a_slow_job():
    with Scanner(Settings(limits=Limits(seconds=60)), jobs=1, spare=1) as scanner, ThreadPoolExecutor() as pool:
        (regular,) = scanner.worker_pids
        slow = pool.submit(scanner.call, exec, "while True: pass")
        while not scanner._pool._workers[0].busy:
            assert not slow.done()
        large = scanner.submit(clean_pdf() + bytes(20 << 20))
        assert [scanner.scan(clean_pdf()).verdict for _ in range(3)] == ["clean"] * 3
        assert not slow.done() and not large.done()
        assert regular in scanner.worker_pids
        scanner.close(wait=False)
