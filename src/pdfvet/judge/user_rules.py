"""The user's own lists and YARA rules."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pdfvet import urls
from pdfvet.errors import SettingsError
from pdfvet.judge.catalog import finding
from pdfvet.judge.links import Link
from pdfvet.judge.policy import Policy
from pdfvet.pdf.addresses import share_host
from pdfvet.report import Finding, Location, Severity
from pdfvet.settings import Settings

_RULE_SEVERITIES = {severity.value: severity for severity in (Severity.NOTE, Severity.SUSPICIOUS, Severity.MALICIOUS)}


class UserRules:
    def __init__(self, settings: Settings) -> None:
        self.allowed_hashes = frozenset(map(str.lower, settings.allow_hashes))
        self.blocked_hashes = frozenset(map(str.lower, settings.block_hashes))
        self.allowed_domains = tuple(map(_domain, settings.allow_domains))
        self._blocked_domains = frozenset(map(_domain, settings.block_domains))
        self.policy = Policy(settings)
        self.ignored = self.policy.ignored
        self._yara = _compile(settings.rules) if settings.rules else None

    @property
    def has_yara(self) -> bool:
        return self._yara is not None

    def check_hash(self, digest: str, where: Location) -> Iterator[Finding]:
        if digest in self.blocked_hashes:
            subject = "An attachment" if where.attachment else "The file"
            yield finding("user.blocked-hash", f"{subject} is on the block list.", where, digest)

    def check_link(self, link: Link) -> Iterator[Finding]:
        if not self._blocked_domains:
            return
        for host in (url.host or share_host(url.text, is_file_name=True) or "" for url in link.hops):
            labels = host.split(".")[-20:]
            if not self._blocked_domains.isdisjoint(".".join(labels[start:]) for start in range(len(labels))):
                yield link.finding("user.blocked-domain", "A link leads to a domain on the block list.")

    def check_content(self, content: bytes, where: Location) -> Iterator[Finding]:
        for rule in self._yara.scan(content).matching_rules if self._yara else ():
            severity = _RULE_SEVERITIES.get(str(dict(rule.metadata).get("severity")).lower(), Severity.MALICIOUS)
            yield Finding("user.rule", severity, f"The YARA rule {rule.identifier} matches.", where, rule.identifier)


def _domain(name: str) -> str:
    return urls.normal_host(name.lstrip("*."))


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
