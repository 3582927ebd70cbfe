"""Runs the code in docs/recipes.md."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from container_helpers import zipped
from load_servers import MARKER, accepts, free_port, pdfvet_server, real_clamd, running
from server_helpers import clean_pdf, locked_pdf, mail_with, malicious_pdf, needs, suspicious_pdf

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


def recipe(heading, language):
    return re.search(rf"^## {heading}\n.*?^```{language}\n(.*?)^```", RECIPES, re.S | re.M)[1]


def test_upload_handler(tmp_path):
    (tmp_path / "uploads.py").write_text(recipe("An upload handler in Python", "python"))
    port = free_port()
    with running([sys.executable, "-m", "uvicorn", "uploads:app", "--port", port], cwd=tmp_path) as site:
        site.wait_until(lambda: accepts(port))
        for data, status in [(clean_pdf(), 200), (malicious_pdf(), 422), (locked_pdf(), 422), (b"text", 422)]:
            response = httpx.post(f"http://127.0.0.1:{port}/upload", files={"file": ("a.pdf", data)}, trust_env=False)
            assert response.status_code == status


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
    assert "cmd.exe" in (tmp_path / "invoice.html").read_text()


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
