"""Which findings the user has switched off, and which flag a file though they need not mean harm."""

from collections.abc import Iterable
from dataclasses import replace

from pdfvet.errors import SettingsError
from pdfvet.judge.catalog import RULES, finding
from pdfvet.judge.verdict import worst_first
from pdfvet.report import Finding, Report, Unread, Verdict
from pdfvet.settings import Settings

REJECTED = "policy.rejected"
_UNIGNORABLE = frozenset(cause.value for cause in Unread)
_UNREJECTABLE = frozenset({REJECTED, "user.allowed-hash"})


class Policy:
    """The settings `ignore` and `reject`. Where both name a finding, its own id wins over its group."""

    def __init__(self, settings: Settings) -> None:
        ignored, rejected = _named(settings.ignore, "ignore"), _named(settings.reject, "reject") - _UNREJECTABLE
        if unread := sorted(ignored & _UNIGNORABLE):
            raise SettingsError(f"{unread[0]} cannot be ignored: what was not read is never clean")
        if rejected and settings.model_only:
            raise SettingsError("reject needs the checks, which model_only switches off")
        self.ignored = ignored - (set(settings.reject) - set(settings.ignore))
        self.rejected = rejected - (set(settings.ignore) - set(settings.reject))
        if both := sorted(self.ignored & self.rejected):
            raise SettingsError(f"{both[0]} is both ignored and rejected")
        if "encryption.present" in self.rejected:  # a locked file shows no other finding
            self.rejected |= {Unread.PASSWORD.value}

    def apply(self, report: Report) -> Report:
        """Flag a report that has a rejected finding. One that is flagged already keeps its verdict and reason."""
        if not self.rejected or any(found.id == REJECTED for found in report.findings):
            return report
        first_of_each = {found.id: found for found in reversed(report.findings) if found.id in self.rejected}
        if not (refusals := [_refusal(found) for found in reversed(first_of_each.values())]):
            return report
        findings = worst_first([*report.findings, *refusals])
        if report.verdict.flagged:
            return replace(report, findings=findings)
        return replace(report, verdict=Verdict.SUSPICIOUS, reason=refusals[0].message, findings=findings)


def _refusal(found: Finding) -> Finding:
    return finding(REJECTED, f"The policy rejects {found.id}. {found.message}", found.where, found.id)


def _named(names: Iterable[str], verb: str) -> frozenset[str]:
    """Each name is an id, or a whole group such as `lure`."""
    rules: set[str] = set()
    for name in names:
        if not (found := {rule for rule in RULES if name.removesuffix(".*") in (rule, rule.partition(".")[0])}):
            groups = ", ".join(sorted({rule.partition(".")[0] for rule in RULES}))
            raise SettingsError(
                f"there is no finding {name!r} to {verb}. The groups are {groups}; see docs/findings.md"
            )
        rules |= found
    return frozenset(rules)
