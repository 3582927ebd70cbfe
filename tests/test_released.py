"""What the manual of 0.1.0 showed must keep working. The tests of each store open the files that it wrote."""

import csv
import io
import json
import subprocess
import sys

import pytest
from example_helpers import furnished, run_line

from pdfvet import Settings
from pdfvet.judge.policy import Policy

FINDINGS = {
    "script": "vulnerable-call heap-spray runs-decoded packed launches-attachment system-access steals-files "
    "obfuscated opens-attachment dynamic-code unusual-call large-block unparsable present",
    "launch": "program unknown unusual document",
    "link": "unc script-uri abused-handler automatic-handler automatic local-share other-scheme risky-target",
    "lure": "link qr",
    "attachment": "program shortcut script disk-image macro active-document closed-archive",
    "exploit": "font-matrix colors xfa-image jbig2 u3d flash",
    "media": "scripted present",
    "polyglot": "office other zip",
    "evasion": "escaped-names encryption displaced-header filter-chain ambiguous earlier-revision nested "
    "disguised-file hidden-call",
    "model": "score mimicry",
    "user": "rule blocked-hash blocked-domain allowed-hash",
}
FIELDS = {"path", "sha256", "size", "verdict", "reason", "evasive", "scores", "findings", "indicators", "model"}
COLUMNS = "path,sha256,size,verdict,reason,evasive,malicious_score,evasive_score,findings,urls,model,model_version"
PROGRAM = """
from pathlib import Path

import pdfvet
from pdfvet.disarm import disarm
from pdfvet.features import extract
from pdfvet.models import load_model

assert pdfvet.scan("examples/lure.pdf").verdict == "suspicious"
with pdfvet.Scanner(pdfvet.Settings(limits=pdfvet.Limits(seconds=2)), jobs=2) as scanner:
    assert [report.verdict.flagged for report in scanner.scan_all(["examples"])] == [True, False]
    assert disarm(Path("invoice.pdf").read_bytes(), scanner).after.verdict == "clean"
    outcome = scanner.submit(Path("mail.eml").read_bytes(), "mail.eml").result()
    assert outcome.holds_pdf and outcome.report.verdict == "clean" and len(outcome.reports) == 1
    with open("invoice.pdf", "rb") as upload:
        assert scanner.scan(upload, "invoice.pdf").sha256
    assert scanner.explain("invoice.pdf").report.reason
model, row = load_model(), extract(Path("invoice.pdf").read_bytes())
assert model.score_row(row).malicious >= 0 < model.thresholds.malicious and len(model.contributions(row)[0]) == 3
"""


@pytest.fixture
def desk(tmp_path):
    return furnished(tmp_path)


def test_every_finding_can_still_be_ignored():
    ids = tuple(f"{group}.{name}" for group, names in FINDINGS.items() for name in names.split())
    assert Policy(Settings(ignore=ids)).ignored == set(ids)


def test_reports_keep_their_fields_and_columns(desk):
    report = json.loads(run_line("pdfvet scan invoice.pdf --format jsonl", desk))
    assert report.keys() >= FIELDS
    assert report["indicators"].keys() >= {"urls", "qr_codes", "commands", "attachments"}
    assert report["findings"][0].keys() >= {"id", "severity", "message", "evidence", "where"}
    assert run_line("pdfvet scan invoice.pdf --format csv", desk).startswith(COLUMNS)


def test_the_python_examples(desk):
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=desk, check=True, timeout=600)


@pytest.mark.parametrize(
    ("lines", "column", "expected"),
    [
        ("pdfvet features --all mail/ > rows.csv && pdfvet predict rows.csv", "path", ["mail/a.pdf"]),
        (
            "pdfvet promote hardened --to live >&2; pdfvet scan examples --model live --collect review.db >&2;"
            "pdfvet review label review.db --group 1 --malicious --evasive >&2 &&"
            "pdfvet review list review.db --labelled --format csv > queue.csv &&"
            "pdfvet review import review.db queue.csv >&2 && cat queue.csv",
            "evasive",
            ["1"],
        ),
    ],
    ids=["tables", "review"],
)
def test_the_commands(desk, lines, column, expected):
    assert [row[column] for row in csv.DictReader(io.StringIO(run_line(lines, desk)))] == expected
