"""One part of a result folder: the reports of some inputs, and the list of those inputs.

A part is written after its list, and a list counts only once its part is there. So a stop at any moment neither loses
an input nor doubles one. Readers of tables pass over the names that begin with "_".
"""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from pdfvet.atomic import replace_file, replacing
from pdfvet.render.formats import Format, encode_json
from pdfvet.render.summary import Tally
from pdfvet.report import Verdict

Row = dict[str, Any]  # a report in its JSON form


class Input(NamedTuple):
    """A finished input, and how many of a part's rows are its reports."""

    key: str
    stamp: str  # differs once the file has changed
    reports: int


def key_of(path: str) -> str:
    """Name an input so that `in/a.pdf` and `./in/a.pdf` are one, and `a.pdf` in two folders are two."""
    whole = path if "://" in path else os.path.abspath(path)  # noqa: PTH100
    return hashlib.blake2b(whole.encode(errors="surrogatepass"), digest_size=12).hexdigest()


@dataclass(frozen=True)
class Part:
    """One file of reports, and the listing of the inputs that it covers."""

    folder: Path
    number: int
    form: Format

    @classmethod
    def find(cls, folder: Path, form: Format) -> Iterator[Self]:
        """Yield the parts that were begun, in order."""
        numbers = (int(listing.stem.partition("-")[2]) for listing in folder.glob("_inputs-*.json"))
        return (cls(folder, number, form) for number in sorted(numbers))

    @property
    def path(self) -> Path:
        """The file of reports."""
        return self.folder / f"part-{self.number:06}.{self.form.value}"

    @property
    def listing_path(self) -> Path:
        """The file that lists the inputs."""
        return self.folder / f"_inputs-{self.number:06}.json"

    def listing(self) -> dict[str, Any]:
        """Read the listing."""
        return dict(json.loads(self.listing_path.read_bytes()))

    def inputs(self) -> list[Input]:
        """Return the inputs, in the order of their rows."""
        listing = self.listing()
        return list(map(Input._make, zip(listing["inputs"], listing["stamps"], listing["reports"], strict=True)))

    def tally(self) -> Tally:
        """Return the counts, without reading the reports."""
        listing = self.listing()
        verdicts = Counter({Verdict(name): count for name, count in listing["verdicts"].items()})
        return Tally(verdicts, listing["evasive"], len(listing["inputs"]), listing["skipped"])

    def rows(self) -> list[Row]:
        """Read the reports."""
        if self.form is Format.PARQUET:
            from pdfvet.render.parquet import read_parquet

            return read_parquet(self.path)
        return list(map(json.loads, self.path.read_bytes().splitlines()))

    def without(self, keys: Collection[str]) -> tuple[list[Input], list[Row]]:
        """Return the inputs and rows that are left once these inputs are taken out."""
        rows = iter(self.rows())
        groups = [(each, list(islice(rows, each.reports))) for each in self.inputs()]
        kept = [group for group in groups if group[0].key not in keys]
        return [each for each, _ in kept], [*(row for _, group in kept for row in group), *rows]

    def write(self, inputs: list[Input], rows: list[Row], replaces: int | None = None) -> None:
        """Write the listing and then the reports. `replaces` is the number of a part that this one supersedes."""
        listing = {
            "verdicts": Counter(row["verdict"] for row in rows),
            "evasive": sum(bool(row["evasive"]) for row in rows),
            "skipped": sum(not each.reports for each in inputs),
            "replaces": replaces,
            "inputs": [each.key for each in inputs],
            "stamps": [each.stamp for each in inputs],
            "reports": [each.reports for each in inputs],
        }
        replace_file(self.listing_path, json.dumps(listing).encode())
        self.write_rows(rows)

    def write_rows(self, rows: list[Row]) -> None:
        """Write the reports in one step."""
        with replacing(self.path) as stream:
            if self.form is Format.PARQUET:
                from pdfvet.render.parquet import write_parquet

                write_parquet(rows, stream)
            else:
                stream.writelines(f"{encode_json(row)}\n".encode() for row in rows)

    def remove(self) -> None:
        """Delete both files."""
        self.path.unlink(missing_ok=True)
        self.listing_path.unlink(missing_ok=True)
