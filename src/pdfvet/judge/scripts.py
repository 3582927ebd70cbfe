"""Judge what a document's scripts would do."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pdfvet.facts import Action, Facts, Script
from pdfvet.javascript.trace import MANY_BLOCKS, UNNAMED, UNNAMED_DECODED, HostCall, Trace
from pdfvet.javascript.values import UNKNOWN, is_decoded
from pdfvet.judge.catalog import finding
from pdfvet.judge.script_calls import OUTWARD_CALLS, WATCHED, judge_call, outward_target
from pdfvet.pdf.parts import ON_CLICK
from pdfvet.report import Finding
from pdfvet.urls import find_urls

_FORMCALC_FETCH = re.compile(r"""\b(?:get|post|put)\s*+\(\s*+"([^"]{1,2000}+)""", re.IGNORECASE)
_SYMBOLS_ONLY = re.compile(r"[\[\]()!+{}$_~]{300}")
_RAW_BYTES = re.compile(r"(?:%u[0-9a-fA-F]{4}){24}")
_CONTROL_CHARACTERS = [chr(code) for code in (*range(1, 9), *range(14, 27))]
_SHORT_SCRIPT = 144
_SPRAY_BLOCK = 1 << 11
_LARGE_BLOCK = 1 << 16


def check_scripts(facts: Facts, *, has_harmful_attachment: bool) -> Iterator[Finding]:
    if not facts.scripts:
        return
    count, first = facts.script_count, facts.scripts[0]
    message = f"The file has {count:,} scripts." if count > 1 else f"A script runs {first.trigger.name}."
    yield finding("script.present", message, first.where)
    for script in facts.scripts:
        yield from _judge(script, script.trace, has_harmful_attachment)


def mentioned_urls(facts: Facts) -> list[str]:
    sources = (source for script in facts.scripts for source in (script.source, *script.unpacked))
    return list(dict.fromkeys(url for source in sources for url in find_urls(source)))


def script_actions(script: Script) -> Iterator[Action]:
    """Yield the ways in which a script leads out of the document."""
    for call in script.trace.calls:
        if call.name in OUTWARD_CALLS and (target := outward_target(call)):
            trigger = replace(script.trigger, conditional=True) if call.conditional else script.trigger
            yield Action("Script", target, ON_CLICK if call.dormant else trigger, script.where)
    if script.formcalc:
        yield from (
            Action("Script", url, script.trigger, script.where) for url in _FORMCALC_FETCH.findall(script.source)
        )


def _judge(script: Script, trace: Trace, has_harmful_attachment: bool) -> Iterator[Finding]:
    called = {call.name for call in trace.calls}
    # A function that is picked up may be called in a way that folding doesn't follow.
    uncalled = [HostCall(path, (UNKNOWN,), path) for path in sorted(trace.mentioned)]
    uncalled += [
        HostCall(match[1], (UNKNOWN,), match[0])
        for source in trace.unparsed
        for match in re.finditer(r"\b(\w{1,40}+)\s*+\(", source)
        if match[1] in WATCHED
    ]
    for call in trace.calls + [call for call in uncalled if call.name not in called]:
        unasked = script.trigger.automatic and not call.dormant
        if verdict := judge_call(call, launch_is_harmful=unasked or has_harmful_attachment) or _unnamed(call):
            yield finding(*verdict, script.where, call.evidence)
            if call.concealed and UNNAMED not in call.name:
                yield finding("evasion.hidden-call", "The script hides the name of a call.", script.where, call.name)
    for rule, message, evidence in (*_layers(trace, called), *_blocks(trace), *_spelling(script)):
        yield finding(rule, message, script.where, evidence)


def _unnamed(call: HostCall) -> tuple[str, str] | None:
    if call.name == UNNAMED_DECODED or (call.name == UNNAMED and any(map(is_decoded, call.arguments))):
        return "script.packed", "A script calls a function whose name it decodes in a way that cannot be undone."
    if call.name == UNNAMED:
        return "script.dynamic-code", "A script calls a function whose name it works out as it runs."
    return None


def _layers(trace: Trace, called: set[str]) -> Iterator[tuple[str, str, str]]:
    for layer in trace.layers:
        if layer.decoded and (
            layer.source is None or layer.source in trace.unparsed or not layer.source[:40].isascii()
        ):
            yield "script.packed", "A script runs text that it decodes in a way that cannot be undone.", layer.evidence
        elif layer.decoded:
            yield "script.runs-decoded", "A script decodes text and runs it as code.", layer.evidence
        elif layer.source is None:
            yield "script.dynamic-code", "A script runs text that it builds as it goes.", layer.evidence
    if "eval" not in called and any(path.rpartition(".")[2] == "eval" for path in trace.mentioned):
        yield "script.dynamic-code", "A script passes eval on, to be called elsewhere.", "eval"


def _blocks(trace: Trace) -> Iterator[tuple[str, str, str]]:
    kept, size = trace.blocks_kept >= MANY_BLOCKS, trace.largest_block
    if size >= _SPRAY_BLOCK and (kept or trace.binary_block):
        yield (
            "script.heap-spray",
            "A script fills memory with large repeated blocks: a heap spray.",
            trace.block_evidence,
        )
    elif size >= _LARGE_BLOCK:
        yield "script.large-block", "A script builds a large block of repeated data.", trace.block_evidence


def _spelling(script: Script) -> Iterator[tuple[str, str, str]]:
    if len(script.source) < _SHORT_SCRIPT:
        return
    if symbols := _SYMBOLS_ONLY.search(script.source):
        yield "script.obfuscated", "A script is written in punctuation alone.", symbols[0]
    if raw := _RAW_BYTES.search(script.source):
        yield "script.large-block", "A script holds a long run of raw bytes.", raw[0]
    if sum(map(script.source.count, _CONTROL_CHARACTERS)) > len(script.source) // 20:
        yield "script.unparsable", "A script is binary data, not JavaScript.", script.source
