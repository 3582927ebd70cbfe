"""A place to run the manual's examples."""

import shlex
import shutil
import subprocess
import sys

from conftest import ROOT
from container_helpers import mailbox, mailed
from server_helpers import clean_pdf, malicious_pdf


def furnished(folder):
    """Fill a folder with the files that the examples name."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    for name in ("invoice.pdf", "letter.pdf", "inbox/a.pdf", "mail/a.pdf", "bad/a.pdf", "uploads/a.pdf"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(malicious_pdf())
    shutil.copy(ROOT / "examples" / "lure.pdf", folder / "inbox")
    (folder / "mail.eml").write_bytes(mail := mailed({"invoice.pdf": clean_pdf()}))
    (folder / "inbox.mbox").write_bytes(mailbox([mail]))
    return folder


def run_line(line, folder):
    """Run a line of shell. Exit code 1 only says that a file was flagged."""
    program = f'pdfvet() {{ {shlex.quote(sys.executable)} -m pdfvet "$@"; }}; set -o pipefail; {line}'
    done = subprocess.run(["bash", "-c", program], cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, (line, done.stderr)
    return done.stdout
