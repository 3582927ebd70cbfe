"""Choose what to explain of an input, and add the pictures of its pages."""

from dataclasses import replace

from pdfvet.errors import PdfvetError
from pdfvet.explanation import Explanation, Original
from pdfvet.outcome import Outcome
from pdfvet.pages.seen import Box, Code, Page, PageLink, Pages, Phone
from pdfvet.report import Pitch, Report, Verdict
from pdfvet.scanner import Scanner

_PICTURES_OF_A_DOCUMENT, _PICTURES_OF_AN_INPUT = 8, 60


def worst_first(report: Report) -> int:
    """The key that sorts reports."""
    return -list(Verdict).index(report.verdict)


def choose(outcome: Outcome, member: str | None = None) -> list[Explanation]:
    """Return every flagged member's explanation, the worst first, or else that of the worst member.

    `member` is a path as `scan` prints it, and narrows the choice to what is in that file.
    """
    found = list(outcome.explanations)
    if member is not None:
        found = [each for each in found if f"{each.report.path}!".startswith(f"{member}!")]
        if not found:
            raise PdfvetError(f"{member}: there is no such PDF in the file. Give a path as `pdfvet scan` prints it")
    found.sort(key=lambda each: worst_first(each.report))
    flagged = [each for each in found if each.report.verdict.flagged]
    return flagged or found[:1] or ([] if outcome.container else [Explanation(outcome.report)])


def from_report(report: Report) -> Explanation:
    """Explain as far as a stored report allows: with the pages' words and targets, but no picture and no script."""
    found, nowhere = report.indicators, Box(0, 0, 0, 0)
    pitches = {pitch.page: pitch for pitch in reversed(report.pitches)}

    def page(number: int) -> Page:
        pitch = pitches.get(number, Pitch(number, "", ()))
        return Page(
            number,
            pitch.text,
            links=tuple(PageLink(each.target, each.label, nowhere) for each in found.links if each.page == number),
            codes=tuple(Code(each.format, each.text, nowhere) for each in found.codes if each.page == number),
            addresses=tuple(dict.fromkeys(offer.written for offer in pitch.offers if offer.kind == "address")),
            phones=tuple(Phone(offer.label, offer.target) for offer in pitch.offers if offer.kind == "phone"),
        )

    numbers = sorted({*pitches, *(each.page for each in found.links), *(each.page for each in found.codes)})
    pages = Pages(max(numbers, default=0), tuple(map(page, numbers)), report.scope or "")
    harmful = frozenset(each.evidence for each in report.findings if each.severity.harmful)
    return Explanation(report, harmful_targets=harmful, documents=(Original(None, b"", pages=pages),))


def illustrate(scanner: Scanner, explanations: list[Explanation]) -> list[Explanation]:
    """Draw the pages in the scanner's workers. That is a job of its own, so a failure costs only the pictures."""
    from pdfvet.render.explain_pictures import draw, quotes_in

    count = sum(bool(one.pages) for each in explanations for one in each.documents)
    share, left = min(max(_PICTURES_OF_AN_INPUT // (count or 1), 1), _PICTURES_OF_A_DOCUMENT), _PICTURES_OF_AN_INPUT

    def drawn(document: Original, explanation: Explanation) -> Original:
        nonlocal left
        if not (document.pages and document.pages.count):
            return document
        if left <= 0 or not document.data:
            return replace(document, problem="The input is large. Explain this file by its own path to see its pages.")
        left -= min(share, document.pages.count)
        try:
            pictures = scanner.call(draw, document, quotes_in(explanation.report), explanation.harmful_targets, share)
        except PdfvetError as error:
            return replace(document, problem=f"The pages could not be drawn. {error}")
        return replace(document, pictures=pictures)

    return [replace(each, documents=tuple(drawn(one, each) for one in each.documents)) for each in explanations]
