"""A folder of results, from which a stopped scan goes on.

Each part holds whole inputs, and is written after the list of those inputs. So a list counts only once its part is
there, and a stop at any moment neither loses an input nor doubles one. Readers of tables pass over the names with "_".
"""

import hashlib
import json
import os
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Self

from pdfvet.atomic import replace_file, replacing
from pdfvet.errors import PdfvetError
from pdfvet.render.formats import Format, json_line
from pdfvet.render.summary import Tally
from pdfvet.report import ModelInfo, Report, Verdict
from pdfvet.settings import Settings
from pdfvet.workers.sources import Event, Finished

FORMAT_VERSION = 1
_MANIFEST = "_scan.json"
_PART_REPORTS, _PART_SECONDS = 10_000, 10


class ResultFolder:
    def __init__(self, folder: Path, form: Format, settings: Settings, model: ModelInfo) -> None:
        self._folder, self._form = folder, form
        self._manifest = {
            "format_version": FORMAT_VERSION,
            "format": form.value,
            "model": f"{model.name} {model.version}",
            "settings": _fingerprint(settings),
        }
        self._done: set[bytes] = set()
        self._number = 0
        self._inputs: list[Finished] = []
        self._reports: list[Report] = []
        self._saved_at = time.monotonic()
        self.earlier = Tally()  # what the earlier runs found

    def __enter__(self) -> Self:
        self._folder.mkdir(parents=True, exist_ok=True)
        manifest = self._folder / _MANIFEST
        if not manifest.exists():
            if any(not path.name.endswith(".partial") for path in self._folder.iterdir()):
                raise PdfvetError(f"{self._folder} is neither empty nor the results of an earlier scan")
            replace_file(manifest, json.dumps(self._manifest, indent=2).encode())
        self._held = manifest.open("rb")
        try:
            self._lock()
            self._check(json.load(self._held))
            self._recall()
        except (ValueError, KeyError, TypeError) as error:
            self._held.close()
            raise PdfvetError(f"the record of progress in {self._folder} is damaged: {error!r}") from error
        except BaseException:
            self._held.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            self._save()

    def __contains__(self, path: str) -> bool:
        """Tell whether an earlier run has finished this input."""
        return _key(path) in self._done

    def record(self, event: Event) -> None:
        if isinstance(event, Report):
            self._reports.append(event)
            return
        if event is not None:
            self._inputs.append(event)
        if len(self._reports) >= _PART_REPORTS or time.monotonic() - self._saved_at > _PART_SECONDS:
            self._save()

    def _lock(self) -> None:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise PdfvetError(f"another scan is writing to {self._folder}") from None

    def _check(self, found: dict[str, object]) -> None:
        if found["format_version"] != FORMAT_VERSION:
            version = found["format_version"]
            raise PdfvetError(f"{self._folder} has format version {version}; this pdfvet reads {FORMAT_VERSION}")
        for key, value in self._manifest.items():
            if found[key] != value:
                earlier = "other settings or rules" if key == "settings" else f"the {key} {found[key]}"
                raise PdfvetError(f"{self._folder} was begun with {earlier}. Use the same again, or a new folder")

    def _recall(self) -> None:
        for listing in self._folder.glob("_inputs-*.json"):
            number = int(listing.stem.partition("-")[2])
            if self._part(number).exists():
                self._number = max(self._number, number)
                saved = json.loads(listing.read_bytes())
                self._done.update(map(bytes.fromhex, saved["inputs"]))
                self.earlier.inputs += len(saved["inputs"])
                self.earlier.skipped += saved["skipped"]
                self.earlier.evasive += saved["evasive"]
                self.earlier.verdicts.update({Verdict(name): count for name, count in saved["verdicts"].items()})

    def _part(self, number: int) -> Path:
        return self._folder / f"part-{number:06}.{self._form.value}"

    def _save(self) -> None:
        if not self._inputs:
            return
        # The state moves on first. If the writing is interrupted, these inputs are simply scanned again next time.
        inputs, whole = self._inputs, sum(finished.reports for finished in self._inputs)
        self._inputs, reports, self._reports = [], self._reports[:whole], self._reports[whole:]
        self._number += 1
        tally = Tally()
        events: list[Event] = [*reports, *inputs]
        for event in events:
            tally.add(event)
        counts = {"verdicts": tally.verdicts, "evasive": tally.evasive, "skipped": tally.skipped}
        listing = {**counts, "inputs": [_key(finished.path).hex() for finished in inputs]}
        replace_file(self._folder / f"_inputs-{self._number:06}.json", json.dumps(listing).encode())
        with replacing(self._part(self._number)) as stream:
            if self._form is Format.PARQUET:
                from pdfvet.render.parquet import write_parquet

                write_parquet(reports, stream)
            else:
                stream.writelines(json_line(report).encode() for report in reports)
        self._saved_at = time.monotonic()


def _key(path: str) -> bytes:
    """Name an input so that `in/a.pdf` and `./in/a.pdf` are one, and `a.pdf` in two folders are two."""
    whole = path if "://" in path else os.path.abspath(path)  # noqa: PTH100
    return hashlib.blake2b(whole.encode(errors="surrogatepass"), digest_size=12).digest()


def _fingerprint(settings: Settings) -> str:
    # Passwords are left out: even their hash would give them away.
    values = {**asdict(settings), "passwords": None, "model": None, "rules": None}
    digest = hashlib.sha256(repr(values).encode())
    for rule in settings.rules:
        for path in sorted(rule.rglob("*")) if rule.is_dir() else [rule]:
            digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()[:16]
