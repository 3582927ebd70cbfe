"""Notes on what honest PDFs have too, so that a policy can reject it."""

from collections.abc import Collection, Iterator

from pdfvet.facts import Facts
from pdfvet.judge.catalog import finding
from pdfvet.report import Finding

_SHOWN_NAME = 80


def check_ordinary(facts: Facts, rejected: Collection[str]) -> Iterator[Finding]:
    """Note attachments. The rest is so common that it is noted only where it is rejected."""
    if files := facts.attachments:
        name = "".join(files[0].names[:1])[:_SHOWN_NAME]
        message = f"The file has {len(files):,} attachments." if len(files) > 1 else "The file has an attachment."
        yield finding("attachment.present", message, files[0].where, name)
    if rejected:
        yield from (found for found in _common(facts) if found.id in rejected)


def _common(facts: Facts) -> Iterator[Finding]:
    if link := next((action for action in facts.actions if action.target), None):
        yield finding("link.present", "The file has a link that leads out of it.", link.where, link.target)
    if facts.has_form_fields:
        yield finding("form.present", "The file has form fields.")
    if form := next((content for content in facts.contents if content.kind == "XFA"), None):
        yield finding("form.xfa", "The file has an XFA form.", form.where)
    if submit := next((action for action in facts.actions if action.kind == "SubmitForm"), None):
        yield finding("form.submit", "A form can send its data away.", submit.where, submit.target)
    if encryption := next((oddity for oddity in facts.oddities if oddity.kind == "encryption"), None):
        yield finding("encryption.present", encryption.detail)
