import re
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pikepdf import Dictionary, Name
from server_helpers import document, saved

from pdfvet.render.safe import defang, defang_code, defang_command, defang_within


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        (r"It opens \\host\share\a.pdf.", r"It opens [\\]host\share\a[.]pdf."),
        (r"It opens \\192.0.2.7@80\x", r"It opens [\\]192[.]0[.]2[.]7@80\x"),
        ("It opens //host/share now", "It opens [//]host/share now"),
        ("It leads to login.example.net, not to PAY.TEST.", "It leads to login[.]example[.]net, not to PAY[.]TEST."),
        ("Write to a@example.org or 192.0.2.7:80", "Write to a@example[.]org or 192[.]0[.]2[.]7:80"),
        ("“https://example.com/?u=http://b.test”", "“hxxps[://]example[.]com/?u=hxxp[://]b[.]test”"),
        (r"search-ms:query=a&crumb=location:\\host\x", r"search-ms[:]query=a&crumb=location:[\\]host\x"),
        ("smb://host/x and пример.рф", "smb[://]host/x and пример[.]рф"),
        ("The document starts cmd.exe.", "The document starts cmd[.]exe."),
        *((same, same) for same in ["a.pdf calls util.printf, e.g. 0.99 of v1.2.3", "It uses the scheme tel:."]),
    ],
)
def test_all_that_could_be_followed_is_defanged(text, safe):
    assert defang_within(text) == safe
    assert defang_within(safe) == safe


def test_a_script_stays_readable():
    line = "event.target.submitForm('drop.example.net/x'); // see http://example.com"
    assert defang_code(line) == "event.target.submitForm('drop[.]example[.]net/x'); // see hxxp[://]example[.]com"


@pytest.mark.parametrize(
    "command", ["touch made", "x.exe; touch made", "x.exe $(touch made) `touch made` | touch made"]
)
def test_a_pasted_command_does_not_run(tmp_path, command):
    subprocess.run(["sh", "-c", defang_command(command)], cwd=tmp_path, capture_output=True)
    assert not list(tmp_path.iterdir())


@given(
    st.lists(st.sampled_from([" ", "(", "\n", '"', "=", "a ", "https://example.com/", "example.net ", r" \\host\x "]))
)
def test_no_address_survives_in_any_company(parts):
    for way in (defang, defang_within, defang_command):
        assert not re.search(r"https:|example\.|\\\\host", way("".join(parts)))


@pytest.mark.parametrize("unit", ["a.", "a", "//", "\\", "http:", "'", "//a", "www..", "ms-"])
def test_long_text_takes_linear_time(unit):
    started = time.process_time()
    defang_command(defang_code(unit * 100_000))
    assert time.process_time() - started < 10


def test_a_scans_reason_is_defanged(cli, tmp_path):
    pdf = document()
    pdf.Root.OpenAction = Dictionary(S=Name.Launch, F=r"\\files.example.net\share\run.exe")
    (tmp_path / "a.pdf").write_bytes(saved(pdf))
    for command in ("scan", "explain"):
        done = cli(command, "a.pdf", cwd=tmp_path)
        assert done.returncode == 1
        assert "\\\\files" not in done.stdout
        assert "example.net" not in done.stdout
