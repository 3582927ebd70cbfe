"""The user's own lists and YARA rules."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pdfvet import urls
from pdfvet.errors import SettingsError
from pdfvet.judge.blocklist import BlockList, domain_of
from pdfvet.judge.catalog import finding
from pdfvet.judge.links import Link
from pdfvet.judge.policy import Policy
from pdfvet.judge.reach import hosts_reached
from pdfvet.pages import written
from pdfvet.pages.seen import Page
from pdfvet.pdf.parts import ON_CLICK, Action
from pdfvet.report import Finding, Location, Severity
from pdfvet.settings import Settings

_RULE_SEVERITIES = {severity.value: severity for severity in (Severity.NOTE, Severity.SUSPICIOUS, Severity.MALICIOUS)}


class UserRules:
    def __init__(self, settings: Settings) -> None:
        self.allowed_hashes = frozenset(map(str.lower, settings.allow_hashes))
        self.allowed_domains = tuple(map(domain_of, settings.allow_domains))
        self._blocked = BlockList(settings)
        self.policy = Policy(settings)
        self.ignored = self.policy.ignored
        self._yara = _compile(settings.rules) if settings.rules else None

    @property
    def has_yara(self) -> bool:
        return self._yara is not None

    def check_hash(self, digest: str, where: Location) -> Iterator[Finding]:
        if digest in self._blocked.hashes:
            subject = "An attachment" if where.attachment else "The file"
            yield finding("user.blocked-hash", f"{subject} is on the block list.", where, digest)

    def check_link(self, link: Link) -> Iterator[Finding]:
        for url in link.hops if self._blocked.has_places else ():
            what = "A link's label names" if link.action.kind == "Label" else "A link leads to"
            if any(map(self._blocked.blocks_host, hosts_reached(url))):
                yield link.finding("user.blocked-domain", f"{what} a domain on the block list.")
            elif self._blocked.blocks_address(url):
                yield link.finding("user.blocked-address", f"{what} an address on the block list.")

    def check_page(self, page: Page) -> Iterator[Finding]:
        """Look up what only a page shows: its numbers and mail addresses, its labels, and what codes hold as text."""
        where = Location(page=page.number)
        held = [written.find(code.text) for code in page.codes] if self._blocked.is_in_use else []
        for phone in (*page.phones, *(phone for _, _, phones in held for phone in phones)):
            if self._blocked.blocks_number(phone.number):
                message = f"Page {page.number} gives a telephone number on the block list."
                yield replace(finding("user.blocked-phone", message, where, phone.number), target=phone.number)
        if not self._blocked.has_places:
            return
        labels = (address for link in page.links for address in written.addresses(link.label))
        places = [("Label", urls.typed(address)) for address in labels]
        places += [("QR", urls.typed(address)) for addresses, _, _ in held for address in addresses]
        places += [("Text", f"mailto:{address}") for address in page.emails]
        for kind, target in places:
            yield from self.check_link(Link.of(Action(kind, target, ON_CLICK, where)))

    def check_content(self, content: bytes, where: Location) -> Iterator[Finding]:
        for rule in self._yara.scan(content).matching_rules if self._yara else ():
            severity = _RULE_SEVERITIES.get(str(dict(rule.metadata).get("severity")).lower(), Severity.MALICIOUS)
            yield Finding("user.rule", severity, f"The YARA rule {rule.identifier} matches.", where, rule.identifier)


def _compile(paths: tuple[Path, ...]) -> Any:
    import yara_x

    compiler = yara_x.Compiler()
    for path in map(Path, paths):
        files = sorted([*path.rglob("*.yar"), *path.rglob("*.yara")]) if path.is_dir() else [path]
        if not files:
            raise SettingsError(f"{path}: the folder has no .yar or .yara file")
        for file in files:
            try:
                compiler.new_namespace(str(file))
                compiler.add_include_dir(str(file.parent))
                compiler.add_source(file.read_text(encoding="utf-8-sig"), origin=str(file))
            except (OSError, UnicodeError, yara_x.CompileError) as error:
                raise SettingsError(f"{file}: {getattr(error, 'strerror', None) or error}") from error
    return compiler.build()
