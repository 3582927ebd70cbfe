"""What a document's scripts would do."""

from pdfvet.facts.account import Script
from pdfvet.javascript.behaviour import Behaviour
from pdfvet.pdf import parts
from pdfvet.pdf.reader import Document


def trace_scripts(document: Document) -> list[Script]:
    """Return each distinct script, under the trigger that asks least of the user."""
    from pdfvet.javascript.sifting import FORM_HELPER, could_matter

    distinct: dict[str, parts.Script] = {}
    for script in sorted(document.parts.scripts, key=lambda it: (not it.trigger.automatic, it.trigger.conditional)):
        distinct.setdefault(script.source, script)
    found: dict[str, Behaviour] = {}
    if any(not FORM_HELPER.fullmatch(source) and could_matter(source) for source in distinct):
        from pdfvet.javascript.folding import fold_scripts

        found = fold_scripts(list(distinct), document.stored, document.store.budget)
    return [
        Script(source, script.trigger, script.where, found.get(source) or Behaviour(), script.formcalc)
        for source, script in distinct.items()
    ]
