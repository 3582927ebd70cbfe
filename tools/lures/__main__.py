"""Rebuild the lure model, or measure it."""

import argparse
from pathlib import Path


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser("python -m tools.lures", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    build = commands.add_parser("build", help="fit the model, and write it and its figures into the package")
    build.add_argument(
        "benign", type=Path, nargs="+", help="folders of harmless PDFs, with a subfolder for each source"
    )
    build.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "pdfvet" / "lures")
    batch = commands.add_parser("batch", help="print a batch of the corpus as PDFs in Chromium, and scan them")
    batch.add_argument("name", nargs="?", default="final")
    real = commands.add_parser("real", help="scan harmless PDFs that the model was not fitted to")
    real.add_argument("benign", type=Path, nargs="+", help="folders")
    options = parser.parse_args()
    if options.command == "build":
        from tools.lures import build as building

        print(building.build(options.benign, options.cache))
    else:
        from tools.lures import score

        print(
            score.score_batch(options.name)
            if options.command == "batch"
            else "\n".join(score.score_real(options.benign))
        )


if __name__ == "__main__":
    main()
