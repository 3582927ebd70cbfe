"""What a scanner and its worker processes say to each other."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pdfvet.report import ModelInfo, Thresholds
from pdfvet.settings import Settings
from pdfvet.workers.confinement import Confinement

# The pipeline stops itself at the time limit. A worker that has not done so this much later is killed.
GRACE_SECONDS = 0.4
BATCH_SECONDS = 0.25  # after which a worker starts no further job of a batch


class Start(NamedTuple):
    """The first thing that a worker is told."""

    settings: Settings
    modules: frozenset[str]  # the user's, to import while it still can
    verbose: bool
    channel: int | None = None  # its end of the socket that brings descriptors
    snapshot: bytes = b""  # from the `Ready` of the first worker with these settings


class CallJob(NamedTuple):
    """A function for a worker to run: see `Scanner.call`."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    name: str = ""
    seconds: float | None = None  # in place of the limit for one file


class Ready(NamedTuple):
    """The worker has loaded everything, and takes jobs."""

    model: ModelInfo
    thresholds: Thresholds
    snapshot: bytes = b""  # see `pdfvet.workers.snapshot`


class Done(NamedTuple):
    """Ends a job. A `result` that is an exception is raised to the caller."""

    result: Any = None
    kind: str | None = None
    container: bool = False


class Pause(NamedTuple):
    """The batch is taking long, so the worker hands the rest back to be shared out."""


class Confined(NamedTuple):
    """Comes just before `Ready`, and so before any file could have changed what the worker says."""

    granted: Confinement
    code: tuple[str, ...]  # where its Python code lies


class Logged(NamedTuple):
    """A line for `--verbose`."""

    text: str


class Uncached(NamedTuple):
    """The worker has compiled this source file, and could not keep the result."""

    path: str
