"""Make untrusted text harmless where it is shown."""

import re

from pdfvet.endings import host_endings
from pdfvet.unpack.extensions import kind_by_name

_FORMULA_STARTS = ("=", "+", "-", "@")
_WEB_SCHEME = re.compile(r"(?:h(tt)(ps?)|f(t)(ps?))(?=:|%3A)", re.IGNORECASE)
_OTHER_SCHEME = re.compile(r"^([a-z][a-z0-9+-]{1,40}):", re.IGNORECASE)
# These two match what is in brackets already too, so that defanging twice changes nothing.
_SEPARATORS = re.compile(r"\[(?:\.|://|\\\\|//)\]|\.|://|^\\\\|^//|(?<=[\s:=])\\\\")
_SHELL_MARKS = re.compile(r"\[[&|;`$]\]|[&|;`$]")
_LINK = re.compile(
    r"""(?:(?<![a-z0-9+-])(?:[a-z][a-z0-9+-]{1,40}+://"""
    r"|(?:https?|file|mailto|tel|javascript|vbscript|data|search|search-ms|ms-[a-z-]{1,30}+):)"
    r"""|\bwww\.|(?<![\[\w\\])\\\\(?!\])|(?<![\[\w:/])//(?=[\w.@-]++/))[^\s"'<>“”]*[^\s"'<>“”.,;)]""",
    re.IGNORECASE,
)
_DOTTED_NAME = re.compile(r"(?<![\w-])[\w-]++(?:\.[\w-]++)++")
_STRING = re.compile(r""""[^"]*+"|'[^']*+'|`[^`]*+`""")
_LOCAL_ENDINGS = frozenset({"local", "lan", "internal", "corp", "localhost"})


def printable(text: str) -> str:
    """Spell out control, direction and line-break characters, so that a terminal shows one inert line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def spreadsheet_cell(text: str) -> str:
    """Keep a CSV cell from being read as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def defang(url: str) -> str:
    """Write a URL or a network path so that no terminal, mail program or file manager follows it."""
    url = _WEB_SCHEME.sub(lambda match: f"hxx{match[2]}" if match[1] else f"fx{match[4]}", url)
    url = _bracket(_SEPARATORS, printable(url))
    return url if "[://]" in url[:50] else _OTHER_SCHEME.sub(r"\1[:]", url)


def defang_within(text: str) -> str:
    """Defang each URL, network path, host, mail address and program's name in a line of text."""
    text = _LINK.sub(lambda match: defang(match[0]), text)
    return printable(_DOTTED_NAME.sub(lambda match: defang(match[0]) if _is_live(match[0]) else match[0], text))


def defang_command(command: str) -> str:
    """Also break the first word and what starts a further command, so that no shell runs a pasted copy."""
    command = _bracket(_SHELL_MARKS, defang_within(command).strip())
    return command if "[" in command.partition(" ")[0] else re.sub(r"\w", r"[\g<0>]", command, count=1)


def defang_code(line: str) -> str:
    """Defang a line of a script. Bare names count only in strings, since `event.target` could be a host as well."""
    line = _STRING.sub(lambda match: defang_within(match[0]), line)
    return printable(_LINK.sub(lambda match: defang(match[0]), line))


def defang_evidence(finding_id: str, line: str) -> str:
    """Defang a line of a finding's evidence as what it is."""
    ways = {"launch": defang_command, "script": defang_code}
    return ways.get(finding_id.partition(".")[0], defang_within)(line)


def _bracket(marks: re.Pattern[str], text: str) -> str:
    return marks.sub(lambda match: match[0] if match[0][0] == "[" else f"[{match[0]}]", text)


def _is_live(name: str) -> bool:
    labels = name.lower().split(".")
    ending = labels[-1].partition("_")[0].rstrip("-")
    if ending.isdigit():
        return len(labels) >= 4  # an IP address
    is_foreign = ending.startswith("xn--") or not ending.isascii()  # in Chinese, no space ends a name
    return is_foreign or ending in _LOCAL_ENDINGS or bool(kind_by_name(f"a.{ending}")) or ending in host_endings()
