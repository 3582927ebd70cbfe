"""A short run of benchmarks/load.py, for its checks and not for its timings."""

import subprocess
import sys

import load
from server_helpers import clean_pdf, malicious_pdf, suspicious_pdf


def test_32_clients_each_get_their_own_answer_while_a_worker_is_killed(tmp_path):
    files = [*(clean_pdf(f"Page {number}") for number in range(30)), malicious_pdf(), suspicious_pdf()]
    for number, data in enumerate(files):
        (tmp_path / f"{number}.pdf").write_bytes(data)
    command = [sys.executable, load.__file__, tmp_path, "--requests", "250", "--jobs", "2"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("a worker killed") == 2
