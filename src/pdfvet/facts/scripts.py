"""What a document's scripts would do."""

import re
from functools import cache

from pdfvet.facts.account import Script
from pdfvet.javascript.trace import RUNNERS, SCRIPT_KEYS, Trace
from pdfvet.pdf import parts
from pdfvet.pdf.reader import Document

_FORM_HELPER = re.compile(r"""\s*+AF\w++\((?:[\d\s,.-]|true|false|"[^"\\]*+"|new Array\s*+\(|\))*+;?\s*+""")


def trace_scripts(document: Document, watched: frozenset[str]) -> list[Script]:
    """Return each distinct script, with its calls of the `watched` names."""
    distinct: dict[str, parts.Script] = {}
    for script in sorted(document.parts.scripts, key=lambda script: not script.trigger.automatic):
        distinct.setdefault(script.source, script)
    sources, traces = [source for source in distinct if not _FORM_HELPER.fullmatch(source)], {}
    if any(map(_worth_folding(watched).search, sources)):
        from pdfvet.javascript.folding import fold_scripts

        traces = dict(zip(sources, fold_scripts(sources, document.stored, watched, document.store.budget), strict=True))
    return [
        Script(source, script.trigger, script.where, traces.get(source) or Trace(), script.formcalc)
        for source, script in distinct.items()
    ]


@cache
def _worth_folding(watched: frozenset[str]) -> re.Pattern[str]:
    """Without one of these, a script can name no call that matters, compute no name, and build no large block."""
    names = "|".join((*RUNNERS, *SCRIPT_KEYS, *sorted(watched)))
    return re.compile(rf"[\[`]|\\[ux]|\b(?:while|for|function|constructor|repeat|Array|{names})\b")
