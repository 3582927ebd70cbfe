"""What a scanner and its worker processes say to each other."""

import io
import pickle
from collections.abc import Callable
from operator import attrgetter
from typing import Any, BinaryIO, NamedTuple

from pdfvet.report import AttachedFile, Finding, Indicators, Location, ModelInfo, Report, Scores, Thresholds

# The pipeline stops itself at the time limit. A worker that has not done so this much later is killed.
GRACE_SECONDS = 0.4


class CallJob(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    name: str = ""
    seconds: float | None = None  # in place of the limit for one file


class Ready(NamedTuple):
    model: ModelInfo
    thresholds: Thresholds


class Done(NamedTuple):
    """Ends a job. A `result` that is an exception is raised to the caller."""

    result: Any = None
    kind: str | None = None
    container: bool = False


class Pause(NamedTuple):
    """The batch is taking long, so the worker hands the rest back to be shared out."""


def _by_constructor(record: Any) -> Callable[[Any], tuple[Any, Any]]:
    values = attrgetter(*record.__slots__)
    return lambda instance: (record, values(instance))


class _Pickler(pickle.Pickler):
    # Several times as fast as the way that frozen dataclasses pickle themselves.
    dispatch_table = {  # noqa: RUF012
        record: _by_constructor(record)
        for record in (Report, Finding, Location, Indicators, AttachedFile, Scores, ModelInfo)
    }


_LENGTH = 8


def send(pipe: BinaryIO, message: object) -> None:
    buffer = io.BytesIO()
    _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(message)
    pipe.write(buffer.tell().to_bytes(_LENGTH))
    pipe.write(buffer.getbuffer())
    pipe.flush()


def take_messages(received: bytearray) -> list[Any]:
    """Remove the complete messages from the front of `received`."""
    messages = []
    while len(received) >= (end := _LENGTH + int.from_bytes(received[:_LENGTH])):
        messages.append(pickle.loads(received[_LENGTH:end]))
        del received[:end]
    return messages
