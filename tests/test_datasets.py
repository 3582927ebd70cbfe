import hashlib
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from table_helpers import both_classes, in_pdfrate_layout, made_up_rows, parse, write

from pdfvet.lab import datasets, prepare
from pdfvet.lab.sources import DATA_SETS, GIT_BLOB, DataSet
from pdfvet.tables import read_table

CONTENT = b"pdfsize,obj,JS\n1,2,3\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A file on a local server that stands in for the real host."""
    file = tmp_path / "site/owner/repository/commit/data/a table.csv"
    file.parent.mkdir(parents=True)
    file.write_bytes(CONTENT)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("PDFVET_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("PDFVET_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("PDFVET_DATA", raising=False)
        yield file
        server.shutdown()


def pinned(pin):
    return DataSet("example", "owner/repository", "commit", {"data/a table.csv": pin}, "")


def test_a_download_is_cached_and_a_damaged_copy_is_replaced(served):
    (path,) = datasets.download(pinned(SHA256))
    path.write_bytes(b"damaged")
    assert datasets.download(pinned(SHA256))[0].read_bytes() == CONTENT
    served.unlink()
    assert datasets.download(pinned(SHA256))[0].read_bytes() == CONTENT


def test_a_pin_may_be_a_git_blob_id(served):
    blob = subprocess.run(["git", "hash-object", "--stdin"], input=CONTENT, capture_output=True).stdout.decode().strip()
    assert datasets.download(pinned(GIT_BLOB + blob))[0].read_bytes() == CONTENT


@pytest.mark.parametrize("pin", ["0" * 64, GIT_BLOB + "0" * 40])
def test_a_changed_file_is_discarded(served, tmp_path, pin):
    with pytest.raises(datasets.DataUnavailableError, match="does not match its pinned hash"):
        datasets.download(pinned(pin))
    assert not list((tmp_path / "cache/example").iterdir())


def test_a_failed_download_says_where_to_put_the_file(served):
    with pytest.raises(datasets.DataUnavailableError, match=r"(?s)404.*DATA/trad2023/Training Data.zip"):
        datasets.files("trad2023")


def test_a_data_folder_is_never_topped_up_by_a_download(served, tmp_path, monkeypatch):
    monkeypatch.setenv("PDFVET_DATA", str(tmp_path))
    with pytest.raises(datasets.DataUnavailableError, match=r"has no cic2022/PDFMalware2022\.csv"):
        datasets.files("cic2022")


def test_the_pins_are_those_of_the_published_files(data_dir):
    for name in DATA_SETS.keys() - {"university", "generated"}:
        assert list(datasets.hashes(name, data_dir).values()) == list(DATA_SETS[name].files.values())


def test_the_papers_split(data_dir):
    split = datasets.paper_split(data_dir)
    assert (len(split.train), len(split.validation), (split.validation.malicious == 0).sum()) == (32_564, 8_142, 3_072)


def test_mimicus_gives_the_papers_non_evasive_table(data_dir):
    merged = prepare.merge([datasets.load("mimicus", data_dir)])
    assert (len(merged), (merged.malicious == 0).sum()) == (20_646, 11_023)


def test_prepare_merges_layouts_labels_and_splits(cli, tmp_path):
    ordinary = both_classes(50)
    write(tmp_path / "plain/a.csv", ordinary)
    write(tmp_path / "plain/b.csv", in_pdfrate_layout(ordinary))
    attacks = write(tmp_path / "attacks.csv", in_pdfrate_layout(made_up_rows(20, True, True)))
    arguments = ("prepare", "--non-evasive", tmp_path / "plain", "--evasive", attacks, "--out", tmp_path / "out")
    assert "Dropped 100 duplicates" in cli(*arguments).stdout
    validation = parse((tmp_path / "out/validation.csv").read_text())
    assert sorted(row["class"] + row["Evasive"] for row in validation) == ["00"] * 10 + ["10"] * 10 + ["11"] * 4
    assert len(read_table(tmp_path / "out/train.csv")) == 96
    again = cli(*arguments)
    assert again.returncode == 2
    assert "exists" in again.stderr


def test_twins_stay_on_one_side(tmp_path):
    rows = [row | {"pdfsize": row["pdfsize"] // 1 + part} for row in both_classes(40) for part in (0, 0.25, 0.5)]
    split = prepare.split_keeping_twins(read_table(write(tmp_path / "t.csv", rows)))
    assert len(split.validation) == 48
    assert not np.isin(prepare.twin_keys(split.validation.rows), prepare.twin_keys(split.train.rows)).any()
