"""What all commands share."""

import json
import os
import subprocess
import sys

import pytest
from server_helpers import clean_pdf

from pdfvet import errors


@pytest.mark.parametrize("arguments", [["scan", "a.pdf"], ["explain", "a.pdf"], ["--help"], ["--version"]])
@pytest.mark.parametrize("stderr_too", [False, True])
def test_a_closed_pipe_gives_no_traceback_and_flags_nothing(tmp_path, arguments, stderr_too):
    (tmp_path / "a.pdf").write_bytes(clean_pdf())
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "pdfvet", *arguments]
    done = subprocess.run(command, cwd=tmp_path, stdout=writing, stderr=writing if stderr_too else subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr or b"") == (2, b"")


@pytest.mark.parametrize(
    ("origin", "command"),
    [
        (
            {"url": "https://example.com/pdfvet.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            'pip install "pdfvet[serve] @ git+https://example.com/pdfvet.git@abc"',
        ),
        ({"url": "file:///a%20b", "dir_info": {"editable": True}}, 'pip install -e "/a b[serve]"'),
        ({"url": "file:///a.whl", "archive_info": {}}, 'pip install "pdfvet[serve] @ file:///a.whl"'),
    ],
)
def test_the_hint_for_an_extra_names_where_pdfvet_came_from(tmp_path, monkeypatch, origin, command):
    (record := tmp_path / "pdfvet-1.dist-info").mkdir()
    (record / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(errors, "has_extra", lambda _: False)
    with pytest.raises(errors.MissingExtraError) as raised:
        errors.require_extra("serve")
    assert str(raised.value).endswith(command)
