"""Write a scan's reports in parts, and know on the next run which inputs are finished and unchanged."""

import hashlib
import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, Self

from pdfvet.atomic import replace_file
from pdfvet.errors import PdfvetError
from pdfvet.render.formats import Format
from pdfvet.render.summary import Tally
from pdfvet.report import ModelInfo, Report
from pdfvet.results import format_1
from pdfvet.results.parts import Input, Part, key_of
from pdfvet.settings import Settings
from pdfvet.version import __version__
from pdfvet.workers.sources import Event

FORMAT_VERSION = 2
_MANIFEST = "_scan.json"
_PART_REPORTS, _PART_SECONDS = 10_000, 10
# Even a password's hash would give it away, and the model is recorded by its own version.
_NOT_COMPARED = ("passwords", "model", "confine")


class ResultFolder:
    """`tally` is given the counts of earlier runs. `before_saving` must store all else that is kept of the reports."""

    def __init__(
        self,
        folder: Path,
        form: Format,
        settings: Settings,
        model: ModelInfo,
        tally: Tally,
        before_saving: Callable[[], object] = lambda: None,
    ) -> None:
        self._folder, self._form, self._settings = folder, form, settings
        self._tally, self._before_saving = tally, before_saving
        self._manifest: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "pdfvet": __version__,
            "format": form.value,
            "model": f"{model.name} {model.version}",
            "settings": _fingerprint(settings),
        }
        self._done: dict[str, tuple[str, Part]] = {}
        self._stamps: dict[str, str] = {}  # of the inputs under way, from before they were read
        self._changed: defaultdict[Part, set[str]] = defaultdict(set)
        self._number = 0
        self._inputs: list[Input] = []
        self._reports: list[Report] = []
        self._saved_at = time.monotonic()

    def __enter__(self) -> Self:
        self._folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            self._lock(stack)
            try:
                self._open()
            except (ValueError, KeyError, TypeError) as error:
                raise PdfvetError(f"the record of progress in {self._folder} is damaged: {error!r}") from error
            self._held = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            self._save()

    def needs(self, path: str, stamp: str | None = None) -> bool:
        """Tell whether an input is still to be scanned. A remote file brings its own stamp."""
        key, stamp = key_of(path), _stamp(path) if stamp is None else stamp
        if key in self._done:
            earlier, part = self._done[key]
            if stamp == earlier or format_1.is_unchanged(path, earlier):
                return False
            self._changed[part].add(key)
        self._stamps[key] = stamp
        return True

    def record(self, event: Event) -> None:
        if isinstance(event, Report):
            self._reports.append(event)
            return
        if event is not None:
            self._inputs.append(Input(key := key_of(event.path), self._stamps.pop(key, ""), event.reports))
        if len(self._reports) >= _PART_REPORTS or time.monotonic() - self._saved_at > _PART_SECONDS:
            self._save()

    def _lock(self, stack: ExitStack) -> None:
        if sys.platform != "win32":
            import fcntl

            stack.callback(os.close, handle := os.open(self._folder, os.O_RDONLY))
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise PdfvetError(f"another scan is writing to {self._folder}") from None

    def _open(self) -> None:
        manifest = self._folder / _MANIFEST
        if not manifest.exists() and any(not path.name.endswith(".partial") for path in self._folder.iterdir()):
            raise PdfvetError(f"{self._folder} is neither empty nor the results of an earlier scan")
        found = json.loads(manifest.read_bytes()) if manifest.exists() else None
        if found:
            self._check(found)
        parts = [part for part in Part.find(self._folder, self._form) if part.path.exists()]
        for part in parts if found != self._manifest else ():
            format_1.add_stamps(part)
            if self._form is Format.PARQUET:  # a reader of the folder takes the columns of one part for all
                part.write_rows(part.rows())
        if found != self._manifest:
            replace_file(manifest, json.dumps(self._manifest, indent=2).encode())
        replaced = {part.listing().get("replaces") for part in parts}
        for part in parts:
            if part.number in replaced:
                part.remove()
            else:
                self._done |= {each.key: (each.stamp, part) for each in part.inputs()}
                self._tally.resume(part.tally())
            self._number = part.number

    def _check(self, found: dict[str, Any]) -> None:
        if (version := found["format_version"]) not in (1, FORMAT_VERSION):
            raise PdfvetError(f"{self._folder} has format version {version}; this pdfvet reads up to {FORMAT_VERSION}")
        expected = dict(self._manifest)
        if version == 1 and found["settings"] in format_1.fingerprints(self._settings, _named_files(self._settings)):
            expected["settings"] = found["settings"]
        # A new release brings new versions of the shipped models. Each report names its own.
        is_upgraded = found.get("pdfvet") != __version__ and not self._settings.model
        if is_upgraded and found["model"].split()[0] == expected["model"].split()[0]:
            expected["model"] = found["model"]
        for key in ("format", "model", "settings"):
            if found[key] != expected[key]:
                earlier = "other settings or rules" if key == "settings" else f"the {key} {found[key]}"
                raise PdfvetError(f"{self._folder} was begun with {earlier}. Use the same again, or a new folder")

    def _next_part(self) -> Part:
        self._number += 1
        return Part(self._folder, self._number, self._form)

    def _withdraw_changed(self) -> None:
        """Write each part again without the files that have changed, and then remove the old one."""
        for old in list(self._changed):
            keys, new = self._changed[old], self._next_part()
            inputs, rows = old.without(keys)
            new.write(inputs, rows, replaces=old.number)
            self._tally.resume(old.tally(), sign=-1)
            self._tally.resume(new.tally())
            self._done |= {each.key: (each.stamp, new) for each in inputs}
            for key in self._changed.pop(old):
                del self._done[key]
            old.remove()

    def _save(self) -> None:
        if not self._inputs:
            return
        # Until the part is there, these inputs are simply scanned again next time.
        inputs, whole = self._inputs, sum(each.reports for each in self._inputs)
        self._inputs, reports, self._reports = [], self._reports[:whole], self._reports[whole:]
        self._before_saving()
        self._withdraw_changed()
        self._next_part().write(inputs, [report.to_dict() for report in reports])
        self._saved_at = time.monotonic()


def _stamp(path: str) -> str:
    """The time of the last change cannot be set back, as that of the last write can."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return ""
    return f"{status.st_size:x}-{status.st_mtime_ns:x}-{status.st_ctime_ns:x}"


def _chosen(record: Any) -> Iterator[tuple[str, Any]]:
    """Yield the settings that are not at their default, so that a new setting changes no fingerprint."""
    for field in fields(record):
        if is_dataclass(value := getattr(record, field.name)):
            yield from _chosen(value)
        elif value != field.default and field.name not in _NOT_COMPARED:
            yield field.name, value


def _is_paths(value: Any) -> bool:
    return isinstance(value, tuple) and all(isinstance(item, Path) for item in value)


def _named_files(settings: Settings) -> bytes:
    """Return the contents of the rules and lists that the settings name."""
    named = (path for _, value in _chosen(settings) if _is_paths(value) for path in value)
    files = (file for path in named for file in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    return b"".join(file.read_bytes() for file in files if file.is_file())


def _fingerprint(settings: Settings) -> str:
    values = sorted((name, value) for name, value in _chosen(settings) if not _is_paths(value))
    return hashlib.sha256(repr(values).encode() + _named_files(settings)).hexdigest()[:16]
