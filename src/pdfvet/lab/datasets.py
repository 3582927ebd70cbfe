"""The public data sets, from a data folder or a verified download, and the paper's split."""

import hashlib
import os
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import numpy as np

from pdfvet.errors import PdfvetError
from pdfvet.features.columns import PAPER_COLUMNS
from pdfvet.lab.sources import DATA_SETS, GIT_BLOB, DataSet
from pdfvet.tables import Table, concatenate, read_table

VALIDATION_SHARE = 0.2
SPLIT_SEED = 2
_HOST = "https://raw.githubusercontent.com"


class DataUnavailableError(PdfvetError):
    """A data set is not in the data folder, or cannot be downloaded."""


@dataclass(frozen=True)
class Split:
    """One table's training and validation rows."""

    train: Table
    validation: Table

    @property
    def whole(self) -> Table:
        """Both parts together."""
        return concatenate([self.train, self.validation])


@dataclass(frozen=True)
class PaperSplit:
    """The paper's two tables, each split on its own. `train` and `validation` put the non-evasive rows first."""

    non_evasive: Split
    evasive: Split

    @property
    def train(self) -> Table:
        """The training rows of both tables."""
        return concatenate([self.non_evasive.train, self.evasive.train])

    @property
    def validation(self) -> Table:
        """The validation rows of both tables."""
        return concatenate([self.non_evasive.validation, self.evasive.validation])


def files(name: str, data: Path | None = None) -> list[Path]:
    """A data set's files: in `data` or PDFVET_DATA if one is given, and only otherwise downloaded."""
    data_set = DATA_SETS[name]
    folder = data or os.environ.get("PDFVET_DATA")
    if not folder:
        return download(data_set)
    paths = [Path(folder, data_set.folder, PurePosixPath(path).name) for path in data_set.files]
    for path in paths:
        if not path.is_file():
            raise DataUnavailableError(f"the data folder {folder} has no {data_set.folder}/{path.name}")
    return paths


def download(data_set: DataSet) -> list[Path]:
    """Fetch what the cache lacks. PDFVET_CACHE moves the cache, and PDFVET_MIRROR stands in for the host."""
    import pooch

    cache = Path(os.environ.get("PDFVET_CACHE") or pooch.os_cache("pdfvet"), data_set.folder)
    host = (os.environ.get("PDFVET_MIRROR") or _HOST).rstrip("/")
    paths = []
    for source, pin in data_set.files.items():
        url = f"{host}/{data_set.repository}/{data_set.commit}/{quote(source)}"
        path = cache / PurePosixPath(source).name
        if not (path.is_file() and _matches(path, pin)):
            print(f"Downloading {url}", file=sys.stderr)
            _fetch(url, path, pin)
        paths.append(path)
    return paths


def _fetch(url: str, path: Path, pin: str) -> None:
    import pooch

    def verified(url: str, output: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=30)(url, output, None)
        # Checked here because pooch knows no git blob ids.
        if not _matches(Path(output), pin):
            raise DataUnavailableError(f"{url} does not match its pinned hash, and was discarded")

    pooch.get_logger().setLevel("WARNING")
    path.unlink(missing_ok=True)
    try:
        pooch.retrieve(url, None, path.name, path.parent, downloader=verified)
    except (OSError, ValueError) as error:
        raise DataUnavailableError(
            f"cannot download {url} ({type(error).__name__}: {error}).\n"
            f"Without a network, put it at DATA/{path.parent.name}/{path.name} and pass --data DATA."
        ) from None


def _matches(path: Path, pin: str) -> bool:
    if not pin.startswith(GIT_BLOB):
        return sha256(path) == pin
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, lambda: hashlib.sha1(b"blob %d\0" % path.stat().st_size))
    return GIT_BLOB + digest.hexdigest() == pin


def sha256(path: Path) -> str:
    """A file's SHA-256, in hex."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def hashes(name: str, data: Path | None = None) -> dict[str, str]:
    """The SHA-256 of each file that `load` reads, by its path within a data folder."""
    return {f"{DATA_SETS[name].folder}/{path.name}": sha256(path) for path in files(name, data)}


def load(name: str, data: Path | None = None, *, required: Collection[str] = PAPER_COLUMNS) -> Table:
    """All rows of a data set, duplicates included."""
    return concatenate(read_table(path, required=required) for path in files(name, data))


def split(table: Table) -> Split:
    """The paper's split: a fifth for validation, stratified by the malicious label."""
    from sklearn.model_selection import train_test_split

    try:
        train, validation = train_test_split(
            np.arange(len(table)), test_size=VALIDATION_SHARE, random_state=SPLIT_SEED, stratify=table.malicious
        )
    except ValueError as error:
        raise PdfvetError(f"too few rows to split: {error}") from None
    return Split(table.take(train), table.take(validation))


def paper_split(data: Path | None = None) -> PaperSplit:
    """The paper's rows, split as the paper splits them."""
    (path,) = files("trad2023", data)
    return PaperSplit(*(split(read_table(path, member=member)) for member in ("non_evasive.csv", "evasive.csv")))
