"""Every finding, with its severity. The ids are stable: users switch findings off by them."""

from dataclasses import dataclass

from pdfvet.report import Finding, Location, Severity, Unread

_NOTE, _ODD, _UNREAD, _SUSPICIOUS, _MALICIOUS = Severity
EVIDENCE_LENGTH = 300


@dataclass(frozen=True, slots=True)
class Rule:
    severity: Severity
    attack: str = ""  # the MITRE ATT&CK technique
    conceals: bool = False  # beside something harmful, it makes the file evasive


RULES = {
    "script.vulnerable-call": Rule(_MALICIOUS, "T1203"),
    "script.heap-spray": Rule(_MALICIOUS, "T1203"),
    "script.runs-decoded": Rule(_SUSPICIOUS, "T1140", conceals=True),
    "script.packed": Rule(_MALICIOUS, "T1027", conceals=True),
    "script.launches-attachment": Rule(_MALICIOUS, "T1204.002"),
    "script.system-access": Rule(_MALICIOUS, "T1059.007"),
    "script.steals-files": Rule(_MALICIOUS, "T1005"),
    "script.obfuscated": Rule(_SUSPICIOUS, "T1027", conceals=True),
    "script.sends-password": Rule(_SUSPICIOUS, "T1056.002"),
    "script.sends-data": Rule(_SUSPICIOUS, "T1041"),
    "script.sends-mail": Rule(_SUSPICIOUS, "T1048"),
    "script.unknown-target": Rule(_SUSPICIOUS, "T1027"),
    "script.opens-attachment": Rule(_ODD),
    "script.dynamic-code": Rule(_ODD),
    "script.unusual-call": Rule(_ODD),
    "script.large-block": Rule(_ODD),
    "script.unparsable": Rule(_ODD),
    "script.open-target": Rule(_NOTE),
    "script.present": Rule(_NOTE),
    "launch.program": Rule(_MALICIOUS, "T1204.002"),
    "launch.unknown": Rule(_SUSPICIOUS, "T1204.002"),
    "launch.unusual": Rule(_ODD),
    "launch.document": Rule(_NOTE),
    "link.unc": Rule(_SUSPICIOUS, "T1187"),
    "link.script-uri": Rule(_SUSPICIOUS, "T1059.007"),
    "link.abused-handler": Rule(_MALICIOUS, "T1218"),
    "link.automatic-handler": Rule(_SUSPICIOUS, "T1204.001"),
    "link.automatic": Rule(_ODD),
    "link.present": Rule(_NOTE),
    "link.local-share": Rule(_NOTE),
    "link.page-script": Rule(_NOTE),
    "link.other-scheme": Rule(_NOTE),
    "link.risky-target": Rule(_NOTE),
    "lure.link": Rule(_SUSPICIOUS, "T1566.002"),
    "lure.qr": Rule(_SUSPICIOUS, "T1566.002"),
    "lure.phone": Rule(_SUSPICIOUS, "T1566.004"),
    "attachment.program": Rule(_MALICIOUS, "T1204.002"),
    "attachment.shortcut": Rule(_MALICIOUS, "T1204.002"),
    "attachment.script": Rule(_SUSPICIOUS, "T1204.002"),
    "attachment.disk-image": Rule(_SUSPICIOUS, "T1553.005"),
    "attachment.macro": Rule(_SUSPICIOUS, "T1204.002"),
    "attachment.active-document": Rule(_SUSPICIOUS, "T1221"),
    "attachment.closed-archive": Rule(_SUSPICIOUS, "T1027.013"),
    "attachment.present": Rule(_NOTE),
    "form.present": Rule(_NOTE),
    "form.xfa": Rule(_NOTE),
    "form.submit": Rule(_NOTE),
    "encryption.present": Rule(_NOTE),
    "exploit.font-matrix": Rule(_MALICIOUS, "T1203"),
    "exploit.colors": Rule(_MALICIOUS, "T1203"),
    "exploit.xfa-image": Rule(_MALICIOUS, "T1203"),
    "exploit.jbig2": Rule(_SUSPICIOUS, "T1203"),
    "exploit.u3d": Rule(_SUSPICIOUS, "T1203"),
    "exploit.flash": Rule(_SUSPICIOUS, "T1203"),
    "media.scripted": Rule(_ODD),
    "media.present": Rule(_NOTE),
    "polyglot.office": Rule(_MALICIOUS, "T1027.009", conceals=True),
    "polyglot.other": Rule(_SUSPICIOUS, "T1027.009", conceals=True),
    "polyglot.zip": Rule(_SUSPICIOUS, "T1027.009", conceals=True),
    "evasion.escaped-names": Rule(_NOTE, "T1027", conceals=True),
    "evasion.encryption": Rule(_NOTE, "T1027.013", conceals=True),
    "evasion.displaced-header": Rule(_NOTE, "T1027", conceals=True),
    "evasion.filter-chain": Rule(_NOTE, "T1027", conceals=True),
    "evasion.ambiguous": Rule(_NOTE, "T1027", conceals=True),
    "evasion.earlier-revision": Rule(_NOTE, "T1027", conceals=True),
    "evasion.nested": Rule(_NOTE, "T1027.009", conceals=True),
    "evasion.disguised-file": Rule(_NOTE, "T1036.008", conceals=True),
    "evasion.hidden-call": Rule(_NOTE, "T1027", conceals=True),
    "evasion.drawn-words": Rule(_NOTE, "T1027", conceals=True),
    "evasion.lookalike-letters": Rule(_NOTE, "T1027", conceals=True),
    "evasion.padding": Rule(_NOTE, "T1027.001", conceals=True),
    "evasion.disguised-code": Rule(_NOTE, "T1027", conceals=True),
    "model.score": Rule(_SUSPICIOUS),
    "model.mimicry": Rule(_NOTE, "T1027.001", conceals=True),
    "policy.rejected": Rule(_SUSPICIOUS),
    "user.rule": Rule(_MALICIOUS),
    "user.blocked-hash": Rule(_MALICIOUS),
    "user.blocked-domain": Rule(_MALICIOUS),
    "user.blocked-address": Rule(_MALICIOUS),
    "user.blocked-phone": Rule(_MALICIOUS),
    "user.allowed-hash": Rule(_NOTE),
    **{cause.value: Rule(_UNREAD) for cause in Unread},
}


def finding(rule: str, message: str, where: Location = Location(), evidence: str = "") -> Finding:  # noqa: B008
    return Finding(
        str(rule), RULES[rule].severity, message, where, evidence[:EVIDENCE_LENGTH], RULES[rule].attack or None
    )
