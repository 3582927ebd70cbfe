"""usage: one_by_one.py pdfvet|pdfid|quicksand LIST

Give a library the files named in LIST, and print a line as each is done.
"""

import contextlib
import io
import signal
import sys
from collections.abc import Callable
from pathlib import Path

PATIENCE = 10  # seconds for one file: QuickSand can take many minutes


def load(tool: str) -> Callable[[str], object]:
    if tool == "pdfvet":
        from pdfvet import Scanner

        return Scanner(jobs=1).scan
    if tool == "pdfid":
        from pdfid.pdfid import PDFiD

        return PDFiD
    from quicksand.quicksand import quicksand

    return lambda path: quicksand(path, timeout=30).process()


if __name__ == "__main__":
    scan = load(sys.argv[1])
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for path in Path(sys.argv[2]).read_text().splitlines():
        with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(Exception, KeyboardInterrupt):
            signal.alarm(PATIENCE)
            scan(path)
        signal.alarm(0)
        print("done", flush=True)
