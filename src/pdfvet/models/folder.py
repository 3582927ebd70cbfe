"""The model folder: a JSON manifest, the gzipped text files that it names and hashes, and a card.

Data files are named after their content and the manifest is replaced last, in one step. So a reader finds the old
model or the new one, never a mixture.
"""

import gzip
import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

from isal import igzip, igzip_lib

from pdfvet.atomic import replace_file
from pdfvet.errors import ModelError
from pdfvet.models.model import DEFAULT_SYSTEM, EVASIVE, Model, design_of
from pdfvet.report import Thresholds

# Version 2 added further columns, lessons, and more inputs for `hardened`. A model with none is written as version 1.
FORMAT_VERSION = 2
_MOST_INPUTS_IN_VERSION_1 = 41
MANIFEST, CARD = "model.json", "README.md"
SHIPPED = Path(__file__).parent / "shipped"
_REFERENCE, _OWN_ROWS, _LESSONS = "reference", "own-rows", "lure-lessons"
_SUFFIXES = {_REFERENCE: "json", _OWN_ROWS: "npz", _LESSONS: "npz"}
_MAX_FILE_BYTES = 256 << 20


def load_model(system: str | None = None, folder: Path | None = None) -> Model:
    """Load a model folder, or else a shipped system, or else the default one."""
    if system is not None:
        design_of(system)
    folder = SHIPPED / (system or DEFAULT_SYSTEM) if folder is None else Path(folder)
    model = load_manifest(folder, MANIFEST)
    if system not in (None, model.system):
        raise ModelError(f"{folder} holds the {model.system} system, not {system}. Give a system or a folder, not both")
    return model


def model_stamp(folder: Path) -> bytes | None:
    """Return a value that changes when the folder's model does, or None while it has none. It is cheap to poll."""
    try:
        return hashlib.sha256((folder / MANIFEST).read_bytes()).digest()
    except OSError:
        return None


def load_manifest(folder: Path, name: str) -> Model:
    """Load the model that one manifest of a folder describes."""
    if not (folder / name).is_file():
        problem = f"it has no {name}" if folder.is_dir() else "there is no such folder"
        raise ModelError(f"{folder} is not a model folder: {problem}")
    try:
        return _load(folder, json.loads((folder / name).read_bytes()))
    except ModelError as error:
        raise ModelError(f"the model in {folder} is refused: {error}") from error
    except OSError as error:
        raise ModelError(f"the model in {folder} is refused: {error.filename}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise ModelError(f"the model in {folder} is refused: {name} is damaged ({problem})") from error


def _load(folder: Path, manifest: dict[str, Any]) -> Model:
    version = manifest["format_version"]
    if version > FORMAT_VERSION:
        raise ModelError(f"its format version {version} is newer than this pdfvet's ({FORMAT_VERSION}). Upgrade pdfvet")
    design = design_of(manifest["system"])
    further = manifest.get("further_columns", [])
    derived = len(manifest["columns"]) - len(further)
    if manifest["columns"] != design.inputs.names[:derived] + further or not all(
        isinstance(name, str) for name in further
    ):
        raise ValueError(f"its columns are not those of the {manifest['system']} system")
    names = ["malicious", "evasive"] if EVASIVE in design.parts else ["malicious"]
    for name in names:
        value = manifest["thresholds"][name]
        if type(value) not in (int, float) or not 0 < value <= 1:
            raise ValueError(f"the {name} threshold must be above 0 and at most 1, not {value!r}")
    parts = {part: _read(folder, manifest["files"][part]) for part in design.parts}
    return Model(
        manifest["system"],
        parts,
        Thresholds(*(manifest["thresholds"][name] for name in names)),
        dict(manifest["training"]),
        dict(manifest["figures"]),
        own_rows=_read(folder, manifest["files"][_OWN_ROWS]) if _OWN_ROWS in manifest["files"] else b"",
        further=tuple(further),
        derived=derived,
        lessons=_read(folder, manifest["files"][_LESSONS]) if _LESSONS in manifest["files"] else b"",
        **json.loads(_read(folder, manifest["files"][_REFERENCE])),
    )


def _read(folder: Path, entry: dict[str, str]) -> bytes:
    name = entry["name"]
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"{name!r} is not a plain file name")
    if not (folder / name).is_file():
        raise ModelError(f"{name} is missing")
    with (folder / name).open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != entry["sha256"]:
            raise ModelError(f"{name} is damaged (its SHA-256 is not the one in {MANIFEST})")
        file.seek(0)
        try:
            text = igzip.GzipFile(fileobj=file).read(_MAX_FILE_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, igzip_lib.IsalError) as error:  # type: ignore[misc]  # a wrong stub
            raise ModelError(f"{name} is damaged ({error})") from error
    if len(text) > _MAX_FILE_BYTES:
        raise ModelError(f"{name} unpacks to more than {_MAX_FILE_BYTES >> 20} MiB")
    return text


def check_vacant(folder: Path) -> None:
    """Refuse, before any slow work, a place where writing a model would fail or overwrite something."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ModelError(f"{folder} exists and is not an empty folder. Choose a new one")
    parent = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise ModelError(f"{folder} cannot be written: {parent} is not a folder that you may write to")


def save_model(model: Model, folder: Path) -> None:
    """Write a model to a new or empty folder."""
    check_vacant(folder)
    install_model(model, folder)


def install_model(model: Model, folder: Path, previous: str | None = None) -> None:
    """Make `model` the one that `folder` holds. The files of an earlier one stay, for those who are reading them."""
    folder.mkdir(parents=True, exist_ok=True)
    summary = json.dumps({"reference": model.reference, "card": model.card}).encode()
    files = {}
    for part, text in {**model.parts, _REFERENCE: summary, _OWN_ROWS: model.own_rows, _LESSONS: model.lessons}.items():
        if not text:
            continue
        packed = gzip.compress(text, mtime=0)
        digest = hashlib.sha256(packed).hexdigest()
        name = f"{part}-{digest[:8]}.{_SUFFIXES.get(part, 'txt')}.gz"
        files[part] = {"name": name, "sha256": digest}
        replace_file(folder / name, packed)
    is_newer = model.further or model.lessons or len(model.inputs.names) > _MOST_INPUTS_IN_VERSION_1
    manifest = {
        "format_version": FORMAT_VERSION if is_newer else 1,
        "system": model.system,
        "columns": model.inputs.names,
        **({"further_columns": model.further} if model.further else {}),
        "required_columns": model.required_columns,
        "thresholds": model.thresholds._asdict(),
        "files": files,
        "training": model.training,
        "figures": model.figures,
        "previous": previous,  # the manifest to roll back to
    }
    replace_file(folder / MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")
    replace_file(folder / CARD, model.card.encode())
