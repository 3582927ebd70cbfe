"""FormCalc, the other language of XFA forms. Only Get, Post and Put lead out, and only Eval can hide them."""

import re
from collections.abc import Iterator

from pdfvet.pdf.parts import Trigger

_FETCH = re.compile(r"""\b(?:get|post|put)\s*+\(\s*+"([^"]{1,2000}+)""", re.IGNORECASE)
_TEXT_OR_COMMENT = re.compile(r"""("[^"]*+")++|(?:;|//)[^\r\n]*+""")
_CALL = re.compile(r"""(?<![\w.$])(get|post|put|eval)\s*+\(\s*+(""\s*+[,)])?""", re.IGNORECASE)
_SPELLS_A_CALL = re.compile(r"""\b(?:decode|replace|stuff)\s*+\(|"(?:get|post|put)\b|\\u""", re.IGNORECASE)


def addresses(source: str) -> list[str]:
    """Return the addresses that a script writes out in its calls."""
    return _FETCH.findall(source)


def judge(source: str, trigger: Trigger) -> Iterator[tuple[str, str, str]]:
    """Yield the id, message and evidence of each finding."""
    code = _TEXT_OR_COMMENT.sub(lambda found: '""' if found[1] else " ", source)
    for name, is_written_out in dict.fromkeys((call[1].title(), bool(call[2])) for call in _CALL.finditer(code)):
        if name == "Eval":
            if _SPELLS_A_CALL.search(source):
                yield "script.runs-decoded", "A script decodes text and runs it as code.", source
        elif not is_written_out:
            rule = "script.unknown-target" if trigger.automatic else "script.open-target"
            yield rule, f"A script calls {name} with a target that it works out as it runs.", source
        elif name != "Get" and trigger.automatic and not trigger.conditional:
            yield "script.sends-data", f"A script sends data out {trigger.name}.", source
