"""Put a model into the folder that scans and servers use, and take it back. Each is one atomic step."""

import hashlib
import json
import re
from pathlib import Path

from pdfvet.atomic import replace_file
from pdfvet.errors import ModelError
from pdfvet.models.folder import CARD, MANIFEST, SHIPPED, install_model, load_manifest, load_model
from pdfvet.models.model import Model

# What a first promotion leaves if it is interrupted.
_OWN_FILE = re.compile(r"[a-z-]+-[0-9a-f]{8}\.(txt|json|npz)\.gz|\..+\.partial")


def promote(candidate: Model, live: Path, *, force: bool = False) -> bool:
    """Make `candidate` the model in `live`, and return False if it already was.

    A new folder starts from the default model, which scans used until now, so the first promotion can be undone too.
    """
    gate = candidate.training.get("gate", {})
    if gate.get("failures") and not force:
        raise ModelError("\n".join(["the candidate failed its comparison (--force overrides):", *gate["failures"]]))
    if live.resolve().is_relative_to(SHIPPED.resolve()):
        raise ModelError(f"{live} is part of the pdfvet package. Promote to a folder of your own")
    if new := not (live / MANIFEST).is_file():
        if live.exists() and not (live.is_dir() and all(_OWN_FILE.fullmatch(path.name) for path in live.iterdir())):
            raise ModelError(f"{live} exists and is neither a model folder nor empty")
        install_model(load_model(), live)
    if _holds(live, candidate):
        return new
    manifest = (live / MANIFEST).read_bytes()
    previous = f"previous-{hashlib.sha256(manifest).hexdigest()[:8]}.json"
    replace_file(live / previous, manifest)
    install_model(candidate, live, previous)
    return True


def _holds(live: Path, candidate: Model) -> bool:
    _previous(live)  # refuses a model.json that is some other program's
    try:
        return load_model(folder=live).info == candidate.info
    except ModelError:
        return False  # a promotion is the way to mend a damaged folder


def roll_back(live: Path) -> Model:
    """Return to the model that `live` held before its last promotion."""
    if not (previous := _previous(live)):
        raise ModelError(f"{live} holds no earlier model to return to")
    model = load_manifest(live, previous)
    replace_file(live / MANIFEST, (live / previous).read_bytes())
    replace_file(live / CARD, model.card.encode())
    return model


def _previous(live: Path) -> str:
    try:
        manifest = json.loads((live / MANIFEST).read_bytes())
        if "format_version" in manifest:
            return Path(manifest.get("previous") or "").name
    except (OSError, ValueError, TypeError, AttributeError):
        pass
    raise ModelError(f"{live} is not a model folder: its {MANIFEST} is missing or damaged")
