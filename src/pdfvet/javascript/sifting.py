"""Cheap tests that tell which scripts need no folding."""

import re
from collections.abc import Iterable

from pdfvet.javascript.known_calls import CODE_ARGUMENTS, RUNNERS, WATCHED

# One call of Acrobat's own formatting functions, with nothing but literals for arguments.
FORM_HELPER = re.compile(r"""\s*+(AF\w++)\((?:[\d\s,.-]|true|false|"[^"\\]*+"|new Array\s*+\(|\))*+;?\s*+""")
_NAMES = frozenset({*WATCHED, *CODE_ARGUMENTS})
# Ways to reach a member without naming it, or to build a large block.
_INDIRECT = frozenset({"constructor", "Reflect", "Object", "Proxy", "__lookupGetter__"})
_BUILDS = frozenset({"while", "for", "function", "repeat", "padEnd", "padStart", "unescape", "Array", "ArrayBuffer"})
_HARMFUL_NAMES = sorted({*WATCHED, "unescape", "fromCharCode"} - {*RUNNERS, "request", "connect", "printd", "printf"})
_CALLS_INDIRECTLY = re.compile(r"\]\s*+\(|\\u|unescape|fromCharCode|constructor|repeat|(?:this|app)\s*+\[")
_WORD = re.compile(r"[A-Za-z_$][\w$]*+", re.ASCII)


def could_spell_a_call(texts: Iterable[str]) -> bool:
    """Tell whether the name of a call that matters is in one of these texts, or could be joined from several."""
    pieces: set[str] = set()
    for text in texts:
        words = _WORD.findall(text)
        if " " not in text or "(" in text:  # a message that speaks of a call is no code
            pieces.update(words)
        pieces.update(words[:1] + words[-1:])
    return any(_is_made_of(name, pieces) for name in _HARMFUL_NAMES)


def _is_made_of(name: str, pieces: set[str]) -> bool:
    ends = {0}
    for end in range(1, len(name) + 1):
        if any(name[start:end] in pieces for start in ends):
            ends.add(end)
    return len(name) in ends


def could_be_harmful(source: str) -> bool:
    """Tell whether code that would not run is worth a look, in a program too large to look at all such code."""
    return bool(_CALLS_INDIRECTLY.search(source)) or not _NAMES.isdisjoint(_WORD.findall(source))


def could_matter(source: str, *, within_script: bool = False) -> bool:
    """Tell whether code could make a call that matters. For that it must name one, or compute a name."""
    if "[" in source or "\\u" in source or (not within_script and "=>" in source):
        return True
    words = set(_WORD.findall(source))
    if not (words.isdisjoint(_NAMES) and words.isdisjoint(_INDIRECT)):
        return True
    return "while" in words or "repeat" in words if within_script else not words.isdisjoint(_BUILDS)
