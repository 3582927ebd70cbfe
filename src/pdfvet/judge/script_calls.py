"""The calls of the reader that matter, and when each does."""

import re
from collections.abc import Callable

from pdfvet.javascript.trace import HostCall
from pdfvet.javascript.values import Bulk, Unknown, Value, is_decoded, is_known, to_number, to_text
from pdfvet.unpack.extensions import kind_by_name

Arguments = tuple[Value, ...]
_WIDE_FIELD = re.compile(r"%(?:,\d)?[-+ #0]*+(\d*+)\.?(\d*+)[a-zA-Z]")
_WIDEST_FIELD = 255
_LONG_ARGUMENT = 2000


def _argument(arguments: Arguments, position: int, key: str) -> Value:
    """Acrobat's calls take their arguments in order, or by name in one object."""
    if arguments and type(arguments[0]) is dict:
        return arguments[0].get(key)
    return arguments[position] if position < len(arguments) else None


def _is_oversized(value: Value) -> bool:
    if type(value) is dict:
        return any(type(item) is not dict and _is_oversized(item) for item in value.values())
    return type(value) is Bulk or (isinstance(value, str) and len(value) > _LONG_ARGUMENT)


def _any_oversized(arguments: Arguments) -> bool:
    return any(map(_is_oversized, arguments))


def _overflows_format(arguments: Arguments) -> bool:
    template = _argument(arguments, 0, "cFormat")
    if type(template) is Unknown:
        return template.decoded
    sizes = (size for field in _WIDE_FIELD.findall(to_text(template) or "") for size in field if size)
    return type(template) is Bulk or any(float(size) > _WIDEST_FIELD for size in sizes)


def _any_negative(arguments: Arguments) -> bool:
    values = arguments[0].values() if arguments and type(arguments[0]) is dict else arguments
    return any(type(value) is float and value < -1 for value in values)


def _always(_arguments: Arguments) -> bool:
    return True


# A name, a pattern for what it is called on, the flaw, and whether these arguments reach it.
_VULNERABLE: dict[str, tuple[str, str, Callable[[Arguments], bool]]] = {
    "getIcon": (r"Collab|\?", "CVE-2009-0927", _always),
    "collectEmailInfo": ("", "CVE-2007-5659", _always),
    "printf": ("", "CVE-2008-2992", _overflows_format),
    "newPlayer": ("", "CVE-2009-4324", lambda arguments: not arguments or arguments[0] is None),
    "getAnnots": ("", "CVE-2009-1492", _any_negative),
    "customDictionaryOpen": ("", "CVE-2009-1493", _always),
    "printSeps": ("", "CVE-2010-4091", _always),
    "printd": ("", "CVE-2009-4324", _any_oversized),
    "ANFancyAlertImpl": ("", "a privilege bypass", _always),
    "ANVerifyComments": ("", "a privilege bypass", _always),
    "ANShareFile": ("", "a privilege bypass", _always),
    "CBSharedReviewIfOfflineDialog": ("", "a privilege bypass", _always),
}
# The calls that lead out of the document, and the name of the argument that says where to.
OUTWARD_CALLS = {
    "launchURL": "cURL",
    "getURL": "cURL",
    "gotoURL": "cURL",
    "submitForm": "cURL",
    "openDoc": "cPath",
    "importAnFDF": "cPath",
    "importAnXFDF": "cPath",
    "importTextData": "cPath",
    "importData": "cPath",
    "addFeed": "cURL",
    "request": "cURL",
    "connect": "cURL",
}
_FIXED = {
    "ActiveXObject": ("script.system-access", "A script asks Windows for an ActiveX object."),
    "CreateObject": ("script.system-access", "A script asks Windows for an ActiveX object."),
    "readFileIntoStream": ("script.unusual-call", "A script reads a file."),
    "uriPutData": ("script.steals-files", "A script writes data to a file or a server."),
    "removeToolButton": ("script.unusual-call", "A script removes a tool button, as exploits of CVE-2013-3346 do."),
    "__defineGetter__": ("script.unusual-call", "A script redefines how a property is read."),
}
WATCHED = frozenset({*_VULNERABLE, *OUTWARD_CALLS, *_FIXED, "exportDataObject", "saveAs"})


def judge_call(call: HostCall, *, launch_is_harmful: bool) -> tuple[str, str] | None:
    """Return a finding's id and message, if the call deserves one."""
    name, arguments = call.name, call.arguments
    if name in _VULNERABLE:
        receiver, flaw, is_reached = _VULNERABLE[name]
        if (re.search(receiver, call.path) and is_reached(arguments)) or (
            name == "getIcon" and _any_oversized(arguments)
        ):
            return "script.vulnerable-call", f"A script calls {name} as exploits do ({flaw})."
    if name == "exportDataObject" and _launches(_argument(arguments, 3, "nLaunch"), arguments):
        if launch_is_harmful or kind_by_name(to_text(_argument(arguments, 0, "cName")) or ""):
            return "script.launches-attachment", "A script saves an attachment and launches it."
        return "script.opens-attachment", "A script opens an attached document when asked to."
    if name == "saveAs" and kind_by_name(to_text(_argument(arguments, 0, "cPath")) or ""):
        return "script.system-access", "A script saves the document under a name that Windows would run."
    if name == "readFileIntoStream" and to_text(_argument(arguments, 0, "cDIPath") or ""):
        return "script.steals-files", "A script reads a named file on the user's computer."
    if name in OUTWARD_CALLS and type(target := _argument(arguments, 0, "cURL")) is Unknown and is_decoded(target):
        return "script.unusual-call", "A script contacts an address that it decodes."
    return _FIXED.get(name)


def _launches(mode: Value, arguments: Arguments) -> bool:
    return not all(map(is_known, (mode, *arguments[:1]))) or (mode is not None and (to_number(mode) or 0) >= 1)


def outward_target(call: HostCall) -> str | None:
    if call.name in ("request", "connect") and not re.search("HTTP|SOAP", call.path):
        return None
    target = _argument(call.arguments, 0, OUTWARD_CALLS[call.name])
    return target.prefix if type(target) is Unknown else str(target) if isinstance(target, str) else None
