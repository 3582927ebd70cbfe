import csv
import io
import json
import os
import re
from dataclasses import FrozenInstanceError, replace
from pathlib import Path

import pikepdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pdf_helpers import ids, pipeline, scan

from pdfvet import Scores
from pdfvet.features import extract
from pdfvet.jobs import ScanJob
from pdfvet.judge.catalog import RULES
from pdfvet.judge.verdict import model_findings
from pdfvet.lab.inert import HARMFUL, HARMLESS, build, wrap
from pdfvet.lab.inert.raw import LAUNCH, on_open, raw_pdf, with_script
from pdfvet.lab.inert.wrappings import CONFUSIONS, REWRITES
from pdfvet.lab.stress.detectors import own_detector
from pdfvet.lab.stress.files import attack_files, make_samples
from pdfvet.lab.stress.genetic import payload_of
from pdfvet.report import Thresholds

SEEDS = st.integers(0, 10_000)
DISGUISES = st.builds(
    lambda rewrites, last: [*rewrites, *last],
    st.lists(st.sampled_from(list(REWRITES)), max_size=3),
    st.lists(st.sampled_from(list(CONFUSIONS)), max_size=1),
)
ODD = with_script("eval(app.platform)")


@settings(max_examples=200)
@given(st.sampled_from(list(HARMFUL)), st.sampled_from(list(HARMLESS)), DISGUISES, SEEDS)
def test_no_wrapping_padding_or_host_makes_harm_clean(behaviour, host, disguises, seed):
    assert scan(wrap(build(behaviour, seed, build(host, seed)), *disguises, seed=seed)).verdict.flagged


@settings(max_examples=100)
@given(st.sampled_from(list(HARMLESS)), DISGUISES, SEEDS)
def test_no_wrapping_makes_a_harmless_file_flagged(behaviour, disguises, seed):
    report = scan(wrap(build(behaviour, seed), *disguises, seed=seed))
    assert (report.verdict, report.evasive) == ("clean", False)


def test_harm_is_found_in_real_hosts(benign_dir):
    behaviours = list(HARMFUL)
    for index, path in enumerate(sorted(benign_dir.rglob("*.pdf"))[::7]):
        try:
            data = build(behaviours[index % len(behaviours)], index, path.read_bytes())
        except (pikepdf.PdfError, pikepdf.PasswordError):
            continue
        assert scan(data).verdict.flagged, path


def test_stress_attacks_do_not_get_past_the_scanner():
    tallies = attack_files(own_detector(pipeline().settings), make_samples(1, 1), 1, 1)
    for attack, (flagged, tried) in tallies.items():
        assert flagged == (0 if "false alarms" in attack else tried), attack


def test_the_oracle_of_the_genetic_search_sees_a_lost_payload():
    data = build("launch")
    assert payload_of(data) <= payload_of(wrap(data, "nesting", "encryption"))
    assert not payload_of(data) <= payload_of(build("destination"))


@pytest.mark.parametrize(
    ("wrapping", "technique"),
    [
        ("escaped names", "evasion.escaped-names"),
        ("encryption", "evasion.encryption"),
        ("nesting", "evasion.nested"),
        ("displaced header", "evasion.displaced-header"),
        ("decoy definitions", "evasion.ambiguous"),
        ("object streams", None),
        ("padding", None),
    ],
)
def test_evasive_names_its_technique(wrapping, technique):
    report = scan(wrap(on_open(LAUNCH), wrapping))
    assert report.evasive == bool(technique)
    assert ids(report) - {"launch.program", "attachment.present"} == ({technique} if technique else set())


def test_the_model_decides_only_about_odd_content():
    high, low, thresholds = Scores(0.9, 0.1), Scores(0.1, 0.1), Thresholds(0.5, 0.5)
    odd, plain = (scan(data, ignore=("model",)).findings for data in (ODD, with_script("print()")))
    assert [found.id for found in model_findings(odd, high, thresholds)] == ["model.score"]
    assert not [*model_findings(odd, low, thresholds), *model_findings(plain, high, thresholds)]


@pytest.mark.parametrize("wrapping", ["object streams", "nesting", "escaped names"])
def test_wrapping_does_not_dilute_the_model(wrapping):
    assert "model.score" in ids(scan(wrap(ODD, wrapping)))


def test_model_only_is_the_systems_own_answer():
    data = wrap(ODD, "nesting", "padding")
    for system, has_evasion_model in (("adversarial", False), ("multilabel", True)):
        report = scan(data, system=system, model_only=True)
        assert report.scores == pipeline(system=system).model.score_row(extract(data))
        assert report.verdict == ("malicious" if report.scores.malicious >= 0.5 else "clean")
        assert (report.findings, report.evasive is not None) == ((), has_evasion_model)


def test_a_finding_outranks_what_was_not_read():
    report = scan(raw_pdf(LAUNCH, b"<< /JS 99 0 R >>"))
    assert (report.verdict, ids(report)) == ("malicious", {"launch.program", "unread.damaged"})


def test_report_is_frozen_and_has_the_documented_json():
    report = scan(on_open(LAUNCH))
    with pytest.raises(FrozenInstanceError):
        report.verdict = "clean"
    written = json.loads(json.dumps(replace(report, scores=Scores(0.5, None)).to_dict()))
    assert set(written) >= {
        *[
            "path",
            "sha256",
            "size",
            "verdict",
            "reason",
            "evasive",
            "scores",
            "findings",
            "indicators",
            "model",
            "version",
        ]
    }
    assert written["findings"][0]["where"] == {"object": 4, "revision": 1, "attachment": None, "page": None}


def test_findings_so_far_are_handed_over_before_risky_work():
    events = []
    for data in (on_open(LAUNCH), raw_pdf()):
        pipeline().walk(ScanJob("", data), data, events.append)
    assert [event.report.verdict for event in events] == ["malicious"]


def test_every_finding_is_documented_with_its_severity():
    page = (Path(__file__).parent.parent / "docs" / "findings.md").read_text()
    documented = dict(re.findall(r"^\| `([a-z]+\.[a-z0-9-]+)` \| (\w+) \|", page, re.MULTILINE))
    assert documented == {name: rule.severity for name, rule in RULES.items()}


def test_specimens(specimens_dir):
    for row in csv.DictReader(io.StringIO((specimens_dir / "expected.tsv").read_text()), delimiter="\t"):
        report = scan((specimens_dir / row["file"]).read_bytes())
        assert row["verdict"] in (report.verdict, "flagged" if report.verdict.flagged else None), row
        assert row["evasive"] in ("any", "yes" if report.evasive else "no"), row


def test_real_benign_files(benign_dir):
    """PDFVET_ALL_FILES=1 takes every file, not every fifth."""
    paths = sorted(benign_dir.rglob("*.pdf"))[:: 1 if os.environ.get("PDFVET_ALL_FILES") else 5]
    reports = [scan(path.read_bytes()) for path in paths]
    unread = [report for report in reports if report.verdict == "unscannable" and "unread.password" not in ids(report)]
    assert sum(report.verdict.flagged for report in reports) <= 0.005 * len(reports)
    assert sum(report.verdict == "malicious" for report in reports) <= 0.001 * len(reports)
    assert sum(report.evasive for report in reports) <= 0.005 * len(reports)
    assert len(unread) <= 0.003 * len(reports)


@pytest.mark.parametrize("disguises", [["no xref"], ["padding", "displaced header"], ["nesting", "displaced header"]])
def test_quoted_syntax_stays_harmless_in_a_file_that_readers_repair(disguises):
    assert scan(wrap(build("text about scripts"), *disguises)).verdict == "clean"
