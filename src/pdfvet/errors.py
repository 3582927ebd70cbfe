"""Errors that a user can act on. The command line prints their message and exits with 2."""

from importlib.util import find_spec


class PdfvetError(Exception):
    """A call that cannot be carried out. The message names the cause."""


class SettingsError(PdfvetError):
    """A settings file, rule file or option is wrong."""


class ModelError(PdfvetError):
    """A model folder is missing, damaged or too new."""


class TableError(PdfvetError):
    """A table cannot be read."""


class MissingExtraError(PdfvetError):
    """An optional part of pdfvet is not installed."""


_EXTRA_MODULES = {
    "parquet": ("pyarrow",),
    "train": ("lightgbm", "sklearn", "pandas", "matplotlib", "pooch"),
    "synth": ("ctgan", "pandera"),
    "serve": ("fastapi", "uvicorn", "httptools", "python_multipart", "prometheus_client"),
    "cluster": ("ray", "fsspec"),
}


def has_extra(extra: str) -> bool:
    """Tell whether an optional part is installed, without importing it."""
    return all(find_spec(module) for module in _EXTRA_MODULES[extra])


def require_extra(extra: str) -> None:
    """Raise `MissingExtraError`, with the command that installs it, unless an optional part is there."""
    if not has_extra(extra):
        raise MissingExtraError(f'this needs the "{extra}" extra. Install it with: {_install_command(extra)}')


def _install_command(extra: str) -> str:
    """Name the place that this copy came from, as its installer recorded it (PEP 610)."""
    import json
    from importlib.metadata import distributions
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    records = (each.read_text("direct_url.json") for each in distributions(name="pdfvet"))
    origin = json.loads(next(records, None) or "{}")
    url = origin.get("url", "")
    if vcs := origin.get("vcs_info"):
        return f'pip install "pdfvet[{extra}] @ {vcs["vcs"]}+{url}@{vcs.get("requested_revision", vcs["commit_id"])}"'
    if "dir_info" in origin:
        option = "-e " if origin["dir_info"].get("editable") else ""
        return f'pip install {option}"{url2pathname(urlsplit(url).path)}[{extra}]"'
    return f'pip install "pdfvet[{extra}] @ {url}"' if url else f'pip install ".[{extra}]" in your pdfvet clone'
