"""Scan variants, ask the readers about those that are clean, and shrink the misses."""

import logging
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pdfvet import Settings, Verdict
from pdfvet.pipeline import Pipeline
from tools.differential.behaviours import shows_marker
from tools.differential.dice import Dice, Quirk
from tools.differential.oracles import ask_all
from tools.differential.variants import Variant


class Seen(NamedTuple):
    """A variant, and the readers that find its marker."""

    dice: Dice
    variant: Variant
    readers: list[str]


class Trial:
    """Keeps count of the verdicts."""

    def __init__(self, pdfjs: Path | None = None) -> None:
        logging.getLogger("pikepdf").setLevel(logging.CRITICAL)
        self.verdicts = Counter[str]()
        self._pipeline, self._pdfjs = Pipeline(Settings()), pdfjs

    def seen(self, variants: Sequence[tuple[Dice, Variant]]) -> list[Seen]:
        """Return the variants whose marker some reader finds."""
        with tempfile.TemporaryDirectory() as folder:
            paths = {Path(folder, f"{index}.pdf"): pair for index, pair in enumerate(variants)}
            for path, (_, variant) in paths.items():
                path.write_bytes(variant.data)
            answers = ask_all({path: variant.kind for path, (_, variant) in paths.items()}, self._pdfjs)
        found = []
        for path, (dice, variant) in paths.items():
            readers = [
                name for name, each in answers[path].items() if any(shows_marker(variant.kind, *one) for one in each)
            ]
            found += [Seen(dice, variant, readers)] if readers else []
        return found

    def misses(self, throws: Sequence[Dice], *, is_counted: bool = True) -> list[Seen]:
        """Return the variants that are clean, or are taken for no PDF, although a reader finds their marker."""
        passed = []
        for dice in throws:
            variant = Variant(dice)
            try:
                report = self._pipeline.scan(variant.data, f"{dice.seed}.pdf")
            except Exception:
                logging.exception("The scan of variant %d crashed.", dice.seed)
                self.verdicts["crash"] += is_counted
                continue
            verdict = (
                "no PDF" if [found.id for found in report.findings] == ["unread.not-pdf"] else report.verdict.value
            )
            self.verdicts[verdict] += is_counted
            if verdict in (Verdict.CLEAN, "no PDF"):  # in a mail, a file that is no PDF is skipped
                passed.append((dice, variant))
        return self.seen(passed)

    def shrunk(self, misses: Sequence[Seen]) -> list[Seen]:
        """Switch off each quirk that a miss doesn't need. All misses take a step together, to share the readers."""
        smallest, tried = {miss.dice.seed: miss for miss in misses}, set[tuple[int, str | Quirk]]()
        while True:
            throws = []
            for seed, miss in smallest.items():
                # First whole kinds of quirk, then single places.
                steps: list[str | Quirk] = [*dict.fromkeys(kind for kind, _ in miss.dice.used), *miss.dice.used]
                if step := next((step for step in steps if (seed, step) not in tried), None):
                    tried.add((seed, step))
                    off = {quirk for quirk in miss.dice.used if step in (quirk, quirk[0])}
                    throws.append(Dice(seed, miss.dice.without | off))
            if not throws:
                return list(smallest.values())
            smallest |= {miss.dice.seed: miss for miss in self.misses(throws, is_counted=False)}
