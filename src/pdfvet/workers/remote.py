"""Files behind fsspec addresses such as s3://. They are listed where the scan starts, and read where it runs."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pdfvet.errors import PdfvetError
from pdfvet.jobs import ScanJob
from pdfvet.settings import Limits
from pdfvet.workers.sources import Unreadable, job_for

_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://")
_STAMP_KEYS = ("size", "ETag", "etag", "generation", "mtime", "last_modified")  # each store has some of them


class RemoteFile(NamedTuple):
    """A file in a store, as its listing shows it."""

    name: str  # its address
    size: int
    named: bool
    stamp: str = ""  # differs once the file has changed

    @classmethod
    def of(cls, name: str, details: dict[str, Any], *, named: bool) -> "RemoteFile":
        return cls(name, details.get("size") or 0, named, " ".join(str(details.get(key, "")) for key in _STAMP_KEYS))


def is_address(path: str) -> bool:
    """Tell an address such as s3://bucket from a local path."""
    return bool(_ADDRESS.match(path))


def check_address(address: str) -> None:
    """Raise `PdfvetError` unless the file system of this address is installed."""
    import fsspec

    try:
        fsspec.get_filesystem_class(address.partition("://")[0])
    except (ImportError, ValueError) as error:
        raise PdfvetError(f"{address}: {error}") from error


def list_files(address: str) -> Iterator[RemoteFile | Unreadable]:
    """Yield one file, or all those under a prefix, in the order in which a local folder is scanned."""
    import fsspec

    try:
        system, root = fsspec.url_to_fs(address)
        if (details := system.info(root))["type"] != "directory":
            yield RemoteFile.of(address, details, named=True)
            return
        files = system.find(root, detail=True)
    except Exception as error:  # every store has errors of its own
        yield _unreadable(address, error)
        return
    prefix = root.rstrip("/") + "/"
    for path in sorted(files, key=lambda path: path.split("/")):
        if not path.endswith("/"):  # some tools mark a folder with an empty object
            name = f"{address.rstrip('/')}/{path.removeprefix(prefix)}"
            yield RemoteFile.of(name, files[path], named=False)


def fetch(file: RemoteFile, limits: Limits) -> ScanJob | Unreadable:
    """Read a file into memory."""
    import fsspec

    if file.size > limits.file_bytes:
        return Unreadable.too_large(file.name, limits, file.size)
    try:
        # Not fsspec.open, which would read "::" or "*" in a file's name as syntax.
        system, _ = fsspec.url_to_fs(file.name.partition("::")[0])
        with system.open(file.name) as stream:
            job = job_for(stream, file.name, limits)
    except Exception as error:
        return _unreadable(file.name, error)
    return job._replace(named=file.named) if isinstance(job, ScanJob) else job


def _unreadable(name: str, error: Exception) -> Unreadable:
    return Unreadable.of(name, OSError(f"{type(error).__name__}: {str(error)[:200]}"))
