"""Compare what node sees a variant do with pdfvet's verdict, and shrink the variants on which they differ."""

import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from pdfvet import Settings
from pdfvet.lab.inert.raw import raw_pdf, stream
from pdfvet.pipeline import Pipeline
from tools.script_fuzz.grammar import Variant, at_random, from_choices


class Tester:
    """Keeps one node process for all its variants. Use it in a `with` statement."""

    def __init__(self) -> None:
        command = ["node", str(Path(__file__).with_name("reader.js"))]
        self._node = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        self._pipeline = Pipeline(Settings(ignore=("model",)))  # a catch must come from a rule
        self.counts = Counter[str]()

    def __enter__(self) -> "Tester":
        return self

    def __exit__(self, *_: object) -> None:
        self._node.communicate()

    def misses(self, seeds: Iterable[int]) -> Iterator[tuple[int, Variant]]:
        """Yield each seed whose variant does harm and is called clean, with that variant shrunk."""
        for seed in seeds:
            variant = at_random(seed)
            verdict = self._verdict(variant) if self._does_harm(variant) else "harmless in node"
            self.counts[verdict] += 1
            if verdict == "clean":
                yield seed, self._shrink(variant)

    def _does_harm(self, variant: Variant) -> bool:
        assert self._node.stdin and self._node.stdout
        print(json.dumps(variant.scripts), file=self._node.stdin, flush=True)
        return any(re.search(variant.marker.seen, call) for call in json.loads(self._node.stdout.readline()))

    def _verdict(self, variant: Variant) -> str:
        return str(self._pipeline.scan(as_pdf(variant.scripts), "variant.pdf").verdict)

    def _shrink(self, variant: Variant) -> Variant:
        for index in range(200):
            while index < len(choices := variant.choices):
                edits = ([*choices[:index], *new, *choices[index + old :]] for old in range(1, 6) for new in ([0], []))
                smaller = (other for other in map(from_choices, edits) if _size(other) < _size(variant))
                found = next((it for it in smaller if self._does_harm(it) and self._verdict(it) == "clean"), None)
                if found is None:
                    break
                variant = found
        return variant


def _size(variant: Variant) -> int:
    return sum(map(len, variant.scripts))


def as_pdf(scripts: list[str]) -> bytes:
    """Return a PDF that runs the first script on opening, and the second when its page is shown."""
    objects = []
    for index, source in enumerate(scripts):
        objects += [b"<< /S /JavaScript /JS %d 0 R >>" % (5 + 2 * index), stream(f"\ufeff{source}".encode("utf-16-be"))]
    return raw_pdf(*objects, catalog=b"/OpenAction 4 0 R", page=b"/AA << /O 6 0 R >>" if scripts[1:] else b"")
