"""Judge what a document's scripts would do."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pdfvet.facts import Action, Facts, Script
from pdfvet.javascript.behaviour import HOLE, Behaviour, Call, Circumstances, Possibility
from pdfvet.javascript.known_calls import MAIL, WATCHED
from pdfvet.judge import formcalc
from pdfvet.judge.catalog import finding
from pdfvet.judge.script_calls import is_unasked, judge_call, targets_of
from pdfvet.judge.script_leaks import check_leaks
from pdfvet.pdf.parts import ON_CLICK, Trigger
from pdfvet.report import Finding
from pdfvet.urls import find_urls

# pdf.js makes a link of a button's script that begins so, even one that could not run.
_TAKEN_FOR_A_LINK = re.compile(
    r"""\s*+(?:app\.launchURL|window\.open|xfa\.host\.gotoURL)\(['"]([^'"]++)['"](?:,\s*+\w++)?\)""", re.IGNORECASE
)
_WRITTEN_CALL = re.compile(r"\b(\w{1,40}+)\s*+\(")
_BARE_QUERY = re.compile(r"\?\w*+=?$")
_SYMBOLS_ONLY = re.compile(r"[\[\]()!+{}$_~]{300}")
_RAW_BYTES = re.compile(r"(?:%u[0-9a-fA-F]{4}){24}")
_CONTROL_CHARACTERS = [chr(code) for code in (*range(1, 9), *range(14, 27))]
_SHORT_SCRIPT = 144
_SPRAY_BLOCK = 1 << 11
_LARGE_BLOCK = 1 << 16


def check_scripts(facts: Facts, *, has_harmful_attachment: bool) -> Iterator[Finding]:
    """Yield the findings on a document's scripts."""
    if not facts.scripts:
        return
    count, first = facts.script_count, facts.scripts[0]
    message = f"The file has {count:,} scripts." if count > 1 else f"A script runs {first.trigger.name}."
    yield finding("script.present", message, first.where)
    for script in facts.scripts:
        yield from _judge(script, has_harmful_attachment)
    yield from check_leaks(facts.scripts)


def judge_script_link(source: str, trigger: Trigger) -> tuple[str, str]:
    """Return the id and the message of the finding for a `javascript:` address."""
    from pdfvet.javascript.links import link_deed

    if deed := link_deed(source):
        return "link.script-uri", f"A javascript: address opens {trigger.name}, and its script {deed}."
    if trigger.automatic:  # no printed page has that
        return "link.script-uri", f"A javascript: address opens {trigger.name}."
    return "link.page-script", "A link holds a harmless script, as those of a printed web page do."


def mentioned_urls(facts: Facts) -> list[str]:
    """Return the addresses that are written in the scripts, or in what they unpack."""
    sources = (source for script in facts.scripts for source in (script.source, *script.unpacked))
    return list(dict.fromkeys(url for source in sources for url in find_urls(source)))


def script_actions(script: Script) -> Iterator[Action]:
    """Yield the ways in which a script leads out of the document."""
    for call in script.behaviour.calls:
        trigger = replace(script.trigger, conditional=True) if call.when.conditional else script.trigger
        for target in _addresses(call):
            yield Action("Script", target, trigger if is_unasked(call, trigger) else ON_CLICK, script.where)
        for recipient in call.argument(1, "cTo") if call.name.value in MAIL else ():
            if recipient.is_known and "@" in str(recipient.value):
                yield Action("Script", f"mailto:{recipient.value}", ON_CLICK, script.where)
    if link := _TAKEN_FOR_A_LINK.match(script.source):
        yield Action("Script", link[1], ON_CLICK, script.where)
    if script.formcalc:
        yield from (Action("Script", url, script.trigger, script.where) for url in formcalc.addresses(script.source))


def _addresses(call: Call) -> Iterator[str]:
    """Yield what is known of each address that a call may open: its start, and all of it if the holes are empty."""
    texts = [target.value for target in targets_of(call) if isinstance(target.value, str)]
    for text in texts:
        start, stem = text.partition(HOLE)[0], text.removesuffix("undefined")
        # Where a part may not have been set yet, the address with that part says more.
        is_unfinished = stem != text and any(other != text and other.startswith(stem) for other in texts)
        if not is_unfinished and (address := _BARE_QUERY.sub("", start) if "?" in start else text.replace(HOLE, "")):
            yield address


def _judge(script: Script, has_harmful_attachment: bool) -> Iterator[Finding]:
    behaviour = script.behaviour
    for call in (*behaviour.calls, *_unparsed_calls(script)):
        for rule, message in judge_call(call, script.trigger, has_harmful_attachment=has_harmful_attachment):
            yield finding(rule, message, script.where, call.evidence)
            if call.concealed and call.name.is_known:
                name = str(call.name.value)
                yield finding("evasion.hidden-call", "The script hides the name of a call.", script.where, name)
    in_formcalc = formcalc.judge(script.source, script.trigger) if script.formcalc else ()
    for rule, message, evidence in (*_layers(behaviour), *_blocks(behaviour), *_spelling(script), *in_formcalc):
        yield finding(rule, message, script.where, evidence)


def _unparsed_calls(script: Script) -> Iterator[Call]:
    """Yield the calls that are written in text which a reader may understand, though the parser doesn't."""
    called = {call.name.value for call in script.behaviour.calls}
    for source in script.behaviour.unparsed:
        for written in _WRITTEN_CALL.finditer(source):
            if written[1] in WATCHED and written[1] not in called:
                unknown, when = (Possibility(HOLE),), Circumstances(dormant=script.formcalc)
                yield Call(written[1], Possibility(written[1]), (unknown,), None, written[0], when)


def _layers(behaviour: Behaviour) -> Iterator[tuple[str, str, str]]:
    for layer in behaviour.layers:
        source = layer.source
        if layer.decoded and (source is None or source in behaviour.unparsed or not source[:40].isascii()):
            yield "script.packed", "A script runs text that it decodes in a way that cannot be undone.", layer.evidence
        elif layer.decoded:
            yield "script.runs-decoded", "A script decodes text and runs it as code.", layer.evidence
        elif source is None and layer.untraced and not layer.dormant:
            yield "script.unknown-target", "A script runs text of its own that cannot be worked out.", layer.evidence
        elif source is None:
            yield "script.dynamic-code", "A script runs text that it builds as it goes.", layer.evidence


def _blocks(behaviour: Behaviour) -> Iterator[tuple[str, str, str]]:
    blocks = behaviour.blocks
    if blocks.largest >= _SPRAY_BLOCK and (blocks.many_kept or blocks.binary):
        yield "script.heap-spray", "A script fills memory with large repeated blocks: a heap spray.", blocks.evidence
    elif blocks.largest >= _LARGE_BLOCK:
        yield "script.large-block", "A script builds a large block of repeated data.", blocks.evidence


def _spelling(script: Script) -> Iterator[tuple[str, str, str]]:
    if len(script.source) < _SHORT_SCRIPT:
        return
    if symbols := _SYMBOLS_ONLY.search(script.source):
        yield "script.obfuscated", "A script is written in punctuation alone.", symbols[0]
    if raw := _RAW_BYTES.search(script.source):
        yield "script.large-block", "A script holds a long run of raw bytes.", raw[0]
    if sum(map(script.source.count, _CONTROL_CHARACTERS)) > len(script.source) // 20:
        yield "script.unparsable", "A script is binary data, not JavaScript.", script.source
