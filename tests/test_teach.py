"""Labels teach the lure model, and lures are grouped by campaign."""

import json
import shutil
from dataclasses import replace

import pytest
from conftest import corpus_folder
from model_helpers import documents, small_model
from pdf_helpers import pipeline
from server_helpers import malicious_pdf

from pdfvet.lab.examples import Examples, silent
from pdfvet.lab.lures.teaching import held_out
from pdfvet.lab.retrain.candidate import ADDED, base_of, retrain
from pdfvet.lab.retrain.lures import lessons_in, retrain_lures
from pdfvet.lab.retrain.sources import NewLabels
from pdfvet.models import load_model
from pdfvet.render import explain_html
from pdfvet.render.explain import from_report
from pdfvet.review.records import Given, Label
from pdfvet.review.store import ReviewStore
from tools.campaigns import CAMPAIGNS, variant
from tools.teach_study import flagged, taught

MALICIOUS = Label(True)


def scanned(campaign, seeds):
    return [pipeline().scan(variant(campaign, seed), f"{campaign}-{seed}.pdf") for seed in seeds]


@pytest.fixture(scope="module")
def missed():
    """The variants of the campaign that the shipped model misses most."""
    clean = ([each for each in scanned(name, range(25)) if not each.verdict.flagged] for name in CAMPAIGNS)
    reports = max(clean, key=len)
    assert len(reports) >= 15
    return reports


@pytest.fixture
def store(tmp_path):
    with ReviewStore(tmp_path / "review.db", create=True) as store:
        yield store


def test_five_labels_catch_a_campaign_until_the_rollback(cli, tmp_path, missed):
    (inbox := tmp_path / "inbox").mkdir()
    for report in missed:
        campaign, seed = report.path.removesuffix(".pdf").split("-")
        (inbox / report.path).write_bytes(variant(campaign, int(seed)))

    def run(*arguments):
        done = cli(*arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr

    def caught():
        lines = cli("scan", inbox, "--model", tmp_path / "live", "--format", "jsonl", "-j", 1).stdout.splitlines()
        return {report["sha256"] for report in map(json.loads, lines) if report["verdict"] == "suspicious"}

    run("review", "add", "review.db", *(inbox / each.path for each in missed[:5]), "--malicious")
    run("retrain", "--db", "review.db", "--out", "candidate", "--data", "never-read")
    run("promote", "candidate", "--to", "live")
    found = caught()
    assert found >= {each.sha256 for each in missed[:5]}
    assert len(found) - 5 >= 0.8 * len(missed[5:])
    assert b"%PDF" not in (tmp_path / "review.db").read_bytes()
    run("promote", "--rollback", "--to", "live")
    assert not caught()


def test_a_campaign_is_one_group_and_its_words_are_the_evidence(store, tmp_path):
    for seeds in (range(4), range(4, 8)):
        with ReviewStore(tmp_path / "review.db") as writer:
            writer.add([each for name in CAMPAIGNS for each in scanned(name, seeds)], MALICIOUS)
    groups = store.listing(labelled=True).groups
    names = [[entry.report["path"].partition("-")[0] for entry in group.entries] for group in groups]
    assert sorted(names) == [[name] * 8 for name in sorted(CAMPAIGNS)]
    [report] = scanned("canteen", [0])
    assert store.report(report.sha256).pitches == report.pitches
    assert "The kitchen team" in explain_html.render(from_report(store.report(report.sha256)))
    store.purge_older(None)
    assert b"kitchen" not in (tmp_path / "review.db").read_bytes()


def test_a_label_that_is_taken_back_is_unlearned(store, missed):
    store.add(missed[:5], MALICIOUS)
    model = replace(load_model(), lessons=retrain_lures(load_model(), lessons_in(store.decided_reports()))[0])
    assert flagged(model, missed[:5]) == 5
    store.label(Given(each.sha256, None) for each in missed[:5])
    assert retrain_lures(model, lessons_in(store.decided_reports()))[0] == b""


def test_a_lone_label_on_an_honest_looking_page_reaches_no_other(missed):
    honest = sorted(missed, key=lambda each: each.scores.lure)
    model = taught(load_model(), honest[:1], True)[0]
    assert (flagged(model, honest[:1]), flagged(model, honest[1:])) == (1, 0)


def test_wrong_labels_that_spread_are_stopped():
    wrong = [each._replace(sha256=str(n), is_lure=True) for n, each in enumerate(held_out()) if not each.is_lure]
    assert "False alarms rise" in retrain_lures(load_model(), wrong[:40])[1].failures[0]


def test_lures_of_a_taught_campaign_that_are_labelled_benign_are_stopped(missed):
    model = taught(load_model(), missed[:5], True)[0]
    wrong = lessons_in((each, Label(False)) for each in missed[5:10])
    assert "read like a labelled lure" in retrain_lures(model, wrong)[1].failures[0]


def test_each_label_goes_to_the_model_that_can_learn_it(store, tmp_path, missed):
    def shared_out(current, **options):
        (new := NewLabels(current, silent, **options)).add_database(tmp_path / "review.db")
        return new

    current = small_model("adversarial")
    store.add(missed[:5], MALICIOUS)
    assert not shared_out(current).refits_counts
    assert len(shared_out(current, lures=False).rows) == 5
    store.add([replace(pipeline().scan(malicious_pdf(), ""), pitches=missed[5].pitches)], MALICIOUS)
    new = shared_out(current)
    assert (new.refits_counts, len(new.rows), sum(bool(each.pitches) for each in new.pages)) == (True, 1, 5)
    refitted = retrain(current, base_of(current, None), new.rows, new.provenance, tvae=False)[0]
    assert not shared_out(refitted).refits_counts


def test_refitting_the_counts_keeps_the_lessons(missed):
    current = taught(small_model("adversarial"), missed[:5], True)[0]
    candidate, _ = retrain(current, base_of(current, None), Examples.of(ADDED, documents(1, 9), False), [], tvae=False)
    assert candidate.lessons == current.lessons != b""


def test_a_released_live_folder_is_taught_from_a_folder_of_lures(cli, tmp_path):
    live = shutil.copytree(corpus_folder("released") / "dc7addb" / "live", tmp_path / "live")
    (tmp_path / "a.pdf").write_bytes(variant("tender", 0))
    done = cli("retrain", "--model", live, "--malicious", "a.pdf", "--only", "lures", "--out", "new", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    new = load_model(folder=tmp_path / "new")
    assert (flagged(new, scanned("tender", [0])), new.parts) == (1, load_model(folder=live).parts)
