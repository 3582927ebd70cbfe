"""Actions that lead out of the document: launches, network paths, and URLs with dangerous schemes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import unquote

from pdfvet import hosts, urls
from pdfvet.judge import targets
from pdfvet.judge.catalog import finding
from pdfvet.judge.scripts import judge_script_link
from pdfvet.pdf.addresses import share_host
from pdfvet.pdf.parts import Action
from pdfvet.report import Finding
from pdfvet.unpack.extensions import DOCUMENTS, extension, kind_by_name

_SCRIPT_SCHEMES = frozenset({"vbscript", "jscript", "livescript", "data"})
_ABUSED_SCHEMES = frozenset(
    "ms-msdt search-ms search ms-search ms-officecmd ms-appinstaller ms-cxh-full mhtml ms-its its mk hcp res jar "  # noqa: SIM905
    "shell".split()
)
_OFFICE_SCHEMES = frozenset({"ms-word", "ms-excel", "ms-powerpoint", "ms-visio", "ms-access", "ms-project"})
_QUIET_SCHEMES = frozenset({"", "mailto", "tel", "file", *urls.WEB_SCHEMES})
_PROGRAMS = frozenset(
    "cmd command powershell pwsh wscript cscript mshta rundll32 regsvr32 msiexec certutil bitsadmin conhost wmic "  # noqa: SIM905
    "forfiles schtasks explorer calc notepad curl wget sh bash zsh dash ksh csh env python python3 perl osascript "
    "xterm open xdg-open terminal".split()
)
_SYSTEM_PATH = re.compile(r"%\w++%|(?:^|\.\.)/(?:usr/|s?bin/|applications/)|[\\/](?:system32|syswow64)[\\/]")
_ESCAPING_URL = re.compile(r"%[^/\\]{0,4}(?:[/\\]\.\.){2}")  # CVE-2007-5020
_UNMISTAKABLE = frozenset({"exe", "bat", "cmd", "scr", "pif", "vbs", "ps1", "hta", "lnk", "msi"})  # as no domain ends
# Where a form's version check, or the cover of a rights-managed file, sends users for a newer reader.
_READER_VENDOR = ("www.adobe.com", "get.adobe.com", "cgi.adobe.com", "go.microsoft.com")


@dataclass(frozen=True, slots=True)
class Link:
    """An action, and where it leads."""

    action: Action
    hops: list[urls.Url]
    risk: str  # completes "It leads to ..."; empty for an ordinary target

    @classmethod
    def of(cls, action: Action) -> "Link":
        hops = urls.hops(action.target)
        return cls(action, hops, targets.risk(hops))

    @property
    def is_web(self) -> bool:
        return bool(self.hops[0].host)

    @property
    def server(self) -> str | None:
        """The server, if the target is a network path."""
        return share_host(self.hops[0].text, is_file_name=self.action.kind != "URI")

    @property
    def is_reader_update(self) -> bool:
        return not self.risk and self.hops[-1].host in _READER_VENDOR and len(self.hops) == 1

    @property
    def opens_unasked(self) -> bool:
        """A condition excuses only an ordinary target, as in a form's check for a newer reader."""
        return self.action.trigger.automatic and not (self.action.trigger.conditional and not self.risk)

    def is_under(self, domains: tuple[str, ...]) -> bool:
        """Tell whether it passes only through these domains, and mail filters."""
        return self.hops[-1].is_under(domains) and all(url.is_guard or url.is_under(domains) for url in self.hops)

    def finding(self, rule: str, message: str) -> Finding:
        target = self.action.target
        return replace(finding(rule, message, self.action.where), evidence=target, target=target)


def check_link(link: Link) -> Iterator[Finding]:
    action, url = link.action, link.hops[0]
    when, automatic = action.trigger.name, action.trigger.automatic
    if url.scheme == "javascript" and link.risk:
        yield link.finding("link.script-uri", f"A javascript: address leads to {link.risk}.")
    elif url.scheme == "javascript":
        yield link.finding(*judge_script_link(url.text.partition(":")[2], action.trigger))
    elif url.scheme in _SCRIPT_SCHEMES:
        yield link.finding("link.script-uri", f"A {url.scheme}: address opens {when}.")
    elif _is_abused(url):
        yield link.finding("link.abused-handler", f"A link starts the {url.scheme}: handler in a way that attacks use.")
    elif link.is_web:
        if link.opens_unasked and action.kind != "File" and not link.is_reader_update:
            yield link.finding("link.automatic", f"The document contacts a web address {when}.")
        if link.risk:
            yield link.finding("link.risky-target", f"A link leads to {link.risk}.")
    elif (host := link.server) and not (action.kind == "URI" and url.text.startswith("//") and not automatic):
        if automatic or not hosts.is_local(host):
            yield link.finding("link.unc", f"A network path opens {when}, which gives away Windows credentials.")
        else:
            yield link.finding("link.local-share", "A link leads to a share on the local network.")
        yield from _check_file(link) if _is_program(link) else ()
    elif url.scheme in _QUIET_SCHEMES or len(url.scheme) == 1 or action.kind == "Launch":
        yield from _check_file(link)
    elif automatic:
        yield link.finding("link.automatic-handler", f"The {url.scheme}: handler starts {when}.")
    else:
        yield link.finding("link.other-scheme", f"A link uses the scheme {url.scheme}:.")


def _is_abused(url: urls.Url) -> bool:
    fetches_document = url.scheme in _OFFICE_SCHEMES and "|u|" in unquote(url.path)
    escapes = url.scheme in ("mailto", "news", "telnet") and _ESCAPING_URL.search(url.path)
    return url.scheme in _ABUSED_SCHEMES or fetches_document or bool(escapes)


def _is_program(link: Link) -> bool:
    action, url = link.action, link.hops[0]
    path = (unquote(url.text).partition("#")[0] if url.scheme == "file" else action.target).strip().lower()
    if action.kind != "Launch":
        is_path = url.scheme == "file" or len(url.scheme) == 1
        opens = action.kind in ("URI", "Script", "GoToR")
        return opens and (bool(kind_by_name(path)) if is_path else not url.scheme and extension(path) in _UNMISTAKABLE)
    command = path.replace("^", "").replace('"', "").split(" ")
    if kind_by_name(path) or (len(command) > 1 and extension(command[0]) in _UNMISTAKABLE):
        return True
    is_document = extension(path) in DOCUMENTS
    names_program = re.split(r"[\\/]", command[0])[-1] in _PROGRAMS or _SYSTEM_PATH.search(path)
    has_switches = any(word.startswith(("/", "-")) and len(word) > 1 for word in command[1:])
    return bool((names_program and (has_switches or not is_document)) or (action.arguments and not is_document))


def _check_file(link: Link) -> Iterator[Finding]:
    action = link.action
    when, name = action.trigger.name, action.target.strip()[:80]
    if _is_program(link):
        yield link.finding("launch.program", f"The document starts {name} {when}.")
    elif action.kind == "GoToE" and action.trigger.automatic:
        yield link.finding("launch.unusual", f"The document opens one that is embedded in it {when}.")
    elif action.kind == "Launch":
        is_document = extension(action.target.partition("#")[0]) in DOCUMENTS
        rules = ("launch.unusual", "launch.document") if is_document else ("launch.unknown", "launch.unusual")
        yield link.finding(rules[not action.trigger.automatic], f"The document opens {name} {when}.")
