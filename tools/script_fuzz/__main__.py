"""Run the differential tester for scripts: python -m tools.script_fuzz --first 0 --count 20000"""

import argparse
import sys

from tools.script_fuzz.tester import Tester


def main() -> int:
    """Print each silent miss, shrunk, and then the count of each verdict."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=2000, help="how many variants to try")
    options = parser.parse_args()
    with Tester() as tester:
        for seed, variant in tester.misses(range(options.first, options.first + options.count)):
            print(f"seed {seed}:", *(script[-1000:] for script in variant.scripts), sep="  ¶ ", flush=True)
    print(dict(tester.counts))
    return 1 if tester.counts["clean"] else 0


if __name__ == "__main__":
    sys.exit(main())
