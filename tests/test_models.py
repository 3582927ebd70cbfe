import gzip
import hashlib
import json
import math
import multiprocessing
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_helpers import labelled

from pdfvet.errors import ModelError, TableError
from pdfvet.features import COLUMNS, PAPER_COLUMNS
from pdfvet.lab.examples import column
from pdfvet.lab.learners import LIGHTGBM, booster_text
from pdfvet.models import DEFAULT_SYSTEM, SYSTEMS, load_model, model_stamp, save_model
from pdfvet.models.folder import SHIPPED
from pdfvet.models.trees import Trees

ROWS = labelled(60).rows
MODELS = {system: load_model(system) for system in SYSTEMS}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "multilabel", tmp_path / "model")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "model.json").read_text())
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("system", SYSTEMS)
def test_scores_are_those_of_the_lightgbm_package(system):
    model, inputs = MODELS[system], MODELS[system].inputs.of_matrix(ROWS)
    theirs = {part: lightgbm.Booster(model_str=text.decode()).predict(inputs) for part, text in model.parts.items()}
    malicious, evasive = model.score(ROWS)
    if system == "hierarchical":
        assert 0 < (evasive >= 0.5).sum() < len(ROWS)
        theirs["malicious"] = np.where(evasive >= 0.5, theirs["malicious-if-evasive"], theirs["malicious"])
    assert np.array_equal(malicious, theirs["malicious"])
    assert np.array_equal(model.score_malicious(ROWS), malicious)
    assert np.array_equal(evasive, theirs.get("evasive"))
    assert (evasive is None) == (model.thresholds.evasive is None)


cells = st.one_of(st.just(math.nan), st.integers(0, 5), st.integers(0, 10**9), st.floats(0, 1e6))


@given(st.lists(cells, min_size=len(COLUMNS), max_size=len(COLUMNS)), st.sampled_from(SYSTEMS))
def test_one_row_scores_as_it_does_in_a_matrix(row, system):
    scores, (malicious, evasive) = MODELS[system].score_row(row), MODELS[system].score(np.array([row], float))
    assert 0 <= scores.malicious == malicious[0] <= 1
    assert scores.evasive == (None if evasive is None else evasive[0])


def test_no_rows_give_no_scores():
    assert [len(scores) for scores in MODELS["hierarchical"].score(ROWS[:0])] == [0, 0]


@pytest.mark.parametrize("system", ["adversarial", "hardened"])
def test_contributions_are_those_of_the_lightgbm_package(system):
    model, row = MODELS[system], ROWS[90].copy()
    row[COLUMNS.index("images")] = math.nan
    booster = lightgbm.Booster(model_str=model.parts["malicious"].decode())
    theirs = booster.predict(model.inputs.of_matrix(row[None]), pred_contrib=True)[0]
    ours = {name: push for name, _, push in model.contributions(row)}
    assert ours == pytest.approx(dict(zip(model.inputs.names, theirs[:-1], strict=True)), abs=1e-9)
    assert list(ours.values()) == sorted(ours.values(), key=abs, reverse=True)


@given(st.integers(0, 2**32), st.sampled_from([1, 2, 64, 65, 200]))
@settings(max_examples=12)
def test_any_trees_score_as_in_lightgbm_even_on_their_thresholds(seed, leaves):
    random = np.random.default_rng(seed)
    inputs = random.integers(-20, 20, (500, 5)) / 2
    inputs[:, :2][random.random((500, 2)) < 0.2] = np.nan
    options = {**LIGHTGBM, "num_leaves": max(leaves, 2), "min_data_in_leaf": 1 if leaves > 1 else 400}
    booster = lightgbm.train(options, lightgbm.Dataset(inputs, random.random(500) < 0.5), 40)
    trees = Trees(booster_text(booster), 5)
    inputs = random.choice([*trees.nodes.threshold, *[np.nan, 0, 1e308, -1e308] * 50], (300, 5))
    assert np.array_equal([*map(trees.score_row, inputs)], booster.predict(inputs))  # first walked, then looked up
    assert np.array_equal(trees.score(inputs), booster.predict(inputs))


def test_a_data_frame_is_read_by_column_name():
    model, frame = MODELS["hierarchical"], pd.DataFrame(ROWS, columns=COLUMNS)
    shuffled = frame[list(PAPER_COLUMNS[::-1])].rename(columns=str.upper).assign(path="a.pdf")
    assert np.array_equal(model.score(shuffled), model.score(ROWS))
    assert model.score_row(shuffled.iloc[3]) == model.score_row(ROWS[3])
    for rows, message in (
        (frame.drop(columns="obj"), "lack the column 'obj'"),
        (frame.assign(obj="many"), "'obj' holds something"),
        (frame.assign(OBJ=1), "2 columns are called 'obj'"),
        (ROWS[:, :19], "expected rows of 28 columns"),
    ):
        with pytest.raises(TableError, match=message):
            model.score(rows)


def test_the_default_model_ignores_fractions_of_a_kilobyte():
    whole = ROWS.copy()
    column(whole, "pdfsize")[:] //= 1
    assert DEFAULT_SYSTEM == load_model().system == "hardened"
    assert np.array_equal(load_model().score(whole), load_model().score(ROWS))


def test_threads_and_other_processes_share_a_model():
    model = MODELS[DEFAULT_SYSTEM]
    expected = [model.score_row(row) for row in ROWS]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(model.score_row, [*ROWS] * 5)) == expected * 5
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(model.score_row, ROWS, len(ROWS)) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_scoring_starts_no_thread_imports_nothing_heavy_and_survives_a_fork():
    script = """
import os, sys, numpy
threads = len(os.listdir("/proc/self/task"))
from pdfvet.models import load_model
model, rows = load_model(), numpy.ones((2000, 28))
expected = model.score(rows)[0][0]
assert len(os.listdir("/proc/self/task")) == threads
assert not {"lightgbm", "pandas", "scipy", "sklearn"} & set(sys.modules)
if not os.fork():
    os._exit(int(load_model().score(rows)[0][0] != expected or model.score_row(rows[0]).malicious != expected))
sys.exit(os.wait()[1] > 0)
"""
    subprocess.run([sys.executable, "-c", script], env={"OMP_NUM_THREADS": "4"}, timeout=60, check=True)


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_saved_model_loads_as_it_was(system, tmp_path):
    model = MODELS[system]
    save_model(model, tmp_path / "copy")
    copy = load_model(folder=tmp_path / "copy")
    assert (copy.info, copy.thresholds, copy.reference) == (model.info, model.thresholds, model.reference)
    assert (tmp_path / "copy/README.md").read_text() == copy.card
    assert model.info.version in copy.card
    assert all(len(digest) == 64 for entry in copy.training["data"] for digest in entry["sha256"].values())
    assert copy.figures["the paper's validation rows: malicious"]["rows"] == 8142


def test_saving_overwrites_nothing(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    for target in (tmp_path, tmp_path / "README.md", tmp_path / "README.md/model"):
        with pytest.raises(ModelError, match=r"not an empty folder|cannot be written"):
            save_model(MODELS["baseline"], target)
    assert (tmp_path / "README.md").read_text() == "mine"


@pytest.mark.parametrize("part", ["malicious", "evasive", "reference"])
def test_a_damaged_or_missing_file_is_named(folder, part):
    (path,) = folder.glob(f"{part}-*")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ModelError, match=f"{path.name} is damaged"):
        load_model(folder=folder)
    path.unlink()
    with pytest.raises(ModelError, match=f"{path.name} is missing"):
        load_model(folder=folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format_version=3), "format version 3 is newer"),
        (lambda manifest: manifest.update(format_version="one"), "model.json is damaged"),
        (lambda manifest: manifest.update(system="other"), "unknown system 'other'"),
        (lambda manifest: manifest["columns"].reverse(), "columns are not those"),
        (lambda manifest: manifest.pop("files"), "'files' is missing"),
        (lambda manifest: manifest["thresholds"].update(malicious=50), "threshold must be"),
        (lambda manifest: manifest["thresholds"].update(evasive=math.nan), "threshold must be"),
        (lambda manifest: manifest["files"]["evasive"].update(name="../secret"), "not a plain file name"),
    ],
)
def test_a_wrong_manifest_is_refused_by_name(folder, change, message):
    edit_manifest(folder, change)
    with pytest.raises(ModelError, match=message):
        load_model(folder=folder)


@pytest.mark.parametrize("text", ["", "{", "[]", "null", "[" * 100_000])
def test_a_manifest_that_is_no_manifest_is_refused(folder, text):
    (folder / "model.json").write_text(text)
    with pytest.raises(ModelError, match=r"model\.json is damaged"):
        load_model(folder=folder)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: b"no trees",
        lambda text: MODELS["hardened"].parts["evasive"],
        lambda text: text[: len(text) // 2],
        lambda text: text.replace(b"leaf_value=", b"leaf_vague=", 1),
        lambda text: text.replace(b"split_feature=", b"split_feature=9999", 1),
        lambda text: re.sub(rb"left_child=\S+", b"left_child=0", text, count=1),
        lambda text: re.sub(rb"right_child=\S+", b"right_child=-99", text, count=1),
        lambda text: text.replace(b"num_leaves=", b"num_leaves=x", 1),
    ],
)
def test_wrong_trees_under_a_matching_hash_are_refused(folder, damage):
    packed = gzip.compress(damage(MODELS["multilabel"].parts["evasive"]), 1)
    (folder / "other.gz").write_bytes(packed)
    entry = {"name": "other.gz", "sha256": hashlib.sha256(packed).hexdigest()}
    edit_manifest(folder, lambda manifest: manifest["files"].update(evasive=entry))
    with pytest.raises(ModelError, match="the evasive model cannot be loaded"):
        load_model(folder=folder)


def test_wrong_places_and_names_are_refused(folder, tmp_path):
    for arguments, message in (
        ((None, tmp_path / "absent"), "no such folder"),
        ((None, tmp_path), "has no model.json"),
        (("../hardened", None), "unknown system"),
        (("baseline", folder), "holds the multilabel system"),
    ):
        with pytest.raises(ModelError, match=message):
            load_model(*arguments)
    assert model_stamp(tmp_path) is None


def test_an_edited_threshold_is_another_version(folder):
    stamp = model_stamp(folder)
    edit_manifest(folder, lambda manifest: manifest["thresholds"].update(malicious=0.9))
    model = load_model(folder=folder)
    assert model.thresholds.malicious == 0.9
    assert model.info != MODELS["multilabel"].info
    assert model_stamp(folder) != stamp
