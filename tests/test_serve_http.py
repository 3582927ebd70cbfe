import asyncio
import hashlib
import json
import os
import select
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest
from container_helpers import zipped
from hypothesis import given
from hypothesis import strategies as st
from load_servers import accepts, pdfvet_server
from prometheus_client.parser import text_string_to_metric_families
from server_helpers import (
    NASTY,
    chunked,
    clean_pdf,
    connect,
    instream,
    locked_pdf,
    mail_with,
    malicious_pdf,
    read_all,
    suspicious_pdf,
    talk,
)
from starlette.responses import PlainTextResponse

from pdfvet.models import load_model
from pdfvet.models.folder import SHIPPED, install_model
from pdfvet.review.store import ReviewStore
from pdfvet.serve.admission import MAX_CONNECTIONS
from pdfvet.serve.guard import Guard
from pdfvet.serve.metrics import Metrics

LIMIT = 4_000_000
FORM = {"Content-Type": "multipart/form-data; boundary=B"}


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(scope="module")
def server(scratch):
    arguments = ("-j", 1, "--limit", f"file_bytes={LIMIT}", "--allow-host", "scan.example.com")
    with pdfvet_server(*arguments, env={**os.environ, "TMPDIR": str(scratch)}, cwd=scratch) as server:
        yield server
        assert "Traceback" not in server.log.read_text()


@pytest.fixture(scope="module")
def http(server):
    with client_of(server) as client:
        yield client


@pytest.fixture(scope="module")
def strict():
    arguments = ("--token", "sesame", "--queue", 2, "--client-timeout", 0.5, "--clamd-port", 0, "--pdf-only")
    with pdfvet_server("-j", 1, *arguments) as server:
        yield server
        assert "Traceback" not in server.log.read_text()


def client_of(server, **options):
    return httpx.Client(base_url=server.url, timeout=60, trust_env=False, **options)


def head(length, extra=""):
    return f"POST /v1/scan HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n{extra}\r\n".encode()


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


def test_reports_are_the_command_lines(http, cli, tmp_path):
    files = {"a.pdf": clean_pdf(), "b.pdf": suspicious_pdf(), "c.pdf": malicious_pdf(), "d.pdf": locked_pdf()}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    expected = [*map(json.loads, cli("scan", "--format", "jsonl", *files, cwd=tmp_path).stdout.splitlines())]
    assert [report["verdict"] for report in expected] == ["clean", "suspicious", "malicious", "unscannable"]
    for (name, data), report in zip(files.items(), expected, strict=True):
        assert http.post("/v1/scan", content=data, params={"name": name}).json() == report
        assert http.post("/v1/scan", files={"file": (name, data)}, data={"note": "x"}).json() == report
        assert http.post("/v1/scan", content=iter([data[:9], data[9:]]), params={"name": name}).json() == report


def test_a_container_gets_its_worst_verdict_and_its_members(http):
    mail = mail_with(clean_pdf(), zipped({"a.pdf": malicious_pdf()}))
    report = http.post("/v1/scan?name=mail.eml", content=mail).json()
    assert (report["verdict"], report["sha256"]) == ("malicious", hashlib.sha256(mail).hexdigest())
    members = {member["path"]: member["verdict"] for member in report["members"]}
    assert members == {"mail.eml!file0": "clean", "mail.eml!file1!a.pdf": "malicious"}
    assert "cmd[.]exe" in http.post("/v1/explain", content=mail).text
    assert "cmd[.]exe" not in http.post("/v1/explain?member=0", content=mail).text
    assert http.post("/v1/explain?member=2", content=mail).status_code == 400


@pytest.mark.parametrize("data", [b"", b"plain text", zipped({"a.txt": b"x"})], ids=["empty", "text", "zip"])
def test_what_holds_no_pdf_is_not_clean(http, data):
    assert http.post("/v1/scan", content=data).json()["verdict"] == "unscannable"


@given(st.lists(st.sampled_from([b"\r\n", b"--", b"\r\n--", b"\r", b"x" * 5000]) | st.binary(max_size=9)))
def test_a_form_delivers_exactly_the_file(http, pieces):
    data = b"".join(pieces)
    report = http.post("/v1/scan", files={"file": ("é.pdf", data)}).json()
    assert (report["path"], report["sha256"]) == ("é.pdf", hashlib.sha256(data).hexdigest())


@pytest.mark.parametrize(
    ("request_options", "cause"),
    [
        ({"files": {"pdf": ("a.pdf", b"x")}}, "field `file`"),
        ({"files": {"note": (None, b"x")}}, "no field `file`"),
        ({"files": [("file", ("a.pdf", b"x")), ("file", ("b.pdf", b"y"))]}, "several files"),
        ({"files": [("note", (None, b"x"))] * 101}, "more than 100"),
        ({"files": {"note": (None, bytes(200_000))}}, "too much"),
        ({"headers": FORM, "content": b'--B\r\nContent-Disposition: form-data; name="file"\r\n\r\nx'}, "cut short"),
        ({"headers": FORM, "content": b"--B\r\n\0\0"}, "damaged"),
        ({"headers": {"Content-Type": "multipart/form-data"}, "content": b"x"}, "boundary"),
    ],
)
def test_a_wrong_form_is_refused_with_its_cause(http, request_options, cause):
    response = http.post("/v1/scan", **request_options)
    assert response.status_code == 400
    assert cause in response.json()["detail"]


def test_the_size_limit_holds_however_the_body_comes(http, server):
    assert http.post("/v1/scan", files={"file": bytes(LIMIT)}).status_code == 200
    for options in ({"content": bytes(LIMIT + 1)}, {"content": iter([bytes(LIMIT), b"x"])}):
        assert http.post("/v1/scan", **options).status_code == 413
    assert http.post("/v1/scan", files={"file": bytes(LIMIT + 1)}).status_code == 413
    assert talk(server.port, head(10**12, "Connection: close\r\n")).startswith(b"HTTP/1.1 413")


def test_a_client_that_closes_after_one_request_still_hears_a_refusal(server):
    assert talk(server.port, head(5 * LIMIT, "Connection: close\r\n") + bytes(5 * LIMIT)).startswith(b"HTTP/1.1 413")


def test_an_offer_of_http_2_does_not_lose_the_body(server):
    data = malicious_pdf()
    answer = talk(server.port, head(len(data), "Connection: Upgrade, close\r\nUpgrade: h2c\r\n") + data)
    assert json.loads(answer.partition(b"\r\n\r\n")[2])["verdict"] == "malicious"


@pytest.mark.parametrize("requests", [1, 3])
def test_a_half_closed_client_gets_its_replies(server, requests):
    data = malicious_pdf()
    with connect(server.port) as client:
        client.sendall((head(len(data)) + data) * requests + head(len(data)) + data[:9])
        client.shutdown(socket.SHUT_WR)
        assert read_all(client).count(b'"verdict": "malicious"') == requests  # and none for the one cut short


def test_the_health_check_alone_needs_no_host(server):
    assert talk(server.port, b"HEAD /health HTTP/1.0\r\n\r\n").startswith(b"HTTP/1.1 200")
    assert talk(server.port, b"GET /metrics HTTP/1.0\r\n\r\n").startswith(b"HTTP/1.1 403")


def test_a_long_head_is_refused(server):
    with connect(server.port) as client, suppress(ConnectionError):
        client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nX: " + b"x" * 100_000)
        assert client.recv(100).startswith(b"HTTP/1.1 400")


def test_no_upload_touches_the_disk(http, server, scratch):
    process = psutil.Process(server.process.pid)
    form = b'--B\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n' + bytes(3_000_000)
    open_files = []

    def body():
        yield form
        time.sleep(0.2)
        open_files.extend(os.readlink(entry) for entry in os.scandir(f"/proc/{process.pid}/fd"))  # noqa: PTH115
        yield b"\r\n--B--\r\n"

    assert http.post("/v1/scan", headers=FORM, content=body()).json()["size"] == 3_000_000
    assert open_files
    assert not [name for name in open_files if str(scratch) in name]
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "SCAN.example.com", "Origin": "https://scan.example.com"}, 200),
        ({"Origin": "https://scan.example.com"}, 200),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Host": "localhost.example.com"}, 403),
        ({"Host": "localhost:1@example.com"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Origin": "http://example.com"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_host_and_origin_are_checked(http, headers, status):
    assert http.post("/v1/scan", content=b"x", headers=headers).status_code == status
    assert http.get("/metrics", headers=headers).status_code == status


@pytest.mark.parametrize(("host", "status"), [("192.0.2.1:8000", 200), ("pdfvet", 200), ("rebound.example", 403)])
def test_off_loopback_any_address_is_a_host_but_not_any_name(host, status):
    guard = Guard(PlainTextResponse("in"), Metrics(int), "0.0.0.0", ["pdfvet"], "sesame")  # no socket is opened
    client = httpx.AsyncClient(transport=httpx.ASGITransport(guard), base_url="http://localhost")
    with ThreadPoolExecutor(1) as pool:  # Playwright may have left a loop running in this thread
        request = client.get("/metrics", headers={"Host": host, "Authorization": "Bearer sesame"})
        assert pool.submit(asyncio.run, request).result().status_code == status


def test_the_token_guards_all_but_the_page_and_the_health_check(strict):
    with client_of(strict) as client:
        for header in ("", "Bearer", "Bearer sesam", "Basic sesame", "sesame"):
            assert client.post("/v1/scan", content=b"x", headers={"Authorization": header}).status_code == 401
        assert client.get("/metrics").status_code == client.post("/v1/explain").status_code == 401
        assert client.post("/v1/scan", content=b"x", headers={"Authorization": "bearer sesame"}).status_code == 200
        assert client.get("/").status_code == 200
        assert client.get("/health").json()["token_required"]
        assert client.get("/openapi.json").json()["security"] == [{"token": []}]
    assert "sesame" not in strict.log.read_text()


def test_openapi_describes_the_real_report(http):
    schemas = http.get("/openapi.json").json()["components"]["schemas"]
    report = http.post("/v1/scan", content=zipped({"a.pdf": malicious_pdf()})).json()
    assert list(schemas["ContainerReport"]["properties"]) == list(report)
    assert list(schemas["Report"]["properties"]) == list(report["members"][0])
    assert list(schemas["Finding"]["properties"]) == list(report["findings"][0])
    assert http.get("/docs").status_code == http.get("/v1/review").status_code == 404


def test_metrics_count_verdicts_and_hold_no_names(http):
    before = metric(http, "pdfvet_scans_total", protocol="http", verdict="malicious")
    assert http.post("/v1/scan", content=malicious_pdf(), params={"name": NASTY}).json()["path"] == NASTY
    assert metric(http, "pdfvet_scans_total", protocol="http", verdict="malicious") == before + 1
    assert "hacked" not in http.get("/metrics").text
    assert http.get("/health").json()["model"]["version"] == load_model().info.version


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--host", "0.0.0.0"], "needs a token"),
        (["--token", ""], "the token must be"),
        (["--clamd-port", 0], "no general antivirus"),
        (["--clamd-port", 0, "--pdf-only", "--clamd-forward", "./a"], "exactly one"),
        (["--pdf-only"], "need --clamd-port"),
        (["--clamd-port", 0, "--clamd-forward", "3310"], "HOST:PORT"),
    ],
)
def test_unsafe_options_are_refused(cli, arguments, cause):
    done = cli("serve", "--port", 0, *arguments)
    assert done.returncode == 2
    assert cause in done.stderr


def test_a_port_in_use_is_named(cli, server):
    assert f"port {server.port}: Address already in use" in cli("serve", "--port", server.port).stderr


def test_slow_clients_are_cut_off(strict):
    token = "Authorization: Bearer sesame\r\n"
    with connect(strict.port) as silent, connect(strict.port) as in_head, connect(strict.port) as in_body:
        in_head.sendall(b"POST /v1/scan HT")
        in_body.sendall(head(1000, token) + b"%PDF")
        assert read_all(in_body).startswith(b"HTTP/1.1 408")
        assert read_all(silent) == read_all(in_head) == b""
    with connect(strict.port) as trickling, pytest.raises(ConnectionError):
        trickling.sendall(head(1000, token))
        for _ in range(200):
            trickling.sendall(b"x")
            time.sleep(0.05)
    assert talk(strict.clamd_port, b"zINSTREAM\0\0\0\0\5a") == b"COMMAND READ TIMED OUT\n"


def test_a_client_that_takes_no_answers_is_cut_off(strict):
    with connect(strict.port) as deaf:
        deaf.sendall(b"GET /page.js HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1500)
        port = deaf.getsockname()[1]
        held = psutil.Process(strict.process.pid).net_connections
        deaf.recv(1)
        strict.wait_until(lambda: not any(each.raddr and each.raddr.port == port for each in held()), seconds=10)


def test_a_steady_upload_may_outlast_the_timeout(strict):
    def body():
        for _ in range(20):
            time.sleep(0.04)
            yield bytes(50_000)

    with client_of(strict, headers={"Authorization": "Bearer sesame"}) as client:
        assert client.post("/v1/scan", content=body()).json()["size"] == 1_000_000


def test_silent_connections_lock_nobody_out(server):
    with ExitStack() as stack, client_of(server) as client:
        silent = [stack.enter_context(connect(server.port)) for _ in range(MAX_CONNECTIONS + 5)]
        assert client.post("/v1/scan", content=clean_pdf()).json()["verdict"] == "clean"
        assert select.select(silent, [], [], 10)[0][0].recv(1) == b""


def test_overload_is_refused_and_a_killed_worker_costs_one_request(strict):
    [worker] = strict.workers()
    worker.suspend()
    with client_of(strict, headers={"Authorization": "Bearer sesame"}) as client, ThreadPoolExecutor() as pool:
        first = pool.submit(instream, strict.clamd_port, clean_pdf())
        strict.wait_until(lambda: metric(client, "pdfvet_scans_in_hand") == 1)
        second = pool.submit(client.post, "/v1/scan", content=malicious_pdf())
        strict.wait_until(lambda: metric(client, "pdfvet_scans_in_hand") == 2)
        refused = client.post("/v1/scan", content=clean_pdf())
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        waiting = pool.submit(instream, strict.clamd_port, suspicious_pdf())
        worker.kill()
        assert first.result() == "stream: Heuristics.Limits.Exceeded.Crashed FOUND"
        assert second.result().json()["verdict"] == "malicious"
        assert waiting.result() == "stream: Pdfvet.Suspicious.PDF FOUND"


def test_sigterm_finishes_the_scans_in_hand(tmp_path):
    clamd, database = tmp_path / "clamd.sock", tmp_path / "review.db"
    with (
        pdfvet_server("-j", 1, "--clamd-socket", clamd, "--pdf-only", "--collect", database) as server,
        client_of(server) as client,
        connect(clamd) as idle,
        connect(clamd) as session,
        ThreadPoolExecutor() as pool,
    ):
        [worker] = server.workers()
        worker.suspend()
        over_http = pool.submit(client.post, "/v1/scan", content=malicious_pdf())
        over_clamd = pool.submit(instream, clamd, suspicious_pdf())
        session.sendall(b"zIDSESSION\0zINSTREAM\0" + chunked(clean_pdf()))
        server.wait_until(lambda: metric(client, "pdfvet_scans_in_hand") == 3)
        server.process.send_signal(signal.SIGTERM)
        server.wait_until(lambda: not accepts(server.port))
        assert read_all(idle) == b""
        worker.resume()
        assert over_http.result().json()["verdict"] == "malicious"
        assert over_clamd.result() == "stream: Pdfvet.Suspicious.PDF FOUND"
        assert read_all(session) == b"1: stream: OK\0"
        assert server.process.wait(20) == 0
        assert "Traceback" not in server.log.read_text()
    assert not worker.is_running()
    assert not clamd.exists()
    with ReviewStore(database) as store:
        assert len(store.recent_rows()) == 3


def test_an_answered_scan_survives_a_kill(tmp_path):
    with pdfvet_server("-j", 1, "--collect", tmp_path / "review.db") as server, client_of(server) as client:
        files = [suspicious_pdf(f"http://192.0.2.7/{number}.exe") for number in range(12)]
        with ThreadPoolExecutor(6) as pool:
            hashes = {*pool.map(lambda data: client.post("/v1/scan", content=data).json()["sha256"], files)}
        server.process.kill()
        server.process.wait()
    with ReviewStore(tmp_path / "review.db") as store:
        assert {entry.sha256 for group in store.queue() for entry in group.entries} == hashes


def test_a_new_model_is_taken_without_dropping_a_request(tmp_path):
    folder = shutil.copytree(SHIPPED / "baseline", tmp_path / "model")
    old, new = load_model("baseline"), load_model("multilabel")
    versions = []
    with pdfvet_server("-j", 1, "--model", folder) as server, client_of(server) as client:

        def scan():
            report = client.post("/v1/scan", content=clean_pdf()).json()
            assert report["verdict"] == "clean"
            versions.append(report["model"]["version"])
            return versions[-1]

        (folder / "model.json").write_text("{")
        server.wait_until(lambda: scan() and "keeping the model" in server.log.read_text())
        assert set(versions) == {scan()} == {old.info.version}
        install_model(new, folder)
        server.wait_until(lambda: scan() == new.info.version)
        server.wait_until(lambda: client.get("/health").json()["model"]["version"] == new.info.version)
