"""The command line."""

import gc
import os
import sys
from contextlib import suppress
from enum import IntEnum
from typing import NoReturn

from pdfvet.errors import PdfvetError
from pdfvet.report import Verdict


class Exit(IntEnum):
    OK = 0
    FLAGGED = 1
    TROUBLE = 2
    INTERRUPTED = 130

    @classmethod
    def of(cls, worst: Verdict) -> "Exit":
        return cls.FLAGGED if worst.flagged else cls.OK if worst is Verdict.CLEAN else cls.TROUBLE


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else None
    gc.disable()  # imports make many objects and no garbage
    if command == "scan":
        from pdfvet.workers.process import give_head_start

        give_head_start()
    from pdfvet.cli.app import build_app
    from pdfvet.render.safe import printable

    try:
        try:
            app = build_app(command)
            gc.freeze()  # spares every collection, and the exit, from going through the imported modules
            gc.enable()
            app(prog_name="pdfvet")
        finally:
            if sys.stdout:
                sys.stdout.flush()  # here, where a failure can still set the exit code
    except SystemExit as leaving:
        # Typer and Rich answer a closed pipe with 1, which here means "flagged".
        if isinstance(leaving.__context__, BrokenPipeError):
            _give_up("")
        raise
    except BrokenPipeError:
        _give_up("")
    except (PdfvetError, OSError) as error:
        _give_up("\n".join(map(printable, str(error).splitlines())))


def _give_up(message: str) -> NoReturn:
    with suppress(OSError):
        if message:
            print("pdfvet:", message, file=sys.stderr, flush=True)
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        try:
            stream.flush()
        except OSError:  # it would fail again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(Exit.TROUBLE)
