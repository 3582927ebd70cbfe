import asyncio
import io
import json
import os
import re
import socket
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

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

from pdfvet.serve import admission, clamd_files
from pdfvet.serve.admission import MAX_CONNECTIONS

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
def tree(tmp_path_factory):
    """A folder that clients may name. Both pdfvet and the real clamd flag the files in `bad`."""
    root = tmp_path_factory.mktemp("tree")
    bad = malicious_pdf() + b"%" + MARKER
    for name, data in {
        "bad/1": bad,
        "bad/2": b"text",
        "bad/in/3": bad,
        "good/1": clean_pdf(),
        "good/empty": b"",
    }.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(data)
    return root


@pytest.fixture(scope="module")
def port(unix_socket, tree):
    limits = ("--limit", f"file_bytes={LIMIT}", "--limit", "nesting=2", "--queue", 4, "--clamd-folder", tree)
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


def test_version_lists_only_what_is_served(port, unix_socket):
    version, _, commands = talk(port, b"nVERSIONCOMMANDS\n").partition(b"| COMMANDS: ")
    assert version.startswith(b"ClamAV")
    assert talk(port, b"zVERSION\0") == version + b"\0"
    for command in {*commands.split()} - {b"END", b"IDSESSION"}:
        rest = b" /absent\0" if command.endswith(b"SCAN") else b"\0" + bytes(4)
        assert not re.search(b"UNKNOWN|refused", talk(unix_socket, b"z" + command + rest))


def test_commands_that_steer_the_server_are_refused(port):
    for command in ("RELOAD", "QUIT", "SHUTDOWN"):
        for form in ("n{}\n", "{}\n"):
            assert talk(port, form.format(command).encode()) == b"pdfvet: Command refused. ERROR\n"
    assert talk(port, b"zPING\0") == b"PONG\0"


@needs("clamd")
@pytest.mark.parametrize(
    "command",
    [
        *("SCAN {}/bad/1\n", "SCAN {}/good/1", "zSCAN {}/good/empty\0", "nSCAN {}/absent\n", "nSCAN {}/good\n"),
        *("CONTSCAN {}/bad\n", "nCONTSCAN {}/good/\n", "zMULTISCAN {}/bad\0", "ALLMATCHSCAN {}/bad\n"),
        *("zIDSESSION\0zSCAN {}/bad/1\0zEND\0", "zIDSESSION\0zMULTISCAN {}\0", "nSCAN\n", "zFILDES\0x"),
    ],
)
def test_replies_about_paths_are_the_real_clamds(port, unix_socket, clamav, tree, command):
    request = command.format(tree).encode()
    theirs = talk(clamav.clamd_port, request).replace(b"Test.Marker.UNOFFICIAL", MALICIOUS.encode())
    assert sorted(re.split(b"(\0|\n)", talk(unix_socket, request))) == sorted(re.split(b"(\0|\n)", theirs))
    assert talk(port, request) == talk(unix_socket, request)


def test_scan_stops_at_the_first_find(port, tree):
    assert talk(port, f"nSCAN {tree}/bad\n".encode()) == f"{tree}/bad/1: {MALICIOUS} FOUND\n".encode()


def test_on_the_port_a_path_must_lie_under_a_listed_folder(port, unix_socket, tree, tmp_path):
    (secret := tmp_path / "a.pdf").write_bytes(malicious_pdf())
    (tree / "out").symlink_to(tmp_path)
    (neighbour := tree.with_name(tree.name + "2")).mkdir()
    for path in (secret, tmp_path / "absent", tree / "out" / "a.pdf", tree / os.path.relpath(secret, tree), neighbour):
        assert talk(port, b"nSCAN %s\n" % bytes(path)).endswith(b"under no --clamd-folder. ERROR\n")
    assert talk(unix_socket, b"nSCAN %s\n" % bytes(secret)) == f"{secret}: {MALICIOUS} FOUND\n".encode()
    assert b"a.pdf" not in talk(port, b"nCONTSCAN %s\n" % bytes(tree))
    with pytest.raises(OSError):  # as if the link had been made after the check
        clamd_files.open_resolved(tree / "out" / "a.pdf")


def test_odd_files_get_no_ok_and_forge_no_reply(port, unix_socket, tmp_path):
    (tmp_path / "a: OK\nb").write_bytes(malicious_pdf())
    (tmp_path / "large").write_bytes(bytes(LIMIT + 1))
    os.mkfifo(tmp_path / "pipe")
    assert talk(unix_socket, b"CONTSCAN %s\n" % bytes(tmp_path)).decode().splitlines() == [
        f"{tmp_path}/a: OK?b: {MALICIOUS} FOUND",
        f"{tmp_path}/large: Heuristics.Limits.Exceeded.PDF FOUND",
    ]
    for path in (tmp_path / "pipe", os.devnull, "relative"):
        assert talk(unix_socket, f"SCAN {path}\n".encode()).endswith(b". ERROR\n")


@pytest.mark.parametrize(("command", "with_descriptor"), [(b"FILDES\n", b"\0"), (b"", b"nFILDES\nx")])
def test_a_descriptor_is_read_from_its_start(port, unix_socket, tree, command, with_descriptor):
    with connect(unix_socket) as client, (tree / "bad" / "1").open("rb", buffering=0) as file:
        file.seek(100)
        client.sendall(command)
        socket.send_fds(client, [with_descriptor], [file.fileno()])
        assert re.fullmatch(rf"fd\[\d+\]: {MALICIOUS} FOUND\n", read_all(client).decode())
        assert file.tell() == 100


@pytest.mark.parametrize("clients", [64, MAX_CONNECTIONS + 50])
def test_clients_wait_for_a_full_queue(port, clients):
    files = [malicious_pdf(), clean_pdf()] * (clients // 2)
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(port)) for _ in files]
        for connection, data in zip(connections, files, strict=True):
            connection.sendall(b"zINSTREAM\0" + chunked(data))
        replies = [read_all(connection).decode() for connection in connections]
    assert replies == [f"stream: {MALICIOUS} FOUND\0", "stream: OK\0"] * (clients // 2)


def test_uploads_wait_for_memory_and_all_finish(monkeypatch):
    monkeypatch.setattr(admission, "HELD_BYTES", 100)
    bounds, most = admission.Admission(80, 2, patience=5), []

    async def send():
        async with bounds.upload(patient=True) as upload:
            for _ in range(8):
                await upload.wait_for_room()
                upload.add(bytes(10))
                most.append(bounds.held_bytes)
                await asyncio.sleep(0)
        async with bounds.turn(upload.size):
            await asyncio.sleep(0.001)
        return len(upload.take())

    async def all_at_once():
        return await asyncio.gather(*(send() for _ in range(12)))

    with ThreadPoolExecutor(1) as pool:  # Playwright may have left a loop running in this thread
        assert pool.submit(asyncio.run, all_at_once()).result(30) == [80] * 12
    assert max(most) <= 100 + 80
    assert bounds.held_bytes == bounds.scans == 0


def test_the_admin_chooses_the_answer_for_what_is_unread():
    choices = ("--clamd-locked", "ok", "--clamd-over-limit", "error", "--limit", "nesting=1")
    with pdfvet_server("-j", 1, "--clamd-port", 0, "--pdf-only", *choices) as server:
        nested = zipped({"a": zipped({"b": zipped({"c": clean_pdf()})})})
        assert instream(server.clamd_port, locked_pdf()) == "stream: OK"
        assert instream(server.clamd_port, nested) == "stream: Over a scan limit. ERROR"
        assert instream(server.clamd_port, mail_with(locked_pdf(), malicious_pdf())) == f"stream: {MALICIOUS} FOUND"


def test_the_python_client_gets_the_command_lines_verdicts(port, unix_socket, names_by_path):
    for client in (clamd.ClamdNetworkSocket("127.0.0.1", port), clamd.ClamdUnixSocket(str(unix_socket))):
        assert client.ping() == "PONG"
        for path, name in names_by_path.items():
            assert client.instream(io.BytesIO(path.read_bytes())) == {"stream": ("FOUND" if name else "OK", name)}
        with pytest.raises(clamd.BufferTooLongError):
            client.instream(io.BytesIO(bytes(2 * LIMIT)))


@needs("clamdscan")
@pytest.mark.parametrize("way", [["--stream"], ["--fdpass"], []], ids=["stream", "descriptor", "path"])
@pytest.mark.parametrize("mode", [[], ["--multiscan"]], ids=["one by one", "at once"])
def test_clamdscan_gets_the_command_lines_verdicts(port, unix_socket, names_by_path, tmp_path, way, mode):
    place = f"TCPAddr 127.0.0.1\nTCPSocket {port}" if way == ["--stream"] else f"LocalSocket {unix_socket}"
    (tmp_path / "clamd.conf").write_text(place + "\n")
    folder = next(iter(names_by_path)).parent
    command = ["clamdscan", "-c", tmp_path / "clamd.conf", "--no-summary", *way, *mode, folder]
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
