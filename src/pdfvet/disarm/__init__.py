"""Safe copies of PDFs: rewritten without their active content, or rebuilt from pixels."""

from collections.abc import Sequence
from dataclasses import replace

from pdfvet.disarm.result import Disarmed, DisarmError
from pdfvet.errors import PdfvetError
from pdfvet.explanation import Explanation, Original
from pdfvet.outcome import Outcome
from pdfvet.pdf import is_pdf
from pdfvet.scanner import Password, Scanner

__all__ = ["DisarmError", "Disarmed", "choose", "disarm", "disarm_scanned"]


def disarm(
    data: bytes,
    scanner: Scanner,
    name: str = "-",
    new_name: str = "-",
    *,
    flatten: bool = False,
    password: Password = None,
    member: int | None = None,
) -> Disarmed:
    """Scan a PDF, copy it and scan the copy, all in the scanner's workers.

    `flatten` rebuilds the pages from pixels. `member` picks one of several PDFs in a mail or an archive, from 0.
    """
    limit = scanner.settings.limits.file_bytes
    if len(data) > limit:
        raise DisarmError(f"it is larger than the limit of {limit:,} bytes")
    passwords = (password,) if isinstance(password, str) else tuple(password or ())
    outcome = scanner.submit(data, name, explain=True, password=passwords).result()
    return disarm_scanned(choose(outcome, data, member), scanner, new_name, flatten=flatten, passwords=passwords)


def choose(outcome: Outcome, data: bytes, member: int | None = None) -> Explanation:
    """Return the PDF to copy: the member with this index, the input itself, or the only one that it holds."""
    found = outcome.explanations
    if member is not None and not 0 <= member < len(found):
        raise DisarmError(f"it has no member {member}")
    pdfs = {index: each for index, each in enumerate(found) if each.documents and member in (None, index)}
    itself = next((each for each in pdfs.values() if each.report.path == outcome.report.path), None)
    if itself:  # a file that is also an archive has a report for each
        return replace(itself, report=outcome.report)
    if len(pdfs) == 1:
        return next(iter(pdfs.values()))
    if pdfs:
        listed = ", ".join(f"{index} ({each.report.path[-60:]})" for index, each in list(pdfs.items())[:20])
        raise DisarmError(f"it holds {len(pdfs):,} PDFs. Choose a member: {listed}")
    if not outcome.container and is_pdf(data):  # the scan ended early, but a copy may still be made
        return Explanation(outcome.report, documents=(Original(None, data),))
    if member is None and outcome.holds_pdf:
        raise DisarmError(f"no PDF could be read in it. {outcome.report.reason}")
    raise DisarmError("it is not a PDF" if member is None else f"its member {member} is not a PDF that can be read")


def disarm_scanned(
    found: Explanation, scanner: Scanner, new_name: str = "-", *, flatten: bool = False, passwords: Sequence[str] = ()
) -> Disarmed:
    """Do as `disarm`, for what `choose` has returned."""
    if flatten:
        from pdfvet.disarm.flat import flattened as copied
    else:
        from pdfvet.disarm.rewrite import rewritten as copied

    passwords = (found.documents[0].password, *passwords, *scanner.settings.passwords)
    try:
        copy, after = copied(found, scanner, new_name, tuple(filter(None, passwords)))
    except DisarmError:
        raise
    except PdfvetError as error:  # a worker was stopped
        raise DisarmError(str(error)) from error
    return Disarmed(copy.data, copy.removed, copy.signature_lost, found.report, after)
