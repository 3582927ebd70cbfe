"""Usage: python -m tools.differential [--first SEED] [--count N] [--pdfjs FOLDER] [--keep FOLDER]

A variant is a silent miss if a reader finds its marker and pdfvet says `clean`. Each miss is shrunk to the quirks
that it needs, and kept. The readers are PDFium, qpdf, Poppler, MuPDF and, given npm's pdfjs-dist, pdf.js.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tools.differential.dice import Dice
from tools.differential.trial import Trial

_BATCH = 2000


def main() -> int:
    """Run the variants, and return 1 if any is a silent miss or crashes the scan."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--pdfjs", type=Path)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    trial, kinds, last = Trial(options.pdfjs), Counter[str](), options.first + options.count
    for first in range(options.first, last, _BATCH):
        misses = trial.misses([Dice(seed) for seed in range(first, min(first + _BATCH, last))])
        for miss in trial.shrunk(misses):
            options.keep = options.keep or Path(tempfile.mkdtemp(prefix="pdfvet-differential-"))
            options.keep.mkdir(parents=True, exist_ok=True)
            (path := options.keep / f"{miss.dice.seed}.pdf").write_bytes(miss.variant.data)
            kinds[", ".join(sorted({kind for kind, _ in miss.dice.used}))] += 1
            quirks = "; ".join(f"{kind} {option!r:.40}" for (kind, _), option in miss.dice.used.items())
            print(path, miss.variant.kind, "+".join(miss.readers), quirks, sep="\t")
        print(f"{trial.verdicts.total():,} variants: {dict(trial.verdicts)}, {kinds.total()} silent misses", flush=True)
    return int(bool(kinds or trial.verdicts["crash"]))


sys.exit(main())
