"""Runs the code in docs/recipes.md."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import pytest
from container_helpers import zipped
from load_servers import MARKER, accepts, free_port, pdfvet_server, real_clamd, running
from server_helpers import clean_pdf, connect, locked_pdf, mail_with, malicious_pdf, needs, scripted_pdf, suspicious_pdf

RECIPES = (Path(__file__).parent.parent / "docs" / "recipes.md").read_text()
# The antivirus module alone. The one name server is a closed port on loopback.
RSPAMD_CONFIG = """
options {{
  filters = ""; pidfile = "{folder}/pid"; tempdir = "{folder}"; hs_cache_dir = "{folder}";
  maps_cache_dir = "{folder}"; disable_monitoring = true; disable_hyperscan = true; task_timeout = 60s;
  url_tld = "{folder}/tld"; dns {{ nameserver = ["127.0.0.1:{closed}"]; }}
}}
logging {{ type = "console"; level = "info"; }}
lang_detection {{ languages = "{folder}"; }}
actions {{ reject = 15; }}
modules {{ path = "/usr/share/rspamd/plugins/antivirus.lua"; }}
worker "normal" {{ bind_socket = "127.0.0.1:{port}"; count = 1; }}
antivirus {{ {antivirus} }}
"""
# No routers, and no look-ups of names.
EXIM_CONFIG = """
primary_hostname = mail.example.org
spool_directory = {folder}/spool
log_file_path = {folder}/%slog
keep_environment =
tls_advertise_hosts =
host_lookup =
acl_smtp_rcpt = accept
acl_smtp_data = data
{scanner}
begin acl
data:
{acl}
accept
"""


def recipe(heading, language):
    return re.search(rf"^## {heading}\n.*?^```{language}\n(.*?)^```", RECIPES, re.S | re.M)[1]


def test_upload_handler(tmp_path):
    (tmp_path / "uploads.py").write_text(recipe("An upload handler in Python", "python"))
    port = free_port()
    with running([sys.executable, "-m", "uvicorn", "uploads:app", "--port", port], cwd=tmp_path) as site:
        site.wait_until(lambda: accepts(port))
        refused = (malicious_pdf(), scripted_pdf(), locked_pdf(), b"text", zipped({"a.pdf": clean_pdf()}))
        for data in (clean_pdf(), *refused, mail_with(clean_pdf())):
            for name in ("cv.pdf", "cv"):
                answer = httpx.post(f"http://127.0.0.1:{port}/upload", files={"file": (name, data)}, trust_env=False)
                assert answer.status_code == (200 if data == clean_pdf() else 422)
    assert [path.read_bytes() for path in tmp_path.glob("*.pdf")] == [clean_pdf()]


@needs("curl")
def test_curl(tmp_path):
    (tmp_path / "invoice.pdf").write_bytes(malicious_pdf())
    with pdfvet_server("-j", 1) as server:
        raw, form, _ = (
            subprocess.check_output(line, shell=True, cwd=tmp_path, env={"PATH": os.environ["PATH"]})
            for line in recipe("curl", "sh").replace(":8000", f":{server.port}").splitlines()
        )
    assert json.loads(raw) == json.loads(form)
    assert json.loads(raw)["verdict"] == "malicious"
    assert "cmd[.]exe" in (tmp_path / "invoice.html").read_text()


@pytest.mark.parametrize(
    ("envelope", "mail", "header"),
    [
        (b"", mail_with(zipped({"a.pdf": malicious_pdf()})).replace(b"\n", b"\r\n"), b"X-Pdfvet: malicious\r\n"),
        (b"From a@example.com Fri Jan  1 00:00:00 2027\n", mail_with(clean_pdf()), b"X-Pdfvet: clean\n"),
        (b"", mail_with(), b"X-Pdfvet: no-pdf\n"),
    ],
    ids=["malicious", "clean", "no PDF"],
)
def test_mail_filter(envelope, mail, header):
    output = subprocess.check_output([sys.executable, "-c", recipe("A mail filter", "python")], input=envelope + mail)
    assert output == envelope + header + mail


@pytest.fixture(scope="module")
def gateway(cli):
    """A folder with a server's socket, and for four mails the name that the command line's verdict should get."""
    names = {"clean": None, "suspicious": "Pdfvet.Suspicious.PDF", "malicious": "Pdfvet.Malicious.PDF"}
    names["unscannable"] = "Heuristics.Encrypted.PDF"
    mails = [mail_with(data) for data in (clean_pdf(), suspicious_pdf(), malicious_pdf(), locked_pdf())]
    verdicts = [json.loads(cli("scan", "-", "-f", "jsonl", input=mail).stdout)["verdict"] for mail in mails]
    assert verdicts == list(names)
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o777)  # started by root, Exim becomes its own user
        with pdfvet_server("-j", 1, "--clamd-socket", folder / "clamd.sock", "--clamd-socket-mode", 666, "--pdf-only"):
            yield folder, dict(zip(mails, names.values(), strict=True))


def config(heading, folder):
    return recipe(heading, "conf").replace("/run/pdfvet", str(folder))


@needs("clamdscan")
def test_clamdscan(gateway, tmp_path):
    folder, names = gateway
    (tmp_path / "pdfvet.conf").write_text(config("clamdscan", folder))
    for mail, name in names.items():
        (tmp_path / "invoice.pdf").write_bytes(mail)
        done = subprocess.run(recipe("clamdscan", "sh").split(), cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stdout.partition(": ")[2]) == ((1, f"{name} FOUND\n") if name else (0, "OK\n"))


def ask_milter(address, mail):
    """Pass a mail as Postfix does, and return the milter's last word."""
    head, _, body = mail.partition(b"\n\n")
    headers = (line.replace(b": ", b"\0", 1) + b"\0" for line in re.split(rb"\n(?! )", head))
    steps = [
        b"O" + (6).to_bytes(4) + (0x1FF).to_bytes(4) + (0x373).to_bytes(4),  # version, actions, steps it may skip
        *(b"M<a@example.com>\0", b"R<b@example.org>\0", *(b"L" + header for header in headers)),
        *(b"B" + body.replace(b"\n", b"\r\n"), b"E"),
    ]
    with connect(address) as milter, milter.makefile("rb") as replies:
        for step in steps:
            milter.sendall(len(step).to_bytes(4) + step)
            reply = replies.read(int.from_bytes(replies.read(4)))
            if reply[:1] not in (b"O", b"c"):  # it has decided early, as it does until it has found its clamd
                break
    return reply


@needs("clamav-milter")
def test_clamav_milter(gateway, tmp_path):
    folder, names = gateway
    own = f"MilterSocket {tmp_path}/milter\nForeground yes\nTemporaryDirectory {tmp_path}\n"
    (tmp_path / "conf").write_text(own + config("clamav-milter, for Postfix and Sendmail", folder))
    with running(["clamav-milter", "--config-file", tmp_path / "conf"]) as milter:
        accepted = next(iter(names))
        milter.wait_until(lambda: (tmp_path / "milter").exists() and ask_milter(tmp_path / "milter", accepted) == b"a")
        for mail, name in names.items():
            expected = f"y550 5.7.1 Refused: {name}\0" if name else "a"
            assert ask_milter(tmp_path / "milter", mail).decode() == expected


@needs("exim4")
def test_exim(gateway):
    folder, names = gateway
    main = EXIM_CONFIG.format(folder=folder, scanner=config("Exim", folder), acl=recipe("Exim", "acl"))
    (folder / "exim.conf").write_text(main)
    for mail, name in names.items():
        envelope = b"HELO a.example\nMAIL FROM:<a@example.com>\nRCPT TO:<b@example.org>\nDATA\n"
        session = (envelope + mail + b".\nQUIT\n").replace(b"\n", b"\r\n")
        # -bh plays through a session from that address, and delivers nothing.
        command = ["exim4", "-C", folder / "exim.conf", "-bh", "127.0.0.1"]
        done = subprocess.run(command, input=session, capture_output=True, timeout=60)
        assert (f"550 Refused: {name}" if name else "250 OK id=").encode() in done.stdout, done.stderr


@needs("rspamd", "clamd")
def test_rspamd(tmp_path):
    cases = {
        clean_pdf(): set(),
        malicious_pdf(): {"PDF_MALICIOUS"},
        suspicious_pdf(): {"PDF_SUSPICIOUS"},
        bytes(9) + MARKER: {"CLAM_VIRUS"},
        locked_pdf(): {"CLAM_VIRUS_ENCRYPTED"},
        b"%PDF-1.7\n1 0 obj <<": {"CLAM_VIRUS_FAIL"},
    }
    with (
        real_clamd() as clamav,
        pdfvet_server("-j", 1, "--clamd-port", 0, "--clamd-forward", f"127.0.0.1:{clamav.clamd_port}") as server,
    ):
        port, antivirus = free_port(), recipe("rspamd", "ucl").replace(":3311", f":{server.clamd_port}")
        (tmp_path / "tld").write_text("com\norg\n")
        config = tmp_path / "rspamd.conf"
        config.write_text(RSPAMD_CONFIG.format(folder=tmp_path, port=port, closed=free_port(), antivirus=antivirus))
        folders = [f"--var={name}={tmp_path}" for name in ("DBDIR", "RUNDIR", "LOGDIR", "CONFDIR", "LOCAL_CONFDIR")]
        with running(["rspamd", "--no-fork", "--insecure", "-c", config, *folders]) as rspamd:
            rspamd.wait_until(lambda: accepts(port))
            for data, symbols in cases.items():
                url = f"http://127.0.0.1:{port}/checkv2"
                answer = httpx.post(url, content=mail_with(data), timeout=60, trust_env=False).json()
                assert set(answer["symbols"]) == symbols, rspamd.log.read_text()
