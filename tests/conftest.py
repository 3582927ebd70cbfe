import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent
# Third-party tables and PDFs, which the project may not redistribute.
CORPUS = Path(os.environ.get("PDFVET_CORPUS", ROOT.parent / "shared"))

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A run in the background ignores Ctrl-C, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def corpus_folder(name):
    if not (CORPUS / name).is_dir():
        pytest.skip(f"the corpus folder {name}/ is absent: set PDFVET_CORPUS")
    return CORPUS / name


@pytest.fixture(scope="session")
def data_dir():
    return corpus_folder("data")


@pytest.fixture(scope="session")
def benign_dir():
    return corpus_folder("benign")


@pytest.fixture(scope="session")
def specimens_dir():
    return corpus_folder("specimens")


@pytest.fixture(scope="session")
def cli():
    """Run the real command line. Pass `input=` bytes for standard input; the output comes back as text."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "pdfvet", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, timeout=600, **options)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    return run
