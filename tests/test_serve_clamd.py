import io
import json
import socket
import stat
import subprocess
import time

import clamd
import pytest
from container_helpers import zipped
from hypothesis import given
from hypothesis import strategies as st
from load_servers import MARKER, pdfvet_server, real_clamd
from server_helpers import (
    chunked,
    clean_pdf,
    connect,
    instream,
    locked_pdf,
    mail_with,
    malicious_pdf,
    nasty_pdf,
    needs,
    read_all,
    suspicious_pdf,
    talk,
)

LIMIT = 1_000_000
MALICIOUS, SUSPICIOUS = "Pdfvet.Malicious.PDF", "Pdfvet.Suspicious.PDF"
NAMES = {"clean": None, "suspicious": SUSPICIOUS, "malicious": MALICIOUS, "unscannable": "Heuristics.Encrypted.PDF"}


@pytest.fixture(scope="module")
def unix_socket(tmp_path_factory):
    path = tmp_path_factory.mktemp("clamd") / "s"
    with socket.socket(socket.AF_UNIX) as left_by_a_killed_server:
        left_by_a_killed_server.bind(str(path))
    return path


@pytest.fixture(scope="module")
def port(unix_socket):
    limits = ("--limit", f"file_bytes={LIMIT}", "--limit", "nesting=2")
    with pdfvet_server("-j", 1, "--clamd-port", 0, "--clamd-socket", unix_socket, "--pdf-only", *limits) as server:
        yield server.clamd_port
        assert "Traceback" not in server.log.read_text()


@pytest.fixture(scope="module")
def clamav():
    with real_clamd(StreamMaxLength=LIMIT) as server:
        yield server


@pytest.fixture(scope="module")
def names_by_path(tmp_path_factory, cli):
    """What the command line's verdict on each of four files is called."""
    folder = tmp_path_factory.mktemp("files")
    for number, data in enumerate([clean_pdf(), suspicious_pdf(), malicious_pdf(), locked_pdf()]):
        (folder / f"{number}.pdf").write_bytes(data)
    reports = [*map(json.loads, cli("scan", folder, "--format", "jsonl").stdout.splitlines())]
    assert [report["verdict"] for report in reports] == list(NAMES)
    return {folder / report["path"]: NAMES[report["verdict"]] for report in reports}


@needs("clamd")
@pytest.mark.parametrize(
    "request_bytes",
    [
        *(b"zPING\0", b"nPING\n", b"PING", b"PING\r\n", b"nPING\r\n", b"zPING\0zPING\0"),
        *(b"zFOO\0", b"nping\n", b"zPING x\0", b"zEND\0", b"z\0", b"IDSESSION\n", b"VERSIONCOMMANDS\n"),
        *(b"INSTREAM\n", b"zINSTREAM\0" + chunked(b""), b"nINSTREAM\n" + chunked(b"text")),
        pytest.param(b"zINSTREAM\0" + chunked(bytes(LIMIT)), id="at the limit"),
        b"zINSTREAM\0" + (LIMIT + 1).to_bytes(4) + b"x",
        b"zIDSESSION\0zPING\0nPING\nzEND\0",
        b"zIDSESSION\0zPING\0zINSTREAM\0" + (LIMIT + 1).to_bytes(4) + b"x",
        *(b"zIDSESSION\0z%s\0" % command for command in (b"FOO", b"IDSESSION", b"SHUTDOWN", b"CONTSCAN a")),
    ],
)
def test_replies_are_the_real_clamds(port, clamav, request_bytes):
    assert talk(port, request_bytes) == talk(clamav.clamd_port, request_bytes) != b""


def test_version_lists_only_what_is_served(port):
    version = talk(port, b"zVERSION\0")
    assert version.startswith(b"ClamAV")
    commands = b"| COMMANDS: PING VERSIONCOMMANDS VERSION END IDSESSION INSTREAM\n"
    assert talk(port, b"nVERSIONCOMMANDS\n") == version.removesuffix(b"\0") + commands


def test_commands_that_name_a_path_or_stop_the_server_are_refused(port, tmp_path):
    (tmp_path / "a.pdf").write_bytes(malicious_pdf())
    scans = (f"{command} {tmp_path}/a.pdf" for command in ("SCAN", "CONTSCAN", "MULTISCAN", "ALLMATCHSCAN"))
    for command in (*scans, "FILDES", "RELOAD", "QUIT", "SHUTDOWN"):
        for form in ("n{}\n", "{}\n"):
            reply = talk(port, form.format(command).encode())
            assert reply == b"pdfvet: Command refused, send files with INSTREAM. ERROR\n"
    assert talk(port, b"zPING\0") == b"PONG\0"


def test_the_python_client_gets_the_command_lines_verdicts(port, unix_socket, names_by_path):
    for client in (clamd.ClamdNetworkSocket("127.0.0.1", port), clamd.ClamdUnixSocket(str(unix_socket))):
        assert client.ping() == "PONG"
        for path, name in names_by_path.items():
            assert client.instream(io.BytesIO(path.read_bytes())) == {"stream": ("FOUND" if name else "OK", name)}
        with pytest.raises(clamd.BufferTooLongError):
            client.instream(io.BytesIO(bytes(2 * LIMIT)))


@needs("clamdscan")
@pytest.mark.parametrize("mode", [[], ["--multiscan"]], ids=["one by one", "in a session"])
def test_clamdscan_gets_the_command_lines_verdicts(port, names_by_path, tmp_path, mode):
    (tmp_path / "clamd.conf").write_text(f"TCPAddr 127.0.0.1\nTCPSocket {port}\n")
    folder = next(iter(names_by_path)).parent
    command = ["clamdscan", "-c", tmp_path / "clamd.conf", "--stream", "--no-summary", *mode, folder]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    found = {line for line in done.stdout.splitlines() if not line.endswith(": OK")}
    assert found == {f"{path}: {name} FOUND" for path, name in names_by_path.items() if name}


@pytest.mark.parametrize(
    ("data", "reply"),
    [
        pytest.param(zipped({"a.txt": b"text"}), "OK", id="no PDF"),
        pytest.param(mail_with(), "OK", id="plain mail"),
        pytest.param(mail_with(locked_pdf(), zipped({"a": malicious_pdf()})), f"{MALICIOUS} FOUND", id="mail"),
        pytest.param(
            zipped({"\nstream: OK\n": nasty_pdf(), "a: OK\n": nasty_pdf()}), f"{MALICIOUS} FOUND", id="injection"
        ),
        pytest.param(
            zipped({"a": zipped({"b": zipped({"c": zipped({"d": clean_pdf()})})})}),
            "Heuristics.Limits.Exceeded.PDF FOUND",
            id="over a limit",
        ),
        pytest.param(b"%PDF-1.7\n1 0 obj <<", "Heuristics.Limits.Exceeded.Damaged FOUND", id="damaged"),
    ],
)
def test_a_stream_gets_the_name_of_its_worst_pdf(port, data, reply):
    assert instream(port, data) == f"stream: {reply}"


@given(st.integers(1, 900), st.lists(st.integers(0, 2000), max_size=3))
def test_chunks_and_packets_may_end_anywhere(port, chunk_size, cuts):
    request = b"zINSTREAM\0" + chunked(malicious_pdf(), chunk_size)
    ends = sorted({0, *(cut for cut in cuts if cut < len(request)), len(request)})
    with connect(port) as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start, end in zip(ends, ends[1:], strict=False):  # noqa: RUF007
            client.sendall(request[start:end])
            time.sleep(0.001)
        assert read_all(client) == f"stream: {MALICIOUS} FOUND\0".encode()


def test_a_session_numbers_each_answer(port):
    files = [malicious_pdf(), clean_pdf()] * 100
    replies = talk(port, b"zIDSESSION\0" + b"".join(b"zINSTREAM\0" + chunked(data) for data in files) + b"zEND\0")
    expected = {f"{number}: stream: {f'{MALICIOUS} FOUND' if number % 2 else 'OK'}" for number in range(1, 201)}
    assert sorted(replies.decode().split("\0")[:-1]) == sorted(expected)


def test_a_stream_that_is_cut_short_gets_no_ok(port):
    with connect(port) as client:
        client.sendall(b"zINSTREAM\0" + chunked(clean_pdf())[:-4])
        client.shutdown(socket.SHUT_WR)
        assert read_all(client) == b""


def test_a_live_socket_or_a_file_is_never_replaced(port, unix_socket, cli, tmp_path):
    assert stat.S_IMODE(unix_socket.stat().st_mode) == 0o660
    (tmp_path / "notes").write_text("mine")
    for path in (unix_socket, tmp_path / "notes"):
        assert "already in use" in cli("serve", "--port", 0, "--clamd-socket", path, "--pdf-only").stderr
    assert talk(unix_socket, b"zPING\0") == b"PONG\0"
    assert (tmp_path / "notes").read_text() == "mine"


def test_forwarding_to_itself_is_refused(cli, tmp_path):
    done = cli("serve", "--port", 0, "-j", 1, "--clamd-socket", tmp_path / "s", "--clamd-forward", tmp_path / "s")
    assert done.returncode == 2
    assert "needs a real clamd" in done.stderr


@needs("clamd")
def test_with_a_real_clamd_the_worse_answer_wins():
    virus = "stream: Test.Marker.UNOFFICIAL FOUND"
    with (
        real_clamd(StreamMaxLength=LIMIT) as clamav,
        pdfvet_server("-j", 1, "--clamd-port", 0, "--clamd-forward", f"127.0.0.1:{clamav.clamd_port}") as server,
    ):
        port = server.clamd_port
        assert instream(port, b"text") == instream(port, b"") == instream(port, clean_pdf()) == "stream: OK"
        assert instream(port, bytes(LIMIT - 100) + MARKER) == virus
        for pdf in (clean_pdf(), locked_pdf(), suspicious_pdf()):
            assert instream(port, pdf + MARKER) == virus
        assert instream(port, malicious_pdf()) == f"stream: {MALICIOUS} FOUND"
        assert instream(port, bytes(10 * LIMIT)) == "INSTREAM size limit exceeded. ERROR"
        clamav.process.kill()
        clamav.process.wait()
        assert instream(port, b"text") == "stream: No answer from the clamd behind pdfvet. ERROR"
        assert instream(port, suspicious_pdf()) == f"stream: {SUSPICIOUS} FOUND"
        assert "Traceback" not in server.log.read_text()
