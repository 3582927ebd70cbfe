import json
import threading
from dataclasses import replace

import numpy as np
import pytest
from model_helpers import documents, exploits, launchers, small_base, small_model, write_table

from pdfvet.errors import ModelError, has_extra
from pdfvet.lab.examples import Examples, column
from pdfvet.lab.inert import build, wrap
from pdfvet.lab.retrain.candidate import ADDED, REVIEWED, base_of, generate, retrain
from pdfvet.models import SYSTEMS, load_model, model_stamp, save_model
from pdfvet.models.folder import SHIPPED
from pdfvet.models.promotion import promote, roll_back


def retrained(current, rows, malicious, source=ADDED):
    return retrain(current, base_of(current, None), Examples.of(source, rows, malicious), [], tvae=False)


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_new_family_is_learned_from_twenty_rows(system):
    current, rest = small_model(system), launchers(200, seed=1)
    candidate, comparison = retrained(current, launchers(20), True)
    assert comparison.failures == []
    assert current.flags(rest).mean() < 0.1 < 0.9 < candidate.flags(rest).mean()
    assert "Detected: new rows kept out of a trial fit" in candidate.card
    assert candidate.thresholds == current.thresholds


def test_later_retraining_keeps_earlier_rows_and_takes_corrections():
    first, _ = retrained(small_model("adversarial"), launchers(20), True)
    second, comparison = retrained(first, documents(1, 9), False, REVIEWED)
    assert second.flags(launchers(50, 1)).all()
    assert "Detected: rows added earlier" in comparison.table()
    third, _ = retrained(second, documents(1, 10), False, REVIEWED)
    corrected, _ = retrained(third, launchers(20), False)
    own = Examples.unpack(corrected.own_rows)
    assert np.array_equal(own.from_sources([REVIEWED]).rows, documents(1, 10))
    assert not own.from_sources([ADDED]).malicious.any()
    assert not corrected.flags(launchers(50, 1)).any()


@pytest.mark.parametrize(
    ("rows", "label", "message"),
    [
        (documents(100, 9), True, "False alarms rise"),
        (exploits(100, 9), False, "It forgets old attacks"),
        (small_base().train.rows[:8], True, "8 of the 8 new rows equal known rows with the opposite label"),
    ],
)
def test_wrong_labels_are_stopped(rows, label, message):
    candidate, comparison = retrained(small_model("hardened"), rows, label)
    assert any(message in failure for failure in comparison.failures)
    assert "FAILED" in candidate.card


def test_wrong_labels_that_are_only_memorised_are_stopped():
    scattered = documents(60, 9)
    column(scattered, "title characters")[:] = np.arange(60) * 2 + 1
    known = np.repeat(scattered, 20, axis=0)
    column(known, "title characters")[:] += 1
    current, new = small_model("adversarial"), Examples.of(ADDED, scattered, True, group=np.arange(60))
    base = replace(small_base(), train=Examples.join([small_base().train, Examples.of("known", known, False)]))
    _, comparison = retrain(current, base, new, [], tvae=False)
    assert any("follow no pattern" in failure for failure in comparison.failures)


def test_a_failed_candidate_is_written_marked_and_not_promoted(cli, tmp_path):
    save_model(small_model("adversarial"), live := tmp_path / "live")
    table, out = write_table(tmp_path / "wrong.csv", documents(100, 9), True), tmp_path / "candidate"
    done = cli("retrain", "--model", live, "--add", table, "--no-tvae", "--out", out)
    assert done.returncode == 1, done.stderr
    assert "FAILED" in done.stdout
    assert json.loads((out / "model.json").read_text())["training"]["gate"]["passed"] is False
    refused = cli("promote", out, "--to", live)
    assert (refused.returncode, load_model(folder=live).info) == (2, small_model("adversarial").info)
    assert "False alarms rise" in refused.stderr
    assert promote(load_model(folder=out), live, force=True)


@pytest.mark.skipif(not has_extra("synth"), reason="needs the synth extra")
def test_the_tvae_multiplies_a_few_malicious_rows():
    new = Examples.join([Examples.of(ADDED, launchers(12), True, 1), Examples.of(ADDED, documents(30), False)])
    generated = generate(new, seed=0)
    assert len(generated.distinct()) > 100
    assert generated.malicious.all()
    assert (generated.evasive == 1).all()
    assert (column(generated.rows, "Launch") == 1).all()
    assert not len(generate(new[5:], seed=0))


def test_scan_collect_label_retrain_promote_rescan_roll_back(cli, tmp_path):
    live, candidate, database = tmp_path / "live", tmp_path / "candidate", tmp_path / "review.db"
    save_model(small_model("hardened"), live)
    for folder, seeds in (("monday", range(12)), ("tuesday", range(12, 16))):
        (tmp_path / folder).mkdir()
        for seed in seeds:
            (tmp_path / folder / f"{seed}.pdf").write_bytes(wrap(build("launch", seed), "padding", seed=seed))

    def rescan():
        done = cli("scan", tmp_path / "tuesday", "--model", live, "--model-only", "--format", "jsonl")
        return {(report["verdict"], report["model"]["version"]) for report in map(json.loads, done.stdout.splitlines())}

    before = rescan()
    assert before == {("clean", small_model("hardened").info.version)}
    assert cli("scan", tmp_path / "monday", "--model", live, "--collect", database, "--jobs", 1).returncode == 1
    retraining = ("retrain", "--model", live, "--db", database, "--no-tvae", "--out", candidate)
    assert "no new labelled rows" in cli(*retraining).stderr

    queue = cli("review", "list", database, "--format", "csv").stdout.splitlines()
    digests = [line.split(",")[queue[0].split(",").index("sha256")] for line in queue[1:]]
    assert len(digests) == 12
    assert cli("review", "label", database, *digests, "--malicious").returncode == 0
    done = cli(*retraining)
    assert done.returncode == 0, done.stdout + done.stderr
    assert load_model(folder=live).info == small_model("hardened").info

    assert cli("promote", candidate, "--to", live).returncode == 0
    assert rescan() == {("malicious", load_model(folder=candidate).info.version)}
    assert cli("promote", "--rollback", "--to", live).returncode == 0
    assert rescan() == before


def test_promotions_are_undone_one_by_one(tmp_path):
    live = tmp_path / "live"
    assert promote(load_model("baseline"), live)
    stamp = model_stamp(live)
    assert not promote(load_model("baseline"), live)
    assert promote(load_model("adversarial"), live)
    assert model_stamp(live) != stamp
    assert [roll_back(live).system, roll_back(live).system] == ["baseline", "hardened"]
    assert (live / "README.md").read_text() == load_model().card
    with pytest.raises(ModelError, match="no earlier model"):
        roll_back(live)


def test_a_reader_never_sees_half_a_promotion(tmp_path):
    live, models = tmp_path / "live", [small_model("baseline"), small_model("multilabel")]
    save_model(models[0], live)

    def switch():
        for _ in range(10):
            promote(models[1], live)
            roll_back(live)

    (writer := threading.Thread(target=switch)).start()
    seen = {models[0].info}
    while writer.is_alive():
        seen.add(load_model(folder=live).info)
    assert seen <= {model.info for model in models}
    assert load_model(folder=live).info == models[0].info


def test_promotion_leaves_other_folders_alone(tmp_path):
    for name in ("README.md", "model.json"):
        (tmp_path / name).write_text('{"mine": 1}')
        with pytest.raises(ModelError, match="model folder"):
            promote(small_model("baseline"), tmp_path)
        assert (tmp_path / name).read_text() == '{"mine": 1}'
    with pytest.raises(ModelError, match="part of the pdfvet package"):
        promote(small_model("baseline"), SHIPPED / "baseline")
