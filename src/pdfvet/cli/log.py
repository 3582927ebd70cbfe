"""The `pdfvet` logger's records, on standard error."""

import logging

from pdfvet.render.safe import printable


class _OneSafeLine(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"pdfvet: {printable(record.message)}"  # a record may quote a file


def show_log(*, verbose: bool = False) -> None:
    """Show warnings and news and, with `verbose`, each step. A second call never shows less."""
    handler = logging.StreamHandler()
    handler.setFormatter(_OneSafeLine())
    logging.basicConfig(handlers=[handler])
    logger = logging.getLogger("pdfvet")
    logger.setLevel(logging.DEBUG if verbose else min(logging.INFO, logger.getEffectiveLevel()))
