"""When a call of the reader deserves a finding. The calls are listed in javascript/calls.toml."""

import re
from collections.abc import Callable, Iterator

from pdfvet.javascript.behaviour import HOLE, Argument, Call, Possibility
from pdfvet.javascript.known_calls import ALWAYS, MAIL, OUTWARD, PATHS, VULNERABLE
from pdfvet.pdf.addresses import share_host
from pdfvet.pdf.parts import Trigger
from pdfvet.unpack.extensions import kind_by_name

Judgement = tuple[str, str]  # a finding's id and message
_WIDE_FIELD = re.compile(r"%(?:,\d)?[-+ #0]*+(\d*+)\.?(\d*+)")
_END_OF_FIELD = re.compile(rf"{HOLE}[\d.]*+f(?![a-z])")
_WIDEST_FIELD = 255
_LONG_ARGUMENT = 2000
_FIXED_HOST = re.compile(rf"\s*+(?:https?://[^/?#\\{HOLE}]++[/?#]|mailto:)", re.IGNORECASE)
_FIXED_PATH = re.compile(rf"\s*+(?:[a-z][^?#{HOLE}]++[?#]|mailto:)", re.IGNORECASE)
_LAUNCHES = "script.launches-attachment", "A script saves an attachment and launches it."


def is_unasked(call: Call, trigger: Trigger) -> bool:
    """Tell whether a call needs no click. A condition in the script doesn't make it the user's choice."""
    return trigger.automatic and not (call.when.dormant or call.when.clicked)


def is_outward(call: Call) -> bool:
    """Tell whether a call leads out of the document, to the address in its first argument."""
    name = str(call.name.value)
    return name in OUTWARD and bool(re.search(OUTWARD[name].on, call.path))


def targets_of(call: Call) -> Argument:
    """Return where a call may lead. Any text may be an address, if the call's name is not known."""
    if is_outward(call):
        return call.argument(0, OUTWARD[str(call.name.value)].key)
    if call.name.value in PATHS:
        return tuple(path for path in call.given if share_host(str(path.value), is_file_name=True))
    return () if call.name.is_known else call.given


def judge_call(call: Call, trigger: Trigger, *, has_harmful_attachment: bool) -> Iterator[Judgement]:
    """Yield what is wrong with a call."""
    name, unasked = str(call.name.value), is_unasked(call, trigger)
    if not call.name.is_known:
        yield _unnamed(call, unasked)
    elif name in VULNERABLE:
        yield from _vulnerable(call, name)
    elif name in MAIL:
        yield from _mail(call, trigger) if unasked else ()
    elif is_outward(call):
        open_ended = (target for target in targets_of(call) if not _is_worked_out(target))
        yield from (_unknown_target(call, target, unasked) for target in open_ended)
    elif name == "exportDataObject" and any(map(_may_be_positive, call.argument(3, "nLaunch"))):
        is_harmful = unasked or has_harmful_attachment or any(map(_names_program, call.argument(0, "cName")))
        opens = "script.opens-attachment", "A script opens an attached document when asked to."
        yield _LAUNCHES if is_harmful else opens
    elif name == "saveAs":
        yield from _save(call, unasked)
    elif name == "importDataObject" and unasked and any(path.value for path in call.argument(1, "cDIPath")):
        yield "script.steals-files", "A script attaches a named file from the user's computer."
    elif name in PATHS and not call.when.dormant:
        hidden = (path for path in call.given if path.untraced and str(path.value).startswith(HOLE))
        yield from (_unknown_target(call, path, unasked) for path in hidden if unasked)
    elif name == "readFileIntoStream" and any(path.value for path in call.argument(0, "cDIPath")):
        paths = call.argument(0, "cDIPath")
        is_named = unasked or any(path.is_known or path.untraced for path in paths)
        yield ("script.steals-files", "A script reads a named file on the user's computer.") if is_named else _of(name)
    elif name in ALWAYS:
        yield _of(name)


def _of(name: str) -> Judgement:
    return ALWAYS[name][0], ALWAYS[name][1]


def _unnamed(call: Call, unasked: bool) -> Judgement:
    if call.name.decoded or any(given.decoded for given in call.given):
        return "script.packed", "A script calls a function whose name it decodes in a way that cannot be undone."
    is_hidden = unasked or (call.name.untraced and not call.when.dormant)
    rule = "script.unknown-target" if is_hidden else "script.dynamic-code"
    return rule, "A script calls a function whose name it works out as it runs."


def _is_worked_out(target: Possibility) -> bool:
    """What the reader or the user adds to an address is harmless past its host. The script's own text may not be."""
    text = str(target.value)
    return target.is_known or bool(_FIXED_PATH.match(text) or (not target.untraced and _FIXED_HOST.match(text)))


def _unknown_target(call: Call, target: Possibility, unasked: bool) -> Judgement:
    if unasked or (target.untraced and not call.when.dormant):
        return "script.unknown-target", f"A script calls {call.name.value} with a target that cannot be worked out."
    return "script.open-target", f"A script calls {call.name.value} with a target that it gets as it runs."


def _names_program(name: Possibility) -> bool:
    return isinstance(name.value, str) and bool(kind_by_name(name.value.replace(HOLE, "")))


def _may_be_positive(mode: Possibility) -> bool:
    return mode.value not in (None, False, "", "0") and not (type(mode.value) is float and mode.value < 1)


def _save(call: Call, unasked: bool) -> Iterator[Judgement]:
    for path in call.argument(0, "cPath"):
        if _names_program(path):
            yield "script.system-access", "A script saves the document under a name that Windows would run."
        elif str(path.value).endswith(HOLE):
            yield _unknown_target(call, path, unasked and path.untraced)


def _mail(call: Call, trigger: Trigger) -> Iterator[Judgement]:
    shows_draft = all(shown.value in (None, True) for shown in call.argument(0, "bUI"))
    if trigger.conditional and shows_draft:  # as forms do once they are signed or saved
        yield "script.unusual-call", f"A script drafts a mail {trigger.name}."
    else:
        yield "script.sends-mail", f"A script sends mail {trigger.name}, unasked."


def _is_oversized(given: Possibility) -> bool:
    return given.bulk or (isinstance(given.value, str) and len(given.value) > _LONG_ARGUMENT)


def _overflows_format(call: Call) -> bool:
    for template in call.argument(0, "cFormat"):
        readings = " ".join(str(template.value).replace(HOLE, filling) for filling in ("", "%"))
        sizes = (size for field in _WIDE_FIELD.findall(readings) for size in field if size)
        if template.bulk or any(float(size) > _WIDEST_FIELD for size in sizes):
            return True
        if template.decoded and not template.is_known:
            return True
    return False


_REACHES_FLAW: dict[str, Callable[[Call], bool]] = {
    "always": lambda _: True,
    "wide-format": _overflows_format,
    "null": lambda call: call.named is None and any(given.value is None for given in call.argument(0, "")),
    "negative": lambda call: any(type(given.value) is float and given.value < -1 for given in call.given),
    "oversized": lambda call: any(map(_is_oversized, call.given)),
}


def _hides_width(template: Possibility) -> bool:
    """Tell whether a format ends a number's field that begins in its unknown part."""
    return "%" not in str(template.value) and bool(_END_OF_FIELD.search(str(template.value)))


def _vulnerable(call: Call, name: str) -> Iterator[Judgement]:
    flaw, when, receiver = VULNERABLE[name]
    is_exposed = re.search(receiver, call.path)
    if _REACHES_FLAW[when if is_exposed else "oversized"](call):
        yield "script.vulnerable-call", f"A script calls {name} as exploits do ({flaw})."
    elif is_exposed and when != "oversized" and not call.when.dormant:
        deciding = (
            call.given
            if when == "negative"
            else call.argument(0, "cFormat")
            if call.named is None or when == "wide-format"
            else ()
        )
        if any(not given.is_known and (given.untraced or given.large or _hides_width(given)) for given in deciding):
            yield "script.unknown-target", f"A script calls {name}, which has a flaw, with what cannot be worked out."
